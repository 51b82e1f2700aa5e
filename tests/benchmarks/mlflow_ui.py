"""Open the links of `bench ui` in headless Chromium, and picture two simulated runs compared.

python -m tests.benchmarks.mlflow_ui docs/images/mlflow-compare.png
"""

import shutil
import sys
import tempfile

from playwright.sync_api import sync_playwright

import bench

FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *(
        "--disable-component-update",
        "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ),
]


def main(picture):
    with tempfile.TemporaryDirectory() as results:
        runs = bench.run_grid(["sec", "majority"], ["tabletop"], results=results)
        with bench.serve_ui(results) as ui, sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
            page = browser.new_page(viewport={"width": 1200, "height": 900})
            page.set_default_timeout(120_000)
            for title, link in ui.links.items():
                page.goto(link)
                for name in ("sec (simulated)", "majority (simulated)"):
                    page.get_by_text(name).first.wait_for()
                print(f"{title}: shows both runs")
            run_id = bench.log(results=results)[runs[0].id][1]
            assert page.request.get(f"{ui.url}/get-artifact?run_uuid={run_id}&path=figures/models.png").ok
            for section in ("Visualizations", "Parameters"):
                page.get_by_role("button", name=section).first.click()
            page.wait_for_timeout(2000)
            page.screenshot(path=picture, clip={"x": 198, "y": 8, "width": 686, "height": 858})


if __name__ == "__main__":
    main(sys.argv[1])
