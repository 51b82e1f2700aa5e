from collections import Counter

import numpy as np
import pytest

from bench.io.media import read_depth, read_frames
from bench.vision.groups.grouping import Grouper, GroupSettings, _merge_alike
from bench.vision.groups.histograms import COLOUR, superpixel_histograms
from bench.vision.rgbd.frontend import superpixel_frames
from tests.vision.table_scene import BLUE, RED, from_above

WHOLE_OBJECTS = {"max_share": 0.2, "min_share": 0.02}


def grouped(scenes, **settings):
    grouper, groups = Grouper(GroupSettings(**WHOLE_OBJECTS | settings)), []
    for frame in superpixel_frames(*zip(*scenes, strict=True)):
        groups += grouper.step(frame, superpixel_histograms(frame))
    return groups + grouper.finish()


def halves(gap, colours=(RED, RED)):
    return from_above((48 - gap, 48, 80 - gap, 72, colours[0]), (80 + gap, 48, 112 + gap, 72, colours[1]))


def test_a_whole_object_is_one_unbranched_group():
    (group,) = grouped([halves(0)] * 6, max_frames=15)
    assert (group.start, group.stop, group.bifurcations, group.loops) == (0, 6, 0, 0)
    assert group.sums[COLOUR].sum() / 3 * 4 == pytest.approx(6 * 64 * 24, rel=0.05)


def test_a_cut_object_yields_a_bifurcation():
    (group,) = grouped(map(halves, [0, 0, 2, 4, 6, 8, 8]), max_frames=15)
    assert (group.start, group.stop, group.bifurcations, group.loops) == (0, 7, 1, 0)


def test_pieces_that_meet_again_close_a_loop():
    (group,) = grouped(map(halves, [0, 0, 2, 4, 6, 8, 6, 4, 2, 0, 0]), max_frames=15)
    assert (group.bifurcations, group.loops) == (1, 1)


def test_like_objects_fuse_when_they_meet_and_unlike_ones_do_not():
    gaps = [8, 8, 6, 4, 2, 0, 0]
    (fused,) = grouped(map(halves, gaps), max_frames=15)
    assert (fused.start, fused.stop, fused.loops) == (0, 7, 0)
    apart = grouped([halves(gap, (RED, BLUE)) for gap in gaps], max_frames=15)
    assert [(group.start, group.stop) for group in apart] == [(0, 7), (0, 7)]


def test_an_aged_group_hands_over_to_a_new_one():
    groups = grouped([halves(0)] * 10, max_frames=4, min_frames=3)
    assert [(group.start, group.stop) for group in groups] == [(0, 4), (4, 8)]
    assert groups[0].lineage == groups[1].lineage


def test_regions_grow_by_their_means_and_not_past_the_largest_area():
    chain = np.arange(4, dtype=np.int32), np.arange(1, 5, dtype=np.int32)
    looks, area = np.array([[0.0], [0.8], [1.6], [1.7], [1.7]]), np.ones(5)
    assert _merge_alike(*chain, looks, area, 2.0).tolist() == [0, 0, 2, 2, 4]
    np.testing.assert_allclose(looks[[0, 2], 0], [0.4, 1.65])


def test_on_real_frames_the_table_goes_and_arm_and_toy_stay_in_groups(real_data):
    folder = real_data("rgbd-push")
    grouper, lineages = Grouper(GroupSettings()), {"toy": Counter(), "arm": Counter()}
    for frame in superpixel_frames(read_frames(folder / "rgb"), read_depth(folder / "depth")):
        grouper.step(frame, superpixel_histograms(frame))
        group_of = grouper.group_of[frame.labels]
        assert frame.geometry.surface.plane[1] < -0.9
        assert (group_of[400:] >= 0).mean() < 0.01, "the table"
        assert (group_of[140:230, 420:] >= 0).mean() < 0.05, "the curtain"
        red, _, blue = frame.colour.transpose(2, 0, 1).astype(int)
        toy, arm = np.zeros((2, *red.shape), bool)
        toy[285:385, 255:375] = (blue > 205)[285:385, 255:375]
        arm[150:235, 150:300] = ((red > 110) & (red > blue + 35))[150:235, 150:300]
        for name, mask in (("toy", toy), ("arm", arm)):
            assert (group_of[mask] >= 0).mean() > 0.5, name
            main = np.bincount(group_of[mask] + 1)[1:].argmax()
            lineages[name][grouper.groups[main].lineage] += 1
    assert not lineages["toy"].keys() & lineages["arm"].keys()
    assert all(max(counts.values()) >= 80 for counts in lineages.values()), lineages
