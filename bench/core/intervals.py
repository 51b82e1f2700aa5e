"""Arithmetic on intervals: sorted lists of disjoint spans, such as the times at which two objects touch."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from bench.core.segment import Span

Intervals = Sequence[Span]
_Key = TypeVar("_Key")

MOST = 0.5
"""The share from which something holds for most of a time."""


def unite(spans: Iterable[Span], gap_frames: float = 0) -> list[Span]:
    """The union of `spans`, with gaps of up to `gap_frames` closed."""
    intervals: list[Span] = []
    for span in sorted(spans):
        if intervals and span.start - intervals[-1].stop <= gap_frames:
            intervals[-1] = Span(intervals[-1].start, max(intervals[-1].stop, span.stop))
        else:
            intervals.append(span)
    return intervals


def bridge(intervals: Intervals, is_bridged: Callable[[Span], bool]) -> list[Span]:
    """`intervals`, joined over each gap for which `is_bridged` holds."""
    joined: list[Span] = []
    for span in intervals:
        if joined and is_bridged(Span(joined[-1].stop, span.start)):
            span = Span(joined.pop().start, span.stop)
        joined.append(span)
    return joined


def insert(intervals: list[Span], span: Span) -> None:
    """Add `span` to `intervals`, in place."""
    first = bisect_left(intervals, span.start, key=lambda interval: interval.stop)
    last = bisect_right(intervals, span.stop, key=lambda interval: interval.start)
    intervals[first:last] = [hull([span, *intervals[first:last]])]


def clip(intervals: Intervals, window: Span) -> list[Span]:
    """The parts of `intervals` inside `window`."""
    if window.length <= 0:
        return []
    first = bisect_right(intervals, window.start, key=lambda interval: interval.stop)
    last = bisect_left(intervals, window.stop, key=lambda interval: interval.start)
    return [Span(max(start, window.start), min(stop, window.stop)) for start, stop in intervals[first:last]]


def intersect(first: Intervals, second: Intervals) -> list[Span]:
    """The frames in both."""
    few, many = sorted((first, second), key=len)
    return [part for interval in few for part in clip(many, interval)]


def total(intervals: Iterable[Span]) -> int:
    """The number of frames."""
    return sum(interval.length for interval in intervals)


def share(intervals: Intervals, window: Span) -> float:
    """The share of `window` that `intervals` cover; 0 for an empty window."""
    return total(clip(intervals, window)) / max(window.length, 1)


def holds(intervals: Intervals, frame: int) -> bool:
    """Whether `frame` lies in an interval."""
    index = bisect_right(intervals, frame, key=lambda interval: interval.stop)
    return index < len(intervals) and intervals[index].start <= frame


def holding(times: Mapping[_Key, Intervals], n_frames: int) -> Iterator[frozenset[_Key]]:
    """For each frame from 0, the keys whose intervals hold it."""
    toggled: dict[int, set[_Key]] = defaultdict(set)
    for key, intervals in times.items():
        for start, stop in intervals:
            toggled[max(start, 0)] ^= {key}
            toggled[max(stop, 0)] ^= {key}
    keys: frozenset[_Key] = frozenset()
    for frame in range(n_frames):
        keys ^= toggled.get(frame, set())
        yield keys


def hull(spans: Iterable[Span]) -> Span:
    """From the first frame to the last."""
    starts, stops = zip(*spans, strict=True)
    return Span(min(starts), max(stops))


def complement(intervals: Intervals, window: Span) -> list[Span]:
    """The frames of `window` that are in no interval."""
    edges = [window.start, *(edge for span in clip(intervals, window) for edge in span), window.stop]
    return [Span(start, stop) for start, stop in zip(edges[::2], edges[1::2], strict=True) if start < stop]
