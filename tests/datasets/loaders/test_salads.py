import shutil
import zipfile

import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.datasets.card import read_card
from bench.datasets.loaders.salads_labels import label_frames, read_activities
from bench.datasets.registry import open_dataset
from bench.evaluation.scoring import score_fold
from bench.protocols.protocol import check_protocol, protocol_hash, relabelled
from tests.datasets.miniatures import FRAME_LABELS, frame_numbers, mstcn_salads, original_salads, video, write

ONE = "rgb-01-1"


def salads(folder, **options):
    return open_dataset(f"50salads={folder}", options)


def per_frame(dataset, protocol_name):
    protocol = dataset.protocols[protocol_name]
    labels = [protocol.background] * dataset.recordings[ONE].n_frames
    for segment in relabelled(protocol, dataset.truth[ONE]):
        labels[segment.start : segment.stop] = [segment.label] * segment.span.length
    return labels


def subjects_of(dataset):
    return {name: recording.subject for name, recording in dataset.recordings.items()}


@pytest.fixture
def original(tmp_path):
    return original_salads(tmp_path, ["01-1"])


@pytest.fixture
def mstcn(tmp_path):
    return mstcn_salads(tmp_path, ["01-1"])


def test_annotations_are_set_against_the_timestamps(original):
    dataset, serve = salads(original), ["serve_salad_onto_plate"] * 2
    assert list(dataset.recordings) == [ONE]
    none = ["background"]
    assert per_frame(dataset, "mid") == none * 2 + ["cut_tomato"] * 4 + none + ["add_salt"] * 2 + serve + none
    assert per_frame(dataset, "eval") == ["null"] * 2 + ["cut"] * 4 + ["null"] * 3 + serve + ["null"]
    assert per_frame(dataset, "mstcn") == FRAME_LABELS


@pytest.mark.parametrize("unpacked", [False, True])
def test_colour_and_depth_align_and_missing_depth_repeats(original, unpacked):
    if unpacked:
        with zipfile.ZipFile(packed := original / "depth/depth-01-1.zip") as archive:
            archive.extractall(original / "depth-01-1")
        packed.unlink()
    recording = salads(original).recordings[ONE]
    assert frame_numbers(recording.colour()) == list(range(12))
    depth = np.array(list(recording.depth()))
    assert depth.shape == (12, 24, 32)
    assert (depth[:, 0, 0] * 1000).round().tolist() == [0, 1001, 1002, 1002, 1004, 1004, *range(1006, 1012)]


def test_the_depth_unit_and_registration_are_settings(original):
    usual, other = salads(original), salads(original, depth_unit_m="0.002")
    assert other.options == {"depth_unit_m": "0.002"}
    assert list(other.recordings[ONE].depth())[1][0, 0] == pytest.approx(2.002)
    assert other.recordings[ONE].depth.recipe != usual.recordings[ONE].depth.recipe
    assert salads(original, depth_registered="false").recordings[ONE].depth is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"unit": "1"}, "data.unit=1: there is no parameter"),
        ({"depth_unit_m": "mm"}, "data.depth_unit_m=mm: .*number"),
        ({"depth_unit_m": "-1"}, "greater than or equal to 0"),
        ({"labels": "best"}, "'auto', 'annotations' or 'frames'"),
        ({"labels": "frames"}, "no frame labels"),
        ({"timestamps_past_video_frames": "0"}, "has 13 frames and .* has 12"),
    ],
)
def test_settings_that_cannot_hold_are_refused(original, options, message):
    with pytest.raises(BenchError, match=message):
        salads(original, **options)


def test_annotations_are_never_aligned_without_timestamps(original):
    shutil.rmtree(original / "timestamps")
    with pytest.raises(BenchError, match=r"no timestamps.*not at time 0"):
        salads(original)


def test_all_problems_are_listed_together(tmp_path):
    original_salads(tmp_path, ["01-1", "01-2", "02-1", "02-2", "03-1"])
    (tmp_path / "timestamps/timestamps-01-1.txt").unlink()
    write(
        tmp_path / "activityAnnotations/01-2-activityAnnotation.txt", "1 2 cut_tomato_core\n1 2 cut_onion\n"
    )
    write(tmp_path / "timestamps/timestamps-02-1.txt", "".join(f"{n}\n" for n in range(12)))
    video(tmp_path / "rgb/rgb-02-2.avi", 14)
    write(tmp_path / "copy/timestamps-03-1.txt", "7\n")
    with pytest.raises(BenchError) as caught:
        salads(tmp_path)
    for part in (
        "needs timestamps-01-1",
        "line 2: 'cut_onion'",
        "microseconds",
        "14 frames",
        "both for 03-1",
    ):
        assert part in str(caught.value)


