"""Seeding points on a grid, following them through the flow, and judging the finished tracks."""

from collections import deque
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.vision.trajectories.corners import Corners
from bench.vision.trajectories.planes import MARGIN, Floats, inlined_kernel, pixel_kernel
from bench.vision.trajectories.pyramid import Level
from bench.vision.trajectories.settings import HEADER_COLUMNS, TrackSettings

_LOST = np.float32(-1)
_JUMP_SHARE = 0.7


class _Rules(NamedTuple):
    """The level, and the fields of `TrackSettings` that judge a track, in a form that a kernel takes."""

    height: int
    width: int
    scale: np.float32
    min_deviation_px: float
    max_deviation_px: float
    max_jump_px: float
    camera_motion_px: float


@inlined_kernel
def _flow_at(x: np.float32, y: np.float32, flow: Floats, rules: _Rules) -> tuple[np.float32, np.float32]:
    """The flow at the nearest pixel."""
    column = np.uint64(MARGIN + min(int(np.rint(x)), rules.width - 1))
    row = np.uint64(min(max(int(np.rint(y)), 0), rules.height - 1))
    return flow[row, 0, column], flow[row, 1, column]


@pixel_kernel
def _move(
    ring: Floats, before: int, live: tuple[int, int], flow: Floats, described_flow: Floats, rules: _Rules
) -> None:
    """Follow the `live` span of tracks out of frame `before`. One that leaves the image is lost for good."""
    height, width = np.float32(rules.height), np.float32(rules.width)
    points, steps = ring[0, before, live[0] : live[1]], ring[-1, before, live[0] : live[1]]
    moved = ring[0, (before + 1) % ring.shape[1], live[0] : live[1]]
    # The look-ups have a loop of their own, with no branch that depends on them, so they overlap in time.
    for track in range(len(points)):
        x, y = points[track, 0], points[track, 1]
        moved[track, 0], moved[track, 1] = _flow_at(x, y, flow, rules)
        if len(ring) == 2:
            steps[track, 0], steps[track, 1] = _flow_at(x, y, described_flow, rules)
    for track in range(len(points)):
        x, y = points[track, 0] + moved[track, 0], points[track, 1] + moved[track, 1]
        is_kept = (points[track, 0] != _LOST) & (x > 0) & (x < width) & (y > 0) & (y < height)
        moved[track, 0], moved[track, 1] = (x if is_kept else _LOST), (y if is_kept else _LOST)


@inlined_kernel
def _cell(coordinate: np.float32, per_pixel: np.float32) -> np.int32:
    """Counted from 1, so that a lost point is in cell 0. The half pixel keeps rounding from mattering."""
    return np.int32((np.floor(coordinate) + np.float32(0.5)) * per_pixel + np.float32(1))


