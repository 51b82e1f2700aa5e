"""Trying a method against its contract: valid output, determinism, and a state that can be saved."""

import os
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal, NamedTuple

from bench.core.errors import BenchError, described
from bench.core.recording import Recording
from bench.core.segment import UNKNOWN, Segment, Span
from bench.evaluation.checks.sample import small_protocol, tiny_tabletop
from bench.evaluation.experiment import Subset
from bench.evaluation.folds import Query, TrainingSet, predict_all, queries_of
from bench.evaluation.selection import DatasetSpec, opened, recordings_in, split_settings
from bench.features.arrays import StoredArrays, checked_arrays, write_arrays
from bench.features.cache import Cache
from bench.features.extraction import Extracted, MethodFactory
from bench.features.extractor import Key
from bench.features.streams import narrowed, prepare
from bench.features.workers import one_thread
from bench.io.digests import digest_of
from bench.methods.loading.registry import MethodSpec, find_preset
from bench.methods.method import Method

_Predictions = dict[str, list[Segment]]


class Finding(NamedTuple):
    """One check. `reason` says what went wrong, or why it was skipped."""

    check: str
    outcome: Literal["ok", "failed", "skipped"]
    reason: str = ""


def check_method(
    method: MethodSpec,
    dataset: DatasetSpec | None = None,
    *,
    settings: Mapping[str, object] | None = None,
    new_process: bool = True,
    on_finding: Callable[[Finding], object] = lambda _: None,
) -> list[Finding]:
    """Try the method on a few recordings of `dataset`, or simulated ones. A failure raises BenchError.

    Training is repeated in a `new_process`, where sets of text have another order. No cache is used or left.
    """
    own, options = split_settings(settings)
    factory = MethodFactory.of(find_preset(method).with_settings(own))
    data = opened(tiny_tabletop() if dataset is None else dataset, options)
    protocol = small_protocol(data)
    chosen = [data.recordings[name] for name in recordings_in(protocol)]
    method = factory()
    streams = prepare(method, chosen)
    seen = [narrowed(recording, streams, method.takes_prompts) for recording in chosen]
    findings: list[Finding] = []

    def passes(check: str, attempt: Callable[[], object]) -> bool:
        findings.append(_finding(check, attempt))
        on_finding(findings[-1])
        return findings[-1].outcome == "ok"

    with tempfile.TemporaryDirectory() as folder, one_thread():
        extraction = _Extraction(factory, seen, Cache(Path(folder)))
        if passes("extract gives arrays", lambda: extraction.features):
            passes("extract gives the same again", extraction.repeats)
            for task in factory().tasks:
                under, fold = replace(protocol, task=task), protocol.folds[0]
                training = TrainingSet.of(factory, Subset(data, under, fold.train), extraction.features, 0)
                trial = _Trial(training, queries_of(Subset(data, under, fold.test), extraction.features))
                if passes(f"{task} gives valid segments", trial.is_valid):
                    for check, attempt in trial.further_checks(new_process):
                        passes(f"{task} {check}", attempt)
    if failures := [f"  {check}: {reason}" for check, outcome, reason in findings if outcome == "failed"]:
        heading = f"{factory.preset.name} failed {len(failures)} of the checks:"
        raise BenchError("\n".join([heading, *failures]))
    return findings


class _SkippedError(Exception):
    pass


def _finding(check: str, attempt: Callable[[], object]) -> Finding:
    try:
        attempt()
    except _SkippedError as reason:
        return Finding(check, "skipped", str(reason))
    except Exception as error:
        return Finding(check, "failed", described(error))
    return Finding(check, "ok")


@dataclass
class _Extraction:
    factory: MethodFactory
    recordings: Sequence[Recording]
    cache: Cache

    @cached_property
    def features(self) -> Extracted:
        entries = {
            recording.id: self.cache.obtain(Key(digest_of(number)), self.factory(), recording)
            for number, recording in enumerate(self.recordings)
        }
        return Extracted(self.cache, entries, tuple(self.recordings[0].streams), len(entries))

    def repeats(self) -> None:
        first = self.features.entries[self.recordings[0].id].arrays
        again = self.cache.obtain(Key(digest_of("again")), self.factory(), self.recordings[0]).arrays
        if unlike := [name for name in (*first, *again) if first.get(name) != again.get(name)]:
            raise BenchError(
                f"'{unlike[0]}' differs between two calls on one recording, and the cache keeps only one. "
                "Give any random generator in extract a fixed seed."
            )


@dataclass
class _Trial:
    """One task's training fold and test recordings."""

    training: TrainingSet
    queries: Sequence[Query]

    @cached_property
    def method(self) -> Method:
        return self.training.fitted()

    @cached_property
    def predictions(self) -> _Predictions:
        return _predictions(self.method, self.training, self.queries)

    def is_valid(self) -> None:
        _ = self.predictions

    def further_checks(self, new_process: bool) -> Iterator[tuple[str, Callable[[], object]]]:
        if self.training.task == "classify":
            yield "takes spans of one frame", self._takes_one_frame
        yield "learns nothing from test recordings", self._forgets
        yield "gives the same after training again", partial(self._trains_alike, new_process)
        yield "gives the same after state and restore", self._restores

    def _takes_one_frame(self) -> None:
        last = self.queries[0].entry.n_frames
        query = replace(self.queries[0], spans=(Span(0, 1), Span(last - 1, last)))
        _predictions(self.method, self.training, [query])

    def _forgets(self) -> None:
        self._require_same(
            _predictions(self.method, self.training, self.queries[::-1]),
            "when asked again in another order. "
            "Change nothing in the method, and draw nothing at random, while predicting",
        )

    def _trains_alike(self, new_process: bool) -> None:
        again = partial(_trained_predictions, self.training, self.queries)
        self._require_same(
            _in_new_process(again) if new_process else again(),
            "after training with the same seed. "
            "Seed generators with training.seed, and sort sets before using their order",
        )

    def _restores(self) -> None:
        if type(self.method).state is Method.state:
            raise _SkippedError("it has no state(), which bench fit needs")
        folder = self.training.cache.root / f"state-{self.training.task}"
        folder.mkdir()
        stored = write_arrays(folder, [checked_arrays(self.method.state(), "state")])
        restored = self.training.factory()
        restored.restore({name: array.copy() for name, array in StoredArrays(folder, stored).items()})
        self._require_same(
            _predictions(restored, self.training, self.queries),
            "after restore. Put all that fit learned into state()",
        )

    def _require_same(self, others: _Predictions, when: str) -> None:
        if unlike := [name for name in self.predictions if others[name] != self.predictions[name]]:
            raise BenchError(f"the labels or scores for {unlike[0]} differ {when}.")


def _predictions(method: Method, training: TrainingSet, queries: Sequence[Query]) -> _Predictions:
    labels = {*training.classes, UNKNOWN, training.background}
    return predict_all(method, training, queries, labels)


def _trained_predictions(training: TrainingSet, queries: Sequence[Query]) -> _Predictions:
    with one_thread():
        return _predictions(training.fitted(), training, queries)


def _in_new_process(task: Callable[[], _Predictions]) -> _Predictions:
    from joblib.externals.loky import ProcessPoolExecutor

    other_seed = "2" if os.environ.get("PYTHONHASHSEED") == "1" else "1"
    with ProcessPoolExecutor(1, env={"PYTHONHASHSEED": other_seed}) as pool:
        predictions: _Predictions = pool.submit(task).result()
    return predictions
