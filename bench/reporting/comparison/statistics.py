"""Spread and intervals over independent units, such as subjects.

They are written out because importing `scipy.stats` takes longer than comparing hundreds of runs.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist

LEVEL = 0.05
_DECIMALS = 9
"""Values that agree to here are equal, whatever rounding did to them."""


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
