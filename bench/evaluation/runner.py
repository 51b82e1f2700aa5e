"""The one runner: extract, then fit and predict each fold, then score."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench.core.errors import BenchError, blamed
from bench.core.segment import UNKNOWN
from bench.evaluation.experiment import Execution, Experiment, Subset, Target
from bench.evaluation.featureless import require_features
from bench.evaluation.folds import TrainingSet, queries_of, run_fold
from bench.evaluation.frame_format import Resampler, to_extract
from bench.evaluation.prediction import require_task
from bench.evaluation.recorder import Outcome, cost_of, method_record, new_id, write_run
from bench.features.extraction import Extracted, MethodFactory, extracted
from bench.features.extractor import Extractor
from bench.features.keys import method_digest
from bench.features.streams import choose_streams, prepare
from bench.features.workers import Failure, failed
from bench.io.digests import digest_of
from bench.methods.method import Method
from bench.records.checkpoints import Checkpoint, FoldResult, checkpoint_folder
from bench.records.provenance import provenance
from bench.records.run import Run


def run_all(experiments: Sequence[Experiment], execution: Execution) -> Iterator[Run]:
    """Each run as it finishes. An experiment that fails does not stop the rest, and is raised at the end.

    A method that lacks a library or a model stops them all, before any work is done.
    """
    for experiment in experiments:
        method = experiment.preset.build()
        with blamed(experiment.title):
            for target in experiment.targets:
                if is_suited(method, target):
                    prepare_for(method, target)
    with checkpoint_folder(execution.results, [experiment.title for experiment in experiments]) as folder:
        errors: list[tuple[str, BenchError]] = []
        for experiment in experiments:
            try:
                yield from _run(experiment, execution, folder)
            except BenchError as error:
                errors.append((experiment.title, error))
        if errors:
            count = [f"{len(errors)} of {len(experiments)} runs did not finish."] if experiments[1:] else []
            lines = [f"{title}: {error}" for title, error in errors]
            raise BenchError("\n".join(count + lines)) from errors[0][1]


def require_suited(method: Method, target: Target) -> None:
    """Refuse a method that cannot do the target's task, or cannot work from its streams."""
    require_task(method, target.protocol.task)
    for side in target.sides:
        choose_streams(method, side.recordings)


def is_suited(method: Method, target: Target) -> bool:
    """Whether `require_suited` lets the method pass."""
    try:
        require_suited(method, target)
    except BenchError:
        return False
    return True


def prepare_for(method: Method, target: Target) -> None:
    """Let the method check and fetch what it needs for each side of the target."""
    for side in target.sides:
        prepare(method, side.recordings)


@dataclass(frozen=True)
class _Unfinished:
    """A target whose run is still to be written: each fold's test side, and the finished folds by place."""

    target: Target
    checkpoint: Checkpoint
    tested: Sequence[Subset]
    features: Extracted
    folds: dict[int, FoldResult]


def _run(experiment: Experiment, execution: Execution, checkpoints: Path) -> Iterator[Run]:
    started, factory, left = time.perf_counter(), MethodFactory.of(experiment.preset), []
    for target in experiment.targets:
        checkpoint = Checkpoint(checkpoints / _identity(factory, target, experiment.seed))
        if run := checkpoint.run(execution.results):
            yield run
        else:
            require_suited(factory(), target)
            left.append((target, checkpoint))
    if not left:
        return
    method = factory()
    trained, tests = sides_of_folds(method, [target for target, _ in left])
    with ExitStack() as pins:

        def features_in(subsets: Sequence[Subset]) -> Extracted:
            return pins.enter_context(extracted(factory, to_extract(subsets), execution.workers))

        learned, runs = features_in(trained) if experiment.targets[0].source else None, []
        for (target, checkpoint), tested in zip(left, tests, strict=True):
            features = features_in(tested if learned else [*trained, *tested])
            require_features(method, tested, features, tested=True)
            kept = {i: fold for i in range(len(target.protocol.folds)) if (fold := checkpoint.fold(i))}
            runs.append(_Unfinished(target, checkpoint, tested, features, kept))
        _fit_folds(factory, runs, trained, learned or runs[0].features, experiment.seed, execution)
    for unfinished in runs:
        yield _finish(experiment, unfinished, learned, time.perf_counter() - started, execution.results)


