"""CPU seconds of the verbs and the methods on a small input and a ten times larger one (all simulated).

    uv run python -m tests.benchmarks.sweep [verbs|methods]

Each is timed as a command, start-up included, and as a Python call in a process that is already warm.
Every call gets an empty feature cache.
"""

import os
import resource
import subprocess
import sys
import tempfile
from contextlib import chdir
from dataclasses import replace
from itertools import count, cycle, islice
from pathlib import Path
from time import process_time

import cv2
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import bench
from bench.io.annotations.writing import write_segments
from bench.io.media.video import write_video
from tests.io.graph_files import write_graphs

BENCH = str(Path(sys.executable).with_name("bench"))
TINY = {"data.subjects": 2, "data.repeats": 1, "data.chains": 0, "data.seed": 77}
_fresh = count()


def seconds(command, call):
    """The CPU time of the command, and of the call."""
    os.environ["BENCH_CACHE"] = f"cache{next(_fresh)}"
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(
        [BENCH, *command.split()], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    os.environ["BENCH_CACHE"] = f"cache{next(_fresh)}"
    start = process_time()
    call()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, process_time() - start


def row(name, command, call):
    """`command` has {n} for the size, and `call` takes it."""
    os.environ["BENCH_CACHE"] = f"cache{next(_fresh)}"
    call(1)
    (a, b), (c, d) = (seconds(command.format(n=n), lambda n=n: call(n)) for n in (1, 10))
    print(f"| {name} | {a:.2f} | {c:.2f} | {b:.2f} | {d:.2f} |", flush=True)


def graph_folder(folder, subjects, repeats, seed):
    options = {"subjects": subjects, "repeats": repeats, "chains": 0, "seed": seed}
    dataset = bench.open_dataset("tabletop", {key: str(value) for key, value in options.items()})
    rows = []
    for key, recording in dataset.recordings.items():
        (folder / key).mkdir(parents=True)
        write_graphs(folder / key / "GraphML.xml", list(recording.graphs()))
        rows.append((key, dataset.truth[key][0].label, recording.subject))
    pd.DataFrame(rows, columns=["recording", "label", "subject"]).to_csv(
        folder / "annotations.csv", index=False
    )


def verbs():
    """On folders of 24 and 240 graph files."""
    quiet = {"jobs": 1, "mlflow": False, "figures": False}
    flags = "--jobs 1 --no-mlflow --no-figures"
    graph_folder(Path("source"), 2, 1, seed=78)
    for n in (1, 10):
        graph_folder(Path(f"d{n}"), 3, n, seed=79)
        truth = {
            str(k): [bench.Segment(50 * i, 50 * i + 50, "abc"[i % 3]) for i in range(40)]
            for k in range(20 * n)
        }
        write_segments(Path(f"t{n}.csv"), truth)
        bench.run_grid(["majority"], ["d1"], seeds=list(range(2 * n)), results=f"r{n}", **quiet)
    row("`data check`", "data check d{n}", lambda n: bench.check_dataset(f"d{n}"))
    row(
        "`run`, no MLflow or figures",
        f"run --method sec --dataset d{{n}} {flags}",
        lambda n: bench.run("sec", f"d{n}", **quiet),
    )
    row("`run`", "run --method sec --dataset d{n} --jobs 1", lambda n: bench.run("sec", f"d{n}", jobs=1))
    row(
        "`fit`",
        "fit --method sec --dataset d{n} --out m --jobs 1",
        lambda n: bench.fit("sec", f"d{n}", out="m", jobs=1),
    )
    row(
        "`transfer`",
        f"transfer --method sec --train source --test d{{n}} {flags}",
        lambda n: bench.transfer("sec", "source", f"d{n}", **quiet),
    )
    row(
        "`score`, 20 and 200 videos",
        "score t{n}.csv t{n}.csv --convention pooled",
        lambda n: bench.score(f"t{n}.csv", f"t{n}.csv", convention="pooled"),
    )
    row("`compare`, 2 and 20 runs", "compare --results r{n}", lambda n: bench.compare(results=f"r{n}"))
    row(
        "`report`, 2 and 20 runs",
        "report --results r{n} --pictures 0 --no-mlflow",
        lambda n: bench.write_report(results=f"r{n}", pictures=0, mlflow=False),
    )
    for name, call in {
        "--help": lambda: None,
        "list": bench.list_methods,
        "cache": bench.cache_contents,
    }.items():
        print(f"| `{name}` | {seconds(name, call)[0]:.2f} | | | |", flush=True)


def recording_folder(folder, recording, n_frames):
    """A recording played forwards and backwards to `n_frames`, as video, depth and per-frame graphs."""
    (folder / "depth").mkdir(parents=True)
    order = list(islice(cycle([*range(recording.n_frames), *reversed(range(recording.n_frames))]), n_frames))
    colour, depth, graphs = list(recording.colour()), list(recording.depth()), list(recording.graphs())
    write_video(folder / "video.mp4", (colour[index] for index in order), recording.fps)
    for frame, index in enumerate(order):
        cv2.imwrite(str(folder / f"depth/{frame}.png"), (1000 * depth[index]).astype(np.uint16))
    shown = np.searchsorted([graph.frame for graph in graphs], order, side="right") - 1
    write_graphs(
        folder / "GraphML.xml", [replace(graphs[index], frame=frame) for frame, index in enumerate(shown)]
    )


def methods():
    """`predict` on 100 and 1,000 frames of 320x240: reading, extraction and recognition."""
    recording = bench.open_dataset("tabletop-shifted", {"seed": "80"}).recordings["Cutting_s1_01"]
    for n in (1, 10):
        recording_folder(Path(f"take{n}"), recording, 100 * n)
    pixels = {"source": "rgbd"}
    for preset, settings in [
        ("sec", {}),
        ("sec-layered", {}),
        ("sec", pixels),
        *((name, {}) for name in ("superpixel", "stip", "dt", "idt", "idt-fv")),
    ]:
        os.environ["BENCH_CACHE"] = "training"
        bench.fit(preset, "tabletop", out="model", settings=TINY | settings, jobs=1)
        name = f"`{preset}`" + (", from RGB-D" if settings else "")
        row(name, "predict model take{n}", lambda n: bench.predict("model", f"take{n}"))


if __name__ == "__main__":
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    for part in (verbs, methods):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch, chdir(scratch), threadpool_limits(1):
                print(f"| {part.__name__} | Command | 10 times | Python | 10 times |")
                part()
