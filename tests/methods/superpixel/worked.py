"""Groups whose similarities can be worked out by eye."""

import numpy as np

from bench.methods.method import Features
from bench.vision.groups.histograms import BINS, COLOUR, MOTION, TEXTURE, UNIT


def on_a_line(*positions):
    """Descriptors of groups at positions from 0 to 1. Two are as similar as 1 minus their distance."""
    descriptors = np.zeros((len(positions), BINS))
    for part in (COLOUR, MOTION, TEXTURE):
        descriptors[:, part.start] = positions
        descriptors[:, part.start + 1] = 1 - np.array(positions)
    return (descriptors * UNIT).astype(np.uint16)


def timed(descriptors, frames, n_frames):
    return Features(
        {"descriptors": descriptors, "frames": np.array(frames, np.int32).reshape(-1, 2)}, n_frames
    )


def random_descriptors(random, count):
    return (UNIT * np.hstack([random.dirichlet(np.ones(bins), count) for bins in (75, 30, 30)])).astype(
        np.uint16
    )
