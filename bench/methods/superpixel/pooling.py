"""Max-N pooling: a window is described by how well its groups match each mined group."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from bench.core.jit import kernel
from bench.core.segment import Span
from bench.methods.method import Features
from bench.methods.superpixel.mining import Mined
from bench.methods.superpixel.similarity import Bins, Gallery, Weights, group_similarity, weighted
from bench.methods.windows import LabelledSpans
from bench.vision.groups.histograms import HISTOGRAM_BINS, UNIT

_BLOCK_GROUPS = 256
_CACHED_BLOCKS = 64


class Timeline:
    """A recording's groups in the order of their middle frames. A span holds those whose middle it holds."""

    def __init__(self, features: Features) -> None:
        start, stop = np.asarray(features.arrays["frames"]).T
        middles = (start + stop - 1) // 2
        self._arrays = features.arrays
        self.rows = np.argsort(middles, kind="stable")
        self.middles = middles[self.rows]

    @property
    def descriptors(self) -> NDArray[np.uint16]:
        """By row. They are looked up anew each time, so that the pages of a file do not stay resident."""
        return np.asarray(self._arrays["descriptors"])

    def places(self, span: Span) -> tuple[int, int]:
        """The stretch of `rows` that `span` holds."""
        low, high = self.middles.searchsorted(np.array(span, self.middles.dtype)).tolist()
        return low, high

    def rows_in(self, span: Span) -> NDArray[np.intp]:
        return self.rows[slice(*self.places(span))]


class Matches:
    """How well a timeline's groups match the mined ones. It is computed for a block of groups at a time.

    `match` gives (groups, at least `n_mined`) values up to UNIT for descriptors (groups, bins).
    """

    def __init__(
        self, timeline: Timeline, n_mined: int, match: Callable[[NDArray[np.uint16]], NDArray[np.uint16]]
    ) -> None:
        @lru_cache(_CACHED_BLOCKS)
        def block(first: int) -> NDArray[np.uint16]:
            return match(timeline.descriptors[timeline.rows[first : first + _BLOCK_GROUPS]])

        self._block, self._n_mined = block, n_mined

    def highest(self, low: int, weights: NDArray[np.float32], top_n: int) -> NDArray[np.float32]:
        """Max-N pooling of the groups from place `low` on, whose matches are multiplied by `weights`.

        The result is (top_n, mined), from 1 down to 0 in each column, and padded with 0.
        """
        best, high = np.zeros((top_n, self._n_mined), np.uint16), low + len(weights)
        for first in range(low - low % _BLOCK_GROUPS, high, _BLOCK_GROUPS):
            start = max(low, first)
            _keep_highest(self._block(first)[start - first : high - first], weights[start - low :], best)
        return best * np.float32(1 / UNIT)


def max_n_pooled(
    timeline: Timeline, spans: Iterable[Span], mined: Gallery, weights: Weights, top_n: int
) -> Iterator[NDArray[np.float32]]:
    """For each span, (top_n, mined) flattened: the highest similarities, in falling order, padded with 0."""
    matches = Matches(timeline, mined.size, lambda groups: group_similarity(weighted(groups, weights), mined))
    for span in spans:
        low, high = timeline.places(span)
        yield matches.highest(low, np.ones(high - low, np.float32), top_n).ravel()


@kernel()
def _keep_highest(
    matches: NDArray[np.uint16], weights: NDArray[np.float32], best: NDArray[np.uint16]
) -> None:
    """Insert each row, times its weight, into `best`, whose columns are kept in falling order."""
    falling = np.empty(best.shape[1], np.uint16)
    for index in range(len(matches)):
        weight = np.uint32(weights[index] * 2**16)
        for column in range(len(falling)):
            falling[column] = np.uint32(matches[index, column] * weight) >> 16
        for rank in range(len(best)):
            for column in range(len(falling)):
                held, new = best[rank, column], falling[column]
                best[rank, column], falling[column] = max(held, new), min(held, new)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The mined groups, the weights of Eq. 1 and the N of Max-N pooling."""

    bins: ClassVar[Bins] = HISTOGRAM_BINS

    mined: Mined
    weights: Weights
    top_n: int

    @cached_property
    def _gallery(self) -> Gallery:
        return Gallery(self._weighted(self.mined.descriptors))

    def _weighted(self, descriptors: NDArray[np.uint16]) -> NDArray[np.uint16]:
        return weighted(descriptors, self.weights, self.bins)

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
        gallery = Gallery(self._weighted(self.mined.descriptors[chosen]))
        return gallery.similarity(self._weighted(descriptors)) / np.float64(UNIT)

    def best_matches(self, descriptors: NDArray[np.uint16], chosen: NDArray[np.intp]) -> NDArray[np.intp]:
        """For each of the `chosen` mined groups, the row of `descriptors` that pooling values most."""
        return np.asarray(self.similarity(descriptors, chosen).argmax(axis=0))
