import shutil

import pytest

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.datasets.card import read_card
from bench.datasets.registry import open_dataset
from tests.datasets import miniatures
from tests.datasets.miniatures import frame_numbers, video, write
from tests.io.samples import brightening, encode

ONE = "s08-d02-cam-002"
TABLE = "detectionGroundtruth-1-0.csv"


def mpii(folder, **options):
    return open_dataset(f"mpii={folder}", options)


@pytest.fixture
def folder(tmp_path):
    return miniatures.mpii(tmp_path)


def test_rows_become_zero_based_and_half_open(folder):
    dataset = mpii(folder)
    assert dataset.truth[ONE] == (
        Segment(0, 3, "Background activity"),
        Segment(3, 6, "open/close fridge"),
        Segment(5, 10, "take \\& put in cupboard"),
    )
    assert frame_numbers(dataset.recordings[ONE].colour()) == list(range(12))
    write(folder / TABLE, "\ufeff" + (folder / TABLE).read_text().replace(",", ";").replace("\n", "\r\n\r\n"))
    assert mpii(folder).truth == dataset.truth


def test_seven_subjects_are_tested_and_all_others_train(folder):
    protocols = mpii(folder).protocols
    folds = protocols["detection"].folds
    assert [name[:3] for fold in folds for name in fold.test] == [
        "s08",
        "s10",
        "s16",
        "s17",
        "s18",
        "s19",
        "s20",
    ]
    assert all(len(fold.train) == 7 for fold in folds)
    assert [fold.test for fold in protocols["tracked"].folds] == [(ONE,), ("s11-d02-cam-002",)]


def test_box_tracks_keep_their_names_and_drop_lost_boxes(folder):
    boxes = mpii(folder).recordings[ONE].boxes()
    assert boxes.names == {0: "l_hand", 1: "cutting board"}
    assert (boxes.frame[:5].tolist(), boxes.track[:5].tolist()) == ([0, 0, 1, 2, 2], [0, 1, 0, 0, 1])
    assert (boxes.low[2].tolist(), boxes.high[2].tolist()) == ([1, 2], [6, 8])
    write(folder / f"tracks/track_label_{ONE}.txt", "l_hand\t0\r\ncutting board\t1\r\n")
    assert mpii(folder).recordings[ONE].boxes().names == boxes.names


def test_without_videos_a_recording_ends_with_its_labels(folder):
    shutil.rmtree(folder / "videos")
    recording = mpii(folder).recordings[ONE]
    assert (recording.n_frames, recording.colour, recording.boxes().frame.max()) == (10, None, 9)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0 1 2 3 4 12 0 0 0", "box in frame 12"),
        ("0 9 2 3 4 0 0 0 0", "does not read as"),
        ("7 1 2 3 4 0 0 0 0", "does not name track 7"),
        ("0 1 2 3", "does not hold rows"),
    ],
)
def test_faulty_tracks(folder, rows, message):
    write(folder / f"tracks/output-{ONE}.txt", rows)
    with pytest.raises(BenchError, match=message):
        mpii(folder).recordings[ONE].boxes()


def test_labels_past_the_video_are_cut_only_on_request(folder):
    video(folder / f"videos/{ONE}.avi", 8)
    with pytest.raises(BenchError, match="8 frames, but its labels reach frame 10"):
        mpii(folder)
    assert mpii(folder, label_overhang_frames="2").truth[ONE][-1].span == (5, 8)


def test_all_faulty_rows_are_listed(tmp_path):
    write(
        tmp_path / TABLE,
        "subject,video,a,b,c,d\n8,v,0,3,2,mix\n8,v,1,3,2,fry\n8,v,1,3,2,mix\n9,v,1,3,2,mix\n",
    )
    with pytest.raises(BenchError, match=r"(?s)no header.*line 2.*from 1.*line 3: 'fry'.*line 5.*subject 8"):
        mpii(tmp_path)


def test_the_real_ground_truth_loads(real_data):
    truth = mpii(real_data("mpii")).truth
    rows = [segment for segments in truth.values() for segment in segments]
    assert (len(rows), len(truth), len({row.label for row in rows})) == (5609, 44, 65)
    assert {row.label for row in rows} == set(read_card("mpii").classes)


@pytest.mark.parametrize("n_frames", [5, 24])
def test_a_video_at_another_rate_is_refused_without_advice_to_cut(folder, n_frames):
    miniatures.video(folder / "videos" / f"{ONE}.avi", n_frames)
    with pytest.raises(BenchError, match="original") as refusal:
        mpii(folder)
    assert "overhang" not in str(refusal.value)


def test_dropped_frames_need_their_numbering_stated(folder):
    encode(folder / "videos" / f"{ONE}.avi", brightening(7), "mpeg4", [0, 1, 7, 8, 9, 10, 11])
    with pytest.raises(BenchError, match="frame_numbers"):
        mpii(folder)
    assert len(list(mpii(folder, frame_numbers="clock").recordings[ONE].colour())) == 12
