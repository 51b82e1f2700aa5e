"""Cutting a hand's contacts into manipulations (section 3.5.2)."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.core.segment import Span
from bench.methods.sec.intervals import hull, share, total, unite
from bench.methods.sec.scene import Scene

_STEADY = 0.8
_SLIP = 0.1


@dataclass(frozen=True)
class Grasp:
    """`hand` manipulates `primary` during `span`."""

    span: Span
    hand: int
    primary: int


def merge_overlapping(spans: Sequence[Span], min_share: float = 0.6) -> list[Span]:
    """Fuse spans that share at least `min_share` of the shorter one (Fig. 6), covered ones included."""
    merged: list[Span] = []
    for span in sorted(spans):
        while merged and 0 < merged[-1].overlap(span) >= min_share * min(merged[-1].length, span.length):
            span = hull([merged.pop(), span])
        merged.append(span)
    return merged


def decompose(scene: Scene, hand: int) -> list[Grasp]:
    """The hand's manipulations in time order. The primary object is the one that it touches most."""
    candidates = [
        span
        for thing in scene.tracks.partners[hand]
        if thing not in scene.hands
        for span in _candidates(scene, hand, thing)
    ]
    grasps = (grasp_in(scene, hand, span) for span in merge_overlapping(candidates, scene.parsing.merge))
    return [grasp for grasp in grasps if grasp]


def grasp_in(scene: Scene, hand: int, window: Span) -> Grasp | None:
    """The hand's one manipulation in `window`: from its first touch of the primary object to its last."""
    touched = {k: times for k, times in scene.tracks.touching(hand, window).items() if k not in scene.hands}
    if not touched:
        return None
    primary = max(touched, key=lambda thing: total(touched[thing]))
    return Grasp(hull(touched[primary]), hand, primary)


def _candidates(scene: Scene, hand: int, thing: int) -> list[Span]:
    """The low-pass filtered contacts of one row whose confidence (Eq. 13) is high enough."""
    times = scene.tracks.partners[hand][thing]
    spans: list[Span] = []
    for span in unite(times, scene.flicker_frames):
        if share(times, span) < scene.parsing.confidence:
            continue
        while spans and scene.parsing.rejoin_grasps and _never_let_go(scene, hand, thing, spans[-1], span):
            span = hull([spans.pop(), span])
        spans.append(span)
    return [span for span in spans if span.length >= scene.parsing.min_grasp_s * scene.fps]


def _never_let_go(scene: Scene, hand: int, thing: int, earlier: Span, later: Span) -> bool:
    """Whether the tracker, and not the hand, lost the object between two contacts.

    The hand must stay in view and take nothing else. Then the object gives itself away by being out of
    sight, by changing its contacts unaided or by working on something steadied; or the break is tiny
    beside the contacts; or it is short, and cuts off only a stub in which nothing happens.
    """
    tracks, gap = scene.tracks, Span(earlier.stop, later.start)
    if gap.length > 2 * (earlier.length + later.length) + scene.settle_frames:
        return False
    others = [
        times for other, times in tracks.touching(hand, gap).items() if not scene.beside(other, thing, gap)
    ]
    if share(tracks.presence[hand], gap) < _STEADY or any(
        total(times) > min(gap.length / 2, scene.settle_frames) for times in others
    ):
        return False
    if share(tracks.presence[thing], gap) < 1 - _STEADY:
        return True
    shorter, longer = sorted((earlier, later), key=lambda span: span.length)
    slip = min(_SLIP * (shorter.length + longer.length), 2 * scene.settle_frames)
    if gap.length <= max(slip, scene.settle_frames / 2):
        return True
    if (
        gap.length <= scene.settle_frames
        and 2 * shorter.length < longer.length
        and not scene.changes(thing, shorter)
    ):
        return True
    if scene.changes(thing, gap, unaided=True):
        return True
    return any(
        total(times) >= _STEADY * gap.length
        and scene.steadier(other, gap, [thing], earlier.start) is not None
        for other, times in tracks.touching(thing, gap).items()
        if other not in scene.hands
    )
