"""Grasps that the tracker broke, and touches that are no action: grazes, and holding an object steady."""

from bisect import bisect_left
from collections import defaultdict
from statistics import median

from bench.core.intervals import MOST, clip, hull, share, total
from bench.core.segment import Span
from bench.methods.sec.decomposition import Grasp
from bench.methods.sec.repairs.relations import beside, prevailing, steadier_of
from bench.methods.sec.roles import Manipulation, Secondary
from bench.methods.sec.scene import Scene
from bench.methods.sec.tracks import reach

_THROUGHOUT = 0.8
"""The share of a break that counts as all of it, since the tracker flickers there too."""

_DWARFS = 2
"""What lasts this many times longer than another event is no part or echo of it."""

_SLIP, _SLIP_SETTLES = 0.1, (0.5, 2)
"""Nobody lets go and takes hold again within this share of the contacts, or these bounds in `settle_s`."""


def rejoined(scene: Scene, hand: int, thing: int, contacts: list[Span]) -> list[Span]:
    """The hand's contacts with `thing`, joined where the tracker, and not the hand, lost the object."""
    spans: list[Span] = []
    for span in contacts:
        while spans and _never_let_go(scene, hand, thing, spans[-1], span):
            span = hull([spans.pop(), span])
        spans.append(span)
    return spans


def _never_let_go(scene: Scene, hand: int, thing: int, earlier: Span, later: Span) -> bool:
    """The hand must stay in view and take nothing else. Then one sign of a lost contact is enough."""
    tracks, settle, gap = scene.tracks, scene.settle_frames, Span(earlier.stop, later.start)
    shorter, longer = sorted((earlier, later), key=lambda span: span.length)
    held = shorter.length + longer.length
    if gap.length > _DWARFS * held + settle or share(tracks.presence[hand], gap) < _THROUGHOUT:
        return False
    for other, times in tracks.touching(hand, gap).items():
        if total(times) > min(MOST * gap.length, settle) and not beside(scene, other, thing, gap):
            return False
    least, most = (settles * settle for settles in _SLIP_SETTLES)
    slipped = gap.length <= max(least, min(_SLIP * held, most))
    hidden_in_hand = share(tracks.presence[thing], gap) < 1 - _THROUGHOUT
    # A brief touch that moves nothing, next to a long grasp, is that grasp's beginning or end.
    stub = gap.length <= settle and _DWARFS * shorter.length < longer.length and _rests(scene, thing, shorter)
    at_work = any(
        total(times) >= _THROUGHOUT * gap.length
        and steadier_of(scene, other, gap, [thing], earlier.start) is not None
        for other, times in tracks.touching(thing, gap).items()
        if other not in scene.hands
    )
    return slipped or hidden_in_hand or stub or at_work or _moves_unaided(scene, thing, gap)


def _rests(scene: Scene, thing: int, window: Span) -> bool:
    """Whether `thing` makes and breaks no contact with an object during `window`, flicker aside."""
    touched = scene.smoothed.touching(thing, window)
    return all(times == [window] for other, times in touched.items() if other not in scene.hands)


def _moves_unaided(scene: Scene, thing: int, gap: Span) -> bool:
    """Whether, over `gap`, `thing` joins or leaves an object that is in nobody's hand."""
    wider = Span(gap.start - scene.settle_frames, gap.stop + scene.settle_frames)
    sides = Span(wider.start, gap.start), Span(gap.stop, wider.stop)
    return any(
        {prevailing(scene, thing, other, side) for side in sides} == {"N", "T"}
        for other in scene.tracks.touching(thing, wider)
        if other not in scene.hands and not clip(scene.handled[other], gap)
    )


def without_grazes(scene: Scene, found: list[Manipulation]) -> list[Manipulation]:
    """Drop each touch in which nothing happens, if it is brief or the recording cuts it off."""
    extent, usual = scene.tracks.extent, median([m.grasp.span.length for m in found] or [0])
    shortest = min(scene.settle_frames, scene.parsing.brush_share * usual)

    def counts(span: Span) -> bool:
        return extent.start < span.start and span.stop < extent.stop and span.length >= shortest

    return [m for m in found if m.secondaries or counts(m.grasp.span)]


def without_steadying(scene: Scene, manipulations: list[Manipulation]) -> list[Manipulation]:
    """Drop the grasps that only steady an object.

    By their contacts, the hand on the knife and the hand on the bread look alike. The likelier hand is
    taken to act, or, where positions are known, the one whose object gets farther.
    """
    by_hand: dict[int | None, list[Manipulation]] = defaultdict(list)
    for manipulation in manipulations:
        by_hand[manipulation.grasp.hand].append(manipulation)
    dropped: set[Grasp] = set()

    def precedence(manipulation: Manipulation) -> tuple[float, int]:
        grasp = manipulation.grasp
        return -reach(scene.tracks.path(grasp.primary, grasp.span)), scene.hands[grasp.hand]

    for actor in sorted((m for m in manipulations if m.secondaries), key=precedence):
        work = actor.secondaries[0]
        others = by_hand[work.steadier]
        index = bisect_left(others, work.contact.stop, key=lambda m: m.grasp.span.start) - 1
        if actor.grasp in dropped or index < 0 or others[index] is actor:
            continue
        helper = others[index]
        idle = all(_only_echoes(scene, own, actor) for own in helper.secondaries[:1])
        if idle and helper.grasp.span.overlap(work.contact) >= MOST * work.contact.length:
            dropped.add(helper.grasp)
    return [m for m in manipulations if m.grasp not in dropped]


def _only_echoes(scene: Scene, own: Secondary, actor: Manipulation) -> bool:
    """Whether a helping hand's secondary object is just the actor's tool, or a piece that it yields."""
    work = actor.secondaries[0]
    is_tool = own.steadier == actor.grasp.hand or beside(scene, own.node, actor.grasp.primary, work.contact)
    return own.node in work.offspring or (is_tool and own.contact.length <= _DWARFS * work.contact.length)
