import csv
from dataclasses import replace

import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.core.recording import Recording, Stream
from bench.core.segment import Span
from bench.methods.loading.registry import make_method
from bench.methods.method import Example, Shown, Training
from bench.methods.superpixel.enriched.pooling import SoftVocabulary, soft_assignments
from bench.methods.superpixel.mining import Mined
from bench.vision.groups.enriched import HISTOGRAM_BINS
from bench.vision.groups.histograms import UNIT
from tests.methods.superpixel.test_method import ACTIONS, described, filmed
from tests.methods.superpixel.worked import timed
from tests.vision.table_scene import BLUE, GREEN, RED, from_above

PRESET = "superpixel-enriched"
SPANS = [action.span for action in ACTIONS]


@pytest.fixture(scope="module")
def shown():
    recordings = [filmed(f"s{n}", colour) for n, colour in enumerate([RED, GREEN, BLUE])]
    return [Shown(recording, described(make_method(PRESET), recording), ACTIONS) for recording in recordings]


def fitted(train, task="classify", **settings):
    method = make_method(PRESET, settings)
    method.fit(Training([Example(own.features, ACTIONS, own.recording.id) for own in train], task))
    return method


def test_each_histogram_has_the_same_mass(shown):
    rows = make_method(PRESET).rows(shown[0].features)
    assert list(rows.columns) == ["colour", "texture", "motion", "boundaries", "height", "neighbours"]
    for columns in rows.columns.values():
        np.testing.assert_allclose(rows.values[:, columns].sum(axis=1), 1, atol=0.01)


def test_a_thing_that_only_stands_by_gives_no_groups(shown):
    everything = described(make_method(PRESET, {"cells.least_moving": 0}), shown[0].recording)
    assert shown[0].features.arrays["pose_box"][:, 0].max() < 0.7 < everything.arrays["pose_box"][:, 0].max()


@pytest.mark.parametrize("task", ["classify", "segment"])
def test_an_object_of_a_new_colour_is_recognised_also_by_a_restored_model(shown, task):
    method, restored, features = fitted(shown[:2], task), make_method(PRESET), shown[2].features
    restored.restore(method.state())
    found = method.predict(features, SPANS if task == "classify" else None)
    assert [segment.label for segment in found] == ["across", "=down"]
    assert restored.segment(features) == method.segment(features)


def test_without_depth_the_weight_goes_to_motion(shown):
    flat = [
        replace(own, features=described(make_method(PRESET), replace(own.recording, depth=None)))
        for own in shown
    ]
    method = fitted(flat[:2])
    assert method.encoding.vocabulary.weights == (0, 0.25, 0.25, 0.5, 0, 0)
    assert [segment.label for segment in method.classify(flat[2].features, SPANS)] == ["across", "=down"]
    with pytest.raises(BenchError, match="no training recording has depth"):
        fitted(flat[:2], weights=[0, 0, 0, 0, 1, 1])


def test_explanations_name_mined_groups_of_the_predicted_class(shown, tmp_path):
    method = fitted(shown[:2])
    method.explain(tmp_path, shown[:2], shown[2:])
    with (tmp_path / "decisions.csv").open() as file:
        strongest = {row["label"]: row["mined_class"] for row in reversed(list(csv.DictReader(file)))}
    assert strongest == {"across": "across", "'=down": "'=down"}
    assert "boundaries" in (tmp_path / "weights.csv").read_text()


@pytest.mark.parametrize("n_frames", [1, 4])
def test_a_video_in_which_nothing_moves_has_no_groups(n_frames):
    images, depths = zip(*[from_above((20, 20, 60, 60, RED))] * n_frames, strict=True)
    still = Recording(
        "still", n_frames, colour=Stream(lambda: iter(images)), depth=Stream(lambda: iter(depths))
    )
    assert described(make_method(PRESET), still).arrays["descriptors"].shape == (
        0,
        sum(HISTOGRAM_BINS.values()),
    )


@pytest.mark.parametrize("settings", [{"cells.frames": 20}, {"cells.frames": 1, "groups.max_frames": 30}])
def test_the_frames_around_a_group_are_remembered_long_enough(shown, settings):
    assert len(described(make_method(PRESET, settings), shown[0].recording).arrays["frames"])


def test_the_papers_pooling_refuses_enriched_groups(shown):
    with pytest.raises(
        BenchError, match="encoding=max-n needs superpixel groups with histograms of colour, motion"
    ):
        fitted(shown[:2], encoding="max-n")


def test_assignments_do_not_change_when_all_similarities_fall():
    similarities = np.array([[0.9, 0.7, 0.6], [0.5, 0.5, 0.5]])
    shares = soft_assignments(similarities, 4)
    np.testing.assert_allclose(soft_assignments(similarities / 2 - 0.1, 4), shares)
    assert shares[0, 0] > 0.99
    assert shares[1] == pytest.approx([1 / 3] * 3)


def test_an_explanation_shows_the_group_that_is_assigned_most_and_not_the_most_similar():
    mined, groups = np.zeros((2, 2, sum(HISTOGRAM_BINS.values())), np.uint16)
    mined[:, :3] = np.array([[0.6, 0.4, 0], [0.4, 0.6, 0]]) * UNIT
    groups[:, :3] = np.array([[0.4, 0.6, 0], [0.6, 0, 0.4]]) * UNIT
    ones, first = np.ones(2, np.float32), np.array([0])
    vocabulary = SoftVocabulary(Mined(mined, np.arange(2), ones, ones, ones), (1, 0, 0, 0, 0, 0), 2, 4, 0)
    assert vocabulary.similarity(groups, first).argmax() == 0
    assert vocabulary.best_matches(groups, first).tolist() == [1]


def pooled(middles, span, window_frames, n_frames=100):
    """(3, 2): the squared vector of groups that are all copies of the first of two mined ones."""
    mined = np.zeros((2, sum(HISTOGRAM_BINS.values())), np.uint16)
    mined[[0, 1], [0, 1]] = UNIT
    ones = np.ones(2, np.float32)
    vocabulary = SoftVocabulary(
        Mined(mined, np.arange(2), ones, ones, ones), (1, 0, 0, 0, 0, 0), 2, 20, window_frames
    )
    features = timed(mined[[0] * len(middles)], [(middle, middle + 1) for middle in middles], n_frames)
    return next(vocabulary.pooled(features, [span])).reshape(3, 2) ** 2


def test_a_group_is_shared_between_the_two_nearest_moments():
    # The middle is at frame 49.5, and the start at 39.5.
    np.testing.assert_allclose(pooled([47], Span(40, 60), 0), [[0.75, 0], [0.25, 0], [0, 0]], atol=1e-3)


def test_only_the_n_best_groups_count():
    assert pooled([49, 49, 49, 49, 59], Span(39, 60), 0)[0, 0] == pytest.approx(
        2 / (2 + 1 / 21 + 1 / 21 + 20 / 21), abs=0.03
    )


def test_a_window_looks_beyond_its_ends_and_an_action_does_not():
    assert pooled([35], Span(40, 60), 20)[1, 0] == pytest.approx(1)
    assert not pooled([35], Span(40, 60), 0).any()


def test_a_window_that_is_cut_off_keeps_its_middle():
    np.testing.assert_allclose(pooled([2, 9], Span(0, 13), 21), pooled([52, 59], Span(42, 63), 21))
