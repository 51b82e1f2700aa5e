import copy
import csv
from dataclasses import replace

import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.core.recording import Recording, Stream
from bench.core.segment import Segment, Span
from bench.io.media.images import read_colour
from bench.methods.loading.registry import make_method
from bench.methods.method import Example, Features, Question, Shown, Training
from bench.methods.superpixel.extraction import pose_mask
from bench.methods.superpixel.method import SuperpixelMining
from tests.methods.superpixel.worked import on_a_line, random_descriptors, timed
from tests.vision.table_scene import BLUE, GREEN, HEIGHT, RED, WIDTH, from_above

ACTIONS = (Segment(0, 16, "across"), Segment(16, 32, "=down"))


def filmed(name, colour):
    """A block moves across and then down, while another stands by."""
    corners = [(10 + 3 * min(t, 15), 10 + 3 * max(t - 15, 0)) for t in range(32)]
    scenes = [
        from_above((x, y, x + 32, y + 32, colour), (120, 80, 152, 112, (230, 230, 20))) for x, y in corners
    ]
    images, depths = zip(*scenes, strict=True)
    return Recording(name, 32, colour=Stream(lambda: iter(images)), depth=Stream(lambda: iter(depths)))


def described(method, recording):
    chunks = list(method.extract(recording))
    return Features(
        {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}, recording.n_frames
    )


@pytest.fixture(scope="module")
def fitted():
    method = make_method("superpixel", {"groups.max_frames": 4, "groups.max_share": 0.2, "top_n": 2})
    recordings = [filmed(f"s{n}", colour) for n, colour in enumerate([RED, GREEN, BLUE, (200, 30, 200)])]
    *train, test = [Shown(recording, described(method, recording), ACTIONS) for recording in recordings]
    method.fit(Training([Example(shown.features, ACTIONS, shown.recording.id) for shown in train]))
    predicted = method.classify(test.features, [action.span for action in ACTIONS])
    return method, train, replace(test, segments=tuple(predicted))


def test_actions_are_recognised_on_an_object_of_a_new_colour(fitted):
    assert [segment.label for segment in fitted[2].segments] == ["across", "=down"]


def test_a_restored_model_predicts_the_same(fitted):
    method, _, test = fitted
    restored = SuperpixelMining()
    restored.restore(method.state())
    assert restored.segment(test.features) == method.segment(test.features)


def test_a_pose_is_where_its_group_was(fitted):
    arrays, depths = fitted[2].features.arrays, list(fitted[2].recording.depth())
    for row, frame in enumerate(arrays["pose_frame"]):
        mask = pose_mask(arrays, row, WIDTH, HEIGHT)
        assert arrays["frames"][row, 0] <= frame < arrays["frames"][row, 1]
        assert (depths[frame][mask] < 1).mean() > 0.7


def test_explanations_name_the_groups_that_decided(fitted, tmp_path):
    method, train, test = fitted
    method.explain(tmp_path, train, [test])
    with (tmp_path / "decisions.csv").open() as file:
        rows = list(csv.DictReader(file))
    first = {row["label"]: row for row in reversed(rows)}
    assert {label: row["mined_class"] for label, row in first.items()} == {
        "across": "across",
        "'=down": "'=down",
    }
    assert int(first["across"]["group_start"]) < 16 < int(first["'=down"]["group_stop"])
    for name in ("mined-groups.png", "decisions.png"):
        assert (read_colour(tmp_path / name) == (255, 0, 0)).all(axis=2).any()
    assert "s3,32,0," in (tmp_path / "foreground.csv").read_text()


def test_another_head_still_shows_the_mined_groups(fitted, tmp_path):
    method, train, test = fitted
    other = copy.copy(method)
    other.head = object()
    other.explain(tmp_path, train, [test])
    assert (tmp_path / "mined-groups.png").exists()
    assert not (tmp_path / "decisions.csv").exists()


