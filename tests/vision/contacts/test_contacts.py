import numpy as np
import pytest
from scipy.spatial.distance import cdist

from bench.core.errors import BenchError
from bench.core.scene import LabelledCloud
from bench.vision.contacts.graphs import graphs_from_clouds, within
from bench.vision.contacts.masks import graphs_from_masks, graphs_from_masks_with_depth
from bench.vision.contacts.settings import Contact
from tests.vision.table_scene import CAMERA
from tests.vision.tracking.scenes import render


@pytest.mark.parametrize("seed", range(20))
def test_nearness_is_three_points_of_each_side(seed):
    first, second = (
        np.random.default_rng(seed).normal(size=(2, 60, 3)) + np.array([0, seed / 8])[:, None, None]
    )
    near = cdist(first, second) < 0.6
    assert within(first, second, 0.6) == (min(near.any(axis=0).sum(), near.any(axis=1).sum()) >= 3)


def cloud(gap_m):
    cube = np.stack(np.mgrid[:11, :11, :11], axis=-1).reshape(-1, 3) * 0.002
    points = np.vstack([cube, cube + np.array([0.02 + gap_m, 0, 0]), cube - np.array([0, 0, 0.02])])
    return LabelledCloud(points.astype(np.float32), np.repeat([9, 4, 0], len(cube)).astype(np.int32))


def test_clouds_touch_within_the_gap_and_part_beyond_the_release():
    graphs = list(graphs_from_clouds(map(cloud, [0.02, 0.012, 0.02, 0.026, 0.02]), Contact()))
    assert [graph.edges for graph in graphs] == [set(), {(4, 9)}, {(4, 9)}, set(), set()]
    assert graphs[0].nodes == {4, 9}
    assert graphs[0].positions[4] == pytest.approx((0.05, 0.01, 0.01))


def test_frames_without_objects_have_empty_graphs():
    nothing = LabelledCloud(np.empty((0, 3), np.float32), np.empty(0, np.int32))
    _, depth, masks = render()
    graphs = [
        *graphs_from_clouds([nothing], Contact()),
        *graphs_from_masks([masks], Contact()),
        *graphs_from_masks_with_depth([masks], [depth], None, Contact()),
    ]
    assert [graph.nodes for graph in graphs] == [set()] * 3


def passing(height_m):
    _, depth, masks = render((1, 40, 40, 80, 80, 0.05), (2, 60, 50, 100, 70, height_m))
    return masks, depth


def edges_in_depth(*frames):
    return [
        graph.edges for graph in graphs_from_masks_with_depth(*zip(*frames, strict=True), CAMERA, Contact())
    ]


@pytest.mark.parametrize("unit", [1, 4])
def test_depth_tells_passing_over_from_touching(unit):
    frames = [(masks, unit * depth) for masks, depth in map(passing, (0.2, 0.06))]
    assert edges_in_depth(*frames) == [set(), {(1, 2)}]
    flat = list(graphs_from_masks([masks for masks, _ in frames], Contact()))
    assert [graph.edges for graph in flat] == [{(1, 2)}] * 2
    assert flat[0].positions[2] == (79.5, 59.5, 0)


def test_a_mask_that_spills_onto_the_object_behind_does_not_touch_it():
    masks, depth = passing(0.2)
    masks[48:72, 58:102] = 2
    assert edges_in_depth((masks, depth)) == [set()]


def test_an_object_without_depth_stays_a_node_and_keeps_its_contacts():
    masks, depth = passing(0.06)
    assert edges_in_depth((masks, depth), (masks, depth * (masks != 2))) == [{(1, 2)}] * 2


def test_masks_of_another_size_are_fitted_to_the_depth():
    masks, depth = passing(0.06)
    assert edges_in_depth((masks.repeat(2, 0).repeat(2, 1), depth)) == [{(1, 2)}]


@pytest.mark.parametrize("setting", [{"gap": 0}, {"gap_m": 15}, {"release": 0.5}])
def test_settings_out_of_range_are_refused(setting):
    with pytest.raises(BenchError, match="cannot be"):
        Contact(**setting)
