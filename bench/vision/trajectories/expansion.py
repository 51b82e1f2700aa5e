"""Farneback's polynomial expansion: the quadratic that best fits each pixel's neighbourhood."""

import numpy as np
from numpy.typing import NDArray

from bench.vision.trajectories.lanes import LANES, Array, Value, lanewise
from bench.vision.trajectories.planes import MARGIN, Floats, clamped, convolved, pixel_kernel, repeat_border

TERMS = 5
"""The coefficients of x, y, xx, yy and xy, in that order."""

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
    for channel, taps in enumerate((_MEAN, _SLOPE, _CURVATURE)):
        partial[0, channel, x] = convolved(window, taps)


@lanewise()
def _filter_across(partial: Array, y: Value, x: Value, terms: Array) -> None:
    mean, slope, curvature = (
        [partial[0, channel, x + k] for k in range(-_RADIUS, _RADIUS + 1)] for channel in range(3)
    )
    pairs = (mean, _SLOPE), (slope, _MEAN), (mean, _CURVATURE), (curvature, _MEAN), (slope, _SLOPE)
    for term, (window, taps) in enumerate(pairs):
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
