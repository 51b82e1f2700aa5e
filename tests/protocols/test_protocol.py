from dataclasses import replace

import pytest

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.protocols.protocol import Fold, Protocol, check_protocol, protocol_hash, relabelled

BASE = Protocol("p", "segment", (Fold("1", ("a", "b"), ("c",)),))


@pytest.mark.parametrize(
    "change",
    [
        {"task": "classify"},
        {"folds": (Fold("1", ("a", "c"), ("b",)),)},
        {"relabel": {"x": "y"}},
        {"merged": {"x": "y"}},
        {"background": "null"},
        {"drop_background": False},
        {"convention": "per-video"},
        {"overlapping": True},
        {"average_precision": True},
        {"fill_gaps": True},
    ],
    ids=lambda change: next(iter(change)),
)
def test_the_hash_follows_whatever_shapes_a_score(change):
    assert protocol_hash(replace(BASE, **change)) != protocol_hash(BASE)


def test_the_hash_ignores_wording_and_order():
    same = replace(BASE, name="q", description="new", folds=(Fold("one", ("b", "a"), ("c",)),))
    assert protocol_hash(same) == protocol_hash(BASE)


@pytest.mark.parametrize(
    ("train", "test", "message"),
    [
        ("ab", "bc", "recordings on both sides of the fold: b"),
        ("ac", "b", "subjects on both sides of the fold: one"),
        ("az", "c", "not there: z"),
        ("aa", "c", "listed twice: a"),
        ("", "c", "nothing to train on"),
        ("a", "", "nothing to test on"),
    ],
)
def test_faulty_folds_are_refused(train, test, message):
    protocol = replace(BASE, folds=(Fold("1", tuple(train), tuple(test)),))
    with pytest.raises(BenchError, match=message):
        check_protocol(protocol, {"a": "one", "b": "one", "c": "two"})


def test_recordings_without_a_subject_do_not_share_one():
    assert check_protocol(BASE, dict.fromkeys("abc")) is None


def test_relabelling_keeps_everything_else():
    segments = [Segment(0, 2, "x", hand="1"), Segment(2, 4, "y")]
    expected = (Segment(0, 2, "y", hand="1"), Segment(2, 4, "y"))
    assert relabelled(replace(BASE, relabel={"x": "y"}), segments) == expected
