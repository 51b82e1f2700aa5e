"""Runs under faults, on the simulated `tabletop`: ten kills at random moments, and four runs at once."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import bench
from bench.reporting.mlflow.connection import ENVIRONMENT
from bench.reporting.mlflow.local_store import LocalStore

BENCH = [
    str(Path(sys.executable).with_name("bench")),
    "run",
    "--json",
    "--no-figures",
    "--dataset",
    "tabletop",
]
SMALL = ["--set", "data.subjects=3", "--set", "data.repeats=1", "--set", "data.chains=2"]
N_KILLS = 10


def start(folder, *arguments):
    folder.mkdir(exist_ok=True)
    environment = {name: value for name, value in os.environ.items() if name != "MLFLOW_TRACKING_URI"}
    environment["BENCH_CACHE"] = str(folder / "cache")
    return subprocess.Popen(
        [*BENCH, *SMALL, *arguments],
        cwd=folder,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
    )


def predictions(process, folder):
    lines = process.communicate()[0].splitlines()
    assert process.returncode == 0
    return [Path(folder, json.loads(line)["folder"], "predictions.csv").read_bytes() for line in lines]


def written(folder):
    """What a command has finished so far: cache entries and folds."""
    return len([*folder.glob("cache/features/*"), *folder.glob("results/.unfinished/*/*/fold-*")])


def kills(folder):
    """Moments are drawn over the work and not the clock, or most would fall in Python's start-up."""
    command = ["--method", "sec", "--protocol", "chained", "--seed", "0", "--seed", "1", "--no-mlflow"]
    expected = predictions(start(folder / "calm", *command), folder / "calm")
    rng, stormy = random.Random(0), folder / "stormy"
    n_entries = written(folder / "calm")
    moments = [*sorted(rng.sample(range(1, n_entries), N_KILLS - 3)), *(n_entries + n for n in (1, 2, 4))]
    n_killed = 0
    for moment in moments:
        with start(stormy, *command) as process:
            while written(stormy) < moment and process.poll() is None:
                time.sleep(0.005)
            time.sleep(rng.uniform(0, 0.02))
            process.kill()
        n_killed += process.returncode == -9
    same = predictions(start(stormy, *command), stormy) == expected
    n_runs = len(bench.read_runs(results=stormy / "results"))
    print(f"{n_killed} kills, then the same command: predictions identical: {same}; {n_runs} runs kept of 2")
    assert same


def at_once(folder):
    processes = [start(folder, "--method", "majority") for _ in range(4)]
    n_finished = sum(len(predictions(process, folder)) for process in processes)
    os.environ.update(ENVIRONMENT)
    from mlflow import MlflowClient

    client = MlflowClient(LocalStore(folder / "results").uri)
    found = client.search_runs(
        [each.experiment_id for each in client.search_experiments()], "status = 'FINISHED'"
    )
    print(f"4 runs at once on an empty results folder: {n_finished} finished, {len(found)} in MLflow")
    assert n_finished == len(found) == 4


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        for check in (kills, at_once):
            if check.__name__ in sys.argv or len(sys.argv) == 1:
                (Path(scratch) / check.__name__).mkdir()
                check(Path(scratch) / check.__name__)
