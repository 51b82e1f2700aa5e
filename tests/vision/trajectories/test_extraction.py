import cv2
import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.core.threads import using_threads
from bench.vision.trajectories import (
    TrackSettings,
    dense_trajectories,
    descriptor_columns,
    draw_tracks,
    format_rows,
    improved_trajectories,
    track_points,
)
from tests.vision.trajectories.clips import extracted, panning, texture

both = pytest.mark.parametrize("extract", [dense_trajectories, improved_trajectories])


def test_default_columns_are_the_originals():
    spans = {name: (columns.start, columns.stop) for name, columns in descriptor_columns().items()}
    assert spans == {
        "shape": (10, 40),
        "hog": (40, 136),
        "hof": (136, 244),
        "mbhx": (244, 340),
        "mbhy": (340, 436),
    }


def test_a_pan_gives_straight_tracks_in_order():
    rows = extracted(panning(71, 93, 40, dx=1, dy=0))
    assert rows[:, [0, 6]].tolist() == sorted(rows[:, [0, 6]].tolist())
    assert (rows[0, 0], rows[-1, 0]) == (15, 39)
    assert np.median(np.abs(np.diff(track_points(rows), axis=1) - [1, 0])) < 0.02
    np.testing.assert_allclose(
        rows[:, 7:10], np.c_[rows[:, 1:3] / [93, 71], (rows[:, 0] - 7.5) / 40], atol=1e-6
    )
    hof = rows[:, descriptor_columns()["hof"]].reshape(-1, 9)
    assert (hof.argmax(axis=1) == 0).mean() > 0.95


@both
def test_results_repeat_and_do_not_depend_on_how_frames_are_stored(extract):
    frames = [np.hstack([texture(96, 90, 5), frame]) for frame in panning(96, 41, 17, dx=0, dy=1.5)]
    rows = extracted(frames, extract=extract)
    assert len(rows) > 50
    coloured = [np.asfortranarray(cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB)) for frame in frames]
    np.testing.assert_array_equal(extracted(coloured, extract=extract), rows)


def test_a_crowded_frame_comes_in_bounded_chunks_that_keep_the_order():
    chunks = list(dense_trajectories(panning(64, 80, 16), 16, TrackSettings(step=1)))
    assert [len(chunk) for chunk in chunks[:2]] == [2048, 2048]
    rows = np.concatenate(chunks)
    assert (np.diff(rows[:, 6]) >= 0).all()
    assert len(np.unique(rows[:, 1:3], axis=0)) == len(rows)


def test_rows_stream_out_before_the_clip_ends():
    frames = iter(panning(48, 48, 60))
    assert (next(dense_trajectories(frames, 60))[:, 0] == 15).all()
    assert len(list(frames)) == 30


@both
@pytest.mark.parametrize(
    "frames",
    [
        [],
        panning(48, 48, 1),
        panning(48, 48, 15),
        [texture(48, 48)] * 20,
        [np.zeros((48, 48, 3), np.uint8)] * 20,
    ]
    + [panning(*size, 20) for size in ((1, 1), (31, 200), (200, 31))],
    ids=["empty", "one", "short", "static", "black", "pixel", "low", "narrow"],
)
def test_clips_without_tracks_give_no_rows(extract, frames):
    assert not len(extracted(frames, extract=extract))


@both
@pytest.mark.parametrize("size", [(8, 8), (9, 130), (131, 11), (32, 32), (47, 49), (65, 63)])
@pytest.mark.parametrize("length", [1, 3])
def test_noise_of_odd_sizes_gives_normalised_rows(extract, size, length):
    settings = TrackSettings(
        length, 2, patch=8, temporal_cells=length, min_deviation_px=0, camera_motion_px=0
    )
    rows = extracted([texture(*size, seed, sigma=1) for seed in range(6)], settings, extract)
    assert len(rows)
    assert np.isfinite(rows).all()
    for name in ("hog", "hof", "mbhx", "mbhy"):
        np.testing.assert_allclose(
            (rows[:, descriptor_columns(settings)[name]] ** 2).sum(axis=1), length, rtol=1e-4
        )


