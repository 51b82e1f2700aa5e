"""Histograms of texture, flow, motion boundaries and height in cells around any point of a frame.

Lengths in the picture are shares of its shorter side, and heights are shares of the distance from the camera.
"""

import math

import numpy as np
from numpy.typing import NDArray

from bench.core.jit import kernel
from bench.vision.rgbd.frontend import Geometry, SuperpixelFrame
from bench.vision.rgbd.plane import back_project

TEXTURE = slice(0, 6)
"""The orientations of moving edges, without the sign that tells dark on light from light on dark."""
FLOW = slice(6, 14)
BOUNDARIES_X, BOUNDARIES_Y = slice(14, 22), slice(22, 30)
"""The gradients of the flow's two components: the motion boundary histograms of Dalal et al."""
STILL_HEIGHTS, MOVING_HEIGHTS = slice(30, 34), slice(34, 38)
"""How many pixels stand how high above the work surface. Each bin is twice as high as the one before."""
RISE = slice(38, 40)
"""How far moving pixels rose, and how far they sank."""
STEPS = slice(40, 42)
"""At how many pixels something arrived, and at how many something left."""
MOVING, PIXELS = 42, 43
CHANNELS = 44
CELLS = 3
"""The cells on each side of a grid."""

_TEXTURE, _FLOW, _BOUNDARIES = TEXTURE.start, FLOW.start, BOUNDARIES_X.start
_STILL, _MOVING, _RISE, _STEPS = STILL_HEIGHTS.start, MOVING_HEIGHTS.start, RISE.start, STEPS.start
_ORIENTATIONS, _DIRECTIONS, _HEIGHTS = 6, 8, 4
_BLOCKS_PER_SIDE = 30
_HALF_MOVING_SPEED = 1 / 300
"""A pixel of this speed counts half as moving and half as still."""
_RAISED, _LOWEST_BIN = 0.012, 0.03
_LEAST_STEP, _MOST_RISE = 0.015, 0.025

Floats = NDArray[np.float32]


class Surroundings:
    """One frame's sums of the channels above, over every second pixel, as an integral image of blocks."""

    def __init__(self, frame: SuperpixelFrame, earlier: "Surroundings | None") -> None:
        rows, columns = frame.grey.shape
        self._side = min(rows, columns)
        self._block = max(round(self._side / _BLOCKS_PER_SIDE), 1)
        shape = -(-rows // self._block) + 1, -(-columns // self._block) + 1, CHANNELS
        self._integral = np.zeros(shape, np.float32)
        self._heights = _heights(frame.geometry) if frame.geometry else None
        _add_motion(frame.grey, frame.flow, self._block, self._integral)
        if self._heights is not None:
            before = self._heights if earlier is None or earlier._heights is None else earlier._heights
            _add_heights(self._heights, before, frame.flow, self._block, self._integral)
        _integrate(self._integral)

    def add_cells(self, x: float, y: float, cell_sides: NDArray[np.float64], sums: Floats) -> None:
        """Add to `sums` (scales, CELLS**2, CHANNELS) a grid for each of `cell_sides`, around pixel (x, y)."""
        blocks = np.maximum(cell_sides * (self._side / self._block), 1)
        _add_cells(self._integral, (x + 0.5) / self._block, (y + 0.5) / self._block, blocks, sums)


def _heights(geometry: Geometry) -> Floats:
    """Each pixel's height above the work surface, or NaN where it has no depth."""
    depth_m = geometry.measured_m
    rows, columns = depth_m.shape
    x, y = np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32)[:, None]
    points_m = back_project(x, y, depth_m, geometry.camera)
    height_m = geometry.surface.height_m(points_m)
    return (height_m / np.where(depth_m > 0, depth_m, np.nan)).astype(np.float32)


@kernel(fastmath=True, inline="always")
def _turns(across: np.float32, down: np.float32) -> float:
    """A vector's direction from 0 to 1, clockwise from the right. It is within 0.3 degrees of atan2."""
    slope = min(abs(across), abs(down)) / (max(abs(across), abs(down)) + 1e-12)
    turns = float(slope * (0.15476 - 0.03054 * slope * slope))
    turns = 0.25 - turns if abs(down) > abs(across) else turns
    turns = 0.5 - turns if across < 0 else turns
    return 1 - turns if down < 0 else turns


@kernel(fastmath=True, inline="always")
def _share_out(sums: Floats, first: int, n_bins: int, position: float, weight: float) -> None:
    """Share `weight` between the two bins nearest to `position`, in a ring of bins."""
    lower = int(position)
    sums[first + lower % n_bins] += weight * (lower + 1 - position)
    sums[first + (lower + 1) % n_bins] += weight * (position - lower)


