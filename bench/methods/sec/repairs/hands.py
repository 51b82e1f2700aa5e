"""Which nodes are hands, where Eq. 5 cannot tell: blocks count by duration, and by how a node behaves."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, islice
from statistics import median
from typing import Self

from bench.core.intervals import MOST, clip, holds, hull, insert, intersect, share, total, unite
from bench.core.segment import Span
from bench.methods.sec.settings import Parsing
from bench.methods.sec.tracks import Tracks, reach

_SECOND_HAND = 0.3
"""A further hand needs a block this share of the first hand's usual one and, unless it enters and leaves
the view, this share of the first hand's score."""

_DOUBTED = 8
"""How many of the best-scoring hands are checked against all the others: a bound on the time taken."""

_VISITOR, _BUSY_VISIT = 1.5, 0.2
"""A visitor's least `visits`, and the share of a stay in view that its blocks must fill for it to count."""

_FASTER, _FAR = 2, 0.2
"""A travelling node gets this many times farther than its object, and this share of the scene's spread."""

_CROWDED = 0.5
"""The weight of time in which a node touches several things: a hand holds one thing at a time."""

_CONSEQUENCE = 0.1
"""A block that lies for this share in a longer one may be caused by it, and does not count."""

_LOST = 8
"""A block outlasts an absence of this many flickers. After a longer one the object was hidden, not lost."""

_WARM_UP = 0.5
"""A contact that begins within this share of a flicker was there before the recording began."""

_RESTING = 0.8
"""Nodes that touch for this share of their common time, up to an end of the recording, only flicker."""

Blocks = dict[int, list[tuple[Span, int]]]
"""For each node, its blocks with the other node of their row."""


def weighed_hands(tracks: Tracks, fps: float, parsing: Parsing) -> list[int]:
    """The manipulators, the likeliest first; none if nothing is ever touched.

    What a hand holds has blocks that cover at least the hand's, so a node that comes and goes untouched is
    preferred. Each hand explains its own blocks and those of what it holds. The next is the best on the rest.
    """
    gap, settle = parsing.flicker_s * fps, round(parsing.settle_s * fps)
    blocks = (
        _blocks(tracks, gap, min_ends=1, closed=True)
        or _blocks(tracks, gap, min_ends=1, closed=False)
        or _blocks(tracks, gap, min_ends=0, closed=False)
    )
    approaches = _approaches(tracks, blocks, settle)
    blocks = _not_by_visitors(blocks, {node for node, approach in approaches.items() if approach.is_visitor})
    begin = partial(_Search, tracks, blocks, approaches, parsing.min_grasp_s * fps)
    candidates = set(blocks)
    hands = begin().choose(candidates, parsing.hands)
    while (base := _explained_by_the_others(hands, begin)) is not None:
        candidates.remove(base)
        hands = begin().choose(candidates, parsing.hands)
    return list(hands)


def _explained_by_the_others(hands: dict[int, float], begin: Callable[[], "_Search"]) -> int | None:
    """A supposed hand whose blocks the other hands cause, such as a base that bears a cup for long."""
    left = {
        hand: begin().given(other for other in hands if other != hand).busy(hand) / hands[hand]
        for hand in islice(hands, _DOUBTED)
    }
    return min(left, key=left.__getitem__) if min(left.values(), default=1) < _SECOND_HAND else None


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
        return self.visits > _VISITOR


def _approaches(tracks: Tracks, blocks: Blocks, settle: int) -> dict[int, _Approach]:
    return {
        node: _Approach(
            _visits(tracks, node, unite(span for span, _ in own)),
            _travels(tracks, node, _outermost(own), settle) if tracks.positions else 0,
            _crowded(list(chain(*tracks.partners[node].values()))),
        )
        for node, own in blocks.items()
    }


def _not_by_visitors(blocks: Blocks, visitors: set[int]) -> Blocks:
    """Take from the other nodes the blocks that visitors account for: their grasps, and what they cause.

    A hand that gets a new id at each visit would otherwise lose to any object that is used twice.
    """
    held = {node: unite(span for span, other in own if other in visitors) for node, own in blocks.items()}

    def own_doing(node: int, span: Span, other: int) -> bool:
        return other not in visitors and not _at_both_ends(span, [held[node], held[other]])

    kept = {n: [b for b in own if n in visitors or own_doing(n, *b)] for n, own in blocks.items()}
    return {node: own for node, own in kept.items() if own}


def _visits(tracks: Tracks, node: int, covered: list[Span]) -> float:
    """An object that is merely out of sight now and then spends little of its time in view on blocks."""
    extent, score = tracks.extent, 0
    for period in tracks.presence[node]:
        if (busy := total(clip(covered, period))) / period.length >= _BUSY_VISIT:
            score += busy * (period.start > extent.start and not tracks.touching_at(node, period.start))
            score += busy * (period.stop < extent.stop and not tracks.touching_at(node, period.stop - 1))
    return score / total(covered)


def _travels(tracks: Tracks, node: int, grasps: list[tuple[Span, int]], settle: int) -> float:
    """A hand moves, untouched, to an object at rest and away from it."""
    score = 0
    for span, other in grasps:
        before, after = Span(span.start - settle, span.start), Span(span.stop, span.stop + settle)
        for side in (before, after):
            least = max(_FASTER * reach(tracks.path(other, side)), _FAR * tracks.spread)
            free = share(unite(chain(*tracks.touching(node, side).values())), side) < MOST
            score += span.length * (free and reach(tracks.path(node, side)) > least)
    return score / total(span for span, _ in grasps)


