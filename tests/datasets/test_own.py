import pickle

import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.core.scene import Intrinsics, SceneGraph
from bench.core.segment import Segment
from bench.datasets.own import annotated_spans, open_recording
from bench.datasets.problems import DatasetError
from bench.datasets.registry import open_dataset
from bench.io.tracks import graphml
from bench.protocols.protocol import Fold
from tests.io.graph_files import write_graphs
from tests.io.samples import encode, moving_square, put, save_frames
from tests.io.test_scenes import BOXES, CHAIN, XML

TIMED = "recording,start,stop,label\n"


def own(folder, table, toml="", names="abcd", spec=None):
    """A dataset of 100-frame feature files."""
    for name in names:
        np.save(put(folder / f"{name}.npy", b""), np.ones((100, 2)))
    put(folder / "annotations.csv", table)
    put(folder / "dataset.toml", toml)
    return open_dataset(spec or folder)


def full_recording(folder):
    save_frames(folder / "rgb", moving_square(3))
    save_frames(folder / "depth", np.full((3, 32, 48), 4000, np.uint16))
    for index in range(3):
        np.savetxt(put(folder / "masks" / f"{index}.dat", b""), np.full((32, 48), index), "%d")
        put(folder / "clouds" / f"{index}.txt", "0 0 1 2\n")
    np.save(folder / "features.npy", np.ones((3, 5)))
    put(folder / "boxes.csv", BOXES)
    put(folder / "SEC.dat", CHAIN)
    return folder


def test_every_stream_of_a_recording(tmp_path):
    full_recording(tmp_path / "take")
    put(tmp_path / "intrinsics.txt", "50 50 24 16")
    dataset = own(tmp_path, "recording,label\ntake,cut\n", "rate = 15\ndepth_unit_m = 0.00025", names="")
    recording = pickle.loads(pickle.dumps(dataset.recordings["take"]))
    assert (recording.n_frames, recording.fps, recording.intrinsics) == (3, 15, Intrinsics(50, 50, 24, 16))
    assert np.array_equal(list(recording.colour()), moving_square(3))
    assert np.allclose(list(recording.depth()), 1)
    assert (
        [mask.max() for mask in recording.masks()]
        == [graph.frame for graph in recording.graphs()]
        == [0, 1, 2]
    )
    assert [cloud.labels.tolist() for cloud in recording.clouds()] == [[2]] * 3
    assert (recording.features().shape, len(recording.boxes().frame)) == ((3, 5), 3)
    assert dataset.object_names == {"take": {0: "hand", 7: "cup"}}
    assert dataset.truth == {"take": (Segment(0, 3, "cut"),)}


def test_a_recording_alone_keeps_its_datasets_settings_and_takes_options(tmp_path):
    take = full_recording(tmp_path / "take")
    own(tmp_path, "recording,label\ntake,cut\n", "depth_unit = 0.00025", names="")
    stated, chosen = open_recording(take), open_recording(take, {"depth_unit_m": "0.0005"})
    assert np.allclose([next(stated.depth()).max(), next(chosen.depth()).max()], [1, 2])
    assert stated.depth.recipe != chosen.depth.recipe
    assert stated.intrinsics is None
    with pytest.raises(BenchError, match=r"--set data.depth_units=1: .*depth_unit_m"):
        open_recording(take, {"depth_units": "1"})


@pytest.mark.parametrize(
    ("part", "stream", "n_frames"),
    [
        ("rgb", "colour", 3),
        ("boxes.csv", "boxes", 2),
        ("SEC.dat", "graphs", 45),
        ("GraphML.xml", "graphs", 71),
    ],
)
def test_one_file_is_a_recording(tmp_path, part, stream, n_frames):
    put(full_recording(tmp_path / "take") / "GraphML.xml", XML)
    recording = open_recording(tmp_path / "take" / part)
    assert (recording.id, list(recording.streams), recording.n_frames) == ("take", [stream], n_frames)


def test_streams_of_unequal_length_are_refused_unless_trimmed(tmp_path):
    (full_recording(tmp_path) / "depth" / "2.png").unlink()
    (tmp_path / "SEC.dat").unlink()
    with pytest.raises(BenchError, match=r"2 in .*depth, .*3 in .*clouds.* align"):
        open_recording(tmp_path)
    trimmed = open_recording(tmp_path, {"align": "trim"})
    assert trimmed.n_frames == len(list(trimmed.colour())) == len(trimmed.features()) == 2


def test_a_lost_picture_is_not_a_shorter_recording(tmp_path):
    (save_frames(tmp_path, moving_square(6)) / "3.png").unlink()
    with pytest.raises(BenchError, match=r"between 2\.png and 4\.png"):
        open_recording(tmp_path)
    assert open_recording(tmp_path, {"numbering_gaps": "true"}).n_frames == 5


