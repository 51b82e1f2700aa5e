"""Bilinear resizing with OpenCV's pixel centres, of rows of floats and of whole grey images."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bench.vision.trajectories.lanes import LANES, REGISTER, Array, Value, lanewise
from bench.vision.trajectories.planes import (
    MARGIN,
    Bytes,
    Floats,
    inlined_kernel,
    mirror_border,
    pixel_kernel,
)

Resizing = tuple[NDArray[np.int32], Floats]
"""Resizing along one axis: for each target, the source before it and its share of the way to the next."""

_WHOLE = 2048
"""OpenCV resizes bytes with shares that are whole parts of this."""


def resizing(source: int, target: int) -> Resizing:
    """Padded by a vector's length, which repeats the last target."""
    targets = np.minimum(np.arange(target + LANES), target - 1)
    position = np.clip(((targets + 0.5) * (source / target) - 0.5).astype(np.float32), 0, source - 1)
    before = np.minimum(np.floor(position), source - 2)
    return before.astype(np.int32), position - before


def targets_at_once(across: Resizing) -> int:
    """How many neighbouring targets always find their sources within one vector."""
    before = across[0]
    return 1 + sum(int((before[apart:] - before[:-apart]).max() < REGISTER) for apart in range(1, REGISTER))


def _either_side(image: Array, row: Value, before: Array, x: Value) -> list[Value]:
    """The sources left and right of the targets from `x`. Lanes past `targets_at_once` mean nothing."""
    start = before.item(x)
    return [image.flat[row + start.wide() + MARGIN + side].take(before[x] - start) for side in (0, 1)]


@lanewise(lanes=REGISTER)
def _resize(row: Array, across: Sequence[Array], x: Value, image: Array, y: Value) -> None:
    left, right = _either_side(row, row.offset(0), across[0], x)
    image[y, 0, MARGIN + x] = left + (right - left) * across[1][x]


@inlined_kernel
def resize_row(row: Floats, across: Resizing, at_once: int, image: Floats, y: int) -> None:
    """Resize `row`, which has margins, into a row of `image`. `at_once` is `targets_at_once(across)`."""
    for x in range(0, len(across[0]) - LANES, at_once):
        _resize(row, across, x, image, y)


@lanewise(lanes=REGISTER)
def _resize_bytes(
    finer: Array, down: Sequence[Array], across: Sequence[Array], y: Value, x: Value, grey: Array
) -> None:
    """Every rounding is that of OpenCV, whose result seeds and describes the original programs' tracks."""
    above, lower_share, parts = down[0].item(y).wide(), down[1].item(y), []
    for below, share in enumerate((_WHOLE - lower_share, lower_share)):
        left, right = _either_side(finer, finer.offset(above + below, 0, 0), across[0], x)
        between = (left * _WHOLE + (right - left) * across[1][x]).integer()
        parts.append((between >> 4) * share >> 16)
    grey[y, 0, MARGIN + x] = ((parts[0] + parts[1] + 2) >> 2).byte()


@pixel_kernel
def _resize_grey(
    finer: Bytes, down: tuple[NDArray[np.int32], ...], across: Resizing, at_once: int, grey: Bytes
) -> None:
    width = len(across[0]) - LANES
    for y in range(len(grey)):
        for x in range(0, width, at_once):
            _resize_bytes(finer, down, across, y, x, grey)
    mirror_border(grey, 0, len(grey), width)


class GreyResizer:
    """Shrinks grey planes from one (height, width) to another, to the same bytes as `cv2.resize`."""

    def __init__(self, source: tuple[int, int], target: tuple[int, int]) -> None:
        (above, down), (left, across) = map(resizing, source, target)
        self._down = above, np.rint(down * _WHOLE).astype(np.int32)
        self._across = left, np.rint(across * _WHOLE)
        self._at_once = targets_at_once(self._across)

    def __call__(self, finer: Bytes, grey: Bytes) -> None:
        """Fill `grey`, and mirror its border into its margins."""
        _resize_grey(finer, self._down, self._across, self._at_once, grey)
