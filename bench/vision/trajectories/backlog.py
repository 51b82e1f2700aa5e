"""Accepted tracks that wait for their histograms.

Most tracks turn out static, so a frame is described only `length - 1` frames later, when the fate of
every track through it is known, and only around the accepted ones.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from bench.core.jit import aligned
from bench.vision.trajectories.histograms import Histograms
from bench.vision.trajectories.planes import Bytes, Floats, Integers, pixel_kernel
from bench.vision.trajectories.pyramid import Level
from bench.vision.trajectories.settings import TrackSettings


class _Cohort(NamedTuple):
    """Tracks that began together, at frame `start`."""

    start: int
    points: Floats
    leading: Floats
    places: Integers
    targets: Integers


@pixel_kernel
def _take_out(pool: Floats, places: Integers, order: Integers, rows: Floats) -> None:
    """Move `places` of the pool to the last columns of `rows`, in `order`, and leave zeros behind."""
    first = rows.shape[1] - len(order)
    for row in range(len(places)):
        source, target = pool[places[row]], rows[row, first:]
        for column in range(len(order)):
            target[column] = source[np.uint64(order[column])]
        for column in range(len(source)):
            source[column] = 0


class Backlog:
    """The waiting tracks of one level. Their histograms add up in a pool, whose places are used again."""

    def __init__(self, level: Level, settings: TrackSettings) -> None:
        self._length, self._cells = settings.length, settings.temporal_cells
        frames_per_cell = settings.length // self._cells
        self._periods = np.arange(frames_per_cell * self._cells)[:, None] // frames_per_cell
        self._histograms = Histograms(level, settings)
        self._cohorts: deque[_Cohort] = deque()
        self._pool = aligned((0, self._cells * self._histograms.size))
        self._free = np.zeros(0, np.int64)
        self._complete_places: Integers = np.zeros(0, np.int64)
        self._complete_leading: Floats = np.zeros((0, 0), np.float32)

    def add(self, start: int, points: Floats, leading: Floats) -> None:
        """Take tracks that began at frame `start`: their points (length, n, 2) and their first columns."""
        count, (size, width) = len(leading), self._pool.shape
        if count > len(self._free):
            # Pages that are never written cost no memory, and used places are the first to be used again.
            pool, self._pool = self._pool, aligned((2 * size + count * 4, width))
            self._pool[:size] = pool
            self._free = np.concatenate([self._free, np.arange(size, len(self._pool))])
        places, self._free = self._free[:count].copy(), self._free[count:]
        self._cohorts.append(_Cohort(start, points, leading, places, places * self._cells + self._periods))

    def describe(self, frame: int, grey: Bytes, flow: Floats) -> int:
        """Describe the step from `frame` to the next. Returns how many tracks are then complete."""
        steps = len(self._periods)
        if active := [(cohort, step) for cohort in self._cohorts if (step := frame - cohort.start) < steps]:
            points = np.concatenate([cohort.points[step] for cohort, step in active])
            targets = np.concatenate([cohort.targets[step] for cohort, step in active])
            self._histograms.add(grey, flow, points, targets, self._pool.reshape(-1, self._histograms.size))
        if self._cohorts and frame == self._cohorts[0].start + self._length - 1:
            _, _, self._complete_leading, self._complete_places, _ = self._cohorts.popleft()
        return len(self._complete_places)

    def take_complete(self, rows: Floats) -> int:
        """Move as many of the complete tracks as fit into `rows`. Returns how many."""
        count = min(len(rows), len(self._complete_places))
        if count:
            places, self._complete_places = self._complete_places[:count], self._complete_places[count:]
            leading, self._complete_leading = self._complete_leading[:count], self._complete_leading[count:]
            rows[:count, : leading.shape[1]] = leading
            _take_out(self._pool, places, self._histograms.order, rows)
            self._free = np.concatenate([places, self._free])
        return count
