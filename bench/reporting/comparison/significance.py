"""Paired tests of several methods against one, as docs/significance.md defines them.

tests/benchmarks/verdicts.py measures how often they err, and how often they find a true difference.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.reporting.comparison.statistics import LEVEL

TEST = "corrected-t"
"""The name under which the CSV format keeps this test's verdicts."""

Verdict = Literal["better", "worse", "unclear", "too few"]
_Array = NDArray[np.float64]

_ENOUGH_FREEDOM = 20
"""A pair of methods borrows degrees of freedom from the other pairs until it has this many."""
_NO_VARIANCE = 1e-18
_GAPS = np.arange(0.025, 12, 0.05)
"""Differences between two methods, in true standard errors, over which `_chance_of_leading` sums."""


@dataclass(frozen=True)
class Sample:
    """One method's `score`, and its scores by unit and by fold, each a mean over its seeds.

    `seed_variance` is the variance that the choice of seeds gives to `score`, or 0 with one seed.
    """

    score: float
    units: Mapping[str, float]
    folds: Mapping[str, float]
    seed_variance: float = 0.0


class Design(NamedTuple):
    """What the tests need to know of the protocol.

    tested_per_trained  the recordings that are tested in all, over those that one fold trains on
    step                how much one test item changes a unit's score, or 0 if that is not known
    """

    tested_per_trained: float
    step: float


class Difference(NamedTuple):
    """A method less the reference, as a mean over the units. Where no test can be made, there is no p."""

    mean: float | None
    p: float | None
    adjusted_p: float | None
    verdict: Verdict


class _Statistic(NamedTuple):
    t: float
    freedom: float

    @property
    def p(self) -> float:
        from scipy.special import stdtr

        return 2 * float(stdtr(self.freedom, -abs(self.t)))


def paired_tests(
    samples: Mapping[str, Sample], reference: str, design: Design, *, picked: bool, higher_is_better: bool
) -> dict[str, Difference]:
    """Each other method against `reference`, which was `picked` for its score or else named beforehand."""
    units = _shared([sample.units for sample in samples.values()])
    place = list(samples).index(reference)
    statistics = _statistics(samples, reference, units, design) if units.shape[1] > 1 else {}
    adjusted = _holm(statistics, len(samples) - 1, picked)
    differences = {}
    for (method, sample), by_unit in zip(samples.items(), units - units[place], strict=True):
        if method == reference:
            continue
        mean = round(float(by_unit.mean()), 9) if by_unit.size else None
        if mean is None or method not in statistics:
            differences[method] = Difference(mean, None, None, "too few")
            continue
        # Units count equally in the test, but not always in the score. The two must agree.
        decided = adjusted[method] <= LEVEL and mean * (sample.score - samples[reference].score) > 0
        side: Verdict = "better" if (mean > 0) == higher_is_better else "worse"
        differences[method] = Difference(
            mean, statistics[method].p, adjusted[method], side if decided else "unclear"
        )
    return differences


def holds_among(adjusted_p: float, n_columns: int) -> bool:
    """Whether a verdict still holds in a table that tests `n_columns` columns of scores (Bonferroni)."""
    return adjusted_p * n_columns <= LEVEL


def _shared(scores: Sequence[Mapping[str, float]]) -> _Array:
    """The scores of the units or folds that every method has, as (methods, units or folds)."""
    names = [name for name in scores[0] if all(name in own for own in scores)]
    return np.array([[own[name] for name in names] for own in scores], dtype=np.float64)


def _statistics(
    samples: Mapping[str, Sample], reference: str, units: _Array, design: Design
) -> dict[str, _Statistic]:
    """Nadeau and Bengio's corrected t for each method whose difference has a variance."""
    place, n_units = list(samples).index(reference), units.shape[1]
    variances, freedom = _moderated_variances(units, place)
    means = (units - units[place]).mean(axis=1)
    # Equal differences on a few items are often luck, so at least one unit is taken to differ by one item.
    # Where an item's worth is not known, such a difference is itself the largest that it can be.
    steps = design.step or np.where(variances > _NO_VARIANCE, 0.0, means)
    of_testing = np.maximum(variances, np.square(steps) / n_units) / n_units
    folds = _shared([sample.folds for sample in samples.values()])
    n_folds = folds.shape[1]
    of_folds = _moderated_variances(folds, place)[0] / n_folds if n_folds > 1 else np.zeros(len(units))
    of_seeds = np.array([sample.seed_variance for sample in samples.values()])
    of_sharing = design.tested_per_trained * _mutual_training(n_units) * of_testing
    of_training = np.max([of_sharing, of_folds, of_seeds + of_seeds[place]], axis=0)
    return {
        method: _Statistic(float(mean) / math.sqrt(variance), freedom)
        for method, mean, variance in zip(samples, means, of_testing + of_training, strict=True)
        if method != reference and variance > _NO_VARIANCE
    }


