"""Which nodes are hands (section 3.5.1), from contacts alone."""

import heapq
from collections import defaultdict
from collections.abc import Iterable
from statistics import median

from bench.core.segment import Span
from bench.methods.sec.chain import key_frames
from bench.methods.sec.runs import holds, hull, intersect, share, total, unite
from bench.methods.sec.settings import Parsing
from bench.methods.sec.tracks import Tracks

SECOND_HAND = 0.3
"""A further hand needs a block this share of the first hand's usual one and, unless it enters and leaves
the view, this share of the first hand's score."""

Blocks = dict[int, list[tuple[Span, int]]]
"""For each node, its [N, T, ..., T, N] blocks (Eq. 1) with the other node of their row."""


def find_blocks(tracks: Tracks, gap_frames: float = 0, min_ends: int = 2, closed: bool = True) -> Blocks:
    """Contacts with N at `min_ends` of their two ends at least. `closed` ones lie inside the recording."""
    blocks: Blocks = defaultdict(list)
    for (first, second), runs in tracks.contacts.items():
        for run in tracks.unbroken(first, second, runs, gap_frames) if gap_frames else runs:
            ends = [tracks.relation(first, second, frame) for frame in (run.start - 1, run.stop)]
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
    visits = {node: _visits(tracks, node) for node in blocks}
    hands: dict[int, float] = {}
    held: dict[int, list[Span]] = defaultdict(list)

    shortest = 0.0

    def score(node: int) -> float:
        own = [
            span
            for span, other in blocks[node]
            if other not in hands and max(share(held[node], span), share(held[other], span)) < 0.5
            if span.length >= shortest and not (hands and _mostly_touch(tracks, node, other))
        ]
        covered = unite(own)
        crowded = _overlaps([run for runs in tracks.partners[node].values() for run in runs])
        return (total(covered) - total(intersect(covered, crowded)) / 2) * (1 + visits[node])

    # Scores only fall as hands are found, so a stale one is an upper bound and few need renewing.
    queue = [(-score(node), -node) for node in blocks]
    heapq.heapify(queue)
    while queue:
        node = -heapq.heappop(queue)[1]
        value = score(node)
        if queue and (-value, -node) > queue[0]:
            heapq.heappush(queue, (-value, -node))
            continue
        if value <= 0:
            break
        grasped = total(held[node]) > value / (1 + visits[node]) / 2
        plausible = not grasped and (
            visits[node] == 2 or value >= SECOND_HAND * next(iter(hands.values()), 0)
        )
        if parsing.hands:
            beside = sum(bool(intersect(tracks.presence[node], tracks.presence[hand])) for hand in hands)
            plausible = len(hands) < parsing.hands or (plausible and beside < parsing.hands)
        if plausible:
            if not hands:
                typical = median(span.length for span, _ in _grasps(blocks[node]))
                shortest = max(parsing.min_grasp_s * fps, SECOND_HAND * typical)
            hands[node] = value
            for span, other in _grasps(blocks[node]):
                near = [
                    old for old in held[other][-1:] if 0 < span.start - old.stop < old.length + span.length
                ]
                held[other] = unite([*held[other], hull([*near, span])])
    return list(hands)


def _grasps(blocks: list[tuple[Span, int]]) -> list[tuple[Span, int]]:
    """A hand's blocks, less those that lie within a longer one: what it holds, not what it grazes."""
    kept: list[tuple[Span, int]] = []
    for span, other in sorted(blocks, key=lambda block: (block[0].start, -block[0].stop)):
        if not kept or span.stop > kept[-1][0].stop:
            kept.append((span, other))
    return kept


def _mostly_touch(tracks: Tracks, first: int, second: int) -> bool:
    """Whether two nodes that were there from the start nearly always touch: a flickering stack."""
    if max(tracks.life(first).start, tracks.life(second).start) > tracks.extent.start:
        return False
    together = intersect(tracks.presence[first], tracks.presence[second])
    return total(tracks.partners[first][second]) >= 0.8 * total(together)


def _visits(tracks: Tracks, node: int) -> int:
    """One if the node ever enters the view untouched, and one more if it ever leaves so."""
    runs, extent = tracks.presence[node], tracks.extent
    enters = any(run.start > extent.start and not tracks.touching_at(node, run.start) for run in runs)
    leaves = any(run.stop < extent.stop and not tracks.touching_at(node, run.stop - 1) for run in runs)
    return enters + leaves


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