def test_an_untimed_chain_beside_a_video_serves_only_untimed_labels(tmp_path):
    encode(put(tmp_path / "a" / "SEC.dat", CHAIN).with_name("demo.mp4"), moving_square())
    whole = own(tmp_path, "recording,label\na,Putting\n", names="", spec=f"mac={tmp_path}")
    assert (whole.name, [graph.frame for graph in whole.recordings["a"].graphs()]) == ("mac", [0, 4, 8])
    with pytest.raises(BenchError, match="3 unnumbered key frames"):
        own(tmp_path, TIMED + "a,2,9,Putting\n", names="")
    put(tmp_path / "a" / "SEC.dat", "frame 0 2 9\n" + CHAIN)
    assert [graph.frame for graph in open_dataset(tmp_path).recordings["a"].graphs()] == [0, 2, 9]


def test_key_frames_that_nothing_times_outlast_a_flicker(tmp_path):
    def frames(options=None):
        return [graph.frame for graph in open_recording(tmp_path / "a", options).graphs()]

    put(tmp_path / "a" / "SEC.dat", CHAIN)
    assert (frames(), frames({"spread_key_frames": "false"})) == ([0, 15, 30], [0, 1, 2])
    with pytest.raises(BenchError, match="3 unnumbered key frames"):
        own(tmp_path, TIMED + "a,0,3,Putting\n", names="")
    put(tmp_path / "a" / "SEC.dat", "1 2 0 0 0 1 1 1")
    assert frames() == list(range(6))
    assert own(tmp_path, TIMED + "a,3,6,Putting\n", names="").recordings["a"].n_frames == 6


def test_labels_may_outlast_the_last_key_frame(tmp_path):
    put(tmp_path / "a" / "GraphML.xml", XML)
    assert own(tmp_path, TIMED + "a,40,90,cut\n", names="").recordings["a"].n_frames == 90


def test_names_with_accents_suffixes_and_folders(tmp_path):
    table = "recording,label\ncafé 1,x\nday 2/007,x\nv1.2.npy,x\n"
    dataset = own(tmp_path, table, names=["cafe\u0301 1", "day 2/007", "v1.2"])
    assert list(dataset.recordings) == ["café 1", "day 2/007", "v1.2.npy"]


def test_the_default_task_follows_the_rows(tmp_path):
    assert list(own(tmp_path, "recording,label\na,x\nb,y\n").protocols) == ["classify", "segment"]
    apart = own(tmp_path, TIMED + "a,0,10,x\na,10,20,y\nb,0,5,x\n", 'background = "null"').protocols
    assert list(apart) == ["segment", "classify"]
    assert (apart["segment"].background, apart["segment"].overlapping) == ("null", False)
    assert own(tmp_path, TIMED + "a,0,11,x\na,10,20,y\nb,0,5,x\n").protocols["segment"].overlapping


def test_frames_counted_from_one_and_inclusive(tmp_path):
    table = TIMED + "a,1,10,x\na,11,20,y\na,21,100,x\n"
    with pytest.raises(BenchError, match="stop_inclusive"):
        own(tmp_path, table)
    truth = own(tmp_path, table, "first_frame = 1\nstop_inclusive = true").truth["a"]
    assert [segment.span for segment in truth] == [(0, 10), (10, 20), (20, 100)]


def test_fixed_folds_and_splits(tmp_path):
    folds = own(tmp_path, "recording,label,fold\na,x,10\nb,x,2\nc,x,2.0\n").protocols["classify"].folds
    assert folds == (Fold("2", ("a",), ("b", "c")), Fold("10", ("b", "c"), ("a",)))
    folds = own(tmp_path, "recording,label,split\na,x,Train\nb,x,test\n").protocols["classify"].folds
    assert folds == (Fold("test", ("a",), ("b",)),)


def test_seeded_folds_keep_subjects_whole_in_any_row_order(tmp_path):
    rows = ["a,x,ann\n", "b,y,ann\n", "c,x,bo\n", "d,y,cy\n"]
    first, second = (
        own(tmp_path, "recording,label,subject\n" + "".join(r)).protocols for r in (rows, rows[::-1])
    )
    assert first == second
    assert sorted(fold.test for fold in first["classify"].folds) == [("a", "b"), ("c",), ("d",)]


