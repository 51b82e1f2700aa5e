import numpy as np
import pytest

from bench.core.segment import Span
from bench.methods.method import Example
from bench.methods.superpixel.mining import MiningSettings, Pool, mine, score_groups
from bench.methods.superpixel.pooling import Vocabulary
from bench.methods.superpixel.sampling import mining_subjects, sample_pool
from bench.methods.superpixel.similarity import weighted
from bench.methods.windows import LabelledSpans
from tests.methods.superpixel.worked import on_a_line, random_descriptors, timed

WEIGHTS = (0.5, 0.25, 0.25)
A, B = 0, 1


def pool_of(*subjects):
    """Each subject is a list of (position, class)."""
    rows = [(position, label, subject) for subject, own in enumerate(subjects) for position, label in own]
    positions, classes, owners = zip(*rows, strict=True)
    return Pool(on_a_line(*positions), np.array(classes), np.array(owners))


def scores_of(pool, neighbours):
    return score_groups(weighted(pool.descriptors, WEIGHTS), pool.classes, pool.subjects, neighbours)


# With M = 2, subject 0's first group selects A, A from subject 1 and B, B from subject 2.
# Its second selects A, B from both. Its third selects B, A from subject 1 and A, B from subject 2.
WORKED = pool_of(
    [(0.1, A), (0.6, A), (0.95, B)],
    [(0.08, A), (0.13, A), (0.58, A), (0.65, B)],
    [(0.09, B), (0.12, B), (0.57, B), (0.62, A)],
)


def test_worked_scores():
    scores = scores_of(WORKED, neighbours=2)
    assert scores.discriminability[:3].tolist() == [2 / 4, 2 / 4, 2 / 4]
    assert scores.representativeness[:3].tolist() == [1 / 2, 2 / 2, 2 / 2]
    # Subject 1's group at 0.08 selects A, A from subject 0 and B, B from subject 2; that at 0.09 only A.
    assert (scores.discriminability[3], scores.representativeness[3]) == (2 / 4, 1 / 2)
    assert (scores.discriminability[7], scores.representativeness[7]) == (0, 0)


@pytest.mark.parametrize(("score", "best"), [("discriminability", 0.1), ("both", 0.6)])
def test_representativeness_decides_between_equally_discriminative_groups(score, best):
    mined = mine(WORKED, WEIGHTS, MiningSettings(score=score, neighbours=2, groups_per_class=1))
    assert mined.classes.tolist() == [A, B]
    np.testing.assert_array_equal(mined.descriptors[:1], on_a_line(best))


def test_subjects_who_did_not_perform_the_action_are_not_asked():
    scores = scores_of(pool_of([(0.1, A)], [(0.2, A), (0.9, B)], [(0.1, B)]), neighbours=1)
    assert (scores.discriminability[0], scores.representativeness[0]) == (1, 1)


def test_scores_against_a_plain_statement():
    random = np.random.default_rng(1)
    pool = Pool(random_descriptors(random, 500), random.integers(4, size=500), random.integers(3, size=500))
    groups, scores = weighted(pool.descriptors, WEIGHTS), scores_of(pool, neighbours=5)
    for row in range(0, 500, 7):
        similarity = np.minimum(groups[row], groups).sum(axis=1).astype(int)
        others = [np.flatnonzero(pool.subjects == other) for other in {0, 1, 2} - {pool.subjects[row]}]
        nearest = np.array([own[np.argsort(-similarity[own])[:6]] for own in others])
        if (similarity[nearest[:, 4]] > similarity[nearest[:, 5]]).all():
            alike = pool.classes[nearest[:, :5]] == pool.classes[row]
            assert scores.discriminability[row] == alike.mean()
            assert scores.representativeness[row] == alike.any(axis=1).mean()
        assert scores.closest[row] == similarity[nearest].max()


def test_near_copies_do_not_fill_the_vocabulary():
    copies = [(0.1 + 0.001 * step, A) for step in range(20)]
    pool = pool_of([*copies, (0.5, A), (0.95, B)], [(0.2, A), (0.55, A), (0.9, B)])
    mined = mine(pool, WEIGHTS, MiningSettings(neighbours=1, groups_per_class=2))
    np.testing.assert_array_equal(mined.descriptors[mined.classes == A], on_a_line(0.1, 0.5))


def labelled(subject, *spans_and_classes, n_classes=2):
    features = timed(on_a_line(*np.arange(10) / 10), [(frame, frame + 1) for frame in range(10)], 10)
    spans, classes = zip(*spans_and_classes, strict=True)
    return LabelledSpans(
        Example(features, (), subject), list(spans), np.eye(n_classes, dtype=bool)[list(classes)]
    )


def test_a_group_is_a_candidate_of_the_class_whose_windows_hold_it_most():
    windows = labelled("s", (Span(0, 4), A), (Span(1, 5), A), (Span(3, 8), B))
    pool = sample_pool([windows], 100, np.random.default_rng(0))
    frames = np.rint(pool.descriptors[:, 0] / 6553.5).astype(int)
    assert sorted(frames[pool.classes == A]) == [0, 1, 2, 3, 4]
    assert sorted(frames[pool.classes == B]) == [4, 5, 6, 7]
    assert np.bincount(sample_pool([windows], 3, np.random.default_rng(0)).classes).tolist() == [3, 3]


def test_a_class_of_one_subject_is_shared_with_another():
    both, one = labelled("a", (Span(0, 4), A), (Span(4, 10), B)), labelled("b", (Span(0, 4), A))
    pool = sample_pool([both, one], 100, np.random.default_rng(0))
    assert np.bincount(pool.subjects[pool.classes == B]).tolist() == [3, 3]
    assert np.bincount(pool.subjects[pool.classes == A]).tolist() == [4, 4]


def test_pooled_similarities_stop_at_the_best_match_in_another_subject():
    mined = mine(pool_of([(0.1, A)], [(0.3, A)]), WEIGHTS, MiningSettings(groups_per_class=1))
    features = timed(on_a_line(0.1, 0.6), [(0, 1), (1, 2)], 2)
    (vector,) = Vocabulary(mined, WEIGHTS, top_n=2).pooled(features, [Span(0, 2)])
    np.testing.assert_allclose(vector, [0.8, 0.5], atol=1e-3)


def test_subjects_of_one_action_each_are_joined_into_panels_that_have_all_actions():
    complete = [labelled(name, (Span(0, 5), A), (Span(5, 9), B)) for name in "abca"]
    assert mining_subjects(complete).tolist() == [0, 1, 2, 0]
    panels = mining_subjects([labelled(f"s{n}", (Span(0, 9), n % 4), n_classes=4) for n in range(12)])
    assert sorted(zip(panels, np.arange(12) % 4, strict=True)) == [(p, c) for p in range(3) for c in range(4)]
