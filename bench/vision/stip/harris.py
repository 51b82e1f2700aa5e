"""The Harris3D response at full resolution, from a second-moment tensor kept at half resolution.

Products of gradients at sigma 2 or more hold next to nothing above half the sampling rate. Their
Gaussian integral at every pixel is therefore a sum over the even pixels alone, with one set of weights
for even positions and one for odd ones. All that comes before works on a quarter of the pixels.
"""

import numpy as np
from numpy.typing import NDArray

from bench.core.jit import kernel
from bench.vision.stip.gradients import EVEN, ODD, Floats, Integers, Taps, copy, correlate, gaussian


def phase_taps(variance: float) -> tuple[Taps, Taps]:
    """The weights of half-resolution samples i - r to i + r in the integral at pixels 2i and 2i + 1.

    The integral's Gaussian has twice `variance` and is cut off, so every other one of its weights would
    not do. These are the least-squares weights for products of gradients at `variance`.
    """
    weights = gaussian(2 * variance)
    radius = len(weights) // 2
    pixels = np.arange(-radius, radius + 1)
    samples = np.arange(-radius - radius % 2, radius + 2, 2)

    def covariance(first: Integers, second: Integers) -> NDArray[np.float64]:
        # The constant stands for the signal's mean, and makes the weights sum to 1.
        return np.asarray(np.exp(-(np.subtract.outer(first, second) ** 2) / (2 * variance)) + 1e6)

    even, odd = (
        np.linalg.solve(covariance(samples, samples), covariance(samples, pixels + phase) @ weights)
        for phase in (0, 1)
    )
    return tuple(even.astype(np.float32)), tuple(odd.astype(np.float32))


@kernel()
def smooth_in_time(sampled: Floats, first: int, smooth: Taps, derivative: Taps, out: Floats) -> None:
    """Gradients in x, y and time, from `sampled` (rows, 3, frames, columns) from frame `first` on."""
    rows, _, _, columns = out.shape
    for row in range(rows):
        for channel in range(3):
            taps, sign = (derivative, ODD) if channel == 2 else (smooth, EVEN)
            source = sampled[row, channel, first:].reshape(-1)
            correlate(source, (columns, 2 * columns), taps, sign, out[row, channel].reshape(-1))


@kernel()
def integrate_in_time(gradients: Floats, first: int, taps: Taps, tensors: Floats) -> None:
    """Fill `tensors` (frames, rows, 6, columns) with the integrals of xx, yy, tt, xy, xt and yt.

    The first one begins at frame `first` of the gradients.
    """
    frames, rows, _, columns = tensors.shape
    products, integrals = np.empty(gradients[0, 0].size, np.float32), np.empty(frames * columns, np.float32)
    for row in range(rows):
        for channel, (one, other) in enumerate(((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))):
            left, right = gradients[row, one].reshape(-1), gradients[row, other].reshape(-1)
            for i in range(len(products)):
                products[i] = left[i] * right[i]
            correlate(products[first * columns :], (columns, 2 * columns), taps, EVEN, integrals)
            for frame in range(frames):
                copy(integrals[frame * columns :], tensors[frame, row, channel])


@kernel(fastmath=True)
def _filter_both_phases(source: Floats, step: int, taps: Floats, size: Taps, count: int, out: Floats) -> None:
    """`size` is a tuple as long as the taps."""
    for i in range(count):
        at_even = at_odd = np.float32(0)
        for tap in range(len(size)):
            value = source[np.uint64(i + tap * step)]
            at_even += taps[0, tap] * value
            at_odd += taps[1, tap] * value
        out[0, i], out[1, i] = at_even, at_odd


@kernel(fastmath=True, inline="always")
def _response(tensor: Floats, i: int, step: int, k: np.float32) -> np.float32:
    xx, yy, tt = tensor[np.uint64(i)], tensor[np.uint64(i + step)], tensor[np.uint64(i + 2 * step)]
    xy, xt = tensor[np.uint64(i + 3 * step)], tensor[np.uint64(i + 4 * step)]
    yt = tensor[np.uint64(i + 5 * step)]
    trace = xx + yy + tt
    determinant = tt * (xx * yy - xy * xy) + xt * (xy * yt - yy * xt) + yt * (xy * xt - xx * yt)
    return np.float32(determinant - k * trace * trace * trace)


@kernel(fastmath=True)
def harris_response(tensors: Floats, spare: int, even: Taps, odd: Taps, k: np.float32, out: Floats) -> None:
    """det - k trace^3 into `out` (frames, 2h, 2w), from `tensors` (frames, rows, 6, columns).

    Their first row is the first that the taps reach, and `spare` columns come before the first that they do.
    """
    step, taps = tensors.shape[3], np.array((even, odd))
    count = 6 * step
    vertical = np.zeros((2, count + 16 * (len(even) + spare)), np.float32)
    smooth = np.empty((2, count), np.float32)
    for frame in range(len(out)):
        for row in range(out.shape[1] // 2):
            _filter_both_phases(tensors[frame, row:].reshape(-1), count, taps, even, count, vertical)
            for phase in range(2):
                _filter_both_phases(vertical[phase, spare:], 1, taps, even, count, smooth)
                line, at_even, at_odd = out[frame, 2 * row + phase], smooth[0], smooth[1]
                for i in range(len(line) // 2):
                    line[2 * i] = _response(at_even, i, step, k)
                    line[2 * i + 1] = _response(at_odd, i, step, k)


@kernel()
def local_maxima(responses: Floats, threshold: np.float32) -> Integers:
    """(n, 3) frames, rows and columns off the border that are above the threshold and their 26 neighbours."""
    found, (frames, height, width) = [], responses.shape
    peaks = np.zeros((width + 7) // 8 * 8, np.uint8)
    words = peaks.view(np.uint64)
    for t in range(1, frames - 1):
        for y in range(1, height - 1):
            above, row, below = responses[t, y - 1], responses[t, y], responses[t, y + 1]
            for i in range(width - 2):
                value = row[i + 1]
                across = (value > threshold) & (value > row[i]) & (value > row[i + 2])
                peaks[i] = across & (value > above[i + 1]) & (value > below[i + 1])
            for word in range(len(words)):
                if words[word]:
                    for x in range(8 * word + 1, 8 * word + 9):
                        if peaks[x - 1] and _tops(responses, t, y, x):
                            found.append((t, y, x))
    points = np.empty((len(found), 3), np.int64)
    for index, place in enumerate(found):
        points[index, 0], points[index, 1], points[index, 2] = place
    return points


@kernel()
def _tops(responses: Floats, t: int, y: int, x: int) -> bool:
    value = responses[t, y, x]
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            other_time = max(responses[t - 1, row, column], responses[t + 1, row, column])
            if other_time >= value or responses[t, row, column] > value:
                return False
    return True
