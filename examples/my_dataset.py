from functools import partial
from pathlib import Path

import numpy as np

from bench import Dataset, Protocol, Recording, Segment, Stream, grouped_folds


def read_features(path, scale):
    return np.loadtxt(path, delimiter=",", ndmin=2) * scale


def load(folder: Path = Path("sensors"), fps: float = 50.0, scale: float = 1.0):
    """Clips of one action each, named like `anna_cut_1.csv`, with a row of numbers for each frame."""
    recordings, truth = {}, {}
    for path in sorted(folder.glob("*.csv")):
        subject, label, _ = path.stem.split("_")
        n_frames = len(path.read_text().splitlines())
        features = Stream(partial(read_features, path, scale), sources=(path,))
        recordings[path.stem] = Recording(path.stem, n_frames, fps, subject, features=features)
        truth[path.stem] = [Segment(0, n_frames, label)]

    subjects = {name: recording.subject for name, recording in recordings.items()}
    protocol = Protocol("clips", "classify", grouped_folds(subjects, n_folds=3, seed=0))
    return Dataset("sensors", recordings, truth, {"clips": protocol})
