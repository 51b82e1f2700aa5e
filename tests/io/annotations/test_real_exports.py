"""Real exports, against a reading that shares no code with ours."""

import csv

import pympi
import pytest

import bench


@pytest.fixture
def converted(real_data, tmp_path):
    def rows(name, **settings):
        (out,) = bench.convert(real_data("exports") / name, tmp_path / "out.csv", settings=settings)
        return list(csv.DictReader(out.read_text().splitlines()))

    return rows


def timed(rows):
    return [(float(row["start_s"]), float(row["stop_s"]), row["label"]) for row in rows]


def raw(real_data, name, skip=0, delimiter="\t"):
    lines = (real_data("exports") / name).read_text().splitlines()[skip:]
    return list(csv.DictReader(lines, delimiter=delimiter))


@pytest.fixture(scope="module")
def document(real_data):
    return pympi.Eaf(real_data("exports") / "elan/gestures.eaf")


@pytest.mark.parametrize(("tier", "count"), [("text", 399), ("gestures", 1197), ("gest_included", 1197)])
def test_aligned_elan_tiers(converted, document, tier, count):
    expected = [(a / 1000, b / 1000, label) for a, b, label in document.get_annotation_data_for_tier(tier)]
    assert len(expected) == count
    assert timed(converted("elan/gestures.eaf", tier=tier, fps=25)) == expected


@pytest.mark.parametrize(
    ("tier", "count", "first"),
    [
        ("words-timesub", 1995, (2, 2.47, "The")),
        ("words-symsub", 1995, (2, 2.6, "The")),
        ("words-pos", 3, (2.6, 3.2, "adj")),
    ],
)
def test_dependent_elan_tiers(converted, tier, count, first):
    found = timed(converted("elan/gestures.eaf", tier=tier, fps=25))
    assert (len(found), found[0]) == (count, first)


def test_boris_aggregated(converted, real_data):
    events = raw(real_data, "boris/aggregated.tsv")
    states = [event for event in events if event["Behavior type"] == "STATE"]
    rows = converted("boris/aggregated.tsv", points="skip")
    assert timed(rows) == [(float(e["Start (s)"]), float(e["Stop (s)"]), e["Behavior"]) for e in states]
    assert (len(rows), rows[0]["start"], rows[0]["stop"]) == (10, "45", "203")
    assert len(converted("boris/aggregated.tsv", points="frame")) == len(events) == 18


def test_boris_tabular(converted, real_data):
    times = [float(event["Time"]) for event in raw(real_data, "boris/tabular.tsv", skip=18)]
    rows = converted("boris/tabular.tsv")
    assert timed(rows) == [(start, stop, "s") for start, stop in zip(times[::2], times[1::2], strict=True)]
    assert [row["subject"] for row in rows] == ["subject1"] * 3 + ["subject2"]


def test_epic_kitchens(converted, real_data):
    actions = raw(real_data, "epic/validation-head.csv", delimiter=",")
    rows = converted("epic/validation-head.csv", fps=60, **{"columns.label": "verb"})
    assert len(rows) == 400
    for row, action in zip(rows, actions, strict=True):
        assert (row["recording"], row["label"]) == (action["video_id"], action["verb"])
        assert row["subject"] == action["participant_id"]
        assert all(abs(int(row[end]) - int(action[f"{end}_frame"])) <= 1 for end in ("start", "stop"))
