"""How the harness scales, on simulated video: with the number of jobs, and with a recording's length.

Jobs are compared in wall time, which needs two idle cores.

    uv run python -m tests.benchmarks.scaling [length] [jobs [idt]]
"""

import os
import subprocess
import sys
import tempfile
import time
import zlib
from itertools import cycle, islice
from pathlib import Path

import psutil

import bench
from bench.io.media.video import write_video

FEATURES = "idt" if "idt" in sys.argv else "dt"
EXTRACT = [str(Path(sys.executable).with_name("bench")), "extract", "--features", FEATURES]
SHORT_FRAMES = 150


def measured(folder, *arguments):
    """Wall seconds, CPU seconds, and the peak memory in MB."""
    started = time.perf_counter()
    process = subprocess.Popen(
        [*EXTRACT, *map(str, arguments)],
        env=os.environ | {"BENCH_CACHE": str(folder)},
        stdout=subprocess.DEVNULL,
    )
    watched, peak = psutil.Process(process.pid), 0
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:  # A child's ru_maxrss starts at its parent's.
        peak = max(peak, watched.memory_info().rss)
        time.sleep(0.02)
    _, status, usage = ended
    assert status == 0
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak / 1e6


def jobs(folder):
    dataset = ["--dataset", "tabletop"]
    first = next(iter(bench.open_dataset("tabletop").recordings.values()))
    bench.extract(FEATURES, first, folder / "warm.npy")
    one, two = (measured(folder / str(n), *dataset, "--jobs", n)[0] for n in (1, 2))
    arrays = [
        {path.relative_to(folder / n): zlib.crc32(path.read_bytes()) for path in (folder / n).rglob("*.npy")}
        for n in "12"
    ]
    print(
        f"1 job {one:.1f} s, 2 jobs {two:.1f} s: {one / two:.2f} times as fast; identical: "
        f"{arrays[0] == arrays[1]}"
    )


def length(folder):
    recording = next(iter(bench.open_dataset("tabletop").recordings.values()))
    frames = list(recording.colour())
    for n_frames in (SHORT_FRAMES, 10 * SHORT_FRAMES):
        write_video(folder / f"{n_frames}.mp4", islice(cycle(frames + frames[::-1]), n_frames), recording.fps)
    _, short, long = (
        measured(folder, folder / f"{n_frames}.mp4", "--out", folder / "features.npy")
        for n_frames in (SHORT_FRAMES, SHORT_FRAMES, 10 * SHORT_FRAMES)
    )
    print(
        f"10 times the frames: CPU {short[1]:.1f} to {long[1]:.1f} s ({long[1] / short[1]:.1f} times), ",
        end="",
    )
    print(f"memory {short[2]:.0f} to {long[2]:.0f} MB ({long[2] / short[2]:.2f} times)")


if __name__ == "__main__":
    for check in (length, jobs):
        if check.__name__ in sys.argv or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                check(Path(scratch))