def test_one_subject_opens_without_folds(tmp_path):
    protocol = own(tmp_path, "recording,label,subject\na,x,ann\nb,y,ann\n").protocols["classify"]
    assert protocol.folds == ()
    assert "only one" in protocol.description


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("recording,label,subject,fold\na,x,ann,1\nb,x,ann,2\n", "subject 'ann' is in folds 1, 2"),
        ("recording,label,subject\na,x,ann\nb,x,\n", "line 3: b has no subject"),
        ("recording,label,subject\na,x,01\nb,x,1\n", "'01' and '1' are nearly the same"),
        ("recording,label,split\na,x,train\nb,x,spare\n", "line 3: the split is 'spare'"),
        ("recording,label,subject,split\na,x,ann,val\nb,x,ann,test\n", "'ann' is in splits test, val"),
        ("recording,label,split\na,x,train\na,y,test\n", "line 3: a has split 'test' here"),
        ("recording,label,split,fold\na,x,train,1\n", "both fold and split"),
        ("recording,label\na,Cut\nb,cut\n", "'Cut' and 'cut' are nearly the same"),
        ("recording,label\na,x\na.npy,x\n", "Use one name"),
        ("recording,label\n../a,x\n", "lies outside"),
        ("recording,label\n", "has no rows"),
        (TIMED + "a,0,101,x\n", "line 2: the row needs 101 frames, but a has 100"),
        (TIMED + "a,0,10,x\na,0,10,x\n", "line 3 repeats line 2"),
        (TIMED + "a,0,10,x\na,,,y\n", "line 3: start and stop are blank"),
    ],
)
def test_a_fault_is_named(tmp_path, table, message):
    with pytest.raises(BenchError, match=message):
        own(tmp_path, table)


@pytest.mark.parametrize(("written", "label"), [('"null"', "null"), ('"none"', "none"), ("0", "0")])
def test_any_word_or_number_can_be_the_background(tmp_path, written, label):
    dataset = own(tmp_path, TIMED + "a,0,10,x\n", f"background = {written}")
    assert dataset.protocols["segment"].background == label


def test_a_wrong_setting_names_its_file(tmp_path):
    with pytest.raises(BenchError, match=r"dataset.toml: fps cannot be 0"):
        own(tmp_path, TIMED + "a,0,10,x\n", "Rate = 0")


def test_spans_to_classify_are_read_like_the_datasets_annotations(tmp_path):
    table = TIMED + "a,1,10,x\na,11,20,y\na,21,100,x\n"
    dataset = own(tmp_path, table, "first_frame = 1\nstop_inclusive = true")
    spans = annotated_spans(tmp_path / "annotations.csv", [tmp_path / "a.npy"], {})[0]
    assert spans == [segment.span for segment in dataset.truth["a"]] == [(0, 10), (10, 20), (20, 100)]
    other = put(tmp_path / "other.csv", table)
    with pytest.raises(BenchError, match="first_frame = 1, which may or may not hold"):
        annotated_spans(other, [tmp_path / "a.npy"], {})
    assert (
        annotated_spans(other, [tmp_path / "a.npy"], {"first_frame": "1", "stop_inclusive": "true"})[0]
        == spans
    )


def test_all_problems_come_at_once(tmp_path):
    put(tmp_path / "e.mp4", b"")
    with pytest.raises(DatasetError) as caught:
        own(tmp_path, TIMED + "a,0,101,x\nb,x,5,x\nlost,0,5,x\ne,0,5,x\n")
    assert len(caught.value.problems) == 4


def test_real_clips(real_data):
    dataset = open_dataset(real_data("handwash"))
    assert [recording.n_frames for recording in dataset.recordings.values()] == [120] * 76
    assert len(dataset.protocols["classify"].folds) == 3


def test_real_rgbd(real_data):
    recording = open_recording(real_data("rgbd-push"), {"depth_unit_m": "0.00025"})
    assert (recording.n_frames, list(recording.streams)) == (100, ["colour", "depth"])
    assert 0.5 < np.median(next(recording.depth())) < 1.5


@pytest.fixture
def parsed(monkeypatch):
    """The graph files that have been parsed."""
    paths, read_file = [], graphml.read_file
    monkeypatch.setattr(graphml, "read_file", lambda path: paths.append(path) or read_file(path))
    return paths


def with_graphs(folder):
    put(folder / "annotations.csv", "recording,label\na,cut\n")
    write_graphs(folder / "a.xml", [SceneGraph(0, frozenset({1}), frozenset(), {1: (1.0, 2.0, 3.0)})])
    return open_dataset(folder).recordings["a"].graphs


def test_graphs_are_parsed_once_and_no_reader_changes_them(tmp_path, parsed):
    graphs = with_graphs(tmp_path)
    next(graphs()).positions.clear()
    assert (next(graphs()).positions, len(parsed)) == ({1: (1, 2, 3)}, 1)
    assert (list(pickle.loads(pickle.dumps(graphs))()), len(parsed)) == (list(graphs()), 2)
    write_graphs(tmp_path / "a.xml", [SceneGraph(0, frozenset({7}), frozenset())])
    assert next(graphs()).nodes == {7}


def test_the_graphs_of_a_large_dataset_are_not_kept(tmp_path, parsed, monkeypatch):
    monkeypatch.setattr("bench.datasets.own.folder._KEPT_BYTES", 10)
    list(with_graphs(tmp_path)())
    assert len(parsed) == 2
