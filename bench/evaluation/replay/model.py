"""A fold's model, fitted again. It is handed out only if it repeats the run's predictions."""

import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import numpy as np

from bench.core.errors import BenchError, blamed
from bench.core.recording import Recording, StreamName
from bench.core.segment import UNKNOWN, Segment
from bench.evaluation.experiment import Subset, Target
from bench.evaluation.folds import TrainingSet, predict_all, queries_of
from bench.evaluation.frame_format import to_extract
from bench.evaluation.recorded_method import recorded_preset
from bench.evaluation.replay.data import DataFinder
from bench.evaluation.resampling import Resampled
from bench.evaluation.runner import prepare_for, sides_of_folds
from bench.features.cache import Cache
from bench.features.extraction import Extracted, MethodFactory, extracted
from bench.features.extractor import Extractor
from bench.features.keys import method_digest
from bench.features.streams import choose_streams, narrowed
from bench.features.workers import Workers, one_thread
from bench.methods.loading.registry import MethodSpec, Preset
from bench.methods.method import Method, Shown
from bench.records.provenance import provenance
from bench.records.run import RECORD, Run

_log = logging.getLogger(__name__)
_ANNOUNCED_FROM_S = 5
_SCORE_TOLERANCE = 1e-4
"""Another processor rounds differently."""


@dataclass(frozen=True)
class Refitted:
    """A fitted method, with the recordings of its fold.

    test         by id: each recording as the method was given it, and what the method draws on
    code_differs whether this package or the plug-in has changed since the run
    """

    method: Method
    train: Sequence[Shown]
    test: Mapping[str, tuple[Resampled, Shown]]
    code_differs: bool


def preset_of(run: Run, fold: str, method: MethodSpec | None = None) -> Preset:
    """The run's method with the parameters that it had in a fold. A plug-in has to be named as `method`."""
    parameters = run.tuning.folds[fold].parameters if run.tuning else run.method.parameters
    record = run.method.model_copy(update={"parameters": parameters})
    return recorded_preset(run.folder / RECORD, record, method)


@contextmanager
def refitted(
    run: Run, fold: str, preset: Preset, finder: DataFinder, most_s: float = math.inf
) -> Iterator[Refitted]:
    """Fit the model of one fold from the feature cache, and check it against the run.

    It is a BenchError if the data is gone or has changed, if the work took the run more than `most_s`
    seconds, or if any test recording of the fold gets another segment or score than the run has kept.
    """
    found = finder.tested(run)
    if not found.is_unchanged:
        raise BenchError("The data has changed since the run.")
    target = Target(found.dataset, run.full_protocol(), finder.source(run))
    factory = MethodFactory.of(preset)
    index = [each.name for each in target.protocol.folds].index(fold)
    [trained], [[tested]] = sides_of_folds(factory(), [target], [index])
    sides = [
        (to_extract([part]), choose_streams(factory(), whole.recordings))
        for part, whole in ((trained, target.sides[0]), (tested, target.own))
    ]
    expected_s = _expected_seconds(run, factory(), sides)
    if expected_s > most_s:
        raise BenchError(f"Fitting it again takes about {expected_s:.0f} s, which is more than was left.")
    if expected_s >= _ANNOUNCED_FROM_S:
        _log.warning("Fitting fold %s of %s again. It takes about %.0f s.", fold, run.label, expected_s)
    prepare_for(factory(), target)
    with ExitStack() as pins:
        learned, asked = (
            pins.enter_context(extracted(factory, recordings, Workers(1), streams))
            for recordings, streams in sides
        )
        yield _checked_fit(run, fold, TrainingSet.of(factory, trained, learned, run.seed), tested, asked)


def _expected_seconds(
    run: Run, method: Method, sides: Sequence[tuple[Sequence[Recording], Sequence[StreamName]]]
) -> float:
    """What the run spent on a fold, and on extracting as many frames as the cache now lacks."""
    if not (cost := run.cost):
        return 0
    cache, extractor = Cache.default(), Extractor(method)
    lacking = sum(
        recording.n_frames
        for recordings, streams in sides
        for recording in recordings
        if not cache.find(extractor.key(narrowed(recording, streams)))
    )
    folds_s = cost.fit_s + cost.predict_s - (run.tuning.cpu_s if run.tuning else 0)
    n_folds = len({item.fold for item in run.recordings.values()})
    return folds_s / n_folds + cost.extract_s * lacking / max(cost.n_frames, 1)


def _checked_fit(run: Run, fold: str, training: TrainingSet, tested: Subset, asked: Extracted) -> Refitted:
    queries, stored = queries_of(tested, asked), run.predictions()
    kept = {item.id: stored[key] for key, item in run.recordings.items() if item.fold == fold}
    labels = {UNKNOWN, training.background, *training.classes}
    with one_thread(), blamed("Fitting it again failed"):
        method = training.fitted()
        predicted = predict_all(method, training, queries, labels)
    # A tuned run's digest covers all its candidates, and cannot be set against that of one.
    same_source = bool(run.tuning) or run.method.source == method_digest(training.factory())[:12]
    code_differs = not same_source or run.provenance.code_hash != provenance().code_hash
    if unlike := [name for name in sorted(kept) if not _are_alike(kept[name], predicted[name])]:
        cause = "The code has changed since the run." if code_differs else "Its training may not repeat."
        raise BenchError(
            f"Fitted again, it answers differently on {len(unlike)} of the fold's {len(kept)} test "
            f"recordings, so it is not the model of this run. {cause} Make a new run to see its reasons."
        )
    features = training.cache.features
    test = {
        query.seen.original.id: (
            query.seen,
            query.seen.shown(features(query.entry), kept[query.seen.original.id]),
        )
        for query in queries
    }
    return Refitted(method, training.shown(), test, code_differs)


def _are_alike(first: Sequence[Segment], second: Sequence[Segment]) -> bool:
    def facts(segment: Segment) -> tuple[object, ...]:
        return segment.span, segment.label, segment.hand or "", sorted(segment.class_scores)

    def scores(segment: Segment) -> list[float]:
        return [segment.score or 0, *(score for _, score in sorted(segment.class_scores.items()))]

    return len(first) == len(second) and all(
        facts(one) == facts(other)
        and np.allclose(scores(one), scores(other), rtol=_SCORE_TOLERANCE, atol=_SCORE_TOLERANCE)
        for one, other in zip(sorted(first, key=facts), sorted(second, key=facts), strict=True)
    )
