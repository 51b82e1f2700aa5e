"""HOG and HOF of a space-time patch, from gradients and flow at the even pixels of a level."""

import numpy as np
from numpy.typing import NDArray

from bench.core.jit import kernel
from bench.vision.stip.gradients import Floats, Integers

HOG_SIZE, HOF_SIZE = 72, 90
_TAN_22_5 = np.float32(np.tan(np.pi / 8))


def cell_edges(size: float, n_cells: int) -> Integers:
    """Offsets from the patch's centre. A cell holds both its edges, as in the original."""
    return np.floor(np.linspace(-size / 2, size / 2, n_cells + 1) + 1e-9).astype(np.int64)


@kernel()
def flow_bins(
    sampled: Floats, first: int, gain: np.float32, still: np.float32, bins: NDArray[np.uint8]
) -> None:
    """Lucas-Kanade flow as 0 for no motion, or 1 to 4 for its quadrant, clockwise on screen from +x.

    `sampled` is from `sample_gradients`, with gradients `gain` times their true size. `bins` (rows, frames,
    columns) gets the flow into each frame from `first` on, except in its outermost rows and columns.
    """
    terms, start = np.empty((5, bins[0, first:].size), np.float32), (first - 1) * bins.shape[2]
    for row in range(1, len(bins) - 1):
        _flow_terms(sampled[row - 1 :].reshape(-1)[start:], bins.shape[1:], gain, terms)
        _solve_flow(terms, still, bins[row, first:].reshape(-1))


@kernel(fastmath=True)
def _flow_terms(sampled: Floats, shape: tuple[int, ...], gain: np.float32, out: Floats) -> None:
    """The products that Lucas-Kanade needs, summed over three rows. `shape` is their frames and columns."""
    frame, channel = shape[1], shape[0] * shape[1]
    for i in range(out.shape[1]):
        xx = yy = xy = xt = yt = np.float32(0)
        for row in range(3):
            at = i + 3 * row * channel
            gx, gy = sampled[np.uint64(at)], sampled[np.uint64(at + channel)]
            gt = gain * (sampled[np.uint64(at + 2 * channel)] - sampled[np.uint64(at + 2 * channel + frame)])
            xx, yy, xy, xt, yt = xx + gx * gx, yy + gy * gy, xy + gx * gy, xt + gx * gt, yt + gy * gt
        out[0, i], out[1, i], out[2, i], out[3, i], out[4, i] = xx, yy, xy, xt, yt


@kernel(fastmath=True, inline="always")
def _three(terms: Floats, term: int, i: int) -> np.float32:
    return np.float32(terms[term, i] + terms[term, i + 1] + terms[term, i + 2])


@kernel(fastmath=True)
def _solve_flow(terms: Floats, still: np.float32, bins: NDArray[np.uint8]) -> None:
    for i in range(len(bins) - 2):
        xx, yy, xy = _three(terms, 0, i), _three(terms, 1, i), _three(terms, 2, i)
        xt, yt = _three(terms, 3, i), _three(terms, 4, i)
        # u and v are the flow times the determinant, which is never negative.
        determinant, u, v = xx * yy - xy * xy, yy * xt - xy * yt, xx * yt - xy * xt
        moving = (determinant > 0) & (np.sqrt(u * u + v * v) > still * determinant)
        bins[i + 1] = moving * (1 + 2 * (v < 0) + ((u < 0) != (v < 0)))


@kernel(fastmath=True)
def describe(
    gradients: Floats, flow: NDArray[np.uint8], delay: int, frames: Integers, patches: Integers, out: Floats
) -> None:
    """Each patch's 72 + 90 values, ordered by x cell, y cell, time cell and bin; each cell sums to 1.

    gradients   (rows, 3, frames, columns); their frames come `delay` later in `flow` (rows, frames, columns)
    frames      (n, 3) the cells' edges in time
    patches     (n, 2, 4) their edges down and across, in pixels from the first sample
    """
    for point in range(len(out)):
        rows, columns = patches[point, 0], patches[point, 1]
        first = columns[0] // 2
        sums = np.empty((9, (columns[3] + 1) // 2 - first + 1), np.float32)
        for t_cell in range(2):
            for y_cell in range(3):
                sums[:] = 0
                for y in range(rows[y_cell] // 2, (rows[y_cell + 1] + 1) // 2 + 1):
                    weight = _coverage(y, rows[y_cell], rows[y_cell + 1])
                    for t in range(frames[point, t_cell], frames[point, t_cell + 1] + 1):
                        _add_line(gradients, flow, delay, t, y, first, weight, sums)
                for x_cell in range(3):
                    cell = (x_cell * 3 + y_cell) * 2 + t_cell
                    left, right = columns[x_cell], columns[x_cell + 1]
                    _normalised_cell(sums[:4], first, left, right, out[point, 4 * cell :])
                    _normalised_cell(sums[4:], first, left, right, out[point, HOG_SIZE + 5 * cell :])


@kernel(fastmath=True, inline="always")
def _add_line(
    gradients: Floats,
    flow: NDArray[np.uint8],
    delay: int,
    t: int,
    y: int,
    first: int,
    weight: np.float32,
    sums: Floats,
) -> None:
    nothing = np.float32(0)
    for i in range(sums.shape[1]):
        x = np.uint64(first + i)
        gx, gy, direction = gradients[y, 0, t, x], gradients[y, 1, t, x], flow[y, t + delay, x]
        size = weight * np.sqrt(gx * gx + gy * gy)
        level, upright = abs(gy) <= _TAN_22_5 * abs(gx), abs(gx) < _TAN_22_5 * abs(gy)
        slanted = nothing if level | upright else size
        sums[0, i] += size if level else nothing
        sums[1, i] += slanted if gx * gy > 0 else nothing
        sums[2, i] += size if upright else nothing
        sums[3, i] += nothing if gx * gy > 0 else slanted
        for flow_bin in range(5):
            sums[4 + flow_bin, i] += weight if direction == flow_bin else nothing


@kernel(fastmath=True)
def _coverage(sample: int, first: int, last: int) -> np.float32:
    """How many of the pixels `first` to `last` a sample stands for: its own, and half of each neighbour."""
    pixel = 2 * sample
    return np.float32(
        (first <= pixel <= last) + 0.5 * (first <= pixel - 1 <= last) + 0.5 * (first <= pixel + 1 <= last)
    )


@kernel(fastmath=True)
def _normalised_cell(sums: Floats, first: int, left: int, right: int, out: Floats) -> None:
    total = 0.0
    for index in range(len(sums)):
        out[index] = 0
        for x in range(left // 2, (right + 1) // 2 + 1):
            out[index] += _coverage(x, left, right) * sums[index, x - first]
        total += out[index]
    for index in range(len(sums)):
        out[index] = out[index] / total if total > 0 else 0
