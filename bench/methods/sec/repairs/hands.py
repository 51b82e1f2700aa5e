"""Which nodes are hands (section 3.5.1), from contacts alone."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from statistics import median
from typing import Self

from bench.core.segment import Span
from bench.methods.sec.intervals import clip, holds, hull, insert, intersect, share, total, unite
from bench.methods.sec.repairs.blocks import (
    Blocks,
    crowded,
    ends_of,
    find_blocks,
    leading,
    outermost,
    probabilities,
)
from bench.methods.sec.settings import Parsing
from bench.methods.sec.tracks import Tracks, reach

SECOND_HAND = 0.3
"""A further hand needs a block this share of the first hand's usual one and, unless it enters and leaves
the view, this share of the first hand's score."""


_DOUBTED = 8
"""How many of the best-scoring hands are checked against all the others."""


def find_hands(tracks: Tracks, fps: float, parsing: Parsing) -> list[int]:
    """The manipulators, the likeliest first; none if nothing is ever touched.

    Eq. 5 cannot tell a hand from what it holds, whose blocks cover at least the hand's. So blocks count
    by their duration, time spent touching one thing alone counts double (the paper's first rule), and a
    node that enters or leaves the view untouched is preferred. Each hand explains its own blocks and those
    of what it holds; the next hand is the best node on the blocks that remain.
    """
    if not parsing.weigh_manipulator:
        return _hands_as_printed(tracks, max(parsing.hands, 1))
    gap, settle = parsing.flicker_s * fps, round(parsing.settle_s * fps)
    blocks = (
        find_blocks(tracks, gap, min_ends=1)
        or find_blocks(tracks, gap, min_ends=1, closed=False)
        or find_blocks(tracks, gap, min_ends=0, closed=False)
    )
    approaches = _approaches(tracks, blocks, settle)
    blocks = _not_by_visitors(blocks, {node for node, approach in approaches.items() if approach.is_visitor})
    begin = partial(_Search, tracks, blocks, approaches, parsing.min_grasp_s * fps)
    candidates = set(blocks)
    while True:
        hands = begin().period(candidates, parsing.hands)
        # A base that bears a cup for long can outscore the hand. Yet the hand explains its blocks.
        left = {
            hand: begin().given(other for other in hands if other != hand).busy(hand) / hands[hand]
            for hand in islice(hands, _DOUBTED if len(hands) > 1 else 0)
        }
        if min(left.values(), default=1) >= SECOND_HAND:
            return list(hands)
        candidates.remove(min(left, key=left.__getitem__))


@dataclass(frozen=True)
class _Approach:
    """Whether a node comes to its blocks of its own accord, and whether it goes again: each from 0 to 2.

    `visits` is by entering and leaving the view, and `travels` by moving, where positions are known.
    """

    visits: float
    travels: float
    crowded: list[Span]

    @property
    def is_visitor(self) -> bool:
        return self.visits > 1.5


def _approaches(tracks: Tracks, blocks: Blocks, settle_frames: int) -> dict[int, _Approach]:
    return {
        node: _Approach(
            _visits(tracks, node, unite(span for span, _ in own)),
            _travels(tracks, node, outermost(own), settle_frames) if tracks.positions else 0,
            crowded(list(chain(*tracks.partners[node].values()))),
        )
        for node, own in blocks.items()
    }


def _not_by_visitors(blocks: Blocks, visitors: set[int]) -> Blocks:
    """Take from the other nodes the blocks that visitors account for: their grasps, and what they cause.

    A hand that gets a new id at each visit would otherwise lose to any object that is used twice.
    """
    held = {node: unite(span for span, other in own if other in visitors) for node, own in blocks.items()}

    def own_doing(node: int, span: Span, other: int) -> bool:
        times = [held[node], held[other]]
        # One lone visitor that clings to a node throughout a block may be that hand's own arm.
        lone = len(held[node]) + len(held[other]) == 1
        return other not in visitors and (lone or not _at_both_ends(span, times))

    kept = {n: [b for b in own if n in visitors or own_doing(n, *b)] for n, own in blocks.items()}
    return {node: own for node, own in kept.items() if own}


def _visits(tracks: Tracks, node: int, covered: list[Span]) -> float:
    """An object that is merely out of sight now and then spends little of its time in view on blocks."""
    extent, score = tracks.extent, 0
    for period in tracks.presence[node]:
        if (busy := total(clip(covered, period))) >= period.length / 5:
            score += busy * (period.start > extent.start and not tracks.touching_at(node, period.start))
            score += busy * (period.stop < extent.stop and not tracks.touching_at(node, period.stop - 1))
    return score / total(covered)


def _travels(tracks: Tracks, node: int, grasps: list[tuple[Span, int]], settle_frames: int) -> float:
    """A hand moves, untouched, to an object at rest and away from it."""
    score = 0
    for span, other in grasps:
        for side in (
            Span(span.start - settle_frames, span.start),
            Span(span.stop, span.stop + settle_frames),
        ):
            far = reach(tracks.path(node, side)) > max(2 * reach(tracks.path(other, side)), tracks.spread / 5)
            score += span.length * (
                far and share(unite(chain(*tracks.touching(node, side).values())), side) < 0.5
            )
    return score / total(span for span, _ in grasps)


