import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.core.recording import Recording, Stream
from bench.core.scene import BoxTracks
from bench.core.segment import Segment, Span
from bench.methods.method import Example, Features, Training
from bench.methods.sec.scan import SecScan

PLACES = {"fridge": 100.0, "tap": 300.0}


def kitchen(visits, ids=(0, 1, 2), names=True):
    """A hand's box that rests at 0, and goes to the edge of a named box or right inside it."""
    x = np.zeros(600)
    for name, start, stop, inside in visits:
        x[start:stop] = PLACES[name] + (20 if inside else -5)
    low = np.stack(
        [np.stack([x, np.full(600, 20.0)], 1), *(np.tile([p, 0], (600, 1)) for p in PLACES.values())], 1
    )
    high = low + np.array([10, 60, 60])[:, None]
    named = dict(zip(ids, ["hand", *PLACES], strict=True)) if names else {}
    boxes = BoxTracks(
        np.repeat(np.arange(600), 3), np.tile(ids, 600), low.reshape(-1, 2), high.reshape(-1, 2), named
    )
    return Features(SecScan().extract(Recording("", 600, boxes=Stream(lambda: boxes))), 600)


@pytest.fixture(scope="module")
def scan():
    visits = [("fridge", 50, 120, False), ("tap", 200, 280, False), ("fridge", 400, 480, True)]
    labels = ["open", "wash", "take out"]
    truth = tuple(
        Segment(start, stop, label) for (_, start, stop, _), label in zip(visits, labels, strict=True)
    )
    method, restored = SecScan(), SecScan()
    method.fit(Training([Example(kitchen(visits), truth, "a")], "segment"))
    restored.restore(method.state())
    return restored


def test_names_and_the_overlapping_relation_tell_equal_chains_apart(scan):
    visits = [("tap", 30, 150, False), ("fridge", 220, 300, True), ("fridge", 450, 500, False)]
    features = kitchen(visits, ids=(9, 4, 6))
    expected = [((30, 150), "wash"), ((220, 300), "take out"), ((450, 500), "open")]
    assert [(found.span, found.label) for found in scan.segment(features)] == expected
    spans = [Span(*span) for span, _ in expected]
    assert [found.label for found in scan.classify(features, spans)] == [label for _, label in expected]


def test_no_contact_is_idle(scan):
    assert scan.segment(kitchen([])) == []


def test_nameless_tracks_are_refused():
    with pytest.raises(BenchError, match="needs a name"):
        kitchen([], names=False)
