import pytest

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.datasets.card import read_card
from bench.datasets.registry import open_dataset
from bench.protocols.protocol import check_protocol, relabelled
from tests.io.samples import moving_square, put, save_frames
from tests.io.test_scenes import GRAPHS, XML


@pytest.fixture
def folder(tmp_path):
    """All 120 demos, laid out as the public copy is."""
    for name in read_card("maniac").download.sha256:
        put(tmp_path / name, XML)
    return tmp_path


def test_demos_and_protocols(folder):
    dataset = open_dataset(f"maniac={folder}")
    assert len(dataset.recordings) == 120
    assert dataset.truth["Put_on_Top_14"] == (Segment(40, 71, "Put_on_Top"),)
    assert list(dataset.recordings["Cutting_11"].graphs()) == GRAPHS
    assert dataset.object_names["Cutting_11"] == {2: "Cup"}
    paper, dev, chained = dataset.protocols.values()
    assert {int(name[-2:]) for name in paper.folds[0].test} == set(range(11, 16))
    assert [{int(name[-2:]) for name in fold.test} for fold in dev.folds] == [
        {n, n + 1} for n in range(1, 10, 2)
    ]
    assert {len(fold.train) for fold in dev.folds} == {64}
    assert paper.merged["Cutting"] == paper.merged["Chopping"]
    for protocol in (paper, dev):
        check_protocol(protocol, dict.fromkeys(dataset.recordings))
    with pytest.raises(BenchError, match="Chained_01"):
        check_protocol(chained, dict.fromkeys(dataset.recordings))


def test_demos_are_found_wherever_they_lie(tmp_path):
    put(tmp_path / "elsewhere" / "Take_Down_12" / "GraphML.xml", XML)
    root = put(tmp_path / "root" / "a" / "b" / "put on top 3" / "graphml.xml", XML).parents[3]
    (root / "link").symlink_to(tmp_path / "elsewhere")
    (root / "loop").symlink_to(root)
    put(root / "copy" / "Put_on_Top_03" / "GraphML.xml", XML)
    put(root / "copy" / "Put_on_Top_03" / "GraphML.xml~", "stale")
    put(root / "__MACOSX" / "Cutting_01" / "GraphML.xml", "clutter")
    assert list(open_dataset(f"maniac={root}").recordings) == ["Put_on_Top_03", "Take_Down_12"]
    put(root / "copy" / "Put_on_Top_03" / "GraphML.xml", XML.replace("70", "71"))
    with pytest.raises(BenchError, match="both for Put_on_Top_03"):
        open_dataset(f"maniac={root}")


@pytest.mark.parametrize("content", ["", XML[:200]], ids=["empty", "truncated"])
def test_a_damaged_file_gets_one_message(folder, content):
    path = put(folder / "training" / "HIDING_SECs" / "Hiding_04" / "GraphML.xml", content)
    with pytest.raises(BenchError) as caught:
        open_dataset(f"maniac={folder}")
    assert str(caught.value).startswith(str(path))
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("name", ["", "absent"])
def test_a_missing_dataset_gives_the_command(tmp_path, name):
    with pytest.raises(BenchError, match="bench data fetch maniac"):
        open_dataset(f"maniac={tmp_path / name}")


def test_pixels_start_at_the_first_key_frame(tmp_path):
    save_frames(put(tmp_path / "Hiding_01" / "GraphML.xml", XML).with_name("rgb"), moving_square(35))
    dataset = open_dataset(f"maniac={tmp_path}")
    assert [graph.frame for graph in dataset.recordings["Hiding_01"].graphs()] == [0, 30]
    assert dataset.truth["Hiding_01"] == (Segment(0, 35, "Hiding"),)


def test_long_sequences_come_through_the_own_data_format(folder):
    put(folder / "long" / "breakfast" / "GraphML.xml", XML)
    rows = "".join(f"breakfast,{40 + n},60,{x}\n" for n, x in enumerate(["Putting", "cutting", "Pouring"]))
    put(folder / "long" / "annotations.csv", "recording,start,stop,label\n" + rows)
    dataset = open_dataset(f"maniac={folder}")
    chained = dataset.protocols["chained"]
    assert (len(chained.folds[0].train), chained.folds[0].test) == (120, ("breakfast",))
    assert [s.label for s in relabelled(chained, dataset.truth["breakfast"])] == [
        "Put_on_Top",
        "Cutting",
        "Unknown",
    ]


def test_real_demos(real_data):
    dataset = open_dataset(f"maniac={real_data('maniac')}")
    check_protocol(dataset.protocols["dev"], dict.fromkeys(dataset.recordings))
    assert {found[0].label for found in dataset.truth.values()} == set(read_card("maniac").classes)
