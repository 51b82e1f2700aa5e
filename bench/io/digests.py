"""Digests of values, files and folders."""

import hashlib
import json
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError
from bench.core.paths import cache_root
from bench.io.atomic import replacing
from bench.io.files import reading, walk

_REMEMBER_FROM_BYTES = 1 << 20
_SETTLED_NS = 2_000_000_000
"""A file changed more recently than this could change again within its time stamp's resolution."""


def digest_of(*values: Any) -> str:
    """A digest of JSON values."""
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=_plain).encode()).hexdigest()[:32]


def _plain(value: Any) -> Any:
    from pydantic_core import to_jsonable_python

    return value.tolist() if hasattr(value, "tolist") else to_jsonable_python(value)


def source_digest(source: Path) -> str:
    """A digest of a file's bytes, or of a folder's files and their names.

    That of a large source is remembered for as long as no file's size, inode or time stamps change.
    """
    with reading(source):
        files = [path for path in walk(source) if path.is_file()] if source.is_dir() else [source]
        stats = [file.stat() for file in files]
    if sum(stat.st_size for stat in stats) < _REMEMBER_FROM_BYTES:
        return _read_digest(source, files)
    stamps = [(s.st_size, s.st_ino, s.st_mtime_ns, s.st_ctime_ns) for s in stats]
    note = cache_root() / "digests" / digest_of([str(file.absolute()) for file in files], stamps)
    with suppress(OSError, ValueError):
        digest, check = note.read_text().split()
        if check == digest_of(digest):
            return digest
    settled = time.time_ns() - max(stat.st_ctime_ns for stat in stats) > _SETTLED_NS
    digest = _read_digest(source, files)
    if settled:
        with suppress(BenchError), replacing(note) as temporary:
            temporary.write_text(f"{digest} {digest_of(digest)}")
    return digest


def _read_digest(source: Path, files: list[Path]) -> str:
    digests = []
    for path in files:
        with reading(path), path.open("rb") as file:
            digests.append(
                (path.relative_to(source).as_posix(), hashlib.file_digest(file, "sha256").hexdigest())
            )
    return digest_of(digests)
