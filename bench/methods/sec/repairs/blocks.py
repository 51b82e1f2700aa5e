"""The [N, T, ..., T, N] blocks of a chain (Eq. 1), and the share of the chain that they cover (Eq. 5)."""

from collections import defaultdict
from collections.abc import Iterable

from bench.core.segment import Span
from bench.methods.sec.chain import key_frames
from bench.methods.sec.intervals import holds, unite
from bench.methods.sec.tracks import Tracks

_LOST = 8
"""A block outlasts an absence of this many flickers. After a longer one the object was hidden, not lost."""

Blocks = dict[int, list[tuple[Span, int]]]
"""For each node, its [N, T, ..., T, N] blocks (Eq. 1) with the other node of their row."""


def find_blocks(tracks: Tracks, gap_frames: float = 0, min_ends: int = 2, closed: bool = True) -> Blocks:
    """Contacts with N at `min_ends` of their two ends at least. `closed` ones lie inside the recording."""
    blocks: Blocks = defaultdict(list)
    for (first, second), times in tracks.contacts.items():
        for period in tracks.unbroken(first, second, times, gap_frames, _LOST * gap_frames):
            ends = ends_of(tracks, first, second, period)
            inside = tracks.extent.start + gap_frames / 2 < period.start and period.stop < tracks.extent.stop
            if ends.count("N") >= min_ends and (inside or not closed) and period != tracks.extent:
                blocks[first].append((period, second))
                blocks[second].append((period, first))
    return blocks


def ends_of(tracks: Tracks, first: int, second: int, block: Span) -> str:
    return tracks.relation(first, second, block.start - 1) + tracks.relation(first, second, block.stop)


def probabilities(tracks: Tracks, taken: Iterable[int] = ()) -> dict[int, float]:
    """Eq. 5 as printed: the share of the chain's columns that lie in a block of each node, or of `taken`."""
    frames, blocks = key_frames(tracks), find_blocks(tracks)
    given = [span for node in taken for span, _ in blocks[node]]
    covered = {node: unite([*given, *(span for span, _ in blocks[node])]) for node in tracks.presence}
    return {
        node: sum(holds(times, frame) for frame in frames) / len(frames) for node, times in covered.items()
    }


def leading(blocks: list[Span]) -> list[Span]:
    """The blocks less each that lies for a tenth or more in a longer one, and so may be its consequence."""
    kept: list[Span] = []
    for block in sorted(blocks):
        while kept and kept[-1].length < block.length and 10 * kept[-1].overlap(block) >= kept[-1].length:
            kept.pop()
        if not kept or 10 * kept[-1].overlap(block) < block.length:
            kept.append(block)
    return kept


def outermost(blocks: list[tuple[Span, int]]) -> list[tuple[Span, int]]:
    """A hand's blocks, less those that lie within a longer one: what it holds, not what it grazes."""
    kept: list[tuple[Span, int]] = []
    for span, other in sorted(blocks, key=lambda block: (block[0].start, -block[0].stop)):
        if not kept or span.stop > kept[-1][0].stop:
            kept.append((span, other))
    return kept


def crowded(spans: list[Span]) -> list[Span]:
    """The frames that two or more of `spans` hold."""
    shared, reach = [], 0
    for span in sorted(spans):
        if span.start < reach:
            shared.append(Span(span.start, min(span.stop, reach)))
        reach = max(reach, span.stop)
    return unite(shared)
