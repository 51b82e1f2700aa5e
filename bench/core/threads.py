"""Sharing one recording's work between threads, with the same result for any number of them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

MOST_THREADS = 4
"""Each thread holds frames of its own, and with more of them the work that is done in order sets the pace."""

_n_threads = ContextVar("n_threads", default=1)


@contextmanager
def using_threads(count: int) -> Iterator[None]:
    """Let the extractors in the block use up to `count` cores. Elsewhere they use one."""
    outer = _n_threads.get()
    _n_threads.set(min(max(count, 1), MOST_THREADS))
    try:
        yield
    finally:
        _n_threads.set(outer)


def n_threads() -> int:
    """How many cores the calling thread may use."""
    return _n_threads.get()


def n_ahead() -> int:
    """How many items `in_order` takes beyond the one whose result it has given last."""
    return 0 if n_threads() == 1 else n_threads()


def in_order(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """`map(function, items)`, with the calls made ahead on other threads if there are cores for them.

    The items are taken on the calling thread, and the calls begin in their order. So a call may wait for
    something that an earlier call makes. Only work that releases the GIL gains: kernels, OpenCV and NumPy.
    """
    if not (ahead := n_ahead()):
        yield from map(function, items)
        return
    pending: deque[Future[_Result]] = deque()
    with ThreadPoolExecutor(n_threads()) as pool:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
