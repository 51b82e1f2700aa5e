"""Picture the pages of `bench ui` for the docs, with runs on simulated data, in headless Chromium.

python -m tests.benchmarks.mlflow_ui docs/images
"""

import sys
import tempfile
from pathlib import Path

import bench
from tests.reporting.pages import browser_page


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
