"""Which known thing each piece belongs to."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

from bench.core.jit import kernel
from bench.vision.tracking.pieces import Flags, Floats, Indices, Pieces
from bench.vision.tracking.things import Thing
from bench.vision.tracking.view import View

Costs = NDArray[np.float64]

NOBODY = -1

_UNEXPLAINED = 5.5
"""The cost above which a piece is not that thing. Costs are in standard deviations."""

_RESTING_SIGMA, _MOVING_SIGMA = 0.018, 0.045
"""How far a piece may be from where one was expected, as a share of the depth."""
_PALETTE_WEIGHT, _PALETTE_MOST = 0.8, 2.5
_NEW_FACE = 1.0
_MISSING = 1.5
_ARRIVED = 1.5
_IMPRINT = 4.0
_SMOOTHING = 1.5
_NEAREST_PAIRS = 4
_SLACK, _ARM_SLACK = 0.04, 0.07
"""How far apart, as a share of the depth, parts of a thing may be seen: vessels and fingers have gaps."""


def match(
    things: Sequence[Thing], frame: int, view: View, pieces: Pieces, colour_sigma: float
) -> tuple[Indices, Indices]:
    """The id of the thing that each piece belongs to, and of the thing that it is seen to have come off."""
    nobody = np.full(len(pieces.area), NOBODY, np.int32)
    if not things:
        return nobody, nobody.copy()
    imprinted = np.column_stack([thing.look_for(frame, view, pieces, colour_sigma) for thing in things])
    costs = _costs(things, imprinted, pieces, frame, colour_sigma)
    unmoved = (imprinted > 0.5) & [thing.rested > 0 for thing in things]

    def cheapest() -> tuple[Indices, Flags]:
        best = np.where(costs.min(axis=1) < _UNEXPLAINED, costs.argmin(axis=1), NOBODY).astype(np.int32)
        parts = pieces.components(best[pieces.links.first] == best[pieces.links.second])
        stray = np.zeros(len(best), bool)
        for column, thing in enumerate(things):
            own = np.flatnonzero(best == column)
            if len(own) and np.ptp(parts[own]):
                slack = _ARM_SLACK if thing.entered else _SLACK
                stray[own] = _strays(own, parts[own], unmoved[own, column], slack, view, pieces)
        return best, stray

    ids = np.array([*(thing.id for thing in things), NOBODY], np.int32)
    best, stray = cheapest()
    origin = np.where(stray, ids[best], nobody)
    if stray.any():
        costs[stray, best[stray]] = 2 * _UNEXPLAINED
        best, stray = cheapest()
    return np.where(stray, nobody, ids[best]), origin


def _costs(
    things: Sequence[Thing], imprinted: Costs, pieces: Pieces, frame: int, colour_sigma: float
) -> Costs:
    """(pieces, things): how unlike each thing each piece is, in place and colour together."""
    costs = np.empty_like(imprinted)
    tone = pieces.tone / np.float32(colour_sigma)
    for column, thing in enumerate(things):
        unseen, mobility = frame - thing.seen - 1, thing.mobility
        sigma = _RESTING_SIGMA + (_MOVING_SIGMA * min(1 + unseen / 3, 3) - _RESTING_SIGMA) * mobility
        known = (thing.tone / np.float32(colour_sigma), thing.palette / np.float32(colour_sigma))
        step = thing.velocity_m * np.float32(mobility)
        cost = unlikeness(pieces.centre_m, pieces.earlier_m, tone, thing.centre_m, step, *known, sigma)
        cost += _MISSING * (unseen > 0) + _ARRIVED * (1 - mobility) * pieces.arrived
        trust = 1 - 0.75 * mobility
        costs[:, column] = np.minimum(cost, 2 * _UNEXPLAINED) * (1 - imprinted[:, column] * (1 - mobility))
        costs[:, column] -= _IMPRINT * trust * imprinted[:, column]
    return _smoothed(costs, pieces, colour_sigma)


@kernel(fastmath=True)
def unlikeness(
    centre: Floats,
    earlier: Floats,
    tone: Floats,
    was: Floats,
    step: Floats,
    had: Floats,
    palette: Floats,
    sigma: float,
) -> Costs:
    """How far each piece is from the nearest that a thing `was` and `had`, plus how far from its palette.

    A piece is looked for where it is, where its flow came from, and a `step` back. A colour of the palette
    may turn up anywhere near the thing, as a face that turns into view does.
    """
    costs = np.empty(len(centre))
    for piece in range(len(centre)):
        scale = 1 / (sigma * centre[piece, 2]) ** 2
        joint = nearest = foreign = 1e6
        for sample in range(len(was)):
            here = flowed = stepped = colour = 0.0
            for axis in range(3):
                here += (centre[piece, axis] - was[sample, axis]) ** 2
                flowed += (earlier[piece, axis] - was[sample, axis]) ** 2
                stepped += (centre[piece, axis] - step[axis] - was[sample, axis]) ** 2
            for channel in range(4):
                colour += (tone[piece, channel] - had[sample, channel]) ** 2
            place = scale * min(here, flowed, stepped)
            joint, nearest = min(joint, place + colour), min(nearest, place)
        for sample in range(len(palette)):
            colour = 0.0
            for channel in range(4):
                colour += (tone[piece, channel] - palette[sample, channel]) ** 2
            foreign = min(foreign, colour)
        match = min(joint**0.5, (nearest + foreign) ** 0.5 + _NEW_FACE)
        costs[piece] = match + _PALETTE_WEIGHT * min(foreign**0.5, _PALETTE_MOST)
    return costs


def _smoothed(costs: Costs, pieces: Pieces, colour_sigma: float) -> Costs:
    """Each piece's costs, averaged with those of the pieces that continue its surface and colour."""
    links = pieces.links
    difference = np.linalg.norm(pieces.tone[links.first] - pieces.tone[links.second], axis=1) / colour_sigma
    strength = _SMOOTHING * links.length * np.exp(2 * np.minimum(links.bend + 0.2, 0) - difference**2)
    rows, columns = np.r_[links.first, links.second], np.r_[links.second, links.first]
    weights = csr_array((np.tile(strength, 2), (rows, columns)), shape=(len(costs),) * 2)
    own = np.sqrt(pieces.area)[:, None] * 2
    total, smooth = own + weights.sum(axis=1)[:, None], costs
    for _ in range(4):
        smooth = (own * costs + weights @ smooth) / total
    return smooth


