"""Fitting a model to keep."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bench.core.errors import BenchError, blamed
from bench.datasets.copies import copies_across_folds
from bench.datasets.dataset import Dataset
from bench.evaluation import tuning
from bench.evaluation.candidates import Candidates
from bench.evaluation.experiment import Subset, check_seed
from bench.evaluation.featureless import require_features
from bench.evaluation.folds import TrainingSet
from bench.evaluation.frame_format import Resampler, to_extract
from bench.evaluation.grid import Sweep, single, variants
from bench.evaluation.inner_folds import inner_split, val_among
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
from bench.features.streams import choose_streams, prepare
from bench.features.workers import Workers, one_thread
from bench.methods.loading import plugins
from bench.methods.loading.registry import MethodSpec
from bench.methods.method import Method
from bench.metrics.registry import MetricSpec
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
    tune: Sweep | None = None,
    tune_by: MetricSpec | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Model:
    """Train a method, and save it to `out` if that is given.

    It learns from the training side of `fold`, or of the protocol's only fold. With several folds, or with
    `everything`, it learns from all the protocol's recordings. The values in `tune` are chosen inside those,
    or on the `val` recordings. The other parameters are those of `bench.run`.
    """
    (candidates,) = variants([method], single(settings), tune, tune_by)
    seed, workers = check_seed(seed), Workers(jobs, scheduler)
    kind = candidates.presets[0].kind
    if out and (kind.state is Method.state or kind.restore is Method.restore):
        raise BenchError(f"{candidates.name} cannot be saved. Give it state() and restore().")
    guard_output(out, MODEL)  # A wrong name is refused before the dataset is opened.
    data = opened(dataset, split_settings(settings)[1])
    side, val = _training_side(data, named_protocol(data, protocol), fold, everything)
    used = replace(side, names=tuple(sorted({*side.names, *val}))) if candidates.is_tuned else side
    require_present(data, side.protocol, used.names)
    guard_output(out, MODEL, used.recordings)
    for preset in candidates.presets:
        prepare(preset.build(), used.recordings)
    preset, tuned = candidates.presets[0], None
    if candidates.is_tuned:
        tuned = tuning.tune(candidates, used, {"model": inner_split(side, val)}, seed, workers)
        preset = candidates.presets[tuned.winners[0]]
    factory = MethodFactory.of(preset)
    resampler = Resampler(factory(), used.recordings)
    frames = resampler.model_format(side.names)
    trained = resampler.subset(side, frames)
    streams = choose_streams(factory(), used.recordings)
    with extracted(factory, to_extract([trained]), workers, streams) as features:
        require_features(factory(), [trained], features, tested=False)
        training = TrainingSet.of(factory, trained, features, seed)
        with one_thread(), blamed("fit"):
            fitted = training.fitted()
    described = method_record(Candidates((preset,)), used.recordings)
    record = ModelRecord(
        method=described,
        source_hash=plugins.code_digest(fitted)[:12],
        dataset=dataset_record(data, side.names),
        protocol=side.protocol.name,
        recordings=side.names,
        task=side.protocol.task,
        classes=tuple(training.classes),
        background=training.background,
        seed=seed,
        frames=frames,
        tuning=tuned.record if tuned else None,
        provenance=provenance(bool(described.pretrained)),
    )
    model = Model(fitted, record)
    if out:
        model.save(out)
    return model


def _training_side(
    dataset: Dataset, protocol: Protocol, fold: str | None, everything: bool
) -> tuple[Subset, Sequence[str]]:
    """The recordings to learn from, and the `val` recordings, which may be among them."""
    folds = {each.name: each for each in protocol.folds}
    if fold is not None and (everything or fold not in folds):
        raise BenchError(f"Give either --all, or a --fold of protocol '{protocol.name}': {', '.join(folds)}.")
    if fold is not None or (len(folds) == 1 and not everything):
        chosen = folds[fold or next(iter(folds))]
        if not chosen.train:
            raise BenchError(f"fold {chosen.name} has nothing to train on. Give it recordings, or use --all.")
        refuse_copies(copies_across_folds(dataset, replace(protocol, folds=(chosen,))))
        return Subset(dataset, protocol, tuple(sorted(chosen.train))), chosen.val
    whole = Subset(dataset, protocol, tuple(recordings_in(protocol) or sorted(dataset.recordings)))
    return whole, val_among(whole)
