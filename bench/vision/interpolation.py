"""Pictures between two frames of a video, made by moving pixels along the optical flow."""

from collections.abc import Callable

import cv2
import numpy as np
from numpy.typing import NDArray

_LEAST_SIDE = 32
"""OpenCV's DIS flow needs room for its patches on several scales."""


def in_between(earlier: NDArray[np.uint8], later: NDArray[np.uint8]) -> Callable[[float], NDArray[np.uint8]]:
    """A function from a share of the time between two RGB frames, 0 to 1, to the picture at that time.

    Each pixel is taken to move evenly. Where it lies in either frame is estimated from the flow in both
    directions, and the two warped frames are blended by their nearness in time.
    """
    forward, backward = _flow(earlier, later), _flow(later, earlier)
    height, width = earlier.shape[:2]
    grid = np.dstack(np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32)))

    def warped(frame: NDArray[np.uint8], offsets: NDArray[np.floating]) -> cv2.typing.MatLike:
        return cv2.remap(frame, grid + offsets, np.empty(0), cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)

    def picture(share: float) -> NDArray[np.uint8]:
        motion = (1 - share) * forward - share * backward
        before, after = warped(earlier, -share * motion), warped(later, (1 - share) * motion)
        return np.asarray(cv2.addWeighted(before, 1 - share, after, share, 0), np.uint8)

    return picture


def _flow(source: NDArray[np.uint8], target: NDArray[np.uint8]) -> NDArray[np.float32]:
    """(height, width, 2): how far each pixel of `source` moves, by DIS flow (Kroeger et al.)."""
    height, width = source.shape[:2]
    margins = [(0, max(_LEAST_SIDE - side, 0)) for side in (height, width)]
    first, second = (
        np.pad(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), margins, "edge") for rgb in (source, target)
    )
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    return np.asarray(dis.calc(first, second, None))[:height, :width]  # type: ignore[call-overload]
