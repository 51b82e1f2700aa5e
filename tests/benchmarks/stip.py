"""STIP's peak memory, speed and agreement with the original program, on the real clips under $BENCH_DATA.

uv run python -m tests.benchmarks.stip [memory] [speed] [threads] [fidelity]
"""

import multiprocessing
import os
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from pathlib import Path
from time import perf_counter, process_time

import cv2
import numpy as np

from bench.core.threads import using_threads
from bench.io.media import probe, read_frames
from bench.vision.stip import DESCRIPTOR_COLUMNS, space_time_interest_points
from tests.benchmarks.yardstick import yardstick_ms

VGA, FULL_HD = (640, 480), (1920, 1080)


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


def resized(clip, size, repeats):
    return (cv2.resize(frame, size) for _ in range(repeats) for frame in read_frames(clip))


def peak_mb(clip, size, repeats, threads):
    cv2.setNumThreads(1)
    with using_threads(threads):
        count_points(resized(clip, size, repeats), repeats * probe(clip).n_frames)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def report_memory(clip):
    """The peak of a whole fresh process, with the interpreter and its libraries."""
    for size, repeats, threads in [(VGA, 1, 1), (VGA, 6, 1), (VGA, 1, 2), (FULL_HD, 1, 1), (FULL_HD, 1, 2)]:
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            peak = pool.submit(peak_mb, clip, size, repeats, threads).result()
        print(f"{clip.name} x {repeats} at {size[0]}x{size[1]}, {threads} threads: a peak of {peak:.0f} MB")


def report_threads(clip):
    """Wall time, so the machine must be quiet."""
    seconds = {1: [], 2: []}
    for threads in [1, 2] * 3:
        start = perf_counter()
        with using_threads(threads):
            count_points(chain.from_iterable(read_frames(clip) for _ in range(3)), 3 * probe(clip).n_frames)
        seconds[threads].append(perf_counter() - start)
    print(
        f"{clip.name} x 3: {np.median(seconds[1]) / np.median(seconds[2]):.2f} times as fast on two threads"
    )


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


def main(parts):
    data = Path(os.environ["BENCH_DATA"])
    street, kth = (data / "reference-features" / name for name in ("street640.avi", "kth-boxing.avi"))
    yardstick_ms(kth, pairs=1)
    points_of(kth)
    if "memory" in parts:
        report_memory(street)
    if "speed" in parts:
        for clip in (street, data / "rgbd-push" / "rgb", min((data / "handwash").glob("*.mp4"))):
            report_speed(clip)
    if "threads" in parts:
        report_threads(street)
    for clip in (kth, street) if "fidelity" in parts else ():
        figures = agreement(np.loadtxt(clip.with_suffix(".stip.txt.gz")), points_of(clip))
        print(f"{clip.name}: " + ", ".join(f"{name} {value:.3f}" for name, value in figures.items()))


if __name__ == "__main__":
    main(sys.argv[1:] or ["memory", "speed", "threads", "fidelity"])
