"""Colour is read so that its frames and pixels are those of the labels and the other streams."""

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps

from bench.core.errors import BenchError
from bench.datasets.own import open_recording
from bench.datasets.registry import open_dataset
from tests.io.samples import brightening, encode, moving_square, numbers_in, put, save_frames

TICKS = [*range(10), *range(20, 40)]
VIDEOS = ["take.avi", "take.mkv", "take.mp4"]


def _with_dropped_frames(folder, name, rows, ticks=TICKS):
    encode(put(folder / name, b""), brightening(40)[ticks], "mpeg4", ticks, {"qmin": "1", "qmax": "1"})
    put(folder / "annotations.csv", "recording,start,stop,label\n" + rows)
    return folder


def _labelled_ticks(folder, **options):
    """The ticks that the frames labelled `b` show."""
    dataset = open_dataset(folder, options)
    (segment,) = (segment for segment in dataset.truth["take"] if segment.label == "b")
    return numbers_in(dataset.recordings["take"].colour())[segment.start : segment.stop]


@pytest.mark.parametrize("name", VIDEOS)
def test_frame_numbers_across_dropped_frames_must_be_explained(tmp_path, name):
    _with_dropped_frames(tmp_path, name, "take,0,25,a\ntake,25,30,b\n")
    with pytest.raises(BenchError, match=r"stores 30 frames in the time of 40.*frame_numbers"):
        open_dataset(tmp_path)
    assert _labelled_ticks(tmp_path, frame_numbers="stored") == list(range(35, 40))
    assert _labelled_ticks(tmp_path, frame_numbers="clock") == list(range(25, 30))


def test_frame_numbers_that_are_explained_are_not_taken_for_another_rate(tmp_path):
    _with_dropped_frames(tmp_path, "take.avi", "take,0,25,a\ntake,25,32,b\n")
    assert _labelled_ticks(tmp_path, frame_numbers="clock") == list(range(25, 32))


@pytest.mark.parametrize("name", VIDEOS)
def test_seconds_need_no_explanation(tmp_path, name):
    _with_dropped_frames(tmp_path, name, "take,0,1.0,a\ntake,1.0,1.6,b\n")
    assert _labelled_ticks(tmp_path, time_unit="seconds") == list(range(25, 40))


def test_one_dropped_frame_needs_no_explanation(tmp_path):
    ticks = [tick for tick in range(40) if tick != 5]
    _with_dropped_frames(tmp_path, "take.mkv", "take,0,25,a\ntake,25,39,b\n", ticks)
    assert _labelled_ticks(tmp_path) == list(range(26, 40))


@pytest.mark.parametrize(("n_rows", "ticks"), [(30, range(35, 40)), (40, range(25, 30))])
def test_another_stream_shows_what_frame_numbers_count(tmp_path, n_rows, ticks):
    _with_dropped_frames(tmp_path, "take/rgb.avi", "take,0,25,a\ntake,25,30,b\n")
    np.save(tmp_path / "take" / "features.npy", np.arange(3.0 * n_rows).reshape(n_rows, 3))
    assert _labelled_ticks(tmp_path, time_unit="frames") == list(ticks)


def _tagged(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


def _photographed(folder, orientation, masks):
    """One tagged picture of a red square, with a mask that is `tagged` too, `shown` or `stored`."""
    frame = moving_square(1)[0]
    Image.fromarray(frame).save(put(folder / "rgb/0.png", b""), exif=_tagged(orientation))
    if masks == "shown":
        with Image.open(folder / "rgb/0.png") as picture:
            frame = np.array(ImageOps.exif_transpose(picture))
    mask = Image.fromarray(frame[..., 0] // 255)
    mask.save(put(folder / "masks/0.png", b""), exif=_tagged(orientation if masks == "tagged" else 1))
    return folder


def _agree(recording):
    return np.array_equal(next(recording.colour())[..., 0] > 128, next(recording.masks()) > 0)


@pytest.mark.parametrize("orientation", range(2, 9))
@pytest.mark.parametrize("masks", ["tagged", "shown", "stored"])
def test_masks_lie_on_turned_pictures_or_are_refused(tmp_path, orientation, masks):
    _photographed(tmp_path, orientation, masks)
    if masks == "tagged" or (masks == "shown" and orientation > 4):
        assert _agree(open_recording(tmp_path))
    else:
        with pytest.raises(BenchError, match="pixels ="):
            open_recording(tmp_path)
        assert _agree(open_recording(tmp_path, {"pixels": masks}))


def test_wide_pixels_stay_as_the_masks_have_them(tmp_path):
    encode(tmp_path / "rgb.mp4", moving_square(3), settings={"aspect": "2"})
    assert next(open_recording(tmp_path).colour()).shape == (32, 96, 3)
    save_frames(tmp_path / "masks", moving_square(3)[..., 0] // 255)
    assert next(open_recording(tmp_path).colour()).shape == (32, 48, 3)
