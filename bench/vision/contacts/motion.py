"""Contacts in the label maps of a still camera, as far as motion tells touching from passing in front.

Only neighbours in the picture can touch. They do if one rests on the other, if they move together, or if a
hand or what it holds lingers at the other.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bench.core.intervals import MOST, Intervals, clip, complement, holds, intersect, share, total, unite
from bench.core.scene import Pair, SceneGraph
from bench.core.segment import Span
from bench.vision.contacts.settings import Contact
from bench.vision.contacts.sightings import REST_S, Rest, Sightings, sightings_in
from bench.vision.regions import Mask, along_border, box_of, centre, grown, hull, stands_on
from bench.vision.regions import share as share_of

_FLICKER_S = 0.3
_TAKING_S = 0.6
"""A hand that is at an object has hold of it for this long before it moves, and after."""

_LINGER_S, _LINGER_RANGE = 0.8, 0.09
"""What stays for so long within this share of the picture's diagonal lingers."""

_AWAY = 0.04
"""From this share of the diagonal, a carried object is away from where it rested."""

_LEAST_TRAVEL = 0.025

_FINGERS = 0.1
"""How far from the end of an arm, in diagonals, it can hold something."""


@dataclass(frozen=True)
class _Grasp:
    span: Span
    hand: int
    thing: int


def graphs_from_motion(
    masks: Iterable[NDArray[np.int32]], hands: Collection[int], fps: float, contact: Contact
) -> Iterator[SceneGraph]:
    """A graph for each frame, with positions in pixels. All the maps are read before the first is given."""
    sightings = sightings_in(masks, hands, fps, contact.gap_2d * contact.release)
    reading = _Reading(sightings, hands, fps)
    for frame in range(sightings.n_frames):
        nodes = frozenset(node for node, times in reading.presence.items() if holds(times, frame))
        edges = (
            pair for pair, times in reading.contacts.items() if nodes.issuperset(pair) and holds(times, frame)
        )
        places = {
            node: sightings.objects[node].path(Span(frame, frame + 1))[0] * sightings.scale for node in nodes
        }
        yield SceneGraph(
            frame, nodes, frozenset(edges), {node: (x, y, 0.0) for node, (x, y) in places.items()}
        )


