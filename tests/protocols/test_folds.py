import pytest

from bench.core.errors import BenchError
from bench.protocols.folds import grouped_folds
from bench.protocols.protocol import Protocol, check_protocol

SUBJECTS = {f"{subject}-{take}": str(subject) for subject in range(10) for take in range(2)}


def test_each_recording_is_tested_once_and_no_subject_is_split():
    folds = grouped_folds(SUBJECTS, 5, seed=0)
    check_protocol(Protocol("p", "classify", folds), SUBJECTS)
    assert sorted(name for fold in folds for name in fold.test) == sorted(SUBJECTS)
    assert [(len(fold.train), len(fold.test)) for fold in folds] == [(16, 4)] * 5


def test_folds_follow_the_seed_and_not_the_order_of_the_input():
    assert grouped_folds(dict(reversed(SUBJECTS.items())), 5, 0) == grouped_folds(SUBJECTS, 5, 0)
    assert grouped_folds(SUBJECTS, 5, 1) != grouped_folds(SUBJECTS, 5, 0)


@pytest.mark.parametrize("seed", range(5))
def test_classes_are_spread_over_the_folds(seed):
    labels = {name: "even" if int(subject) % 2 == 0 else ["odd"] for name, subject in SUBJECTS.items()}
    for fold in grouped_folds(SUBJECTS, 5, seed, labels):
        assert {int(SUBJECTS[name]) % 2 for name in fold.test} == {0, 1}


def test_few_subjects():
    assert len(grouped_folds({"a": "1", "b": "2"}, 5, 0)) == 2
    with pytest.raises(BenchError, match="at least 2 subjects"):
        grouped_folds({"a": "1", "b": "1"}, 5, 0)
