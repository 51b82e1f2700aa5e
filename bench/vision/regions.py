"""Measures of binary masks."""

import cv2
import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Box = tuple[float, float, float, float]
"""Left, top, right and bottom, in pixels."""


def area(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


def share(mask: Mask, within: Mask) -> float:
    """How much of `mask` lies `within` another; 0 for an empty mask."""
    return area(mask & within) / max(area(mask), 1)


def overlap(first: Mask, second: Mask) -> float:
    """Intersection over union."""
    return area(first & second) / max(area(first | second), 1)


def grown(mask: Mask, pixels: int) -> Mask:
    kernel = np.ones((2 * pixels + 1,) * 2, np.uint8)
    return np.asarray(cv2.dilate(mask.view(np.uint8), kernel)).view(np.bool_)


def shrunk(mask: Mask, pixels: int) -> Mask:
    return ~grown(~mask, pixels)


def opened(mask: Mask, pixels: int = 1) -> Mask:
    """The mask without what is thinner than twice so many pixels."""
    return grown(shrunk(mask, pixels), pixels)


def box_of(mask: Mask, margin: float = 0) -> Box:
    left, top, width, height = cv2.boundingRect(mask.view(np.uint8))
    return left - margin, top - margin, left + width + margin, top + height + margin


def pieces(mask: Mask, least: float = 1) -> list[Mask]:
    """The connected parts of at least so many pixels, the largest first."""
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = statistics[1:, cv2.CC_STAT_AREA]
    return [labels == index + 1 for index in np.argsort(-areas, kind="stable") if areas[index] >= least]


def without_specks(mask: Mask, least_share: float = 0.1) -> Mask:
    """The mask without the parts that are small beside its largest."""
    _, labels, statistics, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8))
    areas = statistics[:, cv2.CC_STAT_AREA]
    return np.asarray(mask & (areas >= least_share * areas[1:].max(initial=0)).take(labels.astype(np.intp)))


def innermost(mask: Mask) -> tuple[float, float]:
    """The pixel (x, y) that is farthest from the mask's outline."""
    depth = cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)
    x, y = cv2.minMaxLoc(depth)[3]
    return x - 1, y - 1


def centre(mask: Mask) -> NDArray[np.float64]:
    """The mean (x, y) of a mask that is not empty."""
    moments = cv2.moments(mask.view(np.uint8), binaryImage=True)
    return np.array([moments["m10"] / moments["m00"], moments["m01"] / moments["m00"]])


def hull(mask: Mask) -> Mask:
    """The convex hull, filled."""
    filled = np.zeros(mask.shape, np.uint8)
    outlines, _ = cv2.findContours(mask.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if outlines:
        cv2.fillConvexPoly(filled, cv2.convexHull(np.concatenate(outlines)), 1)
    return filled.view(np.bool_)


def along_border(mask: Mask, within: int = 3) -> int:
    """The length in pixels over which the mask meets the border of the picture."""
    sides = mask[:within].T, mask[-within:].T, mask[:, :within], mask[:, -within:]
    return sum(int(side.any(axis=1).sum()) for side in sides)


def distance_to(mask: Mask) -> NDArray[np.float32]:
    """Each pixel's distance from the mask."""
    return np.asarray(cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3), np.float32)


def stands_on(upper: Mask, lower: Mask) -> bool:
    """Whether the foot of one reaches into the other's outline, and is otherwise just above it.

    The foot of what is behind the other does not reach in, and that of what is before it is below it.
    """
    foot, outline = upper.copy(), hull(lower)
    foot[: int(np.quantile(np.nonzero(foot)[0], 0.85))] = False
    upwards = np.ones((len(lower) // 24 + 1, 1), np.uint8)
    raised = np.asarray(cv2.dilate(outline.view(np.uint8), upwards, anchor=(0, 0))).view(np.bool_)
    return share(foot, outline) > 0.2 and share(foot, raised) > 0.5


def is_bridged(first: Mask, second: Mask, cover: Mask, widest: float) -> bool:
    """Whether the shortest way between two masks is no longer than `widest`, and runs under `cover`."""
    from_first, from_second = distance_to(first), distance_to(second)
    gap = from_first[second].min()
    way = (from_first + from_second <= gap + 1) & ~first & ~second
    return bool(gap <= 3 or (gap <= widest and share(way, cover) > 0.7))
