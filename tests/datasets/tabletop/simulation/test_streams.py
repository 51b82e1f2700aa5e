"""The streams agree with each other, and with what the actions do to the world."""

import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest
from scipy.spatial import KDTree

from bench.datasets.tabletop.simulation.contacts import observe
from bench.datasets.tabletop.simulation.options import Options
from bench.datasets.tabletop.simulation.render import Renderer
from bench.datasets.tabletop.simulation.script import NOVEL, TRAINED, generator, write_single
from bench.datasets.tabletop.simulation.take import Take, scene_of


def staged(*labels, seed=0, shifted=False, **options):
    script = write_single(generator(seed, *labels), labels, tempo=1, pace=1, clutter=0)
    options = Options(**{"seed": seed, "noise": 0, "sensor_noise": 0} | options)
    return Take("take", 1 + seed % 5, shifted, script, options), script.steps[0]


def story(take, a, b):
    """Two objects through time, without repeats: Absent, Touching or Not touching."""
    states = (
        "A" if not {a, b} <= graph.nodes else "T" if (min(a, b), max(a, b)) in graph.edges else "N"
        for graph in take.graphs()
    )
    return "".join(state for state, _ in itertools.groupby(states))


def named(take, name):
    return [node for node, own in take.node_names().items() if own == name]


@pytest.mark.parametrize("shifted", [False, True])
@pytest.mark.parametrize("label", [*TRAINED, NOVEL])
def test_the_hand_comes_holds_for_the_true_span_and_goes(label, shifted):
    for seed in range(3):
        take, step = staged(label, seed=seed, shifted=shifted)
        graphs, hand = list(take.graphs()), take.script.hands[0]
        holding = [graph.frame for graph in graphs if tuple(sorted((hand, step.held))) in graph.edges]
        assert (holding[0], holding[-1] + 1) == pytest.approx((step.start, step.stop), abs=3)
        assert hand not in graphs[0].nodes | graphs[-1].nodes


@pytest.mark.parametrize(
    ("labels", "beginnings", "endings"),
    [
        (("Put_on_Top",), ["N"], ["T"]),
        (("Take_Down",), ["T"], ["N"]),
        (("Hiding",), ["N"], ["TA"]),
        (("Uncover",), ["AT"], ["N"]),
        (("Cutting",), ["NT"], ["TN"]),
        (("Chopping",), ["NT"], ["TN"]),
        (("Take_Down", "Uncover"), ["AT", "T"], ["N", "N"]),
        (("Put_on_Top", "Hiding"), ["N", "N"], ["TA", "T"]),
    ],
)
def test_actions_have_their_consequences(labels, beginnings, endings):
    take, step = staged(*labels, seed=1)
    for other, beginning, ending in zip(step.others, beginnings, endings, strict=True):
        assert story(take, step.held, other).startswith(beginning)
        assert story(take, step.held, other).endswith(ending)


def test_hiding_really_occludes():
    take, step = staged("Hiding", width=160)
    masks = list(take.masks())
    assert step.others[0] in masks[0]
    assert step.others[0] not in masks[-1]


@pytest.mark.parametrize("label", ["Cutting", "Chopping"])
def test_cutting_really_divides(label):
    take, step = staged(label)
    boxes, slices = take.boxes(), named(take, "Slice")
    sizes = (boxes.high - boxes.low)[boxes.track == step.others[0]]
    assert len(slices) == step.slices > 0
    assert np.linalg.norm(sizes[-1]) < np.linalg.norm(sizes[0]) - 0.01
    assert set(slices) <= set(np.unique(list(take.masks())[-1]))
    assert story(take, step.others[0], slices[0])[0] == "A"
    assert story(take, step.others[0], slices[0])[-1] == "N"


def test_stirring_circles_inside_the_bowl():
    take, step = staged("Stirring")
    world, _ = scene_of(take)
    head, bowl = (world.solids[:, np.argmax(world.owners[0] == prop)] for prop in (step.held, *step.others))
    offset = head[:, 4:7] - bowl[:, 4:7]
    radius = np.hypot(offset[:, 0], offset[:, 1])
    circling = offset[(radius > 0.015) & (radius < bowl[:, 1]) & (offset[:, 2] < bowl[:, 3])]
    assert np.ptp(np.unwrap(np.arctan2(circling[:, 1], circling[:, 0]))) > 1.5 * 2 * np.pi
    assert story(take, step.held, *named(take, "Soup")) == "NTN"


