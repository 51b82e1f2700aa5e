"""One frame as the tracker sees it: what stands on the table, and where the camera sees empty space."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.core.scene import Intrinsics
from bench.vision.rgbd.plane import WorkSurface, back_project

_LOW = 0.028
_NOISE_SIGMAS = 5
_CLEARANCES = (0.006, 0.015)
_LINE = np.linspace(0, 1, 24)[:, None, None]


@dataclass(frozen=True, eq=False)
class View:
    """`clearance` is the least difference in depth that is no noise, as a share of the depth."""

    colour: NDArray[np.uint8]
    depth_m: NDArray[np.float32]
    superpixels: NDArray[np.int32]
    flow: NDArray[np.float32]
    camera: Intrinsics
    surface: WorkSurface
    clearance: float

    @cached_property
    def raised(self) -> NDArray[np.bool_]:
        """The pixels that are clear of the table."""
        a, b, c, d = self.surface.plane.tolist()
        y, x = (np.arange(side, dtype=np.float32) for side in self.depth_m.shape)
        across, down = a / self.camera.fx * (x - self.camera.cx), b / self.camera.fy * (y - self.camera.cy)
        slope = across + (down + c - self.clearance)[:, None]
        return np.asarray((self.depth_m * slope > -d) & (self.depth_m > 0))

    @cached_property
    def free_m(self) -> NDArray[np.float32]:
        """The depth up to which each pixel's ray is surely empty, even if an outline jitters by a pixel."""
        return np.asarray(cv2.erode(self.depth_m, np.ones((3, 3), np.uint8)) * (1 - 1.5 * self.clearance))

    def heights(self, points_m: NDArray[np.floating]) -> NDArray[np.float64]:
        """How far above the table points (n, 3) are, as shares of their depth."""
        return self.surface.height_m(points_m) / points_m[:, 2]

    def reach_table(self, points_m: NDArray[np.floating]) -> bool:
        """Whether the centres (n, 3) of a thing's pieces come so low that it lies on the table itself."""
        return bool(self.heights(points_m).min() < _LOW)

    def along(
        self, starts_m: NDArray[np.floating], ends_m: NDArray[np.floating]
    ) -> tuple[NDArray[np.intp], NDArray[np.floating]]:
        """The flat pixel indices and the depths, (steps, n) each, of straight lines between points (n, 3)."""
        line = starts_m + _LINE * (ends_m - starts_m)
        x, y, z = line[..., 0], line[..., 1], line[..., 2]
        columns = np.rint(x / z * self.camera.fx + self.camera.cx).astype(np.intp)
        rows = np.rint(y / z * self.camera.fy + self.camera.cy).astype(np.intp)
        return rows * self.depth_m.shape[1] + columns, z

    def sees_between(self, starts_m: NDArray[np.floating], ends_m: NDArray[np.floating]) -> NDArray[np.bool_]:
        """Whether the camera sees through each of those lines somewhere."""
        pixels, depth_m = self.along(starts_m, ends_m)
        return np.asarray(
            (self.depth_m.take(pixels, mode="clip") * (1 - 2 * self.clearance) > depth_m).any(0)
        )


def measured_clearance(depth_m: NDArray[np.float32], camera: Intrinsics, surface: WorkSurface) -> float:
    """A height that the table's noise and warping seldom reach, as a share of the depth."""
    y, x = np.nonzero(depth_m[::4, ::4])
    points = back_project(4 * x, 4 * y, depth_m[4 * y, 4 * x], camera)
    heights = np.abs(surface.height_m(points)) / points[:, 2]
    near = heights[heights < _CLEARANCES[1]]
    sigma = 1.48 * float(np.median(near)) if len(near) else 1.0
    return min(max(_NOISE_SIGMAS * sigma, _CLEARANCES[0]), _CLEARANCES[1])
