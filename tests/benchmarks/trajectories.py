"""Speed, memory and fidelity of Dense Trajectories and Improved DT, and the picture for their page.

uv run python -m tests.benchmarks.trajectories [speed] [memory] [fidelity] [avx2] [picture]
"""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from pathlib import Path
from time import process_time

import cv2
import numpy as np
from PIL import Image

from bench.io.media import probe, read_frames
from bench.vision.trajectories import dense_trajectories, draw_tracks, improved_trajectories
from tests.benchmarks.yardstick import yardstick_ms
from tests.vision.trajectories.clips import extracted, texture
from tests.vision.trajectories.reference import paired

EXTRACTORS = {"dt": dense_trajectories, "idt": improved_trajectories}
WITHOUT_AVX512 = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",  # Left unset, they would be those of this processor.
    "OPENCV_CPU_DISABLE": "AVX512-SKX,AVX512-CLX",
    "OPENCV_IPP": "avx2",
}


def real(name):
    return Path(os.environ["BENCH_DATA"]) / name


def cost(extract, path):
    """Yardsticks, CPU milliseconds and tracks per frame, decoding included."""
    unit_ms, n_frames, start = yardstick_ms(path), probe(path).n_frames, process_time()
    tracks = sum(map(len, extract(read_frames(path), n_frames)))
    frame_ms = (process_time() - start) * 1000 / n_frames
    return frame_ms / unit_ms, frame_ms, tracks / n_frames


def speed():
    """The median of three runs of each clip, and the mean over every eighth clip of handwash."""
    clips = {
        "street640": [real("reference-features/street640.avi")] * 3,
        "rgbd-push": [real("rgbd-push/rgb")] * 3,
        "handwash": sorted(real("handwash").glob("*.mp4"))[::8],
    }
    for name, extract in EXTRACTORS.items():
        list(extract(islice(read_frames(clips["handwash"][0]), 20), 20))
        for title, paths in clips.items():
            costs = np.array([cost(extract, path) for path in paths])
            ratio, frame_ms, tracks = (np.mean if title == "handwash" else np.median)(costs, axis=0)
            print(
                f"{name:3} {title:9} {ratio:.3f} yardsticks ({min(costs[:, 0]):.3f} to "
                f"{max(costs[:, 0]):.3f}), {frame_ms:.1f} ms and {tracks:.0f} tracks a frame"
            )


def swirling(count, size=(480, 640)):
    """Simulated frames in which every pixel moves, and not as a camera would move it."""
    image, (y, x) = texture(*size), np.indices(size, np.float32)
    for time in range(count):
        shifts = (np.float32(20 * np.sin(time / 6 + phase)) for phase in (y / 90, x / 90))
        yield cv2.remap(
            image, x + next(shifts), y + next(shifts), cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP
        )


def peak(name, count):
    cv2.setNumThreads(1)
    frames = read_frames(real("reference-features/street640.avi")) if count is None else swirling(count)
    tracks = sum(map(len, EXTRACTORS[name](frames, count or 100)))
    return tracks, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e6 / 1024
    )


def memory():
    """The peak of a whole fresh process, with the interpreter and its libraries."""
    for name in EXTRACTORS:
        for count in (None, 100, 600):
            with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
                tracks, megabytes = pool.submit(peak, name, count).result()
            title = "street640" if count is None else f"{count} simulated frames, all in motion"
            print(f"{name:3} {title}: {tracks} tracks, peak {megabytes:.0f} MB")


def fidelity():
    frames = list(read_frames(real("reference-features/kth-boxing.avi")))
    for name, extract in EXTRACTORS.items():
        reference = np.loadtxt(real(f"reference-features/kth-boxing.{name}.txt.gz"))
        rows = extracted(frames, extract=extract)
        distances, partners = paired(reference, rows)
        print(
            f"{name:3} {len(rows)} tracks for the original's {len(reference)}, of which "
            f"{(distances <= 0.05).sum()} within 0.05 px and {(distances <= 0.5).sum()} within 0.5 px; "
            f"mean descriptor error {np.abs(partners - reference)[distances <= 0.5, 10:].mean():.1e}"
        )


def avx2():
    """Speed and fidelity on an x86 processor, with numba and OpenCV held to AVX2. The decoder is not."""
    print("With AVX2 alone:", flush=True)
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | WITHOUT_AVX512 | {"NUMBA_CACHE_DIR": cache}
        subprocess.run(
            [sys.executable, "-m", __spec__.name, "speed", "fidelity"], env=environment, check=True
        )


def picture():
    from bench.datasets.registry import open_dataset

    dataset = open_dataset("tabletop", {"subjects": "2", "repeats": "1", "chains": "1"})
    panels = []
    for action in ("Cutting", "Pushing", "Stirring"):
        frames = list(dataset.recordings[f"{action}_s1_01"].colour())
        rows = extracted(frames)
        ends = np.bincount(rows[:, 0].astype(int), minlength=len(frames))
        busiest = 20 + np.convolve(ends, np.ones(8), "same")[24 : len(frames) * 2 // 3].argmax()
        panels.append(next(islice(draw_tracks(frames, rows), busiest, None)))
    Image.fromarray(np.hstack(panels)).quantize(128, Image.Quantize.FASTOCTREE).save(
        "docs/images/trajectories.png"
    )


if __name__ == "__main__":
    parts = {"speed": speed, "memory": memory, "fidelity": fidelity, "avx2": avx2, "picture": picture}
    for part in sys.argv[1:] or ["speed", "memory", "fidelity"]:
        parts[part]()
