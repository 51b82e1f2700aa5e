"""Columns, settings files and labels mean one thing, or the dataset is refused until the user says which."""

import numpy as np
import pytest

import bench
from bench.core.errors import BenchError
from bench.datasets.own import annotated_spans, listed_truth, open_recording
from bench.datasets.registry import open_dataset
from bench.protocols.protocol import relabelled
from tests.datasets.test_own import TIMED, full_recording, own
from tests.io.samples import put
from tests.io.test_scenes import CHAIN, XML

TAKES = range(12)
PEOPLE = {"subject": lambda i: f"s{i // 2}"}


def clips(folder, columns, toml="", labels=("cut", "stir")):
    """A clip for each take, in which the features tell the label. `columns` gives each cell from the take."""
    rng = np.random.default_rng(0)
    lines = [",".join(["recording", "label", *columns])]
    for i in TAKES:
        signal = np.eye(4)[i % len(labels)] + 0.1 * rng.normal(size=(100, 4))
        np.save(put(folder / f"t{i}.npy", b""), signal)
        lines.append(
            ",".join([f"t{i}", labels[i % len(labels)], *(str(cell(i)) for cell in columns.values())])
        )
    put(folder / "annotations.csv", "\n".join(lines))
    put(folder / "dataset.toml", toml)
    return folder


