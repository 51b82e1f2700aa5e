"""The one reader of videos and of folders with a file per frame. It holds one frame at a time."""

import re
from collections.abc import Callable, Collection, Iterator
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.scene import NO_ID
from bench.io.files import entries
from bench.io.media.images import IMAGE_SUFFIXES, MATRIX_SUFFIXES, is_turned, read_colour, read_matrix
from bench.io.media.palettes import ids_by_colour, is_recoloured, usual_palette
from bench.io.media.video import FrameNumbers, MediaInfo, Pixels, probe_video, read_video

_Pixel = TypeVar("_Pixel", bound=np.generic)
_SATURATED = (65504, 65535)
"""What 16-bit sensors write for "too far", also after a shift by three bits or as half-precision floats."""
_CEILINGS = (*(2**bits - 1 for bits in range(11, 16)), 9999, 32001)
"""What sensors of a smaller range write. These can also be distances."""
_LARGEST_LABELS = (2.0**31 - 1, 2.0**32 - 1, 2.0**32, 2.0**64)


def frame_files(folder: Path, suffixes: Collection[str] = IMAGE_SUFFIXES) -> list[Path]:
    """A folder's frames in natural order. They must be one series: `7.png` beside `7_mask.png` is refused."""
    files = entries(folder, suffixes)
    files = [file for file in files if re.search(r"\d", file.stem)] or files
    if not files:
        raise BenchError(
            f"{folder} holds no frames. Give it a file per frame: {', '.join(sorted(suffixes))}."
        )
    series = {re.sub(r"[\d.]+", "0", file.stem.lower()) + file.suffix.lower(): file.name for file in files}
    if len(series) > 1:
        first, second, *_ = series.values()
        raise BenchError(
            f"{folder} mixes files named like {first} and like {second}, so the order of frames is unclear. "
            "Keep one series of numbered files in it."
        )
    if all(re.fullmatch(r"(\D*\d{8})?\d+\.\d+", file.stem) for file in files):  # Seconds: .5 comes after .25.
        files.sort(key=lambda file: float(re.sub(r"^\D*", "", file.stem)))
    return files


def probe(path: Path, frame_numbers: FrameNumbers | None = None, pixels: Pixels = "shown") -> MediaInfo:
    """The length, rate and size of what `read_frames` yields with the same arguments."""
    if not path.is_dir():
        return probe_video(path, frame_numbers, pixels)
    files = frame_files(path)
    height, width = read_colour(files[0], upright=pixels == "shown").shape[:2]
    return MediaInfo(len(files), None, width, height, is_turned(files[0]))


def read_frames(
    path: Path, frame_numbers: FrameNumbers | None = None, pixels: Pixels = "shown"
) -> Iterator[NDArray[np.uint8]]:
    """The RGB frames, (height, width, 3), of a video or an image folder.

    Parameters
    ----------
    frame_numbers : For a video with dropped frames or a variable rate. `stored` gives each stored frame once.
        `clock` gives a frame for each tick of the nominal rate, and repeats the last one over a gap.
        The default is `clock` for AVI, whose length counts dropped frames, and otherwise `stored`.
    pixels : `shown` turns, mirrors and stretches the frames as a player would. `stored` does not.
    """
    if not path.is_dir():
        return read_video(path, frame_numbers, pixels)
    return _read_each(frame_files(path), partial(read_colour, upright=pixels == "shown"))


def read_depth(path: Path, unit_m: float | None = None) -> Iterator[NDArray[np.float32]]:
    """A folder's depth frames in metres, 0 where missing. See `depth_in_metres` for the unit."""
    files = frame_files(path, MATRIX_SUFFIXES)
    return _read_each(files, lambda file: depth_in_metres(read_matrix(file), unit_m, str(file)))


def read_masks(path: Path) -> Iterator[NDArray[np.int32]]:
    """A folder's label maps. In a colour picture each colour is an object, and black the background."""
    files = frame_files(path, MATRIX_SUFFIXES)
    return _read_each(files, partial(_read_mask, palette=usual_palette(files)))


