"""Contacts in the label maps of a still camera, as far as motion tells touching from passing in front.

Only neighbours in the picture can touch. They do if one rests on the other, if they move together, or if a
held object lingers at the other. Depth adds the contacts that it shows, and rules out those that it denies.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import partial

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bench.core import intervals
from bench.core.intervals import MOST, clip, complement, holding, insert, intersect, share, total, unite
from bench.core.scene import Pair, SceneGraph, pair
from bench.core.segment import Span
from bench.vision import regions
from bench.vision.contacts.grasping import Grasp, goes_along, grasps_in
from bench.vision.contacts.ranging import Ranging
from bench.vision.contacts.settings import Contact
from bench.vision.contacts.sightings import FLICKER_S, REST_S, Rest, Sightings, rests_during, sightings_in

_LINGERING = ((0.8, 0.09), (1.6, 0.15))
"""What stays for so many seconds within this share of the picture's diagonal lingers."""

_DRIFT = 0.06
"""At work, a tool drifts by less than this many diagonals a second."""

_AWAY = 0.04
"""From this share of the diagonal, a carried object is away from where it rested."""

_FINGERS = 0.12
"""How far from the end of an arm, in diagonals, it can hold something."""


def graphs_from_motion(
    masks: Iterable[NDArray[np.int32]],
    hands: Collection[int],
    fps: float,
    contact: Contact,
    depth: Ranging | None = None,
) -> Iterator[SceneGraph]:
    """A graph for each frame. All the maps are read before the first is given.

    Positions are in pixels, or with `depth` in the camera's axes.
    """
    seen = sightings_in(
        depth.reading(masks) if depth else masks, hands, fps, contact.gap_2d * contact.release
    )
    reading = _Reading(seen, hands, depth)
    present, touching = holding(reading.presence, seen.n_frames), holding(reading.contacts, seen.n_frames)
    for frame, (nodes, edges) in enumerate(zip(present, touching, strict=True)):
        positions = depth.positions(frame) if depth else seen.positions(frame, nodes)
        yield SceneGraph(frame, nodes, frozenset(filter(nodes.issuperset, edges)), positions)


