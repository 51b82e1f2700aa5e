import numpy as np
import pytest

from bench.methods.superpixel.similarity import Gallery, weighted
from bench.vision.groups.histograms import COLOUR, MOTION, TEXTURE, UNIT
from tests.methods.superpixel.worked import random_descriptors


@pytest.mark.parametrize(("n_rows", "n_columns"), [(0, 5), (1, 1), (100, 64), (7, 131)])
def test_similarity_is_equation_1(n_rows, n_columns):
    random, weights = np.random.default_rng(0), (0.5, 0.2, 0.3)
    rows, columns = random_descriptors(random, n_rows), random_descriptors(random, n_columns)
    least = np.minimum(rows[:, None], columns) / UNIT
    parts = zip(weights, (COLOUR, MOTION, TEXTURE), strict=True)
    expected = sum(weight * least[..., part].sum(axis=2) for weight, part in parts)
    found = Gallery(weighted(columns, weights)).similarity(weighted(rows, weights))
    np.testing.assert_allclose(found / UNIT, expected, atol=135 / UNIT)


def test_a_group_with_all_its_mass_in_one_bin_does_not_overflow():
    descriptor = np.zeros((1, 135), np.uint16)
    descriptor[0, [0, 75, 105]] = UNIT
    for weights in [(1.0, 0.0, 0.0), (0.2, 0.2, 0.6), (1 / 3, 1 / 3, 1 / 3)]:
        group = weighted(descriptor, weights)
        assert Gallery(group).similarity(group)[0, 0] >= UNIT - 3
