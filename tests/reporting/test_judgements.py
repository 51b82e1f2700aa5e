from dataclasses import replace

import numpy as np
import pytest

from bench.core.segment import Segment
from bench.metrics.evaluation_set import EvaluationSet
from bench.protocols.protocol import Protocol
from bench.reporting.explanations.judgements import judged

SEGMENT = Protocol("p", "segment", (), merged={"chop": "cut"})
CUT = [(10, 30, "cut")]


def findings(truth, predicted, protocol=SEGMENT):
    sides = (
        [row if isinstance(row, Segment) else Segment(*row) for row in side] for side in (truth, predicted)
    )
    return [(j.finding, j.true_label, j.predicted_label) for j in judged(protocol, "take", *sides)]


@pytest.mark.parametrize(
    ("predicted", "expected"),
    [
        ([(10, 20, "cut")], [("right", "cut", "cut")]),
        ([(10, 19, "cut")], [("wrong timing", "cut", "cut")]),
        ([(0, 90, "cut")], [("wrong timing", "cut", "cut")]),
        ([(10, 17, "cut"), (17, 24, "cut")], [("right", "cut", "cut")]),
        ([(12, 28, "stir")], [("wrong label", "cut", "stir")]),
        ([(12, 28, "chop")], [("merged classes", "cut", "chop")]),
        ([(10, 30, "Unknown")], [("wrong label", "cut", "Unknown")]),
        ([(0, 90, "Idle")], [("missed", "cut", "Idle")]),
        ([(28, 60, "stir")], [("missed", "cut", "Idle"), ("extra", "Idle", "stir")]),
        ([(10, 26, "cut"), (26, 30, "stir")], [("right", "cut", "cut"), ("extra", "cut", "stir")]),
    ],
)
def test_what_can_become_of_one_action(predicted, expected):
    assert findings(CUT, predicted) == expected


def test_a_parallel_action_is_missed_and_not_confused_with_its_partner():
    assert findings([*CUT, (10, 30, "hold")], CUT) == [("right", "cut", "cut"), ("missed", "hold", "Idle")]
    assert findings([*CUT, (10, 30, "hold")], [*CUT, (10, 30, "stir")])[1] == ("wrong label", "hold", "stir")


def test_each_hand_is_judged_apart_if_the_truth_labels_it_so():
    truth = [Segment(0, 9, "cut", hand="left"), Segment(0, 9, "hold", hand="right")]
    swapped = [replace(truth[0], hand="right"), replace(truth[1], hand="left")]
    assert {finding for finding, *_ in findings(truth, swapped)} == {"right"}
    by_hand = replace(SEGMENT, hands=("left", "right"))
    assert findings(truth, swapped, by_hand) == [
        ("wrong label", "cut", "hold"),
        ("wrong label", "hold", "cut"),
    ]
    assert findings(truth, [(0, 9, "cut")], by_hand) == [
        ("right", "cut", "cut"),
        ("wrong label", "hold", "cut"),
    ]


def test_given_spans_are_wrong_if_their_label_is():
    truth, predicted = [(9, 12, "stir"), (0, 5, "Idle")], [(0, 5, "cut"), (9, 12, "stir")]
    assert findings(truth, predicted, replace(SEGMENT, task="classify")) == [
        ("wrong label", "Idle", "cut"),
        ("right", "stir", "stir"),
    ]


def test_the_right_actions_are_the_hits_of_f1_at_50():
    rng = np.random.default_rng(0)

    def labelling():
        rows = zip(
            rng.integers(0, 180, 9), rng.integers(1, 20, 9), rng.choice(["a", "b", "Idle"], 9), strict=True
        )
        return [Segment(int(start), int(start + length), str(label)) for start, length, label in rows]

    total = 0
    for _ in range(200):
        truth, predicted = labelling(), labelling()
        scored = EvaluationSet(SEGMENT, {"take": truth}, {"take": predicted}, {"take": 200})
        found = [finding for finding, *_ in findings(truth, predicted)]
        assert found.count("right") == scored.segment_hits[0][-1]
        assert len(found) - found.count("extra") == len(scored.segment_runs[0][0].code)
        total += found.count("right")
    assert total > 50