class _Reading:
    """When each object is present, and when each pair touches."""

    def __init__(self, seen: Sightings, hands: Collection[int], depth: Ranging | None) -> None:
        self._seen, self._depth = seen, depth
        self._hands = [node for node in seen.objects if node in hands]
        self._things = [node for node in seen.objects if node not in hands]
        self.contacts: dict[Pair, list[Span]] = defaultdict(list)

        grasps = grasps_in(seen, hands)
        self._held = {thing: unite(g.span for g in grasps if g.thing == thing) for thing in self._things}
        self._settled = {thing: self._rests_out_of_hand(thing) for thing in self._things}
        for grasp in grasps:
            self._touch(grasp.hand, grasp.thing, [grasp.span])
            self._add_work(grasp)
        for thing in self._things:
            for other in self._things_beside(thing):
                self._add_support(thing, other)
                self._add_pushing(thing, other)
                self._touch(thing, other, unite(self._measured(thing, other), seen.frames(FLICKER_S)))
        for hand in self._hands:
            busy = unite(grasp.span for grasp in grasps if grasp.hand == hand)
            self._add_steadying(hand, complement(busy, Span(0, seen.n_frames)))
        self.presence = {hand: seen.objects[hand].seen for hand in self._hands}
        self.presence |= {thing: self._presence_of(thing) for thing in self._things}

    def _things_beside(self, node: int) -> list[int]:
        return [other for other in self._seen.neighbours[node] if other not in self._hands]

    def _touch(self, first: int, second: int, times: Iterable[Span]) -> None:
        for span in times:
            insert(self.contacts[pair(first, second)], span)

    def _measured(self, first: int, second: int) -> list[Span]:
        """When depth shows the two touching."""
        return self._depth.touching[pair(first, second)] if self._depth else []

    def _possible(self, first: int, second: int, times: Iterable[Span]) -> list[Span]:
        """Those of the times in which depth does not show the two apart."""
        apart = self._depth.apart[pair(first, second)] if self._depth else []
        return [span for span in times if share(apart, span) < MOST]

    def _lingering(self, node: int, window: Span) -> list[Span]:
        """When an object, or the far end of a hand, lingers during the window."""
        path, spans = self._seen.objects[node].path(window, far_end=True) / self._seen.diagonal, []
        for seconds, widest in _LINGERING:
            if (length := self._seen.frames(seconds)) <= window.length:
                ranges = np.linalg.norm(np.ptp(sliding_window_view(path, length, axis=0), axis=2), axis=1)
                starts = window.start + np.flatnonzero(ranges < widest)
                spans += [Span(start, start + length) for start in starts.tolist()]
        return unite(spans)

    def _add_work(self, grasp: Grasp) -> None:
        """A held object touches what it lingers at, once it is away from where it is taken and put down."""
        seen, tool, (start, stop) = self._seen, grasp.thing, grasp.span
        path = seen.objects[tool].path(grasp.span) / seen.diagonal
        left, coming = (
            start + np.flatnonzero(np.linalg.norm(path - end, axis=1) > _AWAY) for end in path[[0, -1]]
        )
        if not (len(left) and len(coming)):
            return
        # A grasp that the recording cuts off may begin or end at work.
        away = Span(int(left[0]) if start else 0, int(coming[-1]) + 1 if stop < seen.n_frames else stop)
        for other in self._things_beside(tool):
            for span in clip(seen.beside(tool, other), away):
                stays = filter(partial(self._gets_nowhere, tool), self._lingering(tool, span))
                self._touch(tool, other, self._possible(tool, other, stays))

    def _gets_nowhere(self, thing: int, span: Span) -> bool:
        """Whether an object ends about where it began, and does not just pass slowly."""
        first, last = self._seen.objects[thing].path(span)[[0, -1]] / self._seen.diagonal
        return bool(np.linalg.norm(last - first) < _DRIFT * span.length / self._seen.fps)

    def _rests_out_of_hand(self, thing: int) -> list[Rest]:
        """The rests that do not lie within a grasp."""
        rests = self._seen.objects[thing].rests
        if rests and not self._held[thing]:  # What nobody holds stays where it is, though its mask may stray.
            bits = np.bitwise_or.reduce([rest.packed for rest in rests])
            return [Rest(intervals.hull(rest.span for rest in rests), bits, rests[0].shape)]
        margin = self._seen.frames(FLICKER_S)
        carried = [Span(start + margin if start else 0, stop - margin) for start, stop in self._held[thing]]
        return [rest for rest in rests if share(carried, rest.span) < 1]

    def _add_support(self, upper: int, lower: int) -> None:
        """An object that is put down or taken touches the one within whose outline it stands."""
        beside, margin = self._seen.beside(upper, lower), self._seen.frames(FLICKER_S / 2)
        rests = self._settled[upper] if self._held[upper] else ()
        meetings = ((one, other) for one in rests for other in rests_during(self._settled[lower], one.span))
        for one, other in meetings:
            common = Span(max(one.span.start, other.span.start), min(one.span.stop, other.span.stop))
            comes_or_goes = one.span.start > other.span.start or one.span.stop < other.span.stop
            if comes_or_goes and clip(beside, common) and regions.stands_on(one.mask, other.mask):
                around = clip(beside, Span(common.start - margin, common.stop + margin))
                self._touch(upper, lower, self._possible(upper, lower, unite([common, *around])))

    def _add_pushing(self, mover: int, thing: int) -> None:
        """A held object touches what goes along with it: its load, or what it pushes."""
        seen = self._seen
        moving = intersect(self._held[mover], unite(seen.movements(thing)))
        for span in intersect(seen.beside(mover, thing), moving):
            if span.length >= seen.frames(REST_S) and goes_along(seen, thing, mover, span):
                self._touch(mover, thing, [span] if self._keeps_its_size(thing, span) else [])

    def _keeps_its_size(self, thing: int, move: Span) -> bool:
        """Background that a passing object uncovers seems to go along with it too, but it grows."""
        rests = self._seen.objects[thing].rests
        n_begun = bisect_left(rests, move.start, key=lambda rest: rest.span.start)
        n_ended = bisect_right(rests, move.stop, key=lambda rest: rest.span.stop)
        before, after = rests[max(n_begun - 1, 0) : n_begun], rests[n_ended : n_ended + 1]
        sizes = [regions.area(rest.mask) for rest in before + after]
        return max(sizes, default=0) <= 2 * min(sizes, default=0)

    def _add_steadying(self, hand: int, free: list[Span]) -> None:
        """A free hand holds what depth shows it touching, or else the nearest object that is worked on.

        Any other touch that moves nothing looks the same as a hand that waits in front of the object.
        """
        touches = []
        for thing in self._things_beside(hand):
            for beside in intersect(self._seen.beside(hand, thing), free):
                lingering, measured = self._lingering(hand, beside), clip(self._measured(hand, thing), beside)
                if measured:
                    # The fingers are often hidden or have no depth, so a touch lasts while the hand stays.
                    spans = unite([intervals.hull(measured), *(s for s in lingering if clip(measured, s))])
                else:
                    spans = [
                        s for s in self._possible(hand, thing, lingering) if self._is_worked_on(thing, s)
                    ]
                touches += [(-total(measured), self._reach(hand, thing, s), s, thing) for s in spans]
        taken: list[Span] = []
        for _, reach, span, thing in sorted(touches):
            if reach < _FINGERS and share(taken, span) < MOST:
                self._touch(hand, thing, [span])
                insert(taken, span)

    def _is_worked_on(self, thing: int, span: Span) -> bool:
        """Whether another hand moves it during the span, or a held object touches it and leaves again."""
        return share(self._held[thing], span) > MOST or any(
            share(self._held[other], contact) == 1
            for other in self._things_beside(thing)
            for contact in clip(self.contacts.get(pair(thing, other), []), span)
        )

    def _reach(self, hand: int, thing: int, span: Span) -> float:
        """From the hand's far end to the object during the span, in diagonals."""
        sighted = self._seen.objects[thing]
        tip = np.median(self._seen.objects[hand].path(span, far_end=True), axis=0)
        rests = [np.argwhere(rest.mask)[:, ::-1] for rest in rests_during(sighted.rests, span)]
        places = np.vstack([sighted.path(span), *rests])
        return float(np.linalg.norm(places - tip, axis=1).min()) / self._seen.diagonal

    def _presence_of(self, thing: int) -> list[Span]:
        """An object that is out of sight is still there, unless another was put over it. They touch then."""
        seen, brief = self._seen.objects[thing].seen, self._seen.frames(FLICKER_S)
        present = list(seen)
        for gap in complement(seen, Span(0, self._seen.n_frames)):
            around = Span(gap.start - brief, gap.stop + brief)
            cover = self._cover(thing, gap, around) if gap.length > brief else None
            if cover is not None:
                self._touch(thing, cover, [around])
            elif gap.start > 0 and gap.stop < self._seen.n_frames:
                present.append(gap)
        return unite(present)

    def _cover(self, thing: int, gap: Span, around: Span) -> int | None:
        """The object that rests on this one's place while it is out of sight."""
        places = [rest.mask for rest in rests_during(self._seen.objects[thing].rests, around)]
        for other in (other for other in self._things if other != thing and self._held[other]):
            for rest in rests_during(self._settled[other], gap):
                is_then = rest.span.overlap(gap) >= MOST * min(gap.length, rest.span.length)
                if is_then and any(_lies_under(place, rest.mask) for place in places):
                    return other
        return None


def _lies_under(place: regions.Mask, cover: regions.Mask) -> bool:
    """Whether a place is small, central and low enough within a cover's outline not to be behind it."""
    left, _, right, _ = regions.box_of(cover)
    is_within = regions.share(place, regions.grown(regions.hull(cover), 2)) > 0.8
    is_central = abs(2 * regions.centre(place)[0] - left - right) < 0.7 * (right - left)
    is_low = regions.box_of(place)[3] > regions.centre(cover)[1]
    is_small = regions.area(place) < 0.4 * regions.area(cover)
    return bool(is_within and is_small and is_central and is_low and not regions.along_border(place))
