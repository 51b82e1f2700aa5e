"""Space-time interest points (Laptev): Harris3D with HOG and HOF, in the original program's columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.core.threads import in_order
from bench.vision.stip.descriptors import HOF_SIZE, HOG_SIZE
from bench.vision.stip.scales import Detector, Points
from bench.vision.stip.settings import StipSettings
from bench.vision.stip.tiles import split_into_tiles

N_COLUMNS = 9 + HOG_SIZE + HOF_SIZE
DESCRIPTOR_COLUMNS = {"hog": slice(9, 9 + HOG_SIZE), "hof": slice(9 + HOG_SIZE, N_COLUMNS)}
_HARRIS_WITH_HOG_HOF = 5
_DEFAULTS = StipSettings()
_YELLOW = (255, 220, 0)


def space_time_interest_points(
    frames: Iterable[NDArray[np.uint8]], n_frames: int, settings: StipSettings = _DEFAULTS
) -> Iterator[NDArray[np.float32]]:
    """Find and describe space-time interest points, in memory that does not grow with the clip's length.

    Parameters
    ----------
    frames : iterable of (height, width, 3) uint8 arrays
        RGB frames.
    n_frames : int
        The clip's length. It only scales the relative time in column 3.
    settings : StipSettings
        By default, those of the original program.

    Yields
    ------
    rows : (points, 171) float32 array
        The point type, 5; (y - 1) / height, (x - 1) / width, (t - 1) / `n_frames`; y, x and t from 0;
        sigma and tau squared, in pixels of the frame and in frames; 72 values of HOG and 90 of HOF.
        A point needs 6 to 8 frames before it and 12 to 16 after it, so rows are not quite in order of t.

    References
    ----------
    Laptev, On Space-Time Interest Points, IJCV 2005.

    Examples
    --------
    >>> frames = np.zeros((30, 48, 48, 3), np.uint8)
    >>> frames[12:15, 20:28, 20:28] = 255
    >>> next(space_time_interest_points(frames, 30)).shape[1]
    171
    """
    detector = Detector(settings)
    tiles = split_into_tiles(frames, settings, detector.history, detector.halo)
    found: list[Points] = []
    for place, points in in_order(lambda tile: (tile.place, list(detector.search(tile))), tiles):
        found += points
        if place.ends_block and found:
            yield _rows(found, (*place.frame_size, n_frames))
            found = []


def _rows(found: Sequence[Points], size: Sequence[int]) -> NDArray[np.float32]:
    """One block's points, in the order in which a search of frame after frame would find them."""
    chunks, keys = [], []
    for points in found:
        (t, y, x), zoom = points.places.T, 2**points.level
        rows = np.empty((len(t), N_COLUMNS), np.float32)
        rows[:, 0] = _HARRIS_WITH_HOG_HOF
        rows[:, 4:7] = np.column_stack([y * zoom, x * zoom, t])
        rows[:, 7:9] = points.spatial_variance * zoom**2, points.temporal_variance
        rows[:, 1:4] = (rows[:, 4:7] - 1) / size
        rows[:, 9:] = points.descriptors
        chunks.append(rows)
        scale = points.level, points.spatial_variance, points.temporal_variance
        keys.append(np.broadcast_arrays(t + points.delay, *scale, y, x))
    return np.concatenate(chunks)[np.lexsort(np.hstack(keys)[::-1])]


def points_between(rows: NDArray[np.float32]) -> Callable[[int, int], NDArray[np.float32]]:
    """A function from a start and a stop to the rows of the points in those frames."""
    order = np.argsort(rows[:, 6], kind="stable")
    frames = rows[order, 6].astype(np.int64)
    return lambda start, stop: rows[order[slice(*np.searchsorted(frames, [start, stop]))]]


def text_header(name: str) -> str:
    """The two comment lines that start the original's text file for the video `name`."""
    columns = "point-type y-norm x-norm t-norm y x t sigma2 tau2 dscr-hog(72) dscr-hof(90)"
    return f"# {columns}\n# {' '.join(name.splitlines())}\n"


def format_rows(rows: NDArray[np.float32]) -> str:
    """The original's text: six significant digits, and a space after every value."""
    line = "%g " * 6 + "%d " + "%g " * (N_COLUMNS - 7) + "\n"
    return "".join(line % tuple(row) for row in rows.tolist())


def draw_points(
    frames: Iterable[NDArray[np.uint8]], rows: NDArray[np.float32]
) -> Iterator[NDArray[np.uint8]]:
    """RGB frames with a circle of three sigma around each point, shown for the frames next to it too."""
    between = points_between(rows)
    for index, frame in enumerate(frames):
        canvas = frame.copy()
        for y, x, _, variance in between(index - 1, index + 2)[:, 4:8].tolist():
            cv2.circle(canvas, (round(x), round(y)), round(3 * variance**0.5), _YELLOW, 1, cv2.LINE_AA)
        yield canvas
