"""How long a report of 200 made-up runs takes to write and to open in Chromium, against one of 2 runs.

uv run python -m tests.benchmarks.report [SHAPE_NUMBER...]

Each report has 60 mistakes with pictures, and as many of the methods' own pictures as a page takes.
"""

import io
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
from PIL import Image

import bench
from bench import Picture, Recording, Segment
from bench.evaluation.recorder import Outcome, write_run
from bench.records.run import Cost, MethodRecord
from tests.reporting import made
from tests.reporting.pages import browser_page, show

# Datasets, methods, seeds, and the true actions in each of a dataset's 10 recordings.
SHAPES = {
    "2 runs": (1, 2, 1, 10),
    "10 datasets, 20 methods": (10, 20, 1, 10),
    "one sweep of 50 settings with 4 seeds": (1, 50, 4, 100),
}
LABELS = [f"action {number}" for number in range(12)]
COST = Cost(extract_s=9, fit_s=2, predict_s=1, wall_s=9, peak_memory_mb=300, n_frames=1, n_extracted=0)
RNG = np.random.default_rng(0)


def dataset(number, n_actions):
    data = made.dataset(f"set-{number}", 10, "segment")
    truth = {
        name: [
            Segment(30 * k, 30 * k + 25, str(label)) for k, label in enumerate(RNG.choice(LABELS, n_actions))
        ]
        for name in data.recordings
    }
    recordings = {name: Recording(name, 30 * n_actions, 25, subject=name) for name in truth}
    return replace(data, recordings=recordings, truth=truth)


def guess(true, chance):
    scores = RNG.random(len(LABELS)) + (RNG.random() < chance) * (np.array(LABELS) == true.label)
    class_scores = dict(zip(LABELS, scores.tolist(), strict=True))
    return replace(true, label=LABELS[scores.argmax()], score=scores.max(), class_scores=class_scores)


def noise(height, width):
    return RNG.integers(0, 256, (height, width, 3), np.uint8)


def write_runs(results, n_datasets, n_methods, n_seeds, n_actions):
    """Returns the number of wrong segments."""
    Image.fromarray(noise(150, 200)).save(png := io.BytesIO(), "PNG")
    n_wrong = 0
    for number in range(n_datasets):
        data = dataset(number, n_actions)
        for method, seed in np.ndindex(n_methods, n_seeds):
            chance = 0.2 + 0.6 * method / n_methods
            predicted = {name: [guess(true, chance) for true in own] for name, own in data.truth.items()}
            record = MethodRecord(name="method", settings={"size": method})
            run = write_run(
                Outcome(record, data, data.protocols["segment"], [predicted] * 10, seed, COST), results
            )
            (run.folder / "figures" / "models.png").write_bytes(png.getvalue())
            for name, own in predicted.items():
                n_wrong += sum(a.label != b.label for a, b in zip(own, data.truth[name], strict=True))
    return n_wrong


def with_frames(wanted, *_, **__):
    """Made-up runs have no video. This noise takes more room in the page than a camera's picture."""
    for evidence in wanted:
        evidence.frames = [Picture("Frame", noise(60, 80).repeat(4, 0).repeat(4, 1)) for _ in range(4)]


def seconds_to_open(browser, path):
    """The least of three, until the lists and timelines are drawn: on the clock, and in CPU time."""
    times = []
    for _ in range(3):
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        meter = page.context.new_cdp_session(page)
        meter.send("Performance.enable")
        started = time.perf_counter()
        show(page, path)
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        wall_s = time.perf_counter() - started
        metrics = {each["name"]: each["value"] for each in meter.send("Performance.getMetrics")["metrics"]}
        times.append((wall_s, metrics["ProcessTime"]))
        page.close()
    return np.min(times, axis=0)


if __name__ == "__main__":
    chosen = [list(SHAPES)[int(number)] for number in sys.argv[1:]] or SHAPES
    with browser_page() as blank, patch("bench.reporting.html.report.gather", with_frames):
        for name in chosen:
            with tempfile.TemporaryDirectory() as folder:
                n_wrong = write_runs(Path(folder), *SHAPES[name])
                started = time.process_time()
                path = bench.write_report(results=folder, mlflow=False)
                written_s = time.process_time() - started
                wall_s, cpu_s = seconds_to_open(blank.context.browser, path)
                print(
                    f"{name}: {n_wrong:,} wrong segments, {path.stat().st_size / 1e6:.1f} MB, written in "
                    f"{written_s:.1f} s CPU; opens in {wall_s:.2f} s on the clock, {cpu_s:.2f} s CPU",
                    flush=True,
                )
