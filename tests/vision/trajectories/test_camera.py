import cv2
import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.vision.trajectories import TrackSettings, improved_trajectories
from bench.vision.trajectories.camera import background_mask, strongest_corners, warp_back
from bench.vision.trajectories.corners import Corners
from bench.vision.trajectories.homography import fit_homography
from bench.vision.trajectories.keypoints import Keypoints, describe_corners, keypoint_matches
from bench.vision.trajectories.planes import pixels
from bench.vision.trajectories.pyramid import Level
from tests.vision.trajectories.clips import extracted, padded, panning, texture


@pytest.mark.parametrize(("size", "boxes"), [((240, 330), None), ((50, 67), [[10, 5, 40, 30]])])
def test_corners_are_opencvs_good_features(size, boxes):
    grey, corners = texture(*size, sigma=1), Corners(Level(1, *size))
    mask = background_mask(*size, boxes and np.array(boxes))
    corners.measure(padded(grey, np.uint8))
    found = strongest_corners(corners.strength, corners.strongest, size[1], mask)
    expected = cv2.goodFeaturesToTrack(grey, 1000, 0.001, 3, mask=mask).reshape(-1, 2)
    assert set(map(tuple, found)) == set(map(tuple, expected))


def test_each_keypoint_takes_the_most_similar_one_nearby():
    random = np.random.default_rng(0)
    earlier, later = (
        Keypoints(
            random.integers(300, size=(n, 2)).astype("f4"),
            random.integers(2**64, size=(n, 4), dtype="u8"),
        )
        for n in (83, 120)
    )
    distances = np.bitwise_count(later.descriptors[:, None] ^ earlier.descriptors).sum(axis=2).astype(float)
    distances[np.abs(later.points[:, None] - earlier.points).max(axis=2) >= 25] = np.inf
    has_partner = np.isfinite(distances).any(axis=1)
    before, after = keypoint_matches(earlier, later)
    assert 0 < len(after) < 120
    np.testing.assert_array_equal(after, later.points[has_partner])
    chosen = (before[:, None] == earlier.points).all(axis=2).argmax(axis=1)
    np.testing.assert_array_equal(distances[has_partner, chosen], distances[has_partner].min(axis=1))


def keypoints_of(image):
    grey, corners, width = padded(image, np.uint8), Corners(Level(1, *image.shape)), image.shape[1]
    corners.measure(grey)
    strongest = strongest_corners(corners.strength, corners.strongest, width, None)
    return describe_corners(grey, corners.strength, width, strongest)


def distance(homography, truth):
    """The largest in pixels, at the corners of a 320x240 frame."""
    points = np.array([[[0.0, 0], [320, 0], [0, 240], [320, 240]]])
    return np.abs(
        cv2.perspectiveTransform(points, homography) - cv2.perspectiveTransform(points, truth)
    ).max()


@pytest.mark.parametrize(
    ("degrees", "zoom", "shift", "gain"), [(0, 1, (17.4, -9.5), 1), (5, 1.04, (0, 0), 0.7)]
)
def test_keypoints_alone_find_a_jolt_or_a_turn_in_other_light(degrees, zoom, shift, gain):
    image, truth = texture(240, 320), np.eye(3)
    truth[:2] = cv2.getRotationMatrix2D((160, 120), degrees, zoom)
    truth[:2, 2] += shift
    later = cv2.warpPerspective(image, truth, (320, 240), flags=cv2.INTER_CUBIC) * gain
    assert distance(fit_homography(*keypoint_matches(keypoints_of(image), keypoints_of(later))), truth) < 0.3


def test_a_flat_frame_has_no_matches():
    flat, textured = keypoints_of(np.zeros((40, 50), np.uint8)), keypoints_of(texture(40, 50))
    assert len(textured.points)
    assert not len(keypoint_matches(flat, textured)[0])
    assert not len(keypoint_matches(textured, flat)[0])


def test_the_homography_is_that_of_the_inliers():
    random, truth = np.random.default_rng(0), np.array([[1.02, 0.03, 5], [-0.02, 0.99, -3], [1e-4, -2e-4, 1]])
    earlier = random.uniform(0, (320, 240), (1000, 2)).astype(np.float32)
    later = cv2.perspectiveTransform(earlier[None], truth)[0] + random.normal(0, 0.2, (1000, 2))
    later[300:] += random.uniform(-25, 25, (700, 2))
    homography = fit_homography(earlier, later.astype(np.float32))
    assert distance(homography, cv2.findHomography(earlier[:300], later[:300])[0]) < 0.05


def test_too_few_or_disagreeing_matches_give_the_identity():
    points, others = np.random.default_rng(0).uniform(0, 300, (2, 200, 2)).astype(np.float32)
    assert fit_homography(points[:51], points[:51] + 3)[0, 2] == pytest.approx(3, abs=1e-3)
    np.testing.assert_array_equal(fit_homography(points[:50], points[:50] + 3), np.eye(3))
    np.testing.assert_array_equal(fit_homography(points, others), np.eye(3))
    in_line = points[:, [0, 0]]
    np.testing.assert_array_equal(fit_homography(in_line, in_line + 3), np.eye(3))


def test_warping_takes_unseen_pixels_from_the_earlier_frame():
    earlier, later, warped = (pixels(padded(texture(40, 50, seed), np.uint8)[:, 0], 50) for seed in range(3))
    warp_back(earlier, later, np.array([[1.0, 0, 8], [0, 1, -3], [0, 0, 1]]), warped)
    expected = earlier.copy()
    expected[9:37, :36] = later[6:34, 8:44]
    np.testing.assert_array_equal(warped, expected)


@pytest.mark.parametrize("matcher", ["corners", "orb"])
def test_a_pan_gives_dense_tracks_but_hardly_any_improved_ones(matcher):
    frames, settings = panning(120, 160, 18), TrackSettings(matcher=matcher)
    assert len(extracted(frames, settings, extract=improved_trajectories)) < 0.02 * len(extracted(frames))


def test_person_boxes_keep_a_large_mover_from_passing_for_the_camera():
    frames, person = [texture(160, 200) for _ in range(16)], texture(130, 130, 1, sigma=1.5)
    boxes = {time: [[10 + 2 * time, 15, 139 + 2 * time, 144]] for time in range(16)}
    for time, frame in enumerate(frames):
        frame[15:145, 10 + 2 * time : 140 + 2 * time] = person
    boxed = extracted(frames, extract=improved_trajectories, people=boxes)
    assert len(boxed) > 0.9 * len(extracted(frames)) > 500
    assert len(extracted(frames, extract=improved_trajectories)) < 0.3 * len(boxed)
    everything = {time: [-5, -5, 1e9, 1e9] for time in range(16)} | {99: []}
    assert len(extracted(frames, extract=improved_trajectories, people=everything)) > 0.9 * len(boxed)


@pytest.mark.parametrize(
    "people",
    [
        [[0, 0, 5, 5]],
        {0: [1, 2, 3]},
        {0: [9, 9, 3, 3]},
        {0: [0, 0, np.nan, 1]},
        {"0": [0, 0, 1, 1]},
        {0: "box"},
    ],
)
def test_bad_boxes_are_refused_at_the_call(people):
    with pytest.raises(BenchError, match="person boxes"):
        improved_trajectories([], 0, people=people)


def test_a_slow_third_of_the_frame_does_not_bend_the_homography():
    earlier = np.random.default_rng(0).uniform(0, (320, 240), (600, 2)).astype(np.float32)
    later = earlier + np.float32([0, 2.5]) * (earlier[:, :1] > 215)
    assert distance(fit_homography(earlier, later), np.eye(3)) < 0.01
