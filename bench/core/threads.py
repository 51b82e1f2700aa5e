"""Sharing one recording's work between threads, with the same result for any number of them."""

import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Generic, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

MOST_THREADS = 4
"""Each thread holds frames of its own, and with more of them the work that is done in order sets the pace."""

_SPARE_ITEMS = 2
"""They keep the other threads busy while the calling thread makes a call, and then does its own work."""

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
    return 0 if n_threads() == 1 else n_threads() + _SPARE_ITEMS


def in_order(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """`map(function, items)`, with the calls made ahead on other threads if there are cores for them.

    The items are taken on the calling thread, and the calls begin in their order. So a call may wait for
    something that an earlier call makes. Only work that releases the GIL gains: kernels, OpenCV and NumPy.
    """
    if not (ahead := n_ahead()):
        yield from map(function, items)
        return
    pending: deque[_Call[_Result]] = deque()
    with ThreadPoolExecutor(n_threads() - 1) as pool:
        for item in items:
            with _uninterrupted():
                pending.append(_Call(partial(function, item), pool))
            if len(pending) > ahead:
                yield _oldest(pending)
        while pending:
            yield _oldest(pending)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Ctrl-C takes effect after the block, unless it is pressed again.

    Within it, it could drop a call or leave a lock held, for which the other threads would wait for ever.
    """
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    was_pressed = False

    def put_off(*_: object) -> None:
        nonlocal was_pressed
        was_pressed = True
        signal.signal(signal.SIGINT, handler)

    signal.signal(signal.SIGINT, put_off)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if was_pressed:
            handler(signal.SIGINT, None)


class _Call(Generic[_Result]):
    """Work that waits in a pool, and that the calling thread can take back."""

    def __init__(self, work: Callable[[], _Result], pool: ThreadPoolExecutor) -> None:
        self._work, self.future = work, pool.submit(work)

    def make_here(self) -> None:
        """Nothing happens if it has begun."""
        if self.future.cancel():
            self.future = Future()
            try:
                self.future.set_result(self._work())
            except Exception as error:  # It is raised in its turn.
                self.future.set_exception(error)


def _oldest(pending: deque[_Call[_Result]]) -> _Result:
    """The next result. The calling thread is one of the cores, so it makes calls rather than wait."""
    with _uninterrupted():
        for call in pending:
            if pending[0].future.done():
                break
            call.make_here()
        return pending.popleft().future.result()
