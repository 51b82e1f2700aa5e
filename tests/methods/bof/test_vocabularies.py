import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import softmax
from scipy.stats import norm

from bench.methods.bof.vocabulary import fit_fisher, fit_words

CENTRES = np.array([[0, 0, 0, 0], [8, 0, 0, 0], [0, 8, 0, 0]])


def clusters(n=1500, spread=1.0, seed=0):
    random = np.random.default_rng(seed)
    labels = random.choice(3, n, p=[0.5, 0.3, 0.2])
    return (CENTRES[labels] + spread * random.normal(size=(n, 4))).astype(np.float32)


def vector(vocabulary, descriptors, repeats=1):
    sums, out = np.zeros((2, vocabulary.size), np.float32)
    vocabulary.add(descriptors, sums, np.full(len(descriptors), repeats, np.float32))
    vocabulary.normalise(sums.astype(np.float64), out)
    return out


def test_the_bag_is_the_share_of_each_nearest_word():
    words, descriptors = fit_words(clusters(), 20, 0), clusters(seed=1)
    nearest = cdist(descriptors, words.centres).argmin(axis=1)
    np.testing.assert_allclose(
        vector(words, descriptors), np.bincount(nearest, minlength=20) / 1500, atol=1e-7
    )


def test_the_fisher_vector_follows_its_definition():
    fisher, descriptors = fit_fisher(clusters(spread=3), 5, 0.5, 0), clusters(700, spread=2, seed=1)
    points = ((descriptors - fisher.centre) @ fisher.projection)[:, None].astype(float)
    log_joint = np.log(fisher.weights) + norm.logpdf(points, fisher.means, fisher.deviations).sum(axis=2)
    posteriors, z = softmax(log_joint, axis=1)[..., None], (points - fisher.means) / fisher.deviations
    by_mean = (posteriors * z).mean(axis=0) / np.sqrt(fisher.weights[:, None])
    by_deviation = (posteriors * (z**2 - 1)).mean(axis=0) / np.sqrt(2 * fisher.weights[:, None])
    gradient = np.stack([by_mean, by_deviation], axis=1).ravel()
    rooted = np.sign(gradient) * np.sqrt(np.abs(gradient))
    assert fisher.size == 5 * 2 * 2
    np.testing.assert_allclose(vector(fisher, descriptors), rooted / np.linalg.norm(rooted), atol=3e-3)


def test_em_finds_the_mixture_that_made_the_data():
    fisher = fit_fisher(clusters(4000), 3, 1.0, 1)
    order = np.argsort(-fisher.weights)
    means = fisher.means @ np.linalg.inv(fisher.projection) + fisher.centre
    np.testing.assert_allclose(fisher.weights[order], [0.5, 0.3, 0.2], atol=0.03)
    np.testing.assert_allclose(means[order], CENTRES, atol=0.15)
    np.testing.assert_allclose(fisher.deviations / np.linalg.norm(fisher.projection, axis=0), 1, atol=0.1)


@pytest.mark.parametrize("fit", [lambda x: fit_words(x, 400, 0), lambda x: fit_fisher(x, 256, 0.5, 0)])
@pytest.mark.parametrize("sample", [clusters(0), clusters(1), clusters(50), np.ones((90, 4), np.float32)])
def test_scarce_or_repeated_descriptors_still_give_unit_vectors(fit, sample):
    vocabulary = fit(sample)
    assert 0 < np.linalg.norm(vector(vocabulary, clusters(30, seed=1))) <= 1.0001
    assert not vector(vocabulary, clusters(0)).any()


def test_a_descriptor_counts_as_often_as_it_is_repeated():
    points, repeats = clusters(90), np.arange(90) % 3 + 1
    for vocabulary in (fit_words(clusters(), 3, 0), fit_fisher(clusters(), 3, 0.5, 0)):
        expected = vector(vocabulary, np.repeat(points, repeats, axis=0))
        np.testing.assert_allclose(vector(vocabulary, points, repeats), expected, atol=1e-4)
