"""The metrics against frame-by-frame statements of them, and against scikit-learn."""

from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from bench.core.segment import Segment, Span
from bench.evaluation.scoring import confusion, score_fold
from bench.metrics.actions import count_actions
from bench.metrics.boundaries import manipulation_blocks, segmentation_accuracy
from bench.metrics.segmental import levenshtein
from bench.protocols.protocol import Protocol

N = 16
quick = settings(max_examples=80, deadline=None, derandomize=True, database=None)
frames = st.lists(st.sampled_from("AAB."), min_size=N, max_size=N)
spans = st.lists(st.integers(0, N), min_size=2, max_size=2, unique=True).map(lambda ends: Span(*sorted(ends)))
segments = st.lists(st.builds(lambda s, label: Segment(*s, label), spans, st.sampled_from("ABC")), max_size=6)
PLAIN = Protocol("test", "segment", (), background=".")
PARALLEL = Protocol("test", "segment", (), background=".", overlapping=True)


def one_per_frame(labels):
    return [Segment(frame, frame + 1, label) for frame, label in enumerate(labels)]


def score(protocol, truth, predicted, n_frames=N):
    return score_fold(protocol, {"a": truth}, {"a": predicted}, {"a": n_frames})


def plain_runs(labels):
    runs = [(label, {frame for frame, _ in run}) for label, run in groupby(enumerate(labels), lambda x: x[1])]
    return [run for run in runs if run[0] != "."]


def plain_distance(first, second):
    table = np.add.outer(range(len(first) + 1), range(len(second) + 1))
    for i, a in enumerate(first):
        for j, b in enumerate(second):
            table[i + 1, j + 1] = min(table[i, j + 1] + 1, table[i + 1, j] + 1, table[i, j] + (a != b))
    return table[-1, -1]


def plain_f1(truth, predicted, least):
    taken = set()
    for label, held in predicted:
        ious = [len(held & true) / len(held | true) * (label == name) for name, true in truth]
        if ious and max(ious) >= least:
            taken.add(ious.index(max(ious)))
    return 200 * len(taken) / (len(truth) + len(predicted)) if truth or predicted else 100


def best_pairing(weights):
    return weights[linear_sum_assignment(weights, maximize=True)].sum()


@quick
@given(st.lists(st.integers(0, 2), max_size=9), st.lists(st.integers(0, 2), max_size=9))
def test_levenshtein_equals_the_textbook_table(first, second):
    assert levenshtein(np.array(first), np.array(second)) == plain_distance(first, second)


@quick
@given(frames, frames)
def test_edit_and_f1_equal_their_plain_statements(truth, predicted):
    scores = score(PLAIN, one_per_frame(truth), one_per_frame(predicted))
    true, guessed = plain_runs(truth), plain_runs(predicted)
    distance = plain_distance([run[0] for run in true], [run[0] for run in guessed])
    assert scores["edit"] == pytest.approx(100 - 100 * distance / max(len(true), len(guessed), 1))
    for least in (10, 25, 50):
        assert scores[f"f1_{least}"] == pytest.approx(plain_f1(true, guessed, least / 100))


@settings(quick, max_examples=30)
@given(frames, frames)
@pytest.mark.filterwarnings("ignore:A single label")
def test_frame_scores_equal_scikit_learns(truth, predicted):
    scores = score(PLAIN, one_per_frame(truth), one_per_frame(predicted))
    expected = precision_recall_fscore_support(
        truth, predicted, labels=sorted(set(truth)), average="macro", zero_division=0
    )
    ours = [scores[name] / 100 for name in ("class_mean_precision", "class_mean_accuracy", "class_mean_f")]
    assert ours == pytest.approx(expected[:3])
    labels, counts = confusion(PLAIN, {"a": one_per_frame(truth)}, {"a": one_per_frame(predicted)}, {"a": N})
    assert counts.tolist() == confusion_matrix(truth, predicted, labels=labels).tolist()


@quick
@given(segments, segments)
def test_accuracy_and_confusion_of_parallel_labels(truth, predicted):
    true, guessed = (
        [{s.label for s in side if s.start <= frame < s.stop} or {"."} for frame in range(N)]
        for side in (truth, predicted)
    )
    expected = 100 * np.mean([len(a & b) / len(a | b) for a, b in zip(true, guessed, strict=True)])
    assert score(PLAIN, truth, predicted)["accuracy"] == pytest.approx(expected)
    labels, counts = confusion(PLAIN, {"a": truth}, {"a": predicted}, {"a": N})
    assert counts.sum(axis=1).tolist() == [sum(label in held for held in true) for label in labels]


@quick
@given(segments, segments)
def test_scores_are_bounded_and_ignore_order_and_frame_rate(truth, predicted):
    scores = score(PARALLEL, truth, predicted)
    assert all(0 <= value <= 100 for name, value in scores.items() if name != "false_positive_rate")
    assert scores["f1_10"] >= scores["f1_25"] >= scores["f1_50"]
    assert score(PARALLEL, truth[::-1], predicted[::-1]) == scores
    slow = ([Segment(3 * s.start, 3 * s.stop, s.label) for s in side] for side in (truth, predicted))
    slowed = score(PARALLEL, *slow, 3 * N)
    del scores["segmentation_accuracy"], slowed["segmentation_accuracy"]  # its middles are whole frames
    assert slowed == pytest.approx(scores)


@quick
@given(segments)
def test_the_truth_scores_100_against_itself(truth):
    scores = score(PARALLEL, truth, truth)
    assert scores.pop("false_positive_rate") == 0
    assert set(scores.values()) == {100}


@quick
@given(st.lists(spans, max_size=6), st.lists(spans, max_size=6))
def test_actions_are_paired_as_well_as_they_can_be(truth, predicted):
    close = [[3 * a.overlap(b) > a.length + b.length for b in predicted] for a in truth]
    counts = count_actions(*([Segment(*span, "A") for span in side] for side in (truth, predicted)))
    assert counts.hits.total() == best_pairing(np.reshape(close, (len(truth), len(predicted))))


@quick
@given(st.lists(spans, max_size=5), st.lists(spans, max_size=5))
def test_segmentation_accuracy_is_the_best_pairing_of_pieces(truth, predicted):
    def pieces(actions):
        blocks = [set(range(*block)) for block in manipulation_blocks(actions)]
        busy = {frame for action in actions for frame in range(*action)}
        assert all(blocks)
        assert sorted(frame for block in blocks for frame in block) == sorted(busy)
        gaps = [set(run) for is_busy, run in groupby(range(N), busy.__contains__) if not is_busy]
        return [("busy", block) for block in blocks] + [("idle", gap) for gap in gaps]

    shared = [[len(a & b) * (kind == other) for other, b in pieces(predicted)] for kind, a in pieces(truth)]
    assert segmentation_accuracy(truth, predicted, N) == 100 * best_pairing(np.array(shared)) / N
