"""Corner strength: the smaller eigenvalue of the structure tensor, from 3x3 Sobel gradients and blocks."""

import numpy as np
from numba import types

from bench.vision.trajectories.lanes import (
    LANES,
    REGISTER,
    VECTOR,
    Array,
    Value,
    lanewise,
    maximum,
    minimum,
    where,
)
from bench.vision.trajectories.planes import (
    MARGIN,
    Bytes,
    Floats,
    columns,
    mirror_border,
    pixel_kernel,
    planes,
    summed,
    zeros,
)
from bench.vision.trajectories.pyramid import Level

_BAND = 4
"""Rows whose tensors are summed at once, which share most of their gradients."""


@lanewise(lanes=REGISTER)
def _sum_down(grey: Array, top: Value, x: Value, sums: Array) -> None:
    """The products of gradients in a band of rows from `top`, each added to those above and below it."""
    last = grey.shape[0] - 1
    rows = [top + k for k in range(-2, _BAND + 2)]
    mirrored = [minimum(maximum(row, 0 - row), 2 * last - row) for row in rows]
    window = [[grey[row, 0, x + k] for k in (-1, 0, 1)] for row in mirrored]
    slopes = [right - left for left, _, right in window]
    means = [left + right + middle * 2 for left, middle, right in window]
    products = []
    for k in range(1, _BAND + 3):
        dx, dy = slopes[k - 1] + slopes[k + 1] + slopes[k] * 2, means[k + 1] - means[k - 1]
        # Past the border it is the products that are mirrored, and not the image, which turns dy round.
        turn = where(rows[k] < 0, -1, where(rows[k] > last, -1, 1))
        products.append((dx * dx, dx * dy * turn, dy * dy))
    for row in range(_BAND):
        for channel in range(3):
            sums[row, channel, x] = summed([each[channel] for each in products[row : row + 3]])


def _sum_across(sums: Array, row: Value, channel: int, x: Value) -> Value:
    return summed([sums[row, channel, x + k] for k in (-1, 0, 1)])


@lanewise(types.int64)
def _may_exceed(sums: Array, row: Value, x: Value, best: Value) -> Value:
    """The smaller eigenvalue is at most the smaller of xx and yy."""
    return (minimum(_sum_across(sums, row, 0, x), _sum_across(sums, row, 2, x)) > best).bits()


@lanewise(VECTOR)
def _eigenvalue(sums: Array, row: Value, x: Value, width: Value) -> Value:
    xx, xy, yy = (_sum_across(sums, row, channel, x) for channel in range(3))
    gap = (xx - yy) * 0.5
    return where(columns(x) < width.single(), (xx + yy) * 0.5 - (gap * gap + xy * xy).sqrt(), 0)


@lanewise(VECTOR)
def _keep(values: Value, strength: Array, row: Value, x: Value, best: Value) -> Value:
    strength[row, 0, x] = values
    return maximum(values, best)


@lanewise(types.float32)
def _greatest(values: Value) -> Value:
    return values.greatest()


@pixel_kernel
def _measure(grey: Bytes, width: int, row_step: int, sums: Floats, strength: Floats) -> np.float32:
    strongest = np.float32(0)
    for top in range(0, len(grey), _BAND):
        for x in range(MARGIN, MARGIN + width, REGISTER):
            _sum_down(grey, top, x, sums)
        mirror_border(sums, 0, _BAND, width)
        for y in range(top, min(top + _BAND, len(grey))):
            row, (kept, phase) = y - top, divmod(y, row_step)
            if phase == row_step // 2:
                best = zeros()
                for x in range(MARGIN, MARGIN + width, LANES):
                    best = _keep(_eigenvalue(sums, row, x, width), strength, kept, x, best)
                strongest = max(strongest, _greatest(best))
            else:
                for x in range(MARGIN, MARGIN + width, LANES):
                    if _may_exceed(sums, row, x, strongest):
                        strongest = max(strongest, _greatest(_eigenvalue(sums, row, x, width)))
    return strongest


class Corners:
    """The corner `strength` in the level's image that was last measured, and the `strongest` of all pixels.

    Of every `row_step` rows, `strength` holds only the middle one. Seeding needs no more than its own step.
    """

    def __init__(self, level: Level, row_step: int = 1) -> None:
        self._width, self.row_step = level.width, row_step
        self._sums = planes(_BAND, 3, width=level.width)
        self.strength = planes(-(-level.height // row_step), 1, width=level.width)
        self.strongest = 0.0

    def measure(self, grey: Bytes) -> None:
        """The margins of `grey` must mirror its border."""
        self.strongest = float(_measure(grey, self._width, self.row_step, self._sums, self.strength))
