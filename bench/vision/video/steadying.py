"""Taking the sway of a hand-held camera out of a video, so that every frame has the view of the first."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.vision.regions import area
from bench.vision.video.change import Picture, replaced

_CORNERS, _SPACING = 150, 14
_STILL, _FITS = 0.6, 1.0
"""The errors in pixels up to which a corner has not moved, and has moved with the camera."""

_LEAST_WITNESSES = 20
_FARTHEST = 0.25
"""How far the view may turn, as a share of its width or height."""

_OTHER_SCENE = 0.75
"""A frame of which this share is replaced shows another scene."""


@dataclass(frozen=True, eq=False)
class Motions:
    """For each frame, the homography (3, 3) from the first frame to it, on pictures of side 1.

    A camera that stands still has none at all.
    """

    matrices: NDArray[np.float32]

    def steadied(self, images: Iterable[NDArray[Any]]) -> Iterator[NDArray[Any]]:
        """Colour or depth images in the first frame's view. What the camera has turned from is as it was."""
        if not len(self.matrices):
            yield from images
            return
        first = None
        for image, matrix in zip(images, self.matrices, strict=True):
            first = image if first is None else first
            yield steadied(image, matrix, first)

    def in_first_view(self, frame: int, points: NDArray[np.float64]) -> NDArray[np.float64]:
        """Where a frame's points (n, 2) lie in the first frame, on pictures of side 1."""
        if not len(self.matrices):
            return points
        return np.asarray(cv2.perspectiveTransform(points[None], np.linalg.inv(self.matrices[frame]))[0])


def steadied(image: NDArray[Any], matrix: NDArray[np.float32], first: NDArray[Any]) -> NDArray[Any]:
    if np.array_equal(matrix, np.eye(3)):
        return image
    scale = np.diag([image.shape[1], image.shape[0], 1.0])
    kind = cv2.INTER_LINEAR if image.ndim == 3 else cv2.INTER_NEAREST  # Depths are not blended.
    return cv2.warpPerspective(
        image,
        scale @ matrix @ np.linalg.inv(scale),
        image.shape[1::-1],
        first.copy(),
        kind | cv2.WARP_INVERSE_MAP,
        cv2.BORDER_TRANSPARENT,
    )


class Steadier:
    """Finds the camera's motion, frame by frame, from the corners of the first picture."""

    def __init__(self, first: Picture) -> None:
        self._first, self._grey = first, cv2.cvtColor(first, cv2.COLOR_RGB2GRAY)
        corners = cv2.goodFeaturesToTrack(self._grey, _CORNERS, 0.005, _SPACING)
        self._corners = np.zeros((0, 1, 2), np.float32) if corners is None else corners
        self._scale = np.diag([first.shape[1], first.shape[0], 1.0])
        self._latest = np.eye(3)
        self._matrices: list[NDArray[np.float32]] = []

    @property
    def motions(self) -> Motions:
        """Those of the frames so far."""
        matrices = np.array(self._matrices, np.float32)
        return Motions(matrices[:0] if (matrices == np.eye(3)).all() else matrices)

    def __call__(self, picture: Picture) -> Picture:
        """The next picture in the first one's view. One that cannot be brought there is refused."""
        if len(self._corners) >= _LEAST_WITNESSES:
            self._latest = self._homography(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))
        matrix = (np.linalg.inv(self._scale) @ self._latest @ self._scale).round(7).astype(np.float32)
        steady = steadied(picture, matrix, self._first)
        square = np.array([[[0, 0], [1, 0], [0, 1], [1, 1]]], np.float64)
        has_turned = np.abs(cv2.perspectiveTransform(square, matrix) - square).max() > _FARTHEST
        other = replaced(*(np.ascontiguousarray(image[::4, ::4]) for image in (self._first, steady)))
        if has_turned or area(other) > _OTHER_SCENE * other.size:
            raise BenchError(
                f"At frame {len(self._matrices)} the camera has moved too far from its first view, the light "
                "has changed too much, or the video fades or cuts to another scene. Trim the video to a part "
                "in which the camera and the light are steady, without any fade at its start or end. "
                "Or give masks from a tracker of your own (docs/tracking-tools.md)."
            )
        self._matrices.append(matrix)
        return steady

    def _homography(self, grey: NDArray[Any]) -> NDArray[Any]:
        """No motion, unless clearly more corners all over the picture agree on one."""
        guess = cv2.perspectiveTransform(self._corners, self._latest)
        found, is_found, _ = cv2.calcOpticalFlowPyrLK(
            self._grey,
            grey,
            self._corners,
            guess,
            winSize=(15, 15),
            maxLevel=2,
            flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
        )
        before, after = self._corners[is_found == 1], found[is_found == 1]
        n_still = area(np.linalg.norm(after - before, axis=1) < _STILL)
        if n_still > len(self._corners) / 3:
            return np.eye(3)
        if len(before) >= _LEAST_WITNESSES:
            matrix, fits = cv2.findHomography(before, after, cv2.RANSAC, _FITS, maxIters=200)
            witnesses = before[fits.ravel() == 1] if matrix is not None else before[:0]
            is_agreed = len(witnesses) >= max(_LEAST_WITNESSES, 2 * n_still)
            if is_agreed and (np.ptp(witnesses, axis=0) > np.array(grey.shape[::-1]) / 2).all():
                return np.asarray(matrix)
        return np.eye(3) if n_still >= _LEAST_WITNESSES else self._latest
