"""How images lie in memory: (rows, channels, columns), each row aligned and with a margin at both ends.

Pixel x is at column `MARGIN + x`. The margins hold the border that a filter needs, and let a vector
run past the last pixel. They are always finite.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bench.core.jit import aligned, kernel
from bench.vision.trajectories.lanes import (
    LANES,
    VECTOR,
    Array,
    Value,
    lanewise,
    maximum,
    minimum,
    spread,
    vector,
)

MARGIN = 16
Floats = NDArray[np.float32]
Bytes = NDArray[np.uint8]
Integers = NDArray[np.int64]

_Function = TypeVar("_Function", bound=Callable[..., Any])


def pixel_kernel(function: _Function) -> _Function:
    """A kernel that allocates nothing, and so need not count references to its arrays."""
    return kernel(_nrt=False, no_cfunc_wrapper=True)(function)


def inlined_kernel(function: _Function) -> _Function:
    """A part of such kernels, which is compiled with them and which Python cannot call."""
    return kernel(inline="always", cache=False)(function)


def planes(*leading: int, width: int, dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """Zeroed rows for `width` pixels. An odd number of cache lines keeps them apart in the cache."""
    lines = (-(-width // MARGIN) + 2) | 1
    return aligned((*leading, lines * MARGIN), dtype)


def pixels(image: NDArray[Any], width: int) -> NDArray[Any]:
    """A view without the margins."""
    return image[..., MARGIN : MARGIN + width]


@lanewise(VECTOR)
def zeros() -> Value:
    return vector([0] * LANES)


def summed(values: Sequence[Value]) -> Value:
    return sum(values[1:], values[0])


def columns(x: Value, lanes: int = LANES) -> Value:
    """The pixel coordinates of the vector at column `x`."""
    return vector(range(lanes)) + (x - MARGIN).single()


def ring_row(ring: Array, y: Value) -> Value:
    """Where row `y` lies in planes that hold only the latest rows, a power of two of them."""
    return y & (ring.shape[0] - 1)


def clamped(row: Value, height: Value) -> Value:
    return minimum(maximum(row, 0), height - 1)


def neighbours(row: Value, height: Value) -> tuple[Value, Value]:
    """The rows above and below, mirrored at the border without repeating it."""
    return maximum(row - 1, 1 - row), minimum(row + 1, 2 * height - 3 - row)


@lanewise()
def repeat_border(image: Array, y: Value, channel: Value, width: Value) -> None:
    """Continue a row with eight copies of each end pixel."""
    image[y, channel, MARGIN - 8] = spread(image.item(y, channel, MARGIN), 8)
    image[y, channel, MARGIN + width] = spread(image.item(y, channel, MARGIN + width - 1), 8)


@pixel_kernel
def mirror_border(image: NDArray[Any], first: int, stop: int, width: int) -> None:
    """Continue some rows by one pixel at each end, mirrored without repeating the end pixel."""
    for y in range(first, stop):
        for channel in range(image.shape[1]):
            image[y, channel, MARGIN - 1] = image[y, channel, MARGIN + 1]
            image[y, channel, MARGIN + width] = image[y, channel, MARGIN + width - 2]


def across(row: Array, x: Value, radius: int) -> list[Value]:
    """The vectors that start from `radius` pixels left of `x` to as far right.

    Each read of 16 lanes straddles two cache lines, so most are shuffled together, on other units, instead.
    """
    if row.lanes < 16:
        return [row[x + k] for k in range(-radius, radius + 1)]
    return [row[x + k] if k < -2 else row.shifted(x, k) for k in range(-radius, radius + 1)]


def convolved(window: Sequence[Value], taps: Sequence[float] | NDArray[Any]) -> Value:
    """The sum of `window` times `taps`, which are symmetric or antisymmetric about the middle."""
    radius = len(taps) // 2
    even = taps[0] == taps[-1]
    terms = [
        (window[-1 - k] + window[k] if even else window[-1 - k] - window[k]) * taps[-1 - k]
        for k in range(radius)
    ]
    if even:
        terms.append(window[radius] * taps[radius])
    return summed(terms)
