from dataclasses import replace
from itertools import groupby, product

import numpy as np
import pytest

from bench.core.segment import constant_spans
from bench.methods.heads.decoding import best_path, calibrate, learn_decoder


def path_score(path, emissions, first, transitions, durations, tail):
    score, before = emissions[np.arange(len(path)), path].sum(), None
    for label, steps in groupby(path):
        length, longest = len(list(steps)), durations.shape[1]
        score += first[label] if before is None else transitions[before, label]
        score += durations[label, min(length, longest) - 1] + max(length - longest, 0) * tail[label]
        before = label
    return score


@pytest.mark.parametrize("seed", range(8))
def test_the_path_is_the_best_of_all_labellings(seed):
    random = np.random.default_rng(seed)
    model = [random.normal(size=shape) for shape in ((6, 3), 3, (3, 3), (3, 2), 3)]
    best = max(product(range(3), repeat=6), key=lambda path: path_score(list(path), *model))
    assert best_path(*model).tolist() == list(best)


def test_calibration_recovers_the_gain_that_made_the_labels():
    random = np.random.default_rng(0)
    margins = random.normal(size=(8000, 3)).astype(np.float32)
    truth = (1.5 * margins + random.gumbel(size=margins.shape)).argmax(axis=1)
    assert calibrate([(truth, margins)]) == pytest.approx(1.5, abs=0.1)


def noisy(truth, seed):
    noise = np.random.default_rng(seed).normal(size=(len(truth), 3))
    return (np.eye(3)[truth] + 0.8 * noise).astype(np.float32)


@pytest.fixture(scope="module")
def decoder():
    truth = np.repeat([0, 1, 2] * 6, [100, 60, 140] * 6)
    return learn_decoder([truth] * 3, [(truth, noisy(truth, 0))], 3)


def test_flicker_is_decoded_into_the_true_segments(decoder):
    truth = np.repeat([0, 1, 2, 0], [90, 70, 131, 110])
    margins = noisy(truth, 1)
    path = decoder.decode(margins)
    assert len(constant_spans(margins.argmax(axis=1))) > 100
    assert [path[run.start] for run in constant_spans(path)] == [0, 1, 2, 0]
    assert (path == truth).mean() > 0.95


def test_durations_place_a_boundary_where_the_evidence_is_silent(decoder):
    margins = 3 * np.eye(3, dtype=np.float32)[np.repeat([0, 1, 2], [100, 60, 140])]
    margins[100:300] = -3, 0, 0
    assert [run.length for run in constant_spans(decoder.decode(margins))] == pytest.approx(
        [100, 60, 140], abs=6
    )


def test_clear_evidence_beats_an_unseen_order_and_length(decoder):
    truth = np.repeat([2, 1, 0], [140, 5000, 100])
    assert len(constant_spans(decoder.decode(2 * np.eye(3, dtype=np.float32)[truth]))) == 3


def test_a_single_frame(decoder):
    assert len(decoder.decode(np.zeros((1, 3), np.float32))) == 1


def test_an_order_that_other_folds_lack_gives_the_margins_more_weight():
    truth = [np.repeat(order * 4, 40) for order in ([0, 1, 2], [0, 2, 1])]
    held_out = [(frames, noisy(frames, seed)) for seed, frames in enumerate(truth)]
    assert (
        learn_decoder(truth, held_out, 3, folds=[0, 1]).evidence > learn_decoder(truth, held_out, 3).evidence
    )


def test_weak_scores_that_lean_to_the_commonest_class_are_not_decoded_into_it():
    truth = np.repeat([0, 1, 0, 2, 0, 3, 0, 4] * 2, [30, 40] * 8)

    def weak(seed):
        noise = np.random.default_rng(seed).normal(size=(len(truth) // 10, 5)).repeat(10, axis=0)
        return (0.1 * (np.eye(5)[truth] + 0.6 * noise) + [0.2, 0, 0, 0, 0]).astype(np.float32)

    decoder = learn_decoder([truth] * 2, [(truth, weak(seed)) for seed in range(2)], 5)
    assert (weak(2).argmax(axis=1) == truth).mean() < 0.5
    assert (decoder.decode(weak(2)) == truth).mean() > 0.6


def test_the_correction_for_weak_scores_is_a_bias_on_the_margins_and_a_credit_for_each_segment(decoder):
    log_shares, truth = np.log([0.7, 0.2, 0.1]), np.repeat([0, 1, 2, 0], [90, 700, 130, 120])
    margins = noisy(truth, 2) / 8
    credited = replace(decoder, transitions=decoder.transitions + 3)
    expected = credited.decode(margins - 0.5 * log_shares / decoder.gain)
    assert decoder.for_weak_scores(log_shares).decode(margins).tolist() == expected.tolist()
