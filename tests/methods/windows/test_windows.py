"""The shared window classifier, through the simplest method that is built on it."""

import io
from dataclasses import replace

import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.core.recording import Recording, Stream
from bench.core.segment import Segment, Span
from bench.methods.features_svm import FeaturesSvm
from bench.methods.method import Example, Features, Training
from bench.methods.windows.spans import frame_classes

CLASSES = ("Idle", "cut", "pour", "stir")
ACTIONS = [
    Segment(20, 60, "cut"),
    Segment(80, 120, "pour"),
    Segment(120, 170, "stir"),
    Segment(190, 220, "cut"),
]


def example(segments, n_frames=240, seed=0, noise=0.3):
    values = noise * np.random.default_rng(seed).normal(size=(n_frames, len(CLASSES)))
    for segment in segments:
        values[
            segment.start : segment.stop, CLASSES.index(segment.label) if segment.label in CLASSES else 0
        ] += 1
    return Example(Features({"values": values.astype(np.float32)}, n_frames), tuple(segments), f"s{seed}")


def fitted(examples, task="segment", **settings):
    method = FeaturesSvm(**settings)
    method.fit(Training(examples, task))
    return method


def takes(segments=ACTIONS, **options):
    return [example(segments, seed=seed, **options) for seed in range(1, 5)]


def accuracy(truth, predicted, n_frames=240):
    return np.equal(
        *(
            frame_classes(Example(Features({}, n_frames), side, ""), CLASSES, "Idle")
            for side in (truth, predicted)
        )
    ).mean()


def test_spans_come_back_in_the_order_given_with_every_class_scored():
    spans = [Span(120, 170), Span(20, 60), Span(85, 110), Span(20, 60), Span(190, 999)]
    predicted = fitted(takes(), "classify").classify(example(ACTIONS).features, spans)
    assert [segment.span for segment in predicted] == spans
    assert [segment.label for segment in predicted] == ["stir", "cut", "pour", "cut", "cut"]
    for segment in predicted:
        assert set(segment.class_scores) == {"cut", "pour", "stir"}
        assert segment.score == segment.class_scores[segment.label] == max(segment.class_scores.values())


@pytest.mark.parametrize("stride", [1, 7])
def test_untrimmed_recordings_are_segmented_and_background_is_left_uncovered(stride):
    predicted = fitted(takes(), stride_frames=stride).segment(example(ACTIONS).features)
    assert [segment.label for segment in predicted] == ["cut", "pour", "stir", "cut"]
    assert accuracy(ACTIONS, predicted) > 0.9


def test_each_frame_has_the_margins_of_the_window_centred_on_it():
    method, features = fitted(takes(), window_frames=9), example(ACTIONS).features
    margins = method.frame_scores(features)
    for frame, window in ((0, Span(0, 5)), (61, Span(57, 66)), (239, Span(235, 240))):
        scores = method.classify(features, [window])[0].class_scores
        np.testing.assert_allclose(margins[frame], list(scores.values()), atol=1e-5)


@pytest.mark.parametrize("task", ["classify", "segment"])
@pytest.mark.parametrize("decoder", ["none", "viterbi"])
def test_trimmed_clips_train_a_segmenter(task, decoder):
    clips = [example([Segment(0, 40, label)], 40, seed) for seed, label in enumerate(CLASSES[1:] * 3)]
    truth = [Segment(0, 50, "stir"), Segment(50, 90, "cut"), Segment(90, 130, "pour")]
    predicted = fitted(clips, task, decoder=decoder).segment(example(truth, 130, 99).features)
    assert accuracy(truth, predicted, 130) > 0.9


def test_parallel_actions_train_both_their_classes():
    actions = [Segment(0, 120, "cut"), Segment(60, 180, "pour")]
    method = fitted(takes(actions), window_frames=11, decoder="viterbi")
    scores = method.classify(example(actions).features, [Span(70, 110)])[0].class_scores
    assert min(scores["cut"], scores["pour"]) > 0 > scores["Idle"]


def test_unknown_actions_are_neither_a_class_nor_background():
    examples = takes([Segment(0, 100, "cut"), Segment(140, 240, "pour")])
    assert "Idle" in fitted(examples).classes
    examples = [replace(each, unknown=(Span(100, 140),)) for each in examples]
    assert fitted(examples, decoder="viterbi").classes == ("cut", "pour")


def test_the_decoder_removes_flicker_without_losing_accuracy():
    test = example(ACTIONS, noise=1.0).features
    plain, decoded = (
        fitted(takes(noise=1.0), window_frames=5, decoder=decoder).segment(test)
        for decoder in ("none", "viterbi")
    )
    assert len(decoded) == len(ACTIONS) < len(plain) / 3
    assert accuracy(ACTIONS, decoded) > accuracy(ACTIONS, plain)


@pytest.mark.parametrize("task", ["classify", "segment"])
def test_one_clip_of_one_class(task):
    method = fitted([example([Segment(0, 30, "cut")], 30)], task, decoder="viterbi")
    assert [(s.span, s.label) for s in method.segment(example(ACTIONS).features)] == [((0, 240), "cut")]


def test_training_windows_are_bounded_and_an_action_of_one_frame_is_among_them():
    training = Training(takes([*ACTIONS[:2], Segment(201, 202, "stir")]), "segment")
    method = fitted(training.examples, window_frames=101)
    members = np.concatenate([labelled.members for labelled in method.training_spans(training, 22)])
    assert members.sum(axis=0).tolist() == [6, 6, 6, 4]


@pytest.mark.parametrize("decoder", ["none", "viterbi"])
def test_a_restored_model_predicts_the_same(decoder):
    method, restored, file = fitted(takes(), decoder=decoder), FeaturesSvm(decoder=decoder), io.BytesIO()
    np.savez(file, **method.state())
    file.seek(0)
    restored.restore(dict(np.load(file, allow_pickle=False)))
    assert restored.segment(example(ACTIONS).features) == method.segment(example(ACTIONS).features)


def test_inner_folds_keep_each_subjects_recordings_together():
    """Each subject alone does one action, twice. An SVM that saw one take would know the other."""
    examples = [
        replace(example([Segment(0, 40, label)], 40, seed, noise=0.01), subject=label)
        for seed, label in enumerate(CLASSES[1:] * 2)
    ]
    method = fitted(examples, "classify", decoder="viterbi")
    assert len(method.head.held_out) == 3
    for own in examples:
        column = method.classes.index(own.subject)
        margins = [
            method.frame_scores(own.features, fold.scores)[20, column] for fold in method.head.held_out
        ]
        assert sorted(np.sign(margins)) == [-1, 1, 1]
        assert method.head.held_out[np.argmin(margins)].subjects == {own.subject}


def test_mistakes_are_named():
    method, features = fitted(takes()), example(ACTIONS).features
    with pytest.raises(BenchError, match="from 300 to 310 holds none of the recording's 240"):
        method.classify(features, [Span(300, 310)])
    with pytest.raises(BenchError, match="trained on 4 features a frame, but this recording has 3"):
        method.segment(replace(features, arrays={"values": np.zeros((240, 3), np.float32)}))
    with pytest.raises(BenchError, match="no labelled action"):
        fitted(takes([]))
    with pytest.raises(BenchError, match=r"stride_frames cannot be 0.* 1"):
        FeaturesSvm(stride_frames=0)
    broken = Recording("take", 3, features=Stream(lambda: np.array([[0], [np.nan], [0]], np.float32)))
    with pytest.raises(BenchError, match="take: the features of frame 1"):
        list(method.extract(broken))