def test_pouring_moves_the_milk():
    take, step = staged(NOVEL)
    (milk,), (soup,) = named(take, "Milk"), named(take, "Soup")
    to_mug, to_soup = story(take, step.held, milk), story(take, soup, milk)
    assert (to_mug[0], to_mug[-1], to_soup[0], to_soup[-1]) == ("T", "N", "N", "T")


def test_contacts_follow_the_geometry_and_not_the_script():
    take, step = staged("Put_on_Top")
    world, studio = scene_of(take)
    sunk = world.solids.copy()
    sunk[world.owners == step.others[0], 6] -= 0.02

    def touch_at_the_end(solids):
        seen = observe(replace(world, solids=solids), studio)
        return seen.touching[-1, 2 * seen.ids.index(step.held), 2 * seen.ids.index(step.others[0])]

    assert touch_at_the_end(world.solids)
    assert not touch_at_the_end(sunk)


@pytest.mark.parametrize("label", ["Put_on_Top", "Uncover", "Cutting"])
def test_a_tracker_could_find_the_graphs_in_depth_and_masks(label):
    take, _ = staged(label, sensor_noise=1)
    camera, boxes, (_, studio) = take.recording().intrinsics, take.boxes(), scene_of(take)
    agreed = []
    frames = zip(take.graphs(), take.depth(), take.masks(), strict=True)
    for graph, depth, mask in itertools.islice(frames, 0, None, 6):
        clouds = {}
        for node in np.flatnonzero(np.bincount(mask[depth > 0])[1:] > 25) + 1:
            rows, columns = np.nonzero((mask == node) & (depth > 0))
            rays = [(columns - camera.cx) / camera.fx, (rows - camera.cy) / camera.fy, np.ones(len(rows))]
            clouds[node] = np.transpose(rays * depth[rows, columns])
        assert all(np.any(mask == node) for node in graph.nodes)
        assert all(node in graph.nodes for node, cloud in clouds.items() if len(cloud) > 150)
        for node in (clouds.keys() & graph.nodes) - set(take.script.hands):
            row, points = (boxes.frame == graph.frame) & (boxes.track == node), clouds[node] @ studio.axes
            assert np.all(boxes.low[row] - 0.01 < points + studio.eye)
            assert np.all(points + studio.eye < boxes.high[row] + 0.01)
            assert np.linalg.norm(clouds[node].mean(axis=0) - graph.positions[node]) < 0.06
        for a, b in itertools.combinations(sorted(clouds), 2):
            gap = KDTree(clouds[a]).query(clouds[b], distance_upper_bound=0.02)[0].min()
            agreed.append((gap < 0.015) == ((a, b) in graph.edges))
    assert np.mean(agreed) > 0.9


def test_texture_moves_with_object_and_hand():
    take, step = staged("Pushing", sensor_noise=1)
    middle = (step.start + step.stop) // 2
    (before, mask), (after, _) = itertools.islice(
        zip(take.colour(), take.masks(), strict=True), middle, middle + 2
    )
    grey = [cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (before, after)]
    flow = cv2.calcOpticalFlowFarneback(*grey, None, 0.5, 2, 7, 3, 5, 1.1, 0)
    world, studio = scene_of(take)
    for node in (step.held, take.script.hands[0]):
        solid = np.argmax(world.owners[0] == node)
        moved = 320 * np.diff(studio.project(world.solids[middle : middle + 2, solid, 4:7]), axis=0)[0]
        interior = cv2.erode((mask == node).astype(np.uint8), np.ones((7, 7))) > 0
        assert np.linalg.norm(np.median(flow[interior], axis=0) - moved) < 0.4 * np.linalg.norm(moved)


def test_depth_has_millimetre_noise_and_some_holes():
    exact, noisy = (list(staged("Hiding", sensor_noise=scale)[0].depth())[40] for scale in (0, 1))
    assert exact.min() > 0
    assert 0.002 < np.mean(noisy == 0) < 0.1
    assert 0.0005 < np.std((noisy - exact)[noisy > 0]) < 0.004


def test_streams_read_side_by_side_render_once(monkeypatch):
    frames, view = [], Renderer.view
    monkeypatch.setattr(Renderer, "view", lambda self, frame: frames.append(frame) or view(self, frame))
    take, _ = staged("Pushing", width=64)
    for _ in zip(take.colour(), take.depth(), take.masks(), strict=True):
        pass
    assert frames == list(range(take.script.n_frames))
