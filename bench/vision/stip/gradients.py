"""Gaussian filters, and the spatial gradients that they give at the even pixels of a level.

Those pixels are called samples. The kernels filter flat arrays, since only long loops are vectorised well.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.jit import kernel

Taps = tuple[np.float32, ...]
"""A tuple's length is known when a kernel is compiled, which unrolls the loop over it."""
Floats = NDArray[np.float32]
Integers = NDArray[np.int64]

EVEN, ODD = np.float32(1), np.float32(-1)


def gaussian(variance: float) -> NDArray[np.float64]:
    """A Gaussian of sum 1, cut off at three deviations like the original's."""
    radius = int(3 * np.sqrt(variance))
    weights: NDArray[np.float64] = np.exp(-(np.arange(-radius, radius + 1) ** 2) / (2 * variance))
    return weights / float(weights.sum())


def folded(weights: NDArray[np.float64]) -> Taps:
    """An even or odd filter from its middle on, for `correlate`, which takes the middle twice."""
    middle, *outer = weights[len(weights) // 2 :]
    return tuple(np.array([middle / 2, *outer], np.float32))


def sobel_taps(variance: float, gain: float) -> tuple[Taps, Taps, Taps]:
    """A Gaussian alone, with Sobel's smoothing, and with a central difference times `gain`."""
    weights = gaussian(variance)
    plain, blur, slope = (np.convolve(weights, each) for each in ([0, 1, 0], [1, 2, 1], [-1, 0, 1]))
    return folded(plain), folded(blur / 4), folded(slope * gain / 2)


@kernel(fastmath={"contract"})
def correlate(source: Floats, steps: tuple[int, int], taps: Taps, sign: np.float32, out: Floats) -> None:
    """Fill `out` with an `EVEN` or `ODD` filter, whose first window begins at the start of `source`.

    `steps` lead from a window's first value to its second and to its third, and repeat from there.
    An odd filter gives exactly zero where the values are equal, so a flat patch has no orientation.
    """
    radius = len(taps) - 1
    for i in range(len(out)):
        total = np.float32(0)
        for tap in range(len(taps)):
            before, after = radius - tap, radius + tap
            low = source[np.uint64(i + before % 2 * steps[0] + before // 2 * steps[1])]
            high = source[np.uint64(i + after % 2 * steps[0] + after // 2 * steps[1])]
            total += taps[tap] * (high + sign * low)
        out[i] = total


@kernel()
def copy(source: Floats, out: Floats) -> None:
    """Fill `out` from the start of `source`, faster than numba assigns to a slice."""
    for i in range(len(out)):
        out[i] = source[i]


@kernel()
def _split(image: NDArray[Any], top: int, left: int, phases: Floats) -> None:
    """The pixels from `top` and `left` on, as (column parity, row parity, rows, columns). Edges repeat."""
    (height, width), columns = image.shape, phases.shape[3]
    first = min(max(-(left // 2), 0), columns)
    stop = max(min((width - left) // 2, columns), first)
    for y in range(2 * phases.shape[2]):
        line, even, odd = (
            image[min(max(top + y, 0), height - 1)],
            phases[0, y % 2, y // 2],
            phases[1, y % 2, y // 2],
        )
        inside, even_inside, odd_inside = line[left + 2 * first :], even[first:], odd[first:]
        for i in range(stop - first):
            even_inside[i], odd_inside[i] = inside[2 * i], inside[2 * i + 1]
        for start, end in ((0, first), (stop, columns)):
            for i in range(start, end):
                x = left + 2 * i
                even[i], odd[i] = line[min(max(x, 0), width - 1)], line[min(max(x + 1, 0), width - 1)]


@kernel()
def sample_gradients(
    frames: NDArray[Any], corner: tuple[int, int], taps: tuple[Taps, Taps, Taps], time: int, out: Floats
) -> None:
    """The x and y gradients and the value of smoothed `frames`, in `out` (rows, 3, frames, columns).

    They are written from frame `time` on. `corner` is the row and the column of the first sample, which may
    lie outside the frames: there, the samples at their edge repeat.
    """
    (plain, blur, slope), (rows, _, _, columns) = taps, out.shape
    radius, (top, left) = len(plain) - 1, corner
    last_row, last_column = (frames.shape[1] - 1) // 2 - top, (frames.shape[2] - 1) // 2 - left
    first_row, first_column = max(-top, 0), max(-left, 0)
    n_rows, width = min(last_row + 1, rows) - first_row, (columns + radius + 15) // 16 * 16
    phases = np.empty((2, 2, n_rows + radius, width), np.float32)
    down, across = np.zeros((2, (n_rows + 1) * width), np.float32), np.empty(n_rows * width, np.float32)
    for frame in range(len(frames)):
        _split(frames[frame], 2 * (top + first_row) - radius, 2 * left - radius, phases)
        for channel in range(3):
            down_taps, across_taps = ((blur, slope), (slope, blur), (plain, plain))[channel]
            for parity in range(2):
                source, steps = phases[parity].reshape(-1), (phases[0, 0].size, width)
                correlate(source, steps, down_taps, ODD if channel == 1 else EVEN, down[parity, :-width])
            correlate(
                down.reshape(-1), (down.shape[1], 1), across_taps, ODD if channel == 0 else EVEN, across
            )
            for row in range(rows):
                line = out[row, channel, time + frame]
                copy(across[min(max(row - first_row, 0), n_rows - 1) * width :], line)
                for column in range(first_column):
                    line[column] = line[first_column]
                for column in range(last_column + 1, columns):
                    line[column] = line[last_column]
