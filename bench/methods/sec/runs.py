"""Arithmetic on runs: sorted lists of disjoint spans, such as the times at which two objects touch."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence

from bench.core.segment import Span

Runs = Sequence[Span]


def unite(spans: Iterable[Span], gap_frames: float = 0) -> list[Span]:
    """The union of `spans`, with gaps of up to `gap_frames` closed."""
    runs: list[Span] = []
    for span in sorted(spans):
        if runs and span.start - runs[-1].stop <= gap_frames:
            runs[-1] = Span(runs[-1].start, max(runs[-1].stop, span.stop))
        else:
            runs.append(span)
    return runs


def insert(runs: list[Span], span: Span) -> None:
    """Add `span` to `runs`, in place."""
    first = bisect_left(runs, span.start, key=lambda run: run.stop)
    last = bisect_right(runs, span.stop, key=lambda run: run.start)
    runs[first:last] = [hull([span, *runs[first:last]])]


def clip(runs: Runs, window: Span) -> list[Span]:
    """The parts of `runs` inside `window`."""
    if window.length <= 0:
        return []
    first = bisect_right(runs, window.start, key=lambda run: run.stop)
    last = bisect_left(runs, window.stop, key=lambda run: run.start)
    return [Span(max(run.start, window.start), min(run.stop, window.stop)) for run in runs[first:last]]


def intersect(first: Runs, second: Runs) -> list[Span]:
    """The frames in both."""
    few, many = sorted((first, second), key=len)
    return [part for run in few for part in clip(many, run)]


def total(runs: Iterable[Span]) -> int:
    """The number of frames."""
    return sum(run.length for run in runs)


def share(runs: Runs, window: Span) -> float:
    """The share of `window` that `runs` cover; 0 for an empty window."""
    return total(clip(runs, window)) / max(window.length, 1)


def holds(runs: Runs, frame: int) -> bool:
    """Whether `frame` lies in a run."""
    index = bisect_right(runs, frame, key=lambda run: run.stop)
    return index < len(runs) and runs[index].start <= frame


def hull(spans: Iterable[Span]) -> Span:
    """From the first frame to the last."""
    starts, stops = zip(*spans, strict=True)
    return Span(min(starts), max(stops))
