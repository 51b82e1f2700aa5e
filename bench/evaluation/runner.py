"""One run: extract, then fit and predict each fold, then score."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

from bench.core.errors import BenchError
from bench.core.recording import StreamName
from bench.core.segment import UNKNOWN
from bench.core.settings import parameters_of
from bench.datasets.dataset import Dataset
from bench.evaluation.folds import Answers, Lesson, questions, run_fold
from bench.evaluation.journal import Journal
from bench.evaluation.recorder import Outcome
from bench.evaluation.selection import recordings_in
from bench.features.cache import Entry
from bench.features.extraction import Maker, extracted
from bench.features.keys import data_hash, method_digest
from bench.features.streams import TRACKS, lacks_depth
from bench.features.workers import Failure, Workers, failed
from bench.methods.loading.registry import Preset
from bench.protocols.protocol import Protocol, protocol_hash, relabelled
from bench.records.provenance import provenance
from bench.records.run import Cost, MethodRecord, Run

_SLOW_FROM_BYTES = 50 << 20


@dataclass(frozen=True)
class Experiment:
    """What one run is to do."""

    preset: Preset
    dataset: Dataset
    protocol: Protocol
    seed: int = 0

    def __post_init__(self) -> None:
        check_seed(self.seed)


def check_seed(seed: int) -> int:
    if not 0 <= seed < 2**32:
        raise BenchError(f"A seed is a whole number from 0 to {2**32 - 1}, not {seed}.")
    return seed


def run_experiment(experiment: Experiment, journal: Journal, workers: Workers, figures: bool = True) -> Run:
    """Do what the journal does not hold yet. The method draws its `figures` on the first fold."""
    started = time.perf_counter()
    preset, dataset, protocol, seed = (
        experiment.preset,
        experiment.dataset,
        experiment.protocol,
        experiment.seed,
    )
    names, maker = recordings_in(protocol), Maker.of(preset)
    page = journal.page(
        *identity(maker),
        dataset.name,
        data_hash(dataset, names),
        protocol_hash(protocol),
        protocol.folds,
        seed,
    )
    if run := page.finished():
        return run
    labels = frozenset(s.label for name in names for s in relabelled(protocol, dataset.truth[name]))
    labels |= {UNKNOWN, protocol.background_label}
    with extracted(maker, [dataset.recordings[name] for name in names], workers) as features:
        done = {fold.name: kept for index, fold in enumerate(protocol.folds) if (kept := page.answers(index))}
        places = {f"fold {fold.name}": index for index, fold in enumerate(protocol.folds)}
        tasks = {
            f"fold {fold.name}": partial(
                run_fold,
                Lesson.of(maker, dataset, protocol, fold.train, features, seed),
                questions(dataset, protocol, fold.test, features),
                labels,
                page.figures if figures and not index else None,
            )
            for index, fold in enumerate(protocol.folds)
            if fold.name not in done
        }
        slow = sum(entry.n_bytes for entry in features.entries.values()) >= _SLOW_FROM_BYTES
        failures = {}
        for name, outcome in workers.run(tasks, "fitting", slow):
            if isinstance(outcome, Failure):
                failures[name] = outcome
            else:
                page.keep(places[name], outcome)
                done[protocol.folds[places[name]].name] = outcome
    if failures:
        raise failed("folds", failures, len(protocol.folds))
    answers = [done[fold.name] for fold in protocol.folds]
    cost = cost_of(features.entries.values(), features.n_new, answers, time.perf_counter() - started)
    method = method_record(preset, features.streams)
    return page.finish(Outcome(method, dataset, protocol, [fold.predicted for fold in answers], seed, cost))


def identity(maker: Maker) -> tuple[object, ...]:
    """All on the method's side that an earlier attempt must share with this one for its work to be reused."""
    return maker.preset.name, method_digest(maker()), provenance().code_hash, provenance().versions


def method_record(preset: Preset, streams: Sequence[StreamName]) -> MethodRecord:
    method = preset.build()
    return MethodRecord(
        name=preset.name,
        implementation=preset.implementation,
        source=method_digest(method)[:12],
        citation=preset.citation,
        parameters=parameters_of(method),
        settings=preset.changes(),
        streams=tuple(streams),
        given_tracks=bool(TRACKS.intersection(streams)),
        without_depth=lacks_depth(method, streams),
    )


def cost_of(entries: Iterable[Entry], n_new: int, answers: Sequence[Answers], wall_s: float) -> Cost:
    entries = list(entries)
    usages = [*(entry.usage for entry in entries), *(usage for a in answers for usage in (a.fit, a.predict))]
    return Cost(
        extract_s=sum(entry.usage.cpu_s for entry in entries),
        fit_s=sum(fold.fit.cpu_s for fold in answers),
        predict_s=sum(fold.predict.cpu_s for fold in answers),
        wall_s=wall_s,
        peak_memory_mb=max(usage.peak_bytes for usage in usages) / 1e6,
        added_memory_mb=max(usage.added_bytes for usage in usages) / 1e6,
        n_frames=sum(entry.n_frames for entry in entries),
        n_extracted=n_new,
    )
