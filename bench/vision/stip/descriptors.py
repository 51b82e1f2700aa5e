"""HOG and HOF of a space-time patch, from gradients and flow at the even pixels of a level."""

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.core.jit import kernel
from bench.vision.stip.harris import Floats

HOG_SIZE, HOF_SIZE = 72, 90
_TAN_22_5 = np.float32(np.tan(np.pi / 8))
_FLOW_WINDOW = (3, 3)


def cell_edges(size: float, n_cells: int) -> NDArray[np.int64]:
    """Offsets from the patch's centre. A cell holds both its edges, as in the original."""
    return np.floor(np.linspace(-size / 2, size / 2, n_cells + 1) + 1e-9).astype(np.int64)


def flow_bins(earlier: Floats, later: Floats, gain: float, still_flow: float) -> NDArray[np.uint8]:
    """Lucas-Kanade flow as 0 for no motion, or 1 to 4 for its quadrant, clockwise on screen from +x.

    The frames are as `sample_gradients` gives them, with gradients `gain` times their true size.
    """
    terms = np.empty((5, earlier.shape[0], earlier.shape[2]), np.float32)
    _flow_terms(earlier, later, np.float32(gain), terms)
    for plane in terms:
        cv2.boxFilter(plane, -1, _FLOW_WINDOW, plane, normalize=False)
    return _solve_flow(terms.reshape(5, -1), np.float32(still_flow)).reshape(terms.shape[1:])


@kernel(fastmath=True)
def _flow_terms(earlier: Floats, later: Floats, gain: np.float32, out: Floats) -> None:
    for y in range(earlier.shape[0]):
        for x in range(earlier.shape[2]):
            gx, gy, gt = earlier[y, 0, x], earlier[y, 1, x], gain * (earlier[y, 2, x] - later[y, 2, x])
            out[0, y, x], out[1, y, x], out[2, y, x] = gx * gx, gy * gy, gx * gy
            out[3, y, x], out[4, y, x] = gx * gt, gy * gt


@kernel(fastmath=True)
def _solve_flow(terms: Floats, still_flow: np.float32) -> NDArray[np.uint8]:
    bins = np.empty(terms.shape[1], np.uint8)
    for i in range(len(bins)):
        xx, yy, xy, xt, yt = terms[0, i], terms[1, i], terms[2, i], terms[3, i], terms[4, i]
        # u and v are the flow times the determinant, which is never negative.
        determinant, u, v = xx * yy - xy * xy, yy * xt - xy * yt, xx * yt - xy * xt
        moving = (determinant > 0) & (np.sqrt(u * u + v * v) > still_flow * determinant)
        bins[i] = moving * (1 + 2 * (v < 0) + ((u < 0) != (v < 0)))
    return bins


@kernel(fastmath=True)
def describe(
    gradients: Floats,
    flow: NDArray[np.uint8],
    margin: int,
    frames: NDArray[np.int64],
    rows: NDArray[np.int64],
    columns: NDArray[np.int64],
    out: Floats,
) -> None:
    """One patch's 72 + 90 values, ordered by x cell, y cell, time cell and bin; each cell sums to 1.

    gradients   (rows, 3, frames, columns) and `flow` (frames, rows, columns), after `margin` samples
    frames      the cells' edges in those arrays; `rows` and `columns` are edges in pixels of the level
    """
    first = columns[0] // 2
    count = (columns[3] + 1) // 2 - first + 1
    sums = np.empty((9, count), np.float32)
    for t_cell in range(2):
        for y_cell in range(3):
            sums[:] = 0
            for y in range(rows[y_cell] // 2, (rows[y_cell + 1] + 1) // 2 + 1):
                weight = _coverage(y, rows[y_cell], rows[y_cell + 1])
                for t in range(frames[t_cell], frames[t_cell + 1] + 1):
                    _add_line(gradients, flow, t, y + margin, first + margin, weight, sums)
            for x_cell in range(3):
                cell = (x_cell * 3 + y_cell) * 2 + t_cell
                left, right = columns[x_cell], columns[x_cell + 1]
                _normalised_cell(sums[:4], first, left, right, out[4 * cell : 4 * cell + 4])
                _normalised_cell(sums[4:], first, left, right, out[HOG_SIZE + 5 * cell :])


@kernel(fastmath=True, inline="always")
def _add_line(
    gradients: Floats, flow: NDArray[np.uint8], t: int, y: int, first: int, weight: np.float32, sums: Floats
) -> None:
    nothing = np.float32(0)
    for i in range(sums.shape[1]):
        x = np.uint64(first + i)
        gx, gy, direction = gradients[y, 0, t, x], gradients[y, 1, t, x], flow[t, y, x]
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
