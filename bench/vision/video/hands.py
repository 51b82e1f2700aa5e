"""Keeping a tracked mask on every hand, with as much of its arm as belongs to it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bench.vision.regions import Mask, area, centre, distance_to, grown, innermost, opened, pieces, share
from bench.vision.video.change import Picture, replaced
from bench.vision.video.discovery import Candidate
from bench.vision.video.followed import Followed
from bench.vision.video.limbs import ARM, Limbs
from bench.vision.video.roster import Roster
from bench.vision.video.views import View

_LEAST_SHARE, _PEAK = 1.2e-3, 0.85
"""The smallest hand's share of the picture, and the score that some of its pixels reach."""

_BODY, _LIMB = 0.5, 0.7
"""The arm score of a body, and that which parts arms from bodies."""

_SAME_HAND = 0.3
"""Within this share of the diagonal, a hand that turns up is one that was lost."""


@dataclass(frozen=True, eq=False)
class _Spot:
    """Pixels that look like one hand, and those of its forearm if that shows."""

    hand: Mask
    wrist: Mask | None


def renew_hands(roster: Roster, background: Picture) -> None:
    """In the present view, drop the masks that have left their hands, and track the hands that have none."""
    view = roster.views[-1]
    for hand in roster.hands:
        if hand.id in view.masks and not hand.name and not view.limbs.shows_limb(view.masks[hand.id]):
            del view.masks[hand.id]
            hand.is_lost = True
    spots = list(_spots(view.limbs))
    for spot in spots:
        covered = view.taken([hand.id for hand in roster.hands])
        if share(spot.hand, grown(covered, 4)) < 0.4:
            seen = _hand_at(view, spot, [other for other in spots if other is not spot])
            if seen and share(seen.mask & spot.hand, covered) < 0.5:
                _add_hand(roster, seen)
    new = replaced(background, view.smooth)
    for hand in roster.hands:
        if hand.id in view.masks and (sleeve := _sleeve_of(view, view.masks[hand.id], new)).any():
            roster.start(Candidate(view.masks[hand.id] | sleeve, hand.anchor.pointer, 1.0), True, hand)


def _add_hand(roster: Roster, seen: Candidate) -> None:
    """A new mask completes the hand that it lies against, unless both have their own fingers and forearm."""
    view, limbs = roster.views[-1], roster.views[-1].limbs
    for hand in roster.hands:
        shown = view.taken([hand.id])
        has_fingers = area(shown & limbs.hands & ~grown(seen.mask, 6)) > 0.3 * area(seen.mask & limbs.hands)
        has_forearm = share(seen.mask, limbs.forearms & ~shown) > 0.1
        if (grown(seen.mask, 3) & shown).any() and not (has_fingers and has_forearm):
            roster.start(replace(seen, mask=seen.mask | shown), True, hand)
            return
    roster.trace_back(roster.start(seen, True, _lost_hand(roster.hands, seen.mask)))


def _lost_hand(hands: Sequence[Followed], mask: Mask) -> Followed | None:
    """The nearest lost hand, if it is near, or if two hands are known already."""

    def distance(hand: Followed) -> float:
        return float(np.linalg.norm(centre(hand.extent) - centre(mask)) / np.hypot(*mask.shape))

    lost = min((hand for hand in hands if hand.is_lost), key=distance, default=None)
    return lost if lost and (len(hands) > 1 or distance(lost) < _SAME_HAND) else None


def _sleeve_of(view: View, hand: Mask, new: Mask) -> Mask:
    """The part of a hand's arm that its mask lacks, if that is large. It lies within the `new` pixels."""
    bare = opened((view.limbs.arm - view.limbs.thing > ARM) & new & ~view.taken(), 2)
    joined = (piece for piece in pieces(bare, 0.25 * area(hand)) if (grown(piece, 4) & hand).any())
    return next((piece for piece in joined if share(piece, view.limbs.hands) < 0.2), np.zeros_like(hand))


def _spots(limbs: Limbs) -> Iterator[_Spot]:
    """Two hands that touch make one blob, but two forearms lead to it."""
    hands, forearms = limbs.hands, limbs.forearms
    for blob in pieces(hands, _LEAST_SHARE * hands.size):
        if limbs.hand[blob].max() < _PEAK:
            continue
        near = grown(blob, round(0.7 * area(blob) ** 0.5))
        arms = [arm for arm in pieces(forearms, 0.15 * area(blob)) if (arm & grown(blob, 3)).any()]
        wrists = [arm & near for arm in arms[:2]]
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
    return best if best and view.limbs.shows_limb(best.mask) else None
