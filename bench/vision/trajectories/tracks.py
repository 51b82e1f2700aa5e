"""Seeding points on a grid, following them through the flow, and judging the finished tracks."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from bench.core.jit import kernel
from bench.vision.trajectories.corners import Corners
from bench.vision.trajectories.planes import MARGIN, Floats, pixel_kernel
from bench.vision.trajectories.pyramid import Level
from bench.vision.trajectories.settings import HEADER_COLUMNS, TrackSettings

_LOST = -1.0
_JUMP_SHARE = 0.7


@pixel_kernel
def _advance(points: Floats, flow: Floats, height: int, width: int, moved: Floats) -> None:
    """`moved` is `points` (n, 2) plus the flow at their nearest pixels, or lost on leaving the image."""
    for track in range(len(points)):
        x, y = points[track, 0], points[track, 1]
        if x != _LOST:
            column, row = MARGIN + min(int(np.rint(x)), width - 1), min(int(np.rint(y)), height - 1)
            x, y = x + flow[row, 0, column], y + flow[row, 1, column]
            if not (0 < x < width and 0 < y < height):
                x = np.float32(_LOST)
        moved[track, 0], moved[track, 1] = x, y


@pixel_kernel
def _steps_at(points: Floats, flow: Floats, height: int, width: int, steps: Floats) -> None:
    for track in range(len(points)):
        x, y = points[track, 0], points[track, 1]
        if x != _LOST:
            column, row = MARGIN + min(int(np.rint(x)), width - 1), min(int(np.rint(y)), height - 1)
            steps[track, 0], steps[track, 1] = flow[row, 0, column], flow[row, 1, column]


@pixel_kernel
def _seed(
    points: Floats, live: int, strength: Floats, least: float, step: int, taken: NDArray[np.bool_]
) -> int:
    """Append a point for each strong enough cell without one of the first `live`. Returns how many."""
    rows, cells = taken.shape
    for row in range(rows):
        for cell in range(cells):
            taken[row, cell] = False
    for track in range(live):
        if points[track, 0] != _LOST:
            row, cell = int(np.float64(points[track, 1]) / step), int(np.float64(points[track, 0]) / step)
            if row < rows and cell < cells:
                taken[row, cell] = True
    count = live
    for row in range(rows):
        for cell in range(cells):
            x, y = cell * step + step // 2, row * step + step // 2
            if not taken[row, cell] and strength[y, 0, MARGIN + x] > least:
                points[count, 0], points[count, 1] = x, y
                count += 1
    return count - live


@kernel()
def _judge(paths: Floats, scale: np.float32, limits: tuple[float, float, float], summary: Floats) -> None:
    """Fill `summary` (n, 5) with means, deviations and length; the length is 0 for a rejected track."""
    least_deviation, most_deviation, most_jump = limits
    count = np.float32(len(paths))
    for track in range(paths.shape[1]):
        summary[track, 4] = 0
        if paths[-1, track, 0] == _LOST:
            continue
        for axis in range(2):
            mean = squares = np.float32(0)
            for time in range(len(paths)):
                mean += paths[time, track, axis] * scale
            mean /= count
            for time in range(len(paths)):
                offset = paths[time, track, axis] * scale - mean
                squares += offset * offset
            summary[track, axis], summary[track, 2 + axis] = mean, np.sqrt(squares / count)
        if not least_deviation <= max(summary[track, 2], summary[track, 3]) <= most_deviation:
            continue
        length = longest = np.float32(0)
        for time in range(1, len(paths)):
            dx = paths[time, track, 0] * scale - paths[time - 1, track, 0] * scale
            dy = paths[time, track, 1] * scale - paths[time - 1, track, 1] * scale
            step = np.sqrt(dx * dx + dy * dy)
            length, longest = length + step, max(longest, step)
        if longest <= most_jump or longest <= _JUMP_SHARE * length:
            summary[track, 4] = length


class Tracker:
    """The live tracks of one level.

    All tracks are equally long, so they finish in the order of their seeding and form a queue. Their
    points lie in a ring of frames, where one frame's are side by side.
    """

    def __init__(self, level: Level, settings: TrackSettings, stabilised: bool) -> None:
        self._level, self._settings, self._stabilised = level, settings, stabilised
        self._taken = np.zeros((level.height // settings.step, level.width // settings.step), np.bool_)
        # [0] the points, and for IDT [1] the steps from them without the camera's motion.
        self._ring = np.zeros((1 + stabilised, settings.length + 1, 0, 2), np.float32)
        self._head = self._tail = self._now = 0
        self._seeded = deque([0])

    def seed(self, corners: Corners) -> None:
        """Start tracks in the free cells of the current frame."""
        live = self._tail - self._head
        if self._tail + self._taken.size > self._ring.shape[2]:
            kept = self._ring[:, :, self._head : self._tail]
            if (needed := live + self._taken.size) * 4 > self._ring.shape[2] * 3:
                self._ring = np.zeros((*self._ring.shape[:2], needed * 3 // 2, 2), np.float32)
            self._ring[:, :, :live] = kept
            self._head, self._tail = 0, live
        points, least = self._ring[0, self._now, self._head :], corners.strongest * self._settings.quality
        self._seeded[-1] = _seed(points, live, corners.strength, least, self._settings.step, self._taken)
        self._tail += self._seeded[-1]

    def advance(self, flow: Floats, described_flow: Floats) -> tuple[Floats, Floats] | None:
        """Move on a frame. Gives the tracks that end there and are accepted, if any are.

        They come as their points (length, n, 2) before each step, in pixels of the level, and as their
        rows' header and shape columns, of which the frame and the relative position are left unset.
        """
        live, size = slice(self._head, self._tail), (self._level.height, self._level.width)
        before, self._now = self._now, (self._now + 1) % self._ring.shape[1]
        points = self._ring[0, before, live]
        _advance(points, flow, *size, self._ring[0, self._now, live])
        if self._stabilised:
            _steps_at(points, described_flow, *size, self._ring[1, before, live])
        self._seeded.append(0)
        if len(self._seeded) <= self._settings.length:
            return None
        first, self._head = self._head, self._head + self._seeded.popleft()
        ended = self._ring[:, :, first : self._head]
        return self._accepted(np.concatenate([ended[:, self._now + 1 :], ended[:, : self._now + 1]], axis=1))

    def _accepted(self, ended: Floats) -> tuple[Floats, Floats] | None:
        settings, scale = self._settings, np.float32(self._level.scale)
        summary = np.empty((ended.shape[2], 5), np.float32)
        limits = settings.min_deviation_px, settings.max_deviation_px, settings.max_jump_px
        _judge(ended[0], scale, (float(limits[0]), float(limits[1]), float(limits[2])), summary)
        kept = np.flatnonzero(summary[:, 4])
        if not len(kept):
            return None
        if self._stabilised:
            steps = ended[1, :-1, kept] * scale
            lengths = np.hypot(steps[..., 0], steps[..., 1])
            moving = lengths.max(axis=1) > settings.camera_motion_px
            kept, steps, path = kept[moving], steps[moving], lengths[moving].sum(axis=1)
        else:
            steps, path = np.diff(ended[0][:, kept] * scale, axis=0).swapaxes(0, 1), summary[kept, 4]
        leading = np.zeros((len(kept), HEADER_COLUMNS + 2 * settings.length), np.float32)
        leading[:, 1:6], leading[:, 6] = summary[kept], scale
        leading[:, HEADER_COLUMNS:] = steps.reshape(len(kept), 2 * settings.length) / path[:, None]
        return ended[0, :-1].take(kept, axis=1), leading
