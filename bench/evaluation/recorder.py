"""From predictions to a run's folder, which appears whole or not at all."""

import re
import shutil
import uuid
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pydantic import TypeAdapter

from bench.core.recording import Recording
from bench.core.segment import Segment
from bench.datasets.dataset import Dataset, Opening
from bench.evaluation.candidates import Candidates
from bench.evaluation.scoring import confusion, mean_over_folds, per_class, score_groups
from bench.evaluation.selection import option_text, recordings_in
from bench.features.extraction import Extracted
from bench.features.extractor import Extractor
from bench.features.keys import data_hash, method_digest
from bench.features.streams import TRACKS, choose_streams, lacks_depth, narrowed, pretrained_digests
from bench.io.annotations.timing import Clock
from bench.io.annotations.writing import write_segments
from bench.io.atomic import replacing
from bench.io.digests import digest_of
from bench.metrics.evaluation_set import Labelling
from bench.protocols.protocol import Protocol, protocol_hash, relabelled, untrained_classes
from bench.records import run as record
from bench.records.checkpoints import FoldResult
from bench.records.provenance import provenance
from bench.records.roles import count_roles, write_roles
from bench.records.run import (
    Confusion,
    Cost,
    DatasetRecord,
    MethodRecord,
    Run,
    Tested,
    TransferRecord,
    TuningRecord,
)


@dataclass(frozen=True)
class Outcome:
    """What is known of a run before it is scored. `predicted` has an item for each fold."""

    method: MethodRecord
    dataset: Dataset
    protocol: Protocol
    predicted: Sequence[Labelling]
    seed: int = 0
    cost: Cost | None = None
    transfer: TransferRecord | None = None
    tuning: TuningRecord | None = None


def method_record(
    candidates: Candidates, recordings: Sequence[Recording], folds: Sequence[FoldResult] = ()
) -> MethodRecord:
    """What ran on these recordings. It covers all the candidates, so it is the same whichever of them won.

    A model has no `folds`. It is made to be passed on, so it does not list the user's files.
    """
    presets = candidates.presets
    methods = [preset.build() for preset in presets]
    chosen = [(method, choose_streams(method, recordings)) for method in methods]
    streams = tuple(dict.fromkeys(name for _, own in chosen for name in own))
    seen = [narrowed(each, own, method.takes_prompts) for method, own in chosen for each in recordings]
    prompts = [prompt for recording in seen for prompt in recording.prompts]
    return MethodRecord(
        name=candidates.name,
        implementation=presets[0].implementation,
        source=_joint_digest(map(method_digest, methods)),
        origin=tuple(dict.fromkeys(file for preset in presets for file in preset.origin())) if folds else (),
        extractor=_joint_digest(Extractor(method).digest for method in methods),
        inputs={path: state for fold in folds for path, state in sorted(fold.inputs.items())},
        citation=presets[0].citation,
        parameters=candidates.fixed_parameters,
        settings=candidates.fixed_settings,
        streams=streams,
        pretrained=dict(item for method, own in chosen for item in pretrained_digests(method, own).items()),
        given_tracks=bool(TRACKS.intersection(streams) or prompts),
        given_hands=any(recording.hands for recording in seen) or any(prompt.is_hand for prompt in prompts),
        without_depth=any(lacks_depth(method, own) for method, own in chosen),
    )


def _joint_digest(digests: Iterable[str]) -> str:
    first, *others = dict.fromkeys(digests)
    return (digest_of(first, others) if others else first)[:12]


def cost_of(
    features: Sequence[Sequence[Extracted]],
    folds: Sequence[FoldResult],
    inner_folds: Sequence[FoldResult],
    wall_s: float,
) -> Cost:
    """`features` are by dataset. Those that several candidates share count once."""
    entries = {
        (dataset, name, entry.key): entry
        for dataset, parts in enumerate(features)
        for part in parts
        for name, entry in part.entries.items()
    }
    tuning = [usage for fold in inner_folds for usage in (fold.fit, fold.predict)]
    extracting = [entry.usage for entry in entries.values()]
    fitting, predicting = [*tuning, *(fold.fit for fold in folds)], [fold.predict for fold in folds]
    usages = [*extracting, *fitting, *predicting]
    return Cost(
        extract_s=sum(usage.cpu_s for usage in extracting),
        fit_s=sum(usage.cpu_s for usage in fitting),
        predict_s=sum(usage.cpu_s for usage in predicting),
        wall_s=wall_s,
        peak_memory_mb=max(usage.peak_bytes for usage in usages) / 1e6,
        added_memory_mb=max(usage.added_bytes for usage in usages) / 1e6,
        n_frames=sum(entry.n_frames for entry in entries.values()),
        n_extracted=sum(part.n_new for parts in features for part in parts),
    )


def dataset_record(dataset: Dataset, names: Sequence[str]) -> DatasetRecord:
    return DatasetRecord(
        name=dataset.name,
        hash=data_hash(dataset, names),
        simulated=dataset.simulated,
        options=dict(dataset.options),
        labels_only=not any(dataset.recordings[name].streams for name in names),
        opening=dataset.opening and _as_typed(dataset.opening),
    )


