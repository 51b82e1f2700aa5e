import pytest

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.datasets.registry import open_dataset
from tests.datasets import miniatures
from tests.datasets.miniatures import frame_numbers, write

ONE = "boild-egg-1"


def ace(folder, **options):
    return open_dataset(f"ace={folder}", options)


@pytest.fixture
def folder(tmp_path):
    return miniatures.ace(tmp_path, [ONE, "ham-egg-2", "test_data_10_01"])


def test_both_layouts_load_with_images_in_natural_order_up_to_the_last_label(folder):
    dataset = ace(folder)
    subjects = {name: recording.subject for name, recording in dataset.recordings.items()}
    assert subjects == {ONE: "1", "ham-egg-2": "2", "test_data_10_01": "10"}
    assert dataset.truth[ONE] == (Segment(0, 3, "null"), Segment(3, 9, "breaking"), Segment(9, 11, "peeling"))
    assert frame_numbers(dataset.recordings["ham-egg-2"].colour()) == list(range(11))
    (fold,) = dataset.protocols["paper"].folds
    assert (len(fold.train), len(fold.test)) == (25, 10)


def test_a_label_belongs_to_the_image_of_its_number(folder):
    write(folder / ONE / "labels.txt", "2\t1\r\n3\t1\r\n")
    recording = ace(folder, depth_unit_m="0.1").recordings[ONE]
    assert frame_numbers(recording.colour()) == [2, 3]
    assert [(depth.shape, depth[0, 0]) for depth in recording.depth()] == [((24, 32), 2), ((24, 32), 3)]


def test_the_unit_of_8_bit_depth_is_never_guessed(folder):
    with pytest.raises(BenchError, match=r"unit is unknown.*data.depth_unit_m"):
        next(ace(folder).recordings[ONE].depth())


def test_all_problems_are_listed_together(folder):
    (folder / ONE / "image_jpg/4.jpg").unlink()
    write(folder / "data2/ham-egg/labels.txt", "0\t1\n1\t9\n")
    write(folder / "test_data_10_01/labels.txt", "0\t1\n2\t1\n")
    with pytest.raises(BenchError, match=r"(?s)no image number 4.*line 2: '9'.*line 2: frame 2 follows 0"):
        ace(folder)


def test_an_empty_folder_says_how_to_get_the_data(tmp_path):
    with pytest.raises(BenchError, match="Ask the organisers"):
        ace(tmp_path)
