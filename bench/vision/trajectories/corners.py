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
)
from bench.vision.trajectories.pyramid import Level, zeros


@lanewise()
def _gradient_products(grey: Array, y: Value, x: Value, ring: Array) -> None:
    up, down = neighbours(y, grey.shape[0])
    above, level, below = ([grey[row, 0, x + k] for k in (-1, 0, 1)] for row in (up, y, down))
    falling, rising = below[2] - above[0], above[2] - below[0]
    dx, dy = falling + rising + (level[2] - level[0]) * 2, falling - rising + (below[1] - above[1]) * 2
    for channel, product in enumerate((dx * dx, dx * dy, dy * dy)):
        ring[y & 3, channel, x] = product


@lanewise(VECTOR)
def _eigenvalue(ring: Array, y: Value, x: Value, width: Value, strength: Array, best: Value) -> Value:
    rows = (y, *neighbours(y, strength.shape[0]))
    blocks = [[ring[row & 3, channel, x + k] for row in rows for k in (-1, 0, 1)] for channel in range(3)]
    xx, xy, yy = (sum(block[1:], block[0]) for block in blocks)
    gap = (xx - yy) * 0.5
    smaller = where(columns(x) < width.single(), (xx + yy) * 0.5 - (gap * gap + xy * xy).sqrt(), 0)
    strength[y, 0, x] = smaller
    return maximum(smaller, best)


@lanewise(types.float32)
def _greatest(values: Value) -> Value:
    return values.greatest()


@pixel_kernel
def _measure(grey: Bytes, width: int, ring: Floats, strength: Floats) -> np.float32:
    best = zeros()
    for y in range(len(grey) + 1):
        if y < len(grey):
            for x in range(MARGIN, MARGIN + width, LANES):
                _gradient_products(grey, y, x, ring)
            mirror_border(ring, y & 3, (y & 3) + 1, width)
        if y > 0:
            for x in range(MARGIN, MARGIN + width, LANES):
                best = _eigenvalue(ring, y - 1, x, width, strength, best)
    strongest: np.float32 = _greatest(best)
    return strongest


class Corners:
    """The `strength` of every pixel, and the `strongest`, in the image of a level that was last measured."""

    def __init__(self, level: Level) -> None:
        self._width = level.width
        self._ring = planes(4, 3, width=level.width)
        self.strength = planes(level.height, 1, width=level.width)
        self.strongest = 0.0

    def measure(self, grey: Bytes) -> None:
        """The margins of `grey` must mirror its border."""
        self.strongest = float(_measure(grey, self._width, self._ring, self.strength))
