"""The one kind of error that is the user's to mend."""

import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.core.paths import PACKAGE


class BenchError(Exception):
    """A mistake in the input. The message names the file, the row and the remedy.

    The command line prints it without a traceback and exits with status 2.
    """


def described(error: BaseException) -> str:
    """An exception in one line; unless it is a BenchError, with its place in the user's code."""
    if isinstance(error, BenchError):
        return str(error)
    frames = traceback.extract_tb(error.__traceback__)
    own = [
        f for f in frames if not Path(f.filename).is_relative_to(PACKAGE) and "/lib/python" not in f.filename
    ]
    last = (own or frames)[-1] if frames and not isinstance(error, SyntaxError) else None
    place = f" ({last.filename}, line {last.lineno}, in {last.name})" if last else ""
    return f"{type(error).__name__}: {error}{place}"


@contextmanager
def blamed(where: str) -> Iterator[None]:
    """Turn whatever a user's code raises in the block into one message."""
    try:
        yield
    except Exception as error:
        raise BenchError(f"{where}: {described(error)}") from error