def new_id(*names: str) -> str:
    """A folder name that sorts by time and says what ran."""
    words = [re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-")[:32] for name in names]
    return "-".join([f"{datetime.now(UTC):%Y%m%d-%H%M%S}", *filter(None, words), uuid.uuid4().hex[:6]])


def write_run(outcome: Outcome, results: Path, run_id: str | None = None, figures: Path | None = None) -> Run:
    """Score the outcome and keep it under `results`, with a copy of the folder `figures`."""
    dataset, protocol = outcome.dataset, outcome.protocol
    tested = _tested(dataset, protocol)
    by_fold = dict(zip((fold.name for fold in protocol.folds), outcome.predicted, strict=True))
    truth = {key: relabelled(protocol, dataset.truth[item.id]) for key, item in tested.items()}
    predicted = {
        key: by_fold[item.fold][item.id] for key, item in tested.items() if item.id in by_fold[item.fold]
    }
    run_id = run_id or new_id(outcome.method.name, dataset.name, protocol.name)
    run = _scored(outcome, tested, truth, predicted, results / "runs" / run_id)
    roles = count_roles(
        (predicted[key], dataset.object_names.get(item.id, {})) for key, item in tested.items()
    )
    with replacing(run.folder) as folder:
        (folder / "figures").mkdir(parents=True)
        if figures and figures.is_dir():
            shutil.copytree(figures, folder / "figures", dirs_exist_ok=True)
        if roles:
            write_roles(folder / "figures" / "roles.csv", roles)
        write_segments(folder / "truth.csv", truth)
        write_segments(folder / "predictions.csv", predicted)
        (folder / "protocol.json").write_bytes(
            TypeAdapter(Protocol).dump_json(protocol, indent=1, fallback=dict)
        )
        with replacing(folder / record.RECORD) as file:
            file.write_text(run.model_dump_json(indent=1), "utf-8")
    return run


def record_predictions(
    name: str,
    dataset: Dataset,
    protocol: Protocol,
    predicted: Mapping[str, Sequence[Segment]],
    results: Path = record.DEFAULT_RESULTS,
    seed: int = 0,
    origin: tuple[str, ...] = (),
) -> Run:
    """Keep predictions that were made elsewhere as a run of the method `name`.

    They cover the test recordings of every fold, at the protocol's label level. Runs of one name and
    another `origin` get a row of their own.
    """
    method = MethodRecord(name=name, origin=origin, outside=True)
    return write_run(Outcome(method, dataset, protocol, [predicted] * len(protocol.folds), seed), results)


def _tested(dataset: Dataset, protocol: Protocol) -> dict[str, Tested]:
    times = Counter(name for fold in protocol.folds for name in fold.test)
    return {
        name if times[name] == 1 else f"{name}@{fold.name}": Tested(
            id=name,
            fold=fold.name,
            subject=dataset.recordings[name].subject,
            n_frames=dataset.recordings[name].n_frames,
            fps=_constant_rate(dataset.recordings[name]),
        )
        for fold in protocol.folds
        for name in fold.test
    }


def _constant_rate(recording: Recording) -> float | None:
    return Clock.of(recording).fps if recording.frame_times_s is None else None


def _scored(
    outcome: Outcome, tested: dict[str, Tested], truth: Labelling, predicted: Labelling, folder: Path
) -> Run:
    protocol = outcome.protocol
    n_frames = {key: item.n_frames for key, item in tested.items()}
    by_subject = all(item.subject for item in tested.values())
    fold_of = {key: item.fold for key, item in tested.items()}
    unit_of = {key: item.subject if by_subject and item.subject else item.id for key, item in tested.items()}
    folds = score_groups(protocol, truth, predicted, n_frames, fold_of)
    labels, counts = confusion(protocol, truth, predicted, n_frames)
    present = [name for name in recordings_in(protocol) if name in outcome.dataset.recordings]
    return Run(
        id=folder.name,
        created=datetime.now(UTC),
        method=outcome.method,
        dataset=dataset_record(outcome.dataset, present),
        protocol=record.ProtocolRecord(
            name=protocol.name,
            hash=protocol_hash(protocol),
            task=protocol.task,
            convention=protocol.convention,
            background=protocol.background_label,
            description=protocol.description,
            untrained={} if outcome.transfer else untrained_classes(protocol, outcome.dataset.truth),
            n_val=len({name for fold in protocol.folds for name in fold.val}),
        ),
        seed=outcome.seed,
        metrics=mean_over_folds(folds.values()),
        folds=folds,
        unit="subject" if by_subject else "recording",
        units=score_groups(protocol, truth, predicted, n_frames, unit_of),
        classes=per_class(protocol, truth, predicted, n_frames),
        confusion=Confusion(labels=tuple(labels), counts=counts.tolist()),
        recordings=tested,
        cost=outcome.cost,
        transfer=outcome.transfer,
        tuning=outcome.tuning,
        provenance=provenance(bool(outcome.method.pretrained)),
        folder=folder,
    )


def _as_typed(opening: Opening) -> Opening:
    """From Python, `open_dataset` may have been given numbers, with which the record could not be read."""
    return Opening(opening.spec, {key: option_text(value) for key, value in opening.options.items()})
