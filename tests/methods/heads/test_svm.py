import numpy as np
import pytest
from liblinear import liblinearutil

from bench.core.errors import BenchError
from bench.methods.heads.head import HeadTraining, LabelledVectors, inner_folds
from bench.methods.heads.svm import Svm, feature_map
from bench.methods.heads.svm_solver import Solver


def blobs(n=60, width=8, n_classes=3, spread=1.0):
    random = np.random.default_rng(0)
    labels = np.arange(n) % n_classes
    vectors = 3 * random.normal(size=(n_classes, width))[labels] + spread * random.normal(size=(n, width))
    return vectors.astype(np.float32), np.eye(n_classes, dtype=bool)[labels]


def train_svm(vectors, members, subjects, svm, held_out=False):
    samples = LabelledVectors(vectors, members, subjects)
    svm.fit(HeadTraining(lambda: samples, None, "classify", 0, held_out, None))
    return svm.planes, {subject: fold.scores for fold in svm.held_out for subject in fold.subjects}


def subjects_of(vectors, n_subjects=5):
    return [f"s{row * n_subjects // len(vectors)}" for row in range(len(vectors))]


def test_solver_on_a_subset_equals_liblinears_own_interface():
    vectors, members = blobs(spread=4)
    rows = np.arange(1, 60, 2)
    planes = Solver(vectors).train(rows, members[rows], 0.5)
    for plane, positive in zip(planes, members[rows].T, strict=True):
        signs = np.where(positive, 1, -1).tolist()
        weights, bias = liblinearutil.train(signs, vectors[rows].tolist(), "-s 2 -c 0.5 -B 1 -q").get_decfun()
        np.testing.assert_allclose(plane, [*weights, bias], atol=1e-9)


def test_chi2_map_approximates_the_kernel():
    histograms = np.random.default_rng(0).dirichlet(np.full(30, 0.7), 20).astype(np.float32)
    histograms[:, 0] = 0
    first, second = histograms[:, None, 1:], histograms[None, :, 1:]
    mapped = feature_map(histograms, "chi2")
    np.testing.assert_allclose(mapped @ mapped.T, (2 * first * second / (first + second)).sum(-1), rtol=0.12)
    np.testing.assert_array_equal(feature_map(-histograms, "chi2"), -mapped)


def test_working_in_the_span_of_wide_vectors_changes_nothing():
    vectors, members = blobs(spread=4)
    rotation = np.linalg.qr(np.random.default_rng(1).normal(size=(500, 8)))[0].T.astype(np.float32)
    settings, subjects = Svm(costs=(1.0,)), subjects_of(vectors)
    narrow, _ = train_svm(vectors.copy(), members, subjects, settings)
    wide, _ = train_svm(vectors @ rotation, members, subjects, settings)
    np.testing.assert_allclose(
        wide.margins(vectors @ rotation), narrow.margins(vectors), atol=0.08
    )  # LIBLINEAR stops at 1%.


def test_training_is_deterministic_and_free_of_units():
    vectors, members = blobs(spread=4)
    subjects = subjects_of(vectors)
    first, again, scaled = (train_svm(vectors * s, members, subjects, Svm())[0] for s in (1, 1, 1024))
    np.testing.assert_array_equal(first.weights, again.weights)
    np.testing.assert_allclose(scaled.margins(vectors * 1024), first.margins(vectors), atol=1e-4)


def test_the_cost_is_the_one_that_generalises():
    """A strong but useless axis hides a faint, telling one from heavily regularised SVMs."""
    random = np.random.default_rng(0)
    labels = (np.arange(120) % 4 == 0).astype(int)
    vectors = np.c_[random.normal(size=120), 0.1 * labels].astype(np.float32)
    svm, _ = train_svm(vectors.copy(), np.eye(2, dtype=bool)[labels], subjects_of(vectors), Svm())
    assert svm.cost >= 10
    np.testing.assert_array_equal(svm.margins(vectors).argmax(axis=1), labels)


def test_held_out_svms_never_saw_their_subject():
    """Each subject has a class of its own, which only an SVM that trained on it can predict."""
    vectors, members = blobs(spread=0.1)
    subjects = [f"s{label}" for label in members.argmax(axis=1)]
    svm, without = train_svm(vectors.copy(), members, subjects, Svm(), held_out=True)
    for label in range(3):
        assert svm.margins(vectors[label]).argmax() == label
        assert without[f"s{label}"](vectors[label])[label] < 0


def test_inner_folds_give_each_fold_every_class():
    subjects = ["a", "b", "c", "d"]
    folds = inner_folds(subjects, np.eye(2, dtype=bool)[[0, 0, 1, 1]], 2)
    assert [(len(fold & {"a", "b"}), len(fold & {"c", "d"})) for fold in folds] == [(1, 1), (1, 1)]


def test_one_subject_takes_the_middle_cost():
    vectors, members = blobs()
    settings = Svm(costs=(40.0, 10.0, 20.0))
    svm, without = train_svm(vectors.copy(), members, ["s"] * 60, settings, held_out=True)
    assert (svm.cost, without) == (20.0, {})
    np.testing.assert_array_equal(svm.margins(vectors).argmax(axis=1), members.argmax(axis=1))


def test_a_few_unrelated_rows_are_fitted_and_not_given_the_commonest_class():
    vectors, labels = np.eye(12, dtype=np.float32), np.repeat([0, 1, 2], [6, 3, 3])
    svm, _ = train_svm(vectors.copy(), np.eye(3, dtype=bool)[labels], list("abc" * 4), Svm())
    np.testing.assert_array_equal(svm.margins(vectors).argmax(axis=1), labels)


@pytest.mark.parametrize("width", [2, 50])
def test_identical_vectors_give_the_commonest_class(width):
    members = np.eye(2, dtype=bool)[[0, 1, 1, 1, 1, 1]]
    svm, _ = train_svm(np.zeros((6, width), np.float32), members, list("aabbcc"), Svm())
    assert svm.margins(np.zeros(width, np.float32)).argmax() == 1


@pytest.mark.parametrize("bad", [{"costs": ()}, {"costs": (0.0,)}, {"costs": (np.nan,)}, {"inner_folds": 1}])
def test_bad_settings_are_named(bad):
    with pytest.raises(BenchError, match=next(iter(bad))):
        Svm(**bad)
