"""Predictions that are scored on labels alone stand beside the runs on the same data with streams."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import bench
from bench import BenchError
from tests.evaluation.toys import write_dataset
from tests.io.samples import put

QUIET = {"jobs": 1, "figures": False, "mlflow": False}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_mstcn(folder, feature_seed=None, n_cut=20):
    for number, (name, other) in enumerate(["ab", "ba"], 1):
        put(folder / f"groundTruth/{name}.txt", "background\n" * 10 * number + "cut\n" * n_cut)
        put(folder / f"splits/test.split{number}.bundle", f"{name}.txt\n")
        put(folder / f"splits/train.split{number}.bundle", f"{other}.txt\n")
        put(Path(f"found/split_{number}/{name}"), "### Frame level: ###\n" + "cut " * (10 * number + n_cut))
        if feature_seed is not None:
            (folder / "features").mkdir(exist_ok=True)
            values = np.random.default_rng([feature_seed, number]).normal(size=(8, 10 * number + n_cut))
            np.save(folder / f"features/{name}.npy", values)
    return folder


def rows_by_column():
    return {column.title: list(column.results) for column in bench.compare().columns}


def test_the_run_joins_every_dataset_with_its_labels_and_no_other(tmp_path):
    bench.run("majority", write_mstcn(tmp_path / "longer", feature_seed=0, n_cut=21), **QUIET)
    run = bench.score_on_dataset("found", write_mstcn(tmp_path / "labels"), name="theirs")
    assert run.metrics["accuracy"] == pytest.approx((100 * 2 / 3 + 50) / 2)
    assert rows_by_column() == {"labels, segment": ["theirs"], "longer, segment": ["majority"]}
    for seed, name in enumerate(["i3d", "dino"]):
        bench.run("majority", write_mstcn(tmp_path / name, feature_seed=seed), **QUIET)
    assert rows_by_column() == {
        "dino, segment": ["majority", "theirs"],
        "i3d, segment": ["majority", "theirs"],
        "longer, segment": ["majority"],
    }
    assert bench.score_on_dataset("found", "i3d").metrics == run.metrics
    with pytest.raises(BenchError, match="needs features, but there is only: labels"):
        bench.run("features-svm", "labels", **QUIET)


@pytest.mark.parametrize("protocol", ["segment", "classify"])
def test_a_table_of_annotations_serves_without_its_recordings(tmp_path, protocol):
    own = bench.run("majority", write_dataset(tmp_path / "data"), protocol, **QUIET)
    put(tmp_path / "labels/annotations.csv", (tmp_path / "data/annotations.csv").read_text())
    shutil.copy(own.folder / "predictions.csv", "theirs.csv")
    assert bench.score_on_dataset("theirs.csv", "labels", protocol).metrics == own.metrics
    assert rows_by_column() == {f"data, {protocol}": ["majority", "theirs"]}
    with pytest.raises(BenchError, match="no video or folder"):
        bench.run("majority", "labels", **QUIET)
    shutil.copytree("data/take00", "labels/take00")
    with pytest.raises(BenchError, match="no video or folder 'take01'"):
        bench.score_on_dataset("theirs.csv", "labels", protocol)


def test_clips_need_no_length(tmp_path):
    for folder in ("data", "labels"):
        put(tmp_path / folder / "annotations.csv", "recording,label,split\na,cut,train\nb,cut,test\n")
    for seed, name in enumerate("ab"):
        np.save(f"data/{name}.npy", np.random.default_rng(seed).normal(size=(30, 4)))
    bench.run("majority", "data", **QUIET)
    put(tmp_path / "theirs.csv", "recording,label,start,stop\nb,cut,0,30\n")
    assert bench.score_on_dataset("theirs.csv", "labels").metrics["accuracy"] == 100
    assert rows_by_column() == {"data, classify": ["majority", "theirs"]}


def test_seconds_need_a_rate_and_an_unknown_end_is_told(tmp_path, caplog):
    rows = "recording,label,start_s,stop_s,split\na,cut,1,2.5,train\nb,cut,1,2.5,test\n"
    put(tmp_path / "labels/annotations.csv", rows)
    put(tmp_path / "theirs.csv", "recording,label,start,stop\nb,cut,5,25\n")
    with pytest.raises(BenchError, match="nothing gives the frame rate"):
        bench.score_on_dataset("theirs.csv", "labels")
    assert bench.score_on_dataset("theirs.csv", "labels", settings={"data.fps": 10}).metrics["accuracy"] == 80
    assert "end with its last label" in caplog.text


def test_the_documented_mean_of_five_splits_gives_ed_tcns_published_scores(real_data):
    predicted = real_data("50salads") / "scored/mid-edtcn.predicted.csv"
    for split in sorted(real_data("50salads-features").glob("split_*")):
        bench.score_on_dataset(predicted, split, name="ED-TCN")
    page = (Path(__file__).parents[2] / "docs/scoring.md").read_text("utf-8")
    exec(re.search(r"(?s)## When each split is a folder.*?```python\n(.*?)```", page)[1], names := {})
    means = names["splits"]["mean"]["ED-TCN"]
    assert means[["accuracy", "edit", "f1_50"]].round(1).tolist() == [64.7, 59.8, 52.6]
