"""Scores for predictions that were made elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Literal, get_args

from bench.core.errors import BenchError
from bench.core.segment import UNKNOWN, Segment, Task
from bench.datasets.dataset import Dataset
from bench.evaluation.external.label_files import LabelFiles
from bench.evaluation.external.pairing import at_level, check_spelling, labels_in, paired
from bench.evaluation.external.rules import rules_for
from bench.evaluation.external.timing import Timing, check_rate, last_stop, read_predictions
from bench.evaluation.external.truth import (
    clocks_of,
    dataset_to_score_on,
    own_folder,
    read_truth,
    warn_of_unknown_ends,
)
from bench.evaluation.scoring import mean_over_folds, per_class, score_groups
from bench.evaluation.selection import runnable_protocol, split_settings
from bench.metrics.builtin import METRICS
from bench.metrics.classes import ClassScore
from bench.metrics.evaluation_set import Labelling
from bench.metrics.registry import MetricSpec, find_metrics
from bench.protocols.protocol import Convention, Protocol, relabelled, some_of
from bench.records.run import DEFAULT_RESULTS, Run

Inclusive = Literal["truth", "predicted", "both", "neither"]
"""The tables whose `stop` is a segment's last frame rather than the one after it."""


@dataclass(frozen=True)
class ScoreReport:
    """Scores in percent, with the rules and the recordings that gave them. They are means over the folds."""

    metrics: Mapping[str, float]
    classes: Mapping[str, ClassScore]
    protocol: Protocol
    recordings: tuple[str, ...]
    n_folds: int = 1


def score(
    truth: str | PathLike[str],
    predicted: str | PathLike[str],
    *,
    convention: Convention | None = None,
    background: str | Sequence[str] | None = None,
    task: Task | None = None,
    overlapping: bool = False,
    average_precision: bool = False,
    only_predicted: bool = False,
    stop_inclusive: Inclusive | None = None,
    time_unit: str | None = None,
    stride: int | None = None,
    settings: Mapping[str, object] | None = None,
    metrics: Sequence[MetricSpec] = (),
) -> ScoreReport:
    """Score predictions against truth. Each is a file of labels, a folder of them, or a run's folder.

    A run on either side gives its rules, lengths and folds. Otherwise all recordings are one fold, and
    truth that is a dataset's folder gives the rules and lengths that `run` would use.

    Parameters
    ----------
    convention : "per-video" (Lea et al.) or "pooled" (MS-TCN). Segmenting files alone needs one.
    background : The label of uncovered frames, which is left out of edit and F1. Of several, all are
        left out, and the first fills uncovered frames.
    task : By default, truth that gives no frames is classified and any other is segmented.
    overlapping, average_precision : Add those metrics.
    only_predicted : Skip true recordings that have no predictions, instead of refusing.
    stop_inclusive : The tables whose `stop` is a segment's last frame rather than the one after it.
    time_unit : The predictions' unit: "frames", "seconds", "milliseconds" or a rate such as "15 fps".
    stride : How many frames each step of the predictions stands for.
    settings : How the truth is read, as `data.KEY` with the keys of `dataset.toml`.
    metrics : Metrics of your own, which are scored as well.
    """
    for name, value, kind in (("convention", convention, Convention), ("task", task, Task)):
        if value is not None and value not in get_args(kind):
            raise BenchError(f"{name} is {value!r}. Choose from {', '.join(get_args(kind))}.")
    backgrounds = [background] if isinstance(background, str) else list(dict.fromkeys(background or ()))
    options = _loader_options(settings)
    if stop_inclusive:
        options["stop_inclusive"] = str(_is_inclusive(stop_inclusive, "truth")).lower()
    if backgrounds:
        options["background"] = backgrounds[0]
    source = read_truth(Path(truth).expanduser(), options)
    timing = Timing(_is_inclusive(stop_inclusive, "predicted"), time_unit, stride)
    files = read_predictions(Path(predicted).expanduser(), timing, source.clocks, source.files.segments)
    true_files, files = _matched(source.files, files, only_predicted)
    protocol = rules_for(source, files, task, convention, backgrounds)
    protocol = replace(
        protocol,
        overlapping=overlapping or protocol.overlapping,
        average_precision=average_precision or protocol.average_precision,
    )
    files = at_level(files, protocol)
    n_frames = _lengths(true_files, files, protocol.task)
    true = {}
    for name, found in true_files.segments.items():
        found = [replace(s, stop=n_frames[name]) for s in found] if name in true_files.whole else found
        true[name] = found if true_files.run else relabelled(protocol, found)
    if not (true_files.run and files.run):
        check_spelling(files, labels_in(true) | set(filter(None, [protocol.background])))
    arguments = protocol, true, _on_frames(protocol, true, files, n_frames, timing), n_frames
    fold_of = true_files.folds or files.folds or dict.fromkeys(true, "")
    if not (folds := score_groups(*arguments, fold_of, find_metrics([*METRICS, *metrics]))):
        raise BenchError(
            f"{true_files.path} labels no frame of these recordings, so there is nothing to score."
        )
    return ScoreReport(
        mean_over_folds(folds.values()), per_class(*arguments), protocol, tuple(true), len(folds)
    )


