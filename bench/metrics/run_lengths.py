"""A labelling as runs of frames per class, so that scoring costs by the segment and not by the frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bench.core.segment import Segment

Ints = NDArray[np.int64]


@dataclass(frozen=True, eq=False)
class RunLengths:
    """The maximal stretches of each class, ordered by class code and then by time.

    Every frame is covered: by the background where nothing else is, and by several classes where
    actions run in parallel.
    """

    start: Ints
    stop: Ints
    code: Ints
    n_frames: int

    def without(self, *codes: int) -> "RunLengths":
        kept = np.all(self.code[:, None] != codes, axis=1)
        return RunLengths(self.start[kept], self.stop[kept], self.code[kept], self.n_frames)

    def end_to_end(self) -> tuple[Ints, Ints]:
        """Starts and stops with one timeline per class laid end to end, which makes them disjoint."""
        shift = self.code * (self.n_frames + 1)
        return self.start + shift, self.stop + shift


def run_lengths(
    segments: Sequence[Segment], n_frames: int, codes: Mapping[str, int], background: int
) -> RunLengths:
    """Fuse the segments of each class where they touch, and fill the rest with `background`."""
    start = np.array([segment.start for segment in segments], np.int64)
    stop = np.array([segment.stop for segment in segments], np.int64)
    code = np.array([codes[segment.label] for segment in segments], np.int64)
    actions = RunLengths(start, stop, code, n_frames).without(background)
    busy_start, busy_stop = _union(actions.start, actions.stop)
    low, high = actions.end_to_end()
    shift = background * (n_frames + 1)
    low, high = _union(
        np.concatenate([low, [shift], busy_stop + shift]),
        np.concatenate([high, busy_start + shift, [n_frames + shift]]),
    )
    code, start = np.divmod(low, n_frames + 1)
    return RunLengths(start, start + high - low, code, n_frames)


def _union(start: Ints, stop: Ints) -> tuple[Ints, Ints]:
    start, stop = np.sort(start[stop > start]), np.sort(stop[stop > start])
    gap = start[1:] > stop[:-1]
    return np.concatenate([start[:1], start[1:][gap]]), np.concatenate([stop[:-1][gap], stop[-1:]])


def expand(first: Ints, last: Ints) -> tuple[Ints, Ints]:
    """Every pair (i, j) with `first[i] <= j < last[i]`, as two arrays."""
    counts = last - first
    rows = np.repeat(np.arange(len(first)), counts)
    return rows, np.arange(len(rows)) + (last - np.cumsum(counts))[rows]


def meetings(truth: RunLengths, predicted: RunLengths) -> tuple[Ints, Ints, Ints, Ints]:
    """Where runs of a class share frames: the true run, the predicted run, and the shared start and stop."""
    true_low, true_high = truth.end_to_end()
    low, high = predicted.end_to_end()
    guess, true = expand(np.searchsorted(true_high, low, "right"), np.searchsorted(true_low, high, "left"))
    start = np.maximum(truth.start[true], predicted.start[guess])
    return true, guess, start, np.minimum(truth.stop[true], predicted.stop[guess])
