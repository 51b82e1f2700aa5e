"""Depth frames by file name, from a zip file that is read in place or from that file unpacked."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.io.files import is_clutter, reading, walk
from bench.io.limits import MAX_ARCHIVE_MEMBERS, MAX_MEMBER_BYTES
from bench.io.media import depth_in_metres
from bench.io.media.images import IMAGE_SUFFIXES, decode_matrix, read_matrix

_INDEX_BYTES_PER_MEMBER = 256


def read_named_depth(
    source: Path, names: Sequence[str], named_in: Path, unit_m: float | None = None
) -> Iterator[NDArray[np.float32]]:
    """A frame in metres for each of `names`, which come from the file `named_in`.

    A name that is not in `source` repeats the frame before it; at the start, nothing is measured.
    """
    names = [PureWindowsPath(name).name for name in names]  # It splits at either slash.
    with _readers(source) as readers:
        if (first := next((name for name in names if name in readers), None)) is None:
            raise BenchError(f"{source} holds none of the files that {named_in} names. Download both again.")
        shape = readers[first]().shape[:2]
        frame = np.zeros(shape, np.float32)
        for name in names:
            where = f"{name} in {source}"
            frame = depth_in_metres(readers[name](), unit_m, where) if name in readers else frame.copy()
            if frame.shape != shape:
                raise BenchError(f"{where} is of another size than the first frame.")
            yield frame


@contextmanager
def _readers(source: Path) -> Iterator[Mapping[str, Callable[[], NDArray[Any]]]]:
    """For each file name, without its folders, a function that reads the stored numbers."""
    if source.is_dir():
        yield {path.name: partial(read_matrix, path) for path in walk(source) if path.suffix}
        return
    with opened_archive(source) as archive:

        def read(member: zipfile.ZipInfo) -> NDArray[Any]:
            with archive.open(member) as file:
                return decode_matrix(
                    io.BytesIO(file.read(member.file_size)), f"{member.filename} in {source}"
                )

        yield {name: partial(read, member) for name, member in _pictures(archive, source).items()}


def _pictures(archive: zipfile.ZipFile, path: Path) -> dict[str, zipfile.ZipInfo]:
    pictures: dict[str, zipfile.ZipInfo] = {}
    for member in archive.infolist():
        name = PurePosixPath(member.filename.replace("\\", "/"))
        if name.suffix.lower() not in IMAGE_SUFFIXES or is_clutter(name.name):
            continue
        if member.file_size > MAX_MEMBER_BYTES:
            raise BenchError(f"{name} in {path} unpacks past the limit of {MAX_MEMBER_BYTES // 2**20} MiB.")
        # zipfile bounds its output only for these two methods.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or member.flag_bits & 1:
            raise BenchError(f"{name} in {path} is encrypted or not deflated. Pack it as a plain zip file.")
        if pictures.setdefault(name.name, member) is not member:
            raise BenchError(f"{path} holds {name.name} twice. Keep one recording in an archive.")
    if not pictures:
        raise BenchError(f"{path} holds no depth pictures. Download it again.")
    return pictures


@contextmanager
def opened_archive(path: Path) -> Iterator[zipfile.ZipFile]:
    """A zip file whose index is within the limit. Damage that shows while it is open is named too."""
    try:
        with reading(path), path.open("rb") as file:
            # ZipFile loads the whole index as it opens, so the index's size is looked up first.
            end = zipfile._EndRecData(file)  # type: ignore[attr-defined]
            n_members, index_bytes = end[4:6] if end else (0, 0)
            if max(n_members, index_bytes // _INDEX_BYTES_PER_MEMBER) > MAX_ARCHIVE_MEMBERS:
                raise BenchError(f"{path} is past the limit of {MAX_ARCHIVE_MEMBERS:,} members. Split it.")
            with zipfile.ZipFile(file) as archive:
                yield archive
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        raise BenchError(f"{path} is damaged or is no zip file ({error}). Download it again.") from error
