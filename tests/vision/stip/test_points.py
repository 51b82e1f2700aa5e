import gzip
import tracemalloc

import cv2
import numpy as np
import pytest
from scipy import ndimage

from bench.core.errors import BenchError
from bench.core.threads import using_threads
from bench.vision.stip import format_rows, points_between, space_time_interest_points, text_header, tiles
from bench.vision.stip.settings import StipSettings
from tests.benchmarks.stip import agreement, points_of


def points(frames, **settings):
    rgb = (np.dstack([frame] * 3) for frame in frames)
    chunks = list(space_time_interest_points(rgb, len(frames), StipSettings(**settings)))
    return np.concatenate(chunks) if chunks else np.empty((0, 171), np.float32)


def boiling(shape):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), (1.5, 2, 2))
    return np.clip(128 + 60 * noise / noise.std(), 0, 255).astype(np.uint8)


def plain_harris(video, sigma2, tau2):
    """Points (t, y, x) by the definition, at full resolution and on the whole clip at once."""

    def smooth(volume, factor):
        sigmas = np.sqrt(factor * np.array([tau2, sigma2, sigma2]))
        radii = (3 * sigmas).astype(int).tolist()
        return ndimage.gaussian_filter(volume, sigmas, mode="nearest", radius=radii)

    smoothed = smooth(np.pad(video / 255, ((20, 0), (0, 0), (0, 0))), 1)
    sobel = [np.array([ndimage.sobel(frame, axis) for frame in smoothed]) for axis in (0, 1)]
    gradient = [np.gradient(smoothed, axis=0) * tau2**0.5, *(each * sigma2**0.5 / 2 for each in sobel)]
    tensor = np.array([[smooth(a * b, 2)[20:] for a in gradient] for b in gradient])
    response = np.linalg.det(np.moveaxis(tensor, (0, 1), (-2, -1))) - 0.0005 * np.trace(tensor) ** 3
    return np.argwhere((response > 1e-9) & (response == ndimage.maximum_filter(response, 3)))


@pytest.mark.parametrize(("sigma2", "tau2", "first", "last"), [(4, 2, 6, 37), (8, 4, 8, 33)])
def test_points_are_those_of_the_plain_definition(sigma2, tau2, first, last):
    def inner(found):
        return {(t, y, x) for t, y, x in found.tolist() if 12 <= y < 69 and 12 <= x < 79}

    video = boiling((50, 81, 91))
    rows = points(video, levels=1, spatial_variances=(sigma2,), temporal_variances=(tau2,))
    found = inner(rows[:, [6, 4, 5]])
    expected = {point for point in inner(plain_harris(video, sigma2, tau2)) if first <= point[0] <= last}
    assert len(expected) > 8
    assert len(found & expected) >= 0.8 * max(len(found), len(expected))


def test_a_bounce_is_found_where_and_when_it_happens():
    frames = [
        cv2.circle(np.zeros((60, 90), np.uint8), (60 - 2 * abs(t - 24), 30), 3, 255, -1) for t in range(48)
    ]
    rows = points(frames, levels=1, threshold=1e-5)
    rows = points_between(rows)(15, 34)
    assert len(rows) >= 2
    assert (np.abs(rows[:, 4:7] - (30, 57, 24)) <= (1, 4, 1)).all()
    np.testing.assert_allclose(rows[:, 1:4], (rows[:, 4:7] - 1) / (60, 90, 48), atol=1e-6)


def test_a_level_is_the_halved_video_in_the_frames_coordinates():
    rows = points(boiling((40, 80, 80)).repeat(2, axis=1).repeat(2, axis=2), first_level=1, levels=1)
    assert set(rows[:, 7].tolist()) == {16, 32}
    assert not (rows[:, 4:6] % 2).any()
    assert 10 <= rows[:, 4:6].min() < 20 < 140 < rows[:, 4:6].max() < 150


@pytest.mark.parametrize("contrast", [3, 10, 30, 100, 255])
def test_a_static_clip_has_no_points(contrast):
    squares = np.random.default_rng(0).integers(2, size=(8, 8)).repeat(8, axis=0).repeat(8, axis=1)
    assert not len(points([(255 - contrast * squares).astype(np.uint8)] * 40))


@pytest.mark.parametrize("shape", [(0, 40, 40), (1, 40, 40), (18, 40, 40), (40, 1, 1), (40, 10, 200)])
def test_clips_too_short_or_small_have_no_points(shape):
    assert not len(points(np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)))


def test_tiles_and_blocks_leave_no_seams(monkeypatch):
    video = boiling((45, 131, 150))
    whole = points(video)
    for name in ("_TILE_ROWS", "_TILE_COLUMNS", "_BLOCK_STACKS"):
        monkeypatch.setattr(tiles, name, 1)
    assert len(whole) > 200
    np.testing.assert_allclose(points(video), whole, atol=1e-5)


@pytest.mark.parametrize("count", [2, 4])
def test_threads_give_the_same_rows_in_the_same_order(count):
    video = boiling((75, 170, 60))
    alone = points(video)
    with using_threads(count):
        assert points(video).tobytes() == alone.tobytes()
    assert len(alone) > 200


def test_memory_does_not_grow_with_length():
    frames = [np.dstack([frame] * 3) for frame in boiling((30, 48, 48))]

    def peak(repeats):
        tracemalloc.start()
        assert sum(len(chunk) for chunk in space_time_interest_points(frames * repeats, 30 * repeats))
        result = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return result

    peak(2)  # Compiles the kernels.
    assert peak(8) < 1.1 * peak(2)


@pytest.mark.parametrize("bad", [{"spatial_variances": (1.0,)}, {"temporal_variances": ()}, {"border": 0}])
def test_bad_settings_are_named(bad):
    with pytest.raises(BenchError, match=next(iter(bad))):
        StipSettings(**bad)


def test_text_keeps_late_frame_numbers_whole():
    rows = np.zeros((1, 171), np.float32)
    rows[0, :9] = 5, 1 / 3, 0.5, 0.25, 44, 76, 1234567, 4, 2
    assert format_rows(rows) == "5 0.333333 0.5 0.25 44 76 1234567 4 2 " + "0 " * 162 + "\n"


def test_text_is_the_originals(real_data):
    path = real_data("reference-features") / "kth-boxing.stip.txt.gz"
    text = text_header("person01_boxing_d1_uncomp") + format_rows(np.loadtxt(path, np.float32))
    with gzip.open(path, "rt") as original:
        assert text.splitlines() == original.read().splitlines()


@pytest.mark.parametrize("name", ["kth-boxing", "street640"])
def test_points_agree_with_the_original_program(real_data, name):
    folder = real_data("reference-features")
    figures = agreement(np.loadtxt(folder / f"{name}.stip.txt.gz"), points_of(folder / f"{name}.avi"))
    assert figures["count ratio"] == pytest.approx(1, abs=0.05)
    assert figures["within 2"] > 0.9
    assert figures["header error"] < 1e-5
    assert figures["hog"] > 0.98
    assert figures["hof"] > 0.9