@pytest.mark.parametrize(
    ("columns", "setting"),
    [
        ({"user": lambda i: f"P{i // 4}"}, "subject"),
        ({"wer": lambda i: ["Anna Berg", "Bo", "Cy de Vries"][i // 4]}, "subject"),
        ({"pid": lambda i: 101 + i // 4}, "subject"),
        ({"pid": lambda i: f"{i // 4}.0"}, "subject"),
        ({"group": lambda i: min(i, 10)}, "subject"),
        ({"volunteer": lambda i: "AB"[i % 2]}, "subject"),
        ({"held": lambda i: "x" if i > 8 else ""}, "subject"),
        ({"set": lambda i: "Train" if i < 8 else "Test"}, "split"),
        (PEOPLE | {"usage": lambda i: "test" if i > 9 else ""}, "split"),
        (PEOPLE | {"cv": lambda i: 1 + i // 4}, "fold"),
        (PEOPLE | {"part": lambda i: "ABC"[i // 4]}, "fold"),
        (PEOPLE | {"part": lambda i: "tr" if i < 8 else "te"}, "split"),
        (PEOPLE | {"part": lambda i: "train_set" if i < 8 else "test_set"}, "split"),
        (PEOPLE | {"part": lambda i: "group_" + "AAB"[i // 4]}, "fold"),
        (PEOPLE | {"kfold": lambda i: i % 4}, "fold"),
        ({"t0": lambda i: 10, "t1": lambda i: 50}, "start"),
        ({"in": lambda i: 10, "out": lambda i: 50}, "start"),
        ({"von": lambda i: 3 * i, "bis": lambda i: 50 + 2 * i}, "start"),
        ({"a": lambda i: 0, "b": lambda i: 50 + 2 * i}, "start"),
        ({"t": lambda i: f"{i}.5", "dur": lambda i: f"{1 + i % 5}.25"}, "start"),
        ({"tc1": lambda i: f"00:{i:02}", "tc2": lambda i: f"00:{i + 9:02}"}, "start"),
        ({"when": lambda i: f"{i}-{i + 40}"}, "start"),
    ],
)
def test_a_column_that_could_matter_is_refused_until_mapped_or_ignored(tmp_path, columns, setting):
    clips(tmp_path, columns)
    with pytest.raises(BenchError, match=f"columns.{setting} = "):
        open_dataset(tmp_path)
    with pytest.raises(BenchError, match=f"columns.{setting} = "):
        annotated_spans(tmp_path / "annotations.csv", [tmp_path / "t0.npy"], {})
    ignored = ",".join(columns.keys() - {"subject"})
    assert len(open_dataset(tmp_path, {"columns.ignore": f"[{ignored}]"}).recordings) == 12


@pytest.mark.parametrize(
    "columns",
    [
        {"notes": lambda i: ["ok", "the hand is hidden", "redo this take", "ok"][i % 4]},
        {"personal_notes": lambda i: f"take {i} went quite well"},
        {"comment": lambda i: "blurry" if i in (2, 7) else ""},
        {"id": lambda i: 100 + i, "n_frames": lambda i: 100, "fps": lambda i: 30},
        {"uuid": lambda i: f"a{i}f", "camera": lambda i: "kinect", "empty": lambda i: ""},
        {
            "class_id": lambda i: 7 + i % 2,
            "duration": lambda i: 3.1 + i / 7,
            "sure": lambda i: i // 4 / 4 + 0.1,
        },
        PEOPLE
        | {"age": lambda i: 20 + 3 * (i // 4), "sex": lambda i: "mfm"[i // 4], "take": lambda i: i % 2},
        PEOPLE | {"age": lambda i: 20 + 3 * (i // 4), "height": lambda i: 170 + i // 4 * 2},
        PEOPLE | {"take": lambda i: 1 + i % 2, "camera": lambda i: 1 + i % 3},
        {"duration": lambda i: round((90 + i * 7) / 30, 2), "n_frames": lambda i: 90 + i * 7},
        PEOPLE | {"name": lambda i: f"N{i // 2}", "light": lambda i: ["day", "lamp", "day"][i % 3]},
    ],
)
def test_a_harmless_column_passes(tmp_path, columns):
    assert len(open_dataset(clips(tmp_path, columns)).recordings) == 12


def test_mapped_columns(tmp_path):
    columns = {
        "User ID": lambda i: i // 4,
        "subject": lambda i: "maths",
        "in": lambda i: i,
        "out": lambda i: 90,
    }
    clips(tmp_path, columns, '[columns]\nsubject = "User ID"\nstart = "in"\nstop = "out"')
    dataset = open_dataset(tmp_path)
    assert (dataset.recordings["t5"].subject, dataset.truth["t5"][0].span) == ("1", (5, 90))
    assert (
        open_dataset(tmp_path, {"columns.subject": "subject", "columns.ignore": "User ID"})
        .recordings["t5"]
        .subject
        == "maths"
    )
    with pytest.raises(BenchError, match=r"columns\.subject is 'usr'"):
        open_dataset(tmp_path, {"columns.subject": "usr"})


def test_settings_are_read_in_any_case_and_from_each_folder_on_the_way(tmp_path):
    own(tmp_path, "recording,label\nday2/a,x\nb,y\n", names=["day2/a", "b"])
    (tmp_path / "annotations.csv").rename(tmp_path / "Annotations.csv")
    put(tmp_path / "dataset.toml", "fps = 10").rename(tmp_path / "Dataset.TOML")
    put(tmp_path / "day2" / "dataset.toml", "fps = 12")
    assert {name: r.fps for name, r in open_dataset(tmp_path).recordings.items()} == {"b": 10, "day2/a": 12}
    alone = [open_recording(tmp_path / name) for name in ("b.npy", "day2/a.npy")]
    assert {recording.id: recording.fps for recording in alone} == {"b": 10, "day2/a": 12}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("d/dataset.toml.txt", "# Ours\nfps = 10", "not read under that name"),
        ("d/datasets.toml", "[columns]\nsubject = 'a'", "not read under that name"),
        ("d/kitchen.toml", "fps = 10", "not read under that name"),
        ("d/dataset.yaml", "fps: 10", "not read under that name"),
        ("d/dataset", "fps = 10", "not read under that name"),
        ("d/a/dataset (1).toml", "fps = 10", "not read under that name"),
        ("d/dataset.toml", "[dataset]\nfps = 10", "dataset.fps"),
        ("d/dataset.toml", "[columns]\nfps = 10", "columns.fps"),
        ("dataset.toml", "fps = 10", "does not apply to the dataset below"),
        ("d/a/dataset.toml", "stop_inclusive = true", "holds for a whole dataset"),
        ("d/a/dataset.toml", "background = 'x'", "holds for a whole dataset"),
        ("d/a/rgb/dataset.toml", "fps = 10", "is not read there"),
    ],
)
def test_settings_that_would_be_passed_over_are_refused(tmp_path, name, content, message):
    np.save(put(tmp_path / "d" / "a" / "features.npy", b""), np.ones((9, 2)))
    put(tmp_path / "d" / "annotations.csv", "recording,label\na,x\n")
    put(tmp_path / "d" / "pyproject.toml", "[project]\nname = 'study'")
    assert open_dataset(tmp_path / "d").recordings["a"].fps == 30
    put(tmp_path / name, content)
    with pytest.raises(BenchError, match=message):
        open_dataset(tmp_path / "d")
    with pytest.raises(BenchError, match=message):
        open_recording(tmp_path / "d" / "a")


def test_a_recording_without_annotations_keeps_the_settings_around_it(tmp_path):
    take = full_recording(tmp_path / "take")
    put(tmp_path / "dataset.toml", "fps = 12")
    assert open_recording(take).fps == open_recording(take / "rgb").fps == 12
    put(take / "dataset.toml", "fps = 15")
    assert open_recording(take).fps == open_recording(take / "rgb").fps == 15


def test_every_verb_reads_a_recordings_own_settings_and_length(tmp_path):
    put(tmp_path / "day2" / "a" / "GraphML.xml", XML)
    put(tmp_path / "day2" / "a" / "dataset.toml", "first_frame = 1")
    dataset = own(tmp_path, TIMED + "day2/a,41,91,cut\na,5,80,cut\n", names="a")
    table, path = tmp_path / "annotations.csv", tmp_path / "day2" / "a" / "GraphML.xml"
    assert annotated_spans(table, [path], {})[0] == [(40, 90)] == [s.span for s in dataset.truth["day2/a"]]
    assert open_recording(path).n_frames == dataset.recordings["day2/a"].n_frames == 90
    assert listed_truth(table, {}).truth == dataset.truth
    assert listed_truth(put(tmp_path / "copy" / "annotations.csv", table.read_text()), {}) is None


@pytest.mark.parametrize(
    ("name", "content"), [("intrinsics.json", "{}"), ("../cam_K.txt", "1 1 1 1"), ("GraphML.xml", XML)]
)
def test_a_part_that_would_be_passed_over_is_refused(tmp_path, name, content):
    take = full_recording(tmp_path / "a")
    put(take / "SEC.dat", "frame 0 1 2\n" + CHAIN)
    stray = put(take / name, content).name
    with pytest.raises(BenchError, match="ignore_files"):
        own(tmp_path, "recording,label\na,x\n", names="")
    assert own(tmp_path, "recording,label\na,x\n", f'ignore_files = ["{stray}"]', names="").recordings


def test_a_class_called_unknown_or_idle_scores_like_any_other(tmp_path):
    def accuracy(label, toml=""):
        dataset = open_dataset(clips(tmp_path / label, PEOPLE, toml, ("cut", "stir", label)))
        return bench.run(
            "features-svm", dataset, results=tmp_path / "runs", jobs=1, mlflow=False, figures=False
        ).metrics["accuracy"]

    with pytest.raises(BenchError, match='unknown = "class"'):
        accuracy("Unknown")
    assert accuracy("Unknown", 'unknown = "class"') == accuracy("UNKNOWN") == accuracy("Idle") == 100


@pytest.mark.parametrize(("spec", "toml"), [("mot={}", ""), ("{}", 'unknown = "untrained"')])
def test_unknown_can_be_the_reserved_label(tmp_path, spec, toml):
    dataset = own(tmp_path, "recording,label\na,x\nb,unknown\n", toml, spec=spec.format(tmp_path))
    assert relabelled(dataset.protocols["classify"], dataset.truth["b"])[0].label == "Unknown"


@pytest.mark.parametrize("label", ["background", "SIL", "none", "<null>", "No_Action", "BG"])
def test_a_background_must_be_declared(tmp_path, label):
    table = TIMED + f"a,0,50,{label}\na,50,100,cut\n"
    with pytest.raises(BenchError, match=f'background = "{label}"'):
        own(tmp_path, table)
    for stated in (label, "Idle"):
        assert own(tmp_path, table, f'background = "{stated}"').protocols["segment"].background == stated
    assert own(tmp_path, f"recording,label\na,{label}\nb,cut\n").protocols["classify"].background is None


def test_idle_is_the_background_in_any_case(tmp_path):
    assert own(tmp_path, TIMED + "a,0,50,idle\na,60,100,cut\n").protocols["segment"].background == "idle"
