"""Score predictions under a protocol.

Truth, predictions and frame counts are mappings by recording id. The truth is at the protocol's label
level, and its keys say which recordings are scored. All scores are in percent.
"""

from collections.abc import Mapping, Sequence
from operator import attrgetter
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.metrics.actions import aggregate_actions, count_actions
from bench.metrics.boundaries import segmentation_accuracy
from bench.metrics.classes import ClassScore, add_up, class_scores
from bench.metrics.frames import confuse_frames
from bench.metrics.ranking import classification_ap, midpoint_ap
from bench.metrics.runs import runs_of
from bench.metrics.sequences import (
    SequenceCounts,
    aggregate,
    count_classification,
    count_segmentation,
    label_codes,
)
from bench.protocols.protocol import Protocol, renamed, some_of

Labelling = Mapping[str, Sequence[Segment]]


def score_fold(
    protocol: Protocol, truth: Labelling, predicted: Labelling, n_frames: Mapping[str, int]
) -> dict[str, float]:
    """Every metric of the protocol over these recordings; none if there is nothing to score."""
    truth, predicted = _aligned(protocol, truth, predicted, n_frames)
    per_video = protocol.convention == "per-video"
    scores = aggregate(_counts(protocol, truth, predicted, n_frames), per_video)
    if not scores:
        return scores
    if protocol.average_precision:
        scores |= _ranking_scores(protocol, truth, predicted)
    if protocol.merged:
        truth, predicted = (
            {name: renamed(segments, protocol.merged) for name, segments in side.items()}
            for side in (truth, predicted)
        )
        merged = aggregate(_counts(protocol, truth, predicted, n_frames), per_video)
        scores = {"accuracy": scores["accuracy"], "accuracy_merged": merged["accuracy"]} | scores
    if protocol.overlapping:
        scores |= _overlapping_scores(protocol, truth, predicted, n_frames)
    return scores


def score_run(
    protocol: Protocol,
    truth_by_fold: Sequence[Labelling],
    predicted_by_fold: Sequence[Labelling],
    n_frames: Mapping[str, int],
) -> dict[str, float]:
    """The mean over folds of `score_fold`."""
    pairs = zip(truth_by_fold, predicted_by_fold, strict=True)
    folds = [score_fold(protocol, truth, predicted, n_frames) for truth, predicted in pairs]
    names = dict.fromkeys(name for fold in folds for name in fold)
    return {name: fmean(fold[name] for fold in folds if name in fold) for name in names}


def per_class(
    protocol: Protocol, truth: Labelling, predicted: Labelling, n_frames: Mapping[str, int]
) -> dict[str, ClassScore]:
    """Precision, recall, F and support of each class: over frames, or over spans if they are given."""
    counts = _counts(protocol, *_aligned(protocol, truth, predicted, n_frames), n_frames)
    return class_scores(add_up(sequence.classes for sequence in counts))


def confusion(
    protocol: Protocol, truth: Labelling, predicted: Labelling, n_frames: Mapping[str, int]
) -> tuple[list[str], NDArray[np.int64]]:
    """The labels in alphabetical order, and frames or spans by true label (row) and predicted label."""
    truth, predicted = _aligned(protocol, truth, predicted, n_frames)
    codes = label_codes((*_joined(truth), *_joined(predicted)), protocol.background_label)
    background = codes[protocol.background_label]
    counts = np.zeros((len(codes), len(codes)), np.int64)
    for name in truth:
        if protocol.task == "classify":
            for true, guess in zip(truth[name], predicted[name], strict=True):
                counts[codes[true.label], codes[guess.label]] += 1
        else:
            true_runs = runs_of(truth[name], n_frames[name], codes, background)
            runs = runs_of(predicted[name], n_frames[name], codes, background)
            counts += confuse_frames(true_runs, runs, len(codes), background)
    used = (counts + counts.T).sum(axis=0) > 0
    return [label for label, code in codes.items() if used[code]], counts[np.ix_(used, used)]


def _aligned(
    protocol: Protocol, truth: Labelling, predicted: Labelling, n_frames: Mapping[str, int]
) -> tuple[Labelling, Labelling]:
    """Both sides over the truth's recordings, checked, and with given spans in one order."""
    if missing := [name for name in truth if name not in predicted]:
        raise BenchError(f"there are no predictions for {some_of(missing)}. Predict every test recording.")
    for name in truth:
        for kind, side in (("true", truth), ("predicted", predicted)):
            length = n_frames[name]
            if outside := next((s for s in side[name] if not 0 <= s.start < s.stop <= length), None):
                raise BenchError(
                    f"{name}: the {kind} segment '{outside.label}' from {outside.start} to {outside.stop} is "
                    f"empty or outside the recording's {length} frames. Frames are zero-based and half-open."
                )
    if protocol.task == "segment":
        return truth, {name: predicted[name] for name in truth}
    truth, predicted = (
        {name: sorted(side[name], key=attrgetter("span")) for name in truth} for side in (truth, predicted)
    )
    if unlike := [
        name for name in truth if [s.span for s in truth[name]] != [s.span for s in predicted[name]]
    ]:
        raise BenchError(
            f"protocol '{protocol.name}' classifies given spans, but those predicted for {some_of(unlike)} "
            "are not the true ones. Give one prediction for each true span, with its start and stop."
        )
    return truth, predicted


def _counts(
    protocol: Protocol, truth: Labelling, predicted: Labelling, n_frames: Mapping[str, int]
) -> list[SequenceCounts]:
    if protocol.task == "classify":
        return [count_classification(truth[name], predicted[name]) for name in truth]
    background, drop = protocol.background_label, protocol.drop_background
    return [count_segmentation(truth[n], predicted[n], n_frames[n], background, drop) for n in truth]


def _ranking_scores(protocol: Protocol, truth: Labelling, predicted: Labelling) -> dict[str, float]:
    if protocol.task == "classify":
        return {
            "mean_average_precision": fmean(classification_ap(_joined(truth), _joined(predicted)).values())
        }
    by_class = midpoint_ap(_actions(protocol, truth), _actions(protocol, predicted))
    return {"midpoint_average_precision": fmean(by_class.values())} if by_class else {}


def _overlapping_scores(
    protocol: Protocol, truth: Labelling, predicted: Labelling, n_frames: Mapping[str, int]
) -> dict[str, float]:
    truth, predicted = _actions(protocol, truth), _actions(protocol, predicted)
    scores = aggregate_actions([count_actions(truth[name], predicted[name]) for name in truth])
    if protocol.task == "classify":
        return scores
    accuracy = fmean(
        segmentation_accuracy(
            (s.span for s in truth[name]), (s.span for s in predicted[name]), n_frames[name]
        )
        for name in truth
        if n_frames[name]
    )
    return {"segmentation_accuracy": accuracy} | scores


def _actions(protocol: Protocol, labelling: Labelling) -> Labelling:
    background = protocol.background_label
    return {name: [s for s in segments if s.label != background] for name, segments in labelling.items()}


def _joined(labelling: Labelling) -> list[Segment]:
    return [segment for segments in labelling.values() for segment in segments]
