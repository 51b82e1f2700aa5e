"""Windows over a recording: where they lie, which to train on, and sums that slide with them."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.segment import UNKNOWN, Segment, Span
from bench.methods.method import Example

_PIECE_FRAMES = 256


def centred_window(frame: int, window_frames: int, n_frames: int) -> Span:
    """The window centred on `frame`, cut off at the ends of the recording."""
    start = frame - window_frames // 2
    return Span(max(start, 0), min(start + window_frames, n_frames))


def running_sums(
    spans: Sequence[Span], sum_over: Callable[[int, int], NDArray[Any]]
) -> Iterator[NDArray[np.float64]]:
    """`sum_over(start, stop)` for each of `spans`, which are not empty and are ordered by their stop.

    Each frame is summed once however many spans hold it, and only a few hundred frames at a time.
    A span's sum is the difference of a running total, of which one copy is kept for each open span.
    """
    opening = Counter(span.start for span in spans)
    total: NDArray[np.float64] = np.zeros(())
    before: dict[int, NDArray[np.float64]] = {}
    done = 0
    for start, stop in pairwise(sorted({frame for span in spans for frame in span})):
        if opening[start]:
            before[start] = total
        if before:
            for first in range(start, stop, _PIECE_FRAMES):
                total = np.add(total, sum_over(first, min(first + _PIECE_FRAMES, stop)), dtype=np.float64)
        while done < len(spans) and spans[done].stop == stop:
            began = spans[done].start
            yield total - before[began]
            done += 1
            opening[began] -= 1
            if not opening[began]:
                del before[began]


def frame_members(example: Example, classes: Sequence[str], background: str) -> NDArray[np.bool_]:
    """(frames, classes): which classes each frame has. One that no segment covers is `background`."""
    members = np.zeros((example.features.n_frames, len(classes)), dtype=bool)
    covered = np.zeros(len(members), dtype=bool)
    for segment in _covering(example):
        covered[segment.start : segment.stop] = True
        if segment.label in classes:
            members[segment.start : segment.stop, classes.index(segment.label)] = True
    if background in classes:
        members[~covered, classes.index(background)] = True
    return members


def frame_classes(example: Example, classes: Sequence[str], background: str) -> NDArray[np.intp]:
    """One class index a frame, -1 outside `classes`. Where segments overlap the shorter one counts."""
    index_of = {label: index for index, label in enumerate(classes)}
    indices = np.full(example.features.n_frames, index_of.get(background, -1), dtype=np.intp)
    for segment in sorted(_covering(example), key=lambda segment: -segment.span.length):
        indices[segment.start : segment.stop] = index_of.get(segment.label, -1)
    return indices


def _covering(example: Example) -> list[Segment]:
    """All that is not background: unknown actions too, whose label is no class."""
    return [*example.segments, *(Segment(*span, UNKNOWN) for span in example.unknown)]


def scored_segment(
    span: Span, classes: Sequence[str], row: NDArray[Any], index: int | None = None
) -> Segment:
    """`span` with a score for each class from `row`, and the label at `index`, by default the best."""
    scores = dict(zip(classes, row.tolist(), strict=True))
    label = classes[int(row.argmax()) if index is None else index]
    return Segment(*span, label, score=scores[label], class_scores=scores)


def spread_sample(members: NDArray[np.bool_], limit: int) -> NDArray[np.intp]:
    """At most `limit` rows, evenly spaced within each class; rare classes keep all theirs."""
    by_class = sorted((np.flatnonzero(column) for column in members.T), key=len)
    chosen = []
    for place, rows in enumerate(by_class):
        quota = min(len(rows), max(limit // (len(by_class) - place), 1))
        chosen.append(rows[((np.arange(quota) + 0.5) * len(rows) / max(quota, 1)).astype(np.intp)])
        limit -= quota
    return np.unique(np.concatenate(chosen))
