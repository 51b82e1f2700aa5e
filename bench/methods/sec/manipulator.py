"""Which nodes are hands, as sections 3.5.1 and 4.3 print it."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from itertools import combinations
from math import comb

from bench.core.errors import BenchError
from bench.methods.sec.chain import blocks, key_frames, timeline
from bench.methods.sec.tracks import Tracks

MAX_COMBINATIONS = 100_000


def covered_columns(tracks: Tracks, node: int, frames: Sequence[int]) -> set[int]:
    """Eq. 9: the columns, with key frames `frames`, that lie in a block of one of the node's rows."""
    columns: set[int] = set()
    for other in tracks.partners[node]:
        for block in blocks(timeline(tracks, node, other, tracks.extent)):
            columns.update(range(bisect_left(frames, block.start), bisect_left(frames, block.stop)))
    return columns


def probability(covered: Iterable[set[int]], n_columns: int) -> float:
    """Eqs. 4 and 5: the share of the chain's columns that one node covers, or several together."""
    return len(set[int]().union(*covered)) / n_columns


def manipulators(tracks: Tracks, count: int) -> list[int]:
    """Eq. 10: the `count` nodes that together have the highest probability, among those with a block."""
    frames = key_frames(tracks)
    covered = {
        node: columns for node in tracks.presence if (columns := covered_columns(tracks, node, frames))
    }
    if comb(len(covered), count) > MAX_COMBINATIONS:
        raise BenchError(
            f"there are over {MAX_COMBINATIONS:,} ways to choose {count} hands among {len(covered)} objects. "
            "Lower parsing.hands, or set parsing.weigh_manipulator=true."
        )
    choices = combinations(covered, min(count, len(covered)))
    return list(max(choices, key=lambda nodes: probability((covered[node] for node in nodes), len(frames))))
