from collections import Counter

import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.datasets.own import open_recording
from bench.vision.contacts.settings import Contact
from bench.vision.tracking.settings import Tracking
from bench.vision.tracking.tracker import track
from tests.vision.table_scene import CAMERA
from tests.vision.tracking.rgbd_push import TOUCHING, toy_and_touches
from tests.vision.tracking.scenes import CUP, HAND, OTHER, hiding, render, stacking


def tracked(frames, unit=1, contact=None):
    colour, depth = [frame[0] for frame in frames], [frame[1] * unit for frame in frames]
    return list(track(colour, depth, CAMERA, 10, Tracking(least_size=0.03), contact or Contact()))


def ids_of(frames, results):
    """The one id that each block has. It fails if a block has two, or shares one, or the table has any."""
    masks, labels = np.array([frame[2] for frame in frames]), np.array([each.labels for each in results])
    assert not labels[masks == 0].any()
    pairs = set(zip(masks[labels > 0].tolist(), labels[labels > 0].tolist(), strict=True))
    assert len(pairs) == len(dict(pairs)) == len({node for _, node in pairs})
    assert np.mean(labels[masks > 0] > 0) > 0.97
    return dict(pairs)


def touching(results, first, second):
    return [
        each.graph.frame for each in results if (min(first, second), max(first, second)) in each.graph.edges
    ]


def test_ids_last_through_touching_carrying_and_stacking():
    results = tracked(frames := stacking())
    ids = ids_of(frames, results)
    assert results[0].graph.nodes == {ids[CUP], ids[OTHER]}
    assert touching(results, ids[HAND], ids[CUP]) == list(range(10, 31))
    assert touching(results, ids[CUP], ids[OTHER]) == list(range(28, 42))
    assert results[0].graph.positions[ids[OTHER]] == pytest.approx((20 / 130 * 0.96, 8 / 130 * 0.96, 0.96))


def test_a_hidden_object_and_a_hand_that_left_return_under_their_ids():
    frames = hiding() + hiding()[::-1]
    results = tracked(frames)
    ids = ids_of(frames, results)
    assert results[41].graph.nodes == {ids[CUP]}
    assert results[-1].graph.nodes == {ids[CUP], ids[OTHER]}


def test_an_uncovered_object_is_new_and_touches_its_cover():
    lift = [render((OTHER, 95, 63, 105, 73, 0.03), (CUP, x, 60, x + 16, 76, 0.1)) for x in range(92, 40, -5)]
    results = tracked(frames := lift[:1] * 12 + lift)
    ids = ids_of(frames, results)
    first_seen = next(each.graph.frame for each in results if ids[OTHER] in each.graph.nodes)
    assert touching(results, ids[CUP], ids[OTHER]) == [first_seen, first_seen + 1]


def test_fingers_that_enter_apart_are_one_hand():
    def hand(y):
        fingers = [(HAND, x, 0, x + 5, y, 0.2) for x in (40, 52, 64)]
        return render(*fingers, (HAND, 40, 0, 69, y - 16, 0.2))

    frames = [hand(max(y, 0)) for y in range(-12, 60, 6)]
    assert len(ids_of(frames, tracked(frames))) == 1


def test_parts_that_travel_together_become_one_but_a_load_stays_itself():
    def nodes_after_travel(*blocks):
        moves = [0] * 4 + list(range(0, 40, 4))
        frames = [render(*((n, x + d, y, u + d, v, h) for n, x, y, u, v, h in blocks)) for d in moves]
        results = tracked(frames, contact=Contact(gap=0.025, gap_behind=0.1))
        return len(results[0].graph.nodes), len(results[-1].graph.nodes)

    assert nodes_after_travel((CUP, 30, 40, 40, 60, 0.02), (OTHER, 30, 61, 40, 85, 0.02)) == (2, 1)
    assert nodes_after_travel((CUP, 36, 50, 48, 62, 0.1), (OTHER, 30, 40, 56, 72, 0.04))[1] == 2


def test_a_slice_becomes_a_thing_when_it_comes_to_rest():
    def cut(gap):
        return render((CUP, 40, 50, 90, 60, 0.04), (CUP, 90 + gap, 50, 96 + gap, 60, 0.04))

    results = tracked([cut(gap) for gap in [0] * 12 + [2, 3, 3, 3, 3]])
    assert [len(each.graph.nodes) for each in results[11:]] == [1, 1, 2, 2, 2, 2]
    assert results[-1].labels[55, 60] == results[0].labels[55, 60] != results[-1].labels[55, 96]


def test_tracking_is_repeatable_and_free_of_the_depth_unit():
    frames = stacking()[:20]
    once, again, scaled = tracked(frames), tracked(frames), tracked(frames, unit=4)
    assert [each.graph for each in once] == [each.graph for each in again]
    assert [each.graph.edges for each in once] == [each.graph.edges for each in scaled]
    assert np.array_equal([each.labels for each in once], [each.labels for each in scaled])


def test_a_bare_table_has_no_nodes_and_a_frame_without_depth_loses_no_id():
    assert [each.graph.nodes for each in tracked([render()] * 3)] == [set()] * 3
    colour, depth, masks = still = stacking()[0]
    results = tracked([still] * 5 + [(colour, 0 * depth, masks)] + [still] * 2)
    assert results[-1].graph.nodes == results[0].graph.nodes


def test_depth_without_a_table_is_refused():
    with pytest.raises(BenchError, match="no table in any frame"):
        tracked(stacking()[:2], unit=0)


def test_settings_out_of_range_are_refused():
    with pytest.raises(BenchError, match="least_size cannot be"):
        Tracking(least_size=float("nan"))


def test_the_real_toy_keeps_its_id_and_is_touched_three_times(real_data):
    toy, touches, table = toy_and_touches(open_recording(real_data("rgbd-push")))
    assert max(count for node, count in Counter(toy).items() if node) >= 90
    assert np.count_nonzero(np.diff(touches.astype(int), prepend=0) > 0) == 3
    assert touches[TOUCHING].all()
    assert np.mean(touches == TOUCHING) > 0.7
    assert max(table) == 0
