"""Intervals and paired tests over independent units, such as subjects.

They are written out because importing `scipy.stats` takes longer than comparing hundreds of runs.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from statistics import NormalDist

import numpy as np

LEVEL = 0.05
_EXACT_UP_TO = 100
_DECIMALS = 9
"""Differences that agree to here are ties, whatever rounding did to them."""


def deviation(values: Sequence[float]) -> float | None:
    """The sample standard deviation, if there are at least two values."""
    if len(values) < 2:
        return None
    mean = math.fsum(values) / len(values)
    return math.sqrt(math.fsum((value - mean) ** 2 for value in values) / (len(values) - 1))


def t_interval(centre: float, values: Sequence[float]) -> tuple[float, float] | None:
    """Student's 95% interval about `centre`. Values that are all equal tell nothing of the spread."""
    from scipy.special import stdtrit

    if not round(spread := deviation(values) or 0, _DECIMALS):
        return None
    half = float(stdtrit(len(values) - 1, 1 - LEVEL / 2)) * spread / math.sqrt(len(values))
    return centre - half, centre + half


def wilson_interval(score: float, n_trials: int) -> tuple[float, float]:
    """Wilson's 95% interval of a success rate, in percent."""
    share, weight = score / 100, NormalDist().inv_cdf(1 - LEVEL / 2) ** 2 / n_trials
    centre = (share + weight / 2) / (1 + weight)
    half = math.sqrt(weight * share * (1 - share) + weight**2 / 4) / (1 + weight)
    return 100 * (centre - half), 100 * (centre + half)


def signed_rank_p(differences: Sequence[float]) -> float:
    """Wilcoxon's two-sided p-value. Zeros are dropped and ties share their rank.

    It is exact, ties included, for up to 100 differences and normal beyond. Where each unit is right or
    wrong, it is McNemar's test.
    """
    values = np.round(np.asarray(differences, dtype=np.float64), _DECIMALS)
    values = values[values != 0]
    _, group, sizes = np.unique(np.abs(values), return_inverse=True, return_counts=True)
    doubled_ranks = (2 * np.cumsum(sizes) - sizes + 1)[group]
    total, positive = int(doubled_ranks.sum()), int(doubled_ranks[values > 0].sum())
    smaller = min(positive, total - positive)
    if len(values) <= _EXACT_UP_TO:
        return min(1.0, 2 * _chance_of_at_most(smaller, tuple(sorted(doubled_ranks.tolist()))))
    return math.erfc(
        (total - 2 * smaller) / math.sqrt(2 * float(np.square(doubled_ranks, dtype=float).sum()))
    )


@lru_cache(maxsize=4096)
def _chance_of_at_most(limit: int, ranks: tuple[int, ...]) -> float:
    """The chance that the ranks which a fair coin picks add up to no more than `limit`."""
    ways = np.zeros(limit + 1)
    ways[0] = 1
    for rank in ranks:
        ways[rank:] += ways[:-rank].copy()
    return math.ldexp(float(ways.sum()), -len(ranks))


def holm(p_values: Sequence[float], n_tests: int) -> list[float]:
    """Holm's adjusted p-values, where these are some of a family of `n_tests`."""
    adjusted, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        highest = max(highest, (n_tests - rank) * p_values[place])
        adjusted[place] = min(1.0, highest)
    return adjusted


def units_needed(n_tests: int) -> int:
    """The fewest units with which a method that wins on every one is significant among `n_tests`."""
    return math.ceil(math.log2(2 * n_tests / LEVEL))
