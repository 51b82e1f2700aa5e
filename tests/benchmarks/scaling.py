"""How the harness scales with the number of cores and with a recording's length.

    uv run python -m tests.benchmarks.scaling [jobs] [cores] [length] [METHOD...]

jobs     extracting the simulated `tabletop` with one job and with two
cores    `extract` and `predict` on one long video, with one core and with two
length   `predict` on a video and on one ten times as long

The videos are the real `rgbd-push` clip of $BENCH_DATA, at 640x480, played forwards and backwards. All times
are those of whole commands. Wall times need two idle cores.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
import zlib
from contextlib import chdir
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

import psutil

import bench
from bench.io.media import read_frames
from bench.io.media.video import write_video

BENCH = str(Path(sys.executable).with_name("bench"))
LONG_FRAMES = 5000
TINY = {"data.subjects": 2, "data.repeats": 1, "data.chains": 0, "model_fps": 0, "model_side": 0}


class Measured(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_mb: float
    checksums: dict
    n_bytes: int


def measured(*arguments):
    """A command with an empty cache, and the arrays that it left there or in `out`."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [BENCH, *map(str, arguments)],
        env=os.environ | {"BENCH_CACHE": "out"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    watched, peak = psutil.Process(process.pid), 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:  # A child's ru_maxrss starts at its parent's.
        peak = max(peak, watched.memory_info().rss)
        time.sleep(0.05)
    wall_s, (_, status, usage) = time.perf_counter() - started, ended
    assert status == 0, arguments
    files = list(Path("out").rglob("*.npy"))
    checksums = {path: zlib.crc32(path.read_bytes()) for path in files}
    n_bytes = sum(path.stat().st_size for path in files)
    shutil.rmtree("out")
    return Measured(wall_s, usage.ru_utime + usage.ru_stime, peak / 1e6, checksums, n_bytes)


def looping_frames():
    """The real `rgbd-push` clip, forwards and backwards without end."""
    frames = list(read_frames(Path(os.environ["BENCH_DATA"], "rgbd-push/rgb")))
    return cycle(frames + frames[-2:0:-1])


@cache
def video(n_frames):
    write_video(path := Path(f"{n_frames}.mp4"), islice(looping_frames(), n_frames), 30)
    return path


@cache
def model(method):
    """Fitting it also compiles the kernels."""
    bench.fit(method, "tabletop", out=f"{method}.model", settings=TINY, jobs=1)
    return f"{method}.model"


def one_and_two(title, *arguments):
    one, two = (measured(*arguments, "--jobs", jobs) for jobs in (1, 2))
    print(
        f"{title}: {one.wall_s:.1f} s and {two.wall_s:.1f} s, {one.wall_s / two.wall_s:.2f} times as fast; "
        f"{one.peak_mb:.0f} and {two.peak_mb:.0f} MB; identical: {one.checksums == two.checksums}",
        flush=True,
    )


def jobs(method):
    model(method)
    one_and_two(f"{method}, tabletop", "extract", "--features", method, "--dataset", "tabletop")


def cores(method):
    saved, long = model(method), video(LONG_FRAMES)
    if method != "superpixel":  # It extracts several arrays.
        one_and_two(f"{method}, extract", "extract", "--features", method, long, "--out", "out/rows.npy")
    one_and_two(f"{method}, predict", "predict", saved, long)


def length(method):
    short, long = (
        measured("predict", model(method), video(n_frames), "--jobs", 1)
        for n_frames in (LONG_FRAMES // 10, LONG_FRAMES)
    )
    print(
        f"{method}, ten times the frames: CPU {short.cpu_s:.1f} to {long.cpu_s:.1f} s, memory "
        f"{short.peak_mb:.0f} to {long.peak_mb:.0f} MB ({long.peak_mb / short.peak_mb:.2f} times), "
        f"cache {long.n_bytes / LONG_FRAMES / 1e3:.1f} kB a frame",
        flush=True,
    )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (jobs, cores, length)}
    chosen = [name for name in parts if name in sys.argv] or parts
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        os.environ["BENCH_CACHE"] = "training"
        for method in [name for name in sys.argv[1:] if name not in parts] or ["dt"]:
            for name in chosen:
                parts[name](method)
