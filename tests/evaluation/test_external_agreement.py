"""`score` reads what `run` reads, and puts predictions on the truth's clock."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import bench
from bench.core.errors import BenchError
from bench.evaluation.external import score, score_on_dataset
from bench.protocols.protocol import Fold
from bench.records.run import read_runs
from tests.datasets.miniatures import write

HEADER = "recording,start,stop,label\n"
LENGTHS = {"a": 301, "b": 400, "c": 350, "d": 320}
ACTIONS = [(20, 60, "cut"), (120, 180, "stir"), (220, 280, "cut")]
QUIETLY = {"jobs": 1, "mlflow": False, "figures": False}


@pytest.fixture
def data(tmp_path, monkeypatch):
    """Recordings that end idle, annotated from frame 1. The first two are for testing."""
    monkeypatch.chdir(tmp_path)
    rng, rows = np.random.default_rng(0), ["recording,start,stop,label,split"]
    write(Path("data/dataset.toml"), "first_frame = 1\nfps = 20\n")
    for name, n_frames in LENGTHS.items():
        values = rng.normal(size=(n_frames, 2)).astype(np.float32)
        for start, stop, label in ACTIONS:
            values[start:stop, int(label == "cut")] += 0.8
            rows.append(f"{name},{start + 1},{stop + 1},{label},{'test' if name < 'c' else 'train'}")
        np.save(f"data/{name}.npy", values)
    write(Path("data/annotations.csv"), "\n".join(rows))
    return Path("data")


def table(per_frame, names="ab"):
    rows = [f"{n},{a * per_frame:g},{b * per_frame:g},{label}\n" for n in names for a, b, label in ACTIONS]
    return write(Path("predicted.csv"), HEADER + "".join(rows))


def frame_files(stride):
    for name in "ab":
        labels = ["Idle"] * LENGTHS[name]
        for start, stop, label in ACTIONS:
            labels[start:stop] = [label] * (stop - start)
        write(Path("frames", name), " ".join(labels[::stride]))
    return Path("frames")


def test_run_predict_and_score_agree(data):
    run, model = bench.run("features-svm", data, **QUIETLY), bench.fit("features-svm", data, jobs=1)
    assert 50 < run.metrics["accuracy"] < 100
    for name in "ab":
        bench.predict(model, data / f"{name}.npy", out=f"found/{name}.csv")
    assert score(run.folder, run.folder).metrics == run.metrics
    assert score(data, run.folder).metrics == run.metrics
    assert score(run.folder, "found").metrics == run.metrics
    assert score(data, "found", only_predicted=True).metrics == run.metrics


def test_a_run_repeats_its_figures_whatever_its_protocol(data):
    dataset = bench.open_dataset(data)
    truth = {
        name: [replace(s, hand="left" if s.label == "cut" else "right") for s in found]
        for name, found in dataset.truth.items()
    }
    protocol = replace(
        dataset.protocols["segment"],
        folds=(Fold("1", ("c", "d"), ("a", "b")), Fold("2", ("b", "d"), ("a",))),
        relabel={"stir": "mix"},
        merged={"cut": "work", "mix": "work"},
        convention="per-video",
        hands=("left", "right"),
    )
    run = bench.run("features-svm", replace(dataset, truth=truth, protocols={"segment": protocol}), **QUIETLY)
    assert {"accuracy_merged", "accuracy_per_hand"} <= run.metrics.keys()
    scores = score(run.folder, run.folder)
    assert (scores.metrics, scores.classes, scores.n_folds) == (run.metrics, run.classes, 2)
    assert score(data, run.folder).metrics["edit"] == run.metrics["edit"]


def test_runs_of_the_first_release_repeat_their_figures():
    runs = read_runs([Path(__file__).parents[1] / "compatibility/fixtures/0.1.0/runs"])
    assert any(run.transfer for run in runs)
    for run in runs:
        assert score(run.folder, run.folder).metrics == pytest.approx(run.metrics)


@pytest.mark.parametrize(
    ("per_frame", "stated"),
    [
        (1 / 20, {"time_unit": "seconds"}),
        (50, {"time_unit": "milliseconds"}),
        (1 / 2, {"time_unit": "10 fps"}),
        (5 / 4, {"time_unit": "25 fps"}),
        (2, {"time_unit": "40 fps"}),
        (1 / 4, {"stride": 4}),
    ],
)
def test_a_table_in_another_unit_is_refused_until_it_is_stated(data, per_frame, stated):
    with pytest.raises(BenchError, match="--time-unit"):
        score_on_dataset(table(per_frame), data)
    assert score_on_dataset(table(per_frame), data, **stated).metrics["accuracy"] == 100
    truth = table(1, "abcd").rename("truth.csv")
    options = {"convention": "pooled", "settings": {"data.fps": 20}}
    with pytest.raises(BenchError, match="--time-unit"):
        score(truth, table(per_frame, "abcd"), **options)
    assert score(truth, table(per_frame, "abcd"), **options, **stated).metrics["accuracy"] == 100


@pytest.mark.parametrize(("stride", "stated"), [(2, {"stride": 2}), (4, {"time_unit": "5 fps"})])
def test_strided_labels_are_refused_until_the_stride_is_stated(data, stride, stated):
    with pytest.raises(BenchError, match=r"predicted frames.*--stride"):
        score_on_dataset(frame_files(stride), data)
    assert score_on_dataset(frame_files(stride), data, **stated).metrics["accuracy"] == 100
    with pytest.raises(BenchError, match="predicted frames"):
        score_on_dataset(frame_files(stride), data, stride=3)


def test_seconds_need_a_rate_that_was_given(data):
    write(data / "dataset.toml", "first_frame = 1\n")
    with pytest.raises(BenchError, match="frame rate"):
        score_on_dataset(table(1 / 20), data, time_unit="seconds")


def test_one_frame_too_many_is_dropped_only_from_an_odd_length(tmp_path):
    odd, even = write(tmp_path / "odd", "A A B B B"), write(tmp_path / "even", "A A B B")
    assert score(odd, write(tmp_path / "p", "A A B B B B"), convention="pooled").metrics["accuracy"] == 100
    with pytest.raises(BenchError, match="5 predicted frames and 4 true"):
        score(even, odd, convention="pooled")


@pytest.mark.parametrize("name", ["50salads", "gtea"])
def test_real_mstcn_predictions(real_data, name):
    folder = real_data(f"exports/mstcn/{name}")
    hits = []
    for file in filter(Path.is_file, (folder / "results").rglob("*")):
        true = (folder / "groundTruth" / f"{file.name}.txt").read_text().split()
        hits += [a == b for a, b in zip(true, file.read_text().splitlines()[1].split(), strict=False)]
    scores = score(folder, folder / "results", convention="pooled")
    assert scores.metrics["accuracy"] == pytest.approx(100 * np.mean(hits))


def test_several_backgrounds_are_left_out_but_told_apart(tmp_path):
    truth = write(tmp_path / "truth", "before cut cut stir stir after after after")
    predicted = write(tmp_path / "predicted", "before cut cut cut cut after after before")
    metrics = score(truth, predicted, convention="pooled", background=["before", "after"]).metrics
    assert [metrics[name] for name in ("accuracy", "edit", "f1_50")] == pytest.approx([62.5, 50, 200 / 3])


@pytest.mark.parametrize(
    ("rows", "message", "stated"),
    [
        (HEADER + "a,0,4,SIL\na,6,9,cut\n", "looks like time without", {"background": "SIL"}),
        (HEADER + "a,0,4,Unknown\na,4,9,cut\n", "is reserved", {"settings": {"data.unknown": "class"}}),
    ],
)
def test_a_truth_file_is_refused_as_a_dataset_would_be(tmp_path, rows, message, stated):
    truth = write(tmp_path / "truth.csv", rows)
    with pytest.raises(BenchError, match=message):
        score(truth, truth, convention="pooled")
    assert score(truth, truth, convention="pooled", **stated).metrics["accuracy"] == 100
