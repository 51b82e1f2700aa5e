"""Parallel streams: the hypotheses of Figs. 7 and 8 are the partitions of the secondary objects."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import combinations
from statistics import fmean
from typing import TypeVar

_Item = TypeVar("_Item")
Hypothesis = tuple[tuple[_Item, ...], ...]

MAX_EXHAUSTIVE = 5
"""Up to this many secondary objects (52 partitions) every hypothesis is scored. Twelve have four million."""


def hypotheses(secondaries: Sequence[_Item]) -> Iterator[Hypothesis[_Item]]:
    """Every way to share out all the secondary objects among streams."""
    if not secondaries:
        yield ()
        return
    first, *others = secondaries
    for rest in hypotheses(others):
        yield ((first,), *rest)
        for index, stream in enumerate(rest):
            yield ((first, *stream), *rest[:index], *rest[index + 1 :])


def possible_streams(count: int) -> list[tuple[int, ...]]:
    """Eq. 17: every combination of one or more of `count` secondary objects."""
    return [stream for size in range(1, count + 1) for stream in combinations(range(count), size)]


def best_hypothesis(count: int, score: Callable[[tuple[int, ...]], float]) -> Hypothesis[int]:
    """The partition of `range(count)` with the highest mean `score`; of equals, that with fewest streams.

    Beyond `MAX_EXHAUSTIVE` objects, streams start apart and the best pair is joined while that is no worse.
    """
    exhaustive = count <= MAX_EXHAUSTIVE
    scored = {s: score(s) for s in possible_streams(count)}.__getitem__ if exhaustive else cache(score)

    def merit(hypothesis: Hypothesis[int]) -> tuple[float, int]:
        return round(fmean(map(scored, hypothesis)), 9), -len(hypothesis)

    if exhaustive:
        return tuple(sorted(max(hypotheses(range(count)), key=merit)))
    best: Hypothesis[int] = tuple((index,) for index in range(count))
    while True:
        joins = (
            (tuple(sorted(a + b)), *(stream for stream in best if stream not in (a, b)))
            for a, b in combinations(best, 2)
        )
        if (better := max([best, *joins], key=merit)) == best:
            return tuple(sorted(best))
        best = better
