"""CPU seconds of the verbs and the methods on a small input and a ten times larger one (all simulated).

    uv run python -m tests.benchmarks.sweep [PART or ROW]... [--inputs DIR]

The parts are verbs, runs, methods and learned, which needs the extra. By default, all are timed.
A row is named as it is printed, and may hold `*`, as in "predict sec*". DIR keeps the inputs for next time.

Each row is timed as a command, start-up included, and as a Python call in a process that is already warm.
Every call gets an empty feature cache, and writes into a new folder.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from shutil import copytree, rmtree
from time import process_time

from threadpoolctl import threadpool_limits

import bench
from bench.core import learned
from tests.benchmarks import sweep_inputs as inputs
from tests.benchmarks.sweep_inputs import QUIET

BENCH = str(Path(sys.executable).with_name("bench"))
OUT = Path("out")
NO_EXTRAS = "--jobs 1 --no-mlflow --no-figures"


@dataclass(frozen=True)
class Row:
    """`given(n)` makes the input of size 1 or 10. Its name goes into `command` at {0}, and to `call`.

    `settle` fills `OUT` before each timing. A row without `given` has one size.
    """

    name: str
    command: str
    call: Callable[[str], object] | None = None
    given: Callable[[int], object] | None = None
    small: str = ""
    settle: Callable[[str], object] = lambda _: None


def graphs(n):
    return inputs.dataset("graphs", n)


def verbs():
    """All but `data fetch`, whose time is the network's, and `ui`, which the benchmark `mlflow_ui` times."""
    on_graphs = {"given": graphs, "small": "24 graph files"}
    on_table = {"given": inputs.table, "small": "800 segments"}
    on_runs = {
        "given": inputs.runs,
        "small": "2 runs",
        "settle": lambda runs: copytree(runs, OUT / "results"),
    }
    results = OUT / "results"
    yield Row("--help", "--help")
    yield Row("list", "list", lambda _: (bench.list_methods(), bench.list_datasets()))
    yield Row(
        "cache",
        "cache",
        lambda _: bench.cache_contents(),
        settle=lambda data: bench.extract_dataset("sec", data, jobs=1),
        **on_graphs,
    )
    yield Row("data check", "data check {0}", bench.check_dataset, **on_graphs)
    yield Row(
        "check", "check --method sec --dataset {0}", lambda data: bench.check_method("sec", data), **on_graphs
    )
    yield Row(
        "run with figures and MLflow",
        f"run --method sec --dataset {{0}} --jobs 1 --results {results}",
        lambda data: bench.run("sec", data, jobs=1, results=results),
        **on_graphs,
    )
    yield Row(
        "run --tune, 3 values",
        f"run --method sec --dataset {{0}} --tune variant_share=0.05,0.2,0.5 {NO_EXTRAS} --results {results}",
        lambda data: bench.run(
            "sec", data, tune={"variant_share": [0.05, 0.2, 0.5]}, results=results, **QUIET
        ),
        **on_graphs,
    )
    yield Row(
        "fit",
        f"fit --method sec --dataset {{0}} --out {OUT}/model --jobs 1",
        lambda data: bench.fit("sec", data, out=OUT / "model", jobs=1),
        **on_graphs,
    )
    yield Row(
        "transfer",
        f"transfer --method sec --train {{0[0]}} --test {{0[1]}} {NO_EXTRAS} --results {results}",
        lambda both: bench.transfer("sec", *both, results=results, **QUIET),
        lambda n: (inputs.dataset("graphs", 1, 78), graphs(n)),
        "24 graph files",
    )
    yield Row(
        "leaderboard, 2 methods",
        f"leaderboard --plan {{0}} --jobs 1 --results {results}",
        lambda plan: bench.leaderboard(plan, jobs=1, results=results),
        inputs.plan,
        "24 graph files",
    )
    yield Row(
        "explain",
        f"explain sec Cutting_s1_01 --results {{0}} --out {OUT}/page.html",
        lambda runs: bench.explain("sec", "Cutting_s1_01", results=runs, out=OUT / "page.html"),
        inputs.sec_run,
        "24 graph files",
    )
    yield Row(
        "extract --features dt",
        f"extract {{0}} --features dt --out {OUT}/features.npy --jobs 1",
        lambda take: bench.extract("dt", take, OUT / "features.npy", jobs=1),
        lambda n: inputs.take("video", 50 * n),
        "50 frames",
    )
    yield Row(
        "score",
        "score {0} {0} --convention pooled",
        lambda table: bench.score(table, table, convention="pooled"),
        **on_table,
    )
    yield Row(
        "convert",
        f"convert {{0}} --out {OUT}/segments.json",
        lambda table: bench.convert(table, OUT / "segments.json"),
        **on_table,
    )
    yield Row(
        "compare",
        f"compare --results {results}",
        lambda _: bench.compare(results=results).render(),
        **on_runs,
    )
    yield Row(
        "report",
        f"report --results {results} --pictures 0 --no-mlflow",
        lambda _: bench.write_report(results=results, pictures=0, mlflow=False),
        **on_runs,
    )
    yield Row("log", f"log --results {results}", lambda _: bench.log(results=results), **on_runs)


