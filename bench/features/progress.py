"""The progress bar of long work. Frames move it as this process reads them."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from tqdm import tqdm

_Frame = TypeVar("_Frame")


class Progress:
    """A bar over several tasks, of which this process works on one at a time."""

    def __init__(self, what: str, total: int, unit: str) -> None:
        pause_s = 0.2 if sys.stderr.isatty() else 30.0  # A log file gets a line now and then.
        pace: dict[str, Any] = {"delay": max(pause_s, 1), "mininterval": pause_s, "miniters": 1}
        # The time left follows the mean rate, since a stream that is read again inflates the recent one.
        self.bar = tqdm(None, what, total, leave=False, unit=unit, smoothing=0, **pace)
        self._finished, self._total = 0, total

    def reach(self, n_done: int) -> None:
        """The current task has got this far. If it reads its streams again, the bar goes back."""
        self.bar.update(min(self._finished + n_done, self._total) - self.bar.n)

    def finish(self, size: int) -> None:
        self._finished += size
        self.reach(0)


_by_frames: ContextVar[Progress | None] = ContextVar("progress", default=None)


@contextmanager
def showing(what: str, total: int, unit: str = "frame") -> Iterator[Progress]:
    """Show a bar on standard error, once the block has taken a second."""
    progress, outer = Progress(what, total, unit), _by_frames.get()
    _by_frames.set(progress if unit == "frame" else None)
    try:
        yield progress
    finally:
        _by_frames.set(outer)
        progress.bar.close()


def counted(frames: Iterable[_Frame]) -> Iterator[_Frame]:
    """The frames, which move the bar if one is shown."""
    for n_done, frame in enumerate(frames, 1):
        yield frame
        if progress := _by_frames.get():
            progress.reach(n_done)
