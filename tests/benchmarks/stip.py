"""STIP's peak memory, speed and agreement with the original program, on the real clips under $BENCH_DATA.

uv run python -m tests.benchmarks.stip
"""

import os
import resource
from itertools import chain
from pathlib import Path
from time import process_time

import numpy as np
from threadpoolctl import threadpool_limits

from bench.io.media import probe, read_frames
from bench.vision.stip import DESCRIPTOR_COLUMNS, space_time_interest_points
from tests.benchmarks.yardstick import yardstick_ms


def points_of(clip):
    return np.concatenate(list(space_time_interest_points(read_frames(clip), probe(clip).n_frames)))


def agreement(reference, rows):
    """Shares of the reference's points that are found at their scale, and the descriptors' correlations."""
    zoom = 2 ** np.floor(np.log2(reference[:, 7] / 4) / 2)
    nearest, distances = [], []
    for point, size in zip(reference, zoom, strict=True):
        distance = np.abs((rows[:, 4:7] - point[4:7]) / (size, size, 1)).max(axis=1)
        distance[(rows[:, 7:9] != point[7:9]).any(axis=1)] = np.inf
        nearest.append(distance.argmin())
        distances.append(distance.min())
    exact = np.array(distances) == 0
    theirs, ours = reference[exact], rows[nearest][exact]
    return {
        "count ratio": len(rows) / len(reference),
        "within 2": np.mean(np.array(distances) <= 2),
        "exact": exact.mean(),
        "header error": np.abs(theirs[:, :9] - ours[:, :9]).max(),
        **{
            name: np.corrcoef(theirs[:, columns].ravel(), ours[:, columns].ravel())[0, 1]
            for name, columns in DESCRIPTOR_COLUMNS.items()
        },
    }


def count_points(frames, n_frames):
    return sum(len(chunk) for chunk in space_time_interest_points(frames, n_frames))


def report_memory(clip):
    n_frames = probe(clip).n_frames
    for repeats in (1, 6):
        count_points(chain.from_iterable(read_frames(clip) for _ in range(repeats)), repeats * n_frames)
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        print(f"{clip.name}, {repeats * n_frames} frames: the process peaked at {peak_mb:.0f} MB")


def report_speed(clip):
    info, costs = probe(clip), []
    for _ in range(3):
        unit, start = yardstick_ms(clip), process_time()
        n_points = count_points(read_frames(clip), info.n_frames)
        milliseconds = 1000 * (process_time() - start) / info.n_frames
        costs.append((milliseconds / unit, milliseconds))
    yardsticks, milliseconds = sorted(costs)[1]
    print(
        f"{clip.name} ({info.width}x{info.height}, {n_points / info.n_frames:.0f} points a frame): "
        f"{yardsticks:.2f} yardsticks, {milliseconds:.1f} ms a frame"
    )


def main():
    data = Path(os.environ["BENCH_DATA"])
    street, kth = (data / "reference-features" / name for name in ("street640.avi", "kth-boxing.avi"))
    yardstick_ms(kth, pairs=1)
    report_memory(street)
    for clip in (street, data / "rgbd-push" / "rgb", min((data / "handwash").glob("*.mp4"))):
        report_speed(clip)
    for clip in (kth, street):
        figures = agreement(np.loadtxt(clip.with_suffix(".stip.txt.gz")), points_of(clip))
        print(f"{clip.name}: " + ", ".join(f"{name} {value:.3f}" for name, value in figures.items()))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