def run_row(method, stream):
    return Row(
        f"run {method}",
        f"run --method {method} --dataset {{0}} {NO_EXTRAS} --results {OUT}",
        lambda data: bench.run(method, data, results=OUT, **QUIET),
        lambda n: inputs.dataset(stream, n),
        f"24 files of {stream}",
    )


def predict_row(method, stream, n_frames, source=None):
    """With `source`, a model that learned from graphs reads pixels."""
    settings = {"source": source} if source else {}
    return Row(
        f"predict {method}" + (f", source={source}" if source else ""),
        "predict {0[0]} {0[1]} --jobs 1" + (f" --set source={source}" if source else ""),
        lambda both: bench.predict(*both, settings=settings, jobs=1),
        lambda n: (inputs.model(method, "graphs" if source else stream), inputs.take(stream, n_frames * n)),
        f"{n_frames:,} frames of {stream}",
    )


WITHOUT_PIXELS = {
    **dict.fromkeys(("majority", "shortcut", "sec-paper", "sec", "sec-layered", "sec-enriched"), "graphs"),
    "sec-scan": "boxes",
    "features-svm": "features",
}
ON_VIDEO = ("superpixel", "superpixel-discriminative", "superpixel-enriched", "stip", "dt", "idt", "idt-fv")


def runs():
    """Three folds of `bench run`, without figures or MLflow."""
    return (run_row(method, stream) for method, stream in WITHOUT_PIXELS.items())


def methods():
    """`predict` on one recording: reading, extraction and recognition."""
    yield from (predict_row(method, stream, 1000) for method, stream in WITHOUT_PIXELS.items())
    yield predict_row("sec", "rgbd", 50, source="rgbd")
    yield from (predict_row(method, "video", 50) for method in ON_VIDEO)


def with_networks():
    yield predict_row("tcn", "features", 1000)
    yield from (
        predict_row(method, "video", 20) for method in ("dino", "dt-tcn", "idt-tcn", "superpixel-tcn")
    )
    yield predict_row("sec", "video", 20, source="video")
    yield Row(
        "track",
        f"track {{0}} --out {OUT}/tracked",
        lambda take: bench.track(take, OUT / "tracked"),
        lambda n: inputs.take("video", 20 * n),
        "20 frames of video",
    )


PARTS = {"verbs": verbs, "runs": runs, "methods": methods, "learned": with_networks}


def clean_start(row, given):
    """The cache keeps only its empty MLflow store, which is made once after installation."""
    for folder in (OUT, *(held for held in Path("cache").glob("*") if "mlflow" not in held.name)):
        rmtree(folder, ignore_errors=True)
    OUT.mkdir()
    row.settle(given)


def cpu_s():
    return process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def seconds(row, given, job):
    """The CPU time of `job(given)`, with that of the processes that it starts."""
    clean_start(row, given)
    before = cpu_s()
    job(given)
    return cpu_s() - before


def show(row):
    def command(given):
        line = row.command.format(given)
        done = subprocess.run([BENCH, *line.split()], capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"bench {line} failed:\n{done.stderr}")

    sizes = [row.given(1), row.given(10)] if row.given else [""]
    if row.call:
        seconds(row, sizes[0], row.call)  # This loads the libraries, and compiles what is new.
    cells = []
    for job in (command, row.call):
        times = [f"{seconds(row, given, job):.2f}" for given in sizes if job]
        cells += [*times, "", ""][:2]
    print(f"| `{row.name}` | {row.small} | {' | '.join(cells)} |", flush=True)


def chosen_rows(names):
    """The rows of each part that `names` ask for, and the names that fit nothing."""
    rows, unused = {}, set(names)
    for part, rows_of in PARTS.items():
        for row in rows_of():
            if asking := {name for name in names if name == part or fnmatchcase(row.name, name)}:
                rows.setdefault(part, []).append(row)
                unused -= asking
    return rows, unused


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="PART or ROW")
    parser.add_argument("--inputs", type=Path, metavar="DIR")
    given = parser.parse_args()
    rows, unused = chosen_rows(
        given.names or [part for part in PARTS if part != "learned" or learned.installed()]
    )
    if unused:
        parser.error(f"no part or row is called {min(unused)}")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        folder = (given.inputs or Path(scratch)).resolve() / "sweep-inputs"
        folder.mkdir(parents=True, exist_ok=True)
        os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
        os.environ |= {"BENCH_DATA": str(folder), "BENCH_CACHE": str(folder / "cache")}
        with chdir(folder):
            for part, own in rows.items():
                print(f"\n| {part} | Small input | Command | 10 times | Python | 10 times |")
                print("|---|---|--:|--:|--:|--:|")
                for row in own:
                    show(row)


if __name__ == "__main__":
    main()
