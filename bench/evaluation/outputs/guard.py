"""The one check of an output's path, made before any work."""

import os
import zipfile
from collections.abc import Iterable
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.recording import Recording
from bench.datasets.own.layout import FILES
from bench.datasets.own.membership import owner_of
from bench.evaluation.outputs.kinds import OutputKind
from bench.records.run import RECORD

_RUN_FILES = (RECORD, "protocol.json", "truth.csv", "predictions.csv", "figures")

Input = Recording | Path | str | None
"""Something that a command reads: a recording, its folder, or a file."""


def guard_output(output: Path | str | None, kind: OutputKind, inputs: Iterable[Input] = ()) -> None:
    """Refuse an output that would destroy a file or become part of the data.

    A file may be replaced only if it is of the same `kind`, and belongs to no dataset, recording or run.

    Parameters
    ----------
    output : The path to be written, or None.
    inputs : The recordings and files that the command reads.
    """
    if not output:
        return
    path, real = Path(output), Path(os.path.realpath(output))
    # A link is judged both by where it lies and by where it leads.
    spellings = {
        real,
        Path(os.path.normpath(path.absolute())),
        Path(os.path.realpath(path.parent), path.name),
    }
    try:
        if real.exists() and not real.is_file():
            raise BenchError(f"{path} is a folder or a device. Give the name of a file to write.")
        sources = input_sources(inputs)
        for spelling in sorted(spellings):
            if owner := run_of(spelling) or owner_of(spelling, sources):
                fate = "would be overwritten, and is" if real.exists() else "would become"
                raise BenchError(f"{path} {fate} part of {owner}. Give another name, or another folder.")
        if not kind.allows(path.suffix.lower()):
            raise BenchError(
                f"{path} is to be {kind.name}, which is not written as {path.suffix or 'such a file'}. "
                f"The name must end in {' or '.join(filter(None, kind.suffixes))}."
            )
        if real.exists() and real.stat().st_size and not _is_earlier(real, kind):
            raise not_earlier(path, kind)
        require_writable(path)
    except OSError as error:
        raise BenchError(f"{path} could not be written: {error.strerror or error}.") from error


def require_writable(path: Path) -> None:
    """Refuse a path at which no file or folder can be made."""
    folder = next(folder for folder in path.absolute().parents if folder.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        raise BenchError(f"{path} could not be written: {folder} is no folder that you may write in.")


def not_earlier(path: Path, kind: OutputKind) -> BenchError:
    """The refusal of a file that holds something else."""
    return BenchError(
        f"{path} would be overwritten, and is not {kind.name} that bench wrote, or was changed since. "
        "Give another name, or delete the file first."
    )


def input_sources(inputs: Iterable[Input]) -> set[Path]:
    """The files and folders that are read, without links."""
    paths: list[Path | str] = []
    for each in filter(None, inputs):
        if isinstance(each, Recording):
            paths += [source for stream in each.streams.values() for source in stream.sources]
        else:
            paths += [Path(each, name) for name in FILES] if Path(each).is_dir() else [each]
    return {Path(os.path.realpath(path)) for path in paths}


def run_of(path: Path) -> str | None:
    """The run that a path belongs to, in words, or None."""
    for part in (path, *path.parents):
        if part.name.lower() in _RUN_FILES and (part.parent / RECORD).is_file():
            return f"the run {part.parent}"
    return None


def _is_earlier(path: Path, kind: OutputKind) -> bool:
    try:
        return kind.is_one(path)
    except (BenchError, zipfile.BadZipFile):
        return False