def score_on_dataset(
    predicted: str | PathLike[str],
    dataset: str | Path | Dataset,
    protocol: str | None = None,
    *,
    name: str | None = None,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    results: str | PathLike[str] | None = None,
    stop_inclusive: Inclusive | None = None,
    time_unit: str | None = None,
    stride: int | None = None,
) -> Run:
    """Score the predictions of all folds under a dataset's protocol, and keep them as a run.

    Parameters
    ----------
    dataset : As for `bench.run`. A folder needs only its labels and folds, without recordings or features.
    name : The method's name in tables. By default it is that of the file or folder `predicted`.
    settings : The loader's settings, written `data.KEY`.
    seed : The seed that the predictions were trained with.
    results : The folder that gets the run.
    stop_inclusive, time_unit, stride : How the predictions count time, as for `score`.
    """
    from bench.evaluation.recorder import record_predictions

    path = Path(predicted).expanduser()
    origin = (str(path.resolve()),) if name is None else ()
    name = path.resolve().stem if name is None else name.strip()
    if not name:
        raise BenchError("the name is blank. Give the one that the method is to have in tables.")
    options = _loader_options(settings)
    data = dataset_to_score_on(dataset, options)
    rules = runnable_protocol(data, protocol)
    if rules.task == "segment":
        warn_of_unknown_ends(data)
    timing = Timing(_is_inclusive(stop_inclusive, "predicted"), time_unit, stride)
    files = read_predictions(path, timing, clocks_of(data, own_folder(dataset) is not None), data.recordings)
    predictions = _predictions_for(data, rules, files, timing)
    return record_predictions(name, data, rules, predictions, Path(results or DEFAULT_RESULTS), seed, origin)


def _loader_options(settings: Mapping[str, object] | None) -> dict[str, str]:
    others, options = split_settings(settings)
    if others:
        raise BenchError(
            f"no method runs here, so {min(others)} cannot be set. Only data.KEY settings apply."
        )
    return options


def _predictions_for(
    dataset: Dataset, protocol: Protocol, files: LabelFiles, timing: Timing
) -> dict[str, Sequence[Segment]]:
    """The predictions for every test recording, at the protocol's label level."""
    files = files.named_like(dataset.recordings, dataset.name)
    tested = list(dict.fromkeys(name for fold in protocol.folds for name in fold.test))
    if absent := set(tested) - files.segments.keys():
        raise BenchError(
            f"{files.path} has no predictions for {some_of(absent)}. Protocol '{protocol.name}' tests "
            f"{len(tested)} recordings: give the predictions of all its folds together."
        )
    files = at_level(files.under({name: name for name in tested}), protocol)
    truth = {name: relabelled(protocol, segments) for name, segments in dataset.truth.items()}
    classes = labels_in(truth) | {protocol.background_label, UNKNOWN, *protocol.merged.values()}
    check_spelling(files, classes)
    if strange := labels_in(files.segments) - classes:
        raise BenchError(
            f"{files.path} has labels that protocol '{protocol.name}' has not: {some_of(strange)}. "
            f"Check the protocol, and use its classes: {some_of(classes, 20)}."
        )
    n_frames = {name: dataset.recordings[name].n_frames for name in tested}
    # Of a clip that is not there, only the label is known, so its predictions' frames cannot be checked.
    untimed = {name for name in tested if n_frames[name] == 1 and not dataset.recordings[name].streams}
    files = replace(files, whole=files.whole | untimed) if protocol.task == "classify" else files
    return _on_frames(protocol, {name: truth[name] for name in tested}, files, n_frames, timing)


def _on_frames(
    protocol: Protocol, truth: Labelling, files: LabelFiles, n_frames: Mapping[str, int], timing: Timing
) -> dict[str, Sequence[Segment]]:
    predicted = paired(protocol, truth, files, n_frames)
    if protocol.task == "segment" and not (files.n_frames or files.timed or timing.is_stated):
        check_rate(truth, files, n_frames, protocol.background_label)
    return predicted


def _is_inclusive(stated: Inclusive | None, side: str) -> bool | None:
    if stated is not None and stated not in get_args(Inclusive):
        raise BenchError(f"stop_inclusive is {stated!r}. Choose from {', '.join(get_args(Inclusive))}.")
    return None if stated is None else stated in (side, "both")


def _matched(truth: LabelFiles, files: LabelFiles, only_predicted: bool) -> tuple[LabelFiles, LabelFiles]:
    """Both sides over the same names. Single recordings pair if one is only called like its file."""
    if len(truth.segments) == len(files.segments) == 1 and (
        truth.unnamed
        or files.unnamed
        or all(side.per_frame and side.path.is_file() for side in (truth, files))
    ):
        return truth, files.under(dict(zip(truth.segments, files.segments, strict=True)))
    truth, files = truth.repeated_like(files.run), files.repeated_like(truth.run)
    files = files.named_like(truth.segments, truth.path)
    is_all_tested = files.run and not truth.run  # The truth may hold the training side too.
    if (absent := truth.segments.keys() - files.segments.keys()) and not (only_predicted or is_all_tested):
        raise BenchError(
            f"{files.path} has no predictions for {some_of(absent)}. Add them, or give --only-predicted "
            "to score the predicted recordings alone, as for one fold."
        )
    return truth.under({name: name for name in truth.segments if name in files.segments}), files


def _lengths(truth: LabelFiles, files: LabelFiles, task: Task) -> dict[str, int]:
    """Where the truth gives no length, a recording runs as far as either side reaches."""
    lengths = {}
    for name, segments in files.segments.items():
        if name in truth.whole and task == "classify" and len(segments) != len(truth.segments[name]):
            raise BenchError(
                f"{truth.path} labels the whole of {name}, but {files.path} has {len(segments)} rows for it. "
                "Give one prediction for each true row, or --task segment to score frames."
            )
        reached = max(last_stop(truth.segments[name]), files.n_frames.get(name, last_stop(segments)))
        lengths[name] = truth.n_frames.get(name, reached)
    return lengths
