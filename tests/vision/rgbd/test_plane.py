import numpy as np
import pytest

from bench.vision.rgbd.plane import back_project, find_work_surface
from tests.vision.table_scene import CAMERA, HEIGHT, WIDTH, room_depth

ROOMS = {
    "mostly wall": (10, 0.5, 1.6, 0.7, 2.0),
    "wall and floor": (35, 0.45, 1.0, 0.3, 2.2),
    "mostly floor": (88, -0.14, 0.14, 0.17, 9.0),
}


@pytest.mark.parametrize("room", ROOMS)
@pytest.mark.parametrize("unit", [1, 4])
def test_the_surface_is_the_table_though_it_is_not_the_largest_plane(room, unit):
    depth, up, on_table = room_depth(*ROOMS[room])
    assert on_table.mean() < 0.5
    surface = find_work_surface(depth * unit, CAMERA)
    np.testing.assert_allclose(surface.plane / [1, 1, 1, unit], [*up, 0.5], atol=0.01)


def test_the_workspace_holds_the_space_over_the_table_but_not_the_wall():
    depth, up, on_table = room_depth(*ROOMS["mostly wall"])
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    points = back_project(x, y, depth, CAMERA)
    surface = find_work_surface(depth, CAMERA)
    assert surface.encloses(points[on_table] + 0.3 * up).all()
    assert not surface.encloses(points[surface.height_m(points) > 0.05]).any()


def test_a_surface_holds_until_the_camera_moves():
    depth = room_depth(*ROOMS["wall and floor"])[0]
    surface = find_work_surface(depth, CAMERA)
    assert surface.holds(depth, CAMERA)
    assert not surface.holds(room_depth(40, *ROOMS["wall and floor"][1:])[0], CAMERA)


def test_there_is_no_surface_in_missing_or_scattered_depth():
    assert find_work_surface(np.zeros((HEIGHT, WIDTH), np.float32), CAMERA) is None
    scattered = np.random.default_rng(0).uniform(0.5, 3, (HEIGHT, WIDTH)).astype(np.float32)
    assert find_work_surface(scattered, CAMERA) is None
