"""Choosing among candidates inside each training side (docs/tuning.md)."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean

from bench.core.errors import BenchError, blamed
from bench.evaluation.candidates import Candidates
from bench.evaluation.experiment import Subset
from bench.evaluation.featureless import require_features
from bench.evaluation.folds import FoldTask, TrainingSet, queries_of, run_fold
from bench.evaluation.frame_format import Resampler, to_extract
from bench.evaluation.inner_folds import InnerSplit
from bench.evaluation.prediction import require_task
from bench.evaluation.scoring import score_fold
from bench.features.extraction import Extracted, MethodFactory, extracted
from bench.features.streams import choose_streams
from bench.features.workers import Failure, Workers, failed
from bench.metrics.builtin import METRICS
from bench.metrics.metric import Benchmark, Metric
from bench.records.checkpoints import Checkpoint, FoldResult, Place
from bench.records.run import Choice, Trial, TuningRecord, assignments

_log = logging.getLogger(__name__)
_DECIMALS = 9
"""Scores that agree to this many decimals are tied: sums in another order may differ beyond them."""


@dataclass(frozen=True)
class Tuned:
    """For each training side, the index of the candidate that won; and the work that went into that."""

    winners: Sequence[int]
    record: TuningRecord
    features: Sequence[Extracted]
    inner_results: Sequence[FoldResult]


def tune(
    candidates: Candidates,
    data: Subset,
    splits: Mapping[str, InnerSplit],
    seed: int,
    workers: Workers,
    checkpoint: Checkpoint | None = None,
) -> Tuned:
    """Fit and score every candidate on every inner fold, and choose the best for each training side.

    Parameters
    ----------
    data : The recordings whose shared streams the method may use. Only those in `splits` are read.
    splits : The inner folds of each training side, by the name of its fold.
    checkpoint : Where finished inner folds are kept and looked for.
    """
    metric = candidates.metric or leading_metric(data)
    if not metric.applies(data.protocol):
        names = ", ".join(each.name for each in METRICS if each.applies(data.protocol))
        raise BenchError(
            f"protocol '{data.protocol.name}' has no score {metric.name} to tune by. Choose from {names}."
        )
    features, results = _inner_results(candidates, data, splits, seed, workers, checkpoint)
    winners, choices = [], {}
    for side, (name, split) in enumerate(splits.items()):
        trials = []
        for index in range(len(candidates.presets)):
            own = [results[side, index, inner] for inner in range(len(split.folds))]
            if not (scores := _scores(data, own, metric)):
                raise BenchError(
                    f"fold {name}: the recordings that tuning holds out give no {metric.name}. "
                    "Check that they are annotated."
                )
            trials.append(Trial(values=candidates.values_of(index), score=fmean(scores), inner_scores=scores))
        winners.append(_best(trials, metric))
        choices[name] = Choice(
            values=trials[winners[-1]].values,
            parameters=candidates.parameters[winners[-1]],
            scored_on=split.scored_on,
            held_out=tuple(fold.test for fold in split.folds),
            trials=tuple(trials),
        )
    if all(len(set(_rounded(choice.trials))) == 1 for choice in choices.values()):
        _log.warning("%s: all values had the same %s, so the first is used.", candidates.title, metric.name)
    record = TuningRecord(
        values=candidates.tried,
        metric=metric.name,
        is_main_metric=metric == leading_metric(data),
        folds=choices,
        cpu_s=sum(result.fit.cpu_s + result.predict.cpu_s for result in results.values()),
    )
    return Tuned(winners, record, features, [results[place] for place in sorted(results)])


def leading_metric(data: Subset) -> Metric:
    """The score by which a comparison ranks the methods under this protocol."""
    metrics = [metric for metric in METRICS if metric.applies(data.protocol)]
    names = [metric.name for metric in metrics]
    return Benchmark(data.dataset.name, data.protocol.task, transfer=False, scores=names).main(metrics)[0]


def _inner_results(
    candidates: Candidates,
    data: Subset,
    splits: Mapping[str, InnerSplit],
    seed: int,
    workers: Workers,
    checkpoint: Checkpoint | None,
) -> tuple[list[Extracted], dict[Place, FoldResult]]:
    """Each candidate's features, and the predictions by training side, candidate and inner fold."""
    features, failures = [], {}
    results: dict[Place, FoldResult] = {}
    tasks: dict[str, FoldTask] = {}
    places: dict[str, Place] = {}
    with ExitStack() as pins:
        for index, preset in enumerate(candidates.presets):
            values = " ".join(assignments(candidates.values_of(index)))
            with blamed(values):
                found, by_side = _prepared(MethodFactory.of(preset), data, splits, seed, workers, pins)
            features.append(found)
            for side, (fold, own) in enumerate(zip(splits, by_side, strict=True)):
                for inner, task in enumerate(own):
                    place = side, index, inner
                    if checkpoint and (kept := checkpoint.fold(place)):
                        results[place] = kept
                    else:
                        name = f"fold {fold}.{inner + 1} of candidate {index + 1} ({values})"
                        tasks[name], places[name] = task, place
        for name, outcome in workers.run(tasks, "tuning"):
            if isinstance(outcome, Failure):
                failures[name] = outcome
                continue
            results[places[name]] = outcome[0]
            if checkpoint:
                checkpoint.keep_fold(places[name], outcome[0])
    if failures:
        raise failed("inner folds", failures, len(results) + len(failures))
    return features, results


def _prepared(
    factory: MethodFactory,
    data: Subset,
    splits: Mapping[str, InnerSplit],
    seed: int,
    workers: Workers,
    pins: ExitStack,
) -> tuple[Extracted, list[list[FoldTask]]]:
    """One candidate's features, which stay cached while `pins` is open, and its tasks for each split."""
    method = factory()
    require_task(method, data.protocol.task)
    resampler = Resampler(method, data.recordings)
    sides = [
        resampler.subset(replace(data, names=split.recordings), resampler.model_format(split.trained))
        for split in splits.values()
    ]
    streams = choose_streams(method, data.recordings)
    features = pins.enter_context(extracted(factory, to_extract(sides), workers, streams))
    tasks = []
    for side, split in zip(sides, splits.values(), strict=True):
        require_features(method, [side], features, tested=False)
        own: list[FoldTask] = []
        for fold in split.folds:
            training = TrainingSet.of(factory, replace(side, names=fold.train), features, seed)
            queries = queries_of(replace(side, names=fold.test), features)
            own.append(partial(run_fold, training, [(queries, None)], side.answers))
        tasks.append(own)
    return features, tasks


def _scores(data: Subset, results: Sequence[FoldResult], metric: Metric) -> tuple[float, ...]:
    """The score of each inner fold that has anything to score."""
    scores: list[float] = []
    for result in results:
        truth = {name: data.truth(name) for name in sorted(result.predicted)}
        n_frames = {name: data.dataset.recordings[name].n_frames for name in truth}
        scores += score_fold(data.protocol, truth, result.predicted, n_frames, [metric]).values()
    return tuple(scores)


def _best(trials: Sequence[Trial], metric: Metric) -> int:
    """The index of the best trial; of several, the first."""
    scores = _rounded(trials)
    return scores.index(max(scores) if metric.higher_is_better else min(scores))


def _rounded(trials: Sequence[Trial]) -> list[float]:
    return [round(trial.score, _DECIMALS) for trial in trials]
