"""Worked cases. In a string, a letter is a frame and a dot is the background."""

from itertools import groupby

import pytest

from bench.core.errors import BenchError
from bench.core.segment import UNKNOWN, Segment
from bench.evaluation.scoring import confusion, mean_over_folds, per_class, score_fold, score_groups
from bench.protocols.protocol import Protocol


def spelt(frames):
    segments, start = [], 0
    for label, run in groupby(frames):
        segments.append(Segment(start, start := start + len(list(run)), label))
    return segments


def protocol(task="segment", **settings):
    return Protocol("test", task, (), **({"background": "."} | settings))


def score(*pairs, **settings):
    truth = {str(index): spelt(pair[0]) for index, pair in enumerate(pairs)}
    predicted = {str(index): spelt(pair[1]) for index, pair in enumerate(pairs)}
    lengths = {str(index): len(pair[0]) for index, pair in enumerate(pairs)}
    return score_fold(protocol(**settings), truth, predicted, lengths)


def score_segments(truth, predicted, n_frames=100, **settings):
    truth, predicted = ({"a": [Segment(*row) for row in side]} for side in (truth, predicted))
    return score_fold(protocol(**settings), truth, predicted, {"a": n_frames})


@pytest.mark.parametrize("convention", ["per-video", "pooled"])
@pytest.mark.parametrize("frames", ["AAB", "A", "...", ".A.A"])
def test_a_perfect_prediction_scores_100(frames, convention):
    scores = score((frames, frames), convention=convention, overlapping=True)
    assert scores.pop("false_positive_rate") == 0
    assert set(scores.values()) == {100}


def test_an_action_predicted_in_an_all_background_truth():
    scores = score(("....", ".AA."), overlapping=True, average_precision=True)
    assert (scores["accuracy"], scores["edit"], scores["f1_10"]) == (50, 0, 0)
    assert (scores["true_positive_rate"], scores["false_positive_rate"], scores["f_score"]) == (0, 100, 0)


def test_a_class_that_is_never_true_stays_out_of_the_class_means():
    scores = score(("AAABB", "AACBB"))
    assert scores["class_mean_accuracy"] == pytest.approx(100 * (2 / 3 + 1) / 2)
    assert scores["class_mean_precision"] == 100
    assert scores["class_mean_f"] == pytest.approx(100 * (4 / 5 + 1) / 2)


def test_the_last_frame_counts():
    assert score(("AAAAAAAAAAB", "AAAAAAAAAAA"))["accuracy"] == pytest.approx(100 * 10 / 11)
    assert score(("AAAAAAAAAAB", "AAAAAAAAAAA"))["f1_50"] == pytest.approx(100 * 2 / 3)


def test_equal_neighbours_stay_apart_when_the_background_is_dropped():
    assert score(("AA.AA", "AAAAA"))["edit"] == 50
    assert score(("AA.AA", "AAAAA"), drop_background=False)["edit"] == pytest.approx(100 / 3)


def test_a_true_segment_is_hit_once_and_the_threshold_is_inclusive():
    scores = score(("AAAA", "AA.A"))
    assert scores["f1_25"] == scores["f1_50"] == pytest.approx(100 * 2 / 3)


def test_the_conventions_weigh_videos_differently():
    pairs = ("A", "A"), ("ABAB", "CCCC")
    per_video, pooled = (score(*pairs, convention=name) for name in ("per-video", "pooled"))
    assert (per_video["accuracy"], per_video["f1_50"], per_video["edit"]) == (50, 50, 50)
    assert (pooled["accuracy"], pooled["f1_50"], pooled["edit"]) == pytest.approx((20, 100 * 2 / 7, 50))


def test_a_run_is_the_mean_of_its_folds():
    truth, predicted = {"a": spelt("A"), "b": spelt("BBB")}, {"a": spelt("A"), "b": spelt("AAA")}
    folds = score_groups(protocol(), truth, predicted, {"a": 1, "b": 3}, {"a": "first", "b": "second"})
    assert mean_over_folds(folds.values())["accuracy"] == 50


def test_merged_classes_count_as_one_only_where_they_should():
    scores = score(("AAB.C", "BBB.C"), merged={"B": "A"}, overlapping=True)
    assert (scores["accuracy"], scores["accuracy_merged"]) == (60, 100)
    assert score(("AA.C", "BB.C"), merged={"B": "A"}, overlapping=True)["true_positive_rate"] == 100
    assert "accuracy_merged" not in score(("A", "A"))


