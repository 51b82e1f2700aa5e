import re
from collections import Counter
from dataclasses import replace

import pytest

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.protocols.protocol import Fold
from bench.reporting.comparison.comparison import compare
from bench.reporting.figures.cost import draw_cost
from bench.reporting.figures.saving import add_figures
from bench.reporting.figures.timelines import draw_timelines, placed
from bench.reporting.html.report import write_report
from bench.reporting.mistakes import worst_errors, wrong_segments
from tests.reporting import made

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")


def test_parallel_actions_get_lanes_and_others_the_whole_band():
    spans = {"a": (0, 10, "2"), "b": (5, 30, "1"), "c": (12, 20, "2"), "d": (30, 40, "1")}
    segments = [Segment(start, stop, label, hand=hand) for label, (start, stop, hand) in spans.items()]
    lanes = {segment.label: (lane, n_lanes) for segment, lane, n_lanes in placed(segments)}
    assert lanes == {"a": (1, 2), "b": (0, 2), "c": (1, 2), "d": (0, 1)}


def test_timelines_run_from_the_best_to_the_worst_with_labels_as_text(tmp_path, monkeypatch):
    data = made.dataset(n_subjects=5, task="segment", labels=("_a", r"$\frac$"))
    run = made.run(tmp_path, r"$\x$", [5, 10, 1, 7, 3], data)
    monkeypatch.setattr("bench.reporting.figures.timelines._MOST_RECORDINGS", 3)
    figure = draw_timelines(run)
    assert [label.get_text().split()[:2] for label in figure.axes[0].get_yticklabels()] == [
        ["take1", "100%"],
        ["take0", "50%"],
        ["take2", "10%"],
    ]
    assert [text.get_text() for text in figure.legends[0].get_texts()] == [r"$\frac$", "_a"]
    add_figures(run)
    assert [path.name for path in run.figures()] == ["confusion.png", "timelines.png"]


def test_a_hand_that_the_truth_labels_apart_keeps_its_lane():
    segments = [Segment(0, 10, "a", hand="right"), Segment(20, 30, "b", hand="left")]
    lanes = {segment.label: (lane, n_lanes) for segment, lane, n_lanes in placed(segments, ("left", "right"))}
    assert lanes == {"a": (1, 2), "b": (0, 2)}


def test_the_surest_mistake_of_each_confusion_comes_first(tmp_path):
    run = made.run(tmp_path, "a", [10, 6], made.dataset(n_subjects=2, labels=("cut", "stir", "cut", "pour")))
    [confusions] = worst_errors(run, run.truth(), run.predictions())
    assert confusions.rows[0] == ["cut", "pour", "1", "10.0"]
    run = made.run(tmp_path, "a", [7, 7])
    wrong = wrong_segments(run, run.truth(), run.predictions())
    assert [(each.true_label, each.answer.score) for each in wrong] == 2 * [("stir", 9), ("cut", 8)] + 2 * [
        ("stir", 7)
    ]
    run = made.run(tmp_path, "a", [10, 10])
    assert worst_errors(run, run.truth(), run.predictions()) == []


def test_predictions_from_elsewhere_have_no_cost(tmp_path):
    [column] = compare([made.run(tmp_path, "a", [9, 7], outside=True)]).columns
    assert draw_cost(column, column.metrics[0]) is None


def test_pictures_are_shared_out_with_the_best_method_first(tmp_path):
    for name, right in (("best", [5, 5]), ("second", [4, 4]), ("third", [0, 0])):
        made.run(tmp_path, name, right)
    page = write_report(pictures=10, results=tmp_path, mlflow=False).read_text("utf-8")
    pictured = re.findall(r'<template data-run="[\d-]+(\w+)', page)
    assert Counter(pictured) == {"best": 8, "second": 2}
    assert "The frames are not shown. The data kitchen was not found" in page
    assert "<template" not in write_report(pictures=0, results=tmp_path, mlflow=False).read_text("utf-8")
    for wrong in ({"pictures": -1}, {"pictures": 10**6}, {"minutes": float("nan")}):
        with pytest.raises(BenchError, match="Give"):
            write_report(results=tmp_path, mlflow=False, **wrong)


def test_runs_of_one_column_may_call_their_folds_differently(tmp_path):
    data = made.dataset(n_subjects=2, task="segment")
    for name in ("a", "b"):
        folds = tuple(Fold(f"{name}{number}", ("take0",), ("take1",)) for number in range(2))
        protocols = {"segment": replace(data.protocols["segment"], folds=folds)}
        made.run(tmp_path, name, [9, 7], replace(data, protocols=protocols), outside=True)
    page = write_report(pictures=0, results=tmp_path, mlflow=False).read_text("utf-8")
    assert (page.count("<section"), page.count('"count": 6')) == (1, 2)


def test_stored_pictures_stop_when_the_page_is_full(tmp_path, monkeypatch):
    monkeypatch.setattr("bench.reporting.html.run_figures._MOST_BYTES", 150)
    for name, right in (("best", [9, 9]), ("second", [4, 4])):
        (made.run(tmp_path, name, right).folder / "figures" / "models.png").write_bytes(bytes(100))
    page = write_report(pictures=0, results=tmp_path, mlflow=False).read_text("utf-8")
    assert page.count('alt="The learned model chains"') == 1
    assert re.search(r"the page is full, so open \S+second", page)


@pytest.mark.shared_cache
def test_the_page_is_logged_to_mlflow(tmp_path):
    made.run(tmp_path, "a", [9, 7], outside=True)
    path = write_report(results=tmp_path)
    [logged] = (tmp_path / "mlartifacts").rglob("report.html")
    assert logged.read_bytes() == path.read_bytes()


def test_the_page_is_kept_if_mlflow_fails(tmp_path, caplog):
    made.run(tmp_path, "a", [9, 7], outside=True)
    (tmp_path / ".mlflow.lock").mkdir()
    assert "Scores" in write_report(results=tmp_path).read_text("utf-8")
    assert "The report is kept" in caplog.text
