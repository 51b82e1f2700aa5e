"""Corner strength: the smaller eigenvalue of the structure tensor, from 3x3 Sobel gradients and blocks."""

import numpy as np
from numba import types

from bench.vision.trajectories.lanes import LANES, VECTOR, Array, Value, lanewise, maximum, where
from bench.vision.trajectories.planes import (
    MARGIN,
    Bytes,
    Floats,
    columns,
    mirror_border,
    neighbours,
    pixel_kernel,
    planes,
    summed,
    zeros,
)
from bench.vision.trajectories.pyramid import Level


@lanewise()
def _gradient_products(grey: Array, y: Value, x: Value, ring: Array) -> None:
    up, down = neighbours(y, grey.shape[0])
    above, level, below = ([grey[row, 0, x + k] for k in (-1, 0, 1)] for row in (up, y, down))
    falling, rising = below[2] - above[0], above[2] - below[0]
    dx, dy = falling + rising + (level[2] - level[0]) * 2, falling - rising + (below[1] - above[1]) * 2
    for channel, product in enumerate((dx * dx, dx * dy, dy * dy)):
        ring[y & 3, channel, x] = product


@lanewise()
def _sum_down(ring: Array, y: Value, height: Value, x: Value, sums: Array) -> None:
    for channel in range(3):
        sums[0, channel, x] = summed([ring[row & 3, channel, x] for row in (y, *neighbours(y, height))])


@lanewise(VECTOR)
def _eigenvalue(sums: Array, y: Value, x: Value, width: Value, strength: Array, best: Value) -> Value:
    xx, xy, yy = (summed([sums[0, channel, x + k] for k in (-1, 0, 1)]) for channel in range(3))
    gap = (xx - yy) * 0.5
    smaller = where(columns(x) < width.single(), (xx + yy) * 0.5 - (gap * gap + xy * xy).sqrt(), 0)
    strength[y, 0, x] = smaller
    return maximum(smaller, best)


@lanewise(types.float32)
def _greatest(values: Value) -> Value:
    return values.greatest()


@pixel_kernel
def _measure(grey: Bytes, width: int, ring: Floats, sums: Floats, strength: Floats) -> np.float32:
    best = zeros()
    for y in range(len(grey) + 1):
        if y < len(grey):
            for x in range(MARGIN, MARGIN + width, LANES):
                _gradient_products(grey, y, x, ring)
        if y > 0:
            for x in range(MARGIN, MARGIN + width, LANES):
                _sum_down(ring, y - 1, len(grey), x, sums)
            mirror_border(sums, 0, 1, width)
            for x in range(MARGIN, MARGIN + width, LANES):
                best = _eigenvalue(sums, y - 1, x, width, strength, best)
    strongest: np.float32 = _greatest(best)
    return strongest


class Corners:
    """The `strength` of every pixel, and the `strongest`, in the image of a level that was last measured."""

    def __init__(self, level: Level) -> None:
        self._width = level.width
        self._ring = planes(4, 3, width=level.width)
        self._sums = planes(1, 3, width=level.width)
        self.strength = planes(level.height, 1, width=level.width)
        self.strongest = 0.0

    def measure(self, grey: Bytes) -> None:
        """The margins of `grey` must mirror its border."""
        self.strongest = float(_measure(grey, self._width, self._ring, self._sums, self.strength))
