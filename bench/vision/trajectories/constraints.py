"""The equations that two frames' polynomials put on each pixel's displacement (Farneback 2003).

The later frame is sampled where the flow so far points. Neighbouring pixels mostly move by nearly the same
whole shift, so their corners are chosen from the nine vectors around it, which is cheaper than fetching
each pixel's own.
"""

from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
from numba import types

from bench.vision.trajectories.expansion import TERMS
from bench.vision.trajectories.lanes import (
    REGISTER,
    Array,
    Operand,
    Value,
    joined,
    lanewise,
    maximum,
    minimum,
    where,
)
from bench.vision.trajectories.planes import (
    MARGIN,
    Floats,
    clamped,
    columns,
    inlined_kernel,
    pixels,
    planes,
    ring_row,
    summed,
)
from bench.vision.trajectories.tiles import BAND

_BORDER_WEIGHTS = np.array([0.14, 0.14, 0.4472, 0.4472, 0.4472], np.float32)
_FAR = 1e6
_ROWS = 4 if REGISTER == 16 else 1
"""Rows that are sampled together, and share what they read."""

Frames = Sequence[Array]
"""The earlier terms, the later terms, a ring of the flow so far, and the weights of rows and columns."""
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


def _moves(frames: Frames, place: Place, n_rows: int = _ROWS) -> list[list[Value]]:
    """dx and dy of `n_rows` vectors from `place` down."""
    flow, (y, x, _) = frames[2], place
    return [[flow[ring_row(flow, y) + row, axis, x] for axis in (0, 1)] for row in range(n_rows)]


def _distances(frames: Frames, place: Place, shift: Sequence[Value]) -> list[list[Value]]:
    return [[move[axis] - shift[axis].single() for axis in (0, 1)] for move in _moves(frames, place)]


def _target(frames: Frames, place: Place, move: Sequence[Value]) -> tuple[Value, Value, Value]:
    """The column and row that `move` leads to, and whether they are inside the image."""
    y, x, width = place
    to_x, to_y = columns(x, REGISTER) + move[0], move[1] + y.single()
    last_x, last_y = (width - 1).single(), (frames[0].shape[0] - 1).single()
    return to_x, to_y, (to_x >= 0) & (to_x < last_x) & (to_y >= 0) & (to_y < last_y)


@lanewise(types.int64, types.int64, lanes=REGISTER)
def _common_shift(frames: Frames, place: Place) -> list[Value]:
    """The whole shift that is within a pixel of all displacements, if there is one."""
    least = (reduce(minimum, along).least() for along in zip(*_moves(frames, place), strict=True))
    return [minimum(maximum(each.floor(), -_FAR), _FAR).integer() + 1 for each in least]


@lanewise(types.boolean, lanes=REGISTER)
def _is_near(frames: Frames, place: Place, shift: Sequence[Value]) -> Value:
    furthest = reduce(maximum, (abs(each) for pair in _distances(frames, place, shift) for each in pair))
    start = place[1] + shift[0]
    return (furthest <= 1).all() & (start > 0) & (start < frames[1].shape[2] - REGISTER)


def _equations_writer(is_inner: bool) -> Callable[..., None]:
    """Inner pixels are fully trusted and have their targets inside the image, which spares half the work."""

    @lanewise(lanes=REGISTER)
    def write(frames: Frames, top: Place, row: Value, equations: Array, at: Value) -> None:
        earlier, _, flow, row_weights, column_weights = frames
        y, x = top[0] + row, top[1]
        dx, dy = (flow[ring_row(flow, top[0]) + row, axis, x] for axis in (0, 1))
        own = [earlier[y, term, x] for term in range(TERMS)]
        other = [equations.ending_in(5, REGISTER)[at, term, 0] for term in range(TERMS)]
        trust: Operand = 1
        if not is_inner:
            inside = _target(frames, (y, x, top[2]), (dx, dy))[2]
            other = [where(inside, other[term], own[term] if term > 1 else 0) for term in range(TERMS)]
            trust = row_weights.item(MARGIN + y) * column_weights[x]
        bx, by = ((own[term] - other[term]) * trust for term in (0, 1))
        xx, yy, xy = ((own[term] + other[term]) * trust for term in (2, 3, 4))
        bx, by = bx + xx * dx + xy * dy, by + xy * dx + yy * dy
        products = xx * xx + xy * xy, (xx + yy) * xy, yy * yy + xy * xy, xx * bx + xy * by, xy * bx + yy * by
        for channel, product in enumerate(products):
            equations[at, channel, 0] = product

    return write


