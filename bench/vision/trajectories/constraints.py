"""The equations that two frames' polynomials put on each pixel's displacement (Farneback 2003).

The later frame is sampled where the flow so far points. Neighbouring pixels mostly point at neighbouring
places, so a vector of them is a weighted sum of nine shifted vectors, which is cheaper than
fetching each pixel's four corners.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from numba import types

from bench.vision.trajectories.expansion import TERMS
from bench.vision.trajectories.lanes import (
    LANES,
    VECTOR,
    Array,
    Value,
    joined,
    lanewise,
    maximum,
    minimum,
    where,
)
from bench.vision.trajectories.planes import (
    BAND,
    MARGIN,
    Floats,
    clamped,
    columns,
    inlined_kernel,
    pixels,
    planes,
)

_BORDER_WEIGHTS = np.array([0.14, 0.14, 0.4472, 0.4472, 0.4472], np.float32)
_FAR = 1e6

Place = Sequence[Value]
"""A vector's row and column, and the image's width."""


def border_weights(size: int) -> Floats:
    """How far each pixel along an axis is trusted, as a row with margins."""
    weights = planes(width=size)
    inner = pixels(weights, size)
    inner[:] = 1
    inner[:5] *= _BORDER_WEIGHTS
    inner[-5:] *= _BORDER_WEIGHTS[::-1]
    return weights


def _target(flow: Array, place: Place) -> tuple[Value, Value, Value]:
    """The displacement, rounded as the target's coordinates are, and whether that is inside the image."""
    y, x, width = place
    column, row, last_column = columns(x), y.single(), (width - 1).single()
    to_x, to_y = column + flow[y, 0, x], row + flow[y, 1, x]
    inside = (to_x >= 0) & (to_x < last_column) & (to_y >= 0) & (to_y < (flow.shape[0] - 1).single())
    return to_x - column, to_y - row, inside & (column <= last_column)


def _spans(lows: Sequence[Value], highs: Sequence[Value]) -> list[Value]:
    """The half-open ranges of shifts, across and down, that displacements between the two draw on."""
    ends = [end for low, high in zip(lows, highs, strict=True) for end in (low.least(), high.greatest())]
    return [minimum(maximum(end.floor(), -_FAR), _FAR).integer() + 2 * (k % 2) for k, end in enumerate(ends)]


@lanewise(*[types.int64] * 4)
def _tile_reach(flow: Array, top: Value, x: Value) -> list[Value]:
    tile = [[flow[clamped(top + row, flow.shape[0]), axis, x] for row in range(BAND)] for axis in (0, 1)]
    return _spans([reduce(minimum, rows) for rows in tile], [reduce(maximum, rows) for rows in tile])


@lanewise(*[types.int64] * 4)
def _reach(flow: Array, place: Place) -> list[Value]:
    *moves, inside = _target(flow, place)
    return _spans(
        [where(inside, move, _FAR) for move in moves], [where(inside, move, -_FAR) for move in moves]
    )


@lanewise(*[VECTOR] * TERMS)
def _sample_near(later: Array, flow: Array, place: Place, left: Value, above: Value) -> list[Value]:
    """For displacements that draw on no more than 3x3 shifts, from `left` and `above`."""
    y, x, _ = place
    offsets = flow[y, 0, x] - (left + 1).single(), flow[y, 1, x] - (above + 1).single()
    across, down = ((maximum(each, 0) - each, 1 - abs(each), maximum(each, 0)) for each in offsets)
    rows = [clamped(y + above + k, later.shape[0]) for k in range(3)]
    sums: list[Value] = []
    for row, row_weight in zip(rows, down, strict=True):
        for k, column_weight in enumerate(across):
            weight = row_weight * column_weight
            shifted = [later[row, term, x + left + k] * weight for term in range(TERMS)]
            sums = [new + old for new, old in zip(shifted, sums, strict=True)] if sums else shifted
    return sums


@lanewise(*[VECTOR] * TERMS)
def _sample_scattered(later: Array, flow: Array, place: Place) -> list[Value]:
    """For any displacements. Targets outside the image read its first pixel."""
    dx, dy, inside = _target(flow, place)
    column = where(inside, columns(place[1]) + dx.floor(), 0).integer() + MARGIN
    row = where(inside, place[0].single() + dy.floor(), 0).integer()
    right, down = dx - dx.floor(), dy - dy.floor()
    starts = [later.offset(row.lane(k), 0, column.lane(k)) for k in range(LANES)]

    def along_row(term: int, below: int) -> Value:
        pairs = joined([later.flat.read(start + later.offset(below, term, 0), 2) for start in starts])
        first, second = (pairs.shuffled(range(side, 2 * LANES, 2)) for side in (0, 1))
        return first + (second - first) * right

    return [along_row(term, 0) * (1 - down) + along_row(term, 1) * down for term in range(TERMS)]


@lanewise()
def _write_equations(
    earlier: Array,
    sampled: Sequence[Value],
    flow: Array,
    place: Place,
    weights: Sequence[Array],
    equations: Array,
    at: Sequence[Value],
) -> None:
    y, x, _ = place
    inside, trust = _target(flow, place)[2], weights[0].item(MARGIN + y) * weights[1][x]
    own = [earlier[y, term, x] for term in range(TERMS)]
    bx, by = (where(inside, own[term] - sampled[term], own[term]) * trust for term in (0, 1))
    xx, yy, xy = ((own[term] + where(inside, sampled[term], own[term])) * trust for term in (2, 3, 4))
    dx, dy = flow[y, 0, x], flow[y, 1, x]
    bx, by = bx + xx * dx + xy * dy, by + xy * dx + yy * dy
    products = xx * xx + xy * xy, (xx + yy) * xy, yy * yy + xy * xy, xx * bx + xy * by, xy * bx + yy * by
    for channel, product in enumerate(products):
        equations.ending_in(BAND, 5, LANES)[(*at, channel, 0)] = product


@lanewise()
def _look_ahead(earlier: Array, later: Array, y: Value, x: Value) -> None:
    """Tiles are walked down their rows, in too many streams for the processor to foresee."""
    for term in range(TERMS):
        earlier.prefetch(y, term, x + 2 * LANES)
        later.prefetch(y + 1, term, x + 3 * LANES)


@inlined_kernel
def constrain_tile(
    earlier: Floats,
    later: Floats,
    flow: Floats,
    top: int,
    block: int,
    width: int,
    weights: tuple[Floats, Floats],
    equations: Floats,
) -> None:
    """Fill `equations[block % 4]` with the normal equations G d = h of `BAND` rows of one vector each.

    The five channels are Gxx, Gxy, Gyy, hx and hy. Rows past the image repeat its last.
    """
    x = MARGIN + block * LANES
    left, right, above, below = _tile_reach(flow, top, x)
    is_even = right - left <= 3 and below - above <= 3 and 0 <= x + left <= later.shape[2] - LANES - 2
    for row in range(BAND):
        place = min(top + row, len(flow) - 1), x, width
        _look_ahead(earlier, later, place[0], x)
        if not is_even:
            left, right, above, below = _reach(flow, place)
        if is_even or (0 < right - left <= 3 and below - above <= 3):
            sampled = _sample_near(later, flow, place, left, above)
        else:
            sampled = _sample_scattered(later, flow, place)
        _write_equations(earlier, sampled, flow, place, weights, equations, (block & 3, row))