def _strays(
    own: NDArray[np.intp], parts: Indices, unmoved: Flags, slack: float, view: View, pieces: Pieces
) -> Flags:
    """Which of a thing's pieces the camera sees apart from its main side: the larger, or the one that moves.

    `parts` numbers their connected runs. Two stay one thing while both lie `unmoved`, or while something
    hides the way between them.
    """
    groups = np.where(np.isin(parts, parts[unmoved]), parts[unmoved].max(initial=0), parts)
    if not np.ptp(groups):
        return np.zeros(len(own), bool)
    centre_m, merit = pieces.centre_m[own], pieces.area[own] * (2.5 - 1.5 * pieces.steady[own])
    _, members = np.unique(groups, return_index=True)
    for member in members[np.argsort(np.bincount(groups, merit)[groups[members]], kind="stable")[:-1]]:
        inside = groups == groups[member]
        if inside.all():
            break
        starts, ends = centre_m[inside], centre_m[~inside]
        between = cdist(starts, ends)
        near, far = np.divmod(np.argsort(between, axis=None, kind="stable")[:_NEAREST_PAIRS], len(ends))
        joined = between[near, far] < slack * starts[near, 2]
        if not joined.any():
            joined = ~view.sees_between(starts[near], ends[far])
        if joined.any():
            groups[inside] = groups[~inside][far[joined][0]]
    return np.asarray(groups != np.argmax(np.bincount(groups, merit)))
