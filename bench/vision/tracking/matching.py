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

UNEXPLAINED = 5.5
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


def costs_of(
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
        costs[:, column] = np.minimum(cost, 2 * UNEXPLAINED) * (1 - imprinted[:, column] * (1 - mobility))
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


def strays(
    owner: Indices, parts: Indices, merit: Costs, held: Flags, slack: Costs, view: View, pieces: Pieces
) -> Flags:
    """The pieces that the camera sees apart from the rest of their thing, which is the side of most `merit`.

    `parts` numbers the connected runs of one owner. Two stay one thing while something hides the way
    between them, or while both have pieces that are `held` where they lay.
    """
    stray = np.zeros(len(owner), bool)
    part_owner = np.full(parts.max(initial=-1) + 1, -1)
    part_owner[parts] = owner
    for thing in np.flatnonzero(np.bincount(part_owner[part_owner >= 0]) > 1):
        own = np.flatnonzero(owner == thing)
        fixed = parts[own[held[own]]]
        runs = np.where(np.isin(parts[own], fixed), fixed.max(initial=0), parts[own])
        stray[own] = _cut_off(runs, pieces.centre_m[own], merit[own], slack[own[0]], view)
    return stray


def _cut_off(parts: Indices, centre_m: Floats, merit: Costs, slack: float, view: View) -> Flags:
    distances, groups = cdist(centre_m, centre_m), parts.copy()
    by_merit = sorted(set(parts.tolist()), key=np.bincount(parts, merit).__getitem__)
    for part in by_merit[:-1]:
        inside = groups == groups[np.argmax(parts == part)]
        rows, columns = np.flatnonzero(inside), np.flatnonzero(~inside)
        if len(columns):
            between = distances[rows][:, columns]
            near, far = np.divmod(
                np.argsort(between, axis=None, kind="stable")[:_NEAREST_PAIRS], len(columns)
            )
            hidden = ~view.sees_between(centre_m[rows[near]], centre_m[columns[far]])
            hidden |= between[near, far] < slack * centre_m[rows[near], 2]
            if hidden.any():
                groups[inside] = groups[columns[far[hidden][0]]]
    return np.asarray(groups != np.argmax(np.bincount(groups, merit)))
