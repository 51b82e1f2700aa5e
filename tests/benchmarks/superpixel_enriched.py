"""The speed of `superpixel-enriched`, and how methods bear a change of scene on real hand-washing clips.

BENCH_DATA=DIR uv run python -m tests.benchmarks.superpixel_enriched speed
BENCH_DATA=DIR uv run python -m tests.benchmarks.superpixel_enriched scene [METHOD ...]
"""

import sys
from dataclasses import replace

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

import bench
from bench.core.paths import data_root
from bench.datasets.registry import open_dataset
from tests.benchmarks.superpixel import extraction, seconds
from tests.benchmarks.yardstick import yardstick_ms

PRESET = "superpixel-enriched"


def handwash():
    return open_dataset(str(data_root() / "handwash"), {})


def speed():
    recording, method = next(iter(handwash().recordings.values())), bench.make_method(PRESET)
    cost = 1000 * seconds(lambda: list(method.extract(recording)), 2) / recording.n_frames
    unit = yardstick_ms(recording.colour(), pairs=10)
    print(
        f"handwash at 320x240 (real), decoding included: {cost:.1f} ms a frame, {cost / unit:.2f} yardsticks"
    )
    extraction(PRESET)


def elsewhere(recording, seed):
    """The clip as a negative in other colours, zoomed by 13 to 35%, turned by 5 to 14 degrees and shifted."""
    random = np.random.default_rng(seed)
    zoom = np.exp(random.choice([-1, 1]) * random.uniform(0.12, 0.3))
    warp = cv2.getRotationMatrix2D((160, 120), random.choice([-1, 1]) * random.uniform(5, 14), zoom)
    warp[:, 2] += random.uniform(-1, 1, 2) * (35, 20)
    curves = [np.linspace(1, 0, 256) ** random.uniform(1.5, 3) * random.uniform(0.7, 1) for _ in range(3)]
    table = (np.stack(curves, axis=1) * 255).astype(np.uint8)[None]

    def frames():
        for frame in recording.colour():
            yield cv2.LUT(cv2.warpAffine(frame, warp, (320, 240), borderMode=cv2.BORDER_REPLICATE), table)

    return replace(recording, colour=bench.Stream(frames))


def scene(*presets):
    """Train on one fold and test on each other one, which is cross-validation within every training set."""
    dataset = handwash()
    labels = {name: segments[0].label for name, segments in dataset.truth.items()}
    for preset in presets or (PRESET, "dt", "superpixel"):
        method, right = bench.make_method(preset), []
        features = {
            name: [bench.features_of(method, clip) for clip in (recording, elsewhere(recording, seed))]
            for seed, (name, recording) in enumerate(dataset.recordings.items())
        }
        for fold in dataset.protocols["classify"].folds:
            examples = [
                bench.Example(features[name][0], dataset.truth[name], dataset.recordings[name].subject)
                for name in fold.test
            ]
            method.fit(bench.Training(examples))
            right += [
                [
                    method.classify(own, [bench.Span(0, own.n_frames)])[0].label == labels[name]
                    for own in features[name]
                ]
                for name in fold.train
                if labels[name] in method.classes
            ]
        as_filmed, changed = 100 * np.mean(right, axis=0)
        print(f"{preset}: {as_filmed:.1f} as filmed, {changed:.1f} changed, of {len(right)} tests")


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        {"speed": speed, "scene": scene}[sys.argv[1]](*sys.argv[2:])
