import csv
import io
import json
import math
from dataclasses import replace
from pathlib import Path

import pytest

from bench import BenchError, Metric, Segment, compare, write_report
from bench.evaluation.recorder import record_predictions
from bench.evaluation.rescoring import with_metrics
from bench.io.annotations.writing import write_segments
from bench.metrics.builtin import METRICS
from tests.cli.test_comparing import bench
from tests.reporting import made

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "boundary_error.py"
SPEC = f"{EXAMPLE}:BOUNDARY_ERROR"


def late(results, name, delays):
    """A run in which every action of subject i starts `delays[i]` frames late."""
    data = made.dataset(n_subjects=len(delays), task="segment")
    predicted = {
        key: [replace(s, start=s.start + delay) for s in truth]
        for (key, truth), delay in zip(data.truth.items(), delays, strict=True)
    }
    return record_predictions(name, data, data.protocols["segment"], predicted, results)


def test_the_example_is_ranked_and_tested_on_finished_runs(tmp_path):
    run = late(tmp_path, "near", [0, 1] * 4)
    late(tmp_path, "far", [3, 4] * 4)
    record = (run.folder / "run.json").read_bytes()
    output = bench("compare", "--results", tmp_path, "--metric", SPEC, "--format", "csv").stdout
    near, far = csv.DictReader(io.StringIO(output))
    assert (near["method"], near["score"], near["n_units"], near["unit"]) == ("near", "0.5", "8", "subject")
    assert (far["score"], far["difference"], far["verdict"]) == ("3.5", "3", "worse")
    assert float(far["ci_high"]) == pytest.approx(3.5 + 2.3646 * math.sqrt(2 / 7 / 8), abs=1e-3)
    assert (run.folder / "run.json").read_bytes() == record


def test_tables_and_the_report_give_its_title_and_unit(tmp_path):
    compared = compare([made.run(tmp_path, "a", [9, 7], made.dataset("d", 2, "segment"))], metrics=[SPEC])
    page = write_report(compared, results=tmp_path, mlflow=False).read_text("utf-8")
    for text in (page, compared.render("latex")):
        assert "Boundary error in frames" in text
        assert "Lower is better for Boundary error" in text


def test_score_adds_it_to_the_built_in_ones(tmp_path):
    write_segments(tmp_path / "truth.csv", {"a": [Segment(2, 10, "cut")]})
    write_segments(tmp_path / "guess.csv", {"a": [Segment(5, 10, "cut")]})
    options = "--convention", "pooled", "--json", "--metric", SPEC
    scores = json.loads(bench("score", tmp_path / "truth.csv", tmp_path / "guess.csv", *options).stdout)
    assert (scores["metrics"]["accuracy"], scores["metrics"]["boundary_error"]) == (70, 3)


@pytest.mark.parametrize("named", [True, False])
def test_rescoring_gives_what_the_run_recorded(tmp_path, named):
    run = made.run(tmp_path, "a", [9, 7, 4], made.dataset(n_subjects=3, task="segment", named=named))
    blank = {"folds": {name: {} for name in run.folds}, "units": {name: {} for name in run.units}}
    assert with_metrics(run.model_copy(update={"metrics": {}, **blank}), METRICS) == run


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (Metric("accuracy", "Mine", lambda data: 1), "already a metric called 'accuracy'"),
        (Metric("mine", "Mine", lambda data: 101), "metric 'mine': it gave 101.*other limits"),
        (Metric("mine", "Mine", lambda data: math.nan), "it gave nan"),
        (Metric("mine", "Mine", lambda data: 1 / 0), r"ZeroDivisionError.*test_own_metric\.py, line"),
        (f"{EXAMPLE}:mean_distance", "Its metrics are: BOUNDARY_ERROR"),
        (SPEC, "These runs have no metric 'boundary_error'"),
    ],
)
def test_mistakes_are_named(tmp_path, wrong, message):
    with pytest.raises(BenchError, match=message):
        compare([made.run(tmp_path, "a", [9, 7])], metrics=[wrong])


@pytest.mark.parametrize(("dataset", "shown"), [("ace", True), ("kitchen", False)])
def test_ace_shows_its_own_score(tmp_path, dataset, shown):
    [table] = compare([made.run(tmp_path, "a", [9, 7], made.dataset(dataset, 2, "segment"))]).overview()
    assert ("Class-mean F" in table.header) == shown


def test_the_docs_hold_the_example_and_every_built_in_metric():
    page = (ROOT / "docs" / "metrics.md").read_text("utf-8")
    assert f"```python\n{EXAMPLE.read_text()}```" in page
    assert [m.name for m in METRICS if f"`{m.name}`" not in page] == []
