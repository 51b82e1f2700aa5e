"""Depth frames in a zip file, read in place."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.io.files import is_clutter, natural_key, reading
from bench.io.limits import MAX_ARCHIVE_MEMBERS, MAX_MEMBER_BYTES
from bench.io.media import depth_in_metres
from bench.io.media.images import IMAGE_SUFFIXES, decode_matrix

_INDEX_BYTES_PER_MEMBER = 256


def depth_members(path: Path) -> list[str]:
    """The pictures' file names, without their folders, in natural order."""
    with _opened(path) as archive:
        return sorted(_pictures(archive, path), key=natural_key)


def read_zipped_depth(
    path: Path, names: Iterable[str | None], unit_m: float | None = None
) -> Iterator[NDArray[np.float32]]:
    """A frame in metres for each of `names`.

    A name that is None or not in the archive repeats the frame before it; at the start, nothing is measured.
    """
    with _opened(path) as archive:
        pictures = _pictures(archive, path)

        def read(member: zipfile.ZipInfo) -> NDArray[np.float32]:
            with archive.open(member) as file:
                content = file.read(member.file_size)
            name = f"{member.filename} in {path}"
            return depth_in_metres(decode_matrix(content, name), unit_m, name)

        frame = np.zeros_like(read(next(iter(pictures.values()))))
        shape = frame.shape
        for name in names:
            frame = read(pictures[name]) if name in pictures and name is not None else frame.copy()
            if frame.shape != shape:
                raise BenchError(f"{name} in {path} is of another size than the first frame.")
            yield frame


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
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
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
