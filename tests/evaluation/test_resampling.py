"""Streams and spans at another rate or size."""

import pickle
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import numpy as np
import pytest

from bench import Recording, Segment, Span, Stream
from bench.core.scene import BoxTracks, Intrinsics, SceneGraph
from bench.evaluation.resampling import Resampled
from bench.features.keys import recording_digest
from bench.vision.interpolation import in_between
from tests.evaluation.swings import clip

STEPS = [Fraction(2), Fraction(5), Fraction(5, 3), Fraction(5, 6), Fraction(1, 2)]


def counting(n_frames):
    """Every stream of this recording holds the number of its frame."""
    numbers = np.arange(n_frames)
    corners = np.repeat(numbers[:, None], 2, axis=1).astype(float)
    return Recording(
        "take",
        n_frames,
        colour=Stream(lambda: (np.full((8, 12, 3), 6 * number, np.uint8) for number in numbers)),
        depth=Stream(lambda: (np.full((8, 12), number, np.float32) for number in numbers)),
        features=Stream(lambda: np.float32(numbers[:, None])),
        boxes=Stream(lambda: BoxTracks(numbers, np.ones_like(numbers), corners, corners + 1)),
        graphs=Stream(lambda: (SceneGraph(n, frozenset([n]), frozenset()) for n in range(n_frames))),
        intrinsics=Intrinsics(10, 10, 5.5, 3.5),
    )


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("n_frames", [1, 2, 23])
def test_all_streams_show_the_same_moments(step, n_frames):
    new = Resampled(counting(n_frames), step).recording
    times = np.minimum(np.arange(new.n_frames) * float(step), n_frames - 1)
    nearest = np.floor(times + 0.5001).tolist()
    assert new.fps == pytest.approx(30 / step)
    assert [rgb[4, 6, 0] / 6 for rgb in new.colour()] == pytest.approx(times)
    assert new.features()[:, 0] == pytest.approx(times)
    assert [depth[0, 0] for depth in new.depth()] == nearest == new.boxes().low[:, 0].tolist()
    assert new.boxes().frame.tolist() == list(range(new.n_frames))
    assert all(graph.nodes == {nearest[graph.frame]} for graph in new.graphs())


def test_pictures_boxes_and_the_camera_are_scaled_together():
    new = Resampled(counting(3), scale=0.5).recording
    assert next(new.colour()).shape[:2] == next(new.depth()).shape == (4, 6)
    assert new.boxes().high[2].tolist() == [1.5, 1.5]
    assert new.intrinsics == Intrinsics(5, 5, 2.5, 1.5)


@pytest.mark.parametrize("step", STEPS)
@pytest.mark.parametrize("n_frames", [1, 21, 23])
def test_spans_come_back_near_where_they_were_and_still_cover_the_recording(step, n_frames):
    seen = Resampled(Recording("take", n_frames), step)
    frames = [Segment(frame, frame + 1, "cut") for frame in range(seen.recording.n_frames)]
    back = [seen.on_original_frames(segment).span for segment in frames]
    assert (back[0].start, back[-1].stop) == (0, n_frames)
    assert all(first.stop == second.start for first, second in pairwise(back))
    for frame in range(n_frames):
        new = seen.span(Span(frame, frame + 1))
        assert 0 <= new.start < new.stop <= seen.recording.n_frames
        assert abs(back[new.start].start - frame) <= 1.5 * step


def test_each_format_has_its_own_cache_key_and_can_go_to_a_worker():
    original = clip("take", 1)
    versions = [Resampled(original, step, scale).recording for step in STEPS[:2] for scale in (1, 0.5)]
    alike = [replace(recording, n_frames=9, fps=30) for recording in (original, *versions)]
    assert len(set(map(recording_digest, alike))) == len(alike)
    assert len(list(pickle.loads(pickle.dumps(versions[1])).colour())) == 24


def test_a_frame_in_between_is_far_nearer_the_true_one_than_a_blend():
    first, middle, last = list(clip("take", 2, seed=1).colour())[4:7]
    made, blend = in_between(first, last)(0.5).astype(float), first / 2 + last / 2
    assert abs(made - middle).mean() < 0.5 * abs(blend - middle).mean()
