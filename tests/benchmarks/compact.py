"""What compact rows save and cost: the cache's size and the accuracy over three seeds, with and without them.

    uv run python -m tests.benchmarks.compact [METHOD...]

`compact=false` keeps the exact rows, as release 0.1.0 did. It needs $BENCH_DATA for the real clips.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import bench

SEEDS = (0, 1, 2)


def measured(method, dataset, protocol, compact):
    """The bytes of the cache, and each seed's accuracy."""
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["BENCH_CACHE"] = f"{scratch}/cache"
        runs = bench.run_grid(
            [method],
            [dataset],
            protocols=[protocol],
            seeds=SEEDS,
            sweep={"compact": [compact]},
            results=scratch,
            jobs=1,
            mlflow=False,
            figures=False,
        )
        n_bytes = sum(held.n_bytes for entries in bench.cache_contents().values() for held in entries)
    return n_bytes, [run.metrics["accuracy"] for run in runs]


def cell(scores):
    return f"{np.mean(scores):.1f} ({min(scores):.1f} to {max(scores):.1f})"


if __name__ == "__main__":
    columns = {
        "`handwash` (real)": (Path(os.environ["BENCH_DATA"], "handwash"), "classify"),
        "`tabletop` (simulated)": ("tabletop", "single"),
    }
    print("| Data | Method | Cache, exact | Compact | Ratio | Accuracy, exact | Compact |")
    for title, column in columns.items():
        for method in sys.argv[1:] or ("dt", "idt", "idt-fv", "stip"):
            (whole, exact), (small, compact) = (measured(method, *column, each) for each in (False, True))
            sizes = f"{whole / 1e6:,.0f} MB | {small / 1e6:,.0f} MB | {small / whole:.3f}"
            print(f"| {title} | `{method}` | {sizes} | {cell(exact)} | {cell(compact)} |", flush=True)
