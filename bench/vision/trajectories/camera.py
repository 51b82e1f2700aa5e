"""The camera's motion between two frames, as a homography, and its removal (Wang and Schmid 2013).

It is fitted to two kinds of point matches: corners that look alike, and corners moved by the flow.
"""

from collections.abc import Mapping
from functools import reduce

import cv2
import numpy as np
from numba import types
from numpy.typing import ArrayLike, NDArray

from bench.core.errors import BenchError
from bench.vision.trajectories import orb
from bench.vision.trajectories.corners import Corners
from bench.vision.trajectories.homography import Doubles, fit_homography
from bench.vision.trajectories.keypoints import describe_corners, keypoint_matches
from bench.vision.trajectories.lanes import LANES, Array, Value, lanewise, maximum
from bench.vision.trajectories.planes import MARGIN, Bytes, Floats, Integers, pixel_kernel, pixels
from bench.vision.trajectories.settings import Matcher

_MOST_CORNERS, _CORNER_QUALITY, _CORNER_DISTANCE_PX = 1000, 0.001, 3
_BORDER_PX = 5


@lanewise(types.int64)
def _peak_lanes(strength: Array, y: Value, x: Value, least: Value) -> Value:
    around = [strength[y + down, 0, x + right] for down in (-1, 0, 1) for right in (-1, 0, 1)]
    return ((around[4] >= reduce(maximum, around)) & (around[4] > least)).bits()


@lanewise(types.int64)
def _lowest_bit(bits: Value) -> Value:
    return ((bits ^ (bits - 1)).bit_count()) - 1


@pixel_kernel
def _peaks(strength: Floats, width: int, least: np.float32, keys: NDArray[np.uint32], values: Floats) -> int:
    """List the 3x3 maxima off the border. `keys` and `values` are views of one (n, 2) array."""
    count = 0
    for y in range(1, len(strength) - 1):
        for x in range(0, width, LANES):
            lanes = _peak_lanes(strength, y, MARGIN + x, least)
            while lanes:
                column = x + _lowest_bit(lanes)
                lanes &= lanes - 1
                if 0 < column < width - 1:
                    keys[count, 0], values[count, 1] = y * width + column, strength[y, 0, MARGIN + column]
                    count += 1
    return count


@pixel_kernel
def _spread_out(places: NDArray[np.uint32], width: int, near: NDArray[np.bool_], corners: Integers) -> int:
    """Fill `corners` with those of `places` that are not near an earlier one. `near` has a border of 2."""
    count, reach = 0, _CORNER_DISTANCE_PX - 1
    for place in places:
        y, x = np.int64(place) // width, np.int64(place) % width
        if near[y + reach, x + reach]:
            continue
        corners[count, 0], corners[count, 1] = x, y
        count += 1
        if count == len(corners):
            break
        for row in range(y, y + 2 * reach + 1):
            for column in range(x, x + 2 * reach + 1):
                near[row, column] = True
    return count


def strongest_corners(strength: Floats, strongest: float, width: int, mask: Bytes | None) -> Integers:
    """Shi and Tomasi's corners (n, 2) as x and y, strongest first, from the strength used for seeding."""
    if mask is not None:
        strongest = pixels(strength[:, 0], width).max(where=mask > 0, initial=0)
    # Positive floats order as their bits do, so one integer sort ranks by strength, then by place.
    peaks = np.empty((len(strength) * width, 2), np.uint32)
    count = _peaks(strength, width, np.float32(strongest * _CORNER_QUALITY), peaks, peaks.view(np.float32))
    places = np.sort(peaks[:count].view("<u8").ravel())[::-1].astype(np.uint32)
    if mask is not None:
        places = places[mask.ravel()[places] > 0]
    border = 2 * (_CORNER_DISTANCE_PX - 1)
    near = np.zeros((len(strength) + border, width + border), np.bool_)
    corners = np.empty((_MOST_CORNERS, 2), np.int64)
    return corners[: _spread_out(places, width, near, corners)]


