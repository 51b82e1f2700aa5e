import threading

import cv2
import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.core.threads import using_threads
from bench.vision.rgbd.frontend import FrontEndSettings, superpixel_frames
from tests.vision.table_scene import BLUE, RED, from_above


def passing_block(n_frames=5):
    frames = [
        from_above((20 + 3 * t, 20, 52 + 3 * t, 52, RED), (100, 72, 132, 104, BLUE)) for t in range(n_frames)
    ]
    return [list(stream) for stream in zip(*frames, strict=True)]


def test_with_depth_what_stands_on_the_table_is_foreground():
    colour, depth = passing_block()
    *_, frame = superpixel_frames(colour, depth)
    assert (frame.foreground[frame.labels] != (depth[-1] < 1)).mean() < 0.02
    np.testing.assert_allclose(frame.geometry.height_m[frame.foreground], 0.1, atol=1e-3)
    np.testing.assert_allclose(frame.motion[frame.labels[36, 48]], [3, 0], atol=0.5)


def test_without_depth_what_moves_is_foreground():
    *_, frame = superpixel_frames(passing_block()[0])
    foreground = frame.foreground[frame.labels]
    assert frame.geometry is None
    assert foreground[20:52, 32:64].mean() > 0.9
    assert not foreground[64:].any()


def test_holes_take_the_depth_of_their_superpixel_or_of_a_like_neighbour():
    colour, depth = from_above((40, 24, 104, 88, RED))
    depth[48:64, 64:80] = depth[5:7, 5:7] = 0
    (frame,) = superpixel_frames([colour], [depth])
    filled_m = frame.geometry.centre_m[frame.labels, 2]
    np.testing.assert_allclose(filled_m[48:64, 64:80], 0.9, atol=1e-3)
    np.testing.assert_allclose(filled_m[5:7, 5:7], 1.0, atol=1e-3)
    assert frame.foreground[frame.labels[48:64, 64:80]].all()


def test_the_surface_is_found_once_the_sensor_gives_depth():
    colour, depth = passing_block(12)
    depth[0] = np.zeros_like(depth[0])
    frames = list(superpixel_frames(colour, depth))
    assert frames[0].geometry is None
    assert frames[-1].geometry is not None


@pytest.mark.parametrize("shape", [(1, 1), (2000, 70), (70, 2000), (241, 323), (1080, 1920)])
def test_any_size_of_frame_and_of_depth(shape):
    colour = np.random.default_rng(0).integers(256, size=(2, *shape, 3), dtype=np.uint8)
    *_, frame = superpixel_frames(
        colour, np.ones((2, 48, 64), np.float32), None, FrontEndSettings(superpixels=48)
    )
    assert frame.area.sum() == frame.labels.size <= 1.01 * 640 * 480
    assert frame.geometry.measured_m.shape == frame.labels.shape == frame.flow.shape[:2]


def test_a_bad_setting_is_named():
    with pytest.raises(BenchError, match=r"superpixels cannot be 0.*48"):
        FrontEndSettings(superpixels=0)


def test_threads_give_the_same_frames_even_from_one_buffer():
    colour, depth = passing_block(9)

    def through_one_buffer(frames):
        buffer = np.empty_like(frames[0])
        for buffer[:] in frames:
            yield buffer

    alone = list(superpixel_frames(colour, depth))
    with using_threads(3):
        shared = list(superpixel_frames(through_one_buffer(colour), through_one_buffer(depth)))
    for one, other in zip(alone, shared, strict=True):
        for name in ("colour", "labels", "flow", "neighbours", "overlap", "foreground"):
            assert np.array_equal(getattr(one, name), getattr(other, name))
        assert np.array_equal(one.geometry.measured_m, other.geometry.measured_m)


def test_a_frame_that_fails_lets_no_two_threads_into_the_flow():
    colour, _ = passing_block(3)
    colour[1] = colour[1][..., :2]
    inside, has_company = [], threading.Event()

    def flow(grey):
        inside.append(None)
        if len(inside) > 1:
            has_company.set()
        has_company.wait(0.1)
        inside.pop()
        return np.zeros((*grey.shape, 2), np.float32)

    with using_threads(4), pytest.raises(cv2.error):
        list(superpixel_frames(colour, flow=lambda *_: flow))
    assert not has_company.is_set()
