import math

import numpy as np
import pytest
from scipy import stats

import bench
from bench.reporting.comparison.significance import Design, Sample, p_behind_the_best, paired_tests
from tests.reporting.simulated_tables import WORLDS, World, share_of_false_tables, verdicts


def sample(scores, folds=None, **more):
    return Sample(np.mean(scores), dict(enumerate(scores)), dict(enumerate(folds or scores)), **more)


def against(first, second, step=1.0, higher_is_better=True):
    samples = {"first": first, "second": second}
    design = Design(1.25, step)
    return paired_tests(samples, "first", design, picked=True, higher_is_better=higher_is_better)["second"]


def test_two_methods_get_the_documented_formula():
    first, second = [90, 85, 95, 80, 88], [70, 72, 71, 69, 60]
    differences = np.subtract(second, first)
    t = differences.mean() / math.sqrt(differences.var(ddof=1) * (1 / 5 + 1 / 4 * 4 / 3))
    p = pytest.approx(2 * stats.t.cdf(t, 4))
    assert against(sample(first), sample(second)) == (pytest.approx(-19.2), p, p, "worse")
    assert against(sample(first), sample(second), higher_is_better=False).verdict == "better"


def test_equal_differences_are_no_certainty():
    assert against(sample([75] * 4), sample([50] * 4), step=25).verdict == "unclear"
    assert against(sample([87.5] * 4), sample([12.5] * 4), step=6.25).verdict == "worse"
    assert [against(sample([5] * n), sample([2] * n), step=0).verdict for n in (4, 8)] == ["unclear", "worse"]
    assert against(sample([50] * 4), sample([50] * 4)) == (0, 1, 1, "unclear")
    assert against(sample([0.3] * 4), sample([0.1 + 0.2] * 4), step=0) == (0, None, None, "too few")


def test_without_shared_units_there_is_no_test():
    assert against(Sample(9, {"a": 9}, {"1": 9}), Sample(1, {"b": 1}, {"2": 1})) == (
        None,
        None,
        None,
        "too few",
    )


def test_folds_and_seeds_that_disagree_count():
    first, second = [90] * 12, [89, 88, 90, 89, 88, 90, 70, 71, 69, 70, 71, 69]
    assert against(sample(first), sample(second)).verdict == "worse"
    assert against(sample(first, [90, 90]), sample(second, [89, 70])).verdict == "unclear"
    assert against(sample(first, seed_variance=100), sample(second)).verdict == "unclear"


def test_no_verdict_contradicts_the_scores():
    found = against(sample([90] * 5, [90]), Sample(95, dict(enumerate([50, 51, 49, 52, 50])), {0: 95}))
    assert (found.adjusted_p < 0.05, found.verdict) == (True, "unclear")


@pytest.mark.parametrize(("t", "freedom", "n_methods"), [(2.5, 4, 2), (4, 4, 6), (3, 20, 19), (2.5, 500, 10)])
def test_the_correction_for_picking_the_best_agrees_with_chance(t, freedom, n_methods):
    rng = np.random.default_rng(0)
    means = rng.normal(size=(40_000, n_methods))
    gaps = (means.max(axis=1, keepdims=True) - means) / np.sqrt(
        2 * rng.chisquare(freedom, means.shape) / freedom
    )
    assert p_behind_the_best(t, freedom, n_methods) == pytest.approx(np.mean(gaps[gaps > 0] > t), rel=0.06)


@pytest.mark.parametrize("world", WORLDS)
def test_equal_methods_seldom_get_a_verdict(world):
    """tests/benchmarks/verdicts.py does this with many more tables."""
    rng = np.random.default_rng(0)
    shapes = [(2, 2, 1), (3, 5, 1), (4, 2, 1), (5, 19, 1), (6, 3, 3), (10, 2, 1), (25, 5, 1)]
    shares = [share_of_false_tables(WORLDS[world], rng, 12, n, [0] * k, n_columns=c) for n, k, c in shapes]
    assert np.mean(shares) <= 6


def test_a_large_gap_is_found_with_five_subjects():
    rng = np.random.default_rng(0)
    tables = [verdicts(World(accuracy=0.9), rng, 5, [0, 0.6, 0.3, 0.3]) for _ in range(50)]
    assert np.mean([(1, 0, "worse") in table for table in tables]) > 0.9


def test_the_baselines_are_worse_than_sec_on_tabletop(tmp_path):
    options = {"results": tmp_path, "jobs": 1, "figures": False, "mlflow": False}
    data = bench.open_dataset("tabletop", {"repeats": 1, "chains": 0, "clutter": 0})  # It is quick to stage.
    bench.run_grid(["majority", "shortcut", "sec"], [data], **options)
    for against in (None, "sec"):
        table = (
            bench.compare(results=tmp_path, metrics=["accuracy"], against=against)
            .to_dataframe()
            .set_index("method")
        )
        assert (
            table.loc[["majority", "shortcut"], ["against", "verdict"]].values.tolist()
            == [["sec", "worse"]] * 2
        )
