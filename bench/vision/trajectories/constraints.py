"""The equations that two frames' polynomials put on each pixel's displacement (Farneback 2003, section 4).

The later frame is sampled where the flow so far points. Neighbouring pixels mostly point at neighbouring
places, so a vector of them is a weighted sum of a few shifted vectors, which is far cheaper than
fetching each pixel's four corners.
"""

from collections.abc import Sequence

import numpy as np
from numba import types

from bench.vision.trajectories.expansion import TERMS
from bench.vision.trajectories.lanes import LANES, VECTOR, Array, Value, lanewise, maximum, vector, where
from bench.vision.trajectories.planes import MARGIN, Floats, columns, pixel_kernel, pixels, planes
from bench.vision.trajectories.pyramid import zeros

_BORDER_WEIGHTS = np.array([0.14, 0.14, 0.4472, 0.4472, 0.4472], np.float32)
_MOST_SHIFTS = 48
_FAR = 1e6


def border_weights(size: int) -> Floats:
    """How far each pixel along an axis is trusted, as a row with margins."""
    weights = planes(width=size)
    inner = pixels(weights, size)
    inner[:] = 1
    inner[:5] *= _BORDER_WEIGHTS
    inner[-5:] *= _BORDER_WEIGHTS[::-1]
    return weights


def _target(flow: Array, y: Value, x: Value, width: Value) -> tuple[Value, Value, Value]:
    """The displacement, rounded as the target's coordinates are, and whether that is inside the image."""
    column, row, last_column = columns(x), y.single(), (width - 1).single()
    to_x, to_y = column + flow[y, 0, x], row + flow[y, 1, x]
    inside = (to_x >= 0) & (to_x < last_column) & (to_y >= 0) & (to_y < (flow.shape[0] - 1).single())
    return to_x - column, to_y - row, inside & (column <= last_column)


def _tent(distance: Value) -> Value:
    return maximum(1 - abs(distance), 0)


@lanewise(types.boolean)
def _is_slow(flow: Array, y: Value, x: Value) -> Value:
    return (maximum(abs(flow[y, 0, x]), abs(flow[y, 1, x])) <= 1).all()


@lanewise(*[VECTOR] * TERMS)
def _sample_near(later: Array, flow: Array, y: Value, x: Value, width: Value) -> list[Value]:
    """For displacements of at most a pixel, away from the top and bottom rows."""
    dx, dy, _ = _target(flow, y, x, width)
    shifts = [(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)]
    weights = [_tent(dy - down) * _tent(dx - right) for down, right in shifts]
    products = [
        [
            later[y + down, term, x + right] * weight
            for (down, right), weight in zip(shifts, weights, strict=True)
        ]
        for term in range(TERMS)
    ]
    return [sum(each[1:], each[0]) for each in products]


@lanewise(*[types.int64] * 4)
def _reach(flow: Array, y: Value, x: Value, width: Value) -> list[Value]:
    """The half-open ranges of shifts, across and down, that the targets inside the image draw on."""
    *displacement, inside = _target(flow, y, x, width)
    bounds = []
    for each in displacement:
        whole = each.floor()
        bounds += [where(inside, whole, _FAR).least(), where(inside, whole, -_FAR).greatest() + 2]
    return [bound.integer() for bound in bounds]


@lanewise(*[VECTOR] * TERMS)
def _add_shift(
    sums: Sequence[Value], later: Array, flow: Array, y: Value, x: Value, width: Value, shift: Sequence[Value]
) -> list[Value]:
    dx, dy, _ = _target(flow, y, x, width)
    down, right = shift
    weight = _tent(dy - down.single()) * _tent(dx - right.single())
    return [total + later[y + down, term, x + right] * weight for term, total in enumerate(sums)]


@lanewise(*[VECTOR] * TERMS)
def _sample_scattered(later: Array, flow: Array, y: Value, x: Value, width: Value) -> list[Value]:
    dx, dy, inside = _target(flow, y, x, width)
    column = where(inside, columns(x) + dx.floor(), 0).integer() + MARGIN
    row = where(inside, y.single() + dy.floor(), 0).integer()
    right, down = dx - dx.floor(), dy - dy.floor()

    def corner(term: int, below: int, beside: int) -> Value:
        places = [(row.lane(k).wide() + below, column.lane(k).wide() + beside) for k in range(LANES)]
        return vector([later.item(at_y, term, at_x) for at_y, at_x in places])

    def between(first: Value, second: Value, share: Value) -> Value:
        return first + (second - first) * share

    return [
        between(*(between(corner(term, below, 0), corner(term, below, 1), right) for below in (0, 1)), down)
        for term in range(TERMS)
    ]


@lanewise()
def _write_equations(
    earlier: Array,
    sampled: Sequence[Value],
    flow: Array,
    place: Sequence[Value],
    weights: Sequence[Array],
    equations: Array,
) -> None:
    y, x, width = place
    inside = _target(flow, y, x, width)[2]
    own = [earlier[y, term, x] for term in range(TERMS)]
    trust = weights[0].item(MARGIN + y) * weights[1][x] * 0.5
    bx, by = ((own[term] - where(inside, sampled[term], 0)) * trust for term in (0, 1))
    xx, yy, xy = ((own[term] + where(inside, sampled[term], own[term])) * trust for term in (2, 3, 4))
    xy *= 0.5
    dx, dy = flow[y, 0, x], flow[y, 1, x]
    bx, by = bx + xx * dx + xy * dy, by + xy * dx + yy * dy
    products = xx * xx + xy * xy, (xx + yy) * xy, yy * yy + xy * xy, xx * bx + xy * by, xy * bx + yy * by
    for channel, product in enumerate(products):
        equations[0, channel, x] = product


@pixel_kernel
def constrain_row(
    earlier: Floats,
    later: Floats,
    flow: Floats,
    y: int,
    width: int,
    weights: tuple[Floats, Floats],
    equations: Floats,
) -> None:
    """Fill `equations` (1, 5) with row `y` of the normal equations G d = h: Gxx, Gxy, Gyy, hx and hy."""
    for x in range(MARGIN, MARGIN + width, LANES):
        if 0 < y < len(flow) - 1 and _is_slow(flow, y, x):
            sampled = _sample_near(later, flow, y, x, width)
        else:
            left, right, top, bottom = _reach(flow, y, x, width)
            if left < right and (right - left) * (bottom - top) > _MOST_SHIFTS:
                sampled = _sample_scattered(later, flow, y, x, width)
            else:
                sampled = zeros(), zeros(), zeros(), zeros(), zeros()
                for down in range(top, bottom):
                    for across in range(left, right):
                        sampled = _add_shift(sampled, later, flow, y, x, width, (down, across))
        _write_equations(earlier, sampled, flow, (y, x, width), weights, equations)
