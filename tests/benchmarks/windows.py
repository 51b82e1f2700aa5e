"""One fold of `features-svm` at the size of 50 Salads, on generated features that wait on disk.

uv run python -m tests.benchmarks.windows [DIMENSIONS]
"""

import sys
import tempfile
import tracemalloc
from pathlib import Path
from time import process_time

import numpy as np
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

from bench.core.segment import IDLE, Segment
from bench.methods.features_svm import FeaturesSvm
from bench.methods.method import Example, Features, Training
from bench.methods.windows.spans import frame_classes

N_RECORDINGS, N_FRAMES, N_CLASSES, N_FACTORS = 50, 11_560, 19, 64


def generate(folder, dimensions):
    """Class means, a subject's habits and slow drift in a few factors, under noise in every dimension."""
    random = np.random.default_rng(0)
    means = 0.3 * random.normal(size=(N_CLASSES, N_FACTORS))
    loadings = (random.normal(size=(N_FACTORS, dimensions)) / N_FACTORS**0.5).astype(np.float32)
    noise = random.standard_normal((2 * N_FRAMES, dimensions), np.float32)
    for index in range(N_RECORDINGS):
        if index % 2 == 0:
            habits = means + 0.2 * random.normal(size=means.shape)
        edges = np.linspace(0, N_FRAMES, 21).astype(int)
        edges[1:-1] += random.integers(-250, 250, 19)
        labels = random.integers(N_CLASSES, size=20)
        drift = lfilter([0.14], [1, -0.99], random.normal(size=(N_FRAMES, N_FACTORS)), axis=0)
        factors = (habits[np.repeat(labels, np.diff(edges))] + drift).astype(np.float32)
        path = folder / f"{index}.npy"
        np.save(path, factors @ loadings + noise[random.integers(len(noise), size=N_FRAMES)])
        segments = [Segment(int(edges[i]), int(edges[i + 1]), f"c{c}") for i, c in enumerate(labels) if c]
        features = Features({"values": np.load(path, mmap_mode="r")}, N_FRAMES)
        yield Example(features, tuple(segments), f"s{index // 2}")


def main(dimensions):
    with tempfile.TemporaryDirectory() as folder:
        examples = list(generate(Path(folder), dimensions))
        train, test, method = examples[:40], examples[40:], FeaturesSvm(decoder="viterbi")
        tracemalloc.start()
        start = process_time()
        method.fit(Training(train, "segment"))
        fitted = process_time()
        predicted = [method.segment(example.features) for example in test]
        done, peak_mb = process_time(), tracemalloc.get_traced_memory()[1] / 1e6
    right = [
        np.equal(
            *(
                frame_classes(Example(Features({}, N_FRAMES), side, ""), method.classes, IDLE)
                for side in (example.segments, guess)
            )
        )
        for example, guess in zip(test, predicted, strict=True)
    ]
    print(
        f"{N_RECORDINGS * N_FRAMES} frames of {dimensions}: fit {fitted - start:.0f} s, predict "
        f"{done - fitted:.1f} s, {peak_mb:.0f} MB allocated, C {method.head.planes.cost:g}, "
        f"accuracy {100 * np.mean(right):.1f} (simulated)"
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if len(sys.argv) > 1 else 2048)
