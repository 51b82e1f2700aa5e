"""Precision, recall and F per class, from counts that add up over sequences."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from bench.core.segment import Segment


@dataclass(frozen=True)
class ClassCounts:
    """Per label: how many frames (or spans, or actions) are true, are predicted, and are both."""

    true: Counter[str]
    predicted: Counter[str]
    hits: Counter[str]


@dataclass(frozen=True)
class ClassScore:
    """One class's scores in percent, and its `support`: how much of it the truth holds."""

    precision: float
    recall: float
    f_score: float
    support: int


def count_spans(truth: Sequence[Segment], predicted: Sequence[Segment]) -> ClassCounts:
    """The counts of two lists of given spans that pair off in order."""
    hits = Counter(a.label for a, b in zip(truth, predicted, strict=True) if a.label == b.label)
    return ClassCounts(Counter(s.label for s in truth), Counter(s.label for s in predicted), hits)


def class_scores(counts: Iterable[ClassCounts]) -> dict[str, ClassScore]:
    """The scores, over all sequences, of each class that is true or predicted. A ratio of nothing is 0."""
    total = ClassCounts(Counter(), Counter(), Counter())
    for part in counts:
        total.true.update(part.true)
        total.predicted.update(part.predicted)
        total.hits.update(part.hits)
    scores = {}
    for label in sorted(total.true + total.predicted):
        true, predicted, hits = total.true[label], total.predicted[label], 100 * total.hits[label]
        scores[label] = ClassScore(
            hits / max(predicted, 1), hits / max(true, 1), 2 * hits / (true + predicted), true
        )
    return scores


def class_means(counts: Sequence[ClassCounts]) -> ClassScore:
    """Means over the classes that the truth holds. If it holds none, predicting none is perfect."""
    scores = [score for score in class_scores(counts).values() if score.support]
    if not scores:
        value = 0.0 if any(part.predicted.total() for part in counts) else 100.0
        return ClassScore(value, value, value, 0)
    return ClassScore(
        fmean(score.precision for score in scores),
        fmean(score.recall for score in scores),
        fmean(score.f_score for score in scores),
        sum(score.support for score in scores),
    )
