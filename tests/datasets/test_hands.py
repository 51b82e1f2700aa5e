import pytest

import bench
from bench import BenchError, Protocol, Segment
from bench.evaluation.scoring import score_fold
from bench.features.streams import anonymous, narrowed

BY_HAND = ["0,4,reach,left", "2,6,hold,right"]


def write(folder, tracks, rows=("0,4,reach,",), hands=None):
    """Two takes of ten frames. `tracks` are the cells `track,name`."""
    for take in (0, 1):
        (folder / f"take{take}").mkdir(parents=True)
        boxes = [
            f"{frame},{track},{40 * place},{take},{40 * place + 30},30"
            for frame in range(10)
            for place, track in enumerate(tracks)
        ]
        (folder / f"take{take}" / "boxes.csv").write_text("\n".join(["frame,track,name,x0,y0,x1,y1", *boxes]))
    table = [f"take{take},{row}" for take in (0, 1) for row in rows]
    (folder / "annotations.csv").write_text("\n".join(["recording,start,stop,label,hand", *table]))
    (folder / "dataset.toml").write_text(f"hands = {hands or []}")
    return folder


@pytest.mark.parametrize(
    ("tracks", "hands", "found", "names"),
    [
        (["5,cup", "7,hand", "9,hand"], [7], (7,), ("7",)),
        (["5,cup", "7,hand", "9,hand"], ["Hand"], (7, 9), ("Hand", "Hand")),
        (["cup,cup", "right,hand", "left,hand"], ["left", "right"], (3, 2), ("left", "right")),
        (["cup,cup", "1,hand"], [1], (2,), ("1",)),
    ],
)
def test_hands_by_id_or_name(tmp_path, tracks, hands, found, names):
    write(tmp_path, tracks, hands=hands)
    for recording in (
        bench.open_dataset(tmp_path).recordings["take0"],
        bench.open_recording(tmp_path / "take0"),
    ):
        seen = anonymous(narrowed(recording, ["boxes"]))
        assert (seen.hands, seen.hand_names) == (found, names)
        assert narrowed(recording, []).hands == ()


@pytest.mark.parametrize("hands", ["[hnad]", "[7,8]"])
def test_a_hand_that_no_recording_has_is_refused(tmp_path, hands):
    write(tmp_path, ["5,cup", "7,hand"])
    with pytest.raises(BenchError, match="no track has that id or name"):
        bench.open_dataset(tmp_path, {"hands": hands})
    with pytest.raises(BenchError, match="no track has that id or name"):
        bench.open_recording(tmp_path / "take0", {"hands": hands})


def test_truth_and_setting_must_call_the_hands_alike(tmp_path):
    with pytest.raises(BenchError, match="column hand has left, right, and the setting hands has 1, 2"):
        bench.open_dataset(write(tmp_path, ["1,a", "2,b"], BY_HAND, [1, 2]))


def test_runs_with_given_hands_are_marked_and_scored_by_hand(tmp_path):
    data = write(tmp_path / "data", ["left,a", "right,b"], BY_HAND, ["left", "right"])
    quiet = {"results": tmp_path, "jobs": 1, "figures": False, "mlflow": False}
    blind, told = bench.run_grid(["majority", "shortcut"], [data], **quiet)
    assert (blind.method.given_hands, told.method.given_hands) == (False, True)
    assert "accuracy_per_hand" in told.metrics
    assert "‖" in bench.compare([told]).render("text")
    other = bench.run("shortcut", data, settings={"data.hands": "[right,left]"}, **quiet)
    assert other.cost.n_extracted == 2


@pytest.mark.parametrize(
    ("predicted", "expected"),
    [
        ([Segment(0, 4, "reach", hand="left"), Segment(2, 6, "hold", hand="right")], 100),
        ([Segment(0, 4, "reach", hand="right"), Segment(2, 6, "hold", hand="left")], 40),
        ([Segment(0, 4, "reach")], 70),
        ([Segment(0, 10, "reach", hand="third")], 60),
    ],
)
def test_accuracy_per_hand(predicted, expected):
    truth = [Segment(0, 4, "reach", hand="left"), Segment(2, 6, "hold", hand="right")]
    protocol = Protocol("p", "segment", (), hands=("left", "right"))
    assert score_fold(protocol, {"a": truth}, {"a": predicted}, {"a": 10})["accuracy_per_hand"] == expected
