"""The parts of the video tracker that need no network: change, steadying, and masks between key frames."""

from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.core.source import import_closure
from bench.vision.regions import overlap
from bench.vision.video.change import changed, exposed_like, replaced
from bench.vision.video.discovery import Candidate
from bench.vision.video.key_masks import KeyMasks, packed, unpacked
from bench.vision.video.roster import Roster
from bench.vision.video.steadying import Steadier
from bench.vision.video.survey import survey
from bench.vision.video.views import View

SHAPE = (192, 256)


def texture(seed, shape=SHAPE):
    coarse = np.random.default_rng(seed).integers(30, 226, (shape[0] // 8, shape[1] // 8, 3), np.uint8)
    return cv2.resize(coarse, shape[::-1], interpolation=cv2.INTER_CUBIC)


def moved(picture, x, y):
    return cv2.warpAffine(
        picture, np.float32([[1, 0, x], [0, 1, y]]), SHAPE[::-1], borderMode=cv2.BORDER_REFLECT
    )


def sliding(frame):
    """A picture and its labels: square 1 slides over the ground, and past square 2."""
    picture, labels = texture(0) // 2, np.zeros(SHAPE, np.uint16)
    for node, (left, top) in ((2, (100, 100)), (1, (40 + 5 * frame, 70))):
        picture[top : top + 40, left : left + 40] = 128 + texture(node, (40, 40)) // 2
        labels[top : top + 40, left : left + 40] = node
    return picture, labels


def motions_of(pictures):
    steadier = Steadier(pictures[0])
    for picture in pictures:
        steadier(picture)
    return steadier.motions


def test_a_shadow_is_a_change_but_replaces_nothing():
    lit = np.full((4, 4, 3), (200, 150, 90), np.uint8)
    shaded, other = (lit * 0.6).astype(np.uint8), lit[..., ::-1].copy()
    assert changed(lit, shaded).all()
    assert not replaced(lit, shaded).any()
    assert replaced(lit, other).all()


def test_a_change_of_exposure_is_taken_out_and_a_new_object_is_not():
    first, later = texture(0), cv2.multiply(texture(0), (0.7, 0.75, 0.8, 0))
    later[:60] = (0, 200, 0)
    different = changed(first, exposed_like(later, first))
    assert different[:60].mean() > 0.9
    assert different[60:].mean() < 0.01
    assert exposed_like(first, first) is first


def test_sway_is_taken_out_of_pictures_and_prompts():
    pictures = [moved(texture(0), 1.5 * frame, -frame) for frame in range(8)]
    motions = motions_of(pictures)
    *_, last = motions.steadied(pictures)
    assert changed(pictures[0], pictures[-1]).mean() > 0.5
    assert changed(pictures[0], last).mean() < 0.01
    seen_at = np.array([[110.5 / 256, 93 / 192]])
    assert motions.in_first_view(7, seen_at) * [256, 192] == pytest.approx(np.array([[100, 100]]), abs=0.3)


def test_something_large_that_moves_is_not_taken_for_the_camera():
    pictures = [texture(0) for _ in range(6)]
    for frame, picture in enumerate(pictures):
        picture[:, :140] = moved(texture(1), 2 * frame, 0)[:, :140]
    assert not len(motions_of(pictures).matrices)


@pytest.mark.parametrize(
    "pictures",
    [[moved(texture(0), 4 * frame, 0) for frame in range(30)], [texture(0), texture(0), texture(1)]],
    ids=["pan", "cut"],
)
def test_a_pan_or_a_cut_is_refused(pictures):
    with pytest.raises(BenchError, match=r"At frame \d+ the camera has moved too far"):
        motions_of(pictures)


def test_a_fade_from_black_is_refused_with_its_cause():
    with pytest.raises(BenchError, match="fade"):
        motions_of([texture(0) * 0, texture(0)])


def test_the_cache_key_reads_the_probes():
    files, _ = import_closure(["bench.methods.sec.sources"])
    assert "arm_probes.json" in {file.name for file in files}


def two_hands():
    """A roster in which both are in a finished map and in the present view, with their true labels."""
    roster, (picture, labels) = Roster(), sliding(0)
    networks = SimpleNamespace(sam=SimpleNamespace(encode=lambda *_: None, remember=lambda *_: None))
    roster.views.append(View(0, picture, picture, networks))
    hands = [roster.start(Candidate(labels == node, None, 1), is_hand=True) for node in (1, 2)]
    roster.views.append(View(1, picture, picture, networks, dict(roster.views[0].masks)))
    roster.finish_before(1)
    return roster, hands, labels


def test_a_hand_that_takes_another_id_is_still_a_hand_in_the_finished_maps():
    roster, (first, second), labels = two_hands()
    roster.identify(second, first)
    assert (unpacked(roster.maps[0], SHAPE) == labels).all()
    assert roster.hand_ids == {1, 2}


def test_a_correction_reaches_the_finished_maps():
    roster, (first, second), labels = two_hands()
    roster.identify_throughout(second, first)
    roster.finish_before(2)
    assert [(unpacked(data, SHAPE) == (labels == 2)).all() for data in roster.maps] == [True, True]


def test_a_survey_keeps_few_pictures_of_a_long_video():
    overview = survey(np.full((8, 8, 3), (frame % 256, 0, 255), np.uint8) for frame in range(1000))
    assert 32 <= len(overview.samples) <= 64
    assert overview.active.all()


def test_masks_follow_an_object_between_key_frames_and_survive_the_cache():
    pictures, truth = zip(*map(sliding, range(13)), strict=True)
    keys = [0, 6, 12]
    masks = KeyMasks(SHAPE, keys, [packed(truth[k]) for k in keys], (1,), {2: "cup"}, motions_of(pictures))
    restored = KeyMasks.of(masks.arrays())
    assert (restored.hands, restored.names) == ((1,), {2: "cup"})
    for labels, true in zip(restored.every_frame(pictures), truth, strict=True):
        assert min(overlap(labels == node, true == node) for node in (1, 2)) > 0.8