def checked_boxes(people: Mapping[int, ArrayLike]) -> dict[int, Doubles]:
    """Each frame's boxes as (n, 4)."""
    if not isinstance(people, Mapping):
        raise BenchError("person boxes must be a mapping from frame numbers to boxes")
    checked = {}
    for frame, given in people.items():
        remedy = f"person boxes of frame {frame!r}: give a frame number rows of left, top, right and bottom"
        try:
            boxes = np.array(given, np.float64, ndmin=2)
        except (TypeError, ValueError) as error:
            raise BenchError(remedy) from error
        if not isinstance(frame, int | np.integer) or (boxes.size and boxes.shape[1:] != (4,)):
            raise BenchError(remedy)
        boxes = boxes.reshape(-1, 4)
        if not np.isfinite(boxes).all() or (boxes[:, 2:] < boxes[:, :2]).any():
            raise BenchError(f"{remedy}, finite and in that order (not width and height)")
        checked[int(frame)] = boxes
    return checked


def background_mask(height: int, width: int, boxes: Doubles | None) -> Bytes | None:
    """255 outside the boxes, which include their edges; None without any."""
    if boxes is None or not len(boxes):
        return None
    mask = np.full((height, width), 255, np.uint8)
    corners = np.hstack([np.ceil(boxes[:, :2]), np.floor(boxes[:, 2:]) + 1])
    for left, top, right, bottom in corners.clip(0, max(height, width)).astype(int):
        mask[top:bottom, left:right] = 0
    return mask


@pixel_kernel
def _fill_unseen(earlier: Bytes, homography: Doubles, warped: Bytes) -> None:
    """Copy the pixels whose source is near or past the border. In a row they run in from the two ends."""
    height, width = warped.shape
    for y in range(height):
        for start, direction in ((0, 1), (width - 1, -1)):
            x = start
            while 0 <= x < width:
                depth = homography[2, 0] * x + homography[2, 1] * y + homography[2, 2]
                to_x = (homography[0, 0] * x + homography[0, 1] * y + homography[0, 2]) / depth
                to_y = (homography[1, 0] * x + homography[1, 1] * y + homography[1, 2]) / depth
                if _BORDER_PX < to_x < width - 1 - _BORDER_PX and _BORDER_PX < to_y < height - 1 - _BORDER_PX:
                    break
                warped[y, x] = earlier[y, x]
                x += direction


def warp_back(earlier: Bytes, later: Bytes, homography: Doubles, warped: Bytes) -> None:
    """Fill `warped` with `later` as the camera of `earlier` would have seen it."""
    cv2.warpPerspective(later, homography, later.shape[::-1], warped, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
    _fill_unseen(earlier, homography, warped)


class View:
    """What one frame offers for matching. `grey` must outlive it; `corners` need not."""

    def __init__(
        self, grey: Bytes, width: int, corners: Corners, people: Doubles | None, matcher: Matcher
    ) -> None:
        mask = background_mask(len(grey), width, people)
        self.image = pixels(grey[:, 0], width)
        self._corners = strongest_corners(corners.strength, corners.strongest, width, mask)
        if matcher == "orb":
            self._keypoints, self._fit = orb.find_keypoints(self.image, mask), orb.fit_homography
        else:
            self._keypoints = describe_corners(grey, corners.strength, width, self._corners)
            self._fit = fit_homography

    def motion_to(self, later: "View", flow: Floats) -> Doubles:
        """The homography to the next frame, given the full-size flow to it."""
        before, after = keypoint_matches(self._keypoints, later._keypoints)
        corners = self._corners.astype(np.float32)
        moved = corners + flow[self._corners[:, 1], :, MARGIN + self._corners[:, 0]]
        return self._fit(np.concatenate([before, corners]), np.concatenate([after, moved]))
