"""Dense optical flow for the superpixel front end."""

import cv2
import numpy as np
from numpy.typing import NDArray

_FINEST_PIXELS = 160 * 120


class ArrivingFlow:
    """DIS flow (Kroeger et al.) between frames of one size, estimated at about 160 x 120 and enlarged."""

    def __init__(self, width: int, height: int) -> None:
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._size = width, height
        self._shrink = max((width * height / _FINEST_PIXELS) ** 0.5, 1.0)
        self._dis.setFinestScale(0)
        self._earlier: NDArray[np.uint8] | None = None

    def __call__(self, grey: NDArray[np.uint8]) -> NDArray[np.float32]:
        """(height, width, 2): the step in pixels that brought each pixel here; zero in the first frame."""
        width, height = self._size
        size = max(round(width / self._shrink), 32), max(round(height / self._shrink), 32)
        small = np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA), dtype=np.uint8)
        earlier, self._earlier = self._earlier, small
        if earlier is None:
            return np.zeros((height, width, 2), np.float32)
        backward = self._dis.calc(small, earlier, None)  # type: ignore[call-overload]
        forward = cv2.multiply(backward, (-width / size[0], -height / size[1], 0, 0))
        return np.asarray(cv2.resize(forward, self._size, interpolation=cv2.INTER_LINEAR), dtype=np.float32)
