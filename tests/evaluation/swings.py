"""Generated clips of a textured square that swings, at any frame rate and size."""

from functools import partial

import cv2
import numpy as np

from bench import Dataset, Fold, Protocol, Recording, Segment, Stream

QUICK_DT = {"words": 16, "sample": 2000, "tracks.scales": 1, "svm.costs": [10.0]}
SWINGS_A_SECOND = {"slow": 0.6, "fast": 1.2}


def frames(hz, fps, n_frames, seed=0, side=64):
    rng = np.random.default_rng(seed)
    picture = np.full((64, 64, 3), 90, np.uint8)
    picture[20:44, 20:44] = cv2.resize(rng.integers(0, 255, (6, 6, 3), np.uint8), (24, 24))
    phase, zoom = rng.uniform(0, 2 * np.pi), side / 64
    for frame in range(n_frames):
        shift = 10 * np.sin(2 * np.pi * hz * frame / fps + phase)
        move = np.float32([[zoom, 0, zoom * shift], [0, zoom, 0]])
        yield cv2.warpAffine(picture, move, (side, side), borderMode=cv2.BORDER_REPLICATE)


def clip(name, hz, fps=30, seconds=1.6, seed=0, side=64):
    arguments = hz, fps, round(seconds * fps), seed, side
    return Recording(
        name, arguments[2], fps, colour=Stream(partial(frames, *arguments), recipe=repr(arguments))
    )


def dataset(labelled, n_tested=2, name="swings", task="classify"):
    """From (recording, label) pairs. The last `n_tested` are the test side of the one fold."""
    recordings = {recording.id: recording for recording, _ in labelled}
    truth = {recording.id: (Segment(0, recording.n_frames, label),) for recording, label in labelled}
    ids = tuple(recordings)
    protocol = Protocol("one", task, (Fold("1", ids[:-n_tested], ids[-n_tested:]),))
    return Dataset(name, recordings, truth, {"one": protocol})


def slow_and_fast(rates, first_seed=0, **options):
    """A slow and a fast clip at each of `rates`."""
    kinds = [(fps, label, hz) for fps in rates for label, hz in SWINGS_A_SECOND.items()]
    return [
        (clip(f"clip{seed}", hz, fps, seed=seed, **options), label)
        for seed, (fps, label, hz) in enumerate(kinds, first_seed)
    ]
