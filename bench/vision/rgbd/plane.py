"""The work surface in a depth image, by RANSAC.

Every tolerance is a share of the distance from the camera, so the depth's unit does not matter.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.core.scene import Intrinsics

_GRID_POINTS = 4800
_TOLERANCE = 0.008
_HYPOTHESES = 200
_MAX_PLANES = 4
_LEAST_SHARE = 0.08
_UP = np.array([0.0, -np.cos(np.pi / 6), -np.sin(np.pi / 6)])
"""Up, for a camera that looks 30 degrees down. From 0 to 90, no wall comes nearer to it than a table."""
_PARALLEL = np.cos(np.radians(15))
_FLOOR_DROP = 1.15
_RIM_MARGIN = 0.1
_WALL_MARGIN = 0.05


@dataclass(frozen=True, eq=False)
class WorkSurface:
    """Planes are (a, b, c, d) with a unit normal: a point lies ax + by + cz + d in front of one.

    plane      the surface, facing the camera
    bounds     (n, 4) planes that enclose the workspace: the surface's visible rim, and walls
    share      how much of the image lay on the surface when it was found
    """

    plane: NDArray[np.float64]
    bounds: NDArray[np.float64]
    share: float

    def height_m(self, points_m: NDArray[np.floating]) -> NDArray[np.float64]:
        """How far above the surface points (..., 3) are."""
        return _distance(points_m, self.plane)

    def encloses(self, points_m: NDArray[np.floating]) -> NDArray[np.bool_]:
        """Which points (n, 3) are over the surface rather than beyond its rim or on a wall."""
        return np.asarray((points_m @ self.bounds[:, :3].T + self.bounds[:, 3] > 0).all(axis=1))

    def holds(self, depth_m: NDArray[np.float32], camera: Intrinsics) -> bool:
        """Whether the surface is still where it was found."""
        return bool(_on(_grid_points(depth_m, camera), self.plane).mean() > 0.6 * self.share)


def usual_intrinsics(width: int, height: int) -> Intrinsics:
    """A Kinect's field of view. A wrong focal length stretches the scene, but planes stay planes."""
    focal = 525 / 640 * max(width, height)
    return Intrinsics(focal, focal, (width - 1) / 2, (height - 1) / 2)


def back_project(
    x: NDArray[np.number], y: NDArray[np.number], depth_m: NDArray[np.floating], camera: Intrinsics
) -> NDArray[np.float64]:
    """Points (..., 3) for pixels: x to the right, y down, z away from the camera."""
    across, down = (x - camera.cx) / camera.fx, (y - camera.cy) / camera.fy
    return np.stack([across * depth_m, down * depth_m, depth_m], axis=-1, dtype=np.float64)


def find_work_surface(depth_m: NDArray[np.float32], camera: Intrinsics) -> WorkSurface | None:
    """The table among the large planes, or None if there is no large plane.

    The largest plane is often a wall or the floor. The table is the one that faces most nearly up, for an
    upright camera that looks anywhere from level to straight down; of parallel ones, it is not the floor.
    """
    grid = _grid_points(depth_m, camera)
    planes = _large_planes(grid[grid[..., 2] > 0])
    if not planes:
        return None
    up = max((plane[:3] for plane in planes), key=lambda normal: float(normal @ _UP))
    level = [plane for plane in planes if plane[:3] @ up > _PARALLEL]
    nearest = min(plane[3] for plane in level)
    table = next(plane for plane in level if plane[3] <= _FLOOR_DROP * nearest)
    on_table = _on(grid, table)
    distance = float(np.median(grid[on_table, 2]))
    walls = [plane - [0, 0, 0, _WALL_MARGIN * distance] for plane in planes if abs(plane[:3] @ up) < 0.5]
    walls = [wall for wall in walls if (_distance(grid[on_table], wall) > 0).mean() > 0.9]
    rim = _rim(grid, on_table, table, _RIM_MARGIN * distance)
    return WorkSurface(table, np.array([*walls, *rim]).reshape(-1, 4), float(on_table.mean()))


