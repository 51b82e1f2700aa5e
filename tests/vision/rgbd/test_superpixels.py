from collections import Counter

import cv2
import numpy as np
import pytest

from bench import BenchError
from bench.vision.rgbd.superpixels import Seeds, appearance_sums, depth_sums, neighbours, warped_overlap

RANDOM = np.random.default_rng(0)
LABELS, EARLIER = RANDOM.integers(6, size=(2, 13, 7), dtype=np.int32).repeat(3, axis=2)
FLOW = RANDOM.normal(0, 3, (*LABELS.shape, 2)).astype(np.float32)
Y, X = np.indices(LABELS.shape)


def counts(pairs):
    return {(first, second): pixels for first, second, pixels in zip(*pairs, strict=True)}


def test_neighbours_count_the_border():
    sides = [*zip(LABELS[:-1].flat, LABELS[1:].flat, strict=True)]
    sides += zip(LABELS[:, :-1].flat, LABELS[:, 1:].flat, strict=True)
    assert counts(neighbours(LABELS, 6)) == Counter((min(s), max(s)) for s in sides if s[0] != s[1])


def test_overlap_follows_the_flow_back():
    x, y = np.rint(X - FLOW[..., 0]).astype(int), np.rint(Y - FLOW[..., 1]).astype(int)
    seen = (x >= 0) & (x < 21) & (y >= 0) & (y < 13) & (X % 2 == 0) & (Y % 2 == 0)
    expected = Counter(4 * [*zip(LABELS[seen], EARLIER[y[seen], x[seen]], strict=True)])
    assert counts(warped_overlap(LABELS, EARLIER, FLOW, 6)) == expected


def test_appearance_sums():
    colour = RANDOM.integers(256, size=(*LABELS.shape, 3), dtype=np.uint8)
    change = colour[..., 0] // 2
    values = np.dstack([np.ones(X.shape), X, Y, colour, FLOW, change])
    expected = [values[label == LABELS].sum(axis=0) for label in range(7)]
    np.testing.assert_allclose(appearance_sums(LABELS, colour, FLOW, change, 7), expected, atol=1e-3)


def test_depth_sums():
    depth = np.maximum(RANDOM.normal(1, 1, LABELS.shape), 0).astype(np.float32)
    raised = depth * (0.1 * X - 0.2 * Y - 1) + 1.5 > 0
    seen = (depth > 0) & (X % 2 == 0) & (Y % 2 == 0)
    expected = np.zeros((6, 2, 2))
    np.add.at(expected, (LABELS[seen], raised[seen].astype(int)), np.dstack([depth > 0, depth])[seen])
    np.testing.assert_allclose(
        depth_sums(LABELS, depth, np.array([0.1, -0.2, -1, 1.5]), 6), expected, atol=1e-4
    )


@pytest.mark.parametrize("missing", ["cv2.ximgproc", "cv2.ximgproc.createSuperpixelSEEDS"])
def test_an_opencv_without_seeds_gets_the_remedy(monkeypatch, missing):
    monkeypatch.delattr(missing)
    with pytest.raises(BenchError, match=f"OpenCV {cv2.__version__}.* no SEEDS .* pip install"):
        Seeds(64, 48, 20, 2)