def sides_of_folds(method: Method, targets: Sequence[Target]) -> tuple[list[Subset], list[list[Subset]]]:
    """Each fold's training side, and each target's test sides, in the format that the fold trains in."""
    first = targets[0]
    source = Resampler(method, first.sides[0].recordings)
    sides = [first.source or replace(first.own, names=fold.train) for fold in first.protocol.folds]
    formats = [source.model_format(side.names) for side in sides]
    tests = []
    for target in targets:
        own = Resampler(method, target.own.recordings) if target.source else source
        tested = [replace(target.own, names=fold.test) for fold in target.protocol.folds]
        tests.append(list(map(own.subset, tested, formats)))
    return list(map(source.subset, sides, formats)), tests


def _identity(factory: MethodFactory, target: Target, seed: int) -> str:
    """A digest of all that an earlier attempt must share with this one for its work to be reused."""
    preset, method, now = factory.preset, factory(), provenance()
    code = (
        preset.name,
        preset.origin(),
        method_digest(method),
        Extractor(method).digest,
        now.code_hash,
        now.versions,
    )
    data = target.dataset.name, [side.hashes for side in target.sides], target.protocol.folds
    return digest_of(code, data, seed)


def _fit_folds(
    factory: MethodFactory,
    runs: Sequence[_Unfinished],
    trained: Sequence[Subset],
    learned: Extracted,
    seed: int,
    execution: Execution,
) -> None:
    """Do the folds that `runs` lack. The method draws its figures on the first."""
    first = runs[0].target
    source, folds = first.sides[0], first.protocol.folds
    labels = {*source.classes, UNKNOWN, source.protocol.background_label}
    places = {f"fold {fold.name}": index for index, fold in enumerate(folds)}
    tasks: dict[str, Callable[[], list[FoldResult]]] = {}
    for name, index in places.items():
        if all(index in run.folds for run in runs):
            continue
        require_features(factory(), [trained[index]], learned, tested=False)
        draws = execution.figures and index == 0
        tests = [
            (queries_of(run.tested[index], run.features), run.checkpoint.figures if draws else None)
            for run in runs
        ]
        tasks[name] = partial(run_fold, TrainingSet.of(factory, trained[index], learned, seed), tests, labels)
    failures = {}
    for name, outcome in execution.workers.run(tasks, "fitting"):
        if isinstance(outcome, Failure):
            failures[name] = outcome
            continue
        for run, result in zip(runs, outcome, strict=True):
            run.checkpoint.keep_fold(places[name], result)
            run.folds[places[name]] = result
    if failures:
        raise failed("folds", failures, len(folds))


def _finish(
    experiment: Experiment, run: _Unfinished, learned: Extracted | None, wall_s: float, results: Path
) -> Run:
    """Score and write the run. `learned` are the features of a transfer's source."""
    target, folds = run.target, [run.folds[index] for index in sorted(run.folds)]
    transfer = target.transfer
    if transfer and learned:
        transfer = transfer.model_copy(update={"source_streams": learned.streams})
    outcome = Outcome(
        method_record(experiment.preset, run.features.streams, target.own.recordings, folds),
        target.dataset,
        target.protocol,
        [fold.predicted for fold in folds],
        experiment.seed,
        cost_of([learned, run.features] if learned else [run.features], folds, wall_s),
        transfer,
    )
    run_id = new_id(experiment.preset.name, target.dataset.name, target.protocol.name)
    run.checkpoint.keep_run_id(run_id)
    return write_run(outcome, results, run_id, run.checkpoint.figures)
