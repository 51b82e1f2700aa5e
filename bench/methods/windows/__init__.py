"""The base of every method that encodes a span as one vector and gives it to a head."""

from abc import abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Annotated, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from bench.core.errors import BenchError
from bench.core.recording import StreamName
from bench.core.segment import UNKNOWN, Segment, Span, constant_spans
from bench.core.settings import NonNegative, NonNegativeInt, PositiveInt, check_limits
from bench.methods.heads.decoding import Decoder
from bench.methods.heads.head import Head, HeadTraining, LabelledVectors
from bench.methods.heads.svm import Svm
from bench.methods.method import Arrays, Example, Features, Floats, Method, NothingToLearnError, Training
from bench.methods.windows.calibration import calibrated_decoder
from bench.methods.windows.spans import centred_window, frame_members, scored_segment, spread_sample

_BATCH = 64
_NO_CLASS = -1
_TRAINING_VALUES = 200_000_000
_SAMPLES_PER_WINDOW = 8


class LabelledSpans(NamedTuple):
    """Spans of one training recording, and their classes as (spans, classes) truth values."""

    example: Example
    spans: list[Span]
    members: NDArray[np.bool_]


@dataclass(kw_only=True)
class WindowMethod(Method):
    """Classifies given spans, and labels each frame by the window centred on it.

    A subclass is its own encoder: it writes `extract`, `fit_encoder`, `encode`, `encoder_state` and
    `restore_encoder`. `encode` gets all the windows of a recording in one call, so that it can update
    one window's vector from the last, as `bench.methods.windows.spans.running_sums` does.

    Parameters
    ----------
    window_frames : int
        The window's length. 0 takes it from the training fold.
    stride_frames : int
        Frames that share one window when segmenting. A temporal head may ask for more.
    max_windows : int
        The most windows to train on, shared evenly among the classes.
    head : Head
        The classifier.
    decoder : {"none", "viterbi"}
        `viterbi` replaces each frame's best class by the most probable sequence of segments.
    model_fps, model_side : optional
        The frame rate and the pictures' shorter side that recordings are brought to, as in `Method`.
    """

    window_frames: NonNegativeInt = 0
    stride_frames: PositiveInt = 1
    max_windows: Annotated[int, Field(ge=2)] = 6000
    head: Head = field(default_factory=Svm)
    decoder: Literal["none", "viterbi"] = "none"
    model_fps: NonNegative | None = None
    model_side: NonNegativeInt | None = None

    _abstains = False
    """Whether windows without features are Unknown, because no background has taught what they mean."""

    _step = 0
    """The least stride that the head asked for, or 0."""

    def __post_init__(self) -> None:
        check_limits(self, WindowMethod)  # The fields of a user's subclass are its own affair.

    @property
    def encoder_memorises(self) -> bool:
        """Whether the recordings that `fit_encoder` saw may be encoded unlike new ones."""
        return True

    @abstractmethod
    def fit_encoder(self, training: Training) -> None:
        """Learn whatever `encode` needs. `self.window` and `self.classes` are set."""

    @abstractmethod
    def encode(self, features: Features, spans: Sequence[Span]) -> Iterable[Floats]:
        """One vector for each of `spans`, which are not empty and are ordered by stop, then start."""

    @abstractmethod
    def encoder_state(self) -> Arrays:
        """What `fit_encoder` learned."""

    @abstractmethod
    def restore_encoder(self, state: Arrays) -> None:
        """Take back what `encoder_state` gave."""

    def prepare(self, streams: Collection[StreamName]) -> None:
        self.head.check_machine()

    def fit(self, training: Training) -> None:
        self.classes, self.background = _classes(training), training.background
        self._step = self.head.wanted_step_frames(_action_frames(training))
        self.window = self.window_frames or (self._stride if self._step else self.default_window(training))
        self._abstains = self.background not in self.classes
        self.fit_encoder(training)
        decoding = self.decoder == "viterbi"
        samples, sequences = partial(self._samples, training), partial(self._sequences, training)
        windows = partial(self._samples, replace(training, task="segment"))
        self.head.fit(HeadTraining(samples, sequences, training.task, training.seed, decoding, windows))
        self._viterbi = calibrated_decoder(self, training) if decoding else None

    def default_window(self, training: Training) -> int:
        """A whole action if the head trains on whole actions, and 3/4 of one if it trains on windows."""
        return int(np.median(_action_frames(training)) * (1.0 if training.task == "classify" else 0.75)) | 1

    def training_spans(self, training: Training, limit: int) -> list[LabelledSpans]:
        """The annotated spans under `classify`; under `segment`, at most `limit` windows.

        A window has the classes of its middle frame. Recordings without a span are left out.
        """
        candidates = [self._candidates(example, training) for example in training.examples]
        if training.task == "classify":
            return [labelled for labelled in candidates if labelled.spans]
        members = np.concatenate([labelled.members for labelled in candidates])
        chosen = np.zeros(len(members), dtype=bool)
        chosen[spread_sample(members, limit)] = True
        parts = np.split(chosen, np.cumsum([len(labelled.spans) for labelled in candidates])[:-1])
        return [
            LabelledSpans(example, [spans[index] for index in np.flatnonzero(part)], members[part])
            for (example, spans, members), part in zip(candidates, parts, strict=True)
            if part.any()
        ]

    def classify(self, features: Features, spans: Sequence[Span]) -> list[Segment]:
        inside = [_inside(span, features.n_frames) for span in spans]
        if self.head.sequential:
            scores = [self._scores(features, self._windows(span)).mean(axis=0) for span in inside]
        else:
            scores = list(self._scores(features, inside))
        return [scored_segment(span, self.classes, row) for span, row in zip(spans, scores, strict=True)]

    def segment(self, features: Features) -> list[Segment]:
        if not features.n_frames:
            return []
        scores = self.frame_scores(features)
        path = self._viterbi.decode(scores) if self._viterbi else scores.argmax(axis=1)
        if self._abstains:
            causes = self.featureless(features, self._windows(Span(0, features.n_frames)))
            is_empty = np.repeat([bool(cause) for cause in causes], self._stride)[: len(path)]
            path = np.where(is_empty, _NO_CLASS, path)
        found = [
            Segment(*run, UNKNOWN)
            if path[run.start] == _NO_CLASS
            else scored_segment(run, self.classes, scores[run.start : run.stop].mean(axis=0), path[run.start])
            for run in constant_spans(path)
        ]
        return [segment for segment in found if segment.label != self.background]

    def frame_scores(self, features: Features, scorer: Callable[[Floats], Floats] | None = None) -> Floats:
        """(frames, classes): the scores of each frame's window, from `scorer` or else from the head."""
        scores = self._scores(features, self._windows(Span(0, features.n_frames)), scorer)
        return np.repeat(scores, self._stride, axis=0)[: features.n_frames]

    def state(self) -> Arrays:
        parts = {
            "encoder": self.encoder_state(),
            "head": self.head.state(),
            "decoder": self._viterbi.state() if self._viterbi else {},
        }
        return {
            **{f"{part}.{name}": array for part, state in parts.items() for name, array in state.items()},
            "classes": np.array(self.classes),
            "background": np.array(self.background),
            "window": np.array(self.window),
            "step": np.array(self._step),
            "abstains": np.array(self._abstains),
        }

    def restore(self, state: Arrays) -> None:
        def under(prefix: str) -> Arrays:
            return {name.removeprefix(prefix): state[name] for name in state if name.startswith(prefix)}

        self.classes, self.background = tuple(state["classes"].tolist()), str(state["background"])
        self.window, self._abstains = int(state["window"]), bool(state["abstains"])
        self._step = int(state.get("step", 0))
        self.restore_encoder(under("encoder."))
        self.head.restore(under("head."))
        self._viterbi = Decoder.restored(under("decoder.")) if self.decoder == "viterbi" else None

    @property
    def _stride(self) -> int:
        return max(self.stride_frames, self._step)

    def _centres(self, n_frames: int) -> list[int]:
        stride = self._stride
        return [min(first + stride // 2, n_frames - 1) for first in range(0, n_frames, stride)]

    def _windows(self, span: Span) -> list[Span]:
        """The window of each stride of `span`, cut off at its ends."""
        windows = [centred_window(centre, self.window, span.length) for centre in self._centres(span.length)]
        return [Span(span.start + start, span.start + stop) for start, stop in windows]

    def _candidates(self, example: Example, training: Training) -> LabelledSpans:
        n_frames = example.features.n_frames
        if training.task == "classify":
            labels: dict[Span, set[str]] = {}
            for segment in _actions(example):
                labels.setdefault(segment.span, set()).add(segment.label)
            members = np.array([[label in own for label in self.classes] for own in labels.values()], bool)
            return LabelledSpans(example, list(labels), members)
        members = frame_members(example, self.classes, training.background)
        step = max(self.window // _SAMPLES_PER_WINDOW, 1)
        middles = [(action.start + min(action.stop, n_frames)) // 2 for action in _actions(example)]
        centres = sorted({*range(step // 2, n_frames, step), *middles})
        windows = [centred_window(centre, self.window, n_frames) for centre in centres]
        return LabelledSpans(example, windows, members[centres])

    def _samples(self, training: Training) -> LabelledVectors:
        features = next(example.features for example in training.examples if example.features.n_frames)
        width = next(self._batches(features, [Span(0, 1)]))[1].shape[1]
        labelled = self.training_spans(training, min(self.max_windows, _TRAINING_VALUES // width))
        subjects = [example.subject for example, spans, _ in labelled for _ in spans]
        vectors = np.empty((len(subjects), width), dtype=np.float32)
        offset = 0
        for example, spans, _ in labelled:
            for places, batch in self._batches(example.features, spans):
                vectors[offset + places] = batch
            offset += len(spans)
        return LabelledVectors(vectors, np.concatenate([members for _, _, members in labelled]), subjects)

    def _sequences(self, training: Training) -> Iterator[LabelledVectors]:
        for example in training.examples:
            if n_frames := example.features.n_frames:
                vectors = self._sequence(example.features, self._windows(Span(0, n_frames)))
                members = frame_members(example, self.classes, self.background)[self._centres(n_frames)]
                yield LabelledVectors(vectors, members, [example.subject] * len(vectors))

    def _sequence(self, features: Features, windows: Sequence[Span]) -> Floats:
        return np.concatenate([batch for _, batch in self._batches(features, windows)])

    def _batches(
        self, features: Features, spans: Sequence[Span]
    ) -> Iterator[tuple[NDArray[np.intp], Floats]]:
        """Places in `spans`, and the mapped vectors of the spans there."""
        inside = [_inside(span, features.n_frames) for span in spans]
        order = sorted(range(len(spans)), key=lambda place: inside[place][::-1])
        # Each is copied at once, since an encoder may fill one buffer again and again.
        vectors = map(np.array, self.encode(features, [inside[place] for place in order]))
        for first in range(0, len(order), _BATCH):
            places = np.array(order[first : first + _BATCH])
            batch = _checked(list(islice(vectors, _BATCH)), len(places), None, "encode")
            yield places, self.head.mapped(batch)

    def _scores(
        self, features: Features, spans: Sequence[Span], scorer: Callable[[Floats], Floats] | None = None
    ) -> Floats:
        scorer, origin = scorer or self.head.scores, f"{type(self.head).__name__}.scores"
        if self.head.sequential:
            return _checked(scorer(self._sequence(features, spans)), len(spans), len(self.classes), origin)
        scores = np.empty((len(spans), len(self.classes)), dtype=np.float32)
        for places, batch in self._batches(features, spans):
            scores[places] = _checked(scorer(batch), len(batch), len(self.classes), origin)
        return scores


def _checked(given: ArrayLike, n_rows: int, n_columns: int | None, origin: str) -> Floats:
    table = np.asarray(given, dtype=np.float32)
    if table.ndim != 2 or table.shape != (n_rows, n_columns or table.shape[1]):
        raise BenchError(f"{origin} gave shape {table.shape}, not ({n_rows}, {n_columns or 'dimensions'}).")
    if not np.isfinite(table).all():
        raise BenchError(f"{origin} gave NaN or an infinite value. Give finite numbers.")
    return table


def _inside(span: Span, n_frames: int) -> Span:
    if not span.overlap(Span(0, n_frames)):
        raise BenchError(
            f"the span from {span.start} to {span.stop} holds none of the recording's {n_frames} frames: "
            "correct the annotation"
        )
    return Span(max(span.start, 0), min(span.stop, n_frames))


def _actions(example: Example) -> list[Segment]:
    whole = Span(0, example.features.n_frames)
    return [action for action in example.segments if action.span.overlap(whole)]


def _action_frames(training: Training) -> list[int]:
    return [action.span.length for example in training.examples for action in _actions(example)]


def _classes(training: Training) -> tuple[str, ...]:
    labels = {action.label for example in training.examples for action in _actions(example)}
    if not labels:
        raise NothingToLearnError(
            "the training recordings hold no labelled action: check the annotations and folds"
        )
    background = training.background
    if training.task == "segment" and any(
        frame_members(example, [background], background).any() for example in training.examples
    ):
        labels.add(background)
    return tuple(sorted(labels))
