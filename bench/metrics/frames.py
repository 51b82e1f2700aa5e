"""Frame-wise agreement, for labellings that may give a frame several labels."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from bench.metrics.classes import ClassCounts
from bench.metrics.run_lengths import Ints, RunLengths, expand, meetings


def correct_frames(truth: RunLengths, predicted: RunLengths) -> float:
    """The sum over frames of |true labels & predicted labels| / |true labels or predicted labels|.

    With one label a frame on each side, this is the number of frames that are right.
    """
    edges = _edges(truth, predicted)

    def depth(start: Ints, stop: Ints) -> Ints:
        begun = np.searchsorted(np.sort(start), edges[:-1], "right")
        return begun - np.searchsorted(np.sort(stop), edges[:-1], "right")

    shared = depth(*meetings(truth, predicted)[2:])
    either = depth(truth.start, truth.stop) + depth(predicted.start, predicted.stop) - shared
    return float(np.sum(np.diff(edges) * shared / either))


def count_frames(truth: RunLengths, predicted: RunLengths, labels: Sequence[str]) -> ClassCounts:
    """Frames per class. `labels` are the names of the codes."""

    def per_class(code: Ints, length: Ints) -> Counter[str]:
        return Counter({labels[c]: int(n) for c, n in enumerate(np.bincount(code, length).tolist()) if n})

    true, _, start, stop = meetings(truth, predicted)
    return ClassCounts(
        per_class(truth.code, truth.stop - truth.start),
        per_class(predicted.code, predicted.stop - predicted.start),
        per_class(truth.code[true], stop - start),
    )


def confuse_frames(truth: RunLengths, predicted: RunLengths, n_classes: int, background: int) -> Ints:
    """Frames by true class (row) and predicted class. Each row sums to that class's true frames.

    A missed label is set against a label wrongly predicted in that frame (of several, the last in
    the order of the codes), or against the background if there is none.
    """
    edges = _edges(truth, predicted)

    def by_stretch(runs: RunLengths) -> tuple[Ints, Ints, Ints]:
        run, stretch = expand(np.searchsorted(edges, runs.start), np.searchsorted(edges, runs.stop))
        return stretch, runs.code[run], stretch * n_classes + runs.code[run]

    true_stretch, true_code, true_key = by_stretch(truth)
    stretch, code, key = by_stretch(predicted)
    wrong = ~np.isin(key, true_key)
    instead = np.full(len(edges), -1)
    np.maximum.at(instead, stretch[wrong], code[wrong])
    instead[instead < 0] = background
    counts = np.zeros((n_classes, n_classes), np.int64)
    column = np.where(np.isin(true_key, key), true_code, instead[true_stretch])
    np.add.at(counts, (true_code, column), np.diff(edges)[true_stretch])
    return counts


def _edges(truth: RunLengths, predicted: RunLengths) -> Ints:
    """The frames between which nothing changes on either side."""
    return np.unique(np.concatenate([truth.start, truth.stop, predicted.start, predicted.stop]))
