"""`bench ui` with the installed MLflow and gunicorn: as a tracking server, and in a browser."""

import shutil

import pytest

import bench
from bench.reporting.figures.saving import add_figures
from tests.reporting import made
from tests.reporting.pages import browser_page
from tests.reporting.stores import all_runs, client_of, files_of

SCORES = {"middle": [7, 6, 6], "best": [9, 9, 8], "removed": [10, 10, 10], "worst": [1, 2, 2]}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The server, and the MLflow id of a run that was deleted before it started."""
    results = tmp_path_factory.mktemp("results")
    data = made.dataset("kitchen", 3, "segment", simulated=True)
    runs = {name: made.run(results, name, right, data) for name, right in SCORES.items()}
    add_figures(runs["best"])
    for name in ("middle", "worst"):
        shutil.copytree(runs["best"].folder / "figures", runs[name].folder / "figures", dirs_exist_ok=True)
    _, deleted = bench.log(results=results)[runs["removed"].id]
    client_of(results).delete_run(deleted)
    with bench.serve_ui(results, port=0) as ui:
        yield ui, deleted


@pytest.fixture(scope="module")
def page():
    if not shutil.which("chromium"):
        pytest.skip("needs chromium")
    with browser_page() as opened:
        yield opened


def test_the_links_leave_out_deleted_runs(served):
    ui, deleted = served
    assert list(ui.links) == ["kitchen (simulated), segment", "the last 3 runs compared"]
    assert deleted not in "".join(ui.links.values())


def test_logging_to_a_tracking_server(served, tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", served[0].url.replace("://", "://me:secret@"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    run = made.run(tmp_path, "remote", [9, 5], made.dataset("garage", 2))
    logged = bench.log(results=tmp_path)
    assert bench.log([run.folder], tmp_path / "another") == logged
    assert not (tmp_path / "mlflow.db").exists()

    client = client_of(tmp_path)
    (found,) = (found for found in all_runs(client) if found.info.run_name == "remote")
    assert (found.info.status, found.data.metrics["accuracy"]) == ("FINISHED", 70)
    assert "fold/accuracy" not in found.data.metrics
    assert {"run.json", "folds.csv"} <= files_of(client, found.info.run_id)
    with bench.serve_ui(tmp_path) as ui:
        assert ui.process is None
        assert ui.links["garage, classify"].startswith(f"{served[0].url}/#/experiments/")
        assert "viewStateShareKey" in ui.links["garage, classify"]


def test_a_browser_opens_on_the_scores_and_keeps_the_users_order(served, page):
    from playwright.sync_api import expect

    def expect_scores(texts):
        cells = [page.locator(f'[row-index="{row}"] [col-id="metrics.`accuracy`"]') for row in range(3)]
        for cell, text in zip(cells, texts, strict=True):
            expect(cell).to_have_text(text)
            expect(cell).to_be_in_viewport(ratio=0.9)

    link = served[0].links["kitchen (simulated), segment"]
    page.goto(link)
    expect_scores(["86.67", "63.33", "16.67"])
    expect(page.get_by_test_id("experiment-link")).to_have_text("kitchen (simulated), segment")
    expect(page.get_by_text("MLflow Assistant").filter(visible=True)).to_have_count(0)

    page.get_by_role("columnheader").get_by_text("accuracy", exact=True).click()
    expect_scores(["16.67", "63.33", "86.67"])
    page.get_by_role("link", name="best (simulated)").click()
    page.evaluate("dispatchEvent(new Event('focus'))")  # It sets up the tables, as loading the page does.
    page.get_by_test_id("experiment-runs-link").click()
    expect_scores(["16.67", "63.33", "86.67"])


def test_a_browser_compares_scores_and_confusion_matrices(served, page):
    from playwright.sync_api import expect

    page.goto(served[0].links["the last 3 runs compared"])
    for text in ("Main/accuracy", "Main/f1_50", "86.67"):
        expect(page.get_by_role("grid").get_by_text(text).first).to_be_in_viewport(ratio=0.9)

    names, values = page.locator(".ReactVirtualized__Grid").all()
    values.hover()
    page.mouse.wheel(0, 200)
    for grid in (values, names):
        expect(grid).to_have_js_property("scrollTop", 200)

    page.get_by_label("confusion.png").click()
    pictures = page.get_by_alt_text("confusion.png")
    expect(pictures).to_have_count(3)
    page.wait_for_function("[...document.images].every(image => image.complete)")
    boxes = [picture.bounding_box() for picture in pictures.all()]
    assert len({box["y"] for box in boxes}) == 1
    assert min(box["width"] for box in boxes) > 250
