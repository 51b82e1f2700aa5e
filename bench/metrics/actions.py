"""Recognition of whole actions, which may run in parallel (Aksoy et al., Tables 2 and 3)."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from bench.core.segment import UNKNOWN, Segment, Span
from bench.metrics.classes import ClassCounts, add_up, class_means
from bench.metrics.runs import expand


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


def aggregate_actions(counts: Sequence[ClassCounts]) -> dict[str, float]:
    """The rates of Table 2, as means over sequences, and the class means of Table 3, in percent.

    Both rates are over a sequence's true actions, so the false positive rate can pass 100.
    A sequence without actions has no true positive rate, and each false positive in it costs 100.
    """
    found = [100 * c.hits.total() / c.true.total() for c in counts if c.true.total()]
    false = [100 * (c.predicted.total() - c.hits.total()) / max(c.true.total(), 1) for c in counts]
    means = class_means(add_up(counts))
    both = means.precision + means.recall
    return {
        "true_positive_rate": fmean(found) if found else means.recall,
        "false_positive_rate": fmean(false),
        "precision": means.precision,
        "recall": means.recall,
        "f_score": 2 * means.precision * means.recall / both if both else 0.0,
    }
