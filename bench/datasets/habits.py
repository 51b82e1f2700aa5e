"""Habits in typed annotations that would otherwise give a wrong score without a word."""

import re
from collections.abc import Iterable
from itertools import pairwise

from bench.core.segment import Span


def plain_spelling(name: str) -> str:
    """What is left of a name without its case, its spacing and a number's leading zeros."""
    return re.sub(r"^0+(?=\d+$)", "", " ".join(name.casefold().split()))


def near_twins(names: Iterable[str]) -> list[tuple[str, str]]:
    """The pairs of different names that have one plain spelling."""
    first: dict[str, str] = {}
    pairs = ((first.setdefault(plain_spelling(name), name), name) for name in sorted(set(names)))
    return [(one, other) for one, other in pairs if one != other]


def looks_inclusive(spans_by_recording: Iterable[Iterable[Span]]) -> bool:
    """Whether spans mostly start one frame after the stop before them, and never at it."""
    gaps = [b.start - a.stop for spans in spans_by_recording for a, b in pairwise(sorted(spans))]
    return 0 not in gaps and gaps.count(1) >= max(2, len(gaps) / 2)
