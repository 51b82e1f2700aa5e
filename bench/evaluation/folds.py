"""One fold: a new method is fitted, and then asked about recordings whose truth it is never sent."""

import logging
import random
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench.core.errors import BenchError, blamed, described
from bench.core.recording import Recording
from bench.core.segment import UNKNOWN, Segment, Span, Task
from bench.datasets.dataset import Dataset
from bench.evaluation.prediction import predict_checked
from bench.features.cache import Cache, Entry
from bench.features.extraction import Extracted, Maker
from bench.features.meter import Usage, metered
from bench.methods.method import Example, Method, Shown, Training
from bench.protocols.protocol import Protocol, relabelled

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Taught:
    """A training recording, with its truth at the protocol's label level."""

    recording: Recording
    entry: Entry
    segments: tuple[Segment, ...]


@dataclass(frozen=True)
class Asked:
    """A test recording, with the spans to classify or None to segment it."""

    recording: Recording
    entry: Entry
    spans: tuple[Span, ...] | None


@dataclass(frozen=True)
class Lesson:
    """All that a method is fitted on."""

    maker: Maker
    cache: Cache
    taught: Sequence[Taught]
    task: Task
    background: str
    seed: int

    @classmethod
    def of(
        cls,
        maker: Maker,
        dataset: Dataset,
        protocol: Protocol,
        names: Sequence[str],
        features: Extracted,
        seed: int,
    ) -> "Lesson":
        taught = [
            Taught(
                dataset.recordings[name], features.entries[name], relabelled(protocol, dataset.truth[name])
            )
            for name in sorted(names)
        ]
        return cls(maker, features.cache, taught, protocol.task, protocol.background_label, seed)

    @property
    def classes(self) -> list[str]:
        return sorted({segment.label for taught in self.taught for segment in taught.segments} - {UNKNOWN})

    def fitted(self) -> Method:
        if not self.classes:
            raise BenchError(
                "the training recordings hold no labelled action. Check the annotations and the folds."
            )
        # For methods that draw from the global generators, whose state depends on earlier work.
        random.seed(self.seed)
        np.random.seed(self.seed)  # noqa: NPY002
        examples = [self._example(taught) for taught in self.taught]
        examples = [example for example in examples if example.segments or self.task == "segment"]
        method = self.maker()
        method.fit(Training(examples, self.task, self.background, self.seed))
        return method

    def _example(self, taught: Taught) -> Example:
        return Example(
            self.cache.features(taught.entry),
            tuple(segment for segment in taught.segments if segment.label != UNKNOWN),
            taught.recording.subject or taught.recording.id,
            tuple(segment.span for segment in taught.segments if segment.label == UNKNOWN),
        )


@dataclass(frozen=True)
class Answers:
    """A fold's predictions by recording, and their cost."""

    predicted: dict[str, list[Segment]]
    fit: Usage
    predict: Usage


def questions(dataset: Dataset, protocol: Protocol, names: Sequence[str], features: Extracted) -> list[Asked]:
    """The test recordings in an order that their content alone decides: ids often sort by class."""
    return [
        Asked(
            dataset.recordings[name],
            features.entries[name],
            tuple(sorted(s.span for s in dataset.truth[name])) if protocol.task == "classify" else None,
        )
        for name in sorted(names, key=lambda name: (features.entries[name].key, name))
    ]


def run_fold(lesson: Lesson, asked: Sequence[Asked], labels: frozenset[str], figures: Path | None) -> Answers:
    """Fit and predict. `labels` are those that the method may answer."""
    with metered() as fit:
        method = lesson.fitted()
    return answer(method, fit, lesson, asked, labels, figures)


def answer(
    method: Method,
    fit: Usage,
    lesson: Lesson,
    asked: Sequence[Asked],
    labels: frozenset[str],
    figures: Path | None,
) -> Answers:
    """Predict with a fitted method, and afterwards let it draw into `figures`."""
    predicted = {}
    with metered() as predict:
        for question in asked:
            name = question.recording.id
            with blamed(name):
                predicted[name] = predict_checked(
                    method, lesson.cache.features(question.entry), question.spans, labels
                )
    if figures:
        _explain(method, lesson, asked, predicted, figures)
    return Answers(predicted, fit, predict)


def _explain(
    method: Method,
    lesson: Lesson,
    asked: Sequence[Asked],
    predicted: Mapping[str, list[Segment]],
    folder: Path,
) -> None:
    features = lesson.cache.features
    train = [Shown(taught.recording, features(taught.entry), taught.segments) for taught in lesson.taught]
    test = [
        Shown(question.recording, features(question.entry), tuple(predicted[question.recording.id]))
        for question in sorted(asked, key=lambda question: question.recording.id)
    ]
    shutil.rmtree(folder, ignore_errors=True)
    try:
        folder.mkdir(parents=True)
        method.explain(folder, train, test)
    except Exception as error:  # A picture is not worth a fold's predictions.
        _log.warning("The method's figures could not be drawn: %s", described(error))
