"""Two vocabularies that turn a set of descriptors into a vector: k-means words, and a Gaussian mixture.

Each will `add` (n, `width`) descriptors to sums of its `size`, which add up over any split of the set, and
`normalise` the sums into the vector. That of an empty set is zero. Each descriptor counts as often as
its entry in `repeats` (n) says.
"""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from bench.core.jit import kernel
from bench.methods.method import Floats

_BATCH_ROWS = 512
"""Descriptors scored at once, so that their scores stay in the processor's cache."""
_ITERATIONS = 15
_SAMPLES_PER_GAUSSIAN = 20
_KMEANS_ITERATIONS = 4
_EM_ITERATIONS = 10
_VARIANCE_FLOOR = 0.01
_LEAST_LOG_ODDS = np.float32(np.log(1e-4))


@dataclass(frozen=True, eq=False)
class Words:
    """`centres` is (words, d). The vector is the histogram of the nearest words, with sum 1."""

    centres: Floats

    @property
    def size(self) -> int:
        return len(self.centres)

    @property
    def width(self) -> int:
        return int(self.centres.shape[1])

    @cached_property
    def _planes(self) -> Floats:
        """The nearest centre c has the largest x.c - |c|^2 / 2, which is one product with (x, 1)."""
        return np.vstack([self.centres.T, -np.square(self.centres).sum(axis=1) / 2])

    def nearest(self, descriptors: Floats) -> NDArray[np.intp]:
        """Each descriptor's word, by Euclidean distance."""
        words = np.empty(len(descriptors), np.intp)
        extended = np.ones((min(len(descriptors), _BATCH_ROWS), len(self._planes)), np.float32)
        for first in range(0, len(descriptors), _BATCH_ROWS):
            batch = descriptors[first : first + _BATCH_ROWS]
            extended[: len(batch), :-1] = batch
            words[first : first + _BATCH_ROWS] = (extended[: len(batch)] @ self._planes).argmax(axis=1)
        return words

    def add(self, descriptors: Floats, sums: Floats, repeats: Floats) -> None:
        sums += np.bincount(self.nearest(descriptors), repeats, self.size)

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


@dataclass(frozen=True, eq=False)
class Fisher:
    """PCA to unit variance, as (x - `centre`) @ `projection`, and a mixture of (gaussians, d) there.

    The Fisher vector (Perronnin et al. 2010) holds, for each diagonal Gaussian, the gradients by its mean
    and by its deviations. They are square-rooted with their sign and scaled to length 1.
    """

    centre: Floats
    projection: Floats
    weights: Floats
    means: Floats
    deviations: Floats

    @property
    def size(self) -> int:
        return 2 * self.means.size

    @property
    def width(self) -> int:
        return len(self.centre)

    @cached_property
    def _quadratic(self) -> Floats:
        """The log of weight times density is one product with (x, x^2, 1), up to a constant."""
        precisions = self.deviations**-2
        by_axis = np.log(self.deviations) + precisions * self.means**2 / 2
        constants = np.log(self.weights) - by_axis.sum(axis=1)
        return np.vstack([(precisions * self.means).T, -precisions.T / 2, constants])

    @cached_property
    def _gains(self) -> Floats:
        """What the Fisher information scales each sum by."""
        by_gaussian = (self.weights[:, None] * [1, 2]) ** -0.5
        return np.repeat(by_gaussian.ravel(), self.means.shape[1]).astype(np.float32)

    def add(self, descriptors: Floats, sums: Floats, repeats: Floats) -> None:
        unused = np.zeros(len(self.weights), np.float32)
        for first in range(0, len(descriptors), _BATCH_ROWS):
            batch = slice(first, first + _BATCH_ROWS)
            points = (descriptors[batch] - self.centre) @ self.projection
            self.add_points(points, repeats[batch], unused, sums.reshape(len(self.weights), 2, -1))

    def add_points(self, points: Floats, repeats: Floats, counts: Floats, moments: Floats) -> None:
        """Add posteriors to `counts`, and them times z and z^2 - 1 to `moments` (gaussians, 2, d)."""
        scores = np.hstack([points, points * points, np.ones((len(points), 1), np.float32)]) @ self._quadratic
        _add_moments(
            points, repeats, scores, scores.max(axis=1), self.means, self.deviations, counts, moments
        )

    def normalise(self, sums: NDArray[np.float64], out: Floats) -> None:
        _power_normalise(sums, self._gains, out)


