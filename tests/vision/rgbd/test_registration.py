import numpy as np
import pytest

from bench.vision.rgbd.registration import Registration, find_registration
from tests.vision.table_scene import BLUE, GREEN, RED, from_above

COLOUR, DEPTH = from_above((20, 20, 50, 45, RED), (90, 30, 135, 50, GREEN), (60, 70, 80, 105, BLUE))


def test_depth_from_a_wider_camera_is_brought_onto_the_colour():
    wider = Registration(0.75, 0.02, -0.03).apply(DEPTH)
    found = find_registration(COLOUR, wider)
    assert found.zoom == pytest.approx(4 / 3, rel=0.03)
    assert (wider != DEPTH).mean() > 0.4
    assert (found.apply(wider) != DEPTH).mean() < 0.04


def test_depth_that_fits_or_has_no_steps_is_left_alone():
    assert find_registration(COLOUR, DEPTH) is None
    assert find_registration(COLOUR, np.ones_like(DEPTH)) is None
