"""One iteration of Farneback's flow on a band of rows: constrain, smooth down, smooth across and solve.

The sums between the two smoothings are kept as a history is (see `tiles.py`), but sideways: a tile's rows and
channels lie only `_PITCH` apart, and all slide on with the tile.
"""

import cv2

from bench.core.jit import aligned
from bench.vision.trajectories.constraints import Frames, constrain_tile
from bench.vision.trajectories.expansion import TERMS
from bench.vision.trajectories.lanes import LANES, REGISTER, Array, Value, lanewise, spread
from bench.vision.trajectories.planes import MARGIN, Floats, across, convolved, pixel_kernel, ring_row
from bench.vision.trajectories.tiles import BAND, look_below, look_right, new_history, oldest_slot

RADIUS = 5
_KEPT = 2 * RADIUS
_LAG = 2
"""Tiles by which solving trails: one for the window, and one so that the sums it reads are long written."""
_PITCH = (_LAG + 2) * REGISTER
_GAUSSIAN = cv2.getGaussianKernel(2 * RADIUS + 1, 1.5).ravel()
_WINDOW = _GAUSSIAN / _GAUSSIAN[0]
"""With a first tap of 1, which saves a multiplication. The regulariser grows as the determinant does."""
_REGULARISER = 1e-3 / _GAUSSIAN[0] ** 4
_ROUNDER = 1e-5
"""Adding and removing it rounds flow to 1e-12 px, or flat regions would sink into slow denormal numbers."""


def new_equations(height: int, width: int) -> Floats:
    """The history of one iteration."""
    return new_history(height + RADIUS, _KEPT, 5, width)


def new_sums(width: int) -> Floats:
    """Scratch that iterations can share."""
    return aligned([BAND * 5 * _PITCH + MARGIN + width])


@lanewise(lanes=REGISTER)
def _copy_row(equations: Array, source: Value, target: Value) -> None:
    for channel in range(5):
        equations[target, channel, 0] = equations.ending_in(5, REGISTER)[source, channel, 0]


@lanewise(lanes=REGISTER)
def _smooth_down(equations: Array, oldest: Value, channel: Value, sums: Array, x: Value) -> None:
    equations.ending_in(5, REGISTER)
    rows = [equations[oldest + row, channel, 0] for row in range(_KEPT)]
    for row in range(BAND):
        rows.append(equations[oldest + _KEPT + row, channel, 0])
        sums[(channel + row * 5) * _PITCH + x] = convolved(rows[row:], _WINDOW)


@lanewise()
def _repeat(sums: Array, source: Value, target: Value) -> None:
    sums[target] = spread(sums.item(source), REGISTER)


@lanewise(lanes=REGISTER)
def _solve(sums: Array, row: Value, x: Value, flow: Array, y: Value) -> None:
    windows = (across(sums, (row * 5 + channel) * _PITCH + x, RADIUS) for channel in range(5))
    xx, xy, yy, hx, hy = (convolved(window, _WINDOW) for window in windows)
    inverse = 1 / (xx * yy - xy * xy + _REGULARISER)
    for channel, numerator in enumerate((yy * hx - xy * hy, xx * hy - xy * hx)):
        flow[ring_row(flow, y), channel, x] = (numerator * inverse + _ROUNDER) - _ROUNDER


@lanewise()
def _look_ahead(frames: Frames, y: Value, x: Value, equations: Array, slot: Value) -> None:
    """Ask for a row of the terms that a coming tile reads, and of the history that this one reads."""
    look_right(frames[0], y, x, range(TERMS))
    look_right(frames[1], y + 1, x + LANES, range(TERMS))
    for start in range(0, 5 * REGISTER, LANES):
        equations.ending_in(5, REGISTER).prefetch(slot, 0, start)


@lanewise()
def _look_below(terms: Array, top: Value, step: Value) -> None:
    look_below(terms, top, step, TERMS)


@pixel_kernel
def iterate(
    frames: tuple[Floats, ...],
    top: int,
    width: int,
    equations: Floats,
    sums: Floats,
    coming: tuple[Floats, int],
) -> None:
    """Take in `BAND` rows of the flow in `frames` from `top`, and improve as many from `RADIUS` rows higher.

    Bands must come in order, from the top. `coming` is some terms and a band of them to fetch meanwhile.
    """
    height, tiles = len(frames[0]), -(-width // REGISTER)
    for tile in range(tiles + _LAG):
        x, oldest = MARGIN + tile * REGISTER, oldest_slot(top, tile, _KEPT, width)
        new = oldest + _KEPT
        if tile < tiles:
            constrain_tile(frames, top, x, width, equations, new)
            for row in range(-_KEPT if top == 0 else 0, 0):
                _copy_row(equations, new, new + row)
            for row in range(max(height - top, 0), BAND):
                _copy_row(equations, new + row - 1, new + row)
        # Solving leaves memory idle, so that is when to fetch. What is read starts two rows above the tile.
        for row in range(-2, BAND if tile >= _LAG else 0):
            _look_ahead(frames, top + row, x, equations, oldest + 2 + row)
            if row >= 0:
                _look_below(coming[0], coming[1], (tile - _LAG) * BAND + row)
                if 0 <= top - RADIUS + row < height:
                    _solve(sums, row, x - _LAG * REGISTER, frames[2], top - RADIUS + row)
        if tile < tiles:
            for channel in range(5):
                _smooth_down(equations, oldest, channel, sums, x)
        if tile == 0:
            for line in range(0, BAND * 5 * _PITCH, _PITCH):
                _repeat(sums, line + x, line + x - REGISTER)
        if tile == tiles - 1:
            for line in range(0, BAND * 5 * _PITCH, _PITCH):
                _repeat(sums, line + MARGIN + width - 1, line + MARGIN + width)
                _repeat(sums, line + MARGIN + width - 1, line + x + REGISTER)
