"""Sparing Python's garbage collector searches that would find nothing."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """For a block that makes many objects and keeps them, as an import or the reading of a table does.

    Searching them for garbage as they come takes up to a third of the time.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            gc.freeze()
            gc.unfreeze()  # The new objects now count as old, and old ones are seldom searched.
        if was_enabled:
            gc.enable()


@contextmanager
def sparing_older_objects() -> Iterator[None]:
    """Search only the block's own objects for garbage. Those of the loaded libraries take 0.1 s a search."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
