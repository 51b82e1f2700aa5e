"""Each class as a centre with a spread, which tells both the likeliest class and how familiar a case is."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import exp
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax

from bench.core.errors import BenchError
from bench.methods.sec.enriched.layout import Floats, Indices
from bench.methods.sec.enriched.samples import Samples, group_weights, known_mean

ABSENT = -1e3
"""The margin of a class that had no training sample."""

_DEGREES_OF_FREEDOM = 4
_LEAST_SPREAD = 0.15
"""As a share of a cue's spread over all classes."""
_INDEPENDENT_CUES = 10
"""Cues repeat each other, so all of them together count as this many independent ones."""
_SURE = 0.7
_LEAST_TELLING = 0.02
_LEAST_DISTANCE = 0.1
"""Half of what a sample lies from the centre of its own distribution. Less comes only of too few samples."""
_FAR_QUANTILE, _HALVING, _LEAST_GAP = 0.9, 1.5, 0.25


@dataclass(frozen=True, eq=False)
class Opinion:
    """For each class, its log probability and how familiar the case is as one of that class."""

    log_chances: dict[str, float]
    familiarities: dict[str, float]

    @property
    def best(self) -> str:
        return max(self.log_chances, key=self.log_chances.__getitem__)

    def vouches_for(self, label: str) -> bool:
        """Whether it is sure enough of `label` to name what the chains do not."""
        return exp(self.log_chances[label]) * self.familiarities[label] >= _SURE


@dataclass(frozen=True, eq=False)
class Centroids:
    """Naive Bayes with Student's t, whose tails let no single wild cue decide. Unmeasured cues are left out.

    groups, weights   (cues,) each cue's group, and its share of the evidence
    centres, spreads  (classes, cues); NaN for a class without samples
    usual, far        the median and a high quantile of the distances of held-out samples from their class
    """

    groups: NDArray[np.str_]
    weights: Floats
    centres: Floats
    spreads: Floats
    usual: float = 0.0
    far: float = 0.0

    @classmethod
    def learned(cls, samples: Samples) -> Self:
        """A class's centre is drawn one standard error towards the mean of all, so chance differences go."""
        rows, mean = samples.rows, known_mean(samples.rows)
        overall = known_mean((rows - mean) ** 2)
        observed = rows[samples.is_original] if samples.is_original.sum() > 1 else rows
        used = known_mean((observed - known_mean(observed)) ** 2) > 1e-10
        members = [samples.labels == label for label in range(samples.n_classes)]
        offsets = np.array([known_mean(rows[own] - mean) for own in members])
        squares = (rows - mean - offsets[samples.labels]) ** 2
        within = known_mean(squares)
        floor = np.where(used, _LEAST_SPREAD**2 * overall, 1)
        counts = np.array([np.isfinite(rows[own & samples.is_original]).sum(axis=0) for own in members])
        variances = np.where(counts > 1, [known_mean(squares[own]) for own in members], within)
        counts = np.maximum(counts, 1)
        errors = np.sqrt((within + floor) * (1 / counts - 1 / counts.sum(axis=0)))
        centres = mean + np.sign(offsets) * np.maximum(abs(offsets) - errors, 0)
        centres[[not own.any() for own in members]] = np.nan
        spreads = np.sqrt((variances + within) / 2 + floor)
        return cls(samples.groups, group_weights(samples.groups, used), centres, spreads)

    @classmethod
    def calibrated(cls, samples: Samples, judged: NDArray[np.bool_]) -> Self:
        """`learned`, with the distances that the `judged` rows have when their fold is held out."""
        whole = cls.learned(samples)
        distances = np.full(len(samples.rows), np.nan)
        for training, held in samples.splits():
            distances[held] = cls.learned(training).distances(samples.rows[held], samples.labels[held])
        if not np.isfinite(known := distances[judged]).any():
            known = whole.distances(samples.rows[judged], samples.labels[judged])
        usual, far = np.nanquantile(known, [0.5, _FAR_QUANTILE]).tolist()
        usual = max(usual, _LEAST_DISTANCE)
        return replace(whole, usual=usual, far=max(far, (1 + _LEAST_GAP) * usual))

    def margins(self, rows: Floats) -> Floats:
        """Each class's log likelihood for `rows` (n, cues), as (n, classes)."""
        margins = np.full((len(rows), len(self.centres)), ABSENT)
        for label in np.flatnonzero(np.isfinite(self.centres).any(axis=1)).tolist():
            surprises = (_DEGREES_OF_FREEDOM + 1) / 2 * self._misfits(rows, label) + np.log(
                self.spreads[label]
            )
            margins[:, label] = -_INDEPENDENT_CUES * _weighted_mean(surprises, self.weights)
        return margins

    def distances(self, rows: Floats, labels: Indices | int) -> Floats:
        """How far each row lies from its one of `labels`: 0 at the centre, NaN for a class without one.

        The cues that set the class apart from the others weigh most. The rest are mostly noise.
        """
        distances = _weighted_mean(self._misfits(rows, labels), self._telling[labels])
        return np.where(np.isfinite(self.centres[labels]).any(axis=-1), distances, np.nan)

    def familiarity(self, distance: float) -> float:
        """1 up to the usual distance of a held-out sample from its class, and falling to 0 beyond it."""
        excess = max(distance - self.usual, 0) / (self.far - self.usual)
        return float(0.5 ** ((excess / _HALVING) ** 2))

    def opinion(self, row: Floats, margins: Floats, classes: NDArray[np.str_]) -> Opinion:
        """Of one `row` (1, cues), whose `margins` (1, classes) are log probabilities but for a constant."""
        names = classes.tolist()
        return Opinion(
            dict(zip(names, log_softmax(margins[0]).tolist(), strict=True)),
            {name: self.familiarity(self.distances(row, label).item()) for label, name in enumerate(names)},
        )

    def check(self, groups: NDArray[np.str_]) -> None:
        """Refuse cues other than those that were learned."""
        if not np.array_equal(groups, self.groups):
            raise BenchError(
                "the model was fitted by a version of sec-enriched with other cues. Fit it again."
            )

    def _misfits(self, rows: Floats, labels: Indices | int) -> Floats:
        return np.log1p(((rows - self.centres[labels]) / self.spreads[labels]) ** 2 / _DEGREES_OF_FREEDOM)

    @cached_property
    def _telling(self) -> Floats:
        """(classes, cues): the weights, times how badly the other classes' centres fit the class."""
        misfits = [known_mean(self._misfits(self.centres, label)) for label in range(len(self.centres))]
        return np.asarray(self.weights * (np.array(misfits) + _LEAST_TELLING))


def _weighted_mean(values: Floats, weights: Floats) -> Floats:
    """Over the cues that were measured."""
    weights = np.isfinite(values) * weights
    return np.asarray((np.nan_to_num(values) * weights).sum(axis=1) / weights.sum(axis=1).clip(1e-9))