class _Reading:
    """When each object is present, and when each pair touches."""

    def __init__(self, sightings: Sightings, hands: Collection[int], fps: float) -> None:
        self._seen, self._fps, self._diagonal = sightings, fps, float(np.hypot(*sightings.shape))
        self._hands = [node for node in sightings.objects if node in hands]
        self._things = [node for node in sightings.objects if node not in hands]
        self._moves = {thing: sightings.movements(thing) for thing in self._things}
        self.contacts: dict[Pair, list[Span]] = defaultdict(list)

        grasps = self._grasps()
        self._held = {thing: unite(g.span for g in grasps if g.thing == thing) for thing in self._things}
        for grasp in grasps:
            self._touch(grasp.hand, grasp.thing, [grasp.span])
            self._add_work(grasp)
        for first, second in sightings.adjacent:
            if first not in hands and second not in hands:
                self._add_support(first, second)
                self._add_support(second, first)
                self._add_moving_together(first, second)
        for hand in self._hands:
            self._add_steadying(hand, unite(grasp.span for grasp in grasps if grasp.hand == hand))
        self.presence = {hand: sightings.objects[hand].seen for hand in self._hands}
        self.presence |= {thing: self._presence_of(thing) for thing in self._things}

    def _frames(self, seconds: float) -> int:
        return max(round(seconds * self._fps), 1)

    def _touch(self, first: int, second: int, times: Iterable[Span]) -> None:
        pair = min(first, second), max(first, second)
        self.contacts[pair] = unite([*self.contacts[pair], *times])

    def _beside(self, first: int, second: int) -> list[Span]:
        """When the two are adjacent. That goes on through flicker, and while one is out of sight."""
        times = self._seen.neighbours[first].get(second, [])
        both = intersect(self._seen.objects[first].seen, self._seen.objects[second].seen)
        joined: list[Span] = []
        for span in times:
            if joined and total(clip(both, Span(joined[-1].stop, span.start))) <= _FLICKER_S * self._fps:
                span = Span(joined.pop().start, span.stop)
            joined.append(span)
        return joined

    def _grasps(self) -> list[_Grasp]:
        """Each movement is the work of the hand that is most at the object. A hand holds one thing."""
        found: list[_Grasp] = []
        for thing in self._things:
            beside = {hand: self._beside(hand, thing) for hand in self._hands}
            spans: dict[int, list[Span]] = defaultdict(list)
            for move in self._moves[thing] if beside else ():
                hand = max(beside, key=lambda hand: total(clip(beside[hand], move)))
                if share(beside[hand], move) >= MOST:
                    margin = self._frames(_TAKING_S)
                    around = clip(beside[hand], Span(move.start - margin, move.stop + margin))
                    spans[hand] += [move, *(span for span in around if span.overlap(move))]
            for hand, times in spans.items():
                grasps = (_Grasp(span, hand, thing) for span in _bridged(unite(times), beside[hand]))
                found += filter(self._goes_along, grasps)
        kept: list[_Grasp] = []
        for grasp in sorted(found, key=lambda grasp: -self._travel(grasp)):
            rivals = (other for other in kept if other.hand == grasp.hand)
            if not any(other.span.overlap(grasp.span) > MOST * grasp.span.length for other in rivals):
                kept.append(grasp)
        return kept

    def _goes_along(self, grasp: _Grasp) -> bool:
        """Whether the object gets somewhere, and goes the hand's way. A mask that strays does neither."""
        objects, lag = self._seen.objects, self._frames(_FLICKER_S)
        thing = objects[grasp.thing].path(grasp.span)
        steps = thing[lag:] - thing[:-lag]

        def goes_with(hand: NDArray[np.float64]) -> bool:
            hand_steps = hand[lag:] - hand[:-lag]
            lengths, hand_lengths = np.linalg.norm(steps, axis=1), np.linalg.norm(hand_steps, axis=1)
            return bool(
                np.sum(steps * hand_steps) > MOST * np.sum(lengths * np.maximum(lengths / 3, hand_lengths))
            )

        paths = (objects[grasp.hand].path(grasp.span, far_end) for far_end in (False, True))
        travel = float(np.linalg.norm(np.ptp(thing, axis=0)))
        return travel > _LEAST_TRAVEL * self._diagonal and any(map(goes_with, paths))

    def _travel(self, grasp: _Grasp) -> float:
        """How far the object gets, weighed by how much of the time the hand is seen at it."""
        path = self._seen.objects[grasp.thing].path(grasp.span)
        at_it = total(clip(self._seen.neighbours[grasp.hand][grasp.thing], grasp.span))
        return float(np.linalg.norm(np.ptp(path, axis=0))) * at_it

    def _lingering(self, path: NDArray[np.float64], window: Span) -> list[Span]:
        """When a path over the window lingers."""
        length = self._frames(_LINGER_S)
        if window.length < length:
            return []
        ranges = np.linalg.norm(np.ptp(sliding_window_view(path, length, axis=0), axis=2), axis=1)
        starts = window.start + np.flatnonzero(ranges < _LINGER_RANGE * self._diagonal)
        return unite(Span(start, start + length) for start in starts.tolist())

    def _add_work(self, grasp: _Grasp) -> None:
        """A held object touches what it lingers at, once it is away from where it was taken and is put."""
        tool = self._seen.objects[grasp.thing]
        path = tool.path(grasp.span)
        far = [
            np.flatnonzero(np.linalg.norm(path - end, axis=1) > _AWAY * self._diagonal)
            for end in path[[0, -1]]
        ]
        if not (len(far[0]) and len(far[1])):
            return
        # A grasp that the recording cuts off may begin or end at work.
        start = grasp.span.start + (int(far[0][0]) if grasp.span.start else 0)
        stop = (
            grasp.span.start + int(far[1][-1]) + 1
            if grasp.span.stop < self._seen.n_frames
            else grasp.span.stop
        )
        for other in self._seen.neighbours[grasp.thing].keys() - self._hands:
            for span in clip(self._beside(grasp.thing, other), Span(start, stop)):
                self._touch(grasp.thing, other, self._lingering(tool.path(span), span))

    def _settled(self, thing: int) -> list[Rest]:
        """The rests for some of which no hand holds the object."""
        rests = self._seen.objects[thing].rests
        return [
            r for r in rests if share(self._held[thing], r.span) < 1 or r.span.stop == self._seen.n_frames
        ]

    def _add_support(self, upper: int, lower: int) -> None:
        """An object that is put down or taken touches the one within whose outline it stands."""
        if not self._held[upper]:
            return
        beside, margin = self._beside(upper, lower), self._frames(_FLICKER_S / 2)
        for one, other in product(self._settled(upper), self._settled(lower)):
            common = Span(max(one.span.start, other.span.start), min(one.span.stop, other.span.stop))
            comes_or_goes = one.span.start > other.span.start or one.span.stop < other.span.stop
            if comes_or_goes and clip(beside, common) and stands_on(one.mask, other.mask):
                self._touch(upper, lower, [common, *clip(beside, Span(common.start - margin, common.stop + margin))])

    def _add_moving_together(self, first: int, second: int) -> None:
        """A load, a part of the same object, or what a tool pushes."""
        both = intersect(self._moves[first], self._moves[second])
        times = intersect(self._beside(first, second), unite(both))
        self._touch(first, second, [span for span in times if span.length >= self._frames(REST_S)])

    def _add_steadying(self, hand: int, busy: Intervals) -> None:
        """A free hand holds the nearest object at which its far end lingers, while that is worked on.

        Any other touch that moves nothing looks the same as a hand that waits in front of the object.
        """
        arm, found = self._seen.objects[hand], []
        free = complement(busy, Span(0, self._seen.n_frames))
        for thing in self._seen.neighbours[hand].keys() - self._hands:
            for beside in intersect(self._beside(hand, thing), free):
                for span in self._lingering(arm.path(beside, far_end=True), beside):
                    tip = np.median(arm.path(span, far_end=True), axis=0)
                    if self._is_worked_on(thing, span):
                        found.append((self._distance(tip, thing, span), span, thing))
        taken: list[Span] = []
        for distance, span, thing in sorted(found):
            if distance < _FINGERS * self._diagonal and share(taken, span) < MOST:
                self._touch(hand, thing, [span])
                taken = unite([*taken, span])

    def _is_worked_on(self, thing: int, span: Span) -> bool:
        """Whether another hand moves it during the span, or a held object touches it and leaves again."""
        return share(self._held[thing], span) > MOST or any(
            share(self._held[other], contact) == 1
            for other in self._seen.neighbours[thing].keys() - self._hands
            for contact in clip(self.contacts.get((min(thing, other), max(thing, other)), []), span)
        )

    def _distance(self, point: NDArray[np.float64], thing: int, span: Span) -> float:
        """From a point to the object where it rests during the span."""
        rest = max(self._seen.objects[thing].rests, key=lambda rest: rest.span.overlap(span), default=None)
        if not rest or not rest.span.overlap(span):
            return np.inf
        return float(np.linalg.norm(np.argwhere(rest.mask)[:, ::-1] - point, axis=1).min())

    def _presence_of(self, thing: int) -> list[Span]:
        """An object that is out of sight is still there, unless another was put over it. They touch then."""
        sighted, brief = self._seen.objects[thing], self._frames(_FLICKER_S)
        present = list(sighted.seen)
        for gap in complement(sighted.seen, Span(0, self._seen.n_frames)):
            around = Span(gap.start - brief, gap.stop + brief)
            cover = self._cover(thing, gap, around) if gap.length > brief else None
            if cover is not None:
                self._touch(thing, cover, [around])
            elif gap.start > 0 and gap.stop < self._seen.n_frames:
                present.append(gap)
        return unite(present)

    def _cover(self, thing: int, gap: Span, around: Span) -> int | None:
        """The object that rests on this one's place while it is out of sight."""
        places = [rest.mask for rest in self._seen.objects[thing].rests if rest.span.overlap(around)]
        for other in filter(self._held.get, self._things) if places else ():
            for rest in self._settled(other) if other != thing else ():
                is_then = rest.span.overlap(gap) >= MOST * min(gap.length, rest.span.length)
                if is_then and any(_lies_under(place, rest.mask) for place in places):
                    return other
        return None


def _bridged(spans: Intervals, through: Intervals) -> list[Span]:
    """The spans, joined over each gap that `through` covers."""
    joined: list[Span] = []
    for span in spans:
        if joined and share(through, Span(joined[-1].stop, span.start)) == 1:
            span = Span(joined.pop().start, span.stop)
        joined.append(span)
    return joined


def _lies_under(place: Mask, cover: Mask) -> bool:
    """Whether a place is well within the cover's outline, and too low in it to be behind the cover."""
    left, _, right, _ = box_of(cover)
    (x, _), (_, middle) = centre(place), centre(cover)
    is_inside = share_of(place, grown(hull(cover), 2)) > 0.8 and abs(2 * x - left - right) < 0.7 * (right - left)
    return bool(is_inside and box_of(place)[3] > middle and not along_border(place))
