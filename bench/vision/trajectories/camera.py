"""The camera's motion between two frames, as a homography, and its removal (Wang and Schmid 2013)."""

from collections.abc import Mapping

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from bench.core.errors import BenchError
from bench.vision.trajectories.corners import Corners
from bench.vision.trajectories.matches import (
    find_keypoints,
    flow_matches,
    keypoint_matches,
    strongest_corners,
)
from bench.vision.trajectories.planes import Bytes, Floats, pixel_kernel

Doubles = NDArray[np.float64]

_LEAST_MATCHES, _LEAST_INLIERS, _INLIER_PX = 50, 25, 1.0
_BORDER_PX = 5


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


def fit_homography(earlier: Floats, later: Floats) -> Doubles:
    """From `earlier` points to `later` ones by RANSAC, or the identity if too few agree.

    OpenCV seeds RANSAC afresh in every call, so equal points give equal results.
    """
    if len(earlier) > _LEAST_MATCHES:
        homography, inliers = cv2.findHomography(earlier, later, cv2.RANSAC, _INLIER_PX)
        if homography is not None and np.count_nonzero(inliers) > _LEAST_INLIERS:
            return np.asarray(homography, np.float64)
    return np.eye(3)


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
    """What one frame offers for matching. `image` must outlive it; `corners` need not."""

    def __init__(self, image: Bytes, corners: Corners, people: Doubles | None) -> None:
        height, width = image.shape
        mask = background_mask(height, width, people)
        self.image = image
        self._keypoints = find_keypoints(image, mask)
        self._corners = strongest_corners(corners.strength, corners.strongest, width, mask)

    def motion_to(self, later: "View", flow: Floats) -> Doubles:
        """The homography to the next frame, given the full-size flow to it."""
        matches = keypoint_matches(self._keypoints, later._keypoints), flow_matches(self._corners, flow)
        return fit_homography(*(np.concatenate(side) for side in zip(*matches, strict=True)))
