"""Max-N pooling: a window is described by how well its groups match each mined group."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from bench.core.jit import kernel
from bench.core.segment import Span
from bench.methods.method import Features
from bench.methods.superpixel.mining import Mined
from bench.methods.superpixel.similarity import Gallery, Weights, group_similarity, weighted
from bench.methods.windows import LabelledSpans
from bench.vision.groups.histograms import UNIT

_BLOCK_GROUPS = 256
_CACHED_BLOCKS = 64


class Timeline:
    """A recording's groups in the order of their middle frames. A span holds those whose middle it holds."""

    def __init__(self, features: Features) -> None:
        start, stop = np.asarray(features.arrays["frames"]).T
        middles = (start + stop - 1) // 2
        self.descriptors = np.asarray(features.arrays["descriptors"])
        self.rows = np.argsort(middles, kind="stable")
        self._middles = middles[self.rows]

    def places(self, span: Span) -> tuple[int, int]:
        """The stretch of `rows` that `span` holds."""
        low, high = self._middles.searchsorted(np.array(span, self._middles.dtype)).tolist()
        return low, high

    def rows_in(self, span: Span) -> NDArray[np.intp]:
        return self.rows[slice(*self.places(span))]


def max_n_pooled(
    timeline: Timeline, spans: Iterable[Span], mined: Gallery, weights: Weights, top_n: int
) -> Iterator[NDArray[np.float32]]:
    """For each span, (top_n, mined) flattened: the highest similarities, in falling order, padded with 0."""

    @lru_cache(_CACHED_BLOCKS)
    def block(first: int) -> NDArray[np.uint16]:
        rows = timeline.rows[first : first + _BLOCK_GROUPS]
        return group_similarity(weighted(timeline.descriptors[rows], weights), mined)

    for span in spans:
        low, high = timeline.places(span)
        best = np.zeros((top_n, mined.size), np.uint16)
        for first in range(low - low % _BLOCK_GROUPS, high, _BLOCK_GROUPS):
            _keep_highest(block(first)[max(low - first, 0) : high - first], best)
        yield best.ravel() * np.float32(1 / UNIT)


@kernel()
def _keep_highest(similarities: NDArray[np.uint16], best: NDArray[np.uint16]) -> None:
    """Insert each row into `best`, whose columns are kept in falling order."""
    falling = np.empty(best.shape[1], np.uint16)
    for index in range(len(similarities)):
        for column in range(len(falling)):
            falling[column] = similarities[index, column]
        for rank in range(len(best)):
            for column in range(len(falling)):
                held, new = best[rank, column], falling[column]
                best[rank, column], falling[column] = max(held, new), min(held, new)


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
