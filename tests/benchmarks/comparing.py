"""CPU and wall time of `bench compare` on 200 made-up runs, with Python's start and the imports.

uv run python -m tests.benchmarks.comparing
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.reporting import made

# Datasets, methods, seeds and the subjects of each dataset, each of whom is a fold.
SHAPES = {
    "5 datasets, 10 methods, 4 seeds, 25 subjects": (5, 10, 4, 25),
    "one sweep of 200 settings, 80 subjects": (1, 200, 1, 80),
}
BENCH = Path(sys.executable).with_name("bench")


def write_runs(results, n_datasets, n_methods, n_seeds, n_subjects):
    rng = np.random.default_rng(0)
    for number in range(n_datasets):
        data = made.dataset(f"set-{number}", n_subjects, labels=(f"cut-{number}", "stir", "pour"))
        for method, seed in np.ndindex(n_methods, n_seeds):
            right = rng.binomial(made.SPANS, 0.4 + 0.5 * method / n_methods, n_subjects)
            made.run(results, f"method-{method}", right, data, seed)


def seconds(*arguments):
    """The least CPU time and the least wall time of three."""
    times = []
    for _ in range(3):
        before, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
        subprocess.run([BENCH, *arguments], check=True, stdout=subprocess.DEVNULL)
        times.append(
            (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, time.perf_counter() - started)
        )
    return np.min(times, axis=0)


if __name__ == "__main__":
    for name, shape in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            write_runs(Path(folder), *shape)
            one = seconds("compare", next(Path(folder, "runs").iterdir()))[0]
            print(f"{name} (one run alone: {one:.2f} s CPU)")
            for form in ("text", "markdown", "latex", "csv"):
                cpu_s, wall_s = seconds("compare", "--results", folder, "--format", form)
                print(f"  {form:9} {cpu_s:.2f} s CPU, {cpu_s / one:.1f} times one run; {wall_s:.2f} s wall")
