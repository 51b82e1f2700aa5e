"""Distorted data gives the clean result or a refusal, and stating what the refusal asks gives the clean one.

Each distortion is tried alone, and in a seeded sample of pairs. To try all pairs, on other data:

    DISTORTION_PAIRS=1000 DISTORTION_SEED=2 pytest tests/test_distortions.py
"""

import os
import random
import re
from dataclasses import astuple
from itertools import combinations

import numpy as np
import pytest

import bench
from bench.datasets.own import annotated_spans
from tests.datasets.distortions import DISTORTIONS, FILMED, FPS, distorted, sound

SEED = int(os.environ.get("DISTORTION_SEED", "0"))
PAIRS = [(a, b) for a, b in combinations(DISTORTIONS, 2) if DISTORTIONS[a].changes != DISTORTIONS[b].changes]
SAMPLED = random.Random(SEED).sample(PAIRS, min(len(PAIRS), int(os.environ.get("DISTORTION_PAIRS", "8"))))
ONE_OF_EACH_KIND = ("labels at half the rate", "subject renamed", "a class called Unknown", "blurred masks")
METHOD = "features-svm"


def refusal_of(call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except bench.BenchError as error:
        return str(error)
    return ""


def as_settings(stated):
    return {f"data.{key}": value for key, value in stated.items()}


def run(folder, stated):
    settings, results = as_settings(stated), folder.parent / "results"
    return bench.run(METHOD, folder, settings=settings, results=results, jobs=1, figures=False, mlflow=False)


def problems_in(folder, stated):
    """What `data check` refuses, after making sure that `run` refuses for one of the same reasons."""
    try:
        problems = bench.check_dataset(str(folder), stated).problems
    except bench.BenchError as error:
        problems = (str(error),)
    if problems:
        refusal = refusal_of(run, folder, stated)
        assert any(problem in refusal for problem in problems), problems
    return "\n".join(problems)


def answered(folder, names):
    """State each true setting once a refusal names it. Give the settings, and the refusal that remains."""
    unstated = {key: value for name in names for key, value in DISTORTIONS[name].settings.items()}
    stated = {}
    while refusal := problems_in(folder, stated):
        if not (named := [key for key in unstated if re.search(rf"\b{key}\b", refusal)]):
            break
        stated |= {key: unstated.pop(key) for key in named}
    return stated, refusal


def assert_reads_as(draft, dataset):
    """The dataset holds what the sound draft was made of, whatever the first class is called."""
    protocol, names = dataset.protocols["segment"], {}
    assert next(iter(dataset.protocols)) == "segment"
    assert [(fold.train, fold.test) for fold in protocol.folds] == [
        (("take0", "take1", "take2", "take3"), ("take4", "take5"))
    ]
    segments = [(name, segment) for name, found in dataset.truth.items() for segment in found]
    for row, (name, segment) in zip(draft.rows, segments, strict=True):
        recording, label = dataset.recordings[name], protocol.relabel.get(segment.label, segment.label)
        assert (name, *segment.span) == (row["recording"], row["start"], row["stop"])
        assert (recording.subject, recording.fps) == (row["subject"], FPS)
        assert names.setdefault(row["label"], label) == label
        assert label not in (bench.UNKNOWN, protocol.background_label)
    for name, recording in dataset.recordings.items():
        np.testing.assert_array_equal(recording.features(), draft.features[name])
        boxes = recording.boxes()
        read = np.column_stack([boxes.frame, boxes.track, boxes.low, boxes.high])
        np.testing.assert_allclose(read, [list(row.values()) for row in draft.boxes[name]], atol=0.5)
    assert_pictures(draft, dataset.recordings[FILMED])


def assert_pictures(draft, recording):
    if colour := draft.video or draft.folders.get("rgb"):
        np.testing.assert_allclose(list(recording.colour()), list(colour.values()), atol=5)
    if depth_mm := draft.folders.get("depth"):
        np.testing.assert_allclose(1000 * np.array([*recording.depth()]), [*depth_mm.values()], atol=0.01)
        assert astuple(recording.intrinsics) == (60, 60, 31.5, 23.5)
    if masks := draft.folders.get("masks"):
        read, labels = np.array([*recording.masks()]), np.array([*masks.values()])
        assert set(np.unique(read)) == set(np.unique(labels))
        np.testing.assert_array_equal(read[labels > 0], labels[labels > 0])  # Objects grow into a void rim.


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    """The run on the sound data of each seed."""
    return {
        seed: run(sound(seed).write(tmp_path_factory.mktemp("clean") / "data"), {})
        for seed in (SEED, SEED + 1)
    }


@pytest.mark.parametrize("seed", [SEED, SEED + 1])
@pytest.mark.parametrize("parts", [("video",), ("rgb", "depth", "masks")])
def test_the_sound_data_needs_no_setting(tmp_path, clean, seed, parts):
    folder = sound(seed, parts).write(tmp_path / "data")
    assert not problems_in(folder, {})
    assert_reads_as(sound(seed, parts), bench.open_dataset(folder))
    assert clean[seed].metrics["accuracy"] > 70


@pytest.mark.parametrize("names", [*zip(DISTORTIONS), *SAMPLED], ids=" and ".join)
def test_the_clean_result_or_a_refusal(tmp_path, clean, names):
    seed = SEED + random.Random(repr(names)).randrange(2)
    before, after = distorted(seed, names)
    folder = after.write(tmp_path / "data")
    stated, refusal = answered(folder, names)
    if causes := [DISTORTIONS[name].cause for name in names if DISTORTIONS[name].cause]:
        assert any(cause in refusal for cause in causes), refusal
        return
    assert not refusal
    assert_reads_as(before, bench.open_dataset(folder, stated))
    assert run(folder, stated).metrics["accuracy"] == clean[seed].metrics["accuracy"]


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_every_verb_refuses_alike(tmp_path, clean, name):
    folder = distorted(SEED, [name])[1].write(tmp_path / "data")
    first = problems_in(folder, {}).partition("\n")[0]
    assert first
    other, results = sound(SEED + 2).write(tmp_path / "other"), tmp_path / "results"
    quietly = {"results": results, "jobs": 1, "figures": False, "mlflow": False}
    assert first in refusal_of(bench.fit, METHOD, folder, jobs=1)
    assert first in refusal_of(bench.transfer, METHOD, folder, other, **quietly)
    assert first in refusal_of(bench.transfer, METHOD, other, folder, **quietly)
    assert first in refusal_of(bench.score, folder, clean[SEED].folder)
    assert first in refusal_of(bench.score_on_dataset, clean[SEED].folder, folder, results=results)
    # These two are how `predict --spans` reads its input. It reads no labels.
    spans_refusal = refusal_of(annotated_spans, folder / "annotations.csv", [folder / FILMED], {})
    if DISTORTIONS[name].changes != "labels":
        assert first in spans_refusal + refusal_of(bench.open_recording, folder / FILMED)
