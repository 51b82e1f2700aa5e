"""Seeding points on a grid, following them through the flow, and judging the finished tracks."""

from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.vision.trajectories.corners import Corners
from bench.vision.trajectories.planes import MARGIN, Floats, pixel_kernel
from bench.vision.trajectories.pyramid import Level
from bench.vision.trajectories.settings import HEADER_COLUMNS, TrackSettings

_LOST = np.float32(-1)
_JUMP_SHARE = 0.7


@pixel_kernel
def _flow_at(points: Floats, flow: Floats, level: tuple[int, int], steps: Floats) -> None:
    """Fill `steps` with the flow at the pixels nearest to `points` (n, 2)."""
    height, width = level
    for track in range(len(points)):
        column = np.uint64(MARGIN + min(int(np.rint(points[track, 0])), width - 1))
        row = np.uint64(min(max(int(np.rint(points[track, 1])), 0), height - 1))
        steps[track, 0], steps[track, 1] = flow[row, 0, column], flow[row, 1, column]


@pixel_kernel
def _advance(points: Floats, flow: Floats, level: tuple[int, int], moved: Floats) -> None:
    """`moved` is `points` plus the flow there. A point that leaves the image is lost for good."""
    height, width = np.float32(level[0]), np.float32(level[1])
    _flow_at(points, flow, level, moved)
    for track in range(len(points)):
        x, y = points[track, 0] + moved[track, 0], points[track, 1] + moved[track, 1]
        is_kept = (points[track, 0] != _LOST) & (x > 0) & (x < width) & (y > 0) & (y < height)
        moved[track, 0], moved[track, 1] = (x, y) if is_kept else (_LOST, _LOST)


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


class _Limits(NamedTuple):
    """The fields of `TrackSettings` that judge a track, in a form that a kernel takes."""

    min_deviation_px: float
    max_deviation_px: float
    max_jump_px: float
    camera_motion_px: float


@pixel_kernel
def _moments(ring: Floats, oldest: int, ended: tuple[int, int], scale: np.float32, moments: Floats) -> None:
    """Fill `moments` (2, 2n) with the means and deviations of the `ended` tracks' x and y, times `scale`."""
    frames, means, deviations = len(ring), moments[0], moments[1]
    for moment in range(2):
        sums = moments[moment]
        for time in range(oldest, oldest + frames):
            coordinates = ring[time % frames, 2 * ended[0] : 2 * ended[1]]
            for index in range(len(sums)):
                value = coordinates[index] * scale
                sums[index] += (value - means[index]) * (value - means[index]) if moment else value
        for index in range(len(sums)):
            sums[index] /= np.float32(frames)
    for index in range(len(deviations)):
        deviations[index] = np.sqrt(deviations[index])


@pixel_kernel
def _path(steps: Floats) -> tuple[np.float32, np.float32]:
    """The total and the longest of `steps`, which are dx and dy in turn."""
    total = longest = np.float32(0)
    for index in range(0, len(steps), 2):
        length = np.sqrt(steps[index] * steps[index] + steps[index + 1] * steps[index + 1])
        total, longest = total + length, max(longest, length)
    return total, longest


@pixel_kernel
def _accept(
    ring: Floats,
    oldest: int,
    first: int,
    scale: np.float32,
    limits: _Limits,
    moments: Floats,
    points: Floats,
    leading: Floats,
) -> int:
    """Write out the tracks from `first` on that are neither lost, static, erratic nor the camera's doing."""
    count, frames = 0, ring.shape[1]
    for index in range(len(leading)):
        track, deviation = first + index, max(moments[1, 2 * index], moments[1, 2 * index + 1])
        if (
            not limits.min_deviation_px <= deviation <= limits.max_deviation_px
            or ring[0, oldest - 1, track, 0] == _LOST
        ):
            continue
        shape = leading[count, HEADER_COLUMNS:]
        for step in range(frames - 1):
            here, there = (oldest + step) % frames, (oldest + step + 1) % frames
            for axis in range(2):
                points[step, count, axis] = ring[0, here, track, axis]
                shape[2 * step + axis] = (
                    ring[0, there, track, axis] * scale - ring[0, here, track, axis] * scale
                )
        length, longest = _path(shape)
        if length == 0 or (longest > limits.max_jump_px and longest > _JUMP_SHARE * length):
            continue
        for column in range(4):
            leading[count, 1 + column] = moments[column // 2, 2 * index + column % 2]
        leading[count, 5], leading[count, 6] = length, scale
        if len(ring) == 2:
            for column in range(len(shape)):
                shape[column] = ring[1, (oldest + column // 2) % frames, track, column % 2] * scale
            length, longest = _path(shape)
            if longest <= limits.camera_motion_px:
                continue
        for column in range(len(shape)):
            shape[column] /= length
        count += 1
    return count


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
        self._limits = _Limits(*(float(getattr(settings, name)) for name in _Limits._fields))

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
        _advance(points, flow, size, self._ring[0, self._now, live])
        if self._stabilised:
            _flow_at(points, described_flow, size, self._ring[1, before, live])
        self._seeded.append(0)
        if len(self._seeded) <= self._settings.length:
            return None
        first, count = self._head, self._seeded.popleft()
        self._head += count
        frames, scale = self._ring.shape[1], np.float32(self._level.scale)
        oldest, moments = (self._now + 1) % frames, np.zeros((2, 2 * count), np.float32)
        _moments(self._ring[0].reshape(frames, -1), oldest, (first, self._head), scale, moments)
        points = np.empty((frames - 1, count, 2), np.float32)
        leading = np.empty((count, HEADER_COLUMNS + 2 * (frames - 1)), np.float32)
        count = _accept(self._ring, oldest, first, scale, self._limits, moments, points, leading)
        return (points[:, :count], leading[:count]) if count else None
