"""Counts per sequence, and the one step that turns them into scores under a convention."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from bench.core.segment import Segment
from bench.metrics.classes import ClassCounts, add_up, class_means, count_labels
from bench.metrics.frames import correct_frames, count_frames
from bench.metrics.runs import runs_of
from bench.metrics.segmental import count_hits, edit_score, f1_score

OVERLAPS_PERCENT = (10, 25, 50)


@dataclass(frozen=True)
class SegmentCounts:
    """One sequence's runs, its hits at each of `OVERLAPS_PERCENT`, and its edit score."""

    n_true: int
    n_predicted: int
    hits: tuple[int, ...]
    edit: float


@dataclass(frozen=True)
class SequenceCounts:
    """How many of one sequence's `total` frames, or given spans, are `correct`."""

    correct: float
    total: int
    classes: ClassCounts
    segments: SegmentCounts | None = None


def label_codes(segments: Iterable[Segment], *others: str) -> dict[str, int]:
    """A number for each label, in the labels' alphabetical order."""
    labels = sorted({segment.label for segment in segments}.union(others))
    return {label: code for code, label in enumerate(labels)}


def count_classification(truth: Sequence[Segment], predicted: Sequence[Segment]) -> SequenceCounts:
    """Count the labels given to the true spans, which `predicted` has in the same order."""
    classes = count_labels((span.label for span in truth), (span.label for span in predicted))
    return SequenceCounts(classes.hits.total(), len(truth), classes)


def count_segmentation(
    truth: Sequence[Segment], predicted: Sequence[Segment], n_frames: int, background: str, drop: bool
) -> SequenceCounts:
    """Count one segmented sequence. `drop` leaves the background out of edit and F1, not of accuracy."""
    codes = label_codes((*truth, *predicted), background)
    true, guessed = (runs_of(side, n_frames, codes, codes[background]) for side in (truth, predicted))
    correct, classes = correct_frames(true, guessed), count_frames(true, guessed, list(codes))
    if drop:
        true, guessed = true.without(codes[background]), guessed.without(codes[background])
    hits = count_hits(true, guessed, OVERLAPS_PERCENT)
    segments = SegmentCounts(len(true.code), len(guessed.code), hits, edit_score(true, guessed))
    return SequenceCounts(correct, n_frames, classes, segments)


def aggregate(counts: Sequence[SequenceCounts], per_video: bool) -> dict[str, float]:
    """Scores in percent. Accuracy and F1 are means over sequences if `per_video`, else of pooled counts.

    Either way, edit is a mean over sequences and the class means come from pooled counts.
    """
    counts = [sequence for sequence in counts if sequence.total]
    if not counts:
        return {}
    groups = [[sequence] for sequence in counts] if per_video else [counts]
    means = class_means(add_up(sequence.classes for sequence in counts))
    scores = {
        "accuracy": fmean(100 * sum(s.correct for s in g) / sum(s.total for s in g) for g in groups),
        "class_mean_accuracy": means.recall,
        "class_mean_precision": means.precision,
        "class_mean_f": means.f_score,
    }
    segmented = [[s.segments for s in group if s.segments] for group in groups]
    if any(segmented):
        scores["edit"] = fmean(s.edit for group in segmented for s in group)
        for index, overlap in enumerate(OVERLAPS_PERCENT):
            scores[f"f1_{overlap}"] = fmean(_pooled_f1(group, index) for group in segmented)
    return scores


def _pooled_f1(group: Sequence[SegmentCounts], index: int) -> float:
    hits = sum(sequence.hits[index] for sequence in group)
    return f1_score(hits, sum(s.n_true for s in group), sum(s.n_predicted for s in group))
