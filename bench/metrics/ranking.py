"""Average precision of classified spans, and of detections under the midpoint rule."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from math import inf

import numpy as np

from bench.core.segment import Segment, Span


def confidence(segment: Segment, label: str) -> float:
    """How sure `segment` is of `label`. A class that it gives no score ranks below every score."""
    if label in segment.class_scores:
        return segment.class_scores[label]
    if label != segment.label:
        return -inf
    return 0.0 if segment.score is None else segment.score


def average_precision(is_hit: Sequence[bool], scores: Sequence[float], n_true: int) -> float:
    """scikit-learn's uninterpolated AP in percent, with recall taken over `n_true` items."""
    if not any(is_hit):
        return 0.0
    from sklearn.metrics import average_precision_score

    ranks = np.unique(scores, return_inverse=True)[1]  # finite, in the same order
    return 100 * float(average_precision_score(is_hit, ranks)) * sum(is_hit) / n_true


def classification_ap(truth: Sequence[Segment], predicted: Sequence[Segment]) -> dict[str, float]:
    """The AP of each true class, ranking all spans by their confidence in it. The two lists pair off."""
    scores = {}
    for label in sorted({span.label for span in truth}):
        is_hit = [span.label == label for span in truth]
        scores[label] = average_precision(is_hit, [confidence(s, label) for s in predicted], sum(is_hit))
    return scores


def midpoint_ap(
    truth: Mapping[str, Sequence[Segment]], predicted: Mapping[str, Sequence[Segment]]
) -> dict[str, float]:
    """The AP of each true class over recordings, given by id and without their background.

    From the surest down, a detection is right when its centre lies in a true interval of its class
    that has no hit yet. Of several such intervals it takes the one that ends first.
    """
    free: dict[str, dict[str, list[Span]]] = defaultdict(lambda: defaultdict(list))
    detections = defaultdict(list)
    for recording, segments in truth.items():
        for segment in sorted(segments, key=lambda s: (s.stop, s.start)):
            free[segment.label][recording].append(segment.span)
        for segment in predicted[recording]:
            sureness = confidence(segment, segment.label)
            detections[segment.label].append((sureness, recording, (segment.start + segment.stop) / 2))

    scores = {}
    for label, spans in sorted(free.items()):
        n_true = sum(map(len, spans.values()))
        ranked = sorted(detections[label], key=lambda detection: (-detection[0], detection[2]))
        is_hit = [_take(spans[recording], centre) for _, recording, centre in ranked]
        scores[label] = average_precision(is_hit, [detection[0] for detection in ranked], n_true)
    return scores


def _take(free: list[Span], centre: float) -> bool:
    for span in free:
        if span.start < centre < span.stop:
            free.remove(span)
            return True
    return False
