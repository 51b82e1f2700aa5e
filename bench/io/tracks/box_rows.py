"""What all readers of boxes share: the user's settings, and the way from rows of numbers to tracks.

A row is a box's line in its file, its track, its frame, and then its 4 or 6 coordinates.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.scene import BoxTracks
from bench.io.files import read_text
from bench.io.limits import MAX_FRAME, MAX_NODES

BoxFormat = Literal["corners", "corner-size", "centre-size"]
Rows = NDArray[np.float64]

_LARGEST_OBJECT_M = 3.0
_BEYOND_ANY_SCENE = 1e30  # A box of no points often runs from the greatest float to the least.
_LARGEST_ID = 2**31 - 2


@dataclass(frozen=True)
class BoxReading:
    """What is known about a file of boxes from outside it. None leaves the choice to the file's format.

    Parameters
    ----------
    first_frame : The number that the file gives to the recording's first frame.
    unit_m : The size of a 3D box's unit.
    scale : The size of a 2D box's unit in pixels, across and down.
    image_size : The width and height of the recording's pictures.
    """

    first_frame: int | None = None
    box_format: BoxFormat | None = None
    unit_m: float | None = None
    scale: tuple[float, float] | None = None
    image_size: tuple[int, int] | None = None


NOTHING_STATED = BoxReading()


def is_placeholder(corners: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Which rows of (rows, 4 or 6) stand for no box: blanks, only 0 and -1, or one marker such as -999."""
    first = corners[:, 0]
    repeated = (corners == first[:, None]).all(axis=1) & ((first < 0) | (first >= 999))
    blank = (np.isnan(corners) | (abs(corners) > _BEYOND_ANY_SCENE)).all(axis=1)
    return np.asarray(blank | ((corners == 0) | (corners == -1)).all(axis=1) | repeated)


def typical_side(low: NDArray[np.float64], high: NDArray[np.float64]) -> float:
    """The median of the boxes' longest sides, which tells metres from smaller units."""
    return float(np.median((high - low).max(axis=1)))


def refuse_rows(path: Path, rows: Rows, faulty: NDArray[np.bool_] | np.bool_, reason: str) -> None:
    """Name the first line of those that are faulty, if any is. A folder has a file for each frame instead."""
    if faulty.any():
        place = "file number" if path.is_dir() else "line"
        raise BenchError(f"{path}, {place} {rows[faulty, 0].min():.0f}: {reason}")


def tracks_of(
    path: Path, rows: Rows, names: Mapping[int, str], box_format: BoxFormat, reading: BoxReading
) -> BoxTracks:
    """Check and sort the rows, which are changed in place. Frames count from `reading.first_frame`, or 0."""
    refuse_rows(
        path, rows, ~np.isfinite(rows).all(axis=1), "a coordinate is missing. Give all of them, or none."
    )
    _check_numbers(path, rows, reading.first_frame or 0)
    rows[:, 2] -= reading.first_frame or 0
    first, second = np.hsplit(rows[:, 3:], 2)
    if box_format == "centre-size":
        first -= second / 2
    if box_format != "corners":
        second += first
    inverted = (
        "the second corner lies before the first. If the columns hold a position and a size, set "
        'box_format = "corner-size" or "centre-size" in dataset.toml.'
        if box_format == "corners"
        else "the box has a negative size. Correct or remove it."
    )
    refuse_rows(path, rows, (first > second).any(axis=1), inverted)
    rows = _sorted(path, rows)
    low, high = np.hsplit(rows[:, 3:], 2)
    scale = _scale(path, high, reading) if low.shape[1] == 2 else None
    unit = _unit_m(path, low, high, reading) if low.shape[1] == 3 else np.array(scale or 1)
    frame, track = rows[:, 2].astype(np.int64), rows[:, 1].astype(np.int64)
    return BoxTracks(frame, track, low * unit, high * unit, names, scale=scale)


def class_names(
    tracks: NDArray[np.float64], classes: NDArray[np.float64], listed: Path | None, first_class: int
) -> dict[int, str]:
    """Each track's commonest class: its line in the file `listed`, or else a name such as `class 3`."""
    pairs, counts = np.unique(tracks.astype(np.int64) << 32 | classes.astype(np.int64), return_counts=True)
    commonest = {pair >> 32: pair & (2**32 - 1) for pair in pairs[counts.argsort(kind="stable")].tolist()}
    name_of: Callable[[int], str] = "class {}".format
    if listed:
        lines = dict(enumerate(map(str.strip, read_text(listed).splitlines()), first_class))
        if strays := [number for number in commonest.values() if not lines.get(number)]:
            raise BenchError(
                f"{listed} has no name for class {strays[0]}. Give a name on each line, "
                f"beginning with that of class {first_class}."
            )
        name_of = lines.__getitem__
    return {track: name_of(number) for track, number in sorted(commonest.items())}


def _check_numbers(path: Path, rows: Rows, first_frame: int) -> None:
    track, frame = rows[:, 1], rows[:, 2]
    refuse_rows(
        path,
        rows,
        (frame % 1 != 0) | (frame > MAX_FRAME) | (track % 1 != 0) | (track < 0) | (track > _LARGEST_ID),
        f"the frame must be a whole number within the limit of {MAX_FRAME:,}, and the id one below 2^31.",
    )
    refuse_rows(
        path,
        rows,
        frame < first_frame,
        f"the frame lies before {first_frame}, which is taken for the first. If the tracker counts from "
        "another number, such as 0, set track_first_frame to it in dataset.toml.",
    )


def _sorted(path: Path, rows: Rows) -> Rows:
    """The rows by frame and track, each once."""
    rows = rows[np.argsort(rows[:, 1].astype(np.int64) + (rows[:, 2].astype(np.int64) << 32), kind="stable")]
    if (again := (rows[1:, 1:3] == rows[:-1, 1:3]).all(axis=1)).any():
        differs = again & (rows[1:, 3:] != rows[:-1, 3:]).any(axis=1)
        refuse_rows(
            path, rows[1:], differs, "the track has another box in this frame. Give each object its own id."
        )
        rows = rows[np.r_[True, ~again]]
    crowded = rows[MAX_NODES:, 2] == rows[:-MAX_NODES, 2]
    refuse_rows(path, rows[MAX_NODES:], crowded, f"the frame is past the limit of {MAX_NODES:,} objects.")
    return rows


def _scale(path: Path, high: NDArray[np.float64], reading: BoxReading) -> tuple[float, float] | None:
    if reading.scale or high.max() >= 2:
        return reading.scale
    if reading.image_size:
        return reading.image_size
    raise BenchError(
        f"{path} has no coordinate above {high.max():g}, so these are not pixels. If they are shares "
        "of the image, set box_scale = [WIDTH, HEIGHT] in dataset.toml."
    )


def _unit_m(path: Path, low: NDArray[np.float64], high: NDArray[np.float64], reading: BoxReading) -> float:
    if reading.unit_m is None and (side := typical_side(low, high)) > _LARGEST_OBJECT_M:
        raise BenchError(
            f"{path}: a typical box is {side:g} long, which cannot be metres. "
            "Set box_unit_m in dataset.toml: 0.001 for millimetres."
        )
    return reading.unit_m or 1.0
