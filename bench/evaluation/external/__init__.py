"""Scores for predictions that were made elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from bench.core.errors import BenchError
from bench.core.segment import UNKNOWN, Segment, Task
from bench.datasets.dataset import Dataset
from bench.datasets.own.settings import annotation_settings
from bench.evaluation.external.label_files import LabelFiles, read_label_files
from bench.evaluation.external.pairing import check_spelling, has_no_gap, labels_in, last_stop, paired
from bench.evaluation.scoring import per_class, score_fold
from bench.io.annotations.checks import check_distinct
from bench.metrics.builtin import METRICS
from bench.metrics.classes import ClassScore
from bench.metrics.registry import MetricSpec, find_metrics
from bench.protocols.protocol import Convention, Protocol, relabelled, renamed, some_of

if TYPE_CHECKING:
    from bench.records.run import Run

Inclusive = Literal["truth", "predicted", "both", "neither"]
"""The tables whose `stop` is a segment's last frame rather than the one after it."""


@dataclass(frozen=True)
class ScoreReport:
    """Scores in percent, with the rules and the recordings that gave them."""

    metrics: Mapping[str, float]
    classes: Mapping[str, ClassScore]
    protocol: Protocol
    recordings: tuple[str, ...]


def score(
    truth: str | PathLike[str],
    predicted: str | PathLike[str],
    *,
    convention: Convention | None = None,
    background: str | None = None,
    task: Task | None = None,
    overlapping: bool = False,
    average_precision: bool = False,
    only_predicted: bool = False,
    stop_inclusive: Inclusive | None = None,
    metrics: Sequence[MetricSpec] = (),
) -> ScoreReport:
    """Score a table or an MS-TCN folder of predictions against one of truth, as a single fold.

    Parameters
    ----------
    convention : "per-video" (Lea et al.) or "pooled" (MS-TCN). A segmentation needs one.
    background : The label of uncovered frames, which is left out of edit and F1.
    task : By default, truth that gives no frames is classified and any other is segmented.
    overlapping, average_precision : Add those metrics.
    only_predicted : Skip true recordings that have no predictions, instead of refusing.
    stop_inclusive : The tables whose `stop` is a segment's last frame rather than the one after it.
    metrics : Metrics of your own, which are scored as well.
    """
    for name, value, kind in (("convention", convention, Convention), ("task", task, Task)):
        if value is not None and value not in get_args(kind):
            raise BenchError(f"{name} is {value!r}. Choose from {', '.join(get_args(kind))}.")
    truth = Path(truth).expanduser()
    stated = annotation_settings(truth, {})
    inclusive = _is_inclusive(stop_inclusive, "truth") if stop_inclusive else stated.stop_inclusive
    true_files = read_label_files(truth, "truth", inclusive, stated.first_frame)
    files = read_label_files(
        Path(predicted).expanduser(), "predicted", _is_inclusive(stop_inclusive, "predicted")
    )
    files = _matched(true_files, files, only_predicted)
    true = {name: segments for name, segments in true_files.segments.items() if name in files.segments}

    task = task or ("classify" if true_files.whole else "segment")
    if task == "segment" and convention is None:
        raise BenchError(
            "give --convention per-video (Lea et al.) or pooled (MS-TCN): "
            "the same predictions score differently under the two."
        )
    background = (stated.background or None) if background is None else background
    protocol = Protocol(
        "files",
        task,
        folds=(),
        background=background,
        drop_background=background is not None,
        convention=convention or "pooled",
        overlapping=overlapping,
        average_precision=average_precision,
    )
    _check_labels(true_files, files, protocol)
    n_frames = _lengths(true_files, files, task)
    for name in true_files.whole & true.keys():
        true[name] = [replace(segment, stop=n_frames[name]) for segment in true[name]]
    arguments = protocol, true, paired(protocol, true, files, n_frames), n_frames
    if not (scores := score_fold(*arguments, find_metrics([*METRICS, *metrics]))):
        raise BenchError(
            f"{true_files.path} labels no frame of these recordings, so there is nothing to score."
        )
    return ScoreReport(scores, per_class(*arguments), protocol, tuple(true))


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
) -> "Run":
    """Score the predictions of all folds under a dataset's protocol, and keep them as a run.

    Parameters
    ----------
    name : The method's name in tables. By default it is that of the file or folder `predicted`.
    settings : The loader's settings, written `data.KEY`.
    seed : The seed that the predictions were trained with.
    results : The folder that gets the run.
    """
    from bench.evaluation.recorder import record_predictions
    from bench.evaluation.selection import opened, runnable_protocol, split_settings
    from bench.records.run import DEFAULT_RESULTS

    path = Path(predicted).expanduser()
    name = path.resolve().stem if name is None else name.strip()
    if not name:
        raise BenchError("the name is blank. Give the one that the method is to have in tables.")
    others, options = split_settings(settings)
    if others:
        raise BenchError(
            f"no method runs here, so {min(others)} cannot be set. Only data.KEY settings apply."
        )
    data = opened(dataset, options)
    rules = runnable_protocol(data, protocol)
    predictions = _predictions_for(data, rules, path, stop_inclusive)
    return record_predictions(name, data, rules, predictions, Path(results or DEFAULT_RESULTS), seed)


