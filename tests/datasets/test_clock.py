"""Every stream and label of a recording is on one clock, or the dataset is refused with the cause."""

import pickle
import runpy
from datetime import UTC, datetime

import numpy as np
import pytest
from PIL import Image

from bench.core.errors import BenchError
from bench.datasets.own import annotated_spans, open_recording
from bench.datasets.registry import open_dataset
from bench.evaluation.selection import opened
from tests.io.samples import encode, put

LENGTHS = (270, 360, 450, 540)
LABELS = ("cut", "stir", "pour")


def thirds(n_frames, gap=0):
    return [(k * n_frames // 3 + gap, (k + 1) * n_frames // 3 - gap) for k in range(3)]


def features(n_frames, width=16):
    """Rows that drift slowly, as features of a video do. The first dimension tells the frame."""
    rng = np.random.default_rng(n_frames)
    rows = 3 * rng.normal(size=width) + np.cumsum(0.05 * rng.normal(size=(n_frames, width)), axis=0)
    rows[:, 0] = np.arange(n_frames) / 1024
    return rows.astype(np.float32)


def annotate(folder, spans, toml="", written=str):
    rows = [
        f"{name},{written(start)},{written(stop)},{label}\n"
        for name, found in spans.items()
        for (start, stop), label in zip(found, LABELS, strict=False)
    ]
    put(folder / "annotations.csv", "recording,start,stop,label\n" + "".join(rows))
    put(folder / "dataset.toml", toml)


def write(folder, lengths=LENGTHS, spans=thirds, stored=features, toml="", written=str):
    annotate(folder, {f"r{i}": spans(n) for i, n in enumerate(lengths)}, toml, written)
    for i, n in enumerate(lengths):
        np.save(folder / f"r{i}.npy", stored(n))
    return folder


def spans_in(folder, **options):
    return [[segment.span for segment in found] for found in open_dataset(folder, options).truth.values()]


def video(path, n_frames):
    """At 25 frames a second."""
    encode(path, np.zeros((n_frames, 16, 16, 3), np.uint8))


@pytest.mark.parametrize("gap", [0, 30])
@pytest.mark.parametrize(
    ("unit", "per_frame", "sign"),
    [
        ("seconds", 1 / 30, "in seconds"),
        ("ms", 1000 / 30, "the row needs"),
        ("15 fps", 1 / 2, "counted at about"),
        ("10 fps", 1 / 3, "counted at about"),
        ("60 fps", 2, "the row needs"),
    ],
)
def test_labels_in_another_unit_are_refused_until_it_is_stated(tmp_path, unit, per_frame, sign, gap):
    write(tmp_path, spans=lambda n: thirds(n, gap), toml="fps = 30", written=lambda x: round(x * per_frame))
    for options in ({}, {"align": "trim"}):
        with pytest.raises(BenchError, match=f"{sign}.* time_unit"):
            open_dataset(tmp_path, options)
        with pytest.raises(BenchError, match="time_unit"):
            annotated_spans(tmp_path / "annotations.csv", [tmp_path / "r0.npy"], options)
    assert spans_in(tmp_path, time_unit=unit) == [thirds(n, gap) for n in LENGTHS]
    asked = annotated_spans(tmp_path / "annotations.csv", [tmp_path / "r0.npy"], {"time_unit": unit})[0]
    assert asked == thirds(270, gap)


@pytest.mark.parametrize("lengths", [LENGTHS, (270,) * 3, (270,)])
@pytest.mark.parametrize("fps", [24, 25])
def test_labels_at_a_slightly_lower_rate(tmp_path, lengths, fps):
    write(tmp_path, lengths, written=lambda frame: round(frame * fps / 30))
    with pytest.raises(BenchError, match=f"about {fps} fps"):
        open_dataset(tmp_path)
    assert spans_in(tmp_path, time_unit=f"{fps} fps") == [thirds(n) for n in lengths]


@pytest.mark.parametrize("divisor", [2, 30])
def test_one_recording_in_another_unit(tmp_path, divisor):
    write(tmp_path, spans=lambda n: thirds(n // divisor if n == 360 else n))
    with pytest.raises(BenchError, match="in r1, which has 360 frames"):
        open_dataset(tmp_path)


@pytest.mark.parametrize(
    "spans",
    [
        lambda n: thirds(n - 47),
        lambda n: thirds(n, 35),
        lambda n: thirds(100),
        lambda n: thirds(180),
        lambda n: [(20, 60)],
        lambda n: [(n // 4, n // 2)],
        lambda n: thirds(n - 2),
    ],
)
def test_actions_may_end_before_their_recordings(tmp_path, spans):
    lengths = (270, 450, 900)
    assert spans_in(write(tmp_path, lengths, spans)) == [spans(n) for n in lengths]


def test_recordings_of_one_length_may_have_an_unlabelled_last_third(tmp_path):
    assert spans_in(write(tmp_path, (360,) * 4, lambda n: thirds(240))) == [thirds(240)] * 4


def test_a_fixed_schedule_may_leave_the_second_half_idle(tmp_path):
    schedule = [(50, 150), (200, 300)]
    assert spans_in(write(tmp_path, (600,) * 6, lambda n: schedule)) == [schedule] * 6


def test_labels_with_gaps_at_half_the_rate_of_equally_long_recordings(tmp_path):
    write(tmp_path, (360,) * 4, lambda n: thirds(n, 20), written=lambda frame: frame // 2)
    with pytest.raises(BenchError, match="counted at about"):
        open_dataset(tmp_path)


@pytest.mark.parametrize("lengths", [LENGTHS, (450,) * 4])
@pytest.mark.parametrize("fps", [25, 15, 10])
@pytest.mark.parametrize("spans", [lambda n: thirds(n, 6), lambda n: [(12, n - 12)]])
def test_labels_that_begin_promptly_and_leave_a_share_unlabelled(tmp_path, lengths, fps, spans):
    assert spans_in(write(tmp_path, lengths, spans)) == [spans(n) for n in lengths]
    write(tmp_path, lengths, spans, toml="fps = 30", written=lambda frame: round(frame * fps / 30))
    with pytest.raises(BenchError, match="counted at about"):
        open_dataset(tmp_path)
    assert spans_in(tmp_path, time_unit=f"{fps} fps") == [spans(n) for n in lengths]


def test_labels_that_fit_one_camera_and_not_another(tmp_path):
    annotate(tmp_path, {f"r{i}": thirds(90 + 9 * i, 4) for i in range(6)})
    for i in range(6):
        speed = 1 + i % 2
        encode(tmp_path / f"r{i}.mp4", np.zeros((speed * (90 + 9 * i), 16, 16, 3), np.uint8), fps=25 * speed)
    with pytest.raises(BenchError, match="as early in 2 more"):
        open_dataset(tmp_path)
    assert spans_in(tmp_path, time_unit="25 fps")[1][-1] == (140, 190)


LOADER = """
from bench import Dataset, Protocol, Recording, Segment

def load():
    recordings = {f"r{n}": Recording(f"r{n}", 30 * n, 30) for n in (9, 12, 15)}
    truth = {f"r{n}": [Segment(0, 4, "cut"), Segment(4, n, "stir")] for n in (9, 12, 15)}
    return Dataset("mine", recordings, truth, {"segment": Protocol("segment", "segment", ())})
"""


def test_a_users_loader_and_a_dataset_in_memory_give_frames(tmp_path):
    loader = put(tmp_path / "loader.py", LOADER)
    for spec in (f"{loader}:load", runpy.run_path(loader)["load"]()):
        with pytest.raises(BenchError, match=r"in seconds.*data.time_unit=frames"):
            opened(spec, {})
        assert opened(spec, {"time_unit": "frames"}).truth["r9"][1].stop == 9


def test_stating_frames_accepts_labels_that_end_half_way(tmp_path):
    write(tmp_path, spans=lambda n: thirds(n // 2), toml='time_unit = "frames"')
    assert spans_in(tmp_path) == [thirds(n // 2) for n in LENGTHS]


def test_seconds_need_a_rate_and_may_be_rounded_up(tmp_path):
    write(tmp_path, [110], lambda n: [(0.52, 2), (2, 5)])
    with pytest.raises(BenchError, match='time_unit = "seconds"'):
        open_dataset(tmp_path)
    with pytest.raises(BenchError, match="nothing gives the frame rate"):
        spans_in(tmp_path, time_unit="seconds")
    assert spans_in(tmp_path, time_unit="seconds", fps="25") == [[(13, 50), (50, 110)]]
    with pytest.raises(BenchError, match="holds no frame"):
        spans_in(tmp_path, time_unit="milliseconds", fps="25")
    put(tmp_path / "annotations.csv", "recording;start;stop;label\nr0;0,520;2,000;cut\n")
    assert spans_in(tmp_path, time_unit="seconds", fps="25") == [[(13, 50)]]


def test_trimming_cuts_a_few_frames_and_never_a_class(tmp_path):
    write(tmp_path, [100], lambda n: [(0, 50), (50, 104)], toml='align = "trim"')
    assert spans_in(tmp_path) == [[(0, 50), (50, 100)]]
    write(tmp_path, [100], lambda n: [(0, 50), (50, 140)], toml='align = "trim"')
    with pytest.raises(BenchError, match="needs 140 frames"):
        open_dataset(tmp_path)
    assert spans_in(tmp_path, trim_frames="40") == [[(0, 50), (50, 100)]]
    write(tmp_path, [100], lambda n: [(0, 100), (100, 104)], toml='align = "trim"')
    with pytest.raises(BenchError, match="cut all of 'stir'"):
        open_dataset(tmp_path)


@pytest.mark.parametrize("beside_video", [True, False])
@pytest.mark.parametrize("n_rows", [22, 23])
def test_strided_features(tmp_path, beside_video, n_rows):
    write(tmp_path, [90], stored=lambda n: features(n)[::4][:n_rows])
    if beside_video:
        video(tmp_path / "r0.mp4", 90)
    for options in ({}, {"align": "trim"}):
        with pytest.raises(BenchError, match="feature_stride") as refusal:
            open_dataset(tmp_path, options)
        assert "align" not in str(refusal.value)
    stated = {"feature_stride": "4"}
    expected = features(90)[np.minimum(np.arange(90) // 4, n_rows - 1) * 4]
    assert np.array_equal(open_dataset(tmp_path, stated).recordings["r0"].features(), expected)
    assert np.array_equal(open_recording(tmp_path / "r0.npy", stated).features(), expected)


@pytest.mark.parametrize("lengths", [LENGTHS, (120,) * 3])
def test_transposed_features_are_turned_where_shape_and_content_agree(tmp_path, lengths):
    write(tmp_path, lengths, stored=lambda n: features(n, 256).T)
    for recording in (open_dataset(tmp_path).recordings["r1"], open_recording(tmp_path / "r1.npy")):
        assert np.array_equal(recording.features(), features(lengths[1], 256))


@pytest.mark.parametrize("width", [120, 256])
def test_transposed_clips_of_one_length_are_refused(tmp_path, width):
    write(tmp_path, (120,) * 3, lambda n: [("", "")], lambda n: features(n, width).T)
    with pytest.raises(BenchError, match="features_transposed = true"):
        open_dataset(tmp_path)
    turned = open_dataset(tmp_path, {"features_transposed": "true"}).recordings["r0"]
    assert np.array_equal(turned.features(), features(120, width))


def test_features_wider_than_long_are_sound_but_one_turned_file_is_not(tmp_path):
    write(tmp_path, (60,) * 3, lambda n: [("", "")], lambda n: features(n, 256))
    assert open_dataset(tmp_path).recordings["r0"].features().shape == (60, 256)
    np.save(tmp_path / "r2.npy", features(60, 256).T)
    with pytest.raises(BenchError, match=r"r2\.npy has 60 dimensions"):
        open_dataset(tmp_path)


def test_as_many_dimensions_as_seconds_is_no_transposition(tmp_path):
    write(tmp_path, (270,) * 3, stored=lambda n: features(n, 9), written=lambda frame: frame // 30)
    with pytest.raises(BenchError, match="as if they were in seconds"):
        open_dataset(tmp_path)


def test_a_stated_rate_that_contradicts_the_video(tmp_path):
    write(tmp_path, [30])
    video(tmp_path / "r0.mp4", 30)
    assert open_recording(tmp_path / "r0.npy").fps == 25
    with pytest.raises(BenchError, match=r"fps is 30, but .* has 25 frames a second"):
        open_dataset(tmp_path, {"fps": "30"})
    assert open_dataset(tmp_path, {"fps": "30", "force_fps": "true"}).recordings["r0"].fps == 30


def boxes(folder, numbers):
    rows = [f"{number},1,{index},0,{index + 20},20\n" for index, number in enumerate(numbers)]
    put(folder / "boxes.csv", "frame,track,x0,y0,x1,y1\n" + "".join(rows))


@pytest.mark.parametrize(("unit", "step"), [("15 fps", 1), ("milliseconds", 1000 / 15)])
def test_boxes_in_another_unit(tmp_path, unit, step):
    write(tmp_path, [90], toml="fps = 30")
    boxes(tmp_path / "r0", [round(index * step) for index in range(45)])
    with pytest.raises(BenchError, match="track_time_unit"):
        open_dataset(tmp_path)
    with pytest.raises(BenchError, match="track_time_unit"):
        open_recording(tmp_path / "r0")
    read = open_dataset(tmp_path, {"track_time_unit": unit}).recordings["r0"].boxes()
    assert (read.frame.tolist(), read.low[:, 0].tolist()) == (list(range(90)), [k // 2 for k in range(90)])


def test_key_frames_in_seconds(tmp_path):
    write(tmp_path, [270], toml="fps = 30")
    put(tmp_path / "r0" / "SEC.dat", "frame 0 3 8\n1 2 0 1 0\n")
    with pytest.raises(BenchError, match=r"The graphs end at 9 .* seconds"):
        open_dataset(tmp_path)
    graphs = open_dataset(tmp_path, {"track_time_unit": "seconds"}).recordings["r0"].graphs()
    assert [graph.frame for graph in graphs] == [0, 90, 240]


NAMES = {
    "seconds": lambda s: f"{1.7e9 + s:.6f}",
    "milliseconds": lambda s: f"img_{round(1.7e12 + 1e3 * s)}",
    "nanoseconds": lambda s: str(17 * 10**17 + round(1e9 * s)),
    "since the start": lambda s: str(round(s, 3)),
    "date": lambda s: datetime.fromtimestamp(1.7e9 + 39 + s, UTC).strftime("%Y-%m-%d_%H-%M-%S.%f"),
}


def rgbd(folder, colour, depth, name=NAMES["seconds"], depth_delay_s=0.004):
    """Frames at 25 a second, whose pixels hold their tick."""
    for part, ticks, delay_s in (("rgb", colour, 0), ("depth", depth, depth_delay_s)):
        for tick in ticks:
            pixels = (
                np.full((4, 4, 3), tick, np.uint8) if part == "rgb" else np.full((4, 4), 1000 + tick, "u2")
            )
            Image.fromarray(pixels).save(put(folder / part / f"{name(tick / 25 + delay_s)}.png", b""))
    return folder


def ticks(recording):
    colour = [int(frame[0, 0, 0]) for frame in recording.colour()]
    return colour, [round(float(frame[0, 0]) * 1000) - 1000 for frame in recording.depth()]


def without(*lost):
    return [tick for tick in range(50) if tick not in lost]


@pytest.mark.parametrize("naming", NAMES)
def test_streams_are_paired_by_their_timestamps(tmp_path, naming):
    recording = open_recording(rgbd(tmp_path, without(5, 6, 7), without(30, 31), NAMES[naming]))
    expected = [{30: 29, 31: 32}.get(tick, tick) for tick in without(5, 6, 7)]
    assert ticks(pickle.loads(pickle.dumps(recording))) == (expected, expected)
    assert (recording.n_frames, recording.fps) == (47, 25)


def test_slower_depth_and_depth_on_its_own_clock(tmp_path):
    colour, depth = ticks(open_recording(rgbd(tmp_path / "a", range(20), range(0, 20, 2))))
    assert (colour, depth) == (list(range(20)), [tick // 2 * 2 for tick in range(20)])
    colour, depth = ticks(open_recording(rgbd(tmp_path / "b", range(20), range(20), depth_delay_s=500)))
    assert colour == depth == list(range(20))


def test_streams_that_hardly_overlap_are_refused(tmp_path):
    rgbd(tmp_path, range(20), range(15, 35))
    with pytest.raises(BenchError, match='pair_by = "order"'):
        open_recording(tmp_path)
    assert ticks(open_recording(tmp_path, {"pair_by": "order"})) == (list(range(20)), list(range(15, 35)))


def test_numbered_streams_with_gaps_are_paired_by_number(tmp_path):
    rgbd(tmp_path, without(5), without(30), lambda s: round(25 * s))
    colour, depth = ticks(open_recording(tmp_path, {"numbering_gaps": "true"}))
    assert colour == depth


def test_lost_frames_do_not_shift_labels(tmp_path):
    rgbd(tmp_path / "a", without(*range(5, 15)), without(*range(5, 15)))
    annotate(tmp_path, {"a": [(0, 0.8), (0.8, 2)]}, 'time_unit = "seconds"')
    assert spans_in(tmp_path) == [[(0, 10), (10, 40)]]
    for rows in ([(0, 20), (20, 50)], [(0, 10), (10, 40)]):  # Their end shows what they count.
        annotate(tmp_path, {"a": rows})
        assert spans_in(tmp_path) == [[(0, 10), (10, 40)]]
    annotate(tmp_path, {"a": [(20, 35)]})
    with pytest.raises(BenchError, match=r'has lost 10 .* "25 fps"'):
        open_dataset(tmp_path)
    assert spans_in(tmp_path, time_unit="25 fps") == [[(10, 25)]]
    assert spans_in(tmp_path, time_unit="frames") == [[(20, 35)]]


def test_jitter_is_no_lost_frame(tmp_path):
    jitter_s = np.random.default_rng(0).uniform(-0.012, 0.012, 51)
    rgbd(tmp_path / "a", range(50), range(50), lambda s: NAMES["seconds"](s + jitter_s[round(25 * s)]))
    annotate(tmp_path, {"a": [(20, 35)]}, "fps = 25")
    assert spans_in(tmp_path) == [[(20, 35)]]
    assert ticks(open_recording(tmp_path / "a")) == (list(range(50)),) * 2


def test_graphs_alone_give_no_rate_for_seconds(tmp_path):
    put(tmp_path / "a" / "SEC.dat", "frame 0 30 60\n1 2 0 1 0\n")
    annotate(tmp_path, {"a": [(1, 3)]}, 'time_unit = "seconds"')
    with pytest.raises(BenchError, match="nothing gives the frame rate"):
        open_dataset(tmp_path)
    assert spans_in(tmp_path, fps="25") == [[(25, 75)]]
