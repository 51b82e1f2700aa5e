from collections import Counter

import pytest

from bench.methods.sec.learning import PAPER_THRESHOLD, learn_batch, learn_online
from bench.methods.sec.repairs.naming import estimate_threshold, with_variants

PUT, TAKE, STIR = ("NTTN", "NNTT"), ("NTTN", "TTNN"), ("NTTTN", "NNTNN")


def test_a_rare_row_is_dropped_and_a_frequent_one_is_weighted():
    steadied = (*STIR, "NTTTN")
    rare = learn_batch("a", {STIR: 3, steadied: 1})
    assert (rare.rows, rare.row_weights, rare.samples) == (STIR, (1, 1), 4)
    frequent = learn_batch("a", {STIR: 1, steadied: 3})
    assert sorted(frequent.rows) == sorted(steadied)
    assert sorted(frequent.row_weights) == [0.75, 1, 1]


def test_a_rare_column_is_dropped_and_a_frequent_one_is_weighted():
    flickering = ("NTTTTN", "NNTNTT")
    rare = learn_batch("a", {PUT: 3, flickering: 1})
    assert (rare.rows, rare.column_weights) == (PUT, (1, 1, 1, 1))
    frequent = learn_batch("a", {PUT: 1, flickering: 3})
    assert frequent.rows == flickering
    assert sorted(frequent.column_weights) == [0.75, 0.75, 1, 1, 1, 1]


def test_a_variant_needs_to_be_its_class_s_own():
    counts = {"a": Counter({PUT: 4, STIR: 1, TAKE: 1}), "b": Counter({TAKE: 4})}
    models = [model for label in counts for model in with_variants(label, counts, 0.1)]
    assert [(model.label, model.rows) for model in models] == [("a", PUT), ("a", STIR), ("b", TAKE)]


def test_online_learning_finds_the_classes_without_labels():
    models, taken = learn_online([PUT, TAKE, PUT[::-1], STIR, TAKE, STIR, PUT])
    assert taken == [0, 1, 0, 2, 1, 2, 0]
    assert [(model.rows, model.samples) for model in models] == [(PUT, 3), (TAKE, 2), (STIR, 2)]
    assert learn_online([PUT, TAKE, STIR], threshold=0)[1] == [0, 0, 0]


def test_the_threshold_lies_between_the_two_kinds_of_similarity():
    assert estimate_threshold([1, 0.9, 0.9, 0.4], [0.2, 0.5, 0.5, 0.6]) == pytest.approx(0.75)
    assert estimate_threshold([1, 1], []) == PAPER_THRESHOLD
