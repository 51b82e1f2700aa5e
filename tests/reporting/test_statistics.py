from itertools import product

import numpy as np
import pytest
from scipy import stats

from bench.reporting.comparison.statistics import (
    holm,
    signed_rank_p,
    t_interval,
    units_needed,
    wilson_interval,
)


@pytest.mark.parametrize("seed", range(8))
def test_signed_ranks_agree_with_every_flip_of_the_signs(seed):
    differences = np.random.default_rng(seed).integers(-3, 5, 10) / 10
    kept = differences[differences != 0]
    ranks = stats.rankdata(abs(kept))
    sums = abs(np.array(list(product((-1, 1), repeat=len(kept)))) @ ranks)
    assert signed_rank_p(differences) == pytest.approx(np.mean(sums >= abs(np.sign(kept) @ ranks)))


@pytest.mark.parametrize(("size", "method"), [(40, "exact"), (300, "asymptotic")])
def test_signed_ranks_agree_with_scipy(size, method):
    differences = np.random.default_rng(0).normal(0.2, 1, size)
    assert signed_rank_p(differences) == pytest.approx(stats.wilcoxon(differences, method=method).pvalue)


def test_right_or_wrong_units_give_mcnemars_test():
    assert signed_rank_p([100] * 9 + [-100] * 2 + [0] * 30) == pytest.approx(stats.binomtest(2, 11).pvalue)


def test_rounding_makes_no_differences():
    assert signed_rank_p([0.1 + 0.2 - 0.3] * 20) == 1
    assert t_interval(30, [0.1 + 0.2, 0.3]) is None


def test_holm():
    assert holm([0.04, 0.01, 0.03], 3) == pytest.approx([0.06, 0.03, 0.06])
    assert holm([0.3, 0.01], 6) == pytest.approx([1, 0.06])


@pytest.mark.parametrize("n_tests", [1, 3, 10, 190])
def test_the_units_needed_are_the_fewest_that_can_be_significant(n_tests):
    needed = units_needed(n_tests)
    assert n_tests * signed_rank_p([1] * needed) <= 0.05 < n_tests * signed_rank_p([1] * (needed - 1))


def test_intervals_agree_with_scipy():
    values = [60, 75, 70, 95]
    assert t_interval(75, values) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    low, high = stats.binomtest(70, 80).proportion_ci(method="wilson")
    assert wilson_interval(87.5, 80) == pytest.approx((100 * low, 100 * high))
