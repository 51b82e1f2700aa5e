"""An output that is a whole folder. It replaces only one that bench wrote and that nobody has changed."""

import os
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bench.core.errors import BenchError
from bench.datasets.own.membership import owner_of_folder
from bench.evaluation.outputs.guard import Input, input_sources, require_writable, run_of
from bench.io.atomic import replacing
from bench.io.digests import digest_of, source_digest
from bench.io.files import reading

_SEAL = ".written-by-bench"
"""A file with the digest of all else in the folder."""


def guard_folder(output: Path, inputs: Sequence[Input]) -> None:
    """Refuse a folder that would destroy a file or become part of the data."""
    real, sources = Path(os.path.realpath(output)), input_sources(inputs)
    remedy = "Give the name of a new folder."
    with reading(output):
        if real.exists() and not real.is_dir():
            raise BenchError(f"{output} is a file. {remedy}")
        if any(path.is_relative_to(real) for path in (*sources, Path.cwd())):
            raise BenchError(f"{output} holds this command's input, or the working folder. {remedy}")
        if owner := run_of(real) or owner_of_folder(real, sources):
            raise BenchError(f"{output} would be part of {owner}. {remedy}")
        if real.exists() and any(real.iterdir()) and not _is_as_written(real):
            raise BenchError(
                f"{output} would be overwritten, and holds files that bench did not write, or that were "
                "changed since. Give the name of a new folder, or delete this one first."
            )
        require_writable(output)


@contextmanager
def replacing_folder(output: Path, inputs: Sequence[Input]) -> Iterator[Path]:
    """An empty folder to fill, which becomes `output` if the block succeeds."""
    with replacing(real := Path(os.path.realpath(output))) as temporary:
        temporary.mkdir()
        yield temporary
        (temporary / _SEAL).write_text(_content_digest(temporary), "utf-8")
        guard_folder(output, inputs)  # The work may have taken long enough for someone to change a file.
        if real.exists():
            shutil.rmtree(real)


def _is_as_written(folder: Path) -> bool:
    seal = folder / _SEAL
    return seal.is_file() and seal.read_bytes() == _content_digest(folder).encode()


def _content_digest(folder: Path) -> str:
    """Hidden files count too, since they would be lost with the folder."""
    paths = sorted(path for path in folder.rglob("*") if path != folder / _SEAL)
    return digest_of([(p.relative_to(folder).as_posix(), p.is_file() and source_digest(p)) for p in paths])