def fit_fisher(sample: Floats, n_gaussians: int, pca_share: float, seed: int) -> Fisher:
    """PCA to `pca_share` of the dimensions, then EM from k-means. Few descriptors get fewer Gaussians."""
    if not len(sample):
        sample = np.zeros((1, sample.shape[1]), np.float32)
    centre = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
    centred = sample - centre
    variances, axes = np.linalg.eigh((centred.T @ centred / len(sample)).astype(np.float64))
    kept = slice(-max(round(pca_share * sample.shape[1]), 1), None)
    spread = np.sqrt(np.maximum(variances[kept], 1e-6 * variances[-1] + 1e-12)).astype(np.float32)
    projection = axes[:, kept].astype(np.float32) / spread
    points = centred @ projection
    n_gaussians = max(min(n_gaussians, len(sample) // _SAMPLES_PER_GAUSSIAN), 1)
    # Clustering before whitening keeps the weak axes, which are mostly noise, from setting the start.
    means = fit_words(points * spread, n_gaussians, seed, _KMEANS_ITERATIONS).centres / spread
    weights = np.full(n_gaussians, 1 / n_gaussians, np.float32)
    mixture = Fisher(centre, projection, weights, means, np.ones_like(means))
    for _ in range(_EM_ITERATIONS):
        mixture = _em_step(mixture, points)
    return mixture


def _em_step(mixture: Fisher, points: Floats) -> Fisher:
    # Each Gaussian starts with one imagined point of its own, so that none can die or collapse.
    counts = np.ones_like(mixture.weights)
    moments = np.zeros((len(counts), 2, points.shape[1]), np.float32)
    once = np.ones(_BATCH_ROWS, np.float32)
    for first in range(0, len(points), _BATCH_ROWS):
        mixture.add_points(points[first : first + _BATCH_ROWS], once, counts, moments)
    shift, excess = (moments / counts[:, None, None]).transpose(1, 0, 2)
    variances = mixture.deviations**2 * (1 + excess - shift**2)
    return replace(
        mixture,
        weights=counts / counts.sum(),
        means=mixture.means + mixture.deviations * shift,
        deviations=np.sqrt(np.maximum(variances, _VARIANCE_FLOOR)),
    )


@kernel(fastmath=True)
def _add_moments(
    points: Floats,
    repeats: Floats,
    scores: Floats,
    best: Floats,
    means: Floats,
    deviations: Floats,
    counts: Floats,
    out: Floats,
) -> None:
    """Only the few Gaussians within 1e-4 of a point's likeliest get a share of it."""
    likely, odds = np.empty(len(means) + 1, np.uint32), np.empty(len(means), np.float32)
    for row in range(len(points)):
        n_likely, least = np.uint32(0), best[row] + _LEAST_LOG_ODDS
        for gaussian in range(len(means)):
            likely[n_likely] = gaussian
            n_likely += np.uint32(scores[row, gaussian] >= least)
        total = np.float32(0)
        for index in range(n_likely):
            odds[index] = np.exp(scores[row, likely[index]] - best[row])
            total += odds[index]
        for index in range(n_likely):
            own, posterior = likely[index], odds[index] / total * repeats[row]
            counts[own] += posterior
            for axis in range(points.shape[1]):
                z = (points[row, axis] - means[own, axis]) / deviations[own, axis]
                out[own, 0, axis] += posterior * z
                out[own, 1, axis] += posterior * z * z - posterior


@kernel(fastmath=True)
def _power_normalise(sums: NDArray[np.float64], gains: Floats, out: Floats) -> None:
    squared_length = np.float32(0)
    for i in range(len(out)):
        out[i] = np.float32(sums[i]) * gains[i]
        squared_length += abs(out[i])
    if squared_length > 0:
        for i in range(len(out)):
            out[i] = np.copysign(np.sqrt(abs(out[i]) / squared_length), out[i])
