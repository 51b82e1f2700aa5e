import pytest

from bench.core.segment import Segment
from bench.metrics.ranking import classification_ap, midpoint_ap


def test_classification_ranks_by_class_scores():
    truth = [Segment(0, 1, label) for label in "ABA"]
    predicted = [Segment(0, 1, "A", class_scores={"A": a, "B": -a}) for a in (3.0, 2.0, 1.0)]
    assert classification_ap(truth, predicted) == pytest.approx({"A": 100 * (1 + 2 / 3) / 2, "B": 50})


def test_a_constant_prediction_scores_each_class_its_share_whatever_the_order():
    for labels in ("AAAB", "BAAA"):
        truth = [Segment(0, 1, label) for label in labels]
        assert classification_ap(truth, [Segment(0, 1, "A")] * 4) == {"A": 75, "B": 25}


def test_a_negative_score_still_ranks_above_a_class_that_was_not_chosen():
    truth = [Segment(0, 1, "A"), Segment(1, 2, "B")]
    assert classification_ap(truth, [Segment(0, 1, "A", -2.0), Segment(1, 2, "B", -1.0)]) == {
        "A": 100,
        "B": 100,
    }


def test_the_midpoint_rule():
    truth = {
        "a": [Segment(10, 20, "A"), Segment(40, 50, "A"), Segment(60, 70, "B")],
        "b": [Segment(0, 9, "A")],
    }
    predicted = {
        "a": [
            Segment(0, 30, "A", 0.9),  # far too long, but centred
            Segment(12, 14, "A", 0.8),  # that interval is taken
            Segment(48, 60, "A", 0.7),  # overlaps, with its centre outside
            Segment(49, 50, "A", 0.6),
            Segment(0, 9, "C", 1.0),
        ],
        "b": [Segment(60, 70, "B", 1.0)],  # right time, wrong recording
    }
    assert midpoint_ap(truth, predicted) == pytest.approx({"A": 100 * (1 + 2 / 4) / 3, "B": 0})
