"""What a structured-light camera such as the Kinect does to exact images."""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from bench.core.jit import kernel
from bench.datasets.tabletop.simulation.render import Image
from bench.datasets.tabletop.simulation.solids import Floats

BASELINE_M = 0.075
DISPARITY_STEP = 2.85e-3
"""In 1/m: an eighth of a pixel at a focal length of 585 pixels. It is 2.85 mm at 1 m."""
_COLOUR_SIGMA = 1.5
_GRAZING_SLOPE = 5.0
_SPARE = 1 << 21
"""So large that two frames hardly ever get the same noise a few pixels apart, which looks like flow."""


@lru_cache(maxsize=4)
def _normal_bank(size: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal(size + _SPARE, dtype=np.float32)


def _normals(rng: np.random.Generator, shape: tuple[int, ...]) -> NDArray[np.float32]:
    """A random stretch of one bank of normal numbers, which is far quicker than drawing them anew."""
    size, start = math.prod(shape), rng.integers(_SPARE)
    return _normal_bank(size)[start : start + size].reshape(shape)


@kernel()
def add_noise(values: Image, normals: NDArray[np.float32], sigma: float) -> None:
    """Add rounded noise to flat `values`, within 0 to 255."""
    for i in range(len(values)):
        values[i] = min(max(values[i] + sigma * normals[i] + 0.5, 0.0), 255.0)


@kernel()
def measure_depth(
    exact: Floats, normals: NDArray[np.float32], focal: float, scale: float
) -> NDArray[np.float32]:
    """Noisy, quantised disparity as depth; 0 in the projector's shadow and, at random, on steep slopes."""
    height, width = exact.shape
    depth = np.zeros((height, width), dtype=np.float32)
    for row in range(height):
        lit_up_to = -math.inf
        for column in range(width):
            z, noise = exact[row, column], normals[row, column]
            in_projector = column + focal * BASELINE_M / z
            step = max(abs(exact[max(row - 1, 0), column] - z), abs(exact[row, max(column - 1, 0)] - z))
            lost = step * focal > _GRAZING_SLOPE * z and abs(noise) * scale > 0.6
            if in_projector > lit_up_to - 1 and not lost:
                depth[row, column] = 1 / (
                    DISPARITY_STEP * math.floor(1 / (z * DISPARITY_STEP) + 0.5 * scale * noise + 0.5)
                )
            lit_up_to = max(lit_up_to, in_projector)
    return depth


def sense_colour(image: Image, rng: np.random.Generator, scale: float) -> Image:
    """Add a camera's noise to `image`, in place."""
    add_noise(image.reshape(-1), _normals(rng, (image.size,)), _COLOUR_SIGMA * scale)
    return image


def sense_depth(exact_m: Floats, rng: np.random.Generator, focal: float, scale: float) -> NDArray[np.float32]:
    """Depth as measured; at a `scale` of 0, the exact depth without holes."""
    if scale == 0:
        return exact_m.astype(np.float32)
    return measure_depth(exact_m, _normals(rng, exact_m.shape), focal, scale)
