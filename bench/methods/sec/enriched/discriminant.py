"""A linear discriminant for many cues and few samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from bench.methods.sec.enriched.centroids import ABSENT
from bench.methods.sec.enriched.layout import Floats
from bench.methods.sec.enriched.samples import Samples, known_mean

_RIDGE = 3.0
_LEAST_SPREAD = 0.1
_MARGIN_DEVIATION = 2.0
"""The margins are scaled to this deviation, so that their weight in a vote does not hang on the ridge."""


@dataclass(frozen=True, eq=False)
class Discriminant:
    """Unlike naive Bayes, it counts cues that say the same only once.

    mean, low, high  (cues,) of the training rows: a missing cue counts as the mean, a wild one as the extreme
    weights, bias    (cues, classes) and (classes,)
    """

    mean: Floats
    low: Floats
    high: Floats
    weights: Floats
    bias: Floats

    @classmethod
    def learned(cls, samples: Samples, cue_weights: Floats) -> Self:
        """Fisher's discriminant with a ridge, which is weaker on the cues that weigh more."""
        mean, used = known_mean(samples.rows), cue_weights > 0
        whole = np.nan_to_num(samples.rows - mean)
        rows = whole[:, used]
        centres = np.array([known_mean(rows[samples.labels == label]) for label in range(samples.n_classes)])
        residuals = rows - centres[samples.labels]
        variances = residuals.var(axis=0) + _LEAST_SPREAD**2 * rows.var(axis=0)
        ridge = _RIDGE * variances / cue_weights[used] / np.mean(1 / cue_weights[used] if used.any() else 1)
        weights = np.zeros((len(mean), samples.n_classes))
        weights[used] = np.linalg.solve(residuals.T @ residuals / len(rows) + np.diag(ridge), centres.T)
        bias = -np.einsum("ij,ji->i", centres, weights[used]) / 2
        present = np.isin(range(samples.n_classes), samples.labels)
        scale = _MARGIN_DEVIATION / ((whole @ weights + bias)[:, present].std(axis=1).mean() or 1)
        bias = np.where(present, scale * bias, ABSENT)
        return cls(mean, whole.min(axis=0), whole.max(axis=0), scale * weights, bias)

    def centred(self, rows: Floats) -> Floats:
        """`rows` (n, cues) less the mean, complete, and within the range of the training rows."""
        return np.asarray(np.nan_to_num(rows - self.mean).clip(self.low, self.high))

    def margins(self, rows: Floats) -> Floats:
        """A score for each class, as (n, classes)."""
        return self.centred(rows) @ self.weights + self.bias
