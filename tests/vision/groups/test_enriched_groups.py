from dataclasses import replace

import numpy as np
import pytest

from bench.vision.groups import surroundings as channels
from bench.vision.groups.flow import ArrivingFarneback
from bench.vision.groups.surroundings import CHANNELS, Surroundings
from bench.vision.rgbd.frontend import superpixel_frames
from tests.vision.table_scene import RED, from_above


def cells_around(surroundings, x, y, side=0.2):
    sums = np.zeros((1, 9, CHANNELS), np.float32)
    surroundings.add_cells(x, y, np.array([side]), sums)
    return sums.reshape(3, 3, CHANNELS)


@pytest.fixture(scope="module")
def frames():
    """A block of 24 pixels that moves right, and ends with its middle at (80, 60)."""
    scenes = [from_above((x, 48, x + 24, 72, RED)) for x in (64, 66, 68)]
    return list(superpixel_frames(*zip(*scenes, strict=True), flow=ArrivingFarneback))


def test_the_flow_is_the_step_that_brought_a_pixel_here():
    texture = np.kron(np.random.default_rng(0).integers(256, size=(20, 25)), np.ones((4, 4))).astype(np.uint8)
    flow = ArrivingFarneback(100, 80)
    assert not flow(texture).any()
    step = flow(np.roll(texture, (1, -2), axis=(0, 1)))[20:60, 20:80]
    assert np.median(step, axis=(0, 1)) == pytest.approx((-2, 1), abs=0.1)


def test_motion_boundaries_lie_at_the_edges_of_what_moves(frames):
    flow = np.zeros_like(frames[-1].flow)
    flow[:, 68:92, 0] = 2
    cells = cells_around(Surroundings(replace(frames[-1], flow=flow), None), 80, 60, side=2 / 15)[1]
    left, middle, right = cells[:, channels.BOUNDARIES_X]
    assert (left.argmax(), right.argmax()) == (0, 4)
    assert not middle.any()
    assert not cells[:, channels.BOUNDARIES_Y].any()
    assert cells[1, channels.FLOW] == pytest.approx([128 * 2 / 120] + [0] * 7, abs=1e-3)


def test_texture_is_the_same_for_dark_on_light_and_light_on_dark(frames):
    pair = frames[-1], replace(frames[-1], grey=255 - frames[-1].grey)
    plain, negative = (
        cells_around(Surroundings(frame, None), 80, 60)[..., channels.TEXTURE] for frame in pair
    )
    assert plain.any()
    np.testing.assert_allclose(plain, negative, atol=1e-3 * plain.max())


def test_heights_show_where_a_thing_stands_arrives_and_leaves(frames):
    cells = cells_around(Surroundings(frames[2], Surroundings(frames[1], None)), 80, 60)
    raised = (cells[..., channels.STILL_HEIGHTS] + cells[..., channels.MOVING_HEIGHTS]).sum(axis=2)
    assert raised[1, 1] == pytest.approx(24 * 24 / 2, rel=0.1) == raised.sum()
    assert cells[1, 1, channels.STEPS].tolist() == [24, 0]
    assert cells[1, 0, channels.STEPS].tolist() == [0, 24]


def test_holes_in_the_depth_add_nothing(frames):
    geometry = replace(frames[2].geometry, measured_m=np.zeros_like(frames[2].geometry.measured_m))
    cells = cells_around(
        Surroundings(replace(frames[2], geometry=geometry), Surroundings(frames[1], None)), 80, 60
    )
    assert not cells[..., channels.STILL_HEIGHTS.start : channels.STEPS.stop].any()


def test_cells_are_cut_off_at_the_rim(frames):
    pixels = cells_around(Surroundings(frames[2], None), 0, 0)[..., channels.PIXELS]
    assert not pixels[0].any()
    assert pixels[2, 2] == 24 * 24 / 2