def _mutual_training(n_units: int) -> float:
    """What Nadeau and Bengio's term lacks if two subjects who train each other's model share luck.

    The variance of the mean is then 2 (n - 1) / (n - 2) times the usual estimate.
    """
    n_units = max(n_units, 3)
    return (n_units - 1) / (n_units - 2)


def _moderated_variances(units: _Array, place: int) -> tuple[_Array, float]:
    """The variance of each method's differences from the one at `place`, and their degrees of freedom.

    Among many pairs, a few units give some a small variance by luck. So a variance below the mean of all
    pairs is drawn towards that mean, whose degrees of freedom are Huynh and Feldt's.
    """
    own, freedom = (units - units[place]).var(axis=1, ddof=1), units.shape[1] - 1
    covariance = np.cov(units - units.mean(axis=0))
    if (total := float(np.trace(covariance))) <= _NO_VARIANCE:
        return own, freedom
    of_all_pairs = 2 * total / (len(units) - 1)
    borrowed = max(min(freedom * _independent_pairs(covariance, freedom), _ENOUGH_FREEDOM) - freedom, 0)
    moderated = (freedom * own + borrowed * of_all_pairs) / (freedom + borrowed)
    return np.maximum(own, moderated), freedom + borrowed


def _independent_pairs(covariance: _Array, freedom: int) -> float:
    """How many independent differences the methods are worth: their number less one, times epsilon."""
    greenhouse_geisser = float(np.trace(covariance) ** 2 / np.square(covariance).sum())
    if freedom < 3:  # The less biased estimate is then too unsteady.
        return greenhouse_geisser
    estimate = ((freedom + 1) * greenhouse_geisser - 2) / max(freedom - greenhouse_geisser, _NO_VARIANCE)
    return min(estimate, len(covariance) - 1)


def _holm(statistics: Mapping[str, _Statistic], n_tests: int, picked: bool) -> dict[str, float]:
    """Holm's adjusted p-values. Each p is first made conditional on the lead of a `picked` reference."""
    adjusted, highest = {}, 0.0
    for rank, method in enumerate(sorted(statistics, key=lambda method: -abs(statistics[method].t))):
        if highest < 1:
            n_left, statistic = n_tests - rank, statistics[method]
            p = p_behind_the_best(*statistic, n_left + 1) if picked else statistic.p
            highest = min(max(highest, n_left * p), 1.0)
        adjusted[method] = highest
    return adjusted


def p_behind_the_best(t: float, freedom: float, n_methods: int) -> float:
    """The chance that a given method is `t` or more behind the best of `n_methods` equal ones.

    For two methods it is Student's two-sided p. For more, it is at most `n_methods / 2` times that.
    """
    from scipy.special import chdtr

    p = _Statistic(t, freedom).p
    # How likely each true gap is, among the outcomes whose estimated variance lets t be reached.
    weights = np.exp(-(_GAPS**2) / 2) * chdtr(freedom, freedom * _GAPS**2 / max(t**2, _NO_VARIANCE))
    leads = np.average(_chance_of_leading(n_methods), weights=weights) if weights.any() else 1.0
    return min(p * float(leads) * n_methods / 2, 1.0)


@cache
def _chance_of_leading(n_methods: int) -> _Array:
    """For each of `_GAPS` between two methods, the chance that the better one also beats all the others."""
    from scipy.special import ndtr

    middles = np.arange(-6, 6.1, 0.25)
    beats_all = ndtr((_GAPS[:, None] + middles) / math.sqrt(2)) ** (n_methods - 2)
    return np.asarray(np.average(beats_all, axis=1, weights=np.exp(-(middles**2) / 2)))
