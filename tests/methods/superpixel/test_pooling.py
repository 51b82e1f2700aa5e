import numpy as np

from bench.core.segment import Span
from bench.methods.superpixel.pooling import Timeline, max_n_pooled
from bench.methods.superpixel.similarity import Gallery, weighted
from bench.vision.groups.histograms import UNIT
from tests.methods.superpixel.worked import on_a_line, random_descriptors, timed

WEIGHTS = (0.5, 0.25, 0.25)


def pooled(features, spans, mined, top_n):
    gallery = Gallery(weighted(mined, WEIGHTS))
    return [
        row.reshape(top_n, -1) for row in max_n_pooled(Timeline(features), spans, gallery, WEIGHTS, top_n)
    ]


def test_worked_case():
    # The groups' middle frames are 12, 2, 6 and 30.
    features = timed(on_a_line(0.6, 0.1, 0.3, 1.0), [(10, 15), (0, 5), (4, 9), (28, 33)], 40)
    three, one, none = pooled(
        features, [Span(0, 13), Span(7, 30), Span(31, 40)], on_a_line(0.0, 1.0), top_n=2
    )
    np.testing.assert_allclose(three, [[0.9, 0.6], [0.7, 0.3]], atol=1e-3)
    np.testing.assert_allclose(one, [[0.4, 0.6], [0, 0]], atol=1e-3)
    assert not none.any()


def test_against_sorting_each_window():
    random = np.random.default_rng(0)
    groups, mined, starts = (
        random_descriptors(random, 900),
        random_descriptors(random, 70),
        random.permutation(900),
    )
    spans = [Span(0, 900), Span(250, 262), Span(256, 512), Span(890, 900)]
    similarity = np.minimum(weighted(groups, WEIGHTS)[:, None], weighted(mined, WEIGHTS)).sum(axis=2) / UNIT
    found = pooled(timed(groups, np.column_stack([starts, starts + 1]), 900), spans, mined, top_n=4)
    for span, vector in zip(spans, found, strict=True):
        inside = similarity[(span.start <= starts) & (starts < span.stop)]
        np.testing.assert_allclose(vector, np.sort(inside, axis=0)[:-5:-1], atol=1e-6)
