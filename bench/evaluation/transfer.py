"""Fit once on one dataset, and score on others without fitting anything to them (Aksoy et al., Table 3)."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from bench.core.errors import BenchError, blamed
from bench.core.segment import UNKNOWN
from bench.datasets.dataset import Dataset
from bench.evaluation.folds import Lesson, answer, questions
from bench.evaluation.grid import Sweep, combinations, in_turn, title, variants
from bench.evaluation.journal import Journal
from bench.evaluation.label_maps import label_map
from bench.evaluation.recorder import Outcome, dataset_record
from bench.evaluation.runner import check_seed, cost_of, identity, method_record
from bench.evaluation.scoring import per_class
from bench.evaluation.selection import (
    DatasetSpec,
    named_protocol,
    opened,
    recordings_in,
    require_present,
    split_settings,
    video_digests,
)
from bench.features.extraction import Maker, extracted
from bench.features.keys import data_hash, recording_digest
from bench.features.meter import metered
from bench.features.streams import choose_streams
from bench.features.workers import Workers, one_thread
from bench.methods.loading.registry import MethodSpec, Preset
from bench.protocols.protocol import Fold, Protocol, protocol_hash, relabelled, some_of
from bench.records.run import Run, TransferRecord

_Item = TypeVar("_Item")


@dataclass(frozen=True)
class Source:
    """The recordings to train on: all of the protocol's that are present."""

    dataset: Dataset
    protocol: Protocol
    names: tuple[str, ...]

    @classmethod
    def of(cls, dataset: Dataset, protocol_name: str | None) -> "Source":
        protocol = named_protocol(dataset, protocol_name)
        named = recordings_in(protocol) or sorted(dataset.recordings)
        if not (names := tuple(name for name in named if name in dataset.recordings)):
            require_present(dataset, protocol, named)
        return cls(dataset, protocol, names)

    @property
    def classes(self) -> set[str]:
        labels = {s.label for name in self.names for s in relabelled(self.protocol, self.dataset.truth[name])}
        return labels - {UNKNOWN}


@dataclass(frozen=True)
class Target:
    """A dataset, and a protocol of one fold that scores it in the source's labels."""

    dataset: Dataset
    protocol: Protocol
    record: TransferRecord

    @property
    def names(self) -> tuple[str, ...]:
        return self.protocol.folds[0].test


def target_of(source: Source, dataset: Dataset, protocol_name: str | None, map_file: Path | None) -> Target:
    """The recordings that the dataset's own protocol tests, with that protocol's task and scoring."""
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
    return Target(dataset, protocol, record)


def _refuse_shared(source: Source, dataset: Dataset, names: Sequence[str]) -> None:
    trained = source.dataset
    videos = set(video_digests(trained, source.names).values())
    shared = {name for name, digest in video_digests(dataset, names).items() if digest in videos}
    for name in set(names) & set(source.names):
        if recording_digest(dataset.recordings[name]) == recording_digest(trained.recordings[name]):
            shared.add(name)
    if dataset.name == trained.name and dataset.options == trained.options:
        subjects = {trained.recordings[name].subject for name in source.names} - {None}
        shared |= {name for name in names if dataset.recordings[name].subject in subjects}
    if shared:
        raise BenchError(
            f"{some_of(shared)} of {dataset.name}, or their subjects, are among the training recordings of "
            f"{trained.name}. Test on other data, or use bench run, which has folds."
        )


def transfer_all(
    methods: Sequence[MethodSpec],
    train: DatasetSpec,
    tests: Sequence[DatasetSpec],
    *,
    train_protocol: str | None,
    protocols: Sequence[str | None],
    maps: Sequence[Path | None],
    sweep: Sweep,
    seeds: Sequence[int],
    results: Path,
    workers: Workers,
    figures: bool,
) -> Iterator[Run]:
    """A run for each method, setting, seed and target. `data.train.KEY` is for the source's loader."""
    presets = variants(methods, sweep)
    each = list(
        zip(tests, _one_each(protocols, tests, "--protocol"), _one_each(maps, tests, "--map"), strict=True)
    )
    steps = []
    for chosen in dict.fromkeys(
        tuple(split_settings(settings)[1].items()) for settings in combinations(sweep)
    ):
        own = {key.removeprefix("train."): value for key, value in chosen if key.startswith("train.")}
        theirs = {key: value for key, value in chosen if not key.startswith("train.")}
        source = Source.of(opened(train, own), train_protocol)
        targets = [target_of(source, opened(test, theirs), protocol, path) for test, protocol, path in each]
        data = f"{source.dataset.name} to {', '.join(target.dataset.name for target in targets)}"
        for preset in presets:
            for seed in map(check_seed, dict.fromkeys(seeds)):
                step = partial(_transfer, preset, source, targets, seed, workers, figures)
                steps.append((title(preset, data, "transfer", seed), step))
    return in_turn(steps, results)


def _one_each(given: Sequence[_Item | None], tests: Sequence[object], option: str) -> list[_Item | None]:
    if len(given) not in (0, 1, len(tests)):
        raise BenchError(
            f"Give {option} once for all targets, or once for each of the {len(tests)}, in their order."
        )
    return list(given) if len(given) == len(tests) else [given[0] if given else None] * len(tests)


def _transfer(
    preset: Preset,
    source: Source,
    targets: Sequence[Target],
    seed: int,
    workers: Workers,
    figures: bool,
    journal: Journal,
) -> Iterator[Run]:
    started, maker, left = time.perf_counter(), Maker.of(preset), []
    for target in targets:
        tested = target.dataset.name, data_hash(target.dataset, target.names), protocol_hash(target.protocol)
        page = journal.page(
            *identity(maker), target.record.source.hash, protocol_hash(source.protocol), tested, seed
        )
        if run := page.finished():
            yield run
        else:
            recordings = [target.dataset.recordings[name] for name in target.names]
            choose_streams(maker(), recordings)  # Refuse before the hours of training, not after them.
            left.append((target, recordings, page))
    if not left:
        return
    with ExitStack() as stack:
        learned = stack.enter_context(
            extracted(maker, [source.dataset.recordings[n] for n in source.names], workers)
        )
        features = [stack.enter_context(extracted(maker, recordings, workers)) for _, recordings, _ in left]
        lesson = Lesson.of(maker, source.dataset, source.protocol, source.names, learned, seed)
        with one_thread(), blamed("fit"), metered() as fit:
            method = lesson.fitted()
        labels = frozenset({*source.classes, UNKNOWN, lesson.background})
        for (target, _, page), own in zip(left, features, strict=True):
            asked = questions(target.dataset, target.protocol, target.names, own)
            with one_thread():
                answers = answer(method, fit, lesson, asked, labels, page.figures if figures else None)
            entries = [*learned.entries.values(), *own.entries.values()]
            cost = cost_of(entries, learned.n_new + own.n_new, [answers], time.perf_counter() - started)
            record = target.record.model_copy(update={"source_streams": learned.streams})
            described = method_record(preset, own.streams)
            yield page.finish(
                Outcome(described, target.dataset, target.protocol, [answers.predicted], seed, cost, record)
            )
