"""Finding hands that are not tracked yet, each with as much of its arm as SAM takes to belong to it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bench.vision.regions import Mask, area, centre, distance_to, grown, innermost, opened, pieces, share
from bench.vision.video.discovery import Candidate
from bench.vision.video.views import View

_ARM, _HAND, _PEAK = 0.65, 0.6, 0.85
"""The scores that a hand's pixels reach, and that some of them reach."""

_LEAST_SHARE = 1.2e-3
_LIMB = 0.7
"""The arm score that parts arms from bodies."""

_BODY = 0.5


def hand_pixels(view: View) -> Mask:
    limbs = view.limbs
    return np.asarray((limbs.arm > _ARM) & (limbs.hand > _HAND) & (limbs.arm > limbs.thing))


def is_limb(view: View, mask: Mask) -> bool:
    """Whether a mask that was a hand's still shows an arm or a hand."""
    return bool(view.limbs.arm[mask].mean() > 0.4)


def is_arm(view: View, mask: Mask) -> bool:
    """Whether a mask that should be an object's shows an arm or a sleeve."""
    return bool((view.limbs.arm[mask] - view.limbs.thing[mask]).mean() > 0.45)


def sleeve_of(view: View, hand: Mask, new: Mask) -> Mask | None:
    """The part of a hand's arm that its mask lacks, if that is large. It lies within the `new` pixels."""
    bare = opened((view.limbs.arm - view.limbs.thing > _ARM) & new & ~view.taken(), 2)
    joined = (piece for piece in pieces(bare, 0.25 * area(hand)) if (grown(piece, 4) & hand).any())
    return next((piece for piece in joined if share(piece, hand_pixels(view)) < 0.2), None)


@dataclass(frozen=True, eq=False)
class _Spot:
    """Pixels that look like one hand, and those of its forearm if that shows."""

    hand: Mask
    wrist: Mask | None


def untracked_hands(view: View, hands: Collection[int]) -> Iterator[Candidate]:
    """The hands that none of these ids covers. The caller gives each its pixels before it asks for more."""
    spots = list(_spots(view))
    for spot in spots:
        if share(spot.hand, grown(view.taken(hands), 4)) < 0.4:
            hand = _hand_at(view, spot, [other for other in spots if other is not spot])
            if hand and share(hand.mask & spot.hand, view.taken(hands)) < 0.5:
                yield hand


def _spots(view: View) -> Iterator[_Spot]:
    """Two hands that touch make one blob, but two forearms lead to it."""
    limbs, hands = view.limbs, hand_pixels(view)
    forearms = opened((limbs.arm > _ARM) & (limbs.thing < limbs.arm / 3) & ~hands, 2)
    for blob in pieces(hands, _LEAST_SHARE * hands.size):
        if limbs.hand[blob].max() < _PEAK:
            continue
        near = grown(blob, round(0.7 * area(blob) ** 0.5))
        wrists = [arm & near for arm in pieces(forearms, 0.15 * area(blob)) if (arm & grown(blob, 3)).any()][
            :2
        ]
        if len(wrists) < 2:
            yield _Spot(blob, next(iter(wrists), None))
            continue
        nearer = distance_to(wrists[0]) < distance_to(wrists[1])
        for half, wrist in zip((blob & nearer, blob & ~nearer), wrists, strict=True):
            if area(half) >= _LEAST_SHARE * hands.size:
                yield _Spot(half, wrist)


def _hand_at(view: View, spot: _Spot, others: Sequence[_Spot]) -> Candidate | None:
    """Of SAM's readings of a spot, the one that holds the most arm and the least else."""
    sam, point = view.networks.sam, innermost(spot.hand)
    readings = sam.at_points(view.close_look, [point])
    if spot.wrist is not None:
        readings += sam.at_points(view.close_look, [point, innermost(spot.wrist)])
    limbs = grown(view.limbs.arm > _BODY, 4)
    candidates = [
        Candidate(
            max(pieces(opened(mask)), key=lambda piece: area(piece & spot.hand)), found.pointer, found.quality
        )
        for found in readings
        if share(spot.hand, opened(mask := found.mask & limbs)) > 0.4
    ]

    def worth(candidate: Candidate) -> float:
        foreign = sum(area(candidate.mask & other.hand) for other in others)
        return float((view.limbs.arm[candidate.mask] - _LIMB).sum()) - 2 * foreign

    best = max(candidates, key=worth, default=None)
    return best if best and is_limb(view, best.mask) else None


def distance(first: Mask, second: Mask) -> float:
    """Between the centres of two masks, as a share of the picture's diagonal."""
    return float(np.linalg.norm(centre(first) - centre(second)) / np.hypot(*first.shape))
