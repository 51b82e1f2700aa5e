"""The head `tcn`: validation within a training side of 50 Salads' features, and cost at full size.

uv run python -m tests.benchmarks.tcn inner --folder SPLIT [--thin N] [--recordings N] [KEY=VALUE ...]
uv run python -m tests.benchmarks.tcn cost [KEY=VALUE ...]

`inner` reads no test recording. The features were learned on the training side, so held-out training
subjects are far too easy. They are therefore also scored with three kinds of damage, each as strong as
brings a per-frame linear classifier down to about the published accuracy on new subjects.
"""

import argparse
import tempfile
from pathlib import Path
from time import process_time

import numpy as np
from scipy.optimize import bisect
from scipy.signal import lfilter
from scipy.special import expit
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import bench
from bench import Example, Features, Segment, Training
from bench.core.segment import constant_spans
from bench.datasets.registry import open_dataset
from bench.features.meter import metered
from bench.features.workers import one_thread
from bench.methods.windows.spans import frame_classes
from bench.metrics.run_lengths import run_lengths
from bench.metrics.segmental import count_hits, edit_score, f1_score
from tests.benchmarks.windows import generate

BACKGROUND, LINEAR_ACCURACY, HELD_OUT_SUBJECTS, COPIES = "background", 0.52, 6, 4


def drift(random, shape, memory):
    noise = random.normal(size=(shape[0] + 20, shape[1]))
    return lfilter([np.sqrt(1 - memory**2)], [1, -memory], noise, axis=0)[20:]


def faded(values, labels, means, pools, strength, random):
    """Each frame keeps its own deviation from its class, while the finer differences between classes fade."""
    left, sizes, right = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)
    kept = sizes / (1 + strength * (sizes[0] / (sizes + 1e-6)) ** 0.7)
    return means.mean(axis=0) + 1.2 * ((left * kept) @ right)[labels] + 1.3 * (values - means[labels])


def confused(values, labels, means, pools, strength, random):
    """Each class is blended with real frames of similar classes, and the whole recording is shifted."""
    distances = np.square(means[:, None] - means).sum(axis=2) + np.diag([np.inf] * len(means))
    values = values.copy()
    for label in np.repeat(np.unique(labels), 2):
        own, likeness = labels == label, distances[label] ** -2
        other = pools[random.choice(len(means), p=likeness / likeness.sum())]
        other = other[(random.integers(len(other)) + np.arange(own.sum())) % len(other)]
        share = expit(strength - 2 + random.normal() + drift(random, (len(other), 1), 0.6))
        values[own] += share * (other - values[own])
    return values + 0.13 * random.normal(size=len(means)) @ (means - means.mean(axis=0))


def drifting(values, labels, means, pools, strength, random):
    """Weaker features, under noise among the classes' means: for the recording, slow, and for each frame."""
    shape, middle = (len(values), len(means)), means.mean(axis=0)
    noise = random.normal(size=shape[1]) + drift(random, shape, 0.9) + random.normal(size=shape)
    return middle + 0.7 * (values - middle) + 0.6 * strength * noise @ (means - middle) / len(means) ** 0.5


def training_side(folder):
    """The class names, background first, and each training recording as (values, labels, subject)."""
    dataset = open_dataset(folder)
    (fold,) = dataset.protocols["segment"].folds
    names = [
        BACKGROUND,
        *sorted({s.label for name in fold.train for s in dataset.truth[name]} - {BACKGROUND}),
    ]
    takes = []
    for name in fold.train:
        recording = dataset.recordings[name]
        labelled = Example(Features({}, recording.n_frames), tuple(dataset.truth[name]), "")
        takes.append(
            (np.array(recording.features()), frame_classes(labelled, names, BACKGROUND), recording.subject)
        )
    return names, takes


def joined(takes):
    return [np.concatenate([take[part] for take in takes]) for part in (0, 1)]


def validation_sets(train, held_out, n_classes):
    values, labels = joined(train)
    linear = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1).fit(values, labels)
    means = np.array([values[labels == label].mean(axis=0) for label in range(n_classes)])
    values, labels = joined(held_out)
    pools = [values[labels == label] for label in range(n_classes)]

    def damaged(strength, damage):
        random = np.random.default_rng(0)
        return [(damage(x, y, means, pools, strength, random), y, who) for x, y, who in held_out * COPIES]

    def excess(strength, damage):
        return linear.score(*joined(damaged(strength, damage))) - LINEAR_ACCURACY

    return {"clean": held_out} | {
        damage.__name__: damaged(bisect(excess, 0, 4, args=(damage,), xtol=0.02), damage)
        for damage in (faded, confused, drifting)
    }


def as_example(take, names, frames):
    values, labels = (part[frames(len(part))] for part in take[:2])
    segments = [
        Segment(*run, names[labels[run.start]]) for run in constant_spans(labels) if labels[run.start]
    ]
    return Example(Features({"values": values.astype(np.float32)}, len(labels)), tuple(segments), take[2])


def scores(method, example, names):
    """Accuracy, edit score and F1@50 of one recording."""
    n_frames, codes = example.features.n_frames, {name: code for code, name in enumerate(names)}
    sides = example.segments, tuple(method.segment(example.features))
    frames = [frame_classes(Example(example.features, side, ""), names, BACKGROUND) for side in sides]
    true, found = (run_lengths(side, n_frames, codes, 0).without(0) for side in sides)
    f1 = f1_score(count_hits(true, found, [50])[0], len(true.code), len(found.code))
    return 100 * np.equal(*frames).mean(), edit_score(true, found), f1


def inner(options, method):
    def frames(n_frames):
        return np.arange(0, n_frames, options.thin).repeat(options.repeat)

    names, takes = training_side(options.folder)
    subjects = sorted({take[2] for take in takes})[1::3][:HELD_OUT_SUBJECTS]
    train, held_out = ([take for take in takes if (take[2] in subjects) == side] for side in (False, True))
    examples = [as_example(take, names, frames) for take in train[: options.recordings]]
    start = process_time()
    method.fit(Training(examples, "segment", BACKGROUND))
    print(f"{len(examples)} recordings, fitted in {process_time() - start:.0f} s. Accuracy, edit and F1@50:")
    for kind, takes in validation_sets(train, held_out, len(names)).items():
        each = [scores(method, as_example(take, names, frames), names) for take in takes]
        print(f"  {kind:10}", *(f"{score:5.1f}" for score in np.mean(each, axis=0)))


def cost(options, method):
    """One fold at the size of 50 Salads with I3D features: 578,000 generated frames of 2,048 values."""
    with tempfile.TemporaryDirectory() as folder:
        examples = list(generate(Path(folder), 2048))
        with metered() as fit:
            method.fit(Training(examples[:40], "segment"))
        with metered() as predict:
            for example in examples[40:]:
                method.segment(example.features)
    print(f"fit: {fit}\npredict: {predict}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("what", choices=["inner", "cost"])
    parser.add_argument("--folder", type=Path, help="one split of the features")
    parser.add_argument("--method", default="tcn")
    parser.add_argument("--thin", type=int, default=1, help="keep every N-th frame")
    parser.add_argument("--repeat", type=int, default=1, help="show each frame N times")
    parser.add_argument("--recordings", type=int, help="train on only so many")
    parser.add_argument("settings", nargs="*")
    options = parser.parse_intermixed_args()
    method = bench.make_method(options.method, dict(setting.split("=") for setting in options.settings))
    with one_thread():
        {"inner": inner, "cost": cost}[options.what](options, method)
    if options.method == "tcn":
        print(f"{method.head.architecture}, stopped after {method.head.stopping_point} updates")
