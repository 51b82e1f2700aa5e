"""Writing a file so that a reader finds the old one or the whole new one, never a part."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.core.errors import BenchError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a hidden path beside `path`, with its suffix, and rename it to `path` on success.

    The block makes a file or a folder there. If the block fails, that is removed and `path` is untouched.
    """
    temporary = path.parent / f".partial-{uuid.uuid4().hex}{path.suffix}"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        if temporary.is_file():
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        raise BenchError(f"{path} could not be written: {error.strerror or error}.") from error
    finally:
        if temporary.is_dir():
            shutil.rmtree(temporary, ignore_errors=True)
        elif temporary.exists():
            temporary.unlink()