def test_a_frame_with_parallel_labels_scores_the_share_that_agrees():
    truth = [(0, 4, "A"), (2, 4, "B")]
    assert score_segments(truth, [(0, 4, "A")], 5)["accuracy"] == 100 * (2 + 2 / 2 + 1) / 5
    assert (
        score_segments(truth, [(0, 5, label) for label in "ABCD"], 5)["accuracy"] == 100 * (2 / 4 + 4 / 4) / 5
    )


def test_the_rates_of_table_2():
    """Its sequence 11: of three actions one is found, one is mistaken and one is Unknown."""
    truth = [(0, 10, "A"), (20, 30, "B"), (40, 50, "C")]
    scores = score_segments(truth, [(0, 10, "A"), (20, 30, "A"), (40, 50, UNKNOWN)], overlapping=True)
    assert scores["segmentation_accuracy"] == 100
    assert (scores["true_positive_rate"], scores["false_positive_rate"]) == pytest.approx((100 / 3, 100 / 3))
    assert (scores["precision"], scores["recall"], scores["f_score"]) == pytest.approx(
        (50 / 3, 100 / 3, 200 / 9)
    )


def test_unknown_is_a_hit_on_a_novel_action_and_a_known_label_is_not():
    assert score_segments([(0, 9, UNKNOWN)], [(0, 9, UNKNOWN)], overlapping=True)["true_positive_rate"] == 100
    assert score_segments([(0, 9, UNKNOWN)], [(0, 9, "A")], overlapping=True)["false_positive_rate"] == 100


def test_the_rates_are_means_over_sequences():
    assert score(("A", "A"), ("A.B.C", "....."), overlapping=True)["true_positive_rate"] == 50


CHAIN = [(start, start + 10, label) for start, label in zip(range(10, 90, 20), "ABC" + "A", strict=True)]


@pytest.mark.parametrize(
    "predicted",
    [
        [],
        [(0, 100, "A")],
        [(0, 100, UNKNOWN)],
        [(0, 100, label) for label in "ABC"],
        [(frame, frame + 1, "A") for frame in range(100)],
        [(start, start + 10, label) for start in range(0, 90, 2) for label in ("A", "B", "C", UNKNOWN)],
    ],
    ids=["nothing", "one action", "one unknown", "all labels", "every frame", "all windows"],
)
def test_no_trivial_predictor_scores_well(predicted):
    scores = score_segments(CHAIN, predicted, overlapping=True)
    assert scores["segmentation_accuracy"] <= 40
    assert scores["f_score"] <= 10
    assert scores["true_positive_rate"] == 0 or scores["false_positive_rate"] > 100


def test_classification_pairs_spans_whatever_their_order():
    truth = [(0, 2, "A"), (2, 9, "B"), (5, 7, "B")]
    scores = score_segments(truth, [(5, 7, "A"), (0, 2, "A"), (2, 9, "B")], task="classify")
    assert scores == pytest.approx(
        {"accuracy": 200 / 3, "class_mean_accuracy": 75, "class_mean_precision": 75, "class_mean_f": 200 / 3}
    )


def test_average_precision_follows_the_task():
    truth = [(0, 10, "A"), (10, 20, "."), (20, 30, "A")]
    detected = score_segments(truth, [(0, 8, "A", 0.9), (10, 20, ".", 1.0)], average_precision=True)
    assert detected["midpoint_average_precision"] == 50
    assert (
        score_segments(truth, truth, task="classify", average_precision=True)["mean_average_precision"] == 100
    )


def test_confusion_and_per_class_scores():
    arguments = protocol(), {"a": spelt("AAB.")}, {"a": spelt("ABBB"), "other": []}, {"a": 4}
    labels, counts = confusion(*arguments)
    assert (labels, counts.tolist()) == ([".", "A", "B"], [[0, 0, 1], [0, 1, 1], [0, 0, 1]])
    b = per_class(*arguments)["B"]
    assert (b.precision, b.recall, b.f_score, b.support) == pytest.approx((100 / 3, 100, 50, 1))
    labels, counts = confusion(protocol("classify"), {"a": spelt("AAB")}, {"a": spelt("BBA")}, {"a": 3})
    assert (labels, counts.tolist()) == (["A", "B"], [[0, 1], [1, 0]])


def test_nothing_to_score_gives_no_scores():
    assert score_fold(protocol(overlapping=True), {}, {}, {}) == {}
    assert score_segments([], [], task="classify", average_precision=True) == {}


def test_predictions_that_do_not_fit_are_refused():
    with pytest.raises(BenchError, match="no predictions for a"):
        score_fold(protocol(), {"a": []}, {}, {"a": 1})
    with pytest.raises(BenchError, match="outside the recording's 100 frames"):
        score_segments([], [(90, 101, "A")])
    with pytest.raises(BenchError, match="not the true ones"):
        score_segments([(0, 5, "A")], [(0, 6, "A")], task="classify")
