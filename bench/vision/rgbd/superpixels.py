"""SEEDS superpixels, and sums and pair counts over label maps."""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.jit import kernel

_SMOOTHNESS_PRIOR = 2
_COLOUR_BINS = 5


class Pairs(NamedTuple):
    """Pairs of labels, and the number of pixels behind each."""

    first: NDArray[np.int32]
    second: NDArray[np.int32]
    pixels: NDArray[np.int32]


class Seeds:
    """Over-segments frames of one size into about `wanted` superpixels, numbered below `count`."""

    def __init__(self, width: int, height: int, wanted: int, iterations: int) -> None:
        if not hasattr(getattr(cv2, "ximgproc", None), "createSuperpixelSEEDS"):
            raise BenchError(
                f"OpenCV {cv2.__version__}, as installed, has no SEEDS superpixels. Another wheel, such as "
                "opencv-python, has probably replaced the one that has. Put it back with: "
                "pip install --force-reinstall --no-deps opencv-contrib-python-headless (with uv: uv pip)"
            )
        wanted = min(wanted, width * height // 36)
        side = (width * height / wanted) ** 0.5
        levels = 2 if side < 14 else 3
        self._seeds = cv2.ximgproc.createSuperpixelSEEDS(
            width, height, 3, wanted, levels, _SMOOTHNESS_PRIOR, _COLOUR_BINS, False
        )
        self._iterations = iterations
        self.count = int(self._seeds.getNumberOfSuperpixels())

    def __call__(self, colour: NDArray[np.uint8]) -> NDArray[np.int32]:
        self._seeds.iterate(colour, self._iterations)
        return np.array(self._seeds.getLabels(), dtype=np.int32)


@kernel(inline="always")
def _tally(table: NDArray[np.int32], head: NDArray[np.int32], used: int, a: int, b: int, add: int) -> int:
    """Add to the row (a, b, sum, next row of a) of `table`, and return the number of rows in use."""
    row = head[a]
    while row >= 0 and table[row, 1] != b:
        row = table[row, 3]
    if row >= 0:
        table[row, 2] += add
        return used
    table[used, 0], table[used, 1], table[used, 2], table[used, 3] = a, b, add, head[a]
    head[a] = used
    return used + 1


def _pairs(table: NDArray[np.int32]) -> Pairs:
    """No kernel makes the `Pairs`: numba crashes if Ctrl-C arrives while it returns a named tuple."""
    return Pairs(*np.ascontiguousarray(table[:, :3].T))


def neighbours(labels: NDArray[np.int32], count: int) -> Pairs:
    """Labels that share a border, the smaller first, and that border's length."""
    return _pairs(_tally_borders(labels, count))


@kernel()
def _tally_borders(labels: NDArray[np.int32], count: int) -> NDArray[np.int32]:
    height, width = labels.shape
    table = np.empty((min(2 * labels.size, count * count), 4), np.int32)
    head, used = np.full(count, -1, np.int32), 0
    for y in range(height):
        row, below = labels[y], labels[min(y + 1, height - 1)]
        for x in range(width):
            here, right = row[x], row[min(x + 1, width - 1)]
            if here != right:
                used = _tally(table, head, used, min(here, right), max(here, right), 1)
            if here != below[x]:
                used = _tally(table, head, used, min(here, below[x]), max(here, below[x]), 1)
    return table[:used]


def warped_overlap(
    labels: NDArray[np.int32], earlier: NDArray[np.int32], flow: NDArray[np.float32], count: int
) -> Pairs:
    """How many pixels of each label (`first`) came by `flow` from each `earlier` label (`second`).

    One pixel in four is looked at, and counts four times.
    """
    return _pairs(_tally_overlap(labels, earlier, flow, count))


@kernel()
def _tally_overlap(
    labels: NDArray[np.int32], earlier: NDArray[np.int32], flow: NDArray[np.float32], count: int
) -> NDArray[np.int32]:
    height, width = labels.shape
    table = np.empty((min(labels.size, count * count), 4), np.int32)
    head, used = np.full(count, -1, np.int32), 0
    for y in range(0, height, 2):
        for x in range(0, width, 2):
            from_x, from_y = x + 0.5 - flow[y, x, 0], y + 0.5 - flow[y, x, 1]
            if 0 <= from_x < width and 0 <= from_y < height:
                used = _tally(table, head, used, labels[y, x], earlier[int(from_y), int(from_x)], 4)
    return table[:used]


@kernel(fastmath=True)
def appearance_sums(
    labels: NDArray[np.int32],
    colour: NDArray[np.uint8],
    flow: NDArray[np.float32],
    change: NDArray[np.uint8],
    count: int,
) -> NDArray[np.float32]:
    """(count, 9): each label's pixels, and its sums of x, y, red, green, blue, flow (2) and `change`."""
    sums = np.zeros((count, 9), np.float32)
    for y in range(labels.shape[0]):
        x = 0
        while x < labels.shape[1]:
            label, start = labels[y, x], x
            red = green = blue = changed = 0
            across = down = np.float32(0)
            while x < labels.shape[1] and labels[y, x] == label:
                at = np.uint32(x)
                red, green, blue = red + colour[y, at, 0], green + colour[y, at, 1], blue + colour[y, at, 2]
                across, down = across + flow[y, at, 0], down + flow[y, at, 1]
                changed += change[y, at]
                x += 1
            run, row = x - start, sums[label]
            row[0] += run
            row[1] += run * (start + x - 1) / 2
            row[2] += run * y
            row[3] += red
            row[4] += green
            row[5] += blue
            row[6] += across
            row[7] += down
            row[8] += changed
    return sums


@kernel(fastmath=True)
def depth_sums(
    labels: NDArray[np.int32], depth_m: NDArray[np.float32], slope: NDArray[np.float64], count: int
) -> NDArray[np.float32]:
    """(count, 2, 2): the number and the summed depth of each label's valid pixels, low ones then raised.

    A pixel is raised if depth * (slope[0] * x + slope[1] * y + slope[2]) + slope[3] is positive.
    One pixel in four is looked at.
    """
    sums = np.zeros((count, 2, 2), np.float32)
    for y in range(0, labels.shape[0], 2):
        for x in range(0, labels.shape[1], 2):
            depth = depth_m[y, x]
            if depth > 0:
                raised = int(depth * (slope[0] * x + slope[1] * y + slope[2]) + slope[3] > 0)
                sums[labels[y, x], raised, 0] += 1
                sums[labels[y, x], raised, 1] += depth
    return sums
