"""Habits in typed annotations that would otherwise give a wrong score without a word."""

from collections.abc import Iterable
from itertools import pairwise

from bench.core.segment import Span


def looks_inclusive(spans_by_recording: Iterable[Iterable[Span]]) -> bool:
    """Whether spans mostly start one frame after the stop before them, and never at it."""
    gaps = [b.start - a.stop for spans in spans_by_recording for a, b in pairwise(sorted(spans))]
    return 0 not in gaps and gaps.count(1) >= max(2, len(gaps) / 2)
