"""Where two pictures of a still camera differ."""

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.vision.regions import Mask

Picture = NDArray[np.uint8]

_LEVELS = 14
"""A smaller difference in every channel is noise."""

_DEEPEST_SHADOW = 0.4
_TINT = 0.06
"""A shadow scales the three channels alike: it turns a colour by less than this angle, in radians."""

_SPARSE = 8

_DARK = 12
"""This is added to each channel, or the noise of dark pixels would turn their colours."""


def smoothed(picture: Picture) -> Picture:
    """The picture as the functions here take it."""
    return np.asarray(cv2.GaussianBlur(picture, (3, 3), 0), np.uint8)


def changed(first: Picture, second: Picture) -> Mask:
    """Any change, also of the light."""
    return np.asarray(cv2.inRange(cv2.absdiff(first, second), (0, 0, 0), (_LEVELS,) * 3) == 0)


def replaced(first: Picture, second: Picture, where: Mask | None = None) -> Mask:
    """A change that no shadow explains, whether it comes or goes: anywhere, or only `where` asked."""
    different = changed(first, second) if where is None else changed(first, second) & where
    pixels = np.flatnonzero(different)
    one, other = (
        picture.reshape(-1, 3).take(pixels, axis=0) + np.float32(_DARK) for picture in (first, second)
    )
    ones, others, mixed = (
        np.einsum("ij,ij->i", *pair) for pair in ((one, one), (other, other), (one, other))
    )
    is_alike = mixed**2 > (1 - _TINT**2) * ones * others
    is_shaded = is_alike & (np.minimum(ones, others) > _DEEPEST_SHADOW**2 * np.maximum(ones, others))
    different.flat[pixels[is_shaded]] = False
    return different


def likeness(pixels: Picture, others: Picture) -> float:
    """The share of `pixels` (n, 3) that have about the colour of one of the `others` (m, 3)."""
    few, known = (each[:: len(each) // 100 + 1].astype(np.int16) for each in (pixels, others))
    differences = np.abs(few[:, None] - known).max(axis=2)
    return float(
        np.mean(np.partition(differences, len(known) // 20, axis=1)[:, len(known) // 20] <= 2 * _LEVELS)
    )


def exposed_like(picture: Picture, first: Picture) -> Picture:
    """The picture without a change in the camera's exposure or white balance since the first, of its size.

    Such a change scales most pixels alike. One too slight to count as a change anywhere is left as it is.
    """
    now, then = (image[::_SPARSE, ::_SPARSE].reshape(-1, 3) + np.float32(1) for image in (picture, first))
    gains = np.median(then / now, axis=0)
    if np.abs(gains - 1).max() < _LEVELS / 255:
        return picture
    return np.asarray(cv2.transform(picture, np.diag(gains)), np.uint8)