_write_inner, _write_any = _equations_writer(True), _equations_writer(False)


def _corner_weights(across: Value, down: Value) -> list[Value]:
    both = across * down
    return [(1 - across) - (down - both), across - both, down - both, both]


def _corners(around: Sequence[Sequence[Value]], is_right: Value, is_below: Value) -> list[Value]:
    """Of 3x3 vectors: the middle, the one beside it, the one above or below, and the diagonal one."""
    beside = [where(is_right, right, left) for left, _, right in around]
    return [
        around[1][1],
        beside[1],
        where(is_below, around[2][1], around[0][1]),
        where(is_below, beside[2], beside[0]),
    ]


def _blended(corners: Sequence[Value], weights: Sequence[Value]) -> Value:
    return summed([corner * weight for corner, weight in zip(corners, weights, strict=True)])


@lanewise(lanes=REGISTER)
def _sample_near(frames: Frames, place: Place, shift: Sequence[Value], equations: Array, at: Value) -> None:
    """`_ROWS` vectors whose displacements are within a pixel of `shift`."""
    later, (y, x, _) = frames[1], place
    distances = _distances(frames, place, shift)
    sides = [(dx > 0, dy > 0) for dx, dy in distances]
    weights = [_corner_weights(abs(dx), abs(dy)) for dx, dy in distances]
    sources = [clamped(y + shift[1] + k, later.shape[0]) for k in range(-1, _ROWS + 1)]
    equations.ending_in(5, REGISTER)
    for term in range(TERMS):
        around = [[later[source, term, x + shift[0] + k] for k in (-1, 0, 1)] for source in sources]
        for k in range(_ROWS):
            equations[at + k, term, 0] = _blended(_corners(around[k : k + 3], *sides[k]), weights[k])


@lanewise(lanes=REGISTER)
def _sample_scattered(frames: Frames, place: Place, equations: Array, at: Value) -> None:
    """One vector with any displacements. Targets outside the image read its first pixel."""
    later, move = frames[1], _moves(frames, place, 1)[0]
    to_x, to_y, inside = _target(frames, place, move)
    column, row = (where(inside, each, 0).integer() for each in (to_x, to_y))
    weights = _corner_weights(to_x - column.single(), to_y - row.single())
    starts = [later.offset(row.lane(k), 0, column.lane(k)) + MARGIN for k in range(REGISTER)]

    def along_row(term: int, below: int) -> list[Value]:
        pairs = joined([later.flat.read(start + later.offset(below, term, 0), 2) for start in starts])
        return [pairs.shuffled(range(side, 2 * REGISTER, 2)) for side in (0, 1)]

    for term in range(TERMS):
        equations.ending_in(5, REGISTER)[at, term, 0] = _blended(
            along_row(term, 0) + along_row(term, 1), weights
        )


@inlined_kernel
def constrain_tile(
    frames: tuple[Floats, ...], top: int, x: int, width: int, equations: Floats, at: int
) -> None:
    """Fill `equations` from `at` on with the normal equations G d = h of `BAND` rows of one vector each.

    The five channels are Gxx, Gxy, Gyy, hx and hy. Rows past the image mean nothing.
    """
    height = len(frames[0])
    rows, shift, reach = min(BAND, height - top), (0, 0), len(_BORDER_WEIGHTS)
    for row in range(0, rows, _ROWS):
        place = top + row, x, width
        is_near = _is_near(frames, place, shift)
        if not is_near:
            shift = _common_shift(frames, place)
            is_near = _is_near(frames, place, shift)
            reach = max(reach, abs(shift[0]) + 2, abs(shift[1]) + 2) if is_near else height
        if is_near:
            _sample_near(frames, place, shift, equations, at + row)
        else:
            for each in range(row, row + _ROWS):
                _sample_scattered(frames, (top + each, x, width), equations, at + each)
    if reach <= min(x - MARGIN, MARGIN + width - x - REGISTER, top, height - top - BAND):
        for row in range(rows):
            _write_inner(frames, (top, x, width), row, equations, at + row)
    else:
        for row in range(rows):
            _write_any(frames, (top, x, width), row, equations, at + row)
