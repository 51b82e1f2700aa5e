"""Fit once on one dataset, and score on others without fitting anything to them (Aksoy et al., Table 3)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.segment import UNKNOWN
from bench.datasets.copies import copies_across_datasets
from bench.datasets.dataset import Dataset
from bench.evaluation.experiment import Subset, Target
from bench.evaluation.label_maps import label_map
from bench.evaluation.recorder import dataset_record
from bench.evaluation.scoring import per_class
from bench.evaluation.selection import named_protocol, recordings_in, refuse_copies, require_present
from bench.features.keys import recording_digest
from bench.protocols.protocol import Fold, relabelled, some_of
from bench.records.run import TransferRecord


def source_of(dataset: Dataset, protocol_name: str | None) -> Subset:
    """The recordings to train on: all of the protocol's that are present."""
    protocol = named_protocol(dataset, protocol_name)
    named = recordings_in(protocol) or sorted(dataset.recordings)
    if not (names := tuple(name for name in named if name in dataset.recordings)):
        require_present(dataset, protocol, named)
    return Subset(dataset, protocol, names)


def target_of(source: Subset, dataset: Dataset, protocol_name: str | None, map_file: Path | None) -> Target:
    """One fold of the recordings that the dataset's own protocol tests, scored in the source's labels."""
    own = named_protocol(dataset, protocol_name)
    names = tuple(sorted({name for fold in own.folds for name in fold.test} or dataset.recordings))
    require_present(dataset, own, names)
    _refuse_shared(source, dataset, names)
    support = Counter(segment.label for name in names for segment in dataset.truth[name])
    # What the target's protocol calls Unknown keeps its name, since the source may know it.
    level = {
        label: label if own.relabel.get(label) == UNKNOWN else own.relabel.get(label, label)
        for label in support
    }
    actions, background = set(level.values()) - {own.background_label}, source.protocol.background_label
    mapped = label_map(source.dataset.name, dataset.name, actions, source.classes, map_file) | {
        own.background_label: background
    }
    labels = {label: mapped[level[label]] for label in sorted(support)}
    protocol = replace(
        own,
        folds=(Fold("transfer", (), names),),
        description=f"Trained on {source.dataset.name}; tested on what '{own.name}' tests.",
        relabel=labels,
        merged=source.protocol.merged,
        background=own.background and background,
        overlapping=True,
    )
    truth = {name: relabelled(protocol, dataset.truth[name]) for name in names}
    classes = per_class(protocol, truth, truth, {name: dataset.recordings[name].n_frames for name in names})
    answers = source.classes | ({background} if own.task == "segment" else set())
    total = sum(score.support for score in classes.values())
    shares = [100 * classes[label].support / total if label in classes else 0.0 for label in sorted(answers)]
    record = TransferRecord(
        source=dataset_record(source.dataset, source.names),
        source_protocol=source.protocol.name,
        n_trained=len(source.names),
        labels=labels,
        unmapped=tuple(label for label, scored in labels.items() if scored == UNKNOWN != label),
        support=dict(sorted(support.items())),
        chance=sum(shares) / len(shares),
        majority=max(shares),
    )
    return Target(dataset, protocol, source, record)


def _refuse_shared(source: Subset, dataset: Dataset, names: Sequence[str]) -> None:
    trained = source.dataset
    refuse_copies(copies_across_datasets((trained, source.names), (dataset, names)))
    # A simulator gives the same names to the other people that other settings make.
    if dataset.name != trained.name or (dataset.simulated and dataset.options != trained.options):
        return
    subjects = {recording.subject for recording in source.recordings} - {None}
    shared = {name for name in names if dataset.recordings[name].subject in subjects}
    for name in set(names) & set(source.names):
        if recording_digest(dataset.recordings[name]) == recording_digest(trained.recordings[name]):
            shared.add(name)
    if shared:
        raise BenchError(
            f"{some_of(shared)} of {dataset.name}, or their subjects, are among the training recordings of "
            f"{trained.name}. Test on other data, or use bench run, which has folds. If these are two "
            "datasets of other people, give their folders different names."
        )
