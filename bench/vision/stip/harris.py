"""The Harris3D response at full resolution, from a second-moment tensor kept at half resolution.

Products of gradients at sigma 2 or more hold next to nothing above half the sampling rate. Their
Gaussian integral at every pixel is therefore a sum over the even pixels alone, with one set of weights
for even positions and one for odd ones. All that comes before works on a quarter of the pixels.
"""

import numpy as np
from numpy.typing import NDArray

from bench.core.jit import kernel

Taps = tuple[np.float32, ...]
Floats = NDArray[np.float32]


def gaussian(variance: float) -> NDArray[np.float64]:
    """A Gaussian of sum 1, cut off at three deviations like the original's."""
    radius = int(3 * np.sqrt(variance))
    weights: NDArray[np.float64] = np.exp(-(np.arange(-radius, radius + 1) ** 2) / (2 * variance))
    return weights / float(weights.sum())


def phase_taps(variance: float) -> tuple[Taps, Taps]:
    """The weights of half-resolution samples i - r to i + r in the integral at pixels 2i and 2i + 1.

    The integral's Gaussian has twice `variance` and is cut off, so every other one of its weights would
    not do. These are the least-squares weights for products of gradients at `variance`.
    """
    weights = gaussian(2 * variance)
    radius = len(weights) // 2
    pixels = np.arange(-radius, radius + 1)
    samples = np.arange(-radius - radius % 2, radius + 2, 2)

    def covariance(first: NDArray[np.int64], second: NDArray[np.int64]) -> NDArray[np.float64]:
        # The constant stands for the signal's mean, and makes the weights sum to 1.
        return np.asarray(np.exp(-(np.subtract.outer(first, second) ** 2) / (2 * variance)) + 1e6)

    even, odd = (
        np.linalg.solve(covariance(samples, samples), covariance(samples, pixels + phase) @ weights)
        for phase in (0, 1)
    )
    return tuple(even.astype(np.float32)), tuple(odd.astype(np.float32))


@kernel(fastmath=True)
def sample_gradients(smooth: Floats, gain: np.float32, margin: int, out: Floats) -> None:
    """Sobel x and y times `gain`, and the value, at the even pixels of `smooth`, which has a 1-pixel rim.

    `out` is (rows, 3, columns); its first `margin` rows and columns, and any left over, repeat the edge.
    """
    height, width = (smooth.shape[0] - 1) // 2, (smooth.shape[1] - 1) // 2
    for row in range(out.shape[0]):
        y = 2 * min(max(row - margin, 0), height - 1)
        above, middle, below = smooth[y], smooth[y + 1], smooth[y + 2]
        gx, gy, value = out[row, 0, margin:], out[row, 1, margin:], out[row, 2, margin:]
        for i in range(width):
            x = 2 * i
            falling, rising = below[x + 2] - above[x], above[x + 2] - below[x]
            across, down = middle[x + 2] - middle[x], below[x + 1] - above[x + 1]
            gx[i] = gain * (falling + rising + across + across)
            gy[i] = gain * (falling - rising + down + down)
            value[i] = middle[x + 1]
        for channel in range(3):
            line = out[row, channel]
            for i in range(margin):
                line[i] = line[margin]
            for i in range(margin + width, len(line)):
                line[i] = line[margin + width - 1]


@kernel(fastmath=True)
def outer_products(gradients: Floats, out: Floats) -> None:
    """(3, n) of x, y, t to (6, n) of xx, yy, tt, xy, xt, yt."""
    for i in range(gradients.shape[1]):
        gx, gy, gt = gradients[0, i], gradients[1, i], gradients[2, i]
        out[0, i], out[1, i], out[2, i] = gx * gx, gy * gy, gt * gt
        out[3, i], out[4, i], out[5, i] = gx * gy, gx * gt, gy * gt


@kernel(fastmath=True)
def _filter_both_phases(source: Floats, step: int, taps: Floats, size: Taps, count: int, out: Floats) -> None:
    """`size` is a tuple as long as the taps: its length is known at compile time, which unrolls them."""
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
def harris_response(tensor: Floats, spare: int, even: Taps, odd: Taps, k: np.float32, out: Floats) -> None:
    """det - k trace^3 into `out` (2h, 2w), from `tensor` (rows, 6, columns).

    The tensor's margin is `spare` samples wider than the taps need.
    """
    step, taps = tensor.shape[2], np.array((even, odd))
    flat, count = tensor.reshape(-1), 6 * step
    vertical = np.zeros((2, count + 16 * (len(even) + spare)), np.float32)
    smooth = np.empty((2, count), np.float32)
    for row in range(out.shape[0] // 2):
        _filter_both_phases(flat[(row + spare) * count :], count, taps, even, count, vertical)
        for phase in range(2):
            _filter_both_phases(vertical[phase, spare:], 1, taps, even, count, smooth)
            line, at_even, at_odd = out[2 * row + phase], smooth[0], smooth[1]
            for i in range(len(line) // 2):
                line[2 * i] = _response(at_even, i, step, k)
                line[2 * i + 1] = _response(at_odd, i, step, k)


@kernel()
def local_maxima(
    before: Floats, now: Floats, after: Floats, threshold: np.float32, border: int, height: int, width: int
) -> NDArray[np.int64]:
    """(n, 2) rows and columns where `now` is above the threshold and all its 26 neighbours."""
    found = []
    peaks = np.zeros((width + 7) // 8 * 8, np.uint8)
    words = peaks.view(np.uint64)
    for y in range(border, height - border):
        above, row, below = now[y - 1, border - 1 :], now[y, border - 1 :], now[y + 1, border - 1 :]
        for i in range(width - 2 * border):
            value = row[i + 1]
            across = (value > threshold) & (value > row[i]) & (value > row[i + 2])
            peaks[i] = across & (value > above[i + 1]) & (value > below[i + 1])
        for word in range(len(words)):
            if words[word]:
                for x in range(8 * word + border, 8 * word + border + 8):
                    if peaks[x - border] and _tops(before, now, after, y, x):
                        found.append(y * width + x)
    points = np.empty((len(found), 2), np.int64)
    for index, place in enumerate(found):
        points[index, 0], points[index, 1] = place // width, place % width
    return points


@kernel()
def _tops(before: Floats, now: Floats, after: Floats, y: int, x: int) -> bool:
    value = now[y, x]
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            if before[row, column] >= value or after[row, column] >= value or now[row, column] > value:
                return False
    return True