def _grid_points(depth_m: NDArray[np.float32], camera: Intrinsics) -> NDArray[np.float64]:
    step = max(round((depth_m.size / _GRID_POINTS) ** 0.5), 1)
    y, x = np.ogrid[step // 2 : depth_m.shape[0] : step, step // 2 : depth_m.shape[1] : step]
    return back_project(x, y, depth_m[y, x], camera)


def _distance(points: NDArray[np.floating], plane: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(points @ plane[:3] + plane[3])


def _on(points: NDArray[np.float64], plane: NDArray[np.float64]) -> NDArray[np.bool_]:
    return np.abs(_distance(points, plane)) < _TOLERANCE * points[..., 2]


def _large_planes(points: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    """Planes in the order that RANSAC finds them, each among the points that the earlier ones left."""
    random = np.random.default_rng(0)
    least = max(_LEAST_SHARE * len(points), 30)
    planes: list[NDArray[np.float64]] = []
    while len(planes) < _MAX_PLANES and len(points) >= least:
        plane = _best_hypothesis(points, random)
        for _ in range(3):
            if (inliers := _on(points, plane)).sum() >= 3:
                plane = _fitted(points[inliers])
        if (inliers := _on(points, plane)).sum() < least:
            break
        if plane[3] > 0.1 * np.median(points[inliers, 2]):  # Seen edge-on, any row of pixels is a plane.
            planes.append(plane)
        points = points[np.abs(_distance(points, plane)) > 2 * _TOLERANCE * points[:, 2]]
    return planes


def _best_hypothesis(points: NDArray[np.float64], random: np.random.Generator) -> NDArray[np.float64]:
    """`points` are in the image's row order, so triples drawn from near rows often share a surface."""
    reach = len(points) // 6
    drawn = random.integers(len(points), size=_HYPOTHESES) + random.integers(reach, size=(3, _HYPOTHESES))
    first, second, third = points[drawn % len(points)]
    normals = np.cross(second - first, third - first)
    lengths = np.linalg.norm(normals, axis=1)
    normals /= np.maximum(lengths, 1e-30)[:, None]
    offsets = -(normals * first).sum(axis=1)
    voters = points[:: len(points) // 1000 + 1]
    votes = (np.abs(voters @ normals.T + offsets) < _TOLERANCE * voters[:, 2:]).sum(axis=0)
    best = np.argmax(votes * (lengths > 0))
    return np.append(normals[best], offsets[best])


def _fitted(points: NDArray[np.float64]) -> NDArray[np.float64]:
    centre = points.mean(axis=0)
    normal = np.linalg.eigh(np.cov(points.T))[1][:, 0]
    plane = np.append(normal, -normal @ centre)
    return plane if plane[3] > 0 else -plane


def _rim(
    grid: NDArray[np.float64], on_table: NDArray[np.bool_], table: NDArray[np.float64], margin_m: float
) -> list[NDArray[np.float64]]:
    """Upright planes around the table's convex outline, but not where the image's border cuts it off."""
    # Opening removes the thin line along which the table's plane cuts a wall.
    solid = cv2.morphologyEx(on_table.astype(np.uint8), cv2.MORPH_OPEN, np.ones((4, 4), np.uint8))
    pixels = np.argwhere(solid.astype(bool) & on_table)
    if len(pixels) < 16:
        return []
    corners = cv2.approxPolyDP(cv2.convexHull(pixels.astype(np.int32)), 1.5, True).reshape(-1, 2)
    centre = grid[on_table].mean(axis=0)
    bounds = []
    for edge in np.stack([corners, np.roll(corners, 1, axis=0)], axis=1):
        if (edge <= 2).all(axis=0).any() or (edge >= np.array(solid.shape) - 3).all(axis=0).any():
            continue
        start, end = grid[edge[:, 0], edge[:, 1]]
        if (length := np.linalg.norm(inward := np.cross(table[:3], end - start))) > 0:
            inward *= np.sign(inward @ (centre - start)) / length
            bounds.append(np.append(inward, margin_m - inward @ start))
    return bounds
