import itertools
import pickle

import numpy as np
import pytest
from matplotlib.colors import rgb_to_hsv
from scipy.stats import kruskal
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score

from bench.core.errors import BenchError
from bench.datasets.registry import open_dataset
from bench.datasets.tabletop.simulation import take
from bench.datasets.tabletop.simulation.script import TRAINED
from bench.protocols.protocol import check_protocol


def tabletop(name="tabletop", **options):
    return open_dataset(name, {key: str(value) for key, value in options.items()})


def content(recording):
    boxes = recording.boxes()
    images = [
        np.array(list(stream())).tobytes() for stream in (recording.colour, recording.depth, recording.masks)
    ]
    return [*images, boxes.low.tobytes(), list(recording.graphs())]


@pytest.mark.parametrize("name", ["tabletop", "tabletop-shifted"])
def test_protocols(name, monkeypatch):
    monkeypatch.setattr(take, "perform", lambda stage: pytest.fail("opening must not stage anything"))
    dataset = tabletop(name)
    single, chained = dataset.protocols.values()
    assert (dataset.simulated, dataset.options, single.name, chained.name) == (True, {}, "single", "chained")

    def labels(ids):
        return {segment.label for recording in ids for segment in dataset.truth[recording]}

    for protocol, n_tested in ((single, 80), (chained, 20)):
        check_protocol(protocol, {key: recording.subject for key, recording in dataset.recordings.items()})
        assert len({recording for fold in protocol.folds for recording in fold.test}) == n_tested
        assert all(labels(fold.train) == set(TRAINED) for fold in protocol.folds)
    assert all("Pouring" in labels(fold.test) for fold in chained.folds)
    assert all(any(key.startswith("Chain") for key in fold.train) for fold in chained.folds)
    assert chained.relabel == {"Pouring": "Unknown"}


def test_chains_have_idle_time_parallel_actions_and_two_hands():
    dataset, parallel, two_handed = tabletop(), set(), 0
    for name, truth in dataset.truth.items():
        grasps = sorted({(segment.hand, *segment.span) for segment in truth})
        assert 3 <= len(grasps) <= 12 if name.startswith("Chain") else len(grasps) == 1
        assert all(0 < start < stop < dataset.recordings[name].n_frames for _, start, stop in grasps)
        assert all(a[2] + 10 < b[1] for a, b in itertools.pairwise(grasps) if a[0] == b[0])
        for a, b in itertools.combinations(truth, 2):
            if a.hand == b.hand and a.span == b.span:
                parallel.add((a.label, b.label))
            two_handed += a.hand != b.hand and a.span.overlap(b.span) > 0
    assert parallel == {("Take_Down", "Uncover"), ("Put_on_Top", "Hiding")}
    assert two_handed >= 5


def test_truth_names_hand_and_objects_by_their_ids():
    dataset = tabletop()
    (segment,), names = dataset.truth["Chopping_s3_01"], dataset.object_names["Chopping_s3_01"]
    roles = [names[int(node)] for node in (segment.hand, segment.primary, *segment.secondary)]
    assert roles == ["Hand_left", "Cleaver", "Sausage"]


def test_the_same_seed_gives_the_same_data_whatever_the_size_and_after_pickling():
    recording = tabletop(width=64).recordings["Cutting_s2_01"]
    first = content(recording)
    for cached in (take.scene_of, take._tracker, take._renderer):
        cached.cache_clear()
    smaller = tabletop(width=64, subjects=2, repeats=1, chains=0).recordings["Cutting_s2_01"]
    assert content(pickle.loads(pickle.dumps(smaller))) == first
    assert [s.recipe for s in smaller.streams.values()] == [s.recipe for s in recording.streams.values()]
    assert len(first[0]) == recording.n_frames * 48 * 64 * 3
    assert len(first[-1]) == recording.n_frames


@pytest.mark.parametrize(
    "change",
    [
        {"name": "tabletop-shifted"},
        {"seed": 1},
        {"tempo": 0.75},
        {"clutter": 0},
        {"width": 72},
        {"sensor_noise": 0},
        {"noise": 2},
        {"new_ids": 1},
    ],
)
def test_a_recipe_changes_exactly_when_its_stream_does(change):
    a, b = (tabletop(**{"width": 64} | options).recordings["Hiding_s1_01"] for options in ({}, change))
    recipes = [
        getattr(a, s).recipe == getattr(b, s).recipe for s in ("colour", "depth", "masks", "boxes", "graphs")
    ]
    assert recipes == [x == y for x, y in zip(content(a), content(b), strict=True)]
    assert not all(recipes)


def test_every_mistaken_option_is_named():
    with pytest.raises(BenchError) as error:
        tabletop(nose=1, width=321, noise="nan", subjects=1, repeats="many")
    for named in (
        "data.nose=1",
        "new_ids",
        "data.width=321",
        "data.noise=nan",
        "data.subjects=1",
        "data.repeats",
    ):
        assert named in str(error.value)


def test_duration_does_not_give_the_class_away():
    dataset = tabletop(repeats=25, chains=0)
    for measure in (
        lambda key: dataset.recordings[key].n_frames,
        lambda key: dataset.truth[key][0].span.length,
    ):
        by_class = [[measure(key) for key in dataset.truth if key.startswith(label)] for label in TRAINED]
        assert kruskal(*by_class).pvalue > 0.01


def test_colour_does_not_give_the_class_away():
    """From the hues of the things on the table, and of the whole picture, a classifier is near 12.5%."""
    dataset, rows = tabletop(repeats=4, chains=0, width=64), []
    for recording in dataset.recordings.values():
        hsv, mask = rgb_to_hsv(next(recording.colour()) / 255), next(recording.masks())
        hues = np.histogram(hsv[mask > 0, 0], bins=8, range=(0, 1))[0]
        rows.append([*hues / hues.sum(), *hsv.mean(axis=(0, 1))])
    labels = [truth[0].label for truth in dataset.truth.values()]
    subjects = [recording.subject for recording in dataset.recordings.values()]
    scores = cross_val_score(LogisticRegression(C=10), rows, labels, groups=subjects, cv=GroupKFold(5))
    assert scores.mean() < 0.22
