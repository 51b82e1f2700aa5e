"""Which nodes are hands (section 3.5.1), from contacts alone."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from statistics import median

from bench.core.segment import Span
from bench.methods.sec.chain import key_frames
from bench.methods.sec.runs import clip, holds, hull, intersect, share, total, unite
from bench.methods.sec.settings import Parsing
from bench.methods.sec.tracks import Tracks

SECOND_HAND = 0.3
"""A further hand needs a block this share of the first hand's usual one and, unless it enters and leaves
the view, this share of the first hand's score."""

_VISITOR = 1.5

Blocks = dict[int, list[tuple[Span, int]]]
"""For each node, its [N, T, ..., T, N] blocks (Eq. 1) with the other node of their row."""


def find_blocks(tracks: Tracks, gap_frames: float = 0, min_ends: int = 2, closed: bool = True) -> Blocks:
    """Contacts with N at `min_ends` of their two ends at least. `closed` ones lie inside the recording."""
    blocks: Blocks = defaultdict(list)
    for (first, second), runs in tracks.contacts.items():
        for run in tracks.unbroken(first, second, runs, gap_frames) if gap_frames else runs:
            ends = _ends(tracks, first, second, run)
            inside = tracks.extent.start < run.start and run.stop < tracks.extent.stop
            if ends.count("N") >= min_ends and (inside or not closed) and run != tracks.extent:
                blocks[first].append((run, second))
                blocks[second].append((run, first))
    return blocks


def probabilities(tracks: Tracks, taken: Iterable[int] = ()) -> dict[int, float]:
    """Eq. 5 as printed: the share of the chain's columns that lie in a block of each node, or of `taken`."""
    frames, blocks = key_frames(tracks), find_blocks(tracks)
    given = [span for node in taken for span, _ in blocks[node]]
    covered = {node: unite([*given, *(span for span, _ in blocks[node])]) for node in tracks.presence}
    return {node: sum(holds(runs, frame) for frame in frames) / len(frames) for node, runs in covered.items()}


def find_hands(tracks: Tracks, fps: float, parsing: Parsing) -> list[int]:
    """The manipulators, the likeliest first; none if nothing is ever touched.

    Eq. 5 cannot tell a hand from what it holds, whose blocks cover at least the hand's. So blocks count
    by their duration, time spent touching one thing alone counts double (the paper's first rule), and a
    node that enters or leaves the view untouched is preferred. Each hand explains its own blocks and those
    of what it holds; the next hand is the best node on the blocks that remain.
    """
    if not parsing.weigh_manipulator:
        return _hands_as_printed(tracks, max(parsing.hands, 1))
    gap = parsing.flicker_s * fps
    blocks = (
        find_blocks(tracks, gap, min_ends=1)
        or find_blocks(tracks, gap, min_ends=1, closed=False)
        or find_blocks(tracks, gap, min_ends=0, closed=False)
    )
    search = _Search(tracks, blocks, parsing.min_grasp_s * fps)

    # Scores only fall as hands are found, so a stale one is an upper bound and few need renewing.
    queue = [(-search.score(node), -node) for node in blocks]
    heapq.heapify(queue)
    while queue:
        node = -heapq.heappop(queue)[1]
        value = search.score(node)
        if queue and (-value, -node) > queue[0]:
            heapq.heappush(queue, (-value, -node))
            continue
        if value <= 0:
            break
        plausible = not search.hands or search.is_further_hand(node)
        if parsing.hands:
            beside = sum(
                bool(intersect(tracks.presence[node], tracks.presence[hand])) for hand in search.hands
            )
            plausible = len(search.hands) < parsing.hands or (plausible and beside < parsing.hands)
        if plausible:
            search.accept(node)
    return list(search.hands)


