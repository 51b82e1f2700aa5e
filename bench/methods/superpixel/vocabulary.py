"""What mining learns, and how it describes a span."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bench.core.segment import Span
from bench.methods.method import Features
from bench.methods.superpixel.mining import Mined
from bench.methods.superpixel.pooling import Timeline, max_n_pooled
from bench.methods.superpixel.similarity import Gallery, Weights, weighted
from bench.methods.windows import LabelledSpans
from bench.vision.groups.histograms import UNIT


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The mined groups, the weights of Eq. 1 and the N of Max-N pooling."""

    mined: Mined
    weights: Weights
    top_n: int

    @cached_property
    def _gallery(self) -> Gallery:
        return Gallery(weighted(self.mined.descriptors, self.weights))

    def pooled(self, features: Features, spans: Iterable[Span]) -> Iterator[NDArray[np.float32]]:
        """Max-N pooling, with no similarity above the mined group's ceiling.

        A mined group matches itself perfectly in the training windows that it came from, and in no test
        window. Without the ceiling the SVMs would learn to wait for that match.
        """
        ceiling = np.tile(self.mined.ceiling, self.top_n)
        for vector in max_n_pooled(Timeline(features), spans, self._gallery, self.weights, self.top_n):
            yield np.minimum(vector, ceiling)

    def pooled_training(self, labelled: Iterable[LabelledSpans]) -> NDArray[np.float32]:
        """A row for each span of each recording."""
        return np.array([row for own in labelled for row in self.pooled(own.example.features, own.spans)])

    def similarity(self, descriptors: NDArray[np.uint16], chosen: NDArray[np.intp]) -> NDArray[np.float64]:
        """(descriptors, chosen): Eq. 1 between groups and some of the mined ones."""
        gallery = Gallery(weighted(self.mined.descriptors[chosen], self.weights))
        return gallery.similarity(weighted(descriptors, self.weights)) / np.float64(UNIT)
