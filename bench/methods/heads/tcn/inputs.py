"""Bringing vectors of any length and unit to the form that the network reads."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bench.methods.heads.tcn.sequences import Steps, Variation, mean_variance
from bench.methods.method import Floats

_MAX_OFFSET = 0.5
"""In deviations between the classes. A recording of a single action thus keeps much of what tells it."""


def principal_axes(sample: Floats, max_dimensions: int) -> Floats:
    """(dimensions, axes) for a `sample` (n, dimensions), which is overwritten. Empty if none is needed."""
    from sklearn.utils.extmath import randomized_svd

    if sample.shape[1] <= max_dimensions:
        return np.empty((0, 0), np.float32)
    sample -= sample.mean(axis=0)
    axes = randomized_svd(sample, max_dimensions, n_iter=2, random_state=0)[2]
    return np.ascontiguousarray(axes.T, np.float32)


class Normalisation(NamedTuple):
    """The `mean` and the one `scale` of the training vectors, and the most that a recording is centred by.

    A new person, light or camera shifts all the vectors of a recording alike. Removing the recording's own
    mean undoes that. But the mean of a recording with few actions also tells which they are, so its root
    mean square is limited to `max_offset`.
    """

    mean: Floats
    scale: float
    max_offset: float

    @classmethod
    def of(cls, sequences: Sequence[Steps], centre: bool) -> "Normalisation":
        variation = Variation.of(sequences)
        totals = [steps.vectors.sum(axis=0, dtype=np.float64) for steps in sequences]
        mean = np.sum(totals, axis=0) / sum(len(steps.vectors) for steps in sequences)
        scale = math.sqrt(sum(map(mean_variance, variation))) or 1.0
        max_offset = _MAX_OFFSET * math.sqrt(mean_variance(variation.between_classes)) if centre else 0.0
        return cls(mean.astype(np.float32), scale, max_offset)

    def applied(self, vectors: Floats) -> Floats:
        """The normalised copy of one sequence's `vectors` (steps, dimensions)."""
        offset = vectors.mean(axis=0, dtype=np.float64) - self.mean
        if (size := math.sqrt(np.square(offset).mean())) > self.max_offset:
            offset *= self.max_offset / size
        centre: Floats = (self.mean + offset).astype(np.float32)
        return np.asarray((vectors - centre) / self.scale, np.float32)
