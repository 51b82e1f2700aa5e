"""The geometric kernels, against a plain statement of which points lie inside a solid."""

import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree

from bench.datasets.tabletop.simulation import contacts, render, sensor
from bench.datasets.tabletop.simulation.rays import MISS, gap_between
from bench.datasets.tabletop.simulation.solids import (
    BOX,
    CAPSULE,
    TUBE,
    half_extents,
    pack,
    reach,
    rotations_of,
    turned,
)

SHAPES = [
    (BOX, (0.03, 0.05, 0.02)),
    (TUBE, (0, 0.04, 0.03)),
    (TUBE, (0.03, 0.04, 0.03)),
    (CAPSULE, (0, 0.02, 0.04)),
    (CAPSULE, (0, 0.04, 0)),
]


def inside(solid, points):
    x, y, z = np.moveaxis((points - solid[4:7]) @ rotations_of(solid), -1, 0)
    kind, a, b, c = solid[:4]
    if kind == BOX:
        return (abs(x) <= a) & (abs(y) <= b) & (abs(z) <= c)
    if kind == TUBE:
        return (a <= np.hypot(x, y)) & (np.hypot(x, y) <= b) & (abs(z) <= c)
    return np.sqrt(x**2 + y**2 + np.maximum(abs(z) - c, 0) ** 2) <= b


def filling(solid):
    """A grid of points through a solid."""
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 31)] * 3), axis=-1).reshape(-1, 3) * 0.9999
    points = grid * half_extents(solid) @ rotations_of(solid).T + solid[4:7]
    return points[inside(solid, points)]


def anywhere(rng, shape, centre):
    return pack(*shape, centre, turned(rng.uniform(-3, 3, 3)))


@pytest.mark.parametrize("shape", SHAPES)
def test_rays_stop_where_marching_first_finds_the_solid(shape):
    rng = np.random.default_rng(0)
    solid, eye = anywhere(rng, shape, (0, 0, 0.1)), np.array([0.1, -0.3, 0.4])
    rays = solid[4:7] + rng.uniform(-0.06, 0.06, (1, 200, 3)) - eye
    steps = np.linspace(0.7, 1.3, 2000)
    met = inside(solid, eye + rays[0, :, None] * steps[:, None])
    expected = np.where(met.any(axis=1), steps[met.argmax(axis=1)], MISS)

    drawn, seen = np.full((1, 200), MISS), np.full((1, 200), -1, dtype=np.int32)
    render.cast(solid[None], np.array([[0, 0, 200, 1]], dtype=np.int32), eye, rays, drawn, seen)
    probed, hits = np.full((1, 200), MISS), np.full((1, 200), -1)
    contacts.mark_first_hits(solid[None, None], eye, rays, probed, hits)

    assert 30 < met.any(axis=1).sum() < 190
    assert np.mean(abs(drawn[0] - expected) < 1e-3) >= 0.99
    assert np.array_equal(drawn, probed)
    assert np.array_equal(seen == 0, drawn < MISS)
    assert np.array_equal(hits, seen)
    for point in eye + rays[seen == 0] * drawn[seen == 0][:, None]:
        normal = rotations_of(solid) @ render.normal_at(solid, *(point - solid[4:7]) @ rotations_of(solid))
        assert np.linalg.norm(normal) == pytest.approx(1)
        assert inside(solid, point - 1e-6 * normal)
        assert not inside(solid, point + 1e-6 * normal)


@pytest.mark.parametrize("shape", SHAPES)
def test_shadows_fall_where_the_way_to_the_light_is_blocked(shape):
    rng = np.random.default_rng(1)
    solid, light = anywhere(rng, shape, (0, 0, 0.1)), np.array([0.0, 0.28, 0.96])
    table = rng.uniform(-0.08, 0.08, (1, 200, 3)) * (1, 1, 0)
    blocked = inside(solid, table[0, :, None] + light * np.linspace(0, 0.2, 1000)[:, None]).any(axis=1)
    image, window = np.ones((1, 200, 3), dtype=np.uint8), np.array([[0, 0, 200, 1]], dtype=np.int32)
    render.cast_shadows(solid[None], window, light, table, np.zeros_like(image), image)
    assert blocked.sum() > 15
    assert np.mean((image[0, :, 0] == 0) == blocked) >= 0.99


