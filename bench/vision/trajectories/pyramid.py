"""The scales of a frame, and the blurred and resized images that flow is computed on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.core.jit import aligned
from bench.vision.trajectories.lanes import LANES, VECTOR, Array, Value, lanewise
from bench.vision.trajectories.planes import (
    MARGIN,
    Bytes,
    Floats,
    Integers,
    pixel_kernel,
    planes,
    repeat_border,
    zeros,
)
from bench.vision.trajectories.resizing import Resizing, resize_row, resizing, targets_at_once

SCALE_RATIO = np.float32(np.sqrt(2))
_CHAINS = 4
"""Vectors summed side by side, so that no addition waits for the one before."""


@dataclass(frozen=True)
class Level:
    """One scale: a pixel here is `scale` pixels of the frame."""

    scale: float
    height: int
    width: int


def pyramid_levels(height: int, width: int, patch: int, most: int) -> list[Level]:
    """The levels that hold a patch, finest first. Scales accumulate in float32, as the original's do."""
    levels: list[Level] = []
    scale, side = np.float32(1), np.float32(min(height, width))
    while side >= patch and len(levels) < most:
        levels.append(
            Level(float(scale), round(np.float32(height) / scale), round(np.float32(width) / scale))
        )
        scale, side = scale * SCALE_RATIO, side / SCALE_RATIO
    return levels


@lanewise(*[VECTOR] * _CHAINS)
def _add(
    totals: Sequence[Value], source: Array, start: Value, places: Sequence[Value], weight: Value
) -> list[Value]:
    return [total + source.flat[start + x] * weight for total, x in zip(totals, places, strict=True)]


@lanewise()
def _put(row: Array, start: Value, places: Sequence[Value], totals: Sequence[Value]) -> None:
    for total, x in zip(totals, places, strict=True):
        row[start + x] = total


@pixel_kernel
def _weigh(source: NDArray[Any], starts: Integers, weights: Floats, width: int, row: Floats, at: int) -> None:
    """Fill `row` from `at` with a weighted sum of the stretches of `source` that begin at `starts`."""
    last = (width - 1) // LANES * LANES
    for x in range(0, width, _CHAINS * LANES):
        places = x, min(x + LANES, last), min(x + 2 * LANES, last), min(x + 3 * LANES, last)
        totals = zeros(), zeros(), zeros(), zeros()
        for k in range(len(starts)):
            totals = _add(totals, source, starts[k], places, weights[k])
        _put(row, at, places, totals)


@pixel_kernel
def _shrink(
    grey: Bytes,
    widths: tuple[int, int],
    down: tuple[Integers, Floats],
    blur: tuple[Integers, Floats],
    across: Resizing,
    at_once: int,
    column_sums: Floats,
    blurred: Floats,
    image: Floats,
) -> None:
    radius = len(blur[0]) // 2
    first = blur[0][radius]
    last = first + widths[0] - 1
    for y in range(len(image)):
        _weigh(grey, down[0][y], down[1][y], widths[0], column_sums, first)
        for k in range(1, radius + 1):
            column_sums[first - k], column_sums[last + k] = column_sums[first + k], column_sums[last - k]
        _weigh(column_sums, blur[0], blur[1], widths[0], blurred, MARGIN)
        resize_row(blurred, across, at_once, image, y)
        repeat_border(image, y, 0, widths[1])


class Shrinker:
    """A Gaussian blur of the full frame and a bilinear resize to `level`, blurring only the rows it keeps."""

    def __init__(self, frame: Level, level: Level) -> None:
        sigma = (level.scale - 1) / 2
        size = max(round(5 * sigma) | 1, 3)
        taps = cv2.getGaussianKernel(size, sigma).ravel()
        before, share = resizing(frame.height, level.height)
        before, share = before[: level.height, None], share[: level.height, None]
        mirrored = np.pad(np.arange(frame.height), size // 2, mode="reflect")
        self._blurred = planes(width=frame.width)
        starts = mirrored[before + np.arange(size + 1)] * len(self._blurred) + MARGIN
        weights = (1 - share) * np.r_[taps, 0] + share * np.r_[0, taps]
        self._down = starts, weights.astype(np.float32)
        origin = MARGIN * (1 + size // MARGIN)
        self._blur = origin - size // 2 + np.arange(size), taps.astype(np.float32)
        self._across = resizing(frame.width, level.width)
        self._at_once = targets_at_once(self._across)
        self._widths = frame.width, level.width
        self._column_sums = aligned([len(self._blurred) + 2 * origin])
        self._image = planes(level.height, 1, width=level.width)

    def __call__(self, grey: Bytes) -> Floats:
        """The level's image, its border repeated. The next call overwrites it."""
        filters = self._down, self._blur, self._across, self._at_once
        _shrink(grey, self._widths, *filters, self._column_sums, self._blurred, self._image)
        return self._image
