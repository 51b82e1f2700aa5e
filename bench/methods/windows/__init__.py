"""The base of every method that encodes a span as one vector and classifies it with SVMs.

A subclass is a dataclass with `extract` and four more methods:

    fit_encoder(training)      learn a codebook, mined groups, ...; `self.window` and `self.classes` are set
    encode(features, spans)    a vector for each span
    encoder_state()            what `fit_encoder` learned, as arrays
    restore_encoder(state)

It inherits `fit`, `classify`, `segment`, `state` and `restore`, and the parameters `window_frames`,
`stride_frames`, `max_windows`, `svm.*` and `decoder`. `encode` gets all the windows of a recording in one
call, in order, so that it can update one window's vector from the last and yield it: `running_sums` in
`windows_spans` does that for sums. `training_spans` gives the labelled windows that the SVMs train on,
and `self.model.svm.weights`, a row for each of `self.classes`, says what decided a label.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.segment import UNKNOWN, Segment, Span
from bench.methods.heads.decoding import Decoder, learn_decoder
from bench.methods.heads.svm import Svm, SvmSettings, feature_map, train_svm
from bench.methods.method import Arrays, Example, Features, Method, Training
from bench.methods.windows.spans import centred_window, frame_classes, frame_members, runs, spread_sample

_BATCH = 64
_TRAINING_VALUES = 200_000_000
_CALIBRATION_FRAMES = 100_000
_SAMPLES_PER_WINDOW = 8


class LabelledSpans(NamedTuple):
    """Spans of one training recording, and their classes as (spans, classes) truth values."""

    example: Example
    spans: list[Span]
    members: NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Model:
    """What is learned on top of the encoder. `background` is the class of unannotated frames."""

    svm: Svm
    background: str
    decoder: Decoder | None


@dataclass(kw_only=True)
class WindowMethod(Method):
    """Classifies given spans, and labels each frame by the window centred on it.

    window_frames   0 takes it from the median length of the training actions
    stride_frames   frames that share one window when segmenting
    max_windows     the most windows to train on, shared evenly among the classes
    decoder         `viterbi` replaces each frame's best class by the most probable sequence of segments
    """

    window_frames: int = 0
    stride_frames: int = 1
    max_windows: int = 6000
    svm: SvmSettings = field(default_factory=SvmSettings)
    decoder: Literal["none", "viterbi"] = "none"

    def __post_init__(self) -> None:
        for name, least in (("window_frames", 0), ("stride_frames", 1), ("max_windows", 2)):
            if getattr(self, name) < least:
                raise BenchError(f"{name} must be at least {least}, not {getattr(self, name)}")

    @abstractmethod
    def fit_encoder(self, training: Training) -> None:
        """Learn whatever `encode` needs."""

    @abstractmethod
    def encode(self, features: Features, spans: Sequence[Span]) -> Iterable[NDArray[np.float32]]:
        """One vector for each of `spans`, which are not empty and are ordered by stop, then start."""

    @abstractmethod
    def encoder_state(self) -> Arrays:
        """What `fit_encoder` learned."""

    @abstractmethod
    def restore_encoder(self, state: Arrays) -> None:
        """Take back what `encoder_state` gave."""

    def fit(self, training: Training) -> None:
        self.classes = _classes(training)
        self.window = self.window_frames or _default_window(training)
        self.fit_encoder(training)
        mapped, members, subjects = self._training_vectors(training)
        decoding = self.decoder == "viterbi"
        svm, without = train_svm(mapped, members, subjects, self.svm, held_out=decoding)
        decoder = self._learn_decoder(training, svm, without) if decoding else None
        self.model = Model(svm, training.background, decoder)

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
        margins = self._margins(features, spans, self.model.svm)
        return [
            self._labelled(span, int(row.argmax()), row) for span, row in zip(spans, margins, strict=True)
        ]

    def segment(self, features: Features) -> list[Segment]:
        if not features.n_frames:
            return []
        margins = self.frame_margins(features, self.model.svm)
        decoder = self.model.decoder
        path = decoder.decode(margins) if decoder else margins.argmax(axis=1)
        return [
            self._labelled(run, path[run.start], margins[run.start : run.stop].mean(axis=0))
            for run in runs(path)
            if self.classes[path[run.start]] != self.model.background
        ]

    def frame_margins(self, features: Features, svm: Svm) -> NDArray[np.float32]:
        """(frames, classes): the margins of the window centred on each frame, or on its stride."""
        stride, n_frames = self.stride_frames, features.n_frames
        centres = [min(first + stride // 2, n_frames - 1) for first in range(0, n_frames, stride)]
        windows = [centred_window(centre, self.window, n_frames) for centre in centres]
        return np.repeat(self._margins(features, windows, svm), stride, axis=0)[:n_frames]

    def state(self) -> Arrays:
        model = self.model
        return {
            **self.encoder_state(),
            **(model.decoder.state() if model.decoder else {}),
            "classes": np.array(self.classes),
            "background": np.array(model.background),
            "window": np.array(self.window),
            "svm_weights": model.svm.weights,
            "svm_bias": model.svm.bias,
            "svm_cost": np.array(model.svm.cost),
        }

    def restore(self, state: Arrays) -> None:
        self.classes = tuple(state["classes"].tolist())
        self.window = int(state["window"])
        self.restore_encoder(state)
        self.model = Model(
            Svm(state["svm_weights"], state["svm_bias"], float(state["svm_cost"])),
            str(state["background"]),
            Decoder.restored(state) if self.decoder == "viterbi" else None,
        )

    def _candidates(self, example: Example, training: Training) -> LabelledSpans:
        n_frames = example.features.n_frames
        if training.task == "classify":
            labels: dict[Span, set[str]] = {}
            for segment in _actions(example):
                labels.setdefault(segment.span, set()).add(segment.label)
            members = np.array([[label in own for label in self.classes] for own in labels.values()], bool)
            return LabelledSpans(example, list(labels), members)
        members = frame_members(_covering(example), n_frames, self.classes, training.background)
        step = max(self.window // _SAMPLES_PER_WINDOW, 1)
        middles = [(action.start + min(action.stop, n_frames)) // 2 for action in _actions(example)]
        centres = sorted({*range(step // 2, n_frames, step), *middles})
        windows = [centred_window(centre, self.window, n_frames) for centre in centres]
        return LabelledSpans(example, windows, members[centres])

    def _training_vectors(
        self, training: Training
    ) -> tuple[NDArray[np.float32], NDArray[np.bool_], list[str]]:
        features = next(example.features for example in training.examples if example.features.n_frames)
        width = next(self._batches(features, [Span(0, 1)]))[1].shape[1]
        labelled = self.training_spans(training, min(self.max_windows, _TRAINING_VALUES // width))
        subjects = [example.subject for example, spans, _ in labelled for _ in spans]
        mapped = np.empty((len(subjects), width), dtype=np.float32)
        offset = 0
        for example, spans, _ in labelled:
            for places, batch in self._batches(example.features, spans):
                mapped[offset + places] = batch
            offset += len(spans)
        return mapped, np.concatenate([members for _, _, members in labelled]), subjects

    def _batches(
        self, features: Features, spans: Sequence[Span]
    ) -> Iterator[tuple[NDArray[np.intp], NDArray[np.float32]]]:
        """Places in `spans`, and the mapped vectors of the spans there."""
        inside = [Span(max(start, 0), min(stop, features.n_frames)) for start, stop in spans]
        for span, part in zip(spans, inside, strict=True):
            if part.length <= 0:
                raise BenchError(
                    f"the span from {span.start} to {span.stop} holds none of the recording's "
                    f"{features.n_frames} frames: correct the annotation"
                )
        order = sorted(range(len(spans)), key=lambda place: inside[place][::-1])
        vectors = iter(self.encode(features, [inside[place] for place in order]))
        for first in range(0, len(order), _BATCH):
            batch = np.array(list(islice(vectors, _BATCH)), dtype=np.float32)
            yield np.array(order[first : first + _BATCH]), feature_map(batch, self.svm.kernel)

    def _margins(self, features: Features, spans: Sequence[Span], svm: Svm) -> NDArray[np.float32]:
        margins = np.empty((len(spans), len(self.classes)), dtype=np.float32)
        for places, batch in self._batches(features, spans):
            margins[places] = svm.margins(batch)
        return margins

    def _learn_decoder(self, training: Training, svm: Svm, without: dict[str, Svm]) -> Decoder:
        truth = [
            frame_classes(_covering(example), example.features.n_frames, self.classes, training.background)
            for example in training.examples
        ]
        held_out, n_frames = [], 0
        for index in np.random.default_rng(training.seed).permutation(len(truth)):
            example = training.examples[index]
            if n_frames < _CALIBRATION_FRAMES and (truth[index] >= 0).any():
                margins = self.frame_margins(example.features, without.get(example.subject, svm))
                held_out.append((truth[index], margins))
                n_frames += len(margins)
        return learn_decoder(truth, held_out, len(self.classes))

    def _labelled(self, span: Span, index: int, margins: NDArray[np.float32]) -> Segment:
        scores = dict(zip(self.classes, margins.tolist(), strict=True))
        label = self.classes[index]
        return Segment(span.start, span.stop, label, score=scores[label], class_scores=scores)


def _covering(example: Example) -> list[Segment]:
    """All that is not background: unknown actions too, whose label is no class."""
    return [*example.segments, *(Segment(*span, UNKNOWN) for span in example.unknown)]


def _actions(example: Example) -> list[Segment]:
    whole = Span(0, example.features.n_frames)
    return [action for action in example.segments if action.span.overlap(whole)]


def _classes(training: Training) -> tuple[str, ...]:
    labels = {action.label for example in training.examples for action in _actions(example)}
    if not labels:
        raise BenchError("the training recordings hold no labelled action: check the annotations and folds")
    background = training.background
    if training.task == "segment" and any(
        frame_members(_covering(example), example.features.n_frames, [background], background).any()
        for example in training.examples
    ):
        labels.add(background)
    return tuple(sorted(labels))


def _default_window(training: Training) -> int:
    """A whole action for SVMs that know whole actions, and 3/4 of one for SVMs trained on windows."""
    lengths = [action.span.length for example in training.examples for action in _actions(example)]
    return int(np.median(lengths) * (1.0 if training.task == "classify" else 0.75)) | 1
