"""Training crops at another pace and under noise, as a person who was never seen might give them.

Features are often learned on the training recordings, and are then far cleaner there than on any other. A
network that meets only clean features trusts each step, and never learns to use its context.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.methods.heads.tcn.sequences import Steps, Variation, mean_variance
from bench.methods.method import Floats

_DRAWS = 2048
_OWN_SHARE, _CLASS_SHARE, _WHITE_SHARE = 0.32, 0.12, 0.33
"""The variances of the noise's three parts, as `Augmenter` lists them, in units of that between classes."""
_RECORDING_WEIGHT = 0.5


class Batch(NamedTuple):
    """Crops, padded to one length.

    vectors   (crops, steps, dimensions)
    targets   (crops, steps, classes): parallel actions share a step, and an unlabelled step has all zeros
    present   (crops, steps): 1, or 0 for padding
    """

    vectors: Floats
    targets: Floats
    present: Floats


class Augmenter:
    """Draws altered crops from `sequences`.

    The noise has three parts. One varies as the training vectors vary within their class, and no less
    than they do. One points towards other classes. One is white. Each is drawn once for the crop, once for
    each run and once for each step, because real errors last. Every crop has its own strength, from none to
    twice `noise`.
    """

    def __init__(
        self, sequences: Sequence[Steps], noise: float, stretch: float, random: np.random.Generator
    ) -> None:
        self._sequences, self._noise, self._stretch, self._random = sequences, noise, stretch, random
        variation = Variation.of(sequences)
        signal, *nuisances = map(mean_variance, variation)
        own = 2 * _OWN_SHARE * max(signal / (sum(nuisances) or 1.0), 1.0)
        white = _WHITE_SHARE * signal * np.eye(len(variation.within_runs))
        shared = _CLASS_SHARE * variation.between_classes + white
        self._lasting = self._draws(own * variation.between_runs + shared)
        self._brief = self._draws(own * variation.within_runs + shared)
        self._variance = float(self._lasting.var() + self._brief.var())

    def batch(self, n_crops: int, crop_steps: int) -> Batch:
        """Crops of at most `crop_steps`. A sequence is chosen as often as the crops that it would fill."""
        sizes = np.maximum([len(steps.vectors) for steps in self._sequences], crop_steps)
        chosen = self._random.choice(len(sizes), n_crops, p=sizes / sizes.sum())
        crops = [self._crop(self._sequences[index], crop_steps) for index in chosen]
        longest = max(len(vectors) for vectors, _ in crops)
        widths = [crops[0][0].shape[1:], crops[0][1].shape[1:], ()]
        batch = Batch(*(np.zeros((n_crops, longest, *width), np.float32) for width in widths))
        for row, (vectors, members) in enumerate(crops):
            batch.vectors[row, : len(vectors)] = vectors
            batch.targets[row, : len(vectors)] = members / np.maximum(members.sum(axis=1, keepdims=True), 1)
            batch.present[row, : len(vectors)] = 1
        return batch

    def _crop(self, steps: Steps, crop_steps: int) -> tuple[Floats, NDArray[np.bool_]]:
        places = self._places(steps, crop_steps)
        runs = steps.run_of_step[places] - steps.run_of_step[places[0]]
        lasting = self._lasting[self._random.integers(_DRAWS, size=runs[-1] + 2)]
        noise = self._brief[self._random.integers(_DRAWS, size=len(places))]
        noise += (lasting[:-1] + _RECORDING_WEIGHT * lasting[-1])[runs]
        strength = self._random.uniform(0, 2 * self._noise)
        # The sum keeps its variance: on new recordings, learned features get weaker and not larger.
        vectors = (steps.vectors[places] + strength * noise) / math.sqrt(1 + strength**2 * self._variance)
        return np.asarray(vectors, np.float32), steps.members[places]

    def _places(self, steps: Steps, crop_steps: int) -> NDArray[np.intp]:
        """The steps that a crop shows. It has a pace of its own, and so has each run in it."""
        n_steps, half = len(steps.vectors), crop_steps // 2
        middle = int(self._random.integers(n_steps))
        near = np.arange(max(middle - 2 * crop_steps, 0), min(middle + 2 * crop_steps, n_steps))
        runs = steps.run_of_step[near] - steps.run_of_step[near[0]]
        slowness = self._random.uniform(-self._stretch, self._stretch, runs[-1] + 2)
        ends = np.cumsum(np.exp(slowness[runs] + slowness[-1]))
        places = near[np.searchsorted(ends, np.arange(self._random.random() * min(ends[-1], 1), ends[-1]))]
        first = max(min(int(np.searchsorted(places, middle)) - half, len(places) - crop_steps), 0)
        return np.asarray(places[first : first + crop_steps], np.intp)

    def _draws(self, covariance: NDArray[np.float64]) -> Floats:
        """(draws, dimensions) of Gaussian noise. Picking from these is much faster than drawing anew."""
        variances, axes = np.linalg.eigh(covariance)
        white = self._random.standard_normal((_DRAWS, len(covariance)))
        return np.asarray(white @ (axes * np.sqrt(np.maximum(variances, 0))).T, np.float32)