class _Search:
    """The hands found so far, how long each was busy, and the blocks that they leave unexplained."""

    def __init__(
        self, tracks: Tracks, blocks: Blocks, approaches: dict[int, _Approach], min_grasp_frames: float
    ) -> None:
        self.tracks, self.blocks, self.approaches, self.min_grasp_frames = (
            tracks,
            blocks,
            approaches,
            min_grasp_frames,
        )
        self.hands: dict[int, float] = {}
        self._held: dict[int, list[Span]] = defaultdict(list)
        self._usual_frames = 0.0

    def period(self, candidates: Iterable[int], count: int) -> dict[int, float]:
        """Take the best candidate again and again: until `count` are in view at once, or while plausible."""
        # Scores fall as hands are found, so a stale one is an upper bound and few need renewing.
        queue = sorted((-self._score(node), -node) for node in candidates)
        while queue:
            node = -heapq.heappop(queue)[1]
            value = self._score(node)
            if queue and (-value, -node) > queue[0]:
                heapq.heappush(queue, (-value, -node))
                continue
            if value <= 0:
                break
            plausible = not self.hands or self._is_further_hand(node)
            if count:
                presence = self.tracks.presence
                beside = sum(bool(intersect(presence[node], presence[hand])) for hand in self.hands)
                plausible = len(self.hands) < count or (plausible and beside < count)
            if plausible:
                self.given([node])
        return self.hands

    def given(self, hands: Iterable[int]) -> Self:
        """Take `hands` as found."""
        for hand in hands:
            grasps = outermost(self.blocks[hand])
            self._usual_frames = self._usual_frames or median(span.length for span, _ in grasps)
            self.hands[hand] = self.busy(hand)
            last: dict[int, Span] = {}
            for span, other in grasps:
                old = last.get(other, span)
                resumed = span.start - old.stop < old.length + span.length
                insert(self._held[other], hull([old, span]) if resumed else span)
                last[other] = span
        return self

    def busy(self, node: int) -> float:
        """The frames in the node's unexplained blocks. Those in which it touches two things count half."""
        covered = unite(leading([span for span, _ in self._unexplained(node)]))
        return total(covered) - total(intersect(covered, self.approaches[node].crowded)) / 2

    def _score(self, node: int) -> float:
        return self.busy(node) * (1 + max(self.approaches[node].visits, self.approaches[node].travels))

    def _is_further_hand(self, node: int) -> bool:
        """It needs a block of some length, must not be mostly held and, unless a visitor, must be busy."""
        tracks, approach, own = self.tracks, self.approaches[node], self._unexplained(node)
        if max(span.length for span, _ in own) < SECOND_HAND * self._usual_frames:
            return False
        if total(self._held[node]) > total(unite(span for span, _ in own)) / 2:
            return False
        if approach.is_visitor:
            return True
        life = tracks.life(node)
        if life.start > tracks.extent.start and tracks.touching_at(node, life.start):
            return False
        if node in tracks.positions and reach(tracks.path(node, life)) < tracks.spread / 5:
            return False
        first, best = next(iter(self.hands.items()))
        alike = (
            approach.visits >= 1
            or not self.approaches[first].is_visitor
            or len({other for _, other in own}) > 1
        )
        return alike and self.busy(node) * (1 + approach.visits) >= SECOND_HAND * best * (
            1 + self.approaches[first].visits
        )

    def _unexplained(self, node: int) -> list[tuple[Span, int]]:
        if not self.hands:
            return self.blocks[node]
        return [
            (span, other)
            for span, other in self.blocks[node]
            if span.length >= self.min_grasp_frames
            and other not in self.hands
            and not _at_both_ends(span, held := [self._held[node], self._held[other]])
            and not _mostly(span, held)
            and not _rest_together(self.tracks, node, other)
            and (self.approaches[node].is_visitor or ends_of(self.tracks, node, other, span) == "NN")
        ]


def _at_both_ends(block: Span, held: list[list[Span]]) -> bool:
    """Whether a hand holds one of a block's two nodes as it begins, and as it ends."""
    return all(any(holds(times, frame) for times in held) for frame in block)


def _mostly(block: Span, held: list[list[Span]]) -> bool:
    return any(share(times, block) >= 0.5 for times in held)


def _rest_together(tracks: Tracks, first: int, second: int) -> bool:
    """Whether two nodes touch at an end of the recording, and only flicker otherwise."""
    times = tracks.partners[first][second]
    if times[0].start > tracks.extent.start and times[-1].stop < tracks.extent.stop:
        return False
    return total(times) >= 0.8 * total(
        clip(intersect(tracks.presence[first], tracks.presence[second]), hull(times))
    )


def _hands_as_printed(tracks: Tracks, count: int) -> list[int]:
    hands: list[int] = []
    for _ in range(count):
        chances = {node: p for node, p in probabilities(tracks, hands).items() if node not in hands and p}
        hands += [max(chances, key=chances.__getitem__)] if chances else []
    return hands