@pytest.mark.parametrize("shape", SHAPES)
def test_gaps_and_boxes_are_those_of_the_points_inside(shape):
    rng = np.random.default_rng(2)
    a = anywhere(rng, shape, (0, 0, 0))
    points = filling(a)
    assert points.max(axis=0) == pytest.approx(reach(a), abs=0.003)
    for other in SHAPES:
        b = anywhere(rng, other, 0.1 * turned(rng.uniform(-3, 3, 3))[0])
        nearest = KDTree(points).query(filling(b), distance_upper_bound=gap_between(a, b) + 0.005)[0].min()
        assert nearest - 0.004 <= gap_between(a, b) <= nearest + 1e-4


@pytest.mark.parametrize(("ball_radius", "touches"), [(0.025, True), (0.015, False)])
def test_a_ball_in_a_tube_touches_it_only_when_near_the_wall(ball_radius, touches):
    tube = pack(TUBE, (0.03, 0.04, 0.05), (0, 0, 0), np.eye(3))
    solids = np.array([[tube, pack(CAPSULE, (0, ball_radius, 0), (0, 0, 0), np.eye(3))]])
    touching = np.zeros((1, 2, 2), dtype=bool)
    contacts.mark_contacts(solids, reach(solids), np.array([[0, 1]]), touching)
    assert touching[0].tolist() == [[False, touches], [touches, False]]


def test_shading_is_lambertian_under_an_interpolated_grain():
    rng = np.random.default_rng(3)
    grain, ball = rng.uniform(-1, 1, (32, 32, 32)), pack(CAPSULE, (0, 0.05, 0), (0, 0, 0), np.eye(3))
    normals = turned(rng.uniform(-1.5, 1.5, (50, 3)))[:, :, 2]
    paint, lamp = np.array([[0.8, 0.4, 0.2, 0, 0, 0, 0, 0.03, 0.2]]), np.array([0, 0, 1, 1, 0.9, 0.8, 0.5])
    mottle = map_coordinates(grain, (0.05 * normals / 0.007).T, order=1, mode="grid-wrap")
    expected = 255 * ((0.5 + 0.5 * normals[:, 2]) * (1 + 0.2 * mottle))[:, None] * paint[0, :3] * lamp[3:6]
    shaded = render.shade(ball[None], paint, grain, lamp, 0.05 * normals, np.zeros(50, dtype=np.int32))
    assert shaded == pytest.approx(expected, abs=1)


def test_colour_noise_is_rounded_and_clipped():
    values = np.arange(256, dtype=np.uint8)
    normals = np.random.default_rng(4).standard_normal(256, dtype=np.float32)
    expected = np.clip(np.floor(values + 20.0 * normals + 0.5), 0, 255)
    sensor.add_noise(values, normals, 20.0)
    assert np.array_equal(values, expected)


def test_depth_is_quantised_disparity_with_a_shadow_beside_near_things():
    exact = np.full((4, 60), 1.0)
    exact[:, 10:30] = 0.5
    normals = np.random.default_rng(5).uniform(-0.5, 0.5, exact.shape).astype(np.float32)
    step = sensor.DISPARITY_STEP
    expected = 1 / (step * np.round(1 / (exact * step) + normals / 2))
    # The near plate shifts by 200 * 0.075 * (1 / 0.5 - 1 / 1) = 15 pixels more than the wall.
    expected[:, 30:44] = 0
    assert sensor.measure_depth(exact, normals, 200.0, 1.0) == pytest.approx(expected)
