"""Score predictions under a protocol."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from operator import attrgetter
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.metrics.builtin import METRICS
from bench.metrics.classes import ClassScore, class_scores
from bench.metrics.evaluation_set import EvaluationSet, Labelling, joined
from bench.metrics.frames import confuse_frames
from bench.metrics.metric import Metric
from bench.protocols.protocol import Protocol, some_of


def score_fold(
    protocol: Protocol,
    truth: Labelling,
    predicted: Labelling,
    n_frames: Mapping[str, int],
    metrics: Sequence[Metric] = METRICS,
) -> dict[str, float]:
    """The scores of these recordings by name; none if there is nothing to score.

    Parameters
    ----------
    protocol
        The task, the background and the convention. Its folds play no part.
    truth
        Segments by recording, at the protocol's label level. Its keys say what is scored.
    predicted
        Segments by recording. If the task is to classify, one for each true span.
    n_frames
        The length of each recording.
    metrics
        Those to score where they apply. By default the built-in ones, which are in percent.

    Examples
    --------
    >>> truth, predicted = {"a": [Segment(0, 8, "cut")]}, {"a": [Segment(0, 6, "cut")]}
    >>> score_fold(Protocol("mine", "segment", ()), truth, predicted, {"a": 10})["accuracy"]
    80.0
    """
    data = _checked(protocol, truth, predicted, n_frames)
    if not data.class_counts:
        return {}
    return {metric.name: value for metric in metrics if (value := metric.measure(data)) is not None}


def score_groups(
    protocol: Protocol,
    truth: Labelling,
    predicted: Labelling,
    n_frames: Mapping[str, int],
    group_of: Mapping[str, str],
    metrics: Sequence[Metric] = METRICS,
) -> dict[str, dict[str, float]]:
    """`score_fold` for each group of recordings, such as a fold or a subject, that has any score."""
    groups: dict[str, dict[str, Sequence[Segment]]] = defaultdict(dict)
    for key, group in group_of.items():
        groups[group][key] = truth[key]
    scored = {name: score_fold(protocol, part, predicted, n_frames, metrics) for name, part in groups.items()}
    return {name: scores for name, scores in scored.items() if scores}


def mean_over_folds(folds: Collection[Mapping[str, float]]) -> dict[str, float]:
    """Each metric's mean over the folds that have it."""
    names = dict.fromkeys(name for fold in folds for name in fold)
    return {name: fmean(fold[name] for fold in folds if name in fold) for name in names}


def per_class(
    protocol: Protocol, truth: Labelling, predicted: Labelling, n_frames: Mapping[str, int]
) -> dict[str, ClassScore]:
    """Precision, recall, F and support of each class: over frames, or over spans if they are given."""
    return class_scores(_checked(protocol, truth, predicted, n_frames).class_counts)


def confusion(
    protocol: Protocol, truth: Labelling, predicted: Labelling, n_frames: Mapping[str, int]
) -> tuple[list[str], NDArray[np.int64]]:
    """The labels in alphabetical order, and frames or spans by true label (row) and predicted label."""
    data = _checked(protocol, truth, predicted, n_frames)
    codes = data.codes
    counts = np.zeros((len(codes), len(codes)), np.int64)
    if protocol.task == "classify":
        for true, guess in zip(joined(data.truth), joined(data.predicted), strict=True):
            counts[codes[true.label], codes[guess.label]] += 1
    else:
        for true_runs, runs in data.frame_runs:
            counts += confuse_frames(true_runs, runs, len(codes), codes[protocol.background_label])
    used = (counts + counts.T).sum(axis=0) > 0
    return [label for label, code in codes.items() if used[code]], counts[np.ix_(used, used)]


def _checked(
    protocol: Protocol, truth: Labelling, predicted: Labelling, n_frames: Mapping[str, int]
) -> EvaluationSet:
    """Both sides over the truth's recordings, with given spans in one order."""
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
    n_frames = {name: n_frames[name] for name in truth}
    if protocol.task == "segment":
        return EvaluationSet(protocol, truth, {name: predicted[name] for name in truth}, n_frames)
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
    return EvaluationSet(protocol, truth, predicted, n_frames)
