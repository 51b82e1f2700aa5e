"""A small dataset on disk and a plug-in that leaves a trace of what it is asked to do."""

import numpy as np

PLUGIN = """
import os
import signal
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from bench import Method, Segment

HERE = Path(__file__).parent


def note(event):
    with (HERE / "trace").open("a") as file:
        file.write(f"{event} {os.getpid()}\\n")
    count = (HERE / "trace").read_text().split().count(event)
    if (HERE / f"kill-{event}-{count}").exists():
        os.kill(os.getpid(), signal.SIGKILL)
    if (HERE / f"fail-{event}-{count}").exists():
        raise RuntimeError("as asked")
    while (HERE / "await-company").exists() and len(set((HERE / "trace").read_text().split()[1::2])) < 2:
        time.sleep(0.05)
    if (HERE / "pause").exists():
        time.sleep(float((HERE / "pause").read_text()))


@dataclass
class Nearest(Method):
    scale: float = 1.0
    jitter: float = 0.01

    needs = (("features",),)

    def extraction_key(self):
        return {"extractor": "scaled", "scale": self.scale}

    def extract(self, recording):
        note("extract")
        for rows in np.array_split(recording.features(), 3):
            yield {"values": rows * np.float32(self.scale)}

    def fit(self, training):
        note("fit")
        print("chatter")
        rows = {}
        for example in training.examples:
            values = example.features.arrays["values"]
            for s in example.segments:
                rows.setdefault(s.label, []).append(values[s.start : s.stop].mean(0))
        self.labels = np.array(sorted(rows))
        self.means = np.array([np.mean(rows[label], axis=0) for label in self.labels])
        self.means += self.jitter * np.random.standard_normal(self.means.shape)

    def classify(self, features, spans):
        values = features.arrays["values"]
        gaps = [np.linalg.norm(self.means - values[a:b].mean(0), axis=1) for a, b in spans]
        return [Segment(*span, self.labels[gap.argmin()], -gap.min()) for span, gap in zip(spans, gaps)]

    def segment(self, features):
        return self.classify(features, [(a, a + 10) for a in range(0, features.n_frames, 10)])

    def state(self):
        return {"labels": self.labels, "means": self.means}

    def restore(self, state):
        self.labels, self.means = state["labels"], state["means"]
"""

UNPREPARED = """
    def prepare(self, streams):
        raise OSError(f"no weights for {streams[0]}")
"""
"""Added to `PLUGIN`, it makes a method that cannot run here."""


def write_plugin(folder):
    """Returns the method's spec."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "mine.py").write_text(PLUGIN)
    return f"{folder / 'mine.py'}:Nearest"


def traced(folder, event):
    """The process id of each call of `extract` or `fit` so far."""
    lines = (folder / "trace").read_text().splitlines() if (folder / "trace").exists() else []
    return [int(line.split()[1]) for line in lines if line.split()[0] == event]


def write_dataset(folder, labels=("cut", "stir"), n_subjects=3, seed=0, length=10):
    """Two recordings a subject, each with `length` frames of every label; the k-th label lights feature k."""
    rng = np.random.default_rng(seed)
    rows = ["recording,label,start,stop,subject,fold"]
    for subject in range(n_subjects):
        for take in range(2):
            name = f"take{subject}{take}"
            order = rng.permutation(len(labels))
            values = np.eye(4)[order].repeat(length, axis=0) + rng.normal(0, 0.1, (length * len(labels), 4))
            (folder / name).mkdir(parents=True)
            np.save(folder / name / "features.npy", values.astype(np.float32))
            for place, k in enumerate(order):
                rows.append(
                    f"{name},{labels[k]},{place * length},{(place + 1) * length},p{subject},{subject + 1}"
                )
    (folder / "annotations.csv").write_text("\n".join(rows))
    return folder
