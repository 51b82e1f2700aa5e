"""The depth of 50 Salads: a zip of PGMs per video, or that zip unpacked."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path, PureWindowsPath

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.recording import Stream
from bench.datasets.loaders.native import at_colour_size
from bench.io.files import walk
from bench.io.media import MediaInfo, depth_in_metres
from bench.io.media.archives import depth_members, read_zipped_depth
from bench.io.media.images import read_matrix

_Frames = Iterator[NDArray[np.float32]]


def depth_stream(
    source: Path, timestamps: Path, names: Sequence[str], unit_m: float, colour: MediaInfo | None
) -> Stream[_Frames]:
    """A frame for each of `names`. Where a name is no file, the depth before it repeats."""
    size = (colour.width, colour.height) if colour else None
    recipe = f"frames {len(names)}, unit {unit_m} m, size {size}"
    read = partial(_read, source, timestamps, names, unit_m or None, colour)
    return Stream(read, (source, timestamps), recipe)


def _read(
    source: Path, timestamps: Path, names: Sequence[str], unit_m: float | None, colour: MediaInfo | None
) -> _Frames:
    names = [PureWindowsPath(name).name for name in names]  # It splits at either slash.
    unpacked = {path.name: path for path in walk(source) if path.suffix}
    if set(names).isdisjoint(unpacked if source.is_dir() else depth_members(source)):
        raise BenchError(f"{source} holds none of the files that {timestamps} names. Download both again.")
    if source.is_dir():
        frames = _read_unpacked([unpacked.get(name) for name in names], unit_m)
    else:
        frames = read_zipped_depth(source, names, unit_m)
    return (at_colour_size(depth, colour, str(source)) for depth in frames)


def _read_unpacked(files: Sequence[Path | None], unit_m: float | None) -> _Frames:
    depth = np.zeros(read_matrix(next(filter(None, files))).shape[:2], np.float32)
    for file in files:
        depth = depth_in_metres(read_matrix(file), unit_m, str(file)) if file else depth.copy()
        yield depth