def test_the_mstcn_layout(mstcn):
    write(mstcn / "results/rgb-01-1.txt", "### a prediction\nadd_oil add_oil")
    dataset = salads(mstcn)
    assert per_frame(dataset, "mstcn") == FRAME_LABELS
    assert dataset.recordings[ONE].features().tolist() == [[frame] * 3 for frame in range(12)]
    assert dataset.protocols["mstcn"].folds[0].test[:3] == (ONE, "rgb-01-2", "rgb-06-1")
    shutil.rmtree(mstcn / "splits")
    assert salads(mstcn).protocols["mstcn"].folds[0].test[:3] == (ONE, "rgb-01-2", "rgb-02-1")


def test_frame_labels_take_a_video_that_is_at_most_eight_frames_longer(mstcn):
    video(mstcn / "rgb-01-1.avi", 20)
    assert frame_numbers(salads(mstcn).recordings[ONE].colour()) == list(range(12))
    for n_frames in (21, 11):
        video(mstcn / "rgb-01-1.avi", n_frames)
        with pytest.raises(BenchError, match="past the surplus"):
            salads(mstcn)


def test_faults_in_the_mstcn_layout(mstcn):
    np.save(mstcn / "features/rgb-01-1.npy", np.zeros((3, 6)))
    write(mstcn / "groundTruth/rgb-01-2.txt", "4\n4\n")
    (mstcn / "splits/test.split3.bundle").unlink()
    with pytest.raises(BenchError, match=r"(?s)shape \(3, 6\).*19 class names: '4'.*lacks test.split3"):
        salads(mstcn)


def test_frame_segments_are_one_based_and_inclusive(tmp_path):
    write(tmp_path / "rgb-01-1.txt", "1,2,action_start,0\r\n3,3,cut_cheese,6\r\n4,5,action_end,18\r\n")
    assert per_frame(salads(tmp_path), "eval") == ["null", "null", "cut", "null", "null"]
    write(tmp_path / "rgb-01-1.txt", "0,2,action_start,0\n")
    with pytest.raises(BenchError, match="line 1: frames 0 to 2"):
        salads(tmp_path)


def test_the_two_sources_of_labels_are_a_choice(original):
    mstcn_salads(original, ["01-1"])
    timed, framed = salads(original), salads(original, labels="frames")
    assert set(timed.recordings[ONE].streams) == {"colour", "depth"}
    assert set(framed.recordings[ONE].streams) == {"colour", "depth", "features"}
    for name, protocol in timed.protocols.items():
        assert protocol_hash(protocol) != protocol_hash(framed.protocols[name])


def test_a_partial_download_is_scored_only_on_request(tmp_path):
    mstcn_salads(tmp_path, ["01-1", "03-1"])
    whole, partial = salads(tmp_path), salads(tmp_path, partial="true")
    with pytest.raises(BenchError, match="not there: rgb-01-2"):
        check_protocol(whole.protocols["eval"], subjects_of(whole))
    assert [fold.test for fold in partial.protocols["eval"].folds] == [("rgb-03-1",), (ONE,)]


def test_the_real_labels_load(real_data):
    dataset = salads(real_data("50salads"))
    assert len(dataset.recordings) == 50
    for name, n_classes in {"eval": 10, "mid": 18, "mstcn": 19, "eval-mstcn": 10, "mid-mstcn": 18}.items():
        protocol = dataset.protocols[name]
        check_protocol(protocol, subjects_of(dataset))
        assert [len(fold.test) for fold in protocol.folds] == [10] * 5
        assert (
            len({s.label for found in dataset.truth.values() for s in relabelled(protocol, found)})
            == n_classes
        )


def test_the_real_annotations_rebuild_the_real_frame_labels(real_data, original):
    """Without real timestamps, frames are spaced evenly from the first action's start to the last's end."""
    folder = real_data("50salads/activityAnnotations")
    dataset, protocol = salads(real_data("50salads/frame-segments")), salads(original).protocols["mstcn"]
    rebuilt, lengths, classes = {}, {}, read_card("50salads").classes
    for name, truth in dataset.truth.items():
        rows = read_activities(folder / f"{name[4:]}-activityAnnotation.txt", classes)
        start_us, end_us = min(start for start, _, _ in rows), max(end for _, end, _ in rows)
        lengths[name], first, last = truth[-1].stop, truth[0].stop, truth[-1].start
        times_us = start_us + (np.arange(lengths[name]) - first + 0.5) * (end_us - start_us) / (last - first)
        rebuilt[name] = relabelled(protocol, label_frames(rows, times_us))
    assert score_fold(protocol, dataset.truth, rebuilt, lengths)["accuracy"] == pytest.approx(99.4, abs=0.1)


def test_a_bundle_may_begin_with_a_comment(mstcn):
    folds = salads(mstcn).protocols["mstcn"].folds
    for bundle in mstcn.glob("splits/*.bundle"):
        bundle.write_text("#bundle of one split\n" + bundle.read_text())
    assert salads(mstcn).protocols["mstcn"].folds == folds
