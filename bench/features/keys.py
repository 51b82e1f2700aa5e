"""Digests of content: of streams, of datasets, and of methods."""

import hashlib
import json
import pickle
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import astuple
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError
from bench.core.paths import cache_root
from bench.core.recording import Recording, Stream
from bench.core.settings import parameters_of, values_of
from bench.datasets.dataset import Dataset
from bench.io.atomic import replacing
from bench.io.files import reading, walk
from bench.methods.loading import plugins
from bench.methods.method import Method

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


def stream_digest(stream: Stream[Any]) -> str:
    """A digest of the stream's sources and recipe. One that names neither is read through."""
    if stream.sources or stream.recipe:
        return digest_of([source_digest(source) for source in stream.sources], stream.recipe)
    content, digest = stream(), hashlib.sha256()
    for item in content if isinstance(content, Iterator) else [content]:
        digest.update(pickle.dumps(item))
    return digest.hexdigest()[:32]


def recording_digest(recording: Recording) -> str:
    """A digest of all that a recording holds, but for its id and subject."""
    streams = {name: stream_digest(stream) for name, stream in recording.streams.items()}
    camera = recording.intrinsics and astuple(recording.intrinsics)
    hands = [recording.hands, recording.hand_names] if recording.hands else []
    return digest_of(streams, recording.n_frames, float(recording.fps), camera, *hands)


def data_hash(dataset: Dataset, names: Iterable[str]) -> str:
    """A digest of these recordings' ids, subjects, streams and truth. It is the same for every method."""
    rows = [
        (
            name,
            dataset.recordings[name].subject,
            recording_digest(dataset.recordings[name]),
            sorted((s.start, s.stop, s.label) for s in dataset.truth.get(name, ())),
        )
        for name in sorted(set(names))
    ]
    return digest_of(rows)[:12]


def method_digest(method: Method) -> str:
    """A digest of a method's code and parameters, with the content of any file that a parameter names."""
    return code_and_parameters(method, plugins.code_digest(method, plugins.current_digest), ())


def code_and_parameters(method: Method, code: str, without: Collection[str]) -> str:
    """A digest of `code` and of all the parameters but some."""
    values = {name: value for name, value in values_of(method).items() if name not in without}
    files = {name: source_digest(v) for name, v in values.items() if isinstance(v, Path) and v.is_file()}
    return digest_of(code, {name: v for name, v in parameters_of(method).items() if name in values}, files)
