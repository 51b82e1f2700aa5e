"""Recognition of whole actions, which may run in parallel (Aksoy et al., Tables 2 and 3)."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from bench.core.segment import UNKNOWN, Segment, Span
from bench.metrics.classes import ClassCounts, class_means
from bench.metrics.run_lengths import expand


def count_actions(truth: Sequence[Segment], predicted: Sequence[Segment]) -> ClassCounts:
    """Pair one sequence's actions one to one: the same label, and an IoU above a half (section 4.5).

    Neither side holds background. A prediction of Unknown that hits nothing is an abstention,
    and is not counted as a prediction.
    """
    spans: dict[str, tuple[list[Span], list[Span]]] = defaultdict(lambda: ([], []))
    for side, segments in enumerate((truth, predicted)):
        for segment in segments:
            spans[segment.label][side].append(segment.span)
    hits = Counter({label: _most_pairs(*sides) for label, sides in spans.items() if all(sides)})
    claimed = Counter(segment.label for segment in predicted)
    claimed[UNKNOWN] = hits[UNKNOWN]
    return ClassCounts(Counter(segment.label for segment in truth), +claimed, +hits)


def _most_pairs(true_spans: Sequence[Span], predicted_spans: Sequence[Span]) -> int:
    truth, predicted = np.array(true_spans), np.array(sorted(predicted_spans, key=sum))
    # An IoU above a half puts the predicted centre inside the true span.
    first, last = np.searchsorted(predicted.sum(axis=1), 2 * truth.T)
    true, guess = expand(first, last)
    low, high = np.minimum(truth[true], predicted[guess]), np.maximum(truth[true], predicted[guess])
    close = 2 * (low[:, 1] - high[:, 0]) > high[:, 1] - low[:, 0]
    true, guess = true[close], guess[close]
    if len(set(true.tolist())) == len(set(guess.tolist())) == len(true):
        return len(true)

    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    return int(np.sum(maximum_bipartite_matching(csr_array((np.ones(len(true)), (true, guess)))) >= 0))


def true_positive_rate(counts: Sequence[ClassCounts]) -> float:
    """Table 2: hits in percent of the true actions, as a mean over the sequences that have any."""
    rates = [100 * c.hits.total() / c.true.total() for c in counts if c.true.total()]
    return fmean(rates) if rates else class_means(counts).recall


def false_positive_rate(counts: Sequence[ClassCounts]) -> float:
    """Table 2: wrong claims in percent of the true actions, as a mean over sequences. It can pass 100."""
    return fmean(100 * (c.predicted.total() - c.hits.total()) / max(c.true.total(), 1) for c in counts)


def f_score(precision: float, recall: float) -> float:
    """Table 3: the harmonic mean of the two class means."""
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0
