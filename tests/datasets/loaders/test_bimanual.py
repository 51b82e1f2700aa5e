import json
import tarfile

import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.datasets.registry import open_dataset
from tests.io.samples import put

TAKE = "subject_1-task_1_k_cooking-take_0"
LABELS = {"right_hand": [0, [1, 4, "whisk_1"], 2, 10, 3], "left_hand": [0, 0, 1, None, 4]}


def entry(name, low, scale, certainty=1):
    box = {axis + end: (low + 0.1 * int(end)) * scale for axis in "xyz" for end in "01"}
    return {"instance_name": f"{name}_1", "class_name": name, "bounding_box": box, "certainty": certainty}


def takes(folder, scale=1, labels=LABELS):
    for subject in (1, 2):
        take = f"subject_{subject}/task_1_k_cooking/take_0"
        put(folder / "truth" / f"{take}.json", json.dumps(labels))
        for frame in range(4):
            listed = [
                entry("RightHand", frame / 10, scale),
                entry("RightHand", 2, scale, 0.2),
                entry("bowl", 1, scale),
            ]
            content = json.dumps(listed[: 2 if frame == 1 else 3])
            put(folder / "derived" / take / "3d_objects" / f"frame_{frame}.json", content)
    return f"bimanual={folder}"


@pytest.mark.parametrize("scale", [1, 1000])
def test_a_take_in_metres_or_millimetres(tmp_path, scale):
    dataset = open_dataset(takes(tmp_path, scale))
    boxes = dataset.recordings[TAKE].boxes()
    assert dataset.object_names[TAKE] == boxes.names == {3: "bowl", 2: "RightHand"}
    assert boxes.frame[boxes.track == 3].tolist() == [0, 2, 3]
    assert np.allclose(boxes.low[boxes.track == 2, 0], [0, 0.1, 0.2, 0.3])
    assert dataset.truth[TAKE] == (
        Segment(0, 1, "idle", hand="left"),
        Segment(0, 2, "approach", hand="right"),
        Segment(2, 4, "stir", hand="right"),
    )
    assert [fold.test[0][:9] for fold in dataset.protocols["segment"].folds] == ["subject_1", "subject_2"]


@pytest.mark.parametrize("row", [[0, 14, 4], [0, 1], [3, 1, 2], [0, 1, 9], [0, "stir", 4], None])
def test_faulty_labels_are_named(tmp_path, row):
    with pytest.raises(BenchError, match=r"take_0\.json, left_hand"):
        open_dataset(takes(tmp_path, labels=LABELS | {"left_hand": row}))


@pytest.mark.parametrize("content", ["", "[{", "[{}]", '{"a": 1}', "7"])
def test_a_faulty_frame_is_named(tmp_path, content):
    dataset = open_dataset(takes(tmp_path))
    put(dataset.recordings[TAKE].boxes.sources[0] / "frame_2.json", content)
    with pytest.raises(BenchError, match=r"frame_2\.json"):
        dataset.recordings[TAKE].boxes()


@pytest.mark.parametrize("value", [None, np.nan, 0, 3.4e38])
def test_a_box_that_stands_for_none_is_left_out(tmp_path, value):
    stream = open_dataset(takes(tmp_path)).recordings[TAKE].boxes
    box = {axis + end: value and sign * value for axis in "xyz" for end, sign in (("0", 1), ("1", -1))}
    listed = [entry(name, 1, 1) | {"bounding_box": own} for name, own in (("bowl", box), ("cup", None))]
    put(stream.sources[0] / "frame_2.json", json.dumps(listed))
    assert set(stream().frame) == {0, 1, 3}


def test_missing_last_frames_and_an_unlabelled_hand(tmp_path):
    spec = takes(tmp_path, labels={"right_hand": [0, 1, 40], "left_hand": []})
    for folder in tmp_path.rglob("3d_objects"):
        put(folder / "frame_37.json", "[]")
    dataset = open_dataset(spec)
    assert dataset.recordings[TAKE].n_frames == 40
    assert dataset.truth[TAKE] == (Segment(0, 40, "approach", hand="right"),)


def test_a_take_without_labels_is_named(tmp_path):
    spec = takes(tmp_path)
    next((tmp_path / "truth").rglob("*.json")).unlink()
    with pytest.raises(BenchError, match=r"has no subject_\d/task_1_k_cooking/take_0\.json"):
        open_dataset(spec)


def test_a_real_take(real_data, tmp_path):
    with tarfile.open(real_data("two-hands") / "zed.tar.xz", "r|xz") as archive:
        for member in archive:
            if member.isfile() and "subject_2/task_1_k_cooking/take_0" in member.name:
                archive.extract(member, tmp_path, filter="data")
    dataset = open_dataset(f"bimanual={tmp_path}")
    ((name, recording),) = dataset.recordings.items()
    assert {"left hand", "right hand"} < set(dataset.object_names[name].values())
    assert sum(segment.span.length for segment in dataset.truth[name]) == 2 * recording.n_frames


def test_the_hands_are_known_or_asked_for(tmp_path):
    spec = takes(tmp_path)
    recording = open_dataset(spec).recordings[TAKE]
    assert (recording.hands, recording.hand_names) == ((1, 2), ("left", "right"))
    assert open_dataset(spec, {"hands": "[bowl_1,other]"}).recordings[TAKE].boxes().names[1] == "bowl"
    assert open_dataset(spec, {"hands": "[]"}).recordings[TAKE].hands == ()
    with pytest.raises(BenchError, match=r"only RightHand, bowl.*data\.hands"):
        open_dataset(spec, {"hands": "[links,rechts]"}).recordings[TAKE].boxes()


def test_the_kit_dataset_needs_its_slow_takes_named(tmp_path):
    spec, slow = takes(tmp_path), "subject_1-task_9_w_sawing-take_0"
    for task in list(tmp_path.glob("*/subject_1/task_1_k_cooking")):
        task.rename(task.with_name("task_9_w_sawing"))
    with pytest.raises(BenchError, match="takes_at_15_fps"):
        open_dataset(spec)
    with pytest.raises(BenchError, match="has 'subject_7"):
        open_dataset(spec, {"takes_at_15_fps": "[subject_7-*]"})
    recordings = open_dataset(spec, {"takes_at_15_fps": "[subject_1-task_9*]"}).recordings
    assert {name: take.fps for name, take in recordings.items() if take.fps != 30} == {slow: 15}


def test_labels_at_half_the_rate_are_refused(tmp_path):
    half = {"right_hand": [0, 1, 2], "left_hand": [0, 0, 2]}
    with pytest.raises(BenchError, match="another rate"):
        open_dataset(takes(tmp_path, labels=half))
    assert open_dataset(takes(tmp_path, labels=half | {"left_hand": [0, 0, 2, None, 4]})).truth[TAKE]
