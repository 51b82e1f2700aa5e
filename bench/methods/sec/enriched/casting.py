"""Which object plays which role for a hand, by how things move and what they touch."""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from bench.methods.sec.enriched.layout import NOBODY, Flags, Floats, Indices, Layout, length

_STRIDE_STEPS = 5
_GRASP_STEPS = 25
"""The deviation of the time over which carrying counts: it reaches into the approach and the retreat."""
_NEAR_STEPS, _SIGHT_STEPS, _REST_STEPS = 11, 31, 20
_FAINT_CARRYING, _FAINT_SIGHT = 0.003, 0.1
"""Added before a logarithm is taken: anything less is as good as none."""
_TOUCH_AS_CARRYING = 0.02


class Cast(NamedTuple):
    """For each step, the index of the path in each role.

    primary    what the hand carries, is about to take or has just left
    nearest    what is nearest to the hand
    secondary  the resting object nearest to the primary one
    """

    primary: Indices
    nearest: Indices
    secondary: Indices


class _Best:
    """The best candidate so far at each step."""

    def __init__(self, n_steps: int) -> None:
        self.things = np.full(n_steps, NOBODY)
        self._merits = np.full(n_steps, -np.inf)

    def offer(self, thing: int, steps: Indices, merits: Floats) -> None:
        better = merits > self._merits[steps]
        self.things[steps[better]], self._merits[steps[better]] = thing, merits[better]


def cast_by_step(layout: Layout, hand: int) -> Cast:
    """The roles around `hand` at every step."""
    primary, nearest, secondary = (_Best(layout.n_steps) for _ in Cast._fields)
    sights = {}
    for thing in layout.objects:
        path = layout.paths[thing]
        steps = path.steps
        sights[thing] = np.log(
            uniform_filter1d(1.0 * path.seen, _SIGHT_STEPS, mode="constant") + _FAINT_SIGHT
        )
        touching = layout.touching(hand, thing, steps)
        distance = _or_by_contact(length(path.centres - layout.centres(hand, steps)), touching)
        carrying = np.nan_to_num(_carrying(layout, hand, thing, steps)) + _TOUCH_AS_CARRYING * touching
        carrying = np.log(gaussian_filter1d(carrying, _GRASP_STEPS, mode="constant") + _FAINT_CARRYING)
        nearness = sights[thing] / 2 - uniform_filter1d(distance, _NEAR_STEPS)
        primary.offer(thing, steps, carrying + nearness)
        nearest.offer(thing, steps, nearness)
    for thing in layout.objects:
        steps, centres = layout.paths[thing].steps, layout.paths[thing].centres
        held = primary.things[steps]
        touching = touching_by_step(layout, held, thing, steps)
        distance = _or_by_contact(length(centres - layout.centres(held, steps)), touching)
        unrest = sum(
            length(layout.centres(thing, steps + lag) - centres) for lag in (-_REST_STEPS, _REST_STEPS)
        )
        merits = sights[thing] / 2 - distance - uniform_filter1d(np.nan_to_num(unrest), _SIGHT_STEPS)
        secondary.offer(thing, steps, np.where(held == thing, -np.inf, merits))
    return Cast(primary.things, nearest.things, secondary.things)


def cast_of_span(layout: Layout) -> tuple[int, int, int]:
    """The hand, the primary and the secondary object of a whole layout.

    The primary object is the one that gets farthest, or comes or goes. The hand is the one that stays
    nearest to it, and the secondary object the one that it comes nearest to.
    """

    def travel(thing: int) -> float:
        centres = layout.paths[thing].centres
        far = length(centres - centres[0]).max() + length(centres - centres[-1]).max()
        return float(np.nan_to_num(far) + 2 * (1 - layout.seen(thing).mean()))

    def distances(thing: int) -> Floats:
        apart = length(layout.centres(thing, layout.steps) - layout.centres(primary, layout.steps))
        return _or_by_contact(apart, layout.touching(thing, primary, layout.steps))

    primary = max(layout.objects, key=travel, default=NOBODY)
    hand = min(range(layout.n_hands), key=lambda thing: float(distances(thing).mean()), default=NOBODY)
    others = (thing for thing in layout.objects if thing != primary)
    return hand, primary, min(others, key=lambda thing: float(distances(thing).min()), default=NOBODY)


def touching_by_step(layout: Layout, things: Indices, other: int, steps: Indices) -> Flags:
    """At each of `steps`, whether that step's one of `things` touches `other`."""
    touching = np.zeros(len(steps), bool)
    for thing in np.unique(things).tolist():
        touching[things == thing] = layout.touching(thing, other, steps[things == thing])
    return touching


def _or_by_contact(distances: Floats, touching: Flags) -> Floats:
    """Without positions, things that touch are at no distance and all others at one unit."""
    return np.where(np.isnan(distances), 1.0 - touching, distances)


def _carrying(layout: Layout, hand: int, thing: int, steps: Indices) -> Floats:
    """How far the two move together in a second, fading with the distance between them."""
    hand_move, move = (
        layout.centres(mover, steps + _STRIDE_STEPS) - layout.centres(mover, steps - _STRIDE_STEPS)
        for mover in (hand, thing)
    )
    shared = np.minimum(length(hand_move), length(move)) - length(hand_move - move) / 2
    distance = length(layout.centres(hand, steps) - layout.centres(thing, steps))
    return np.asarray(np.maximum(shared, 0) * np.exp(-(distance**2) / 2))
