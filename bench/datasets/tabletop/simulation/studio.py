"""The camera, the light and the table of one recording."""

import colorsys
import math

import numpy as np

from bench.core.scene import Intrinsics
from bench.datasets.tabletop.simulation.solids import Floats, turned

FOCAL_WIDTHS = 525 / 640
"""A Kinect's focal length, in image widths."""
ASPECT = 3 / 4


def intrinsics_for(width: int) -> Intrinsics:
    focal = FOCAL_WIDTHS * width
    return Intrinsics(focal, focal, (width - 1) / 2, (ASPECT * width - 1) / 2)


class Studio:
    """A wooden table under white light or, if `shifted`, a tiled one under dim, warm light from higher up.

    The rows of `axes` are the camera's right, down and forward. `light` points at the lamp.
    """

    def __init__(self, rng: np.random.Generator, shifted: bool) -> None:
        elevation = math.radians(rng.uniform(54, 62) if shifted else rng.uniform(41, 50))
        distance = rng.uniform(0.88, 0.94) if shifted else rng.uniform(0.78, 0.84)
        bearing = rng.choice([-1, 1]) * rng.uniform(0.15, 0.3) if shifted else rng.uniform(-0.12, 0.12)
        forward, left, up = turned((math.pi / 2 + bearing, elevation, rng.uniform(-0.03, 0.03))).T
        lamp_height = rng.uniform(0.85, 1.05) if shifted else rng.uniform(1.1, 1.35)
        hue = rng.uniform(0.4, 0.65) if shifted else rng.uniform(0.06, 0.12)
        brightness = rng.uniform(0.78, 0.95) if shifted else rng.uniform(0.95, 1.1)
        self.eye: Floats = np.array([0, 0, 0.04]) - distance * forward
        self.axes: Floats = np.array([-left, -up, forward])
        self.light: Floats = turned((rng.uniform(-math.pi, 0), -lamp_height, 0))[:, 0]
        self.tint: Floats = brightness * (
            np.array([1.1, 0.98, 0.82]) if shifted else rng.uniform(0.96, 1.04, 3)
        )
        self.ambient: float = rng.uniform(0.35, 0.45) if shifted else rng.uniform(0.5, 0.6)
        saturation, value = rng.uniform(0.08, 0.22), rng.uniform(0.42, 0.58)
        self.table_colour: Floats = np.array(colorsys.hsv_to_rgb(hue, saturation, value))
        self.tiled = shifted

    def to_camera(self, points: Floats) -> Floats:
        return np.asarray((points - self.eye) @ self.axes.T)

    def project(self, points: Floats) -> Floats:
        """Image positions (..., 2), in widths from the image's centre. Points behind land far outside."""
        seen = self.to_camera(points)
        return FOCAL_WIDTHS * seen[..., :2] / np.maximum(seen[..., 2:], 1e-3)
