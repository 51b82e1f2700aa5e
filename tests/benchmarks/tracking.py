"""The cost of tracking and of contacts at 640 x 480, on one thread, and what is tracked in rgbd-push.

uv run python -m tests.benchmarks.tracking
"""

import tracemalloc
from collections import Counter
from itertools import cycle, islice
from time import process_time

import numpy as np

from bench.core.paths import data_root
from bench.core.scene import LabelledCloud
from bench.datasets.own import open_recording
from bench.datasets.registry import open_dataset
from bench.vision.contacts.graphs import graphs_from_clouds
from bench.vision.contacts.masks import graphs_from_masks, graphs_from_masks_with_depth, points_at
from bench.vision.contacts.settings import Contact
from bench.vision.tracking.settings import Tracking
from bench.vision.tracking.tracker import track
from tests.benchmarks.yardstick import yardstick_ms
from tests.vision.tracking.rgbd_push import TOUCHING, toy_and_touches


def report(name, run, n_frames, unit_ms):
    """The best of three passes, the first of which also compiles."""
    times = []
    for _ in range(3):
        start = process_time()
        assert sum(1 for _ in run()) == n_frames
        times.append((process_time() - start) * 1000 / n_frames)
    print(f"{name:42}{min(times):7.1f} ms{min(times) / unit_ms:7.2f} yardsticks")


def measure(name, recording, n_frames=120):
    colour, depth = (list(islice(stream(), n_frames)) for stream in (recording.colour, recording.depth))
    camera, n_frames, unit_ms = recording.intrinsics, len(colour), yardstick_ms(colour)

    def tracked(repeats=1):
        frames = (islice(cycle(stream + stream[::-1]), repeats * n_frames) for stream in (colour, depth))
        return track(*frames, camera, recording.fps, Tracking(), Contact())

    report(f"{name}: rgbd", tracked, n_frames, unit_ms)
    if not recording.masks:
        for repeats in (1, 8):
            tracemalloc.start()
            frames = sum(1 for _ in tracked(repeats))
            print(f"{name}: peak of {tracemalloc.get_traced_memory()[1] / 1e6:.1f} MB over {frames} frames")
            tracemalloc.stop()
        return
    masks = list(islice(recording.masks(), n_frames))
    clouds = []
    for labels, depth_m in zip(masks, depth, strict=True):
        pixels = np.flatnonzero(depth_m)
        clouds.append(
            LabelledCloud(points_at(pixels, depth_m, camera).astype(np.float32), labels.take(pixels))
        )
    for source, run in {
        "masks": lambda: graphs_from_masks_with_depth(masks, depth, camera, Contact()),
        "masks-2d": lambda: graphs_from_masks(masks, Contact()),
        "clouds": lambda: graphs_from_clouds(clouds, Contact()),
    }.items():
        report(f"{name}: {source}", run, n_frames, unit_ms)


def main():
    chain = open_dataset("tabletop", {"width": "640"}).recordings["Chain_s1_03"]
    measure("tabletop (simulated)", chain)
    if (folder := data_root() / "rgbd-push").is_dir():
        recording = open_recording(folder)
        measure("rgbd-push (real)", recording)
        toy, touches, table = toy_and_touches(recording)
        print("frames in which each id covers nine tenths of the toy:", dict(Counter(toy)))
        print("its contacts begin and end at", np.flatnonzero(np.diff(touches, prepend=0, append=0)).tolist())
        print(f"they agree with the model-labelled ones in {np.sum(touches == TOUCHING)} frames")
        print(f"at most {max(table):.1%} of the bare table in front is labelled")


if __name__ == "__main__":
    main()
