import cv2
import numpy as np
import pytest

from bench.vision.trajectories import TrackSettings
from bench.vision.trajectories.corners import Corners
from bench.vision.trajectories.pyramid import Level
from bench.vision.trajectories.tracks import Tracker
from tests.vision.trajectories.clips import padded, plain, texture


@pytest.mark.parametrize("size", [(40, 64), (33, 49), (8, 8)])
def test_corner_strength_is_opencvs(size):
    grey, corners = texture(*size), Corners(Level(1, *size))
    corners.measure(padded(grey, np.uint8))
    expected = cv2.cornerMinEigenVal(grey, 3, ksize=3)
    np.testing.assert_allclose(
        plain(corners.strength, *size)[..., 0] / corners.strongest, expected / expected.max(), atol=1e-5
    )


@pytest.mark.parametrize("row_step", [2, 5, 60])
def test_fewer_rows_keep_their_strength_and_the_strongest_of_all(row_step):
    whole, sparse = Corners(Level(1, 43, 58)), Corners(Level(1, 43, 58), row_step)
    for seed in range(10):
        for corners in (whole, sparse):
            corners.measure(padded(texture(43, 58, seed), np.uint8))
        expected = whole.strength[row_step // 2 :: row_step]
        np.testing.assert_array_equal(sparse.strength[: len(expected)], expected)
        assert sparse.strongest == whole.strongest


def follow_one_point(steps, described=None, scale=1.0):
    """The accepted track, if any, of a point from (52, 52) through uniform flows."""
    level = Level(scale, 100, 400)
    corners = Corners(level)
    strength = np.zeros((100, 400))
    strength[52, 52] = corners.strongest = 1.0
    corners.strength = padded(strength)
    tracker = Tracker(level, TrackSettings(length=len(steps)), described is not None)
    tracker.seed(corners)
    for pair in zip(steps, described or steps, strict=True):
        result = tracker.advance(*(padded(np.full((100, 400, 2), step)) for step in pair))
    return result


def test_a_track_reports_its_moments_and_shape_in_pixels_of_the_frame():
    points, leading = follow_one_point([(3, 4), (3, -4), (6, 0)], scale=2.0)
    np.testing.assert_array_equal(points[0], [(52, 52), (55, 56), (58, 52)])
    np.testing.assert_allclose(leading[0, 1:7], [114.5, 106, 78.75**0.5, 12**0.5, 32, 2], rtol=1e-6)
    np.testing.assert_allclose(leading[0, 10:], np.array([3, 4, 3, -4, 6, 0]) / 16)


@pytest.mark.parametrize(
    ("steps", "accepted"),
    [
        ([(1.5, 1.5)] * 3, False),  # Deviations of 1.68.
        ([(0, 1.6)] * 3, True),
        ([(44, 0)] * 3, True),
        ([(45, 0)] * 3, False),  # A deviation of 50.3.
        ([(1, 0), (20, 0), (1, 0)], True),
        ([(1, 0), (21, 0), (1, 0)], False),  # A jump.
        ([(5, 0), (21, 0), (5, 0)], True),
        ([(0, -26), (0, -26), (0, 26)], False),  # Touches the border and comes back.
        ([(0, 16)] * 3, False),
        ([(0, 23.9), (0, 23.9), (0, -20)], True),  # Rounds to a row past the last.
    ],
)
def test_rejection(steps, accepted):
    assert (follow_one_point(steps) is not None) == accepted


def test_stabilised_tracks_follow_the_raw_flow_and_describe_the_other():
    assert follow_one_point([(4, 0)] * 3, described=[(1, 0)] * 3) is None
    points, leading = follow_one_point([(4, 0)] * 3, described=[(0, 2), (0, 1), (-1, 0)])
    assert points[0, :, 0].tolist() == [52, 56, 60]
    assert leading[0, 5] == 12
    assert leading[0, 10:].tolist() == [0, 0.5, 0, 0.25, -0.25, 0]


def test_seeding_and_tracking_match_a_list_of_tracks():
    height, width, settings = 43, 58, TrackSettings(length=4, min_deviation_px=0, quality=0.05)
    level, random = Level(1.0, height, width), np.random.default_rng(0)
    tracker, corners, tracks, compared = Tracker(level, settings, False), Corners(level), [], 0
    for time in range(30):
        corners.measure(padded(texture(height, width, time), np.uint8))
        tracker.seed(corners)
        taken = {tuple(track[-1] // 5) for track in tracks}
        is_strong = plain(corners.strength, height, width)[..., 0] > corners.strongest * settings.quality
        tracks += [
            [np.float32([5 * j + 2, 5 * i + 2])]
            for i, j in np.ndindex(height // 5, width // 5)
            if (j, i) not in taken and is_strong[5 * i + 2, 5 * j + 2]
        ]
        flow = random.normal(0, 2, (height, width, 2)).astype(np.float32)
        for track in tracks:
            x, y = np.minimum(np.rint(track[-1]), (width - 1, height - 1)).astype(int)
            track.append(track[-1] + flow[y, x])
        tracks = [track for track in tracks if (track[-1] > 0).all() and (track[-1] < (width, height)).all()]
        ended, tracks = [t[:-1] for t in tracks if len(t) == 5], [t for t in tracks if len(t) < 5]
        result = tracker.advance(padded(flow), padded(flow))
        np.testing.assert_array_equal(result[0] if result else [], ended)
        compared += len(ended)
    assert compared > 400
