"""Depth that was saved in the depth camera's own view, brought onto the colour image.

The two cameras of an RGB-D sensor sit side by side and differ in focal length, so their views differ by
a zoom, a shift and a little parallax. The zoom and shift are found by laying the depth's steps on the
colour's edges; the parallax is thereby removed at the depth of those steps.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

_SEARCH_PIXELS = 160 * 120
_ZOOMS = 1.025 ** np.arange(-12, 25)
_MOST_SHIFT = 0.1
_DEPTH_STEP = 0.04
_LEAST_MATCH = 0.25
_LEAST_GAIN = 2.0


class Registration(NamedTuple):
    """A zoom about the image's centre, then a shift in shares of the width and height."""

    zoom: float
    across: float
    down: float

    def apply(self, depth_m: NDArray[np.float32]) -> NDArray[np.float32]:
        """The depth in the colour camera's view, 0 where the depth camera saw nothing."""
        return self._warp(depth_m, cv2.INTER_NEAREST)

    def _warp(self, image: NDArray[np.float32], interpolation: int) -> NDArray[np.float32]:
        size = np.array(image.shape[::-1])
        shift = (1 - self.zoom) * (size - 1) / 2 + size * [self.across, self.down]
        matrix = np.column_stack([self.zoom * np.eye(2), shift])
        return np.asarray(cv2.warpAffine(image, matrix, size.tolist(), flags=interpolation), np.float32)


def registered(
    colours: Iterator[NDArray[np.uint8]], depths_m: Iterator[NDArray[np.float32]]
) -> Iterator[NDArray[np.float32]]:
    """The depth images, moved onto the colour images if the first of each clearly do not fit."""
    first = next(depths_m)
    colour = np.asarray(cv2.resize(next(colours), first.shape[::-1], interpolation=cv2.INTER_AREA), np.uint8)
    registration = find_registration(colour, first)
    every = chain([first], depths_m)
    return map(registration.apply, every) if registration else every


def find_registration(colour: NDArray[np.uint8], depth_m: NDArray[np.float32]) -> Registration | None:
    """None unless some zoom and shift fit the two images, of one size, clearly better than they fit now."""
    shrink = min((_SEARCH_PIXELS / depth_m.size) ** 0.5, 1.0)
    width, height = round(depth_m.shape[1] * shrink), round(depth_m.shape[0] * shrink)
    edges, steps = (_ridges(image, (width, height)) for image in (_colour_edges(colour), _steps(depth_m)))
    if not steps.any() or not edges.any():
        return None
    left, top = round(_MOST_SHIFT * width), round(_MOST_SHIFT * height)
    padded = np.pad(edges, ((top, top), (left, left)))
    best, found, as_given = 0.0, None, 0.0
    for zoom in _ZOOMS.tolist():
        zoomed = Registration(zoom, 0, 0)._warp(steps, cv2.INTER_LINEAR)
        match = cv2.matchTemplate(padded, zoomed, cv2.TM_CCORR) / (np.linalg.norm(zoomed) + 1e-9)
        match /= np.linalg.norm(edges)
        if zoom == 1:
            as_given = float(match[top, left])
        _, most, _, (x, y) = cv2.minMaxLoc(match)
        if most > best:
            across, down = _summit(match[y], x) - left, _summit(match[:, x], y) - top
            best, found = most, Registration(zoom, across / width, down / height)
    return found if best > max(_LEAST_MATCH, _LEAST_GAIN * as_given) else None


def _summit(values: NDArray[np.number], peak: int) -> float:
    """The top of the parabola through a peak and its two neighbours."""
    if not 0 < peak < len(values) - 1:
        return peak
    before, top, after = values[peak - 1 : peak + 2].tolist()
    return float(peak + (after - before) / (2 * (2 * top - before - after) + 1e-12))


def _colour_edges(colour: NDArray[np.uint8]) -> NDArray[np.float32]:
    contrast = cv2.morphologyEx(colour, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).max(axis=2)
    return np.asarray(np.minimum(contrast, 64), np.float32)


def _steps(depth_m: NDArray[np.float32]) -> NDArray[np.float32]:
    """Where depth jumps. Sensors lose the far side of a jump, so narrow holes take the depth behind."""
    square = np.ones((3, 3), np.uint8)
    closed = np.where(depth_m > 0, depth_m, cv2.dilate(depth_m, square, iterations=3))
    near, far = cv2.erode(closed, square), cv2.dilate(closed, square)
    return np.asarray((near > 0) & (far > (1 + _DEPTH_STEP) * near), np.float32)


def _ridges(strength: NDArray[np.float32], size: tuple[int, int]) -> NDArray[np.float32]:
    """Reduced and band-passed, so that a match rewards lines on lines rather than clutter on clutter."""
    small = cv2.resize(strength, size, interpolation=cv2.INTER_AREA)
    return np.asarray(cv2.GaussianBlur(small, (0, 0), 0.8) - cv2.GaussianBlur(small, (0, 0), 4), np.float32)
