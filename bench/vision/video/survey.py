"""A first, quick pass over a video: where anything happens, and what the scene looks like later."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from bench.vision.regions import Mask, opened
from bench.vision.video.change import Picture, replaced, smoothed

_MOST_SAMPLES = 64


@dataclass(frozen=True, eq=False)
class Survey:
    """`active` is where the first picture ever changes. `samples` are smoothed pictures at even steps."""

    active: Mask
    samples: list[Picture]


def survey(pictures: Iterable[Picture]) -> Survey:
    """Survey the pictures of the key frames, of which there is at least one."""
    remaining = map(smoothed, pictures)
    samples, step = [next(remaining)], 1
    active = np.zeros(samples[0].shape[:2], np.bool_)
    for index, picture in enumerate(remaining, 1):
        active |= opened(replaced(samples[0], picture))
        if index % step == 0:
            samples.append(picture)
        if len(samples) > _MOST_SAMPLES:
            samples, step = samples[::2], 2 * step
    return Survey(active, samples)
