"""Picture the pages of `bench ui` for the docs, with runs on simulated data, in headless Chromium.

python -m tests.benchmarks.mlflow_ui docs/images
"""

import shutil
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import bench

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PATIENCE_MS = 60_000


@contextmanager
def browser_page():
    """A window of 1440x900 in a browser that has never been used."""
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(PATIENCE_MS)
        yield page


def main(folder):
    with tempfile.TemporaryDirectory() as results:
        bench.run_grid(["sec", "shortcut", "majority"], ["tabletop"], ["chained"], results=results, jobs=1)
        with bench.serve_ui(results) as ui, browser_page() as page:
            runs, comparison = ui.links.values()
            page.goto(runs)
            page.get_by_text("sec (simulated)").wait_for()
            page.wait_for_timeout(2000)
            page.screenshot(
                path=folder / "mlflow-runs.png", clip={"x": 0, "y": 0, "width": 1440, "height": 380}
            )

            page.set_viewport_size({"width": 1440, "height": 1290})
            page.goto(comparison)
            page.get_by_label("confusion.png").click()
            page.get_by_alt_text("confusion.png").nth(2).wait_for()
            page.wait_for_timeout(2000)
            page.screenshot(path=folder / "mlflow-compare.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
