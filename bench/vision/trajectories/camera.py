"""The camera's motion between two frames, as a homography, and its removal (Wang and Schmid 2013)."""

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.core.jit import kernel
from bench.vision.trajectories.corners import Corners
from bench.vision.trajectories.planes import MARGIN, Bytes, Floats, pixels

_MOST_CORNERS, _CORNER_QUALITY, _CORNER_DISTANCE = 1000, 0.001, 3
_KEYPOINTS, _SEARCH_PX = 500, 25
_LEAST_MATCHES, _LEAST_INLIERS, _INLIER_PX = 50, 25, 1.0
_BORDER_PX = 5


class Stabiliser:
    def __init__(self, height: int, width: int) -> None:
        self._width = width
        self._orb = cv2.ORB.create(_KEYPOINTS)
        self._before = None

    def __call__(self, earlier, later, corners, flow, mask, out):
        earlier, later, out = (pixels(each[:, 0], self._width) for each in (earlier, later, out))
        found = cv2.goodFeaturesToTrack(earlier, _MOST_CORNERS, _CORNER_QUALITY, _CORNER_DISTANCE, mask=mask)
        homography = np.eye(3)
        if found is not None and len(found) > _LEAST_MATCHES:
            points = found[:, 0] if found.ndim == 3 else found
            x, y = points.astype(int).T
            fitted, inliers = cv2.findHomography(
                points, points + flow[y, :, MARGIN + x], cv2.RANSAC, _INLIER_PX
            )
            if fitted is not None and inliers.sum() > _LEAST_INLIERS:
                homography = fitted
        _warp(earlier, later, homography, out)


@kernel()
def _warp(earlier: Bytes, later: Bytes, h: NDArray[np.float64], out: Bytes) -> None:
    height, width = later.shape
    for y in range(height):
        for x in range(width):
            w = h[2, 0] * x + h[2, 1] * y + h[2, 2]
            u, v = (h[0, 0] * x + h[0, 1] * y + h[0, 2]) / w, (h[1, 0] * x + h[1, 1] * y + h[1, 2]) / w
            if _BORDER_PX < u < width - 1 - _BORDER_PX and _BORDER_PX < v < height - 1 - _BORDER_PX:
                (i, a), (j, b) = divmod(round(u * 32), 32), divmod(round(v * 32), 32)
                top = later[j, i] * (32 - a) + later[j, i + 1] * a
                bottom = later[j + 1, i] * (32 - a) + later[j + 1, i + 1] * a
                out[y, x] = (top * (32 - b) + bottom * b + 512) >> 10
            else:
                out[y, x] = earlier[y, x]
