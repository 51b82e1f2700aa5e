"""Matches between two frames' corners, by binary descriptors in the manner of BRIEF (Calonder et al. 2010).

Consecutive frames hardly differ in scale or orientation, so the descriptors have one size and are upright.
"""

from typing import NamedTuple

import numpy as np
from numba import types
from numpy.typing import NDArray

from bench.core.jit import kernel
from bench.vision.trajectories.lanes import LANES, Array, Value, lanewise
from bench.vision.trajectories.planes import MARGIN, Bytes, Floats, Integers, inlined_kernel, pixel_kernel

MOST_KEYPOINTS, _QUALITY = 500, 0.01
_SEARCH_PX = 25
_SIDE = LANES
_PARTNERS = tuple((5 * index + 7) % _SIDE for index in range(_SIDE))
"""The row or column of a patch with which each is compared: near for some, and far for others."""


class Keypoints(NamedTuple):
    """Positions (n, 2) and 256-bit descriptors (n, 4)."""

    points: Floats
    descriptors: NDArray[np.uint64]


@lanewise(types.int64)
def _brighter(grey: Array, top: Value, left: Value, row: Value, partner: Value) -> Value:
    return (grey[top + row, 0, left] > grey[top + partner, 0, left].shuffled(_PARTNERS)).bits()


@inlined_kernel
def _summit(before: np.float32, peak: np.float32, after: np.float32) -> float:
    """How far from the middle of three values their parabola peaks."""
    return float((after - before) / (2 * max(float(2 * peak - before - after), 1e-6)))


@pixel_kernel
def _describe(
    grey: Bytes, strength: Floats, corners: Integers, points: Floats, descriptors: NDArray[np.uint16]
) -> None:
    for corner in range(len(corners)):
        x, y = MARGIN + corners[corner, 0], corners[corner, 1]
        peak = strength[y, 0, x]
        points[corner, 0] = x - MARGIN + _summit(strength[y, 0, x - 1], peak, strength[y, 0, x + 1])
        points[corner, 1] = y + _summit(strength[y - 1, 0, x], peak, strength[y + 1, 0, x])
        for row in range(_SIDE):
            descriptors[corner, row] = _brighter(grey, y - _SIDE // 2, x - _SIDE // 2, row, _PARTNERS[row])


def describe_corners(grey: Bytes, strength: Floats, width: int, corners: Integers) -> Keypoints:
    """Up to 500 of `corners` (n, 2), which come strongest first: those that are strong and off the border."""
    (x, y), reach = corners.T, _SIDE // 2
    peaks = strength[y, 0, MARGIN + x]
    is_inside = (x >= reach) & (x <= width - reach) & (y >= reach) & (y <= len(grey) - reach)
    corners = corners[is_inside & (peaks > _QUALITY * peaks.max(initial=0))][:MOST_KEYPOINTS]
    points, descriptors = np.empty(corners.shape, np.float32), np.empty((len(corners), _SIDE), np.uint16)
    _describe(grey, strength, corners, points, descriptors)
    return Keypoints(points, descriptors.view(np.uint64))


@lanewise(types.int64)
def _hamming(first: Array, row: Value, second: Array, other_row: Value) -> Value:
    return (first.read((row, 0), 4) ^ second.read((other_row, 0), 4)).bit_count().total()


@kernel()
def _nearest(
    others: Floats, other_descriptors: NDArray[np.uint64], points: Floats, descriptors: NDArray[np.uint64]
) -> Integers:
    """Each point's partner among the `others`, which are sorted by y, or -1."""
    partners, count = np.empty(len(points), np.int64), len(others)
    firsts = np.searchsorted(others[:, 1], points[:, 1] - np.float32(_SEARCH_PX), side="right")
    for point in range(len(points)):
        x, y = points[point, 0], points[point, 1]
        # A distance and an index in one number, so that choosing the best takes no branch.
        best = none = 1 << 62
        for other in range(firsts[point], count):
            if others[other, 1] >= y + _SEARCH_PX:
                break
            rank = _hamming(descriptors, point, other_descriptors, other) * count + other
            best = min(best, rank + none * (abs(others[other, 0] - x) >= _SEARCH_PX))
        partners[point] = best % count if best < none else -1
    return partners


def keypoint_matches(earlier: Keypoints, later: Keypoints) -> tuple[Floats, Floats]:
    """Each later point and the most similar earlier one within 25 pixels on both axes, the earlier first."""
    order = np.argsort(earlier.points[:, 1], kind="stable")
    partners = _nearest(earlier.points[order], earlier.descriptors[order], *later)
    return earlier.points[order[partners[partners >= 0]]], later.points[partners >= 0]
