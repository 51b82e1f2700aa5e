"""The tracker's kernels against plain statements, and the first grouping into objects."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from skimage.measure import label

from bench.vision.rgbd.plane import WorkSurface
from bench.vision.tracking.matching import unlikeness
from bench.vision.tracking.objects import find_objects
from bench.vision.tracking.pieces import border_pixels, cut_pieces, label_pieces, piece_sums, tone_of
from bench.vision.tracking.view import View
from tests.vision.table_scene import BLUE, CAMERA, RED


def floats(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


def test_pieces_are_the_runs_of_one_superpixel_depth_and_tone():
    kinds = (floats(4, 8, 8) < 0.75).repeat(2, 1).repeat(2, 2).astype(np.int32)
    raised, superpixels, level, paint = kinds
    pixels = np.flatnonzero(raised).astype(np.int32)
    tones = np.tile(paint.take(pixels)[:, None], 4).astype(np.float32)
    index = label_pieces(pixels, tones, (1 + level).astype(np.float32), superpixels, 0.1, 0.1)
    assert np.array_equal(
        index + 1, label(raised * (1 + superpixels + 2 * level + 4 * paint), connectivity=1)
    )


def test_a_stray_pixel_joins_its_surface():
    tones = np.zeros((16, 4), np.float32)
    tones[5] = 1
    flat, one = np.ones((4, 4), np.float32), np.zeros((4, 4), np.int32)
    assert not label_pieces(np.arange(16, dtype=np.int32), tones, flat, one, 0.1, 0.1).any()


def test_piece_sums():
    index = (floats(8, 9) * 4).astype(np.int32) - 1
    pixels = np.flatnonzero(index >= 0).astype(np.int32)
    tones, flow = floats(len(pixels), 4), floats(8, 9, 2)
    depth, earlier = 1 + floats(8, 9, seed=1), 1 + floats(8, 9, seed=2)
    y, x = np.divmod(pixels, 9)
    z, change = depth[y, x], (earlier - depth)[y, x]
    rim = np.minimum.reduce([x, y, 8 - x, 7 - y]) < 2
    rows = np.column_stack([0 * x + 1, tones, x, y, z, flow[y, x], abs(change) <= z / 8, change > z / 8, rim])
    expected = [rows[index[y, x] == piece].sum(axis=0) for piece in range(3)]
    assert np.allclose(piece_sums(pixels, tones, index, depth, earlier, flow, 0.125), expected)


@pytest.mark.parametrize("slope", [0, 1, -1])
def test_the_bend_of_a_roof_and_of_a_valley(slope):
    x = np.tile(np.arange(12), (3, 1))
    depth = (1 + slope * np.abs(x - 5.5) / 1000).astype(np.float32)
    rows = border_pixels(np.arange(36, dtype=np.int32), (x > 5).astype(np.int32), depth, 0.1, 1000.0)
    assert np.allclose(rows, [[0, 1, 2 * np.arctan(slope), 1]] * 3, atol=0.01)


def test_unlikeness():
    centre, earlier, was = (1 + floats(n, 3, seed=seed) for seed, n in enumerate((9, 9, 5)))
    tone, had, palette = (4 * floats(n, 4, seed=seed) for seed, n in enumerate((9, 5, 3), 3))
    step = floats(3)
    place = np.min([cdist(at, was) for at in (centre, earlier, centre - step)], 0) / (0.1 * centre[:, 2:])
    foreign = cdist(tone, palette).min(axis=1)
    match = np.minimum(
        np.hypot(place, cdist(tone, had)).min(axis=1), np.hypot(place.min(axis=1), foreign) + 1
    )
    expected = match + 0.8 * np.minimum(foreign, 2.5)
    assert np.allclose(unlikeness(centre, earlier, tone, was, step, had, palette, 0.1), expected, rtol=1e-4)


def test_shade_changes_the_tone_less_than_hue_does():
    lit, shaded, orange = tone_of(np.array([(220, 60, 60), (132, 36, 36), (220, 120, 60)], np.uint8))
    assert np.linalg.norm(lit - shaded) < 0.08 < 0.2 < np.linalg.norm(lit - orange)


@pytest.mark.parametrize(
    ("slope", "right", "objects"), [(1, BLUE, 1), (0, BLUE, 1), (-1, BLUE, 2), (-1, RED, 2)]
)
def test_objects_part_at_creases_and_not_at_paint(slope, right, objects):
    y, x = np.mgrid[:120, :160]
    block = (abs(x - 79.5) < 12) & (abs(y - 59.5) < 12)
    depth = np.where(block, 0.8 + slope * abs(x - 79.5) * np.where(x < 80, 0.004, 0.009), 1).astype(
        np.float32
    )
    colour = np.where((x < 80)[..., None], RED, right).astype(np.uint8)
    table = WorkSurface(np.array([0, 0, -1, 1.0]), np.empty((0, 4)), 1)
    cells, flow = (y // 8 * 20 + x // 8).astype(np.int32), np.zeros((120, 160, 2), np.float32)
    view = View(colour, depth, cells, flow, CAMERA, table, 0.01)
    pieces = cut_pieces(view, depth, 0.05)
    assert np.array_equal(pieces.index >= 0, block)
    assert len(set(find_objects(view, pieces, pieces.area > 0, 20, 0.05))) == objects
