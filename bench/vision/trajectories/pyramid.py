"""The scales of a frame, and the blurred and resized images that flow is computed on."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.core.jit import aligned
from bench.vision.trajectories.lanes import LANES, VECTOR, Array, Value, lanewise, where
from bench.vision.trajectories.planes import (
    MARGIN,
    Bytes,
    Floats,
    Integers,
    pixel_kernel,
    planes,
    zeros,
)

SCALE_RATIO = np.float32(np.sqrt(2))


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


class Resizing(NamedTuple):
    """Resizing along one axis: each target lies `share` of the way from source `before` to the next."""

    before: NDArray[np.int32]
    share: Floats


def resizing(source: int, target: int) -> Resizing:
    """OpenCV's pixel-centre convention, padded to whole vectors by repeating the last target."""
    targets = np.minimum(np.arange(-(-target // LANES) * LANES), target - 1)
    position = np.clip(((targets + 0.5) * (source / target) - 0.5).astype(np.float32), 0, source - 1)
    before = np.minimum(np.floor(position), source - 2)
    return Resizing(before.astype(np.int32), position - before)


@lanewise(VECTOR, VECTOR)
def _pick(row: Array, start: Value, before: Array, x: Value, left: Value, right: Value) -> list[Value]:
    """Replace `left` and `right` in the lanes whose source is at `start` or later."""
    offset = before[x] - start
    return [
        where(offset >= 0, row[start.wide() + MARGIN + side].take(offset), kept)
        for side, kept in enumerate((left, right))
    ]


@lanewise()
def _blend(image: Array, y: Value, channel: Value, x: Value, share: Array, left: Value, right: Value) -> None:
    image[y, channel, MARGIN + x] = left + (right - left) * share[x]


@pixel_kernel
def resize_row(row: Floats, across: Resizing, image: Floats, y: int, channel: int) -> None:
    """Resize `row`, which has margins, into a row of `image`."""
    before, share = across
    for x in range(0, len(before), LANES):
        left = right = zeros()
        start = before[x]
        while start <= before[x + LANES - 1]:
            left, right = _pick(row, np.int32(start), before, x, left, right)
            start += LANES
        _blend(image, y, channel, x, share, left, right)


@lanewise(VECTOR)
def _add_down(total: Value, grey: Array, y: Value, x: Value, weight: Value) -> Value:
    return total + grey[y, 0, x] * weight


@lanewise(VECTOR)
def _add_across(total: Value, row: Array, x: Value, weight: Value) -> Value:
    return total + row[x] * weight


@lanewise()
def _put(row: Array, x: Value, value: Value) -> None:
    row[x] = value


@pixel_kernel
def _shrink(
    grey: Bytes,
    width: int,
    sources: Integers,
    weights: Floats,
    taps: Floats,
    across: Resizing,
    column_sums: Floats,
    blurred: Floats,
    image: Floats,
) -> None:
    radius = len(taps) // 2
    origin = (len(column_sums) - len(blurred)) // 2
    for y in range(len(sources)):
        for x in range(MARGIN, MARGIN + width, LANES):
            total = zeros()
            for k in range(sources.shape[1]):
                total = _add_down(total, grey, sources[y, k], x, weights[y, k])
            _put(column_sums, origin + x, total)
        first, last = origin + MARGIN, origin + MARGIN + width - 1
        for k in range(1, radius + 1):
            column_sums[first - k], column_sums[last + k] = column_sums[first + k], column_sums[last - k]
        for x in range(MARGIN, MARGIN + width, LANES):
            total = zeros()
            for k in range(len(taps)):
                total = _add_across(total, column_sums, origin + x + k - radius, taps[k])
            _put(blurred, x, total)
        resize_row(blurred, across, image, y, 0)


class Shrinker:
    """A Gaussian blur of the full frame and a bilinear resize to `level`, blurring only the rows it keeps."""

    def __init__(self, frame: Level, level: Level) -> None:
        sigma = (level.scale - 1) / 2
        size = max(round(5 * sigma) | 1, 3)
        taps = cv2.getGaussianKernel(size, sigma).ravel()
        before, share = resizing(frame.height, level.height)
        before, share = before[: level.height, None], share[: level.height, None]
        mirrored = np.pad(np.arange(frame.height), size // 2, mode="reflect")
        self._sources = mirrored[before + np.arange(size + 1)]
        self._weights = ((1 - share) * np.r_[taps, 0] + share * np.r_[0, taps]).astype(np.float32)
        self._taps = taps.astype(np.float32)
        self._across = resizing(frame.width, level.width)
        self._width = frame.width
        self._blurred = planes(width=frame.width)
        self._column_sums = aligned([len(self._blurred) + 2 * MARGIN * (size // MARGIN)])
        self._image = planes(level.height, 1, width=level.width)

    def __call__(self, grey: Bytes) -> Floats:
        """The level's image, which the next call overwrites."""
        filters = self._sources, self._weights, self._taps, self._across
        _shrink(grey, self._width, *filters, self._column_sums, self._blurred, self._image)
        return self._image
