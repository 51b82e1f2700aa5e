"""The paper's mining on enriched groups, with their own pooling."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from bench.core.errors import BenchError
from bench.core.settings import NonNegative, Positive
from bench.methods.method import Arrays
from bench.methods.superpixel.encoder import MaxN, shares
from bench.methods.superpixel.enriched.pooling import SoftVocabulary
from bench.methods.superpixel.mining import Mined, MiningSettings
from bench.methods.superpixel.similarity import Bins, Weights
from bench.methods.windows import LabelledSpans
from bench.vision.groups.enriched import NEEDING_DEPTH


@dataclass
class SoftMaxN(MaxN):
    """Mining, and Max-N pooling of soft assignments. It needs enriched groups.

    weights     of colour, texture, motion, boundaries, height and neighbours in Eq. 1
    sharpness   how strongly a group prefers its most similar mined groups
    """

    bins: ClassVar[Bins] = SoftVocabulary.bins

    mining: MiningSettings = field(
        default_factory=lambda: MiningSettings(groups_per_class=50, sampled_groups=1500)
    )
    weights: Annotated[tuple[NonNegative, ...], Field(min_length=1)] = (0, 1, 1, 2, 3, 3)
    top_n: Annotated[int, Field(ge=1, le=100)] = 8
    sharpness: Positive = 4.0

    def _chosen_weights(self, labelled: Sequence[LabelledSpans], random: np.random.Generator) -> Weights:
        has_depth = any(own.example.features.arrays["on_surface"].any() for own in labelled)
        weights = [
            weight if has_depth or name not in NEEDING_DEPTH else 0
            for name, weight in zip(self.bins, self.weights, strict=True)
        ]
        if not any(weights):
            raise BenchError(
                f"weights count only {' and '.join(NEEDING_DEPTH)}, but no training recording has depth with "
                "a work surface. Give another histogram a weight."
            )
        return shares(weights)

    def _vocabulary(self, mined: Mined, weights: Weights, window_frames: int) -> SoftVocabulary:
        self._window_frames = window_frames if self.segmenting else 0
        return SoftVocabulary(mined, weights, self.top_n, self.sharpness, self._window_frames)

    def state(self) -> Arrays:
        return {**super().state(), "window_frames": np.array(self._window_frames)}

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        mined, weights = self.vocabulary.mined, self.vocabulary.weights
        self.vocabulary = self._vocabulary(mined, weights, int(state["window_frames"]))
