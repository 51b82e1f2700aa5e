"""How long commands make their user wait, as ratios to another checkout. It needs ManiAc under BENCH_DATA.

uv run python -m tests.benchmarks.waiting OTHER_CHECKOUT [maniac] [mistakes] [score] [--repeats N]

Both checkouts run in this environment and take turns. Each figure is the median of the repeats, after one
run that fills the caches. CPU time includes the processes that a command starts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from tests.benchmarks.scoring import CLASSES, N_VIDEOS

HERE = Path(__file__).resolve().parents[2]
MANIAC = "run --method sec --dataset maniac --protocol dev"
MISTAKES = (
    "run --method nothing --dataset tabletop",
    "run --method sec --dataset nothing",
    "run --method nothing.py:Mine --dataset tabletop",
    "transfer --method sec --train tabletop --test nothing",
    "fit --method sec --dataset nothing --out model",
    "predict nothing.model nothing.mp4",
    "extract nothing.mp4 --features dt --out features.npy",
    "track nothing.mp4 --out tracked",
    "score nothing.csv nothing.csv",
    "convert nothing.eaf --out converted.csv",
    "check --method nothing",
    "data check nothing",
    "data fetch nothing",
    "list nothing",
    "compare nothing",
    "report nothing",
    "explain nothing take --results nothing",
    "log nothing",
    "ui --results nothing",
    "leaderboard --plan nothing.toml",
)
"""What does not exist. These are refused before NumPy is loaded."""
MISTAKEN_VALUES = (
    "run --method sec --dataset tabletop --protocol nothing",
    "run --method sec --dataset tabletop --set nothing",
    "run --method sec --dataset tabletop --set nothing=1",
    "run --method sec --dataset tabletop --set threshold=nothing",
    "run --method sec --dataset tabletop --set data.nothing=1",
    "run --method sec --dataset tabletop --tune threshold=0.1,0.2 --tune-by nothing",
    "transfer --method sec --train tabletop --test tabletop-shifted --protocol nothing",
    "fit --method sec --dataset tabletop --out nothing.pkl",
    "check --method sec --set nothing=1",
    "extract --features dt --dataset tabletop --shard nothing",
    "compare --results . --out table.nothing",
    "report --results . --out report.nothing",
    "explain nothing take --results .",
    "leaderboard --only nothing",
    "cache prune --keep nothing",
)
"""These need NumPy and pydantic, but none of `LARGE_LIBRARIES`."""
LARGE_LIBRARIES = ("cv2", "matplotlib", "mlflow", "numba", "pandas", "scipy", "sklearn")
MISTAKEN_PIXEL_SETTING = "run --method dt --dataset tabletop --set nothing=1"
"""A method's parameters are known only once its code is loaded, with its libraries."""


@dataclass(frozen=True)
class Times:
    """Seconds until a command's end and until its first line of output, and its CPU seconds."""

    wall_s: float
    first_line_s: float
    cpu_s: float


def timed(checkout, line, folder, status=0):
    """Run a checkout's `bench` in `folder`, which also holds its results and caches."""
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    environment |= {"PYTHONPATH": str(checkout), "BENCH_CACHE": str(folder / "cache")}
    command = [sys.executable, "-c", "from bench.cli.main import main; main()", *line.split()]
    cpu_before_s, started = _children_cpu_s(), time.perf_counter()
    with tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(
            command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=errors
        ) as process:
            process.stdout.readline()
            first_line_s = time.perf_counter() - started
            process.stdout.read()
        if process.returncode != status and (checkout == HERE or not status):  # The other may accept it.
            errors.seek(0)
            sys.exit(f"bench {line} in {checkout} ended with status {process.returncode}:\n{errors.read()}")
    return Times(time.perf_counter() - started, first_line_s, _children_cpu_s() - cpu_before_s)


def _children_cpu_s():
    times = os.times()
    return times.children_user + times.children_system


def in_turns(places, line, repeats, status=0):
    """The median times for each of `places`, which are pairs of a checkout and its folder."""
    rounds = [
        [timed(checkout, line, folder, status) for checkout, folder in places] for _ in range(repeats + 1)
    ]
    return [
        Times(*map(median, zip(*(vars(times).values() for times in own), strict=True)))
        for own in zip(*rounds[1:], strict=True)
    ]


def show(title, this, other):
    cells = [
        f"{own:6.2f} {theirs:6.2f} {own / theirs:6.2f}"
        for own, theirs in ((this.wall_s, other.wall_s), (this.cpu_s, other.cpu_s))
    ]
    print(f"{title:82} {'   '.join(cells)}", flush=True)


def maniac(places, repeats):
    for options in ("--no-mlflow --no-figures", "--jobs 1", ""):
        this, other = in_turns(places, f"{MANIAC} {options}", repeats)
        show(f"ManiAc {options}", this, other)
    share = this.first_line_s / other.wall_s
    print(f"  It prints its scores after {this.first_line_s:.2f} s, {share:.2f} of the other's whole time.")


def mistakes(places, repeats):
    for line in (*MISTAKES, *MISTAKEN_VALUES, MISTAKEN_PIXEL_SETTING):
        show(line, *in_turns(places, line, repeats, status=2))


def write_table(path, n_rows, seed):
    """`n_rows` simulated segments of 20 to 200 frames, without gaps, in videos of equal length."""
    rng, rows, n_segments = np.random.default_rng(seed), ["recording,label,start,stop"], n_rows // N_VIDEOS
    for video in range(N_VIDEOS):
        lengths = rng.permutation(np.linspace(20, 200, n_segments).astype(int))
        for label, length, stop in zip(
            rng.choice(CLASSES, n_segments), lengths, lengths.cumsum(), strict=True
        ):
            rows.append(f"video-{video},{label},{stop - length},{stop}")
    path.write_text("\n".join(rows))


def score(places, repeats):
    cpu_s = []
    for n_rows in (2_000, 20_000, 200_000):
        for _, folder in places:
            write_table(folder / "truth.csv", n_rows, seed=0)
            write_table(folder / "predicted.csv", n_rows, seed=1)
        this, other = in_turns(places, "score truth.csv predicted.csv --convention pooled", repeats)
        show(f"score, {n_rows:,} rows a table", this, other)
        cpu_s.append((this.cpu_s, other.cpu_s))
    for own, theirs in np.divide(cpu_s[1:], cpu_s[:-1]):
        print(f"  Ten times the rows take {own:.1f} times the CPU time, and {theirs:.1f} times in the other.")


def main():
    parts = {"maniac": maniac, "mistakes": mistakes, "score": score}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("other", type=Path)
    parser.add_argument("parts", nargs="*", help="by default, all")
    parser.add_argument("--repeats", type=int, default=5)
    given = parser.parse_args()
    if not (given.other / "bench" / "cli").is_dir():
        parser.error(f"{given.other} is no checkout of this project")
    if not parts.keys() >= set(given.parts) or given.repeats < 1:
        parser.error(f"choose from {', '.join(parts)}, with at least one repeat")
    print(f"{'seconds':76} wall:   this  other  ratio CPU: this  other  ratio")
    with tempfile.TemporaryDirectory() as own, tempfile.TemporaryDirectory() as theirs:
        places = [(HERE, Path(own)), (given.other.resolve(), Path(theirs))]
        for name in given.parts or parts:
            parts[name](places, given.repeats)


if __name__ == "__main__":
    main()
