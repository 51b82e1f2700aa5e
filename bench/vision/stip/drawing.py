"""Interest points drawn on their frames."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.vision.stip.points import points_between

_YELLOW = (255, 220, 0)


def draw_points(
    frames: Iterable[NDArray[np.uint8]], rows: NDArray[np.float32]
) -> Iterator[NDArray[np.uint8]]:
    """RGB frames with a circle of three sigma around each point, shown for the frames next to it too."""
    between = points_between(rows)
    for index, frame in enumerate(frames):
        canvas = frame.copy()
        for y, x, _, variance in between(index - 1, index + 2)[:, 4:8].tolist():
            cv2.circle(canvas, (round(x), round(y)), round(3 * variance**0.5), _YELLOW, 1, cv2.LINE_AA)
        yield canvas
