"""The flow of Dense Trajectories, for the superpixel front end."""

import numpy as np
from numpy.typing import NDArray

from bench.vision.trajectories.flow import Farneback
from bench.vision.trajectories.planes import mirror_border, pixels, planes
from bench.vision.trajectories.pyramid import pyramid_levels

_COARSEST_SIDE = 20
_MOST_LEVELS = 12


class ArrivingFarneback:
    """Farneback's flow between frames of one size. Unlike DIS, it keeps the edges of what moves."""

    def __init__(self, width: int, height: int) -> None:
        self._farneback = Farneback(pyramid_levels(height, width, _COARSEST_SIDE, _MOST_LEVELS))
        self._earlier, self._later = self._farneback.new_terms(), self._farneback.new_terms()
        self._flows = self._farneback.new_flows()
        self._grey = planes(height, 1, width=width, dtype=np.uint8)
        self._is_first = True

    def __call__(self, grey: NDArray[np.uint8]) -> NDArray[np.float32]:
        """(height, width, 2): the step in pixels that brought each pixel here; zero in the first frame."""
        height, width = grey.shape
        pixels(self._grey[:, 0], width)[:] = grey
        mirror_border(self._grey, 0, height, width)
        self._earlier, self._later = self._later, self._earlier
        self._farneback.expand(self._grey, self._later)
        if self._is_first:
            self._is_first = False
            return np.zeros((height, width, 2), np.float32)
        self._farneback.flow(self._later, self._earlier, self._flows)
        backward = pixels(self._flows[0][:height], width)
        return np.ascontiguousarray(-backward.transpose(0, 2, 1))
