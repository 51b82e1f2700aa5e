from itertools import permutations

import numpy as np
import pytest

from bench.methods.sec.similarity import align_columns, derivative, row_scores, similarity

PUT, STIR = ("NTTN", "NNTT"), ("NTTTN", "NNTNN")


def random_chain(rng, rows, columns):
    return tuple("".join(rng.choice(list("NTA"), columns)) for _ in range(rows))


def test_worked_fractions():
    # Grasp and first touch agree in both rows, the release in one of two; the longer chain has four changes.
    assert similarity(PUT, STIR) == pytest.approx((1 + 1 + 1 / 2) / 4)
    # A missing row counts as unequal in every column.
    assert similarity(STIR, (*STIR, "NTTTN")) == pytest.approx(2 / 3)
    assert similarity(("NTN",), STIR) == pytest.approx((1 / 2 + 1 / 2) / 4)


def test_rows_score_their_best_sliding_match_over_the_longer():
    scores = row_scores(derivative(("NTTNTNA", "NNNNNNN")), derivative(("NTNA", "TTTT")))
    assert scores.tolist() == [[3 / 5, 0], [0, 1]]


def test_columns_keep_their_order():
    assert align_columns(np.array([[0, 1.0], [2, 0]])) == (2, ((1, 0),))


@pytest.mark.parametrize("shape", [(2, 5), (4, 9), (12, 60)])
def test_row_order_and_argument_order_do_not_matter(shape):
    rng = np.random.default_rng(0)
    first, second = random_chain(rng, *shape), random_chain(rng, shape[0] + 1, shape[1] - 1)
    shuffled = tuple(rng.permutation(first).tolist())
    assert similarity(first, shuffled) == 1
    assert similarity(first, second) == similarity(second, shuffled) < 1


def test_tied_rows_are_told_apart_by_their_columns():
    rows = tuple("N" * (1 + 2 * i) + "T" * 30 + "N" * (29 - 2 * i) for i in range(12))
    assert similarity(rows, rows[::-1]) == 1
    slower = tuple(row[0] * 3 + row for row in rows)
    assert similarity(rows, slower[::-1]) == pytest.approx(59 / 62)


def test_small_chains_get_the_best_of_all_ties():
    first, second = ("NTTNN", "NNTTN", "NTNNN"), ("NNTNN", "NTTTN", "NNNTN")
    a, b = derivative(first), derivative(second)
    totals = [align_columns((a[:, :, None] == b[order, None]).sum(0))[0] for order in permutations(range(3))]
    assert similarity(first, second) == pytest.approx(max(totals) / 12)


def test_empty_chains():
    assert (similarity((), ()), similarity((), PUT), similarity(("N",), PUT)) == (1, 0, 0)
