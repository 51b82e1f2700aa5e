"""Sharing tasks between this process and others on the same machine."""

import importlib
import os
import signal
import sys
import threading
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from multiprocessing import resource_tracker
from pathlib import Path
from queue import SimpleQueue
from typing import Any, TypeVar

_Result = TypeVar("_Result")

START_AFTER_S = 1.0
"""Other processes start only when the tasks have taken this long, so a short job pays nothing for them."""

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
"""The environment under which the libraries start no threads of their own."""

_IDLE_LIMIT_S = 60


def shared_out(tasks: Iterable[Callable[[], _Result]], n_others: int) -> Iterator[_Result]:
    """The tasks' results as they finish. This process and up to `n_others` each take the next when free."""
    waiting, finished, over = deque(tasks), SimpleQueue[_Result | BaseException](), threading.Event()
    n_tasks, places = len(waiting), range(min(n_others, len(waiting) - 1))
    surroundings = Path.cwd(), {**os.environ, **ONE_THREAD}, list(sys.path)
    modules = [name for name in list(sys.modules) if name.startswith("bench.methods.")]

    def feed(place: int) -> None:
        try:
            if not over.wait(START_AFTER_S):
                process = _process(place)
                _shield_new_processes()
                # It takes no task until it is ready, or a short one would wait for its imports.
                process.submit(_adopt, *surroundings, modules).result()
                while task := _take(waiting):
                    finished.put(process.submit(task).result())
        except BaseException as error:
            finished.put(error)

    for place in places:
        threading.Thread(target=feed, args=(place,), daemon=True).start()
    try:
        for _ in range(n_tasks):
            task = _take(waiting) if finished.empty() else None
            result = task() if task else finished.get()
            if isinstance(result, BaseException):
                raise result
            yield result
    except BaseException:
        over.set()
        waiting.clear()
        for place in places:
            _process(place).shutdown(kill_workers=True)
        _process.cache_clear()
        raise
    over.set()


def _take(waiting: deque[_Result]) -> _Result | None:
    with suppress(IndexError):
        return waiting.popleft()
    return None


@cache
def _process(place: int) -> Any:
    """One process, which is kept for later tasks so that it imports the libraries once."""
    from joblib.externals.loky import ProcessPoolExecutor

    # loky replaces a process whose memory has grown, and warns of that although no task is lost.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
    return ProcessPoolExecutor(
        1, timeout=_IDLE_LIMIT_S, env=ONE_THREAD, initializer=_serve, initargs=(os.getpid(),)
    )


def _shield_new_processes() -> None:
    """Keep Ctrl-C from the processes that this thread starts. Before `_serve`, they print a traceback."""
    if sys.platform != "win32":
        resource_tracker.ensure_running()  # Starting it lifts the block.
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])


def _adopt(folder: Path, environment: dict[str, str], import_path: list[str], modules: list[str]) -> None:
    """Follow the parent's changes since this process began, or a relative path would name other data."""
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:] = import_path
    for name in modules:
        importlib.import_module(name)


def _serve(parent: int) -> None:
    """Leave Ctrl-C to the parent, which ends the pool, and end when the parent is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