@dataclass
class _Search:
    """The hands found so far, how long each was busy, and the blocks that they leave unexplained."""

    tracks: Tracks
    blocks: Blocks
    approaches: dict[int, _Approach]
    min_grasp_frames: float
    hands: dict[int, float] = field(default_factory=dict)
    _held: dict[int, list[Span]] = field(default_factory=lambda: defaultdict(list))
    _usual_frames: float = 0.0

    def choose(self, candidates: Iterable[int], count: int) -> dict[int, float]:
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
            grasps = _outermost(self.blocks[hand])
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
        """The frames in the node's unexplained blocks."""
        covered = unite(_leading([span for span, _ in self._unexplained(node)]))
        return total(covered) - total(intersect(covered, self.approaches[node].crowded)) * _CROWDED

    def _score(self, node: int) -> float:
        return self.busy(node) * (1 + max(self.approaches[node].visits, self.approaches[node].travels))

    def _is_further_hand(self, node: int) -> bool:
        """It needs a block of some length, must not be mostly held and, unless a visitor, must be busy."""
        tracks, approach, own = self.tracks, self.approaches[node], self._unexplained(node)
        if max(span.length for span, _ in own) < _SECOND_HAND * self._usual_frames:
            return False
        if total(self._held[node]) > total(unite(span for span, _ in own)) * MOST:
            return False
        if approach.is_visitor:
            return True
        life = tracks.life(node)
        if life.start > tracks.extent.start and tracks.touching_at(node, life.start):
            return False
        if node in tracks.positions and reach(tracks.path(node, life)) < _FAR * tracks.spread:
            return False
        first, best = next(iter(self.hands.items()))
        model = self.approaches[first]
        alike = approach.visits >= 1 or not model.is_visitor or len({other for _, other in own}) > 1
        return alike and self.busy(node) * (1 + approach.visits) >= _SECOND_HAND * best * (1 + model.visits)

    def _unexplained(self, node: int) -> list[tuple[Span, int]]:
        if not self.hands:
            return self.blocks[node]
        return [
            (span, other)
            for span, other in self.blocks[node]
            if span.length >= self.min_grasp_frames
            and other not in self.hands
            and not _at_both_ends(span, [self._held[node], self._held[other]])
            and not _rest_together(self.tracks, node, other)
            and (self.approaches[node].is_visitor or _ends(self.tracks, node, other, span) == "NN")
        ]


def _at_both_ends(block: Span, held: list[list[Span]]) -> bool:
    """Whether a hand holds one of a block's two nodes as it begins, and as it ends."""
    return all(any(holds(times, frame) for times in held) for frame in block)


def _rest_together(tracks: Tracks, first: int, second: int) -> bool:
    """Whether two nodes touch at an end of the recording, and only flicker otherwise."""
    times = tracks.partners[first][second]
    if times[0].start > tracks.extent.start and times[-1].stop < tracks.extent.stop:
        return False
    together = clip(intersect(tracks.presence[first], tracks.presence[second]), hull(times))
    return total(times) >= _RESTING * total(together)


def _blocks(tracks: Tracks, gap_frames: float, min_ends: int, closed: bool) -> Blocks:
    """Contacts with N at `min_ends` of their two ends at least. `closed` ones lie inside the recording."""
    blocks: Blocks = defaultdict(list)
    begun = tracks.extent.start + _WARM_UP * gap_frames
    for (first, second), times in tracks.contacts.items():
        for span in tracks.unbroken(first, second, times, gap_frames, _LOST * gap_frames):
            inside = begun < span.start and span.stop < tracks.extent.stop
            ends = _ends(tracks, first, second, span)
            if ends.count("N") >= min_ends and (inside or not closed) and span != tracks.extent:
                blocks[first].append((span, second))
                blocks[second].append((span, first))
    return blocks


def _ends(tracks: Tracks, first: int, second: int, block: Span) -> str:
    return tracks.relation(first, second, block.start - 1) + tracks.relation(first, second, block.stop)


def _leading(blocks: list[Span]) -> list[Span]:
    """The blocks less each that may be the consequence of a longer one."""

    def follows(block: Span, cause: Span) -> bool:
        return block.overlap(cause) / block.length >= _CONSEQUENCE

    kept: list[Span] = []
    for block in sorted(blocks):
        while kept and kept[-1].length < block.length and follows(kept[-1], block):
            kept.pop()
        if not kept or not follows(block, kept[-1]):
            kept.append(block)
    return kept


def _outermost(blocks: list[tuple[Span, int]]) -> list[tuple[Span, int]]:
    """A hand's blocks, less those that lie within a longer one: what it holds, not what it grazes."""
    kept: list[tuple[Span, int]] = []
    for span, other in sorted(blocks, key=lambda block: (block[0].start, -block[0].stop)):
        if not kept or span.stop > kept[-1][0].stop:
            kept.append((span, other))
    return kept


def _crowded(spans: list[Span]) -> list[Span]:
    """The frames that two or more of `spans` hold."""
    shared, reach = [], 0
    for span in sorted(spans):
        if span.start < reach:
            shared.append(Span(span.start, min(span.stop, reach)))
        reach = max(reach, span.stop)
    return unite(shared)
