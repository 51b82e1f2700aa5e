"""The speed of superpixel group mining, in CPU time on one thread.

uv run python -m tests.benchmarks.superpixel [extraction] [similarity] [mining] [fold]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from time import process_time

import cv2
import numpy as np
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from bench.core.paths import data_root
from bench.core.recording import Stream
from bench.core.segment import IDLE, Segment
from bench.datasets.own import open_recording
from bench.datasets.registry import open_dataset
from bench.features.meter import metered
from bench.methods.loading.registry import make_method
from bench.methods.method import Example, Features, Training
from bench.methods.superpixel.mining import MiningSettings, Pool, mine
from bench.methods.superpixel.similarity import Gallery, weighted
from bench.methods.superpixel.tuning import EQUAL
from bench.methods.windows.spans import frame_classes
from bench.vision.groups.histograms import COLOUR, MOTION, TEXTURE, UNIT
from tests.benchmarks.yardstick import yardstick_ms
from tests.methods.superpixel.worked import random_descriptors

N_CLASSES, N_KINDS = 10, 400
N_RECORDINGS, N_FRAMES, GROUPS_PER_FRAME = 50, 11_560, 2
KINDS = random_descriptors(np.random.default_rng(0), N_KINDS)


def seconds(work, repeats=3):
    """The least of a few runs, so that compiling is left out."""
    clock = [process_time()]
    for _ in range(repeats):
        work()
        clock.append(process_time())
    return np.diff(clock).min()


def time_extraction(preset, title, recording, from_files):
    method, title = make_method(preset), f"{preset}, {title}"
    colour, depth = list(recording.colour()), list(recording.depth())
    decoded = replace(recording, colour=Stream(lambda: iter(colour)), depth=Stream(lambda: iter(depth)))
    cases = {"with depth": decoded, "without depth": replace(decoded, depth=None)}
    for case, chosen in (
        cases | ({"with depth, decoding included": recording} if from_files else {})
    ).items():
        unit = yardstick_ms(colour, pairs=10)
        cost = 1000 * seconds(lambda chosen=chosen: list(method.extract(chosen)), 2) / len(colour)
        print(f"{title}, {case}: {cost:.1f} ms a frame, {cost / unit:.2f} yardsticks")


def extraction(preset="superpixel"):
    simulated = open_dataset("tabletop", {"width": "640"}).recordings["Cutting_s1_01"]
    time_extraction(preset, "tabletop at 640x480 (simulated)", simulated, from_files=False)
    if (folder := data_root() / "rgbd-push").exists():
        time_extraction(preset, "rgbd-push at 640x480 (real)", open_recording(folder), from_files=True)


def similarity():
    groups = weighted(random_descriptors(np.random.default_rng(1), 4000), EQUAL)
    floats = groups.astype(np.float64)
    ours = 16 / seconds(lambda: Gallery(groups).similarity(groups), 10)
    theirs = 16 / seconds(lambda: cdist(floats, floats, "cityblock"))
    print(f"similarity: {ours:.0f} million pairs a second, cdist {theirs:.0f}: {ours / theirs:.0f} times")


def generated(random, classes):
    """Noisy copies of a few hundred kinds of group. One in ten is of a kind of its class alone."""
    own = random.random(len(classes)) < 0.1
    kinds = np.where(
        own, classes * 10 + random.integers(10, size=len(own)), random.integers(100, N_KINDS, len(own))
    )
    values = KINDS[kinds] * random.standard_exponential((len(kinds), KINDS.shape[1]), np.float32) + 1
    parts = [
        values[:, part] / values[:, part].sum(axis=1, keepdims=True) for part in (COLOUR, MOTION, TEXTURE)
    ]
    return (np.hstack(parts) * (UNIT - 1)).astype(np.uint16)


def mining():
    random = np.random.default_rng(1)
    classes = random.integers(N_CLASSES, size=100_000)
    pool = Pool(generated(random, classes), classes, random.integers(20, size=len(classes)))
    took = seconds(lambda: mine(pool, EQUAL, MiningSettings()), 1)
    print(f"mining {len(classes)} groups of 20 subjects: {took:.1f} s")


def salads_sized(folder):
    random = np.random.default_rng(1)
    starts = np.arange(N_FRAMES, dtype=np.int32).repeat(GROUPS_PER_FRAME)
    for index in range(N_RECORDINGS):
        labels, length = random.permutation(2 * N_CLASSES) % N_CLASSES, N_FRAMES // (2 * N_CLASSES)
        np.save(path := folder / f"{index}.npy", generated(random, labels[starts // length]))
        arrays = {
            "descriptors": np.load(path, mmap_mode="r"),
            "frames": np.column_stack([starts, starts + 1]),
        }
        segments = [Segment(i * length, (i + 1) * length, f"c{c}") for i, c in enumerate(labels) if c]
        yield Example(Features(arrays, N_FRAMES), tuple(segments), f"s{index // 2}")


def fold():
    method = make_method("superpixel")
    with tempfile.TemporaryDirectory() as folder:
        examples = list(salads_sized(Path(folder)))
        with metered() as fitting:
            method.fit(Training(examples[:40], "segment"))
        with metered() as predicting:
            pairs = [(example.segments, method.segment(example.features)) for example in examples[40:]]
    right = [
        np.equal(
            *(frame_classes(Example(Features({}, N_FRAMES), side, ""), method.classes, IDLE) for side in pair)
        )
        for pair in pairs
    ]
    print(
        f"a fold of {N_RECORDINGS * N_FRAMES} frames and {GROUPS_PER_FRAME} groups a frame: "
        f"fit {fitting.cpu_s:.0f} s, predict {predicting.cpu_s:.0f} s, "
        f"peak {max(fitting.peak_bytes, predicting.peak_bytes) / 1e9:.2f} GB, "
        f"{np.mean(right):.0%} of the generated frames right"
    )


if __name__ == "__main__":
    cv2.setNumThreads(1)
    parts = {part.__name__: part for part in (extraction, similarity, mining, fold)}
    with threadpool_limits(1):
        for name in sys.argv[1:] or parts:
            parts[name]()
