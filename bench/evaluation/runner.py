"""The one runner: tune if asked, extract, fit and predict each fold, and score."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import product
from pathlib import Path

from bench.core.errors import BenchError, blamed
from bench.evaluation.experiment import Execution, Experiment, Subset, Target
from bench.evaluation.featureless import require_features
from bench.evaluation.folds import FoldTask, TrainingSet, queries_of, run_fold
from bench.evaluation.frame_format import Resampler, to_extract
from bench.evaluation.inner_folds import inner_split, val_among
from bench.evaluation.pictures import Pictures
from bench.evaluation.prediction import require_task
from bench.evaluation.recorder import Outcome, cost_of, method_record, new_id, write_run
from bench.evaluation.tuning import Tuned, tune
from bench.features.extraction import Extracted, MethodFactory, extracted
from bench.features.extractor import Extractor
from bench.features.keys import method_digest
from bench.features.streams import choose_streams, prepare, pretrained_digests
from bench.features.workers import Failure, failed
from bench.io.digests import digest_of
from bench.methods.method import Method
from bench.protocols.protocol import Fold
from bench.records.checkpoints import Checkpoint, FoldResult, Place, checkpoint_folder
from bench.records.provenance import provenance
from bench.records.run import Run


def run_all(experiments: Sequence[Experiment], execution: Execution) -> Iterator[Run]:
    """Each run as it finishes. An experiment that fails does not stop the rest, and is raised at the end.

    A method that lacks a library or a model stops them all, before any work is done.
    A run may get the method's pictures only when the next item is asked for.
    """
    for experiment in experiments:
        methods = [preset.build() for preset in experiment.candidates.presets]
        with blamed(experiment.title):
            for method, target in product(methods, experiment.targets):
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
    """A target whose run is still to be written, with its finished folds by index.

    It has `features` of its own only in a transfer.
    """

    target: Target
    checkpoint: Checkpoint
    pictures: Pictures
    features: list[Extracted] = field(default_factory=list)
    folds: dict[int, FoldResult] = field(default_factory=dict)


def _run(experiment: Experiment, execution: Execution, checkpoints: Path) -> Iterator[Run]:
    started, runs = time.perf_counter(), []
    factories = list(map(MethodFactory.of, experiment.candidates.presets))
    kept = [Checkpoint(checkpoints / _identity(experiment, target)) for target in experiment.targets]
    for target, checkpoint in zip(experiment.targets, kept, strict=True):
        if run := checkpoint.run(execution.results):
            yield run
            continue
        for factory in factories:
            require_suited(factory(), target)
        runs.append(_Unfinished(target, checkpoint, Pictures(checkpoint.figures)))
    if not runs:
        return
    tuned = _tuned(experiment, execution, kept[0]) if experiment.candidates.is_tuned else None
    winners = tuned.winners if tuned else [0] * len(runs[0].target.protocol.folds)
    learned = list(tuned.features) if tuned else []
    tasks: dict[Place, FoldTask] = {}
    with ExitStack() as pins:
        for winner in dict.fromkeys(winners):
            places = [(index, winner) for index, own in enumerate(winners) if own == winner]
            features, own_tasks = _prepared(factories[winner], places, runs, experiment.seed, execution, pins)
            learned.append(features)
            tasks |= own_tasks
        _fit_folds(dict(sorted(tasks.items())), runs, execution)
        written = []
        for unfinished in runs:
            wall_s = time.perf_counter() - started
            written.append(run := _finish(experiment, unfinished, learned, tuned, wall_s, execution.results))
            yield run
        for unfinished, run in zip(runs, written, strict=True):
            unfinished.pictures.add_to(run.folder / "figures")


def _identity(experiment: Experiment, target: Target) -> str:
    """A digest of all that an earlier attempt must share with this one for its work to be reused."""
    candidates, now = experiment.candidates, provenance()
    methods = [
        (preset.name, preset.origin(), method_digest(method := preset.build()), Extractor(method).digest)
        for preset in candidates.presets
    ]
    code = methods, candidates.metric and candidates.metric.name, now.code_hash, now.versions
    data = target.dataset.name, [side.hashes for side in target.sides], target.protocol.folds
    suited = [method for preset in candidates.presets if is_suited(method := preset.build(), target)]
    weights = [
        pretrained_digests(method, choose_streams(method, side.recordings))
        for method in suited
        for side in target.sides
    ]
    return digest_of(code, weights, data, experiment.seed)


def _training_side(target: Target, fold: Fold) -> Subset:
    return target.source or replace(target.own, names=fold.train)


def _tuned(experiment: Experiment, execution: Execution, checkpoint: Checkpoint) -> Tuned:
    """The choice of each fold. A transfer makes one, on its source."""
    first, splits = experiment.targets[0], {}
    for fold in first.protocol.folds:
        val = val_among(first.source) if first.source else fold.val
        with blamed(f"fold {fold.name}"):
            splits[fold.name] = inner_split(_training_side(first, fold), val)
    return tune(experiment.candidates, first.sides[0], splits, experiment.seed, execution.workers, checkpoint)


def _prepared(
    factory: MethodFactory,
    places: Sequence[Place],
    runs: Sequence[_Unfinished],
    seed: int,
    execution: Execution,
    pins: ExitStack,
) -> tuple[Extracted, dict[Place, FoldTask]]:
    """The training features for the folds at `places`, and a task for each that `runs` still lack.

    The features stay cached while `pins` is open. The method draws its figures on the first fold.
    """
    method, first = factory(), runs[0].target
    trained, tests = sides_of_folds(method, [run.target for run in runs], [index for index, _ in places])

    def features_in(subsets: Sequence[Subset], whole: Subset) -> Extracted:
        streams = choose_streams(method, whole.recordings)
        return pins.enter_context(extracted(factory, to_extract(subsets), execution.workers, streams))

    learned = features_in(trained if first.source else [*trained, *tests[0]], first.sides[0])
    queries = []
    for run, tested in zip(runs, tests, strict=True):
        features = learned
        if first.source:
            run.features.append(features := features_in(tested, run.target.own))
        require_features(method, tested, features, tested=True)
        queries.append([queries_of(side, features) for side in tested])
        run.folds.update({place[0]: fold for place in places if (fold := run.checkpoint.fold(place))})
    tasks: dict[Place, FoldTask] = {}
    for place, side, *asked in zip(places, trained, *queries, strict=True):
        if all(place[0] in run.folds for run in runs):
            continue
        require_features(method, [side], learned, tested=False)
        draws = execution.figures and place[0] == 0
        pictures = [run.pictures if draws else None for run in runs]
        training = TrainingSet.of(factory, side, learned, seed)
        tasks[place] = partial(
            run_fold, training, [*zip(asked, pictures, strict=True)], first.sides[0].answers
        )
    return learned, tasks


def sides_of_folds(
    method: Method, targets: Sequence[Target], indices: Sequence[int] | None = None
) -> tuple[list[Subset], list[list[Subset]]]:
    """Each fold's training side, and each target's test sides, in the format that the fold trains in.

    With `indices`, only those folds are given.
    """
    first = targets[0]
    indices = range(len(first.protocol.folds)) if indices is None else indices
    source = Resampler(method, first.sides[0].recordings)
    sides = [_training_side(first, first.protocol.folds[index]) for index in indices]
    formats = [source.model_format(side.names) for side in sides]
    tests = []
    for target in targets:
        own = Resampler(method, target.own.recordings) if target.source else source
        tested = [replace(target.own, names=target.protocol.folds[index].test) for index in indices]
        tests.append(list(map(own.subset, tested, formats)))
    return list(map(source.subset, sides, formats)), tests


def _fit_folds(tasks: Mapping[Place, FoldTask], runs: Sequence[_Unfinished], execution: Execution) -> None:
    """Do the tasks, each of which gives a fold for every one of `runs`."""
    folds, failures = runs[0].target.protocol.folds, {}
    places = {f"fold {folds[place[0]].name}": place for place in tasks}
    for name, outcome in execution.workers.run({name: tasks[places[name]] for name in places}, "fitting"):
        if isinstance(outcome, Failure):
            failures[name] = outcome
            continue
        for run, result in zip(runs, outcome, strict=True):
            # A fold whose pictures wait is done again after an interruption, or they would be lost.
            if places[name][0] > 0 or not run.pictures.are_waiting:
                run.checkpoint.keep_fold(places[name], result)
            run.folds[places[name][0]] = result
    if failures:
        raise failed("folds", failures, len(folds))


def _finish(
    experiment: Experiment,
    run: _Unfinished,
    learned: Sequence[Extracted],
    tuned: Tuned | None,
    wall_s: float,
    results: Path,
) -> Run:
    """Score and write the run. `learned` are the features of the dataset that was trained on."""
    target, folds = run.target, [run.folds[index] for index in sorted(run.folds)]
    inner = tuned.inner_results if tuned else ()
    transfer = target.transfer
    if transfer:
        streams = tuple(dict.fromkeys(stream for features in learned for stream in features.streams))
        transfer = transfer.model_copy(update={"source_streams": streams})
    outcome = Outcome(
        method_record(experiment.candidates, target.own.recordings, [*inner, *folds]),
        target.dataset,
        target.protocol,
        [fold.predicted for fold in folds],
        experiment.seed,
        cost_of([learned, run.features], folds, inner, wall_s),
        transfer,
        tuned.record if tuned else None,
    )
    run_id = new_id(experiment.candidates.name, target.dataset.name, target.protocol.name)
    run.checkpoint.keep_run_id(run_id)
    return write_run(outcome, results, run_id, run.checkpoint.figures)
