"""The disk and memory that whole datasets need, extrapolated from a smaller run. It needs $BENCH_DATA.

    uv run python -m tests.benchmarks.extrapolation [run] [start] [METHOD...]

run     `bench run` on 24,000 frames in the layout of 50 Salads. They are the real `rgbd-push` clip, played
        forwards and backwards, with arbitrary labels.
start   the estimate that decides whether a run starts, for each dataset's number and size of frames. They are
        simulated, and every pixel moves, which is the worst case.
"""

import sys
import tempfile
from functools import partial
from itertools import islice
from pathlib import Path

import bench
from bench.features.cache_space import limit_bytes
from bench.records.run import read_run, run_folders
from tests.benchmarks.scaling import looping_frames
from tests.benchmarks.trajectories import swirling
from tests.benchmarks.waiting import HERE, timed
from tests.datasets.filmed import N_VIDEOS, Footage, salads

VIDEO_FRAMES, ACTION_FRAMES = 6000, 300
FULL_SIZES = {
    "50salads": (50, 578_000, (480, 640)),
    "ace": (35, 630_000, (480, 640)),  # Ten minutes a video are assumed.
    "mpii": (44, 880_000, (1224, 1624)),
}
"""Videos, their frames together, and a frame's height and width."""


def looped(number):
    colour = list(islice(looping_frames(), number, number + VIDEO_FRAMES))
    starts = range(0, VIDEO_FRAMES, ACTION_FRAMES)
    return Footage(colour, [], [(at, at + ACTION_FRAMES - 1, turn % 2) for turn, at in enumerate(starts)])


def run(name):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        data = f"50salads={salads(folder / 'salads', map(looped, range(N_VIDEOS)))}"
        recordings = bench.open_dataset(data, {"partial": True}).recordings
        estimate = bench.make_method(name).estimate_total_bytes(list(recordings.values()))
        times = timed(HERE, f"run --method {name} --dataset {data} --set data.partial=true", folder)
        cost = read_run(max(run_folders(folder / "results"))).cost
        n_bytes = sum(file.stat().st_size for file in folder.glob("cache/features/*/*"))
    scale = FULL_SIZES["50salads"][1] / cost.n_frames
    print(
        f"{name}, {cost.n_frames:,} frames: {times.wall_s:.0f} s, and {cost.peak_memory_mb:.0f} MB a job. "
        f"The cache is {n_bytes / 1e6:.0f} MB, estimated as {estimate / 1e6:.0f} MB. All of 50 Salads: "
        f"{scale * n_bytes / 1e9:.1f} GB, and {scale * cost.extract_s / 3600:.1f} CPU hours to extract.",
        flush=True,
    )


def start(name):
    for dataset, (n_videos, n_frames, size) in FULL_SIZES.items():
        length = n_frames // n_videos
        colour = bench.Stream(partial(swirling, length, size))
        recording = bench.Recording(dataset, length, colour=colour)
        estimate = n_videos * bench.make_method(name).estimate_bytes(recording)
        print(f"{name}, {dataset}: {estimate / 1e9:.1f} GB of {limit_bytes() / 1e9:.0f} GB", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (run, start)}
    for method in [name for name in sys.argv[1:] if name not in parts] or ["dt"]:
        for part in [name for name in parts if name in sys.argv] or parts:
            parts[part](method)
