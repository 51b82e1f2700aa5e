import tomllib

import pytest

import bench
from bench.core.paths import shipped
from bench.datasets.card import read_card
from tests.evaluation.toys import traced, write_dataset, write_plugin


@pytest.fixture
def transfer(tmp_path):
    method, source = write_plugin(tmp_path), write_dataset(tmp_path / "source")
    return lambda *arguments, **options: bench.transfer(
        method, source, *arguments, results=tmp_path, jobs=1, figures=False, mlflow=False, **options
    )


def test_one_fit_serves_every_target(transfer, tmp_path):
    same = write_dataset(tmp_path / "same", seed=1)
    other = write_dataset(tmp_path / "other", ("slice", "stir", "pour"), seed=2)
    (tmp_path / "map.toml").write_text('[labels]\nslice = "cut"')
    first, second = transfer([same, other], ["segment", "classify"], label_map=[None, tmp_path / "map.toml"])
    assert len(traced(tmp_path, "fit")) == 1
    assert (first.protocol.task, first.metrics["accuracy"], first.data_label) == (
        "segment",
        100,
        "source to same",
    )
    assert second.transfer.labels == {"slice": "cut", "stir": "stir", "pour": "Unknown"}
    assert (second.transfer.unmapped, second.transfer.support["pour"]) == (("pour",), 6)
    assert (second.transfer.chance, second.metrics["accuracy"], second.metrics["recall"]) == pytest.approx(
        (100 / 3, 200 / 3, 200 / 3)
    )


@pytest.mark.parametrize(
    ("labels", "text", "message"),
    [
        (("a", "b"), None, "no class in common"),
        (("Cut", "stir"), None, "has 'Cut' and source has 'cut'"),
        (("a", "b"), '[labels]\ncut = "a"', "TARGET = "),
        (("a", "b"), '[labels]\na = "chop"', "maps to chop"),
        (("a", "b"), 'a = "cut"', "no label map"),
    ],
)
def test_a_doubtful_map_is_refused_before_any_work(transfer, tmp_path, labels, text, message):
    (tmp_path / "map.toml").write_text(text or "")
    with pytest.raises(bench.BenchError, match=message):
        transfer(write_dataset(tmp_path / "target", labels, seed=1), label_map=text and tmp_path / "map.toml")
    assert traced(tmp_path, "extract") == []


def test_a_target_that_was_trained_on_is_refused(transfer, tmp_path):
    with pytest.raises(bench.BenchError, match="among the training recordings"):
        transfer(write_dataset(tmp_path / "copy"))


def test_new_recordings_of_a_trained_subject_are_refused(transfer, tmp_path):
    later = write_dataset(tmp_path / "later" / "source", seed=1)
    with pytest.raises(bench.BenchError, match="or their subjects, are among the training"):
        transfer(later)


@pytest.mark.parametrize(
    "path", sorted(shipped("protocols").glob("transfer/*.toml")), ids=lambda path: path.stem
)
def test_shipped_maps_speak_the_cards_labels(path):
    source, target = map(read_card, path.stem.split("-to-"))
    labels = tomllib.loads(path.read_text())["labels"]
    assert set(labels) <= set(target.classes)
    assert set(labels.values()) <= set(source.classes)
