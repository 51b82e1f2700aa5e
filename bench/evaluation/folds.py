"""One fold: a new method is fitted, and then asked about recordings whose truth it is never sent."""

import logging
import shutil
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.core.errors import BenchError, blamed, described
from bench.core.recording import Recording
from bench.core.seeding import seeded
from bench.core.segment import UNKNOWN, Segment, Span, Task
from bench.evaluation.experiment import Subset
from bench.evaluation.pictures import Pictures
from bench.evaluation.prediction import answer
from bench.evaluation.resampling import Resampled
from bench.features.cache import Cache, Entry, inputs_behind
from bench.features.extraction import Extracted, MethodFactory
from bench.features.inputs import fitting_inputs
from bench.features.meter import metered
from bench.methods.method import Example, Method, Shown, Training
from bench.records.checkpoints import FoldResult

_log = logging.getLogger(__name__)

FoldTask = Callable[[], list[FoldResult]]
"""`run_fold` with its arguments, for a worker."""


@dataclass(frozen=True)
class TrainingRecording:
    """A recording with its cached features, and its truth at the protocol's label level."""

    recording: Recording
    entry: Entry
    segments: tuple[Segment, ...]


@dataclass(frozen=True)
class TrainingSet:
    """All that a method is fitted on, in a form that can be sent to another process."""

    factory: MethodFactory
    cache: Cache
    items: Sequence[TrainingRecording]
    classes: Sequence[str]
    task: Task
    background: str
    seed: int

    @classmethod
    def of(cls, factory: MethodFactory, data: Subset, features: Extracted, seed: int) -> "TrainingSet":
        items = []
        for name in sorted(data.names):
            seen = data.seen(name)
            entry = features.entries[seen.recording.id]
            items.append(TrainingRecording(seen.recording, entry, seen.segments(data.truth(name))))
        task, background = data.protocol.task, data.protocol.background_label
        return cls(factory, features.cache, items, sorted(data.classes), task, background, seed)

    def fitted(self) -> Method:
        """A new method that has learned from this set."""
        if not self.classes:
            raise BenchError(
                "the training recordings hold no labelled action. Check the annotations and the folds."
            )
        examples = [self._example(item) for item in self.items]
        examples = [example for example in examples if example.segments or self.task == "segment"]
        with seeded(self.seed):
            method = self.factory()
            method.fit(Training(examples, self.task, self.background, self.seed))
        return method

    def shown(self) -> list[Shown]:
        """The recordings with their features and true segments, for a method to draw on."""
        return [Shown(item.recording, self.cache.features(item.entry), item.segments) for item in self.items]

    def _example(self, item: TrainingRecording) -> Example:
        return Example(
            self.cache.features(item.entry),
            tuple(segment for segment in item.segments if segment.label != UNKNOWN),
            item.recording.subject or item.recording.id,
            tuple(segment.span for segment in item.segments if segment.label == UNKNOWN),
        )


@dataclass(frozen=True)
class Query:
    """A test recording, with the spans to classify or None to segment it. They are in its own frames."""

    seen: Resampled
    entry: Entry
    spans: tuple[Span, ...] | None


def queries_of(data: Subset, features: Extracted) -> list[Query]:
    """The test recordings in an order that their content alone decides: ids often sort by class."""
    given_spans = data.protocol.task == "classify"
    queries = [
        Query(
            data.seen(name),
            features.entries[data.seen(name).recording.id],
            tuple(sorted(segment.span for segment in data.dataset.truth[name])) if given_spans else None,
        )
        for name in sorted(data.names)
    ]
    return sorted(queries, key=lambda query: query.entry.key)


def run_fold(
    training: TrainingSet, tests: Sequence[tuple[Sequence[Query], Pictures | None]], labels: Collection[str]
) -> list[FoldResult]:
    """Fit once, and give a result for each test set: its queries, and the place for its pictures.

    `labels` are those that the method may answer.
    """
    started_ns = time.time_ns()
    with metered() as fit:
        method = training.fitted()
    results = []
    for queries, pictures in tests:
        with metered() as predict:
            predicted = predict_all(method, training, queries, labels)
        entries = [item.entry for item in training.items] + [query.entry for query in queries]
        inputs = fitting_inputs(method, started_ns) | inputs_behind(entries)
        if pictures and type(method).explain is not Method.explain:
            pictures.draw(partial(_explain, method, training, queries, predicted), fit.cpu_s + predict.cpu_s)
        results.append(FoldResult(predicted, fit, predict, inputs))
    return results


def predict_all(
    method: Method, training: TrainingSet, queries: Sequence[Query], labels: Collection[str]
) -> dict[str, list[Segment]]:
    """A fitted method's segments, by recording."""
    predicted = {}
    for query in queries:
        with blamed(name := query.seen.original.id):
            features = training.cache.features(query.entry)
            predicted[name] = answer(method, query.seen, features, query.spans, labels, training.background)
    return predicted


def _explain(
    method: Method,
    training: TrainingSet,
    queries: Sequence[Query],
    predicted: Mapping[str, list[Segment]],
    folder: Path,
) -> None:
    features = training.cache.features
    test = [
        query.seen.shown(features(query.entry), predicted[query.seen.original.id])
        for query in sorted(queries, key=lambda query: query.seen.original.id)
    ]
    shutil.rmtree(folder, ignore_errors=True)
    try:
        folder.mkdir(parents=True)
        method.explain(folder, training.shown(), test)
    except Exception as error:  # A picture is not worth a fold's predictions.
        _log.warning("The method's figures could not be drawn: %s", described(error))
