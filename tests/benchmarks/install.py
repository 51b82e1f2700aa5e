"""Install the last commit outside the checkout, beside Hugging Face's `datasets`, and time the first run.

Once from a built wheel and once from a git URL, each in a new environment with empty caches. Needs uv.
"""

import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
FIRST_COMMAND = ["run", "--method", "sec", "--dataset", "tabletop", "--json"]


def call(folder, *command):
    unset = ("BENCH_DATA", "MLFLOW_TRACKING_URI", "PYTHONPATH", "VIRTUAL_ENV")
    environment = {name: value for name, value in os.environ.items() if name not in unset}
    environment["BENCH_CACHE"] = str(folder / "cache")
    return subprocess.check_output(list(map(str, command)), cwd=folder, env=environment, text=True)


def children_cpu_s():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def wheel(folder):
    call(folder, "git", "clone", "--quiet", CHECKOUT, "clone")
    call(folder, "uv", "build", "--quiet", "--wheel", "clone", "--out-dir", "dist")
    return next(folder.glob("dist/*.whl"))


def git(_folder):
    return f"git+{CHECKOUT.as_uri()}"


def check(source, folder):
    python = folder / "venv/bin/python"
    call(folder, "uv", "venv", "--quiet", "--python", sys.executable, "venv")
    call(folder, "uv", "pip", "install", "--quiet", "--python", python, source(folder), "datasets")
    started, cpu_s = time.perf_counter(), children_cpu_s()
    run = json.loads(call(folder, python.with_name("bench"), *FIRST_COMMAND))
    wall_s, cpu_s = time.perf_counter() - started, children_cpu_s() - cpu_s
    assert (folder / "results/mlflow.db").is_file()
    call(
        folder, python, "-c", "import bench, datasets; datasets.load_dataset, bench.open_dataset('tabletop')"
    )
    print(
        f"{source.__name__}: accuracy {run['metrics']['accuracy']:.1f} (simulated); "
        f"first run {wall_s:.1f} s, {cpu_s:.1f} s of CPU"
    )


if __name__ == "__main__":
    for source in (wheel, git):
        if source.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                check(source, Path(scratch))