class _Search:
    """The hands found so far, with their scores, and what they leave unexplained."""

    def __init__(self, tracks: Tracks, blocks: Blocks, min_grasp_frames: float) -> None:
        self.tracks, self.blocks, self.shortest = tracks, blocks, min_grasp_frames
        self.visits = {node: _visits(tracks, node, unite(s for s, _ in blocks[node])) for node in blocks}
        self.hands: dict[int, float] = {}
        self.held: dict[int, list[Span]] = defaultdict(list)

    def score(self, node: int) -> float:
        covered = unite(span for span, _ in self._unexplained(node))
        crowded = _overlaps([run for runs in self.tracks.partners[node].values() for run in runs])
        return (total(covered) - total(intersect(covered, crowded)) / 2) * (1 + self.visits[node])

    def is_further_hand(self, node: int) -> bool:
        """A node that comes and goes is a hand unless it is mostly held. Any other must be busy too."""
        own = self._unexplained(node)
        if total(self.held[node]) > total(unite(span for span, _ in own)) / 2:
            return False
        if self.visits[node] > _VISITOR:
            return True
        first, best = next(iter(self.hands.items()))
        born = self.tracks.life(node).start
        if born > self.tracks.extent.start and self.tracks.touching_at(node, born):
            return False
        like_first = self.visits[node] >= 1 or self.visits[first] <= _VISITOR
        return self.score(node) >= SECOND_HAND * best and (like_first or len({other for _, other in own}) > 1)

    def accept(self, node: int) -> None:
        grasps = _grasps(self.blocks[node])
        self.hands[node] = self.score(node)
        if len(self.hands) == 1:
            self.shortest = max(self.shortest, SECOND_HAND * median(span.length for span, _ in grasps))
        for span, other in grasps:
            near = [
                old for old in self.held[other][-1:] if 0 < span.start - old.stop < old.length + span.length
            ]
            self.held[other] = unite([*self.held[other], hull([*near, span])])

    def _unexplained(self, node: int) -> list[tuple[Span, int]]:
        if not self.hands:
            return self.blocks[node]
        return [
            (span, other)
            for span, other in self.blocks[node]
            if span.length >= self.shortest
            and other not in self.hands
            and not self._caused(span, self.held[node], self.held[other])
            and not _mostly_touch(self.tracks, node, other)
            and (self.visits[node] > _VISITOR or _ends(self.tracks, node, other, span) == "NN")
        ]

    @staticmethod
    def _caused(block: Span, *handled: list[Span]) -> bool:
        """Whether a hand holds one of a block's two nodes for most of it, or as it begins and as it ends."""
        at_ends = all(any(holds(runs, frame) for runs in handled) for frame in block)
        return at_ends or any(share(runs, block) >= 0.5 for runs in handled)


def _grasps(blocks: list[tuple[Span, int]]) -> list[tuple[Span, int]]:
    """A hand's blocks, less those that lie within a longer one: what it holds, not what it grazes."""
    kept: list[tuple[Span, int]] = []
    for span, other in sorted(blocks, key=lambda block: (block[0].start, -block[0].stop)):
        if not kept or span.stop > kept[-1][0].stop:
            kept.append((span, other))
    return kept


def _ends(tracks: Tracks, first: int, second: int, block: Span) -> str:
    return tracks.relation(first, second, block.start - 1) + tracks.relation(first, second, block.stop)


def _mostly_touch(tracks: Tracks, first: int, second: int) -> bool:
    """Whether two nodes that were there from the start nearly always touch: a flickering stack."""
    if max(tracks.life(first).start, tracks.life(second).start) > tracks.extent.start:
        return False
    together = intersect(tracks.presence[first], tracks.presence[second])
    return total(tracks.partners[first][second]) >= 0.8 * total(together)


def _visits(tracks: Tracks, node: int, blocks: list[Span]) -> float:
    """Up to 2: whether the node enters the view untouched for its blocks, and whether it leaves so.

    An object that is merely out of sight now and then spends little of its time in view on blocks.
    """
    extent, score = tracks.extent, 0
    for run in tracks.presence[node]:
        if (busy := total(clip(blocks, run))) >= run.length / 5:
            score += busy * (run.start > extent.start and not tracks.touching_at(node, run.start))
            score += busy * (run.stop < extent.stop and not tracks.touching_at(node, run.stop - 1))
    return score / total(blocks)


def _overlaps(spans: list[Span]) -> list[Span]:
    """The frames that two or more of `spans` hold."""
    shared, reach = [], 0
    for span in sorted(spans):
        if span.start < reach:
            shared.append(Span(span.start, min(span.stop, reach)))
        reach = max(reach, span.stop)
    return unite(shared)


def _hands_as_printed(tracks: Tracks, count: int) -> list[int]:
    hands: list[int] = []
    for _ in range(count):
        chances = {node: p for node, p in probabilities(tracks, hands).items() if node not in hands and p}
        hands += [max(chances, key=chances.__getitem__)] if chances else []
    return hands