def depth_in_metres(stored: NDArray[Any], unit_m: float | None, name: str) -> NDArray[np.float32]:
    """Scale one stored frame. Without a unit, whole numbers are millimetres and fractions metres."""
    stored = _one_channel(stored)
    if stored.ndim != 2:
        raise BenchError(f"{name} is a colour picture. Depth needs one number per pixel, as in a 16-bit PNG.")
    stored = np.where(_is_measured(stored), stored, stored.dtype.type(0))
    if (ceiling := stored.max(initial=0)) in _CEILINGS:
        below = np.where(stored == ceiling, stored.dtype.type(0), stored)
        stored = below if 0 < below.max() < 0.9 * ceiling else stored  # A surface has neighbouring values.
    if unit_m is None:
        unit_m = _usual_unit_m(stored, name)
    return np.asarray(np.multiply(stored, unit_m, dtype=np.float32))


def _is_measured(stored: NDArray[Any]) -> NDArray[np.bool_]:
    """Sensors mark the other pixels with 0, NaN, a negative number or the largest that they can store."""
    if stored.dtype.kind in "iu" and stored.dtype.itemsize <= 2:
        return np.asarray((stored > 0) & (stored < min(np.iinfo(stored.dtype).max, _SATURATED[0])))
    stored = stored.astype(np.promote_types(stored.dtype, np.float32), copy=False)
    saturated = ((stored >= _SATURATED[0]) & (stored <= _SATURATED[1])) | (np.abs(stored - 65.535) < 1e-4)
    return np.asarray((stored > 0) & (stored < 1e9) & ~saturated)


def _usual_unit_m(stored: NDArray[Any], name: str) -> float:
    if stored.dtype.itemsize == 1:
        raise BenchError(f"{name} has 8-bit depth, whose unit is unknown. Set depth_unit_m in dataset.toml.")
    if stored.dtype.kind != "f":
        return 0.001
    valid = stored[stored > 0]
    return 0.001 if valid.size and np.median(valid) > 100 else 1.0


def _read_mask(file: Path, palette: bytes) -> NDArray[np.int32]:
    if file.suffix.lower() in (".jpg", ".jpeg"):
        raise BenchError(f"{file}: JPEG blurs object ids into each other. Save label maps as PNG.")
    if palette and is_recoloured(file, palette):
        return ids_by_colour(file, palette)
    stored = _one_channel(read_matrix(file))
    if stored.ndim == 3 and stored.shape[2] in (3, 4) and stored.dtype == np.uint8:
        stored = _colour_ids(stored)
    if stored.ndim != 2 or not stored.size:
        raise BenchError(f"{file} has shape {stored.shape}. A label map has one object id per pixel.")
    return object_ids(stored, file)


def _colour_ids(picture: NDArray[np.uint8]) -> NDArray[np.int32]:
    """A grey has its level as id, as in a frame that holds no other colour. Blues make way for the greys."""
    packed = picture[..., :3] @ np.array([1 << 16, 1 << 8, 1], np.int32)
    blue = packed & 255
    return np.where(packed == blue * 0x010101, blue, np.where(packed == blue, packed + (1 << 24), packed))


def object_ids(stored: NDArray[Any], file: Path) -> NDArray[np.int32]:
    """Stored labels as ids. Trackers write "none" as a negative number, NaN, or the largest of 32 bits."""
    if stored.dtype.itemsize > 2 or stored.dtype.kind == "f":
        labels = stored.astype(np.float64)
        stored = np.where((labels >= 0) & ~np.isin(labels, _LARGEST_LABELS), labels, NO_ID)
    with np.errstate(invalid="ignore"):
        ids = stored.astype(np.int32)
    if not np.can_cast(stored.dtype, np.int32) and not np.array_equal(ids, stored):
        raise BenchError(f"{file} holds labels that are no object ids. Use whole numbers below 2^31.")
    return np.maximum(ids, NO_ID, out=ids)


def _one_channel(stored: NDArray[Any]) -> NDArray[Any]:
    """The grey levels of a frame that was saved with equal colour channels; any other frame as it is."""
    if stored.ndim == 3 and (stored[..., :3] == stored[..., :1]).all():
        return stored[..., 0]
    return stored


def _read_each(files: list[Path], read: Callable[[Path], NDArray[_Pixel]]) -> Iterator[NDArray[_Pixel]]:
    shape = None
    for file in files:
        frame = read(file)
        shape = shape or frame.shape
        if frame.shape != shape:
            raise BenchError(
                f"{file} is {frame.shape[1]} x {frame.shape[0]}, but {files[0].name} is "
                f"{shape[1]} x {shape[0]}. Give all frames one size."
            )
        yield frame
