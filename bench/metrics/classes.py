"""Precision, recall and F per class, from counts that add up over sequences."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean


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


def count_labels(truth: Iterable[str], predicted: Iterable[str]) -> ClassCounts:
    """The counts of two lists of labels that pair off in order."""
    pairs = list(zip(truth, predicted, strict=True))
    hits = Counter(true for true, guess in pairs if true == guess)
    return ClassCounts(Counter(true for true, _ in pairs), Counter(guess for _, guess in pairs), hits)


def add_up(counts: Iterable[ClassCounts]) -> ClassCounts:
    """The counts of several sequences together."""
    total = ClassCounts(Counter(), Counter(), Counter())
    for part in counts:
        total.true.update(part.true)
        total.predicted.update(part.predicted)
        total.hits.update(part.hits)
    return total


def class_scores(counts: ClassCounts) -> dict[str, ClassScore]:
    """The scores of every class that is true or predicted. A ratio of nothing is 0."""
    scores = {}
    for label in sorted(counts.true + counts.predicted):
        true, predicted, hits = counts.true[label], counts.predicted[label], 100 * counts.hits[label]
        scores[label] = ClassScore(
            hits / max(predicted, 1), hits / max(true, 1), 2 * hits / (true + predicted), true
        )
    return scores


def class_means(counts: ClassCounts) -> ClassScore:
    """Means over the classes that the truth holds. If it holds none, predicting none is perfect."""
    scores = [score for score in class_scores(counts).values() if score.support]
    if not scores:
        value = 0.0 if counts.predicted.total() else 100.0
        return ClassScore(value, value, value, 0)
    return ClassScore(
        fmean(score.precision for score in scores),
        fmean(score.recall for score in scores),
        fmean(score.f_score for score in scores),
        counts.true.total(),
    )