def test_a_decision_is_shown_as_its_groups_beside_the_mined_ones(fitted):
    method, train, test = fitted
    question = Question(test, "classify", Span(0, 16), test.segments[0], "=down", "across")
    [[predicted, true]] = method.explain_spans(train, [question])
    assert (predicted.title, true.title) == tuple(
        f"Groups that spoke for {label}" for label in ("across (predicted)", "=down (true)")
    )
    seen, mined = predicted.items[:2]
    assert "(s3, frame" in seen.caption
    assert mined.caption.startswith("to across")
    assert (seen.image == (255, 0, 0)).all(axis=2).any()
    assert (mined.image == (0, 160, 255)).all(axis=2).any()
    other = copy.copy(method)
    other.head = object()
    [[groups]] = other.explain_spans(train, [question])
    assert len(groups.items) == 4


def test_the_preview_needs_no_fitting_and_no_depth(fitted):
    test = fitted[2]
    for recording in (test.recording, replace(test.recording, depth=None)):
        frames = list(SuperpixelMining().preview(Shown(recording, test.features, ())))
        changed = (frames[8] != list(recording.colour())[8]).any(axis=2)
        assert len(frames) == 32
        assert changed[14:38, 38:62].mean() > 0.8
        assert not changed[60:100, :100].any()


def test_the_presets_differ_in_the_score_alone_and_share_their_features():
    paper, earlier = make_method("superpixel"), make_method("superpixel-discriminative")
    assert make_method(earlier, {"mining.score": "both"}) == paper != earlier
    assert paper.extraction_key() == earlier.extraction_key()
    assert paper.extraction_key() != make_method("superpixel", {"groups.max_frames": 99}).extraction_key()


def generated(random, subject):
    """400 frames, with an action in the middle 200 that only the groups' texture shows."""
    descriptors, starts = random_descriptors(random, 400), np.arange(400)
    inside = (starts >= 100) & (starts < 300)
    descriptors[:, 105:] = on_a_line(*(0.2 * inside + random.uniform(0, 0.3, 400)))[:, 105:]
    features = timed(descriptors, np.column_stack([starts, starts + 1]), 400)
    return Example(replace(features, fps=3.0), (Segment(100, 300, "act"),), subject)


def test_segmenting_with_the_weight_tuned_onto_what_tells_the_action():
    random, method = np.random.default_rng(0), make_method("superpixel", {"mining.groups_per_class": 10})
    method.fit(Training([generated(random, name) for name in "abc"], "segment"))
    (found,) = method.segment(generated(random, "d").features)
    assert method.window == 15
    assert method.encoding.vocabulary.weights[2] >= 0.4
    assert abs(found.start - 100) < 8 > abs(found.stop - 300)


@pytest.mark.parametrize("subjects", ["a", "abc"])
def test_the_decoder_is_learned_even_if_one_subject_alone_has_a_class(subjects):
    random = np.random.default_rng(0)
    method = make_method("superpixel", {"decoder": "viterbi", "weights": [0, 0, 1]})
    first, *others = [generated(random, name) for name in subjects]
    first = replace(first, segments=(Segment(0, 30, "Rare"), *first.segments))
    method.fit(Training([first, *others], "segment"))
    (found,) = [s for s in method.segment(generated(random, "d").features) if s.label == "act"]
    assert abs(found.start - 100) < 12 > abs(found.stop - 300)


def test_a_single_recording_is_enough_to_fit():
    random, method = np.random.default_rng(0), SuperpixelMining()
    method.fit(Training([generated(random, "a")], "segment"))
    assert method.classify(generated(random, "b").features, [Span(190, 205)])[0].label == "act"


def test_a_video_in_which_nothing_moves_has_no_groups_and_cannot_be_trained_on():
    still = Recording("still", 4, colour=Stream(lambda: iter([from_above()[0]] * 4)))
    features = described(SuperpixelMining(), still)
    assert features.arrays["descriptors"].shape == (0, 135)
    with pytest.raises(BenchError, match="no superpixel groups"):
        SuperpixelMining().fit(Training([Example(features, (Segment(0, 4, "rest"),), "a")]))


@pytest.mark.parametrize(
    "setting",
    [
        {"weights": [1, 2]},
        {"weights": [0, 0, 0]},
        {"top_n": 0},
        {"mining.neighbours": 0},
        {"groups.min_frames": 99},
    ],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(BenchError, match=next(iter(setting)).split(".")[-1]):
        make_method("superpixel", setting)
