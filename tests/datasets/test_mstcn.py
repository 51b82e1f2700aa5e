"""A folder in MS-TCN's layout, opened as it is."""

import shutil

import numpy as np
import pytest

import bench
from bench import BenchError
from tests.io.samples import put

NAMES = ["a", "b", "c"]


def add_features(folder):
    (folder / "features").mkdir()
    for seed, path in enumerate(sorted(folder.glob("groundTruth/*.txt"))):
        steps = np.random.default_rng(seed).normal(size=(16, len(path.read_text().split())))
        np.save(folder / f"features/{path.stem}.npy", steps.cumsum(axis=1).astype(np.float32))


@pytest.fixture
def folder(tmp_path):
    for number, name in enumerate(NAMES, 1):
        put(tmp_path / f"groundTruth/{name}.txt", "cut\n" * (40 + number) + "stir\n" * 50)
        put(tmp_path / f"splits/test.split{number}.bundle", f"{name}.txt\n")
        others = "".join(f"{other}.txt\n" for other in NAMES if other != name)
        put(tmp_path / f"splits/train.split{number}.bundle", others)
    put(tmp_path / "mapping.txt", "0 cut\n1 stir\n")
    add_features(tmp_path)
    return tmp_path


def test_labels_features_and_folds_are_read(folder):
    dataset = bench.open_dataset(str(folder))
    assert [(*s.span, s.label) for s in dataset.truth["b"]] == [(0, 42, "cut"), (42, 92, "stir")]
    assert [(f.name, f.test) for f in dataset.protocols["segment"].folds] == [
        ("1", ("a",)),
        ("2", ("b",)),
        ("3", ("c",)),
    ]
    assert bench.open_recording(folder / "features/b.npy").n_frames == 92


def test_one_pair_of_bundles_is_a_fixed_split(folder):
    for path in folder.glob("splits/*split3*"):
        path.unlink()
    with pytest.raises(BenchError, match=r"test each recording once.*ignore_files"):
        bench.open_dataset(str(folder))
    for path in folder.glob("splits/*split2*"):
        path.unlink()
    (fold,) = bench.open_dataset(str(folder)).protocols["segment"].folds
    assert (fold.train, fold.test) == (("b", "c"), ("a",))


@pytest.mark.parametrize("train", ["a.txt b.txt c.txt", "b.txt", "b.txt c.txt d.txt"])
def test_bundles_that_would_give_other_folds_are_refused(folder, train):
    put(folder / "splits/train.split1.bundle", train)
    with pytest.raises(BenchError, match="each once"):
        bench.open_dataset(str(folder))


def test_the_datasets_settings_serve_its_labels_and_results_are_converted(folder):
    put(folder / "dataset.toml", "fps = 10\n")
    for name in NAMES:
        labels = (folder / f"groundTruth/{name}.txt").read_text().split()
        put(folder / f"results/{name}", "### Frame level recognition: ###\n" + " ".join(labels))
    assert bench.score(folder / "groundTruth", folder / "results", convention="pooled").metrics["edit"] == 100
    for source in ("groundTruth", "results"):
        files = bench.convert(folder / source, folder / "out/{recording}.srt")
        assert "00:00:04,100 --> 00:00:09,100\nstir" in files[0].read_text()


def test_a_folder_of_that_name_may_hold_tables(tmp_path):
    put(tmp_path / "groundTruth/a.txt", "0.500000\t1.500000\tcut\n")
    np.save(tmp_path / "a.npy", np.ones((20, 2), np.float32))
    assert bench.open_dataset(str(tmp_path), {"fps": "10"}).truth["a"][0].span == (5, 15)


@pytest.mark.parametrize(("label", "dropped"), [("background", "background"), ("SIL", "Idle")])
def test_only_the_class_that_ms_tcn_drops_is_background(folder, label, dropped):
    for path in folder.glob("groundTruth/*"):
        path.write_text(path.read_text().replace("cut", label))
    protocol = bench.open_dataset(folder).protocols["segment"]
    assert (protocol.background, protocol.convention) == (dropped, "pooled")
    assert bench.open_dataset(folder, {"background": label}).protocols["segment"].background == label
    with pytest.raises(BenchError, match="looks like time without an action"):
        bench.open_dataset(folder, {"convention": "per-video"})


def test_features_that_are_no_smoother_in_time_are_read_by_their_length(folder):
    for number, name in enumerate(NAMES, 1):
        np.save(folder / f"features/{name}.npy", np.random.default_rng(number).normal(size=(16, 90 + number)))
    assert bench.open_dataset(folder).recordings["a"].features().shape == (91, 16)


def test_features_that_outlast_their_labels_add_no_unlabelled_frames(folder):
    put(folder / "groundTruth/a.txt", "cut\n" * 40 + "stir\n" * 50)
    with pytest.raises(BenchError, match=r'91 in .*a.npy, 90 in .*a.txt.*align = "trim"'):
        bench.open_dataset(folder)
    assert bench.open_dataset(folder, {"align": "trim"}).recordings["a"].n_frames == 90


def test_real_gtea(real_data, tmp_path):
    folder = shutil.copytree(real_data("exports") / "mstcn/gtea", tmp_path / "gtea")
    folder.chmod(0o755)
    add_features(folder)
    dataset = bench.open_dataset(str(folder))
    assert len(dataset.truth) == 28
    for name, segments in dataset.truth.items():
        labels = [s.label for s in segments for _ in range(*s.span)]
        assert labels == (folder / f"groundTruth/{name}.txt").read_text().split()
    folds = dataset.protocols["segment"].folds
    assert [{name[:2] for name in fold.test} for fold in folds] == [{"S1"}, {"S2"}, {"S3"}, {"S4"}]