@both
def test_harsh_patterns_and_flashes_give_finite_rows(extract):
    y, x = np.indices((64, 80))
    patterns = [
        (x + y) // 4,
        x // 3,
        x * 0,
        (x + y + 1) // 4,
        x // 5 + y // 5,
        x * 0 + 1,
        x + y,
        (x - y) // 6,
    ]
    frames = [(pattern % 2 * 255).astype(np.uint8) for pattern in patterns]
    rows = extracted(frames, TrackSettings(length=3, min_deviation_px=0, camera_motion_px=0), extract)
    assert len(rows)
    assert np.isfinite(rows).all()


def test_start_and_end_frames_select_a_part_and_keep_its_numbers():
    frames = panning(48, 64, 40)
    expected = extracted(frames[7:31])
    expected[:, 0] += 7
    np.testing.assert_array_equal(extracted(frames, TrackSettings(start_frame=7, end_frame=30)), expected)
    assert not len(extracted(frames, TrackSettings(start_frame=40)))


def test_sparser_settings_thin_the_tracks():
    frames = panning(64, 64, 30)
    assert set(extracted(frames, TrackSettings(seed_every=4))[:, 0]) == {15, 19, 23, 27}
    assert set(extracted(frames, TrackSettings(scales=1))[:, 6]) == {1}
    assert 0 < len(extracted(frames, TrackSettings(step=10))) < len(extracted(frames)) / 3
    assert not len(extracted(frames, TrackSettings(step=100)))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("length", 0),
        ("length", 7.5),
        ("length", "long"),
        ("step", True),
        ("step", 10**30),
        ("patch", 4),
        ("scales", None),
        ("temporal_cells", 16),
        ("quality", float("nan")),
        ("histogram_offset", 0),
        ("min_deviation_px", 60),
        ("start_frame", -1),
        ("end_frame", -1),
    ],
)
def test_bad_settings_are_named(name, value):
    with pytest.raises(BenchError, match=name):
        TrackSettings(**{name: value})


@pytest.mark.parametrize(
    "odd", [np.zeros((48, 48), "f4"), np.zeros((48, 48, 4), "u1"), np.zeros((48, 50), "u1")]
)
def test_bad_frames_are_named(odd):
    with pytest.raises(BenchError, match="frame 2 is"):
        extracted([*panning(48, 48, 2), odd])


def test_text_has_the_originals_precision():
    settings = TrackSettings(length=1, spatial_cells=1, temporal_cells=1)
    rows = np.full((2, 45), 0.25, np.float32)
    rows[:, 0] = 7
    assert format_rows(rows, settings) == ("7\t" + "0.250000\t" * 11 + "0.2500000\t" * 33 + "\n") * 2
    assert format_rows(rows[:0], settings) == ""
    with pytest.raises(BenchError, match="436"):
        format_rows(rows)


def test_a_drawn_trail_grows_with_its_track():
    row = np.zeros((1, 436), np.float32)
    row[0, [0, 1, 2, 5, 6]], row[0, 10:40:2] = (17, 25, 20, 30, 1), 1 / 15
    frames = [np.zeros((40, 50, 3), np.uint8)] * 19
    drawn = [np.flatnonzero(frame[20].max(axis=1) > 80) for frame in draw_tracks(frames, row)]
    assert [(drawn[time].min(), drawn[time].max()) for time in (7, 17)] == [(10, 21), (10, 41)]
    assert not any(len(drawn[time]) for time in (0, 2, 18))
    assert not frames[0].any()


@both
def test_the_rows_are_the_same_with_any_number_of_threads(extract):
    frames = panning(96, 128, 36, dx=-0.5)
    for time, frame in enumerate(frames):
        frame[30:66, 2 * time : 2 * time + 36] = texture(36, 36, seed=1)
    alone = extracted(frames, extract=extract)
    assert len(alone)
    for count in (2, 3):
        with using_threads(count):
            np.testing.assert_array_equal(extracted(frames, extract=extract), alone)
