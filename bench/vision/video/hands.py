"""Finding hands that are not tracked yet, each with as much of its arm as SAM takes to belong to it."""

from collections.abc import Collection, Iterator

import numpy as np

from bench.vision.regions import Mask, area, centre, grown, innermost, opened, pieces, share
from bench.vision.video.discovery import Candidate
from bench.vision.video.views import View

_ARM, _HAND, _PEAK = 0.65, 0.6, 0.85
"""The scores that a hand's pixels reach, and that some of them reach."""

_LEAST_SHARE = 1.2e-3
_LIMB = 0.55
"""The arm score that parts arms from bodies."""


def hand_pixels(view: View) -> Mask:
    limbs = view.limbs
    return np.asarray((limbs.arm > _ARM) & (limbs.hand > _HAND) & (limbs.arm > limbs.thing))


def is_limb(view: View, mask: Mask) -> bool:
    """Whether a mask that was a hand's still shows an arm or a hand."""
    return bool(view.limbs.arm[mask].mean() > 0.4)


def untracked_hands(view: View, hands: Collection[int]) -> Iterator[Candidate]:
    """The hands that none of these ids covers. The caller gives each its pixels before it asks for more."""
    for blob in pieces(hand_pixels(view), _LEAST_SHARE * view.limbs.arm.size):
        for _ in range(2):  # Two hands that touch make one blob.
            free = pieces(opened(blob & ~grown(view.taken(hands), 5), 2), _LEAST_SHARE * blob.size)
            if not free or area(free[0]) < 0.25 * area(blob) or view.limbs.hand[free[0]].max() < _PEAK:
                break
            hand = _hand_at(view, free[0])
            if not hand or share(hand.mask & blob, view.taken(hands)) > 0.5:
                break
            yield hand


def _hand_at(view: View, blob: Mask) -> Candidate | None:
    """Of SAM's readings of a blob, the one that holds the most arm and the least else."""
    sam, point = view.networks.sam, innermost(blob)
    readings = sam.at_points(view.close_look, [point])
    if wrist := _wrist(view, blob):
        readings += sam.at_points(view.close_look, [point, wrist])
    candidates = [Candidate.of(found) for found in readings if share(blob, found.mask) > 0.4]
    others = hand_pixels(view) & ~next(p for p in pieces(hand_pixels(view)) if (p & blob).any())

    def worth(candidate: Candidate) -> float:
        return float((view.limbs.arm[candidate.mask] - _LIMB).sum()) - 4 * area(candidate.mask & others)

    best = max(candidates, key=worth, default=None)
    return best if best and worth(best) > 0 else None


def _wrist(view: View, blob: Mask) -> tuple[float, float] | None:
    """A point on the arm just behind the hand."""
    near = grown(blob, round(area(blob) ** 0.5)) & (view.limbs.arm > 0.8) & (view.limbs.hand < _HAND)
    behind = pieces(near, 0.1 * area(blob))
    return innermost(behind[0]) if behind else None


def distance(first: Mask, second: Mask) -> float:
    """Between the centres of two masks, as a share of the picture's diagonal."""
    return float(np.linalg.norm(centre(first) - centre(second)) / np.hypot(*first.shape))
