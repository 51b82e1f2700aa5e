"""Accepted tracks that wait for their histograms.

Most tracks turn out static, so a frame is described only `length - 1` frames later, when the fate of
every track through it is known, and only around the accepted ones.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.vision.trajectories.histograms import Histograms
from bench.vision.trajectories.planes import Bytes, Floats
from bench.vision.trajectories.pyramid import Level
from bench.vision.trajectories.settings import TrackSettings, row_width


class _Cohort(NamedTuple):
    """Tracks that began together: their first frame, points (length, n, 2) and targets (length, n, 2)."""

    start: int
    points: Floats
    targets: NDArray[np.int32]


class Backlog:
    """The waiting tracks of one level. Their rows fill up in a pool, whose places are used again."""

    def __init__(self, level: Level, settings: TrackSettings) -> None:
        self._length = settings.length
        frames_per_cell = settings.length // settings.temporal_cells
        self._periods = np.arange(frames_per_cell * settings.temporal_cells) // frames_per_cell
        self._histograms = Histograms(level, settings)
        self._cohorts: deque[_Cohort] = deque()
        self._pool = np.zeros((0, row_width(settings)), np.float32)
        self._free = np.zeros(0, np.int32)

    def add(self, start: int, points: Floats, leading: Floats) -> None:
        """Take tracks that began at frame `start`, with the columns that precede their histograms."""
        count, size = len(leading), len(self._pool)
        if count > len(self._free):
            grown = size + max(count, size // 8)
            # In place, which lets the allocator move pages without holding two copies. No view outlives a call.
            self._pool.resize((grown, self._pool.shape[1]), refcheck=False)
            self._free = np.concatenate([self._free, np.arange(size, grown, dtype=np.int32)])
        places, self._free = self._free[:count], self._free[count:]
        self._pool[places, : leading.shape[1]] = leading
        self._pool[places, leading.shape[1] :] = 0
        targets = np.empty((len(self._periods), count, 2), np.int32)
        targets[..., 0], targets[..., 1] = places, self._periods[:, None]
        self._cohorts.append(_Cohort(start, points, targets))

    def describe(self, frame: int, grey: Bytes, flow: Floats) -> Floats | None:
        """Describe the step from `frame` to the next. Gives the rows of the tracks that it completes."""
        active = [
            (cohort, step) for cohort in self._cohorts if (step := frame - cohort.start) < len(self._periods)
        ]
        if active:
            points = np.concatenate([cohort.points[step] for cohort, step in active])
            targets = np.concatenate([cohort.targets[step] for cohort, step in active])
            self._histograms.add(grey, flow, points, targets, self._pool)
        if not self._cohorts or frame < self._cohorts[0].start + self._length - 1:
            return None
        places = self._cohorts.popleft().targets[0, :, 0]
        self._free = np.concatenate([places, self._free])
        return self._pool.take(places, axis=0)
