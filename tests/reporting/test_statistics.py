import pytest
from scipy import stats

from bench.reporting.comparison.statistics import t_interval, wilson_interval


def test_rounding_makes_no_spread():
    assert t_interval(30, [0.1 + 0.2, 0.3]) is None


def test_intervals_agree_with_scipy():
    values = [60, 75, 70, 95]
    assert t_interval(75, values) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    low, high = stats.binomtest(70, 80).proportion_ci(method="wilson")
    assert wilson_interval(87.5, 80) == pytest.approx((100 * low, 100 * high))
