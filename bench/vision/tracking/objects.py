"""Pieces grouped into objects by one frame alone, for things of which nothing is known yet."""

import heapq
from collections import defaultdict
from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial.distance import cdist

from bench.vision.tracking.pieces import Flags, Indices, Pieces
from bench.vision.tracking.view import View

_CREASE = 0.3
_CREASE_IN_ONE_COLOUR = 0.9
_UNMEASURED = 0.1
_WALLS_APART, _RIMS_APART = 0.05, 0.015


def find_objects(
    view: View, pieces: Pieces, chosen: Flags, least_pixels: float, colour_sigma: float
) -> Indices:
    """A number for each piece, shared by the `chosen` pieces of one object."""
    objects = _convex_groups(pieces, chosen, least_pixels, colour_sigma)
    groups = {number: objects == number for number in np.unique(objects[chosen]).tolist()}
    wholes = DisjointSet(groups)
    for (first, these), (second, those) in combinations(groups.items(), 2):
        if _one_object(view, pieces, these, those, colour_sigma):
            wholes.merge(first, second)
    for number, members in groups.items():
        objects[members] = wholes[number]
    return objects


def _one_object(view: View, pieces: Pieces, these: Flags, those: Flags, colour_sigma: float) -> bool:
    """Whether two groups have one colour and meet, and neither stands on the other.

    Legs meet in a crease and both reach the table. A vessel's walls meet in a thin rim and are as high.
    """
    sides = pieces.centre_m[these], pieces.centre_m[those]
    between = cdist(*sides) / sides[0][:, 2:]
    if between.min() > _WALLS_APART:
        return False
    unlike = cdist(pieces.tone[these], pieces.tone[those])
    if max(np.median(unlike.min(axis)) for axis in (0, 1)) > colour_sigma:
        return False
    if pieces.border(these, those) and all(view.reach_table(side) for side in sides):
        return True
    tops = [view.heights(side).max() for side in sides]
    near, far = np.nonzero(between <= _WALLS_APART)
    return abs(tops[0] - tops[1]) < _RIMS_APART and not view.sees_between(sides[0][near], sides[1][far]).all()


def _convex_groups(pieces: Pieces, chosen: Flags, least_pixels: float, colour_sigma: float) -> Indices:
    """Objects are mostly convex, and meet in creases.

    So groups join, the surest first, while their whole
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