@kernel(fastmath=True, inline="always")
def _moving(speed: float) -> float:
    """How much a pixel counts as moving, from 0 to 1."""
    return speed * speed / (speed * speed + _HALF_MOVING_SPEED**2)


@kernel(fastmath=True)
def _add_motion(grey: NDArray[np.uint8], flow: Floats, block: int, blocks: Floats) -> None:
    rows, columns = grey.shape
    side = min(rows, columns)
    for y in range(1, rows - 1):
        for x in range(1 + y % 2, columns - 1, 2):
            sums = blocks[y // block + 1, x // block + 1]
            across, down = flow[y, x, 0], flow[y, x, 1]
            speed = math.sqrt(across * across + down * down) / side
            _share_out(sums, _FLOW, _DIRECTIONS, _turns(across, down) * _DIRECTIONS, speed)
            sums[MOVING] += _moving(speed)
            sums[PIXELS] += 1
            for axis in range(2):
                across = flow[y, x + 1, axis] - flow[y, x - 1, axis]
                down = flow[y + 1, x, axis] - flow[y - 1, x, axis]
                first, strength = _BOUNDARIES + axis * _DIRECTIONS, math.sqrt(across * across + down * down)
                _share_out(sums, first, _DIRECTIONS, _turns(across, down) * _DIRECTIONS, strength)
            across = np.float32(grey[y, x + 1]) - np.float32(grey[y, x - 1])
            down = np.float32(grey[y + 1, x]) - np.float32(grey[y - 1, x])
            # The root of the contrast keeps a few glints from outweighing all other edges.
            strength = math.sqrt(math.sqrt(across * across + down * down)) * _moving(speed)
            _share_out(sums, _TEXTURE, _ORIENTATIONS, _turns(across, down) * 2 * _ORIENTATIONS, strength)


@kernel()
def _add_heights(heights: Floats, before: Floats, flow: Floats, block: int, blocks: Floats) -> None:
    """A pixel without depth fails every comparison, and so adds nothing."""
    rows, columns = heights.shape
    for y in range(1, rows - 1):
        for x in range(1 + y % 2, columns - 1, 2):
            sums, height = blocks[y // block + 1, x // block + 1], heights[y, x]
            step = height - before[y, x]
            if abs(step) > _LEAST_STEP:
                sums[_STEPS + (step < 0)] += 1
            if height > _RAISED:
                across, down = flow[y, x, 0], flow[y, x, 1]
                moving = _moving(math.sqrt(across * across + down * down) / min(rows, columns))
                position = min(max(math.log2(height / _LOWEST_BIN), 0), _HEIGHTS - 1)
                _share_out(sums, _STILL, _HEIGHTS, position, 1 - moving)
                _share_out(sums, _MOVING, _HEIGHTS, position, moving)
                from_x, from_y = x + 0.5 - across, y + 0.5 - down
                if 0 <= from_x < columns and 0 <= from_y < rows:
                    rise = height - before[int(from_y), int(from_x)]
                    if abs(rise) < _MOST_RISE:  # A larger one is the step from one thing to another.
                        sums[_RISE + (rise < 0)] += abs(rise) * moving


@kernel(fastmath=True)
def _integrate(blocks: Floats) -> None:
    along_row = np.empty(CHANNELS, np.float32)
    for y in range(1, blocks.shape[0]):
        along_row[:] = 0
        for x in range(1, blocks.shape[1]):
            for channel in range(CHANNELS):
                along_row[channel] += blocks[y, x, channel]
                blocks[y, x, channel] = blocks[y - 1, x, channel] + along_row[channel]


@kernel(inline="always")
def _edge(centre: float, cell: int, side: float, n_edges: int) -> int:
    """The edge between blocks at which a cell begins. Cells are cut off at the rim of the picture."""
    return min(max(math.floor(centre + (cell - CELLS / 2) * side + 0.5), 0), n_edges - 1)


@kernel()
def _add_cells(integral: Floats, x: float, y: float, sides: NDArray[np.float64], sums: Floats) -> None:
    rows, columns = integral.shape[:2]
    for scale, side in enumerate(sides):
        for row in range(CELLS):
            top, bottom = integral[_edge(y, row, side, rows)], integral[_edge(y, row + 1, side, rows)]
            for column in range(CELLS):
                left, right = _edge(x, column, side, columns), _edge(x, column + 1, side, columns)
                for k in range(CHANNELS):
                    inside = (bottom[right, k] - top[right, k]) - (bottom[left, k] - top[left, k])
                    sums[scale, row * CELLS + column, k] += max(inside, 0)
