"""Contacts from motion, on drawn label maps and on the simulator's true masks."""

from dataclasses import replace

import numpy as np
import pytest

import bench
from bench.core.scene import Intrinsics
from bench.vision.contacts.motion import graphs_from_motion
from bench.vision.contacts.ranging import Ranging
from bench.vision.contacts.settings import Contact

HAND, CUP, PLATE = 1, 2, 3
FPS, SHAPE = 10, (120, 160)


def path(*stops):
    """Places (x, y) for each frame, from rows of frame, x, y."""
    frames, *axes = np.transpose(stops)
    return np.column_stack([np.interp(np.arange(frames[-1] + 1), frames, axis) for axis in axes]).astype(int)


def scene(hand, cup=None, plate=(80, 80, 130, 105), cup_is_behind=False):
    """An arm from the top, a cup of 16 x 20 that hangs from a place, and a plate."""
    for frame, (x, y) in enumerate(hand):
        labels = np.zeros(SHAPE, np.int32)
        layers = [(PLATE, np.s_[plate[1] : plate[3], plate[0] : plate[2]])]
        if cup is not None:
            left, top = cup[frame]
            layers.insert(0 if cup_is_behind else 1, (CUP, np.s_[top : top + 20, left - 8 : left + 8]))
        for node, region in [*layers, (HAND, np.s_[: max(y, 0), x - 6 : x + 6])]:
            labels[region] = node
        yield labels


def carried_to(x, y, **more):
    stops = (15, 30, 70), (22, 60, 30), (30, x, y)
    hand = path((0, 30, 0), (5, 30, 0), (10, 30, 70), *stops, (35, x, y), (40, x, 0), (50, x, 0))
    return list(scene(hand, path((0, 30, 70), *stops, (50, x, y)), **more))


def contacts(masks, depth=None):
    times = {}
    for graph in graphs_from_motion(masks, [HAND], FPS, Contact(), depth):
        for edge in graph.edges:
            times.setdefault(edge, []).append(graph.frame)
    return {edge: (frames[0], frames[-1] + 1) for edge, frames in times.items()}


def test_a_hand_holds_what_moves_with_it_and_that_touches_what_it_is_put_on():
    found = contacts(carried_to(105, 75))
    assert found.keys() == {(HAND, CUP), (CUP, PLATE)}
    assert found[HAND, CUP] == pytest.approx((10, 36), abs=2)
    assert found[CUP, PLATE] == pytest.approx((30, 51), abs=3)


@pytest.mark.parametrize(("y", "is_behind"), [(95, False), (65, True)], ids=["before", "behind"])
def test_what_is_put_before_or_behind_another_does_not_touch_it(y, is_behind):
    masks = carried_to(105, y, cup_is_behind=is_behind)
    assert (masks[-1][79:106, 100:110] == CUP).any()
    assert contacts(masks).keys() == {(HAND, CUP)}


def test_a_hand_that_waits_in_front_of_an_object_does_not_touch_it():
    assert contacts(scene(path((0, 105, 0), (5, 105, 90), (30, 105, 90), (35, 105, 0)))) == {}


@pytest.mark.parametrize(("hand_m", "touches"), [(1.0, True), (0.7, False)])
def test_depth_tells_a_touch_from_waiting(hand_m, touches):
    masks = list(scene(path((0, 105, 0), (5, 105, 90), (30, 105, 90), (35, 105, 0))))
    depths = [np.where(labels == HAND, hand_m, 1.0).astype(np.float32) for labels in masks]
    found = contacts(masks, Ranging(depths, Intrinsics(150, 150, 80, 60), Contact()))
    assert ((HAND, PLATE) in found) == touches


def test_depth_denies_a_support_that_is_far_behind():
    masks = carried_to(105, 75)
    depths = [np.where(labels == PLATE, 2.0, 1.0).astype(np.float32) for labels in masks]
    assert contacts(masks, Ranging(depths, Intrinsics(150, 150, 80, 60), Contact())).keys() == {(HAND, CUP)}


def test_an_object_stays_while_a_hand_hides_it_and_goes_when_it_is_covered():
    small = (101, 85, 109, 93)
    waiting = scene(path((0, 105, 0), (5, 105, 100), (30, 105, 100), (35, 105, 0)), plate=small)
    assert all(PLATE in graph.nodes for graph in graphs_from_motion(waiting, [HAND], FPS, Contact()))
    covered = list(graphs_from_motion(carried_to(105, 75, plate=small), [HAND], FPS, Contact()))
    last_seen = max(graph.frame for graph in covered if PLATE in graph.nodes)
    assert last_seen <= 30
    assert (CUP, PLATE) in covered[last_seen].edges


def test_true_masks_of_a_still_camera_name_simulated_actions():
    options = {"seed": "11", "subjects": "2", "repeats": "1", "chains": "0", "width": "160"}
    dataset = bench.open_dataset("tabletop", options)
    method = bench.make_method("sec")
    graphs = [
        bench.Example(bench.features_of(method, recording), dataset.truth[name], "s2")
        for name, recording in dataset.recordings.items()
        if "_s2_" in name
    ]
    method.fit(bench.Training(graphs))
    for label in ("Put_on_Top", "Take_Down", "Hiding", "Stirring"):
        name = f"{label}_s1_01"
        hands = tuple(node for node, kind in dataset.object_names[name].items() if kind.startswith("Hand"))
        masks = replace(
            dataset.recordings[name], graphs=None, boxes=None, depth=None, hands=hands, still_camera=True
        )
        assert [action.label for action in method.segment(bench.features_of(method, masks))] == [label]
