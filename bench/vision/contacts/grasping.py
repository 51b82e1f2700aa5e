"""Which hand holds which object, from how the two move."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from bench.core.intervals import MOST, bridge, clip, share, total, unite
from bench.core.segment import Span
from bench.vision.contacts.sightings import FLICKER_S, Sightings

_TAKING_S = 0.6
"""A hand that is at an object has hold of it for this long before it moves, and after."""

_SLIP_S = 1.0
"""A hand that moves the same object again within this time has not let go."""

LEAST_TRAVEL = 0.025
"""An object that gets less far, in diagonals of the picture, has not been moved."""


@dataclass(frozen=True)
class Grasp:
    span: Span
    hand: int
    thing: int


def grasps_in(seen: Sightings, hands: Collection[int]) -> list[Grasp]:
    """Each movement is the work of the hand that is most at the object. A hand holds one thing at a time."""
    found = [
        grasp for thing in seen.objects if thing not in hands for grasp in _grasps_of(seen, hands, thing)
    ]

    def weight(grasp: Grasp) -> float:
        at_it = total(clip(seen.neighbours[grasp.hand][grasp.thing], grasp.span))
        return seen.travel(grasp.thing, grasp.span) * at_it * seen.objects[grasp.thing].width

    kept: list[Grasp] = []
    busy: dict[tuple[int, int], list[Span]] = defaultdict(list)  # By hand and second.
    for grasp in sorted(found, key=weight, reverse=True):
        first, last = (frame // seen.frames(1) for frame in grasp.span)
        slots = [busy[grasp.hand, second] for second in range(first, last + 1)]
        if not any(span.overlap(grasp.span) > MOST * grasp.span.length for slot in slots for span in slot):
            kept.append(grasp)
            for slot in slots:
                slot.append(grasp.span)
    return kept


def _grasps_of(seen: Sightings, hands: Collection[int], thing: int) -> list[Grasp]:
    beside = {hand: seen.beside(hand, thing) for hand in seen.neighbours[thing] if hand in hands}
    spans: dict[int, list[Span]] = defaultdict(list)
    margin = seen.frames(_TAKING_S)
    for move in seen.movements(thing) if beside else ():
        hand = max(beside, key=lambda hand: total(clip(beside[hand], move)))
        if share(beside[hand], move) >= MOST:
            around = clip(beside[hand], Span(move.start - margin, move.stop + margin))
            spans[hand] += [move, *(span for span in around if span.overlap(move))]

    def holding(hand: int) -> list[Span]:
        """A hand that stays at the object between two movements has not let go either."""
        return bridge(unite(spans[hand], seen.frames(_SLIP_S)), lambda gap: share(beside[hand], gap) == 1)

    return [
        Grasp(span, hand, thing)
        for hand in spans
        for span in holding(hand)
        if goes_along(seen, thing, hand, span)
    ]


def goes_along(seen: Sightings, thing: int, mover: int, span: Span) -> bool:
    """Whether an object gets somewhere, and goes the other's way. A mask that strays does not do both."""
    lag = seen.frames(FLICKER_S)
    path = seen.objects[thing].path(span)
    steps = path[lag:] - path[:-lag]
    lengths = np.linalg.norm(steps, axis=1)

    def goes_with(far_end: bool) -> bool:
        lead = seen.objects[mover].path(span, far_end)
        lead_steps = lead[lag:] - lead[:-lag]
        # The middle of an arm moves less far than its hand.
        expected = lengths * np.maximum(lengths / 3, np.linalg.norm(lead_steps, axis=1))
        return bool(np.sum(steps * lead_steps) > MOST * np.sum(expected))

    return seen.travel(thing, span) > LEAST_TRAVEL and (goes_with(far_end=False) or goes_with(far_end=True))
