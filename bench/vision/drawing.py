"""Regions and captions on RGB frames."""

import cv2
import numpy as np
from numpy.typing import NDArray

_GOLDEN = 0.6180339887


def distinct_colours(numbers: NDArray[np.integer]) -> NDArray[np.uint8]:
    """A bright RGB colour for each number; near numbers get far hues."""
    hsv = np.full((1, len(numbers) + 1, 3), (0, 220, 255), np.uint8)
    hsv[0, 1:, 0] = numbers * _GOLDEN % 1 * 180
    return np.asarray(cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB)[0, 1:], np.uint8)


def label_palette() -> NDArray[np.uint8]:
    """Black, and another RGB colour for each id up to 255. The first 63 are those of `distinct_colours`."""
    ids = np.arange(256)
    palette = distinct_colours(ids) * (1 - 0.15 * (ids // 64))[:, None]
    palette[0] = 0
    return np.asarray(palette, np.uint8)


def tinted(
    image: NDArray[np.uint8], regions: NDArray[np.integer], colours: NDArray[np.uint8]
) -> NDArray[np.uint8]:
    """`image` with each region tinted and outlined in its row of `colours`. Region -1 is left as it is."""
    rim = cv2.morphologyEx(regions.astype(np.float32), cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0
    inside = regions >= 0
    paint = colours[regions[inside]]
    result = image.copy()
    result[inside] = np.where(rim[inside][:, None], paint, 0.6 * image[inside] + 0.4 * paint)
    return result


def captioned(image: NDArray[np.uint8], text: str) -> NDArray[np.uint8]:
    """`image` with a line of white text on a darkened band along its bottom."""
    result = image.copy()
    band = max(image.shape[0] // 14, 14)
    result[-band:] //= 3
    origin = band // 4, image.shape[0] - band // 4
    cv2.putText(result, text, origin, cv2.FONT_HERSHEY_SIMPLEX, band / 40, (255, 255, 255), 1, cv2.LINE_AA)
    return result
