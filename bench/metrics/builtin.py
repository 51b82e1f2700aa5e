"""The metrics that every run is scored with, as docs/metrics.md defines them."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from statistics import fmean

from bench.metrics.actions import f_score, false_positive_rate, true_positive_rate
from bench.metrics.boundaries import segmentation_accuracy
from bench.metrics.evaluation_set import OVERLAPS_PERCENT, EvaluationSet, joined
from bench.metrics.frames import correct_frames
from bench.metrics.metric import Benchmark, Metric
from bench.metrics.ranking import classification_ap, midpoint_ap
from bench.metrics.segmental import edit_score, f1_score
from bench.protocols.protocol import Protocol


def _by_convention(
    data: EvaluationSet, ratio: Callable[..., float], counts: Sequence[tuple[float, ...]]
) -> float:
    """The mean of each recording's ratio of counts (`per-video`), or the ratio of their sums (`pooled`)."""
    if data.protocol.convention == "per-video":
        return fmean(ratio(*own) for own in counts)
    return ratio(*map(sum, zip(*counts, strict=True)))


def _accuracy(data: EvaluationSet) -> float:
    if data.protocol.task == "segment":
        counts = [(correct_frames(true, guess), true.n_frames) for true, guess in data.frame_runs]
    else:
        counts = [(own.hits.total(), own.true.total()) for own in data.class_counts]
    return _by_convention(data, lambda correct, total: 100 * correct / total, counts)


def _accuracy_per_hand(data: EvaluationSet) -> float:
    """Each hand is a timeline of its own. A prediction that names no hand stands for every hand."""
    keys = {
        f"{hand} {number}": (key, hand)
        for number, key in enumerate(data.truth)
        for hand in data.protocol.hands
    }
    truth, predicted = (
        {timeline: [s for s in side[key] if s.hand in (hand, None)] for timeline, (key, hand) in keys.items()}
        for side in (data.truth, data.predicted)
    )
    n_frames = {timeline: data.n_frames[key] for timeline, (key, _) in keys.items()}
    return _accuracy(EvaluationSet(data.protocol, truth, predicted, n_frames))


def _segmental_f1(overlap_percent: int, data: EvaluationSet) -> float:
    counts = [
        (hits[OVERLAPS_PERCENT.index(overlap_percent)], len(true.code), len(guess.code))
        for hits, (true, guess) in zip(data.segment_hits, data.segment_runs, strict=True)
    ]
    return _by_convention(data, f1_score, counts)


def _midpoint_ap(data: EvaluationSet) -> float | None:
    by_class = midpoint_ap(data.actions.truth, data.actions.predicted)
    return fmean(by_class.values()) if by_class else None


def _segmentation_accuracy(data: EvaluationSet) -> float:
    truth, predicted = data.actions.truth, data.actions.predicted
    return fmean(
        segmentation_accuracy((s.span for s in truth[key]), (s.span for s in predicted[key]), n_frames)
        for key, n_frames in data.n_frames.items()
        if n_frames
    )


def _segments(protocol: Protocol) -> bool:
    return protocol.task == "segment"


def _always(benchmark: Benchmark) -> bool:
    return True


def _untrimmed(benchmark: Benchmark) -> bool:
    return benchmark.task == "segment"


def _one_action_at_a_time(benchmark: Benchmark) -> bool:
    """Papers on such data report the edit score and F1@10, 25 and 50 together."""
    return "segmentation_accuracy" not in benchmark.scores


# Aksoy et al. score whole actions, which may overlap, with the merged classes as one.
_of_actions = partial(Metric, applies=lambda protocol: protocol.overlapping, merged=True)

METRICS = (
    Metric("accuracy", "Accuracy", _accuracy, success_rate=True, main=_always, in_summary=True),
    Metric(
        "accuracy_merged",
        "Merged acc.",
        _accuracy,
        applies=lambda protocol: bool(protocol.merged),
        merged=True,
        success_rate=True,
        main=lambda benchmark: benchmark.task == "classify" and not benchmark.transfer,
        in_summary=True,
    ),
    Metric(
        "accuracy_per_hand",
        "Acc. per hand",
        _accuracy_per_hand,
        applies=lambda protocol: bool(protocol.hands) and _segments(protocol),
        main=_always,
        leads=True,
        in_summary=True,
    ),
    Metric("class_mean_accuracy", "Class-mean acc.", lambda data: data.class_means.recall, over_classes=True),
    Metric(
        "class_mean_precision", "Class-mean prec.", lambda data: data.class_means.precision, over_classes=True
    ),
    Metric(
        "class_mean_f",
        "Class-mean F",
        lambda data: data.class_means.f_score,
        over_classes=True,
        main=lambda benchmark: benchmark.dataset == "ace",  # It is that dataset's own score.
    ),
    Metric(
        "edit",
        "Edit",
        lambda data: fmean(edit_score(true, guess) for true, guess in data.segment_runs),
        applies=_segments,
        main=_one_action_at_a_time,
        in_summary=True,
    ),
    Metric("f1_10", "F1@10", partial(_segmental_f1, 10), applies=_segments, main=_one_action_at_a_time),
    Metric("f1_25", "F1@25", partial(_segmental_f1, 25), applies=_segments, main=_one_action_at_a_time),
    Metric("f1_50", "F1@50", partial(_segmental_f1, 50), applies=_segments, main=_always, in_summary=True),
    Metric(
        "mean_average_precision",
        "mAP",
        lambda data: fmean(classification_ap(joined(data.truth), joined(data.predicted)).values()),
        applies=lambda protocol: protocol.average_precision and not _segments(protocol),
        over_classes=True,
        main=_always,
        leads=True,
    ),
    Metric(
        "midpoint_average_precision",
        "Midpoint AP",
        _midpoint_ap,
        applies=lambda protocol: protocol.average_precision and _segments(protocol),
        over_classes=True,
        main=_always,
        leads=True,
    ),
    _of_actions(
        "segmentation_accuracy",
        "Segm. acc.",
        _segmentation_accuracy,
        applies=lambda protocol: protocol.overlapping and _segments(protocol),
        main=_always,
    ),
    _of_actions(
        "true_positive_rate", "TP rate", lambda data: true_positive_rate(data.action_counts), main=_untrimmed
    ),
    _of_actions(
        "false_positive_rate",
        "FP rate",
        lambda data: false_positive_rate(data.action_counts),
        higher_is_better=False,
        limits=(0.0, math.inf),
        main=_untrimmed,
    ),
    _of_actions(
        "precision", "Precision", lambda data: data.action_means.precision, over_classes=True, in_summary=True
    ),
    _of_actions(
        "recall", "Recall", lambda data: data.action_means.recall, over_classes=True, in_summary=True
    ),
    _of_actions(
        "f_score",
        "F-score",
        lambda data: f_score(data.action_means.precision, data.action_means.recall),
        over_classes=True,
        main=lambda benchmark: _untrimmed(benchmark) or benchmark.transfer,
        in_summary=True,
    ),
)
"""In the order of a run's scores."""
