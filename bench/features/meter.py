"""What a piece of work costs."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import psutil

_SAMPLE_S = 0.02


@dataclass
class Usage:
    """CPU seconds, the most resident memory that the process held, and how much of that the work added."""

    cpu_s: float = 0.0
    peak_bytes: int = 0
    added_bytes: int = 0


@contextmanager
def metered() -> Iterator[Usage]:
    """Measure the block. Memory is sampled, since the system's own peak also covers all earlier work."""
    usage, process, finished = Usage(), psutil.Process(), threading.Event()

    def sample() -> None:
        usage.peak_bytes = max(usage.peak_bytes, process.memory_info().rss)

    def watch() -> None:
        while not finished.wait(_SAMPLE_S):
            sample()

    sample()
    before_bytes = usage.peak_bytes
    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    started = time.process_time()
    try:
        yield usage
    finally:
        usage.cpu_s = time.process_time() - started
        finished.set()
        watcher.join()
        sample()
        usage.added_bytes = usage.peak_bytes - before_bytes
