"""Pieces grouped into objects by one frame alone, for things of which nothing is known yet."""

import heapq
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet

from bench.vision.tracking.pieces import Flags, Indices, Pieces

_CREASE = 0.3
_CREASE_IN_ONE_COLOUR = 0.9
_UNMEASURED = 0.1


def find_objects(pieces: Pieces, chosen: Flags, least_pixels: float, colour_sigma: float) -> Indices:
    """A number for each piece, shared by the `chosen` pieces of one object.

    Objects are mostly convex, and meet in creases. So groups join, the surest first, while their whole
    border is on average no crease; it takes a sharper one to part a colour. Scraps then join a neighbour.
    """
    links = pieces.links
    difference = np.linalg.norm(pieces.tone[links.first] - pieces.tone[links.second], axis=1) / colour_sigma
    alike = np.exp(-((difference / 2) ** 2))
    allowed = _CREASE + (_CREASE_IN_ONE_COLOUR - _CREASE) * alike
    votes = links.measured * (np.minimum(links.bend, 0.2) + allowed)
    votes += (links.length - links.measured) * _UNMEASURED * (1 + 2 * alike)
    borders: dict[int, dict[int, NDArray[np.float64]]] = defaultdict(dict)
    for link in np.flatnonzero(chosen[links.first] & chosen[links.second]):
        first, second = int(links.first[link]), int(links.second[link])
        borders[first][second] = borders[second][first] = np.array([votes[link], links.length[link]], float)
    groups, area = DisjointSet(range(len(chosen))), pieces.area.copy()

    def entry(first: int, second: int) -> tuple[float, int, int]:
        total, length = borders[first][second]
        # Short borders wait, so that they are judged as part of longer ones.
        return -total / (length + 4), first, second

    queue = [entry(first, second) for first in borders for second in borders[first] if first < second]
    heapq.heapify(queue)
    while queue:
        _, first, second = popped = heapq.heappop(queue)
        if second not in borders[first] or popped != entry(first, second):
            continue
        if popped[0] >= 0 and min(area[first], area[second]) >= least_pixels:
            continue
        groups.merge(first, second)
        area[first] += area[second]
        for other, border in borders.pop(second).items():
            del borders[other][second]
            if other != first:
                borders[first][other] = borders[other][first] = borders[first].get(other, 0) + border
                heapq.heappush(queue, entry(first, other))
    return np.array([groups[piece] for piece in range(len(chosen))], np.int32)
