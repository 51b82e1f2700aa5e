"""The recogniser: groups, mined per class, pooled over windows and classified by SVMs."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.recording import Recording, StreamName
from bench.core.segment import UNKNOWN, Segment, Span
from bench.methods.heads.decoding import Decoder, learn_decoder
from bench.methods.heads.svm import Svm, feature_map
from bench.methods.method import Arrays, Example, Features, Shown, Training
from bench.methods.superpixel.extraction import extract_groups, preview_groups
from bench.methods.superpixel.mining import Mined, MiningSettings, mine
from bench.methods.superpixel.sampling import sample_pool
from bench.methods.superpixel.similarity import Weights
from bench.methods.superpixel.tuning import TUNING_WINDOWS, tune_weights
from bench.methods.superpixel.vocabulary import Vocabulary
from bench.methods.windows import LabelledSpans, WindowMethod
from bench.methods.windows.spans import centred_window, frame_classes
from bench.vision.groups.grouping import GroupSettings
from bench.vision.rgbd.frontend import FrontEndSettings

_PAPER_WINDOW_FRAMES, _PAPER_FPS = 155, 30
_EXPLAINED_WINDOWS = 16
_ENOUGH_HELD_OUT_FRAMES = 100_000
_BYTES_PER_FRAME = 2000


@dataclass(kw_only=True)
class SuperpixelMining(WindowMethod):
    """Superpixel group mining.

    weights         of colour, motion and texture in Eq. 1; if empty, they are tuned in training
    top_n           the N of Max-N pooling
    window_frames   0 takes the paper's 155 frames at 30 a second, or as long a time at another rate
    """

    needs: ClassVar[tuple[tuple[StreamName, ...], ...]] = (("colour", "depth"), ("colour",))

    front_end: FrontEndSettings = field(default_factory=FrontEndSettings)
    groups: GroupSettings = field(default_factory=GroupSettings)
    mining: MiningSettings = field(default_factory=MiningSettings)
    weights: tuple[float, ...] = ()
    top_n: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= self.top_n <= 100:
            raise BenchError(f"top_n must be from 1 to 100, not {self.top_n}")
        if self.weights and not (
            len(self.weights) == 3 and min(self.weights) >= 0 < sum(self.weights) < np.inf
        ):
            raise BenchError(
                "weights must be three numbers (colour, motion, texture), none negative and not all 0, "
                f"not {list(self.weights)}"
            )

    def extraction_key(self) -> Mapping[str, Any]:
        return {
            "extractor": "superpixel-groups",
            "version": 1,
            **asdict(self.front_end),
            **asdict(self.groups),
        }

    def estimate_bytes(self, recording: Recording) -> int:
        return recording.n_frames * _BYTES_PER_FRAME

    def extract(self, recording: Recording) -> Iterator[Arrays]:
        return extract_groups(recording, self.front_end, self.groups)

    def fit_encoder(self, training: Training) -> None:
        if not self.window_frames:
            fps = np.median([example.features.fps for example in training.examples])
            self.window = int(_PAPER_WINDOW_FRAMES * fps / _PAPER_FPS) | 1
        random = np.random.default_rng(training.seed)
        windows = self.training_spans(training, self.mining.sampled_windows * len(self.classes))
        pool = sample_pool(windows, self.mining.sampled_groups, random)
        if not len(pool.classes):
            raise BenchError(
                "the training actions hold no superpixel groups: nothing stands on the work surface or, "
                "without depth, moves. Look at `bench extract --features superpixel VIDEO --preview out.mp4`"
            )
        few = _thinned(self.training_spans(training, TUNING_WINDOWS), random)
        weights = (
            _shares(self.weights) if self.weights else tune_weights(few, self.mining, self.top_n, random)
        )
        self.vocabulary = Vocabulary(mine(pool, weights, self.mining), weights, self.top_n)
        self._usual = self.vocabulary.pooled_training(few).mean(axis=0)
        self._segmenting = training.task == "segment"

    def encode(self, features: Features, spans: Sequence[Span]) -> Iterator[NDArray[np.float32]]:
        return self.vocabulary.pooled(features, spans)

    def _learn_decoder(self, training: Training, svm: Svm, without: dict[str, Svm]) -> Decoder:
        """Calibrate on subjects whom mining never saw: groups mined from them make their margins too good."""
        truth = {example: self._truth(example, training.background) for example in training.examples}
        held_out: list[tuple[NDArray[np.intp], NDArray[np.float32]]] = []
        for inner_svm in dict.fromkeys(without.values()):
            left_out = [e for e in truth if without.get(e.subject) is inner_svm and (truth[e] >= 0).any()]
            kept = [e for e in truth if without.get(e.subject) is not inner_svm]
            inner = replace(self, weights=self.vocabulary.weights, window_frames=self.window, decoder="none")
            inner.svm = replace(self.svm, costs=(svm.cost,))
            try:
                inner.fit(replace(training, examples=kept))
            except BenchError:  # These subjects alone hold no labelled group.
                continue
            for example in left_out:
                margins = np.full((example.features.n_frames, len(self.classes)), -1, np.float32)
                known = [self.classes.index(label) for label in inner.classes]
                margins[:, known] = inner.frame_margins(example.features, inner.model.svm)
                held_out.append((truth[example], margins))
            if sum(len(frames) for frames, _ in held_out) >= _ENOUGH_HELD_OUT_FRAMES:
                break
        if not held_out:
            return super()._learn_decoder(training, svm, without)
        return learn_decoder(list(truth.values()), held_out, len(self.classes))

    def _truth(self, example: Example, background: str) -> NDArray[np.intp]:
        segments = *example.segments, *(Segment(*span, UNKNOWN) for span in example.unknown)
        return frame_classes(segments, example.features.n_frames, self.classes, background)

    def encoder_state(self) -> Arrays:
        return {
            **{f"mined_{name}": values for name, values in self.vocabulary.mined._asdict().items()},
            "weights": np.array(self.vocabulary.weights),
            "usual": self._usual,
            "segmenting": np.array(self._segmenting),
        }

    def restore_encoder(self, state: Arrays) -> None:
        mined = Mined(*(state[f"mined_{name}"] for name in Mined._fields))
        colour, motion, texture = state["weights"].tolist()
        self._usual, self._segmenting = state["usual"], bool(state["segmenting"])
        self.vocabulary = Vocabulary(mined, (colour, motion, texture), len(self._usual) // len(mined.classes))

    def evidence(self, features: Features, segment: Segment) -> tuple[NDArray[np.float32], Span]:
        """What each mined group adds to the margin of `segment`'s label, and the frames that had a say.

        It is counted from the usual training span, and is 0 for a group that matches no better than usual.
        """
        spans = [segment.span]
        if self._segmenting:
            centres = np.linspace(segment.start, segment.stop - 1, _EXPLAINED_WINDOWS).astype(int).tolist()
            spans = [centred_window(centre, self.window, features.n_frames) for centre in centres]
        vectors = np.array(list(self.encode(features, spans)))
        excess = feature_map(vectors, self.svm.kernel).mean(axis=0) - feature_map(
            self._usual, self.svm.kernel
        )
        shares = self.model.svm.weights[self.classes.index(segment.label)] * excess
        n_mined = len(self.vocabulary.mined.classes)
        matched = (vectors.mean(axis=0) - self._usual)[:n_mined] > 0
        return shares.reshape(-1, n_mined).sum(axis=0) * matched, Span(spans[0].start, spans[-1].stop)

    def explain(self, folder: Path, train: Sequence[Shown], test: Sequence[Shown]) -> None:
        from bench.methods.superpixel.explanation import write_explanations

        write_explanations(folder, self.vocabulary, self.classes, self.evidence, train, test)

    def preview(self, shown: Shown) -> Iterator[NDArray[np.uint8]]:
        return preview_groups(shown.recording, shown.segments, self.front_end, self.groups)


def _shares(weights: Sequence[float]) -> Weights:
    colour, motion, texture = (weight / sum(weights) for weight in weights)
    return colour, motion, texture


def _thinned(labelled: Sequence[LabelledSpans], random: np.random.Generator) -> list[LabelledSpans]:
    """At most TUNING_WINDOWS of the spans: annotated ones come in any number."""
    total = sum(len(own.spans) for own in labelled)
    kept = iter(random.permutation(total) < TUNING_WINDOWS)
    places = [[place for place in range(len(own.spans)) if next(kept)] for own in labelled]
    return [
        LabelledSpans(own.example, [own.spans[place] for place in chosen], own.members[chosen])
        for own, chosen in zip(labelled, places, strict=True)
        if chosen
    ]
