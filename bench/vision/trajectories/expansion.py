"""Farneback's polynomial expansion: the quadratic that best fits each pixel's neighbourhood."""

import numpy as np
from numpy.typing import NDArray

from bench.vision.trajectories.lanes import LANES, Array, Value, lanewise
from bench.vision.trajectories.planes import (
    MARGIN,
    Floats,
    across,
    clamped,
    convolved,
    pixel_kernel,
    repeat_border,
)

TERMS = 5
"""Half the coefficients of x, y, xx and yy, and a quarter of that of xy: two frames' sum to Farneback's A."""

_RADIUS, _SIGMA = 7, 1.5


def _filters() -> tuple[NDArray[np.float64], ...]:
    """Taps for a weighted mean, a slope and a curvature, whose outer products are the dual basis."""
    offsets = np.arange(-_RADIUS, _RADIUS + 1)
    mean = np.exp(-(offsets**2) / (2 * _SIGMA**2))
    mean /= mean.sum()
    variance = mean @ offsets**2
    centred_square = offsets**2 - variance
    return mean, mean * offsets / variance, mean * centred_square / (mean @ centred_square**2)


_MEAN, _SLOPE, _CURVATURE = _filters()


@lanewise()
def _filter_down(image: Array, y: Value, x: Value, partial: Array) -> None:
    window = [image[clamped(y + k, image.shape[0]), 0, x] for k in range(-_RADIUS, _RADIUS + 1)]
    for channel, taps in enumerate((_MEAN / 2, _SLOPE / 2, _CURVATURE / 2)):
        partial[0, channel, x] = convolved(window, taps)


@lanewise()
def _filter_across(partial: Array, y: Value, x: Value, terms: Array) -> None:
    for channel, uses in enumerate([{0: _SLOPE, 2: _CURVATURE}, {1: _MEAN, 4: _SLOPE / 2}, {3: _MEAN}]):
        window = across(partial, 0, channel, x, _RADIUS)
        for term, taps in uses.items():
            terms[y, term, x] = convolved(window, taps)


@pixel_kernel
def expand(image: Floats, width: int, partial: Floats, terms: Floats) -> None:
    """Fill `terms` (height, TERMS) from `image` (height, 1). `partial` (1, 3) is scratch."""
    for y in range(len(image)):
        for x in range(MARGIN, MARGIN + width, LANES):
            _filter_down(image, y, x, partial)
        for channel in range(3):
            repeat_border(partial, 0, channel, width)
        for x in range(MARGIN, MARGIN + width, LANES):
            _filter_across(partial, y, x, terms)
