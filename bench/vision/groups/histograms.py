"""The colour, flow and gradient histograms that describe superpixels and their groups."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.core.jit import kernel
from bench.vision.groups.grouping import Group
from bench.vision.rgbd.frontend import SuperpixelFrame

CHANNEL_BINS = 25
ANGLE_BINS = 30
COLOUR = slice(0, 3 * CHANNEL_BINS)
MOTION = slice(COLOUR.stop, COLOUR.stop + ANGLE_BINS)
TEXTURE = slice(MOTION.stop, MOTION.stop + ANGLE_BINS)
BINS = TEXTURE.stop
HISTOGRAM_BINS = {"colour": 3 * CHANNEL_BINS, "motion": ANGLE_BINS, "texture": ANGLE_BINS}
"""The size of each histogram, in the order in which a descriptor holds them."""
UNIT = 65535
"""What each of a descriptor's three histograms sums to, but for rounding down."""


def superpixel_histograms(frame: SuperpixelFrame) -> NDArray[np.float32]:
    """(superpixels, BINS) sums over one pixel in four of the foreground. Flow is in image widths."""
    across, down = (np.asarray(part, np.int16) for part in cv2.spatialGradient(frame.grey))
    return _sums(frame.labels, frame.foreground, frame.colour, frame.flow, across, down)


def descriptor(sums: NDArray[np.floating], still_speed: float) -> NDArray[np.uint16]:
    """Summed `superpixel_histograms` (BINS,) as three histograms of mass UNIT.

    Every pixel adds `still_speed`, spread over all directions, to the flow histogram. Otherwise
    normalising would turn the noise on a still object into a full-strength motion.
    """
    pixels = sums[COLOUR].sum() / 3
    parts = sums[COLOUR], sums[MOTION] + pixels * still_speed / ANGLE_BINS, sums[TEXTURE]
    floored = [part.astype(np.float64) + 1e-12 for part in parts]
    return np.concatenate([part * (UNIT / part.sum()) for part in floored]).astype(np.uint16)


@dataclass(frozen=True)
class PaperDescriber:
    """Describes each group by its own pixels, as soon as it has ended."""

    still_speed: float

    def measure(self, frame: SuperpixelFrame) -> NDArray[np.float32]:
        return superpixel_histograms(frame)

    def described(self, ended: Iterable[Group], is_last: bool) -> Iterator[tuple[Group, NDArray[np.uint16]]]:
        return ((group, descriptor(group.sums, self.still_speed)) for group in ended)


@kernel(fastmath=True, inline="always")
def _vote(bins: NDArray[np.float32], first: int, across: np.float32, down: np.float32, weight: float) -> None:
    """Share a vector's length between the two nearest directions, which run clockwise from the right."""
    position = math.atan2(down, across) * (ANGLE_BINS / math.tau) + ANGLE_BINS
    lower = int(position)
    length = weight * math.sqrt(across * across + down * down)
    bins[first + lower % ANGLE_BINS] += length * (lower + 1 - position)
    bins[first + (lower + 1) % ANGLE_BINS] += length * (position - lower)


@kernel(fastmath=True)
def _sums(
    labels: NDArray[np.int32],
    foreground: NDArray[np.bool_],
    colour: NDArray[np.uint8],
    flow: NDArray[np.float32],
    across: NDArray[np.int16],
    down: NDArray[np.int16],
) -> NDArray[np.float32]:
    height, width = labels.shape
    sums = np.zeros((len(foreground), BINS), np.float32)
    for y in range(0, height, 2):
        for x in range(0, width, 2):
            if foreground[labels[y, x]]:
                bins = sums[labels[y, x]]
                for channel in range(3):
                    bins[channel * CHANNEL_BINS + colour[y, x, channel] * CHANNEL_BINS // 256] += 1
                _vote(bins, 3 * CHANNEL_BINS, flow[y, x, 0], flow[y, x, 1], 1 / width)
                _vote(bins, BINS - ANGLE_BINS, np.float32(across[y, x]), np.float32(down[y, x]), 1.0)
    return sums
