"""Fitting a model to keep."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from bench.core.errors import BenchError, blamed
from bench.datasets.copies import copies_across_folds
from bench.datasets.dataset import Dataset
from bench.evaluation.experiment import Subset, check_seed
from bench.evaluation.featureless import require_features
from bench.evaluation.folds import TrainingSet
from bench.evaluation.frame_format import Resampler, to_extract
from bench.evaluation.outputs.guard import guard_output
from bench.evaluation.outputs.kinds import MODEL
from bench.evaluation.recorder import dataset_record, method_record
from bench.evaluation.saved_models.file import Model, ModelRecord
from bench.evaluation.selection import (
    DatasetSpec,
    named_protocol,
    opened,
    recordings_in,
    refuse_copies,
    require_present,
    split_settings,
)
from bench.features.extraction import MethodFactory, extracted
from bench.features.streams import prepare
from bench.features.workers import Workers, one_thread
from bench.methods.loading import plugins
from bench.methods.loading.registry import MethodSpec, find_preset
from bench.methods.method import Method
from bench.protocols.protocol import Protocol
from bench.records.provenance import provenance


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
    prepare(factory(), recordings)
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
        dataset=dataset_record(replace(data, opening=None), names),  # A model names no folder of the user's.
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
