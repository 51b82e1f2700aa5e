"""Standard output, which may be full or closed, and which methods must not write to."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO

from bench.core.errors import BenchError


class _Output(io.FileIO):
    """The first write that fails is a BenchError. Later ones are dropped, so that there is one message."""

    has_failed = False

    def write(self, data: Any) -> int:
        try:
            return len(data) if self.has_failed else super().write(data)
        except OSError as error:
            self.has_failed = True
            raise BenchError(f"Standard output could not be written: {error.strerror}.") from error


def _text_output(descriptor: int) -> TextIO:
    raw = _Output(descriptor, "w", closefd=False)
    return io.TextIOWrapper(
        io.BufferedWriter(raw), sys.stdout.encoding, errors="backslashreplace", line_buffering=True
    )


def _is_the_process_stdout(stream: TextIO) -> bool:
    """Not so where a program or a test has put a stream of its own in its place."""
    return stream is sys.__stdout__ or isinstance(
        getattr(getattr(stream, "buffer", None), "raw", None), _Output
    )


@contextmanager
def checked_stdout() -> Iterator[None]:
    """Make a failure to print a BenchError."""
    if sys.stdout is None:
        raise BenchError("Standard output is closed. To discard it, send it to /dev/null.")
    with redirect_stdout(_text_output(1) if sys.stdout is sys.__stdout__ else sys.stdout) as output:
        try:
            yield
        finally:
            output.flush()


@contextmanager
def reserved_stdout() -> Iterator[TextIO]:
    """Standard output for the caller alone. What methods and workers print goes to standard error."""
    sys.stdout.flush()
    given, kept = sys.stdout, os.dup(1)
    os.dup2(2, 1)
    try:
        with _text_output(kept) as original, redirect_stdout(sys.stderr):
            yield original if _is_the_process_stdout(given) else given
    finally:
        os.dup2(kept, 1)
        os.close(kept)
