"""Accepted tracks that wait for their histograms.

Most tracks turn out static, so a frame is described only `length - 1` frames later, when the fate of
every track through it is known, and only around the accepted ones.
"""

from collections import deque

import numpy as np

from bench.core.jit import aligned
from bench.vision.trajectories.histograms import Histograms
from bench.vision.trajectories.planes import Bytes, Floats, Integers, pixel_kernel
from bench.vision.trajectories.pyramid import Level
from bench.vision.trajectories.settings import HEADER_COLUMNS, TrackSettings

_SPARE_TRACKS = 512
"""A ring grows by this much at least, since growing in many small steps takes longer than its work."""

_Tracks = tuple[Integers, Floats, Floats, Floats]
"""A ring with each track's first frame, its points, its first columns and the sums of its temporal cells."""


@pixel_kernel
def _put_in(tracks: _Tracks, tail: int, start: int, new_points: Floats, new_leading: Floats) -> None:
    starts, points, leading, _ = tracks
    for track in range(len(new_leading)):
        place = (tail + track) % len(starts)
        starts[place] = start
        for step in range(points.shape[1]):
            for axis in range(2):
                points[place, step, axis] = new_points[track, step, axis]
        for column in range(leading.shape[1]):
            leading[place, column] = new_leading[track, column]


@pixel_kernel
def _list_patches(
    tracks: _Tracks, span: tuple[int, int], frame: int, periods: Integers, centres: Floats, targets: Integers
) -> int:
    """List where the `span` of tracks is in `frame`, and in which cell of the sums. Returns how many are."""
    starts, points = tracks[:2]
    count, cells = 0, periods[-1] + 1
    for track in range(span[0], span[1]):
        place = track % len(starts)
        step = frame - starts[place]
        if step < len(periods):
            centres[count, 0], centres[count, 1] = points[place, step, 0], points[place, step, 1]
            targets[count] = place * cells + periods[step]
            count += 1
    return count


@pixel_kernel
def _take_out(tracks: _Tracks, head: int, order: Integers, rows: Floats) -> None:
    """Fill `rows` with the tracks from `head` on, their sums in `order`, and leave zeros behind."""
    leading, sums = tracks[2:]
    for row in range(len(rows)):
        place = (head + row) % len(sums)
        for column in range(leading.shape[1]):
            rows[row, column] = leading[place, column]
        source, target = sums[place], rows[row, leading.shape[1] :]
        for column in range(len(order)):
            target[column] = source[np.uint64(order[column])]
        for column in range(len(source)):
            source[column] = 0


class Backlog:
    """The waiting tracks of one level. They leave in the order in which they came, so they lie in a ring."""

    def __init__(self, level: Level, settings: TrackSettings) -> None:
        self._length, self._cells = settings.length, settings.temporal_cells
        self._periods = np.arange(self._cells).repeat(settings.length // self._cells)
        self._histograms = Histograms(level, settings)
        self._last_steps: deque[tuple[int, int]] = deque()
        """For the tracks that began together: the frame of their last step, and their number."""
        self._head = self._tail = self._complete = 0
        self._allocate(0)

    def _allocate(self, size: int) -> None:
        self._cell_sums = aligned((size * self._cells, self._histograms.size))
        self._tracks = (
            np.zeros(size, np.int64),
            np.zeros((size, self._length, 2), np.float32),
            np.zeros((size, HEADER_COLUMNS + 2 * self._length), np.float32),
            self._cell_sums.reshape(size, self._cells * self._histograms.size),
        )
        self._listed = np.zeros((size, 2), np.float32), np.zeros(size, np.int64)

    def add(self, start: int, points: Floats, leading: Floats) -> None:
        """Take tracks that began at frame `start`: their points (n, length, 2) and their first columns."""
        waiting = self._tail - self._head
        if waiting + len(points) > len(self._tracks[0]):
            smaller, kept = self._tracks, np.arange(self._head, self._tail)
            self._allocate((waiting + len(points)) * 3 // 2 + _SPARE_TRACKS)
            for old, new in zip(smaller, self._tracks, strict=True):
                old.take(kept % max(len(old), 1), axis=0, out=new[:waiting], mode="clip")
            self._head, self._tail = 0, waiting
        _put_in(self._tracks, self._tail, start, points, leading)
        self._tail += len(points)
        self._last_steps.append((start + self._length - 1, len(points)))

    def describe(self, frame: int, grey: Bytes, flow: Floats) -> int:
        """Describe the step from `frame` to the next. Returns how many tracks are then complete."""
        if self._last_steps:
            count = _list_patches(self._tracks, (self._head, self._tail), frame, self._periods, *self._listed)
            self._histograms.add(grey, flow, count, *self._listed, self._cell_sums)
            if frame == self._last_steps[0][0]:
                self._complete += self._last_steps.popleft()[1]
        return self._complete

    def take_complete(self, rows: Floats) -> int:
        """Move as many of the complete tracks as fit into `rows`. Returns how many."""
        count = min(len(rows), self._complete)
        if count:
            _take_out(self._tracks, self._head, self._histograms.order, rows[:count])
            self._head, self._complete = self._head + count, self._complete - count
        return count
