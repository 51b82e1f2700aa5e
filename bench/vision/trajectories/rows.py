"""Extracted rows in other forms: as paths, drawn on their frames, and as the original programs' text."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator

import cv2
import numpy as np

from bench.core.errors import BenchError
from bench.vision.trajectories.planes import Bytes, Floats
from bench.vision.trajectories.settings import DEFAULTS, TrackSettings, descriptor_columns, row_width

_TRAIL, _HEAD = (0, 230, 60), (255, 40, 40)
_FRACTION_BITS = 4
_EVERY = 3


def track_points(rows: Floats, settings: TrackSettings = DEFAULTS) -> Floats:
    """The paths (rows, length + 1, 2), x and y in pixels of the frame, rebuilt from shape, length and mean.

    IDT's shape lacks the camera's motion, so its paths are true to the picture only if the camera is still.
    """
    steps = rows[:, descriptor_columns(settings)["shape"]].reshape(len(rows), settings.length, 2)
    points = np.zeros((len(rows), settings.length + 1, 2), np.float32)
    points[:, 1:] = np.cumsum(steps, axis=1) * rows[:, 5, None, None]
    points += rows[:, None, 1:3] - points.mean(axis=1, keepdims=True)
    return points


def draw_tracks(frames: Iterable[Bytes], rows: Floats, settings: TrackSettings = DEFAULTS) -> Iterator[Bytes]:
    """Copies of RGB `frames` with the trail so far of tracks through them. `rows` may be a memory map.

    All tracks together would hide what moves, so every third of the finest scale is drawn.
    """
    last_frames = rows[:, 0]
    for number, frame in enumerate(frames):
        first, stop = bisect_left(last_frames, number), bisect_left(last_frames, number + settings.length)
        live = rows[first + -first % _EVERY : stop : _EVERY]
        live = live[live[:, 6] == 1]
        paths = np.rint(track_points(live, settings) * 2**_FRACTION_BITS).astype(np.int32)
        seen = settings.length + 1 - (live[:, 0].astype(int) - number)
        trails = [path[:count] for path, count in zip(paths, seen, strict=True)]
        canvas = frame.copy()
        cv2.polylines(canvas, trails, False, _TRAIL, 1, cv2.LINE_AA, _FRACTION_BITS)
        heads = [trail[[-1, -1]] for trail in trails]
        cv2.polylines(canvas, heads, False, _HEAD, 2, cv2.LINE_8, _FRACTION_BITS)
        yield canvas


def format_rows(rows: Floats, settings: TrackSettings = DEFAULTS) -> str:
    """A line per track and a tab after each value: the frame, then six decimals, and seven in histograms."""
    width, histograms = row_width(settings), descriptor_columns(settings)["hog"].start
    if rows.ndim != 2 or rows.shape[1] != width:
        raise BenchError(
            f"rows of shape {rows.shape} lack the {width} columns: pass the settings that made them"
        )
    line = "%d\t" + "%f\t" * (histograms - 1) + "%.7f\t" * (width - histograms) + "\n"
    return "".join(line % tuple(row.tolist()) for row in rows)
