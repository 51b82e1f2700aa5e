import cv2
import numpy as np

from bench.vision.groups.histograms import (
    BINS,
    COLOUR,
    MOTION,
    TEXTURE,
    UNIT,
    descriptor,
    superpixel_histograms,
)
from bench.vision.rgbd.frontend import superpixel_frames
from tests.vision.table_scene import RED, WIDTH, from_above


def directions(across, down):
    position = np.arctan2(down, across)[:, None] / (2 * np.pi) * 30
    distance = np.abs((position - np.arange(30) + 15) % 30 - 15)
    return np.hypot(across, down) @ np.maximum(1 - distance, 0)


def test_histograms_against_a_plain_statement():
    scenes = [from_above((20 + 2 * t, 20 + t, 60 + 2 * t, 60 + t, RED)) for t in range(2)]
    *_, frame = superpixel_frames(*zip(*scenes, strict=True))
    seen = np.zeros(frame.labels.shape, bool)
    seen[::2, ::2] = frame.foreground[frame.labels][::2, ::2]
    colour = [np.histogram(channel, 25, (0, 256))[0] for channel in frame.colour[seen].T]
    gradient = [cv2.Sobel(frame.grey, cv2.CV_64F, *order)[seen] for order in ((1, 0), (0, 1))]
    expected = np.concatenate([*colour, directions(*frame.flow[seen].T) / WIDTH, directions(*gradient)])
    histograms = superpixel_histograms(frame)
    np.testing.assert_allclose(histograms.sum(axis=0), expected, rtol=1e-3, atol=1e-4)
    assert not histograms[~frame.foreground].any()


def test_each_histogram_has_unit_mass_and_faint_flow_is_spread_out():
    sums = np.zeros(BINS)
    sums[[0, 25, 50]] = 100
    sums[MOTION.start] = 100 * 0.001
    described = descriptor(sums, still_speed=0.003) / UNIT
    np.testing.assert_allclose([described[part].sum() for part in (COLOUR, MOTION, TEXTURE)], 1, atol=1e-3)
    np.testing.assert_allclose(described[MOTION], [1 / 4 + 1 / 40] + 29 * [1 / 40], atol=1e-4)
