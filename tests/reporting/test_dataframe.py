"""Results as pandas DataFrames."""

import io
import subprocess
import sys

import pandas as pd
import pytest

import bench
from tests.reporting import made


@pytest.fixture
def runs(tmp_path):
    return [
        made.run(tmp_path, "sec", [10, 8, 6]),
        made.run(tmp_path, "sec", [9, 7, 5], seed=1),
        made.run(tmp_path, "sec", [3, 2, 1], settings={"learning": "online"}),
        made.run(tmp_path, "=1+1", [5, 5, 5], outside=True),
    ]


def test_a_row_for_each_fold(runs):
    table = bench.to_dataframe(runs)
    assert list(table.columns[:5]) == ["method", "dataset", "protocol", "seed", "fold"]
    assert table.columns.is_unique
    assert table["accuracy"].tolist()[:6] == [100, 80, 60, 90, 70, 50]
    means = table.groupby("method")["accuracy"].mean().to_dict()
    assert means == {"sec": 75, "sec learning=online": 20, "=1+1": 50}
    assert table["parameter.learning"].dropna().tolist() == ["online"] * 3


def test_a_row_for_each_run_or_unit(runs):
    table = bench.to_dataframe(iter(runs), by="run").set_index("run")
    assert table["accuracy"].to_dict() == {run.id: run.metrics["accuracy"] for run in runs}
    assert table["cpu_s"].fillna(-1).tolist() == [13, 15, 13, -1]
    assert bench.to_dataframe(runs[0], by="unit")["unit"].tolist() == ["p-take0", "p-take1", "p-take2"]


def test_no_runs_give_an_empty_table_and_other_things_an_error(runs):
    assert bench.to_dataframe([])["method"].empty
    with pytest.raises(bench.BenchError, match="read_runs"):
        bench.to_dataframe("results")
    with pytest.raises(bench.BenchError, match="Choose from"):
        bench.to_dataframe(runs, by="seed")


def test_a_comparison_has_the_rows_of_its_csv(runs):
    comparison = bench.compare(runs, metrics=["accuracy"])
    table, written = comparison.to_dataframe(), pd.read_csv(io.StringIO(comparison.render("csv")))
    assert list(table.columns) == list(written.columns)
    assert dict(zip(table["method"], table["score"], strict=True))["=1+1"] == 50
    numbers = ["score", "sd_seeds", "ci_low", "p_holm"]
    pd.testing.assert_frame_equal(table[numbers], written[numbers], check_dtype=False, rtol=1e-5)


def test_pandas_is_not_imported_before_it_is_needed():
    code = "import sys, bench; bench.compare, bench.to_dataframe; assert 'pandas' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
