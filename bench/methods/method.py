"""The contract between a recogniser and the harness."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, get_args

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.recording import Recording, StreamName
from bench.core.segment import IDLE, Segment, Span, Task
from bench.io import reads
from bench.methods.exhibits import Exhibit

Floats = NDArray[np.float32]
Arrays = Mapping[str, NDArray[Any]]
"""Named arrays of numbers or text, never of objects. A name may hold dots, as in `layer.0.weight`."""


class NothingToLearnError(BenchError):
    """The training recordings hold nothing that the method can learn from."""


@dataclass(frozen=True, eq=False)
class Features:
    """What `extract` gave for one recording.

    Attributes
    ----------
    arrays : dict of ndarray
        By the names that `extract` gave them. They may be read-only memory maps.
    n_frames : int
        The recording's length.
    fps : float
        Its frames a second.
    """

    arrays: Arrays
    n_frames: int
    fps: float = 30.0


@dataclass(frozen=True, eq=False)
class Example:
    """A training recording. `subject` is the unit that inner folds must not split.

    `unknown` are the spans of actions that are neither a class nor background: nothing is learned from them.
    """

    features: Features
    segments: tuple[Segment, ...]
    subject: str
    unknown: tuple[Span, ...] = ()


@dataclass(frozen=True, eq=False)
class Training:
    """One training fold.

    Attributes
    ----------
    examples : sequence of Example
        The training recordings, each with its `features`, `segments` and `subject`.
    task : {"classify", "segment"}
        What the method will be asked to do.
    background : str
        Under `segment`, the label of the frames that no segment covers.
    seed : int
        For every random generator that the method uses.

    Examples
    --------
    >>> take = Example(Features({}, n_frames=90), (Segment(10, 40, "cut"),), subject="s1")
    >>> [segment.span.length for example in Training([take]).examples for segment in example.segments]
    [30]
    """

    examples: Sequence[Example]
    task: Task = "classify"
    background: str = IDLE
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Shown:
    """A recording to draw on, with true segments if it was trained on and predicted ones if not."""

    recording: Recording
    features: Features
    segments: tuple[Segment, ...]


@dataclass(frozen=True, eq=False)
class Question:
    """A decision that a fitted method is asked to explain. Frames are those of `shown.recording`.

    Attributes
    ----------
    shown : Shown
        The test recording, with its features and all its predicted segments.
    span : Span
        The frames in question.
    answer : Segment or None
        What was predicted there. None if nothing was.
    true_label, predicted_label : str
        Either may be the background's label, or Unknown.
    hand : str or None
        The hand in question, if the truth labels each hand apart.
    """

    shown: Shown
    task: Task
    span: Span
    answer: Segment | None
    true_label: str
    predicted_label: str
    hand: str | None = None

    @property
    def labels(self) -> dict[str, str]:
        """The one or two labels in question, each with its role in words."""
        if self.predicted_label == self.true_label:
            return {self.true_label: "predicted and true"}
        return {self.predicted_label: "predicted", self.true_label: "true"}


class Method(ABC):
    """A recogniser. Subclasses are dataclasses, whose fields are the parameters that `--set` changes.

    A subclass writes `extract` and `fit`, and `classify`, `segment` or both. Frames count from 0, and a
    span holds its start but not its stop.

    Examples
    --------
    >>> class First(Method):
    ...     def extract(self, recording):
    ...         return {}
    ...
    ...     def fit(self, training):
    ...         self.label = training.examples[0].segments[0].label
    ...
    ...     def classify(self, features, spans):
    ...         return [Segment(*span, self.label) for span in spans]
    >>> First().tasks
    ('classify',)
    """

    needs: ClassVar[tuple[tuple[StreamName, ...], ...]] = ((),)
    """The sets of streams that the method can work from, the preferred set first."""

    counts_frames: ClassVar[bool] = True
    """Whether features or windows count frames and pixels. Recordings are then brought to the model's frame
    rate and picture size. Set it to False if the method works in seconds and at any size."""

    takes_prompts: ClassVar[bool] = False
    """Whether `extract` is given `recording.prompts` with the colour stream. Their names can tell labels."""

    former_defaults: ClassVar[Mapping[str, object]] = {}
    """The values that parameters have for a model or run that was saved before they existed."""

    model_fps: float | None = None
    """The frame rate that the model works at. None takes it from the training data, and 0 leaves every
    recording at its own. A subclass that declares it as a field makes it a parameter."""

    model_side: int | None = None
    """The same for the shorter side of the colour pictures, in pixels."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not cls.__module__.startswith("bench."):
            reads.watch()

    @property
    def tasks(self) -> tuple[Task, ...]:
        """The tasks that the method does: those of `classify` and `segment` that it defines."""
        return tuple(
            task for task in get_args(Task) if getattr(type(self), task) is not getattr(Method, task)
        )

    def streams(self, available: Collection[StreamName]) -> tuple[StreamName, ...]:
        """The streams to use of those `available`. `extract` is given these alone."""
        if any(isinstance(wanted, str) for wanted in self.needs):
            raise BenchError('needs holds sets of streams, as in needs = (("colour",),). Add the brackets')
        for wanted in self.needs:
            if all(name in available for name in wanted):
                return wanted
        choices = ", or ".join(" with ".join(wanted) for wanted in self.needs)
        raise BenchError(f"the method needs {choices}, but there is only: {', '.join(available) or 'labels'}")

    def prepare(self, streams: Collection[StreamName]) -> None:  # noqa: B027
        """Check that the method can run here on these streams, and fetch what it needs, such as weights.

        It is called before any method's work starts, so a BenchError stops the command at once. It may be
        called often, and on another instance than the one that works: keep nothing on `self`.
        """

    def pretrained(self, streams: Collection[StreamName]) -> tuple[str, ...]:
        """The models that `extract` loads for these streams, as hub names or folders.

        They are fetched before any work starts. Their weights enter the cache's key and the run's record.
        """
        return ()

    def extraction_key(self) -> Mapping[str, Any] | None:
        """The parameters that `extract` depends on, as JSON values. `extractor` names it in `bench cache`.

        None stands for all the parameters, which is always safe. The cache itself adds the code, the
        libraries' versions and the files that are read.
        """
        return None

    def estimate_bytes(self, recording: Recording) -> int | None:
        """Roughly how much room the features will take in the cache, where that can run to gigabytes."""
        return None

    def estimate_total_bytes(self, recordings: Sequence[Recording]) -> int:
        """The same for all that a run has to extract. A method that must read frames can sample them."""
        return sum(self.estimate_bytes(recording) or 0 for recording in recordings)

    @abstractmethod
    def extract(self, recording: Recording) -> Arrays | Iterator[Arrays]:
        """Describe one recording, without labels.

        An iterator keeps memory flat: its chunks are joined on disk along their first axis.
        """

    def for_cache(self, chunks: Iterator[Arrays]) -> Iterator[Arrays]:
        """A smaller form of `extract`'s chunks, which the cache keeps and the method is then given.

        `bench extract --out` and `features_of` still give what `extract` gave.
        """
        return chunks

    def featureless(self, features: Features, spans: Sequence[Span]) -> list[str]:
        """For each span, why `extract` found nothing in it; empty if it found something.

        Such a span gets no action's label, and data in which most are such is refused before training.
        """
        return [""] * len(spans)

    @abstractmethod
    def fit(self, training: Training) -> None:
        """Learn from the training fold alone: codebooks, thresholds and tuning all happen here."""

    def classify(self, features: Features, spans: Sequence[Span]) -> list[Segment]:
        """One segment for each of `spans`, in their order."""
        raise BenchError(f"{type(self).__name__} does not classify given spans: give it classify()")

    def segment(self, features: Features) -> list[Segment]:
        """The actions of an untrimmed recording. Frames left uncovered count as background."""
        raise BenchError(f"{type(self).__name__} does not segment recordings: give it segment()")

    def predict(self, features: Features, spans: Sequence[Span] | None = None) -> list[Segment]:
        """Classify `spans` if they are given, and segment the recording if not."""
        return self.segment(features) if spans is None else self.classify(features, spans)

    def state(self) -> Arrays:
        """Everything that `fit` learned, for a saved model."""
        raise BenchError(f"{type(self).__name__} cannot be saved: give it state() and restore()")

    def restore(self, state: Arrays) -> None:
        """Become the fitted method that gave `state`."""
        raise BenchError(f"{type(self).__name__} cannot be loaded: give it state() and restore()")

    def explain(self, folder: Path, train: Sequence[Shown], test: Sequence[Shown]) -> None:  # noqa: B027
        """Write pictures (PNG) and tables (CSV) of what was learned into `folder`."""

    def explain_spans(self, train: Sequence[Shown], questions: Sequence[Question]) -> list[list[Exhibit]]:
        """For each question, what the method saw there. It is asked long after a run, of a refitted model."""
        return [[] for _ in questions]

    def preview(self, shown: Shown) -> Iterator[NDArray[Any]]:
        """RGB frames that show what the method saw and decided. `shown.recording` has all its streams."""
        raise BenchError(f"{type(self).__name__} draws no preview")
