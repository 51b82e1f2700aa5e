import shutil

import pytest

from bench.core.segment import Segment
from bench.reporting.comparison.comparison import compare
from bench.reporting.figures.cost import draw_cost
from bench.reporting.figures.saving import add_figures
from bench.reporting.figures.timelines import draw_timelines, placed
from bench.reporting.html.report import write_report
from bench.reporting.mistakes import worst_errors
from tests.reporting import made

pytestmark = pytest.mark.filterwarnings("ignore:Glyph")

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]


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


def test_the_worst_errors_are_the_most_confident(tmp_path):
    confusions, spans = worst_errors(made.run(tmp_path, "a", [10, 7]))
    assert confusions.rows == [["stir", "cut", "2", "20.0"], ["cut", "stir", "1", "10.0"]]
    assert spans.rows[0] == ["take1", "stir", "cut", "90 to 100", "9"]
    assert worst_errors(made.run(tmp_path, "a", [10, 10])) == []


def test_predictions_from_elsewhere_have_no_cost(tmp_path):
    [column] = compare([made.run(tmp_path, "a", [9, 7], outside=True)]).columns
    assert draw_cost(column, column.metrics[0]) is None


def test_the_page_in_a_browser(tmp_path):
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium")
    from playwright.sync_api import sync_playwright

    data = made.dataset("<i>set", 2, "segment", made.AWKWARD, simulated=True)
    made.run(tmp_path, made.AWKWARD[1], [6, 4], data)
    second = made.run(tmp_path, made.AWKWARD[2], [2, 3], data)
    add_figures(second)
    shutil.copy(second.figures()[0], second.folder / "figures" / "models.png")
    (second.folder / "figures" / "groups.csv").write_text("Class,score\n<b>bold</b>,1\n")
    path = write_report(out=tmp_path / "elsewhere" / "page.html", results=tmp_path, mlflow=False)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium, args=QUIET).new_page()
        requests, messages = [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: messages.append(message.text))
        page.goto(path.as_uri())
        models = page.get_by_alt_text("The learned model chains")
        assert not models.is_visible()
        page.locator(".panel > summary").last.click()
        assert models.is_visible()
        page.get_by_text("Table: groups").click()
        text = page.inner_text("body")
        assert all(name in text for name in (*made.AWKWARD, "<b>bold</b>", "simulated data"))
        assert (page.title(), page.locator("script, b, i").count()) == ("bench report", 0)
        assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 6
        page.set_viewport_size({"width": 400, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert ([url for url in requests if not url.startswith("data:")], messages) == ([path.as_uri()], [])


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
