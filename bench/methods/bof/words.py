"""The bag of words: each descriptor counts for its nearest k-means centre."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from bench.methods.bof.vocabulary import BATCH_ROWS, Vocabulary
from bench.methods.encoders.encoder import Floats

_ITERATIONS = 15


@dataclass(frozen=True, eq=False)
class Words(Vocabulary):
    """`centres` is (words, d). The vector is the histogram of words, with sum 1."""

    centres: Floats

    @property
    def size(self) -> int:
        return len(self.centres)

    @cached_property
    def _planes(self) -> Floats:
        """The nearest centre c has the largest x.c - |c|^2 / 2, which is one product with (x, 1)."""
        return np.vstack([self.centres.T, -np.square(self.centres).sum(axis=1) / 2])

    def nearest(self, descriptors: Floats) -> NDArray[np.intp]:
        """Each descriptor's word, by Euclidean distance."""
        words = np.empty(len(descriptors), np.intp)
        extended = np.ones((min(len(descriptors), BATCH_ROWS), len(self._planes)), np.float32)
        for first in range(0, len(descriptors), BATCH_ROWS):
            batch = descriptors[first : first + BATCH_ROWS]
            extended[: len(batch), :-1] = batch
            words[first : first + BATCH_ROWS] = (extended[: len(batch)] @ self._planes).argmax(axis=1)
        return words

    def add(self, descriptors: Floats, sums: Floats) -> None:
        sums += np.bincount(self.nearest(descriptors), minlength=self.size)

    def normalise(self, sums: NDArray[np.float64], out: Floats) -> None:
        out[:] = sums / max(sums.sum(), 1)


def fit_words(sample: Floats, n_words: int, seed: int, iterations: int = _ITERATIONS) -> Words:
    """k-means from random descriptors, with no more words than there are descriptors, and at least one."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning

    if not len(sample):
        return Words(np.zeros((1, sample.shape[1]), np.float32))
    clusters = KMeans(
        min(n_words, len(sample)), init="random", n_init=1, max_iter=iterations, random_state=seed
    )
    # Several threads would add up in an order that differs from run to run.
    with threadpool_limits(1, "openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Repeated descriptors only leave words unused.
        return Words(clusters.fit(sample).cluster_centers_.astype(np.float32))
