import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier

from bench.methods.sec.enriched.centroids import Centroids
from bench.methods.sec.enriched.forest import Forest
from bench.methods.sec.enriched.samples import Samples, clearly_better, folds_of, with_direction_if_needed

LABELS = np.arange(30) % 2


def samples(telling_group):
    """Two classes that differ in one of two groups of cues."""
    groups = np.repeat(["hand: motion", "hand: direction"], 3)
    rows = np.random.default_rng(0).normal(size=(30, 6)) + 5 * np.outer(LABELS, groups == telling_group)
    return Samples(rows, groups, LABELS, 2, np.arange(30) % 3, np.ones(30, bool))


def test_the_arrays_vote_as_scikit_learns_trees_do():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(200, 5)).astype(np.float32), rng.choice([0, 2, 3], 200)
    theirs = (
        ExtraTreesClassifier(7, min_samples_leaf=3, random_state=1).fit(rows, labels).predict_proba(-rows)
    )
    ours = np.exp(Forest.grown(rows, labels, 4, 7, 3, seed=1).margins(-rows))
    assert (ours - ours[:, [1]])[:, [0, 2, 3]] == pytest.approx(theirs, abs=1e-6)


@pytest.mark.parametrize(("telling", "kept"), [("hand: motion", False), ("hand: direction", True)])
def test_direction_is_used_only_where_it_is_the_class(telling, kept):
    chosen, margins = with_direction_if_needed(samples(telling), lambda part: Centroids.learned(part).margins)
    assert np.isfinite(chosen.rows[:, 3:]).all() == kept
    assert chosen.hits(margins).all()


def test_one_wild_or_missing_cue_does_not_decide():
    centroids = Centroids.learned(samples("hand: motion"))
    rows = np.array([[1000, 0, 0, 0, 0, 0], [np.nan, 5, np.nan, 0, 0, 0]])
    assert centroids.margins(rows).argmax(axis=1).tolist() == [0, 1]


def test_familiarity_falls_with_the_distance_from_the_class():
    centroids = Centroids.calibrated(samples("hand: motion"), np.ones(30, bool))
    distances = centroids.distances(np.outer([0, -1.3, -9], [1, 1, 1, 0, 0, 0]), 0)
    near, far, strange = map(centroids.familiarity, distances)
    assert 1 == near > far > 0.01 > strange


def test_a_few_wins_are_not_clear():
    hits = np.ones(20, bool)
    assert [clearly_better(hits, np.arange(20) >= wins) for wins in (0, 3, 4)] == [False, False, True]


def test_inner_folds_keep_subjects_whole_or_else_recordings():
    recordings, labels = [0, 0, 1, 1, 2, 2], ["a", "b"] * 3
    by_subject = folds_of(["x"] * 4 + ["y"] * 2, recordings, labels, 3)
    assert len(set(by_subject[:4])) == 1 < len(set(by_subject))
    by_recording = folds_of(["x"] * 6, recordings, labels, 3)
    assert by_recording[::2].tolist() == by_recording[1::2].tolist()
    assert len(set(by_recording)) == 3
