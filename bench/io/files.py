"""Finding and opening users' files."""

import os
import re
import tomllib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError
from bench.io.limits import MAX_TEXT_BYTES, check_file_size

A_RECORDING = "a video, a recording's folder or one of its files"
ANY_ANNOTATIONS = "a file of annotations, or a dataset's folder"
LABELS_TO_SCORE = "a table of segments, or a folder of label files"
"""What `require_existing` asks for."""


def natural_key(name: str) -> tuple[list[str | int], str]:
    """A sort key that puts `2.png` before `10.png`."""
    parts = re.split(r"(\d+)", name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], name


def is_clutter(name: str) -> bool:
    """Whether a name is one that operating systems and editors leave among the data."""
    return name.startswith((".", "~$")) or name == "__MACOSX"


def is_folder(path: Path) -> bool:
    """Whether there is a folder that can be reached. `Path.is_dir` fails below a locked one."""
    return os.path.isdir(path)  # noqa: PTH112


def require_existing(path: Path, wanted: str) -> None:
    """Refuse a path at which there is nothing. `wanted` says what to give, as in "a video"."""
    with reading(path):
        if not path.exists():
            raise BenchError(f"{path} does not exist. Give {wanted}.")


def entries(folder: Path, suffixes: Collection[str] | None = None) -> list[Path]:
    """What a folder holds, in natural order and without clutter; with `suffixes`, only such names."""
    with reading(folder):
        paths = [path for path in folder.iterdir() if not is_clutter(path.name)]
    if suffixes is not None:
        paths = [path for path in paths if path.suffix.lower() in suffixes]
    return sorted(paths, key=lambda path: natural_key(path.name))


def walk(folder: Path, leaves: Collection[str] = ()) -> Iterator[Path]:
    """Everything below `folder`. Links are followed once; folders named in `leaves` are not entered."""
    seen = set()
    for parent, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        yield from (Path(parent, name) for name in sorted(files + folders) if not is_clutter(name))
        folders[:] = sorted(name for name in folders if not is_clutter(name) and name not in leaves)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn the failures that any file can have into a message that names it."""
    try:
        yield
    except UnicodeDecodeError as error:
        raise BenchError(
            f"{path} is not UTF-8 text. Save it again as UTF-8 (in a spreadsheet: CSV UTF-8)."
        ) from error
    except OSError as error:
        raise BenchError(f"{path} cannot be read: {error.strerror or error}.") from error


def read_text(path: Path, limit_bytes: int = MAX_TEXT_BYTES) -> str:
    """A UTF-8 file's text, without its byte-order mark and with `\\n` for every line ending."""
    with reading(path):
        check_file_size(path, limit_bytes)
        return path.read_text(encoding="utf-8-sig")


def read_start(path: Path) -> str:
    """The first few kilobytes of a file that need not be text, from which its format can be told."""
    with reading(path), path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(10_000)


def read_toml(path: Path) -> dict[str, Any]:
    """A TOML file's tables."""
    try:
        return tomllib.loads(read_text(path))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BenchError(
            f"{path} is not valid TOML: {error}. Text needs quotes, and numbers none."
        ) from error
