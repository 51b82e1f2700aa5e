"""Single frames on disk: colour pictures, and matrices of depths or object ids."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile, ImageOps

from bench.core.errors import BenchError
from bench.io.files import read_text, reading
from bench.io.limits import MAX_FRAME_FILE_BYTES, MAX_FRAME_PIXELS, check_file_size, check_frame_size

IMAGE_SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".webp"})
TEXT_SUFFIXES = frozenset({".dat", ".txt", ".csv"})
MATRIX_SUFFIXES = IMAGE_SUFFIXES | TEXT_SUFFIXES | {".npy"}
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF", "PPM", "WEBP")


def read_colour(path: Path, upright: bool = True) -> NDArray[np.uint8]:
    """An RGB picture. If `upright`, it is turned as its EXIF tag says."""
    with _opened(path, str(path)) as image:
        if image.mode.startswith(("I", "F")):
            raise BenchError(f"{path} is not an 8-bit picture. Depth images belong in a folder called depth.")
        if upright:
            ImageOps.exif_transpose(image, in_place=True)
        return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def is_turned(path: Path) -> bool:
    """Whether the file is a picture whose EXIF tag rotates or mirrors it."""
    if path.suffix.lower() not in IMAGE_SUFFIXES:
        return False
    with _opened(path, str(path)) as image:
        return image.getexif().get(ExifTags.Base.Orientation) in range(2, 9)


def has_label_palette(path: Path) -> bool:
    """Whether a picture has the palette of Pascal VOC and DAVIS, in which SAM 2 saves label maps."""
    return read_palette(path).startswith(bytes([0, 0, 0, 128, 0, 0, 0, 128, 0]))


def read_palette(path: Path) -> bytes:
    """The red, green and blue of each index of an indexed PNG; empty for any other file."""
    if path.suffix.lower() != ".png":
        return b""
    with _opened(path, str(path)) as image:
        return bytes(image.getpalette() or []) if image.mode == "P" else b""


def read_matrix(path: Path) -> NDArray[Any]:
    """The numbers in a picture, a `.npy` file or a text file. A palette picture gives its indices."""
    if path.suffix.lower() in IMAGE_SUFFIXES:
        return decode_matrix(path, str(path))
    with reading(path):
        check_file_size(path, MAX_FRAME_FILE_BYTES)
    matrix = read_array(path) if path.suffix.lower() == ".npy" else read_text_matrix(path)
    if matrix.ndim < 2:
        raise BenchError(f"{path} holds an array of shape {matrix.shape}. A frame needs rows and columns.")
    check_frame_size(path, matrix.shape[1], matrix.shape[0])
    return np.array(matrix)


def decode_matrix(source: Path | io.BytesIO, name: str) -> NDArray[Any]:
    """The numbers in a picture on disk or in memory. `name` is for messages."""
    with _opened(source, name) as image:
        return _stored_values(image)


def read_array(path: Path) -> NDArray[Any]:
    """A `.npy` file of numbers, memory-mapped. Pickles are never loaded."""
    try:
        with reading(path):
            array = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, OverflowError) as error:
        raise BenchError(f"{path} is cut short or is no .npy array of numbers ({error}).") from error
    if array.dtype.kind not in "biuf":
        raise BenchError(f"{path} holds {array.dtype}. Save a plain array of numbers with numpy.save.")
    return np.asarray(array)


def checked_features(values: Any, n_frames: int, source: object) -> NDArray[np.float32]:
    """Finite features of shape (n_frames, dimensions). `source` is for messages."""
    features = np.ascontiguousarray(values, np.float32)
    if features.ndim != 2 or len(features) != n_frames:
        raise BenchError(f"{source} gives features of shape {features.shape}, not ({n_frames}, dimensions).")
    if not (finite := np.isfinite(features).all(axis=1)).all():
        raise BenchError(f"{source} has NaN or infinity in frame {finite.argmin()}. Give finite features.")
    return features


def read_text_matrix(path: Path) -> NDArray[np.float64]:
    """Rows of numbers, separated by spaces, tabs, commas or semicolons."""
    text = read_text(path, MAX_FRAME_FILE_BYTES)
    if "," in text and re.search(r"\d,\d+[ \t;]+[-\d]", text):
        raise BenchError(f"{path} has decimal commas, or two kinds of separator. Write 0.5 for a half.")
    return parse_numbers(text.replace(",", " ").replace(";", " "), path)


def parse_numbers(text: str, path: Path) -> NDArray[np.float64]:
    """Rows of numbers separated by white space, as a matrix; `path` is for messages."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            return np.loadtxt(text.split("\n"), ndmin=2)
    except ValueError as error:
        reason = str(error).split(";")[0].rstrip(".")
        raise BenchError(f"{path} is no matrix of numbers: {reason}.") from error


def _stored_values(image: ImageFile.ImageFile) -> NDArray[Any]:
    """The file's own numbers. Pillow would stretch a PGM to its full range, and cut 16-bit colour to 8."""
    codec, _, offset, arguments = image.tile[0] if image.tile else ("", None, 0, None)
    if image.mode.startswith(("RGB", "LA")) and ";16" in str(arguments):
        raise ValueError("it has several 16-bit channels, where one is needed")
    if not (codec.startswith("ppm") and image.mode in ("L", "I") and image.fp):
        ImageOps.exif_transpose(image, in_place=True)
        return np.array(image)
    image.fp.seek(offset)
    content, kind = (
        image.fp.read(MAX_FRAME_FILE_BYTES),
        np.dtype(np.uint8 if image.mode == "L" else np.uint16),
    )
    if codec == "ppm_plain":
        return np.array(content.split(), kind).reshape(image.height, image.width)
    values = np.frombuffer(content, kind.newbyteorder(">"), image.height * image.width)
    return values.astype(kind).reshape(image.height, image.width)


@contextmanager
def _opened(source: Path | io.BytesIO, name: str) -> Iterator[ImageFile.ImageFile]:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(source, formats=_FORMATS)
        with image:
            check_frame_size(name, *image.size)
            yield image
    except Image.DecompressionBombError as error:
        raise BenchError(
            f"{name} is past the limit of {MAX_FRAME_PIXELS:,} pixels. Scale it down."
        ) from error
    except (OSError, SyntaxError, ValueError, OverflowError) as error:
        raise BenchError(f"{name} is damaged or is no picture ({error}). Copy it again.") from error
