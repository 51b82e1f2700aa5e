"""The paper's encoder: groups are mined for each class, and a span is pooled against them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field

from bench.core.errors import BenchError
from bench.core.segment import Span
from bench.core.settings import Checked, NonNegative
from bench.methods.encoder import Encoder, Rows
from bench.methods.method import Arrays, Floats, NothingToLearnError, Training
from bench.methods.superpixel.mining import Mined, MiningSettings, mine
from bench.methods.superpixel.pooling import Vocabulary
from bench.methods.superpixel.sampling import sample_pool
from bench.methods.superpixel.similarity import Bins, Weights
from bench.methods.superpixel.tuning import TUNING_WINDOWS, tune_weights
from bench.methods.windows import LabelledSpans
from bench.methods.windows.composed import ComposedMethod


@dataclass
class MaxN(Encoder, Checked):
    """Mining and Max-N pooling. It needs superpixel groups.

    weights   of colour, motion and texture in Eq. 1; if empty, they are tuned in training
    top_n     the N of Max-N pooling
    """

    prefix: ClassVar[str] = ""
    bins: ClassVar[Bins] = Vocabulary.bins

    mining: MiningSettings = field(default_factory=MiningSettings)
    weights: tuple[NonNegative, ...] = ()
    top_n: Annotated[int, Field(ge=1, le=100)] = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.weights and (len(self.weights) != len(self.bins) or not any(self.weights)):
            raise BenchError(
                f"weights must be {len(self.bins)} numbers ({', '.join(self.bins)}), not all 0: "
                f"{list(self.weights)}"
            )

    def fit(self, training: Training, method: ComposedMethod) -> None:
        arrays = training.examples[0].features.arrays
        if not {"frames", "descriptors"} <= set(arrays) or arrays["descriptors"].shape[1] != sum(
            self.bins.values()
        ):
            raise BenchError(
                f"encoding={self.choice} needs superpixel groups with histograms of {', '.join(self.bins)}. "
                "Choose another encoding or method."
            )
        random = np.random.default_rng(training.seed)
        windows = method.training_spans(training, self.mining.sampled_windows * len(method.classes))
        pool = sample_pool(windows, self.mining.sampled_groups, random)
        if not len(pool.classes):
            raise NothingToLearnError(
                "the training actions hold no superpixel groups: nothing stands on the work surface or, "
                "without depth, moves. Look at `bench extract --features superpixel VIDEO --preview out.mp4`"
            )
        few = _thinned(method.training_spans(training, TUNING_WINDOWS), random)
        weights = self._chosen_weights(few, random)
        self.segmenting = training.task == "segment"
        self.vocabulary = self._vocabulary(
            mine(pool, weights, self.mining, self.bins), weights, method.window
        )
        self.usual = self.vocabulary.pooled_training(few).mean(axis=0)

    def _chosen_weights(self, labelled: Sequence[LabelledSpans], random: np.random.Generator) -> Weights:
        return (
            shares(self.weights) if self.weights else tune_weights(labelled, self.mining, self.top_n, random)
        )

    def _vocabulary(self, mined: Mined, weights: Weights, window_frames: int) -> Vocabulary:
        return Vocabulary(mined, weights, self.top_n)

    def encode(self, rows: Rows, spans: Sequence[Span]) -> Iterator[Floats]:
        return self.vocabulary.pooled(rows.features, spans)

    def tuned(self) -> Self:
        return replace(self, weights=self.vocabulary.weights)

    def state(self) -> Arrays:
        return {
            **{f"mined_{name}": values for name, values in self.vocabulary.mined._asdict().items()},
            "weights": np.array(self.vocabulary.weights),
            "usual": self.usual,
            "segmenting": np.array(self.segmenting),
        }

    def restore(self, state: Arrays) -> None:
        mined = Mined(*(state[f"mined_{name}"] for name in Mined._fields))
        weights = tuple(state["weights"].tolist())
        self.usual, self.segmenting = state["usual"], bool(state["segmenting"])
        self.vocabulary = Vocabulary(mined, weights, len(self.usual) // len(mined.classes))


def shares(weights: Sequence[float]) -> Weights:
    """`weights`, scaled to a sum of 1."""
    return tuple(weight / sum(weights) for weight in weights)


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