@pixel_kernel
def _seed(
    points: Floats,
    live: int,
    strength: Floats,
    least: float,
    grid: tuple[int, int, int, int],
    places: NDArray[np.uint32],
    is_taken: NDArray[np.bool_],
) -> int:
    """Append a point for each strong enough cell without one of the first `live`. Returns how many.

    `grid` is the rows and columns of cells, their side, and the pixels between the rows of `strength`.
    `places` and `is_taken` are scratch, for each track and for the cells with a rim around them.
    """
    rows, cells, step, row_step = grid
    per_pixel = np.float32(1 / step)
    for place in range(len(is_taken)):
        is_taken[place] = False
    for track in range(live):
        places[track] = _cell(points[track, 1], per_pixel) * (cells + 2) + _cell(points[track, 0], per_pixel)
    for track in range(live):
        is_taken[places[track]] = True
    count = live
    for row in range(rows):
        y = row * step + step // 2
        taken, strengths = is_taken[(row + 1) * (cells + 2) + 1 :], strength[y // row_step, 0, MARGIN:]
        for cell in range(cells):
            x = cell * step + step // 2
            if not taken[cell] and strengths[np.uint64(x)] > least:
                points[count, 0], points[count, 1] = x, y
                count += 1
    return count - live


@pixel_kernel
def _moments(ring: Floats, oldest: int, ended: tuple[int, int], scale: np.float32, moments: Floats) -> None:
    """Start the two rows of `moments` with the means and deviations of the `ended` tracks' x and y."""
    frames, count = len(ring), 2 * (ended[1] - ended[0])
    means, deviations = moments[0, :count], moments[1, :count]
    for moment in range(2):
        sums = moments[moment, :count]
        for index in range(count):
            sums[index] = 0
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
    ended: tuple[int, int],
    rules: _Rules,
    moments: Floats,
    points: Floats,
    leading: Floats,
) -> int:
    """Write out the `ended` tracks that are neither lost, static, erratic nor the camera's doing."""
    count, frames, scale = 0, ring.shape[1], rules.scale
    for index in range(ended[1] - ended[0]):
        track, deviation = ended[0] + index, max(moments[1, 2 * index], moments[1, 2 * index + 1])
        if (
            not rules.min_deviation_px <= deviation <= rules.max_deviation_px
            or ring[0, oldest - 1, track, 0] == _LOST
        ):
            continue
        shape = leading[count, HEADER_COLUMNS:]
        for step in range(frames - 1):
            here, there = (oldest + step) % frames, (oldest + step + 1) % frames
            for axis in range(2):
                points[count, step, axis] = ring[0, here, track, axis]
                shape[2 * step + axis] = (
                    ring[0, there, track, axis] * scale - ring[0, here, track, axis] * scale
                )
        length, longest = _path(shape)
        if length == 0 or (longest > rules.max_jump_px and longest > _JUMP_SHARE * length):
            continue
        for column in range(4):
            leading[count, 1 + column] = moments[column // 2, 2 * index + column % 2]
        leading[count, 5], leading[count, 6] = length, scale
        if len(ring) == 2:
            for column in range(len(shape)):
                shape[column] = ring[1, (oldest + column // 2) % frames, track, column % 2] * scale
            length, longest = _path(shape)
            if longest <= rules.camera_motion_px:
                continue
        for column in range(len(shape)):
            shape[column] /= length
        count += 1
    return count


@pixel_kernel
def _advance(
    ring: Floats,
    coordinates: Floats,
    before: int,
    queue: tuple[int, int, int],
    flows: tuple[Floats, Floats],
    fields: tuple[Any, ...],
    results: tuple[Floats, Floats, Floats],
) -> int:
    """All of a frame's work in one call. `queue` is the first track, the first that goes on, and the end.

    The rules come as plain `fields`, since numba is slow to tell the type of a named tuple.
    """
    rules = _Rules(*fields)
    (head, going_on, tail), (moments, points, leading) = queue, results
    oldest = (before + 2) % ring.shape[1]
    _move(ring, before, (head, tail), flows[0], flows[1], rules)
    _moments(coordinates, oldest, (head, going_on), rules.scale, moments)
    return _accept(ring, oldest, (head, going_on), rules, moments, points, leading)


class Tracker:
    """The live tracks of one level.

    All tracks are equally long, so they finish in the order of their seeding and form a queue. Their
    points lie in a ring of frames, where one frame's are side by side.
    """

    def __init__(self, level: Level, settings: TrackSettings, stabilised: bool) -> None:
        self._settings, step, length = settings, settings.step, settings.length
        self._grid = rows, cells = level.height // step, level.width // step
        self._is_taken = np.zeros((rows + 2) * (cells + 2), np.bool_)
        limits = (float(getattr(settings, name)) for name in _Rules._fields[3:])
        self._rules = level.height, level.width, np.float32(level.scale), *limits
        self._use_ring(np.zeros((1 + stabilised, length + 1, 0, 2), np.float32))
        self._head = self._tail = self._now = 0
        self._seeded = deque([0] * length)
        # Room for a track from every cell. Pages that are never written cost no memory.
        most = self._is_taken.size
        self._moments = np.zeros((2, 2 * most), np.float32)
        self._points = np.zeros((most, length, 2), np.float32)
        self._leading = np.zeros((most, HEADER_COLUMNS + 2 * length), np.float32)

    def _use_ring(self, ring: Floats) -> None:
        """`ring[0]` holds the points, and for IDT `ring[1]` their steps without the camera's motion."""
        self._ring, self._coordinates = ring, ring[0].reshape(ring.shape[1], -1)
        self._places = np.zeros(ring.shape[2], np.uint32)

    def seed(self, corners: Corners) -> None:
        """Start tracks in the free cells of the current frame."""
        live = self._tail - self._head
        if self._tail + self._is_taken.size > self._ring.shape[2]:
            kept = self._ring[:, :, self._head : self._tail]
            if (needed := live + self._is_taken.size) * 4 > self._ring.shape[2] * 3:
                self._use_ring(np.zeros((*self._ring.shape[:2], needed * 3 // 2, 2), np.float32))
            self._ring[:, :, :live] = kept
            self._head, self._tail = 0, live
        points, least = self._ring[0, self._now, self._head :], corners.strongest * self._settings.quality
        grid = *self._grid, self._settings.step, corners.row_step
        self._seeded[-1] = _seed(points, live, corners.strength, least, grid, self._places, self._is_taken)
        self._tail += self._seeded[-1]

    def advance(self, flow: Floats, described_flow: Floats) -> tuple[Floats, Floats] | None:
        """Move on a frame. Gives the tracks that end there and are accepted, if any are.

        They come as their points (n, length, 2) before each step, in pixels of the level, and as their
        rows' header and shape columns, of which the frame and the relative position are left unset.
        The next call overwrites both.
        """
        before, self._now = self._now, (self._now + 1) % self._ring.shape[1]
        first, self._head = self._head, self._head + self._seeded.popleft()
        self._seeded.append(0)
        queue, flows = (first, self._head, self._tail), (flow, described_flow)
        results = self._moments, self._points, self._leading
        count = _advance(self._ring, self._coordinates, before, queue, flows, self._rules, results)
        return (self._points[:count], self._leading[:count]) if count else None
