"""Farneback's polynomial expansion: the quadratic that best fits each pixel's neighbourhood."""

import numpy as np
from numpy.typing import NDArray

from bench.vision.trajectories.lanes import LANES, REGISTER, Array, Value, lanewise
from bench.vision.trajectories.planes import (
    MARGIN,
    Floats,
    across,
    clamped,
    convolved,
    pixel_kernel,
)
from bench.vision.trajectories.tiles import BAND, look_right, new_history, oldest_slot

TERMS = 5
"""Half the coefficients of x, y, xx and yy, and a quarter of that of xy: two frames' sum to Farneback's A."""

_RADIUS, _SIGMA = 7, 1.5
_KEPT = 2 * _RADIUS
_LEAD = 2 * BAND
"""The bands above the image that fill the history."""


def _filters() -> tuple[NDArray[np.float64], ...]:
    """Taps for a weighted mean, a slope and a curvature, whose outer products are the dual basis."""
    offsets = np.arange(-_RADIUS, _RADIUS + 1)
    mean = np.exp(-(offsets**2) / (2 * _SIGMA**2))
    mean /= mean.sum()
    variance = mean @ offsets**2
    centred_square = offsets**2 - variance
    return mean, mean * offsets / variance, mean * centred_square / (mean @ centred_square**2)


_MEAN, _SLOPE, _CURVATURE = _filters()


def new_partial(height: int, width: int) -> Floats:
    """Scratch for images up to this size: the history of the rows that are filtered across."""
    return new_history(height + _LEAD, _KEPT, 3, width)


@lanewise(lanes=REGISTER)
def _filter_across(image: Array, y: Value, x: Value, partial: Array, slot: Value) -> None:
    row = clamped(y, image.shape[0])
    window = across(image.flat, image.offset(row, 0, x), _RADIUS)
    for channel, taps in enumerate((_MEAN, _SLOPE, _CURVATURE)):
        partial.ending_in(3, REGISTER)[slot, channel, 0] = convolved(window, taps / 2)
    look_right(image, row, x + LANES, [0])


@lanewise(lanes=REGISTER)
def _filter_down(partial: Array, slot: Value, terms: Array, y: Value, x: Value) -> None:
    """Two rows, which share their reads. The second goes first: below the image, the first overwrites it."""
    for channel, uses in enumerate([{1: _SLOPE, 3: _CURVATURE}, {0: _MEAN, 4: _SLOPE / 2}, {2: _MEAN}]):
        window = [partial.ending_in(3, REGISTER)[slot + k, channel, 0] for k in range(_KEPT + 2)]
        for term, taps in uses.items():
            terms[clamped(y + 1, terms.shape[0]), term, x] = convolved(window[1:], taps)
            terms[y, term, x] = convolved(window[:-1], taps)
        for row in y, y + 1:
            look_right(terms, row, x, uses)


@pixel_kernel
def expand(image: Floats, width: int, partial: Floats, terms: Floats) -> None:
    """Fill `terms` (height, TERMS) from `image` (height, 1), whose margins must repeat its border."""
    for top in range(-_LEAD, len(image), BAND):
        for tile in range(-(-width // REGISTER)):
            x, oldest = MARGIN + tile * REGISTER, oldest_slot(top + _LEAD, tile, _KEPT, width)
            for row in range(BAND):
                _filter_across(image, top + _RADIUS + row, x, partial, oldest + _KEPT + row)
            for row in range(0, min(BAND, len(image) - top) if top >= 0 else 0, 2):
                _filter_down(partial, oldest + row, terms, top + row, x)