def _predictions_for(
    dataset: Dataset, protocol: Protocol, predicted: Path, stop_inclusive: Inclusive | None
) -> dict[str, list[Segment]]:
    """The predictions in a table or folder for every test recording, at the protocol's label level."""
    files = read_label_files(predicted, "predicted", _is_inclusive(stop_inclusive, "predicted"))
    files = files.named_like(dataset.recordings, dataset.name)
    tested = list(dict.fromkeys(name for fold in protocol.folds for name in fold.test))
    if absent := set(tested) - files.segments.keys():
        raise BenchError(
            f"{files.path} has no predictions for {some_of(absent)}. Protocol '{protocol.name}' tests "
            f"{len(tested)} recordings: give the predictions of all its folds together."
        )
    files = replace(files, segments={n: list(renamed(files.segments[n], protocol.relabel)) for n in tested})
    truth = {name: relabelled(protocol, segments) for name, segments in dataset.truth.items()}
    classes = labels_in(truth) | {protocol.background_label, UNKNOWN, *protocol.merged.values()}
    check_spelling(files, classes)
    if strange := labels_in(files.segments) - classes:
        raise BenchError(
            f"{files.path} has labels that protocol '{protocol.name}' has not: {some_of(strange)}. "
            f"Check the protocol, and use its classes: {some_of(classes, 20)}."
        )
    n_frames = {name: dataset.recordings[name].n_frames for name in tested}
    return paired(protocol, {name: truth[name] for name in tested}, files, n_frames)


def _is_inclusive(stated: Inclusive | None, side: str) -> bool | None:
    if stated is not None and stated not in get_args(Inclusive):
        raise BenchError(f"stop_inclusive is {stated!r}. Choose from {', '.join(get_args(Inclusive))}.")
    return None if stated is None else stated in (side, "both")


def _matched(truth: LabelFiles, files: LabelFiles, only_predicted: bool) -> LabelFiles:
    """The predictions under the truth's names. Two single files of frame labels pair whatever their names."""
    if all(side.per_frame and side.path.is_file() for side in (truth, files)):
        (name,), (segments,) = truth.segments, files.segments.values()
        return replace(files, segments={name: segments})
    files = files.named_like(truth.segments, truth.path)
    if (absent := truth.segments.keys() - files.segments.keys()) and not only_predicted:
        raise BenchError(
            f"{files.path} has no predictions for {some_of(absent)}. Add them, or give --only-predicted "
            "to score the predicted recordings alone, as for one fold."
        )
    return files


def _check_labels(truth: LabelFiles, files: LabelFiles, protocol: Protocol) -> None:
    classes, background = labels_in(truth.segments), protocol.background
    check_distinct(classes | {background or ""}, "labels", truth.path)
    gapless = all(map(has_no_gap, truth.segments.values()))
    if background is not None and gapless and background not in classes | labels_in(files.segments):
        raise BenchError(
            f"the background is {background!r}, but no frame has that label. Leave --background out, "
            f"or choose from {some_of(classes, 20)}."
        )
    check_spelling(files, classes if background is None else classes | {background})


def _lengths(truth: LabelFiles, files: LabelFiles, task: Task) -> dict[str, int]:
    """Truth that labels every frame ends with its recording. Truth with gaps may leave the end unlabelled."""
    timed = [segments for name, segments in truth.segments.items() if name not in truth.whole]
    gapless = all(map(has_no_gap, timed))
    lengths = {}
    for name, segments in files.segments.items():
        if name in truth.whole and task == "classify" and len(segments) != len(truth.segments[name]):
            raise BenchError(
                f"{truth.path} labels the whole of {name}, but {files.path} has {len(segments)} rows for it. "
                "Give one prediction for each true row, or --task segment to score frames."
            )
        ends_there = gapless and name not in truth.whole
        lengths[name] = max(last_stop(truth.segments[name]), 0 if ends_there else last_stop(segments))
    return lengths
