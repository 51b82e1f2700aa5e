"""Fitting a model to keep, and using it on one recording."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bench.core.errors import BenchError, blamed
from bench.core.recording import Recording
from bench.core.segment import UNKNOWN, Segment, Span
from bench.datasets.copies import copies_across_folds
from bench.datasets.dataset import Dataset
from bench.evaluation.experiment import Subset, check_seed
from bench.evaluation.export import check_preview, write_preview
from bench.evaluation.featureless import require_features
from bench.evaluation.folds import TrainingSet
from bench.evaluation.frame_format import FrameFormat, Resampler, in_format, to_extract
from bench.evaluation.outputs.guard import guard_output
from bench.evaluation.outputs.kinds import MODEL, PREDICTION
from bench.evaluation.prediction import answer, require_task
from bench.evaluation.recorder import dataset_record, method_record
from bench.evaluation.resampling import Resampled
from bench.evaluation.saved_models.file import Model, ModelRecord, load_model
from bench.evaluation.selection import (
    DatasetSpec,
    named_protocol,
    opened,
    opened_recording,
    recordings_in,
    refuse_copies,
    require_present,
    split_settings,
)
from bench.features.extraction import MethodFactory, extracted, features_of
from bench.features.workers import Workers, one_thread
from bench.io.annotations.segments import write_segments
from bench.methods.loading import plugins
from bench.methods.loading.registry import MethodSpec, find_preset
from bench.methods.method import Method
from bench.protocols.protocol import Protocol
from bench.records.provenance import provenance

_log = logging.getLogger(__name__)


def fit(
    method: MethodSpec,
    dataset: DatasetSpec,
    protocol: str | None = None,
    *,
    out: Path | str | None = None,
    fold: str | None = None,
    everything: bool = False,
    settings: Mapping[str, object] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Model:
    """Train a method, and save it to `out` if that is given.

    It learns from the training side of `fold`, or of the protocol's only fold. With several folds, or with
    `everything`, it learns from all the protocol's recordings.
    """
    parameters, options = split_settings(settings)
    preset, workers = find_preset(method).with_settings(parameters), Workers(jobs, scheduler)
    kind = type(preset.build())
    if out and (kind.state is Method.state or kind.restore is Method.restore):
        raise BenchError(f"{preset.name} cannot be saved. Give it state() and restore().")
    data = opened(dataset, options)
    chosen = named_protocol(data, protocol)
    names = _training_names(data, chosen, fold, everything)
    recordings, factory = [data.recordings[name] for name in names], MethodFactory.of(preset)
    guard_output(out, MODEL, recordings)
    resampler = Resampler(factory(), recordings)
    frames = resampler.model_format(names)
    trained = resampler.subset(Subset(data, chosen, tuple(names)), frames)
    with extracted(factory, to_extract([trained]), workers) as features:
        require_features(factory(), [trained], features, tested=False)
        training = TrainingSet.of(factory, trained, features, check_seed(seed))
        with one_thread(), blamed("fit"):
            fitted = training.fitted()
    record = ModelRecord(
        method=method_record(preset, features.streams, recordings),
        source_hash=plugins.code_digest(fitted)[:12],
        dataset=dataset_record(data, names),
        protocol=chosen.name,
        recordings=tuple(names),
        task=chosen.task,
        classes=tuple(training.classes),
        background=training.background,
        seed=seed,
        frames=frames,
        provenance=provenance(),
    )
    model = Model(fitted, record)
    if out:
        model.save(out)
    return model


def _training_names(dataset: Dataset, protocol: Protocol, fold: str | None, everything: bool) -> list[str]:
    folds = {each.name: each for each in protocol.folds}
    if fold is not None and (everything or fold not in folds):
        raise BenchError(f"Give either --all, or a --fold of protocol '{protocol.name}': {', '.join(folds)}.")
    if fold is not None or (len(folds) == 1 and not everything):
        chosen = folds[fold or next(iter(folds))]
        refuse_copies(copies_across_folds(dataset, replace(protocol, folds=(chosen,))))
        names = sorted(chosen.train)
    else:
        names = recordings_in(protocol) or sorted(dataset.recordings)
    require_present(dataset, protocol, names)
    return names


def predict(
    model: Model | Path | str,
    recording: Recording | Path | str,
    *,
    out: Path | str | None = None,
    spans: Sequence[tuple[int, int]] | None = None,
    whole: bool = False,
    preview: Path | str | None = None,
    settings: Mapping[str, object] | None = None,
) -> list[Segment]:
    """Find a recording's actions; or classify `spans`, or the `whole` recording as one action.

    `out` gets them as a table, and `preview` as a video.
    """
    parameters, options = split_settings(settings)
    if not isinstance(model, Model):
        model = load_model(model, settings=parameters)
    elif parameters:
        raise BenchError(
            f"The model is already open, so {min(parameters)} cannot apply. Give it to load_model."
        )
    source, recording = recording, opened_recording(recording, options)
    guard_output(out, PREDICTION, [source, recording])
    check_preview(model.method, preview, [source, recording])
    if whole and spans is not None:
        raise BenchError("Give either spans or the whole recording to classify, not both.")
    asked = (
        [Span(0, recording.n_frames)] if whole else None if spans is None else [Span(*span) for span in spans]
    )
    if outside := [span for span in asked or () if not 0 <= span.start < span.stop <= recording.n_frames]:
        raise BenchError(
            f"Frames {outside[0].start} to {outside[0].stop} are not within the {recording.n_frames} of "
            f"{recording.id}."
        )
    require_task(model.method, "segment" if asked is None else "classify")
    labels = {*model.record.classes, UNKNOWN, model.record.background}
    seen = _in_format_of(model, recording)
    with one_thread(), blamed(recording.id):
        features = features_of(model.method, seen.recording)
        segments = answer(model.method, seen, features, asked, labels, model.record.background)
        spans_seen = [seen.span(span) for span in asked or [Span(0, recording.n_frames)]]
        if cause := max(model.method.featureless(features, spans_seen)):
            _log.warning("In %s, %s. Without features, no action is named.", seen.recording.id, cause)
    if out:
        write_segments(Path(out), {recording.id: segments}, always=["score"])
    if preview:
        write_preview(model.method, seen.shown(features, segments), Path(preview))
    return segments


def _in_format_of(model: Model, recording: Recording) -> Resampled:
    method, frames = model.method, model.record.frames
    if frames is None and method.counts_frames and method.model_fps is None:
        _log.warning(
            "This model is of format 1, which records no frame rate or picture size, so %s is taken as it "
            "is. If the training data had another rate or size, fit the model again.",
            recording.id,
        )
    return in_format(method, recording, frames or FrameFormat())
