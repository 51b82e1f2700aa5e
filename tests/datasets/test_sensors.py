"""Tracker and sensor output with markers and faults: each gives the clean result, or a refusal."""

import runpy
import struct

import numpy as np
import pytest
from PIL import Image

from bench import BenchError, open_dataset
from bench.core.scene import OBJECT_ZERO, Intrinsics
from bench.datasets.check import check_dataset
from bench.datasets.own import open_recording
from bench.evaluation.selection import opened
from bench.methods.sec.method import Sec
from tests.io.samples import put

FRAMES = range(40)


def scene(frame):
    """A hand (1) pushes a cup (2) from frame 10 to frame 30. A plate (3) lies apart."""
    hand = 6 + 2 * min(frame, 30) - 2 * max(frame - 30, 0)
    cup = 42 + 2 * int(np.clip(frame - 10, 0, 20))
    return {1: (hand, 10, hand + 16, 30), 2: (cup, 12, cup + 14, 26), 3: (70, 50, 100, 70)}


def contacts(folder, **settings):
    """The number of objects, and the spans in which any touch."""
    recording = open_recording(folder / "take", settings)
    graphs = list(Sec().graphs(recording))
    touching = np.zeros(recording.n_frames, bool)
    for graph in graphs:
        touching[graph.frame :] = bool(graph.edges)
    edges = np.flatnonzero(np.diff(touching, prepend=False, append=False)).tolist()
    return len({node for graph in graphs for node in graph.nodes}), list(
        zip(edges[::2], edges[1::2], strict=True)
    )


def assert_clean(folder, **settings):
    n_objects, spans = contacts(folder, **settings)
    assert (n_objects, len(spans)) == (3, 1)
    # The median filter on boxes cuts the turn of the hand, and a contact between masks lasts a little longer.
    stop = 29 if (folder / "take" / "boxes.csv").exists() else 32
    assert np.abs(np.subtract(spans, (10, stop))).max() <= 1


def assert_refused(folder, message):
    """Every verb opens a dataset or a recording."""
    put(folder / "annotations.csv", "recording,label\ntake,push\n")
    for opening in (lambda: open_dataset(folder), lambda: open_recording(folder / "take")):
        with pytest.raises(BenchError, match=message):
            opening()
    assert check_dataset(str(folder), quick=True).problems


ROWS = [(frame, track, *box) for frame in FRAMES for track, box in scene(frame).items()]


def with_boxes(folder, rows, more_columns=""):
    lines = [f"frame,track,x0,y0,x1,y1{more_columns}", *(",".join(map(str, row)) for row in rows)]
    put(folder / "take" / "boxes.csv", "\n".join(lines))
    return folder


@pytest.mark.parametrize(
    "marked",
    [
        *((track, 20, 10, 90, 60) for track in (-1, "-1.0", "nan", "None", "<NA>", "?", 2**32 - 1)),
        *((4, *box) for box in ([0] * 4, [-1] * 4, [-999] * 4, ["inf"] * 4, [-1, -1, 0, 0])),
    ],
)
def test_untracked_and_absent_boxes_are_no_objects(tmp_path, marked):
    with_boxes(tmp_path, ROWS + [(frame, *marked) for frame in FRAMES] * 2)
    assert_clean(tmp_path)
    assert open_recording(tmp_path / "take").boxes().track[:3].tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("column", "there", "gone"),
    [
        ("outside", 0, 1),
        ("Lost", "", "TRUE"),
        ("is_visible", 1, 0.0),
        ("conf", -1, 0),
        ("state", "ok", "lost"),
    ],
)
def test_a_column_can_mark_a_box_as_absent(tmp_path, column, there, gone):
    stale = [(frame, 4, 20, 10, 90, 60, gone) for frame in FRAMES]
    assert_clean(with_boxes(tmp_path, [(*row, there) for row in ROWS] + stale, f",{column}"))


def test_boxes_that_are_all_untracked_are_refused(tmp_path):
    assert_refused(with_boxes(tmp_path, [(frame, -1, *box) for frame, _, *box in ROWS]), "track of -1")


def shuffled_ids(frame):
    return dict(zip((1, 2, 3), np.random.default_rng(frame).permutation(3) + 1, strict=True))


RENUMBERINGS = {
    "new in each frame": lambda frame, track: 3 * frame + track,
    "new in every third": lambda frame, track: 3 * (frame // 3) + track,
    "new for the hand": lambda frame, track: 10 + frame if track == 1 else track,
    "detection order": lambda frame, track: shuffled_ids(frame)[track],
}


@pytest.mark.parametrize("renumber", RENUMBERINGS.values(), ids=RENUMBERINGS)
def test_boxes_whose_ids_do_not_last_are_refused(tmp_path, renumber):
    with_boxes(tmp_path, [(frame, renumber(frame, track), *box) for frame, track, *box in ROWS])
    assert_refused(tmp_path, "keeps its id.*trust_ids")
    assert open_recording(tmp_path / "take", {"trust_ids": "true"}).boxes().frame.size == len(ROWS)


def test_an_index_that_shifts_when_the_hand_enters_is_refused(tmp_path):
    late = [(frame, track - (frame < 5), *box) for frame, track, *box in ROWS if frame >= 5 or track > 1]
    assert_refused(with_boxes(tmp_path, late), "first in frame 5")


@pytest.mark.parametrize("seed", range(10))
def test_a_noisy_tracker_is_not_refused(tmp_path, seed):
    """It jitters, misses boxes, loses the plate for long, swaps two ids once, and sees things."""
    random = np.random.default_rng(seed)
    rows = [
        (frame, track if frame < 20 else {1: 2, 2: 1, 3: 7}[track], *(box + random.normal(0, 1.5, 4)))
        for frame, track, *box in ROWS
        if random.random() > 0.3 and not (track == 3 and 3 < frame < 30)
    ]
    rows += [(frame, 100 + frame, *(random.uniform(0, 99) + np.array([0, 0, 9, 9]))) for frame in FRAMES]
    assert open_recording(with_boxes(tmp_path, rows) / "take").boxes().frame.size == len(rows)


def test_overlapping_boxes_may_flicker_but_not_swap(tmp_path):
    def box(frame, track):
        return frame + 9 * track, 10, frame + 9 * track + 40, 50

    with_boxes(tmp_path, [(frame, frame % 2, *box(frame, frame % 2)) for frame in FRAMES])
    assert contacts(tmp_path)[0] == 2
    swapping = [(frame, (frame + track) % 2, *box(frame, 2 * track)) for frame in FRAMES for track in (0, 1)]
    assert_refused(with_boxes(tmp_path, swapping), "number detections")


def test_near_key_frames_are_interpolated(tmp_path):
    assert_clean(with_boxes(tmp_path, [row for row in ROWS if row[0] % 5 == 0]))


@pytest.mark.parametrize("dense_track", [None, 1])
def test_far_key_frames_need_the_users_word(tmp_path, dense_track):
    with_boxes(tmp_path, [row for row in ROWS if row[0] in (0, 10, 20, 30, 39) or row[1] == dense_track])
    put(tmp_path / "dataset.toml", "fps = 10")
    assert_refused(tmp_path, "key frames alone.*box_gap_s = 1 ")
    boxes = open_recording(tmp_path / "take", {"box_gap_s": "1"}).boxes()
    assert np.allclose(np.column_stack([boxes.frame, boxes.track, boxes.low, boxes.high]), ROWS)
    assert open_recording(tmp_path / "take", {"box_gap_s": "0"}).boxes().frame.size < len(ROWS) / 2


def test_key_frames_in_milliseconds_are_not_held(tmp_path):
    with_boxes(tmp_path, [(100 * frame, *rest) for frame, *rest in ROWS if frame % 10 == 0])
    put(tmp_path / "dataset.toml", 'fps = 10\ntrack_time_unit = "milliseconds"')
    assert_refused(tmp_path, "key frames alone")


@pytest.mark.parametrize(
    ("stored", "key", "value"),
    [
        (lambda x0, y0, x1, y1: (x0, y0, x1 - x0, y1 - y0), "box_format", "corner-size"),
        (
            lambda x0, y0, x1, y1: ((x0 + x1) / 2, (y0 + y1) / 2, x1 - x0, y1 - y0),
            "box_format",
            "centre-size",
        ),
        (lambda *box: np.divide(box, [98, 80, 98, 80]), "box_scale", "[98, 80]"),
    ],
)
def test_boxes_that_are_not_corners_in_pixels_need_a_setting(tmp_path, stored, key, value):
    assert_refused(with_boxes(tmp_path, [(*row[:2], *stored(*row[2:])) for row in ROWS]), key)
    boxes = open_recording(tmp_path / "take", {key: value}).boxes()
    assert np.allclose(np.hstack([boxes.low, boxes.high]), np.array(ROWS)[:, 2:])


def label_map(frame, ids=(1, 2, 3), background=0, rim=None):
    labels = np.full((80, 120), background, np.int32)
    for x0, y0, x1, y1 in scene(frame).values() if rim else ():
        labels[y0 - 2 : y1 + 2, x0 - 2 : x1 + 2] = rim
    inset = int(bool(rim))
    for label, (x0, y0, x1, y1) in zip(ids, scene(frame).values(), strict=True):
        labels[y0 + inset : y1 - inset, x0 + inset : x1 - inset] = label
    return labels


def with_frames(folder, part, draw, frames=FRAMES):
    for frame in frames:
        np.save(put(folder / "take" / part / f"{frame}.npy", b""), draw(frame))
    return folder


def in_colour(labels):
    return np.dstack([labels >> 16, labels >> 8, labels]).astype(np.uint8)


SOUND_MAPS = {
    "plain": label_map,
    "void rim": lambda frame: label_map(frame, rim=255),
    "16-bit void rim": lambda frame: label_map(frame, rim=65535).astype(np.uint16),
    "void colour": lambda frame: in_colour(label_map(frame, (0x800000, 0x80, 0x808080), rim=0xE0E0C0)),
    "real id 255": lambda frame: label_map(frame, (1, 255, 3)),
    "white background": lambda frame: label_map(frame, background=255),
    "background 1": lambda frame: label_map(frame, (2, 3, 4), background=1),
    "background -1": lambda frame: label_map(frame, background=-1),
    "background NaN": lambda frame: np.where(label_map(frame), label_map(frame), np.nan),
    "background 2^32 - 1": lambda frame: label_map(frame, background=-1).astype(np.uint32),
    "a void frame": lambda frame: label_map(frame) if frame != 3 else np.full((80, 120), 255),
}


@pytest.mark.parametrize("draw", SOUND_MAPS.values(), ids=SOUND_MAPS)
def test_label_maps_give_the_clean_contacts(tmp_path, draw):
    assert_clean(with_frames(tmp_path, "masks", draw))


def test_255_is_the_object_of_a_binary_mask(tmp_path):
    with_frames(tmp_path, "masks", lambda frame: label_map(frame, (255, 0, 0)))
    assert contacts(tmp_path) == (1, [])


def test_a_white_object_keeps_its_id_when_colours_enter(tmp_path):
    with_frames(
        tmp_path, "masks", lambda frame: in_colour(label_map(frame, (0xFFFFFF, 0, 255 * (frame > 9))))
    )
    assert contacts(tmp_path) == (2, [])


def letterboxed(frame):
    labels = label_map(frame)
    labels[-6:] = 255
    return labels


def on_a_table(frame):
    labels = label_map(frame, background=9)
    labels[:5] = 0
    return labels


@pytest.mark.parametrize(
    ("draw", "stated"),
    [
        (letterboxed, "[0, 255]"),
        (
            lambda frame: label_map(frame) + 65535 * np.tri(80, 120, -70, int),
            "[0, 65535]",
        ),
        (on_a_table, "[0, 9]"),
        (lambda frame: label_map(frame, (0, 1, 2), background=-1), "[-1]"),
        (lambda frame: label_map(frame, (0, 1, 2), background=255), "[255]"),
    ],
)
def test_a_doubtful_background_needs_a_setting(tmp_path, draw, stated):
    assert_refused(with_frames(tmp_path, "masks", draw), "background_ids")
    assert_clean(tmp_path, background_ids=stated)


def test_a_background_that_was_left_out_of_the_setting_is_refused(tmp_path):
    with pytest.raises(BenchError, match="Add it to background_ids"):
        contacts(with_frames(tmp_path, "masks", letterboxed), background_ids="[255]")


def test_a_hand_may_have_id_0(tmp_path):
    with_frames(tmp_path, "masks", lambda frame: label_map(frame, (0, 1, 2), background=-1))
    recording = open_recording(tmp_path / "take", {"background_ids": "[-1]", "hands": "[0]"})
    assert recording.hands == (OBJECT_ZERO,)
    assert OBJECT_ZERO in next(recording.masks())


def resized(labels, how, size=(157, 105)):
    picture = in_colour(labels) if labels.max() > 255 else labels.astype(np.uint8)
    return np.array(Image.fromarray(picture).resize(size, how))


@pytest.mark.parametrize("ids", [(1, 2, 3), (80, 160, 240), (255, 0, 0), (0xFF0000, 0x00FF00, 0x0000FF)])
@pytest.mark.parametrize("how", [Image.BILINEAR, Image.LANCZOS])
@pytest.mark.parametrize("size", [(157, 105), (89, 59), (480, 320)])
def test_blurred_ids_are_refused(tmp_path, ids, how, size):
    with_frames(tmp_path, "masks", lambda frame: resized(label_map(frame, ids), how, size), range(6))
    assert_refused(tmp_path, "blurred ids.*trust_ids")


def test_an_object_that_peeps_out_beside_another_is_no_blur(tmp_path):
    labels = np.zeros((80, 120), np.uint8)
    labels[9:59, 9:59], labels[10:60, 10:60] = 1, 2
    assert contacts(with_frames(tmp_path, "masks", lambda frame: labels, range(8))) == (2, [(0, 8)])


def test_label_maps_resized_to_the_nearest_neighbour_are_sound(tmp_path):
    assert_clean(with_frames(tmp_path, "masks", lambda frame: resized(label_map(frame), Image.NEAREST)))


def cloud(frame, ids=(1, 2, 3), extra=()):
    """The label map at 5 mm a pixel, with the table as label 0."""
    labels = label_map(frame, ids).astype(np.int64)
    y, x = np.indices(labels.shape) * 0.005
    points = np.stack([x, y, np.ones_like(x), labels], axis=-1)[::2].reshape(-1, 4)
    return np.vstack([points, *extra])


@pytest.mark.parametrize(("part", "draw"), [("masks", label_map), ("clouds", cloud)])
@pytest.mark.parametrize("renumber", RENUMBERINGS.values(), ids=RENUMBERINGS)
def test_masks_and_clouds_whose_ids_do_not_last_are_refused(tmp_path, part, draw, renumber):
    with_frames(tmp_path, part, lambda frame: draw(frame, [renumber(frame, track) for track in (1, 2, 3)]))
    with pytest.raises(BenchError, match="keeps its id"):
        contacts(tmp_path)


def test_label_maps_of_key_frames_alone_are_refused(tmp_path):
    with_frames(tmp_path, "masks", lambda frame: label_map(frame) * (frame % 5 == 0))
    assert_refused(tmp_path, "one of every 5 frames")


@pytest.mark.parametrize(
    "marked",
    [[(place, place, place, label) for label in (1, 3)] for place in (0, np.nan, np.inf, -1, 99999)]
    + [[(0.3, 0.1, 1, label), (0.4, 0.3, 1, label)] for label in (-1, 2**32 - 1, 2**31 - 1, np.nan)],
)
def test_unmeasured_and_unlabelled_points_are_dropped(tmp_path, marked):
    with_frames(tmp_path / "clean", "clouds", cloud)
    with_frames(tmp_path, "clouds", lambda frame: cloud(frame, extra=marked * 5))
    assert contacts(tmp_path) == contacts(tmp_path / "clean")


def test_clusters_that_count_from_0_need_a_setting(tmp_path):
    with_frames(tmp_path, "clouds", lambda frame: cloud(frame) - [0, 0, 0, 1])
    assert_refused(tmp_path, r"background_ids = \[-1\]")
    assert contacts(tmp_path, background_ids="[-1]")[0] == 3


def test_a_pcd_field_of_count_0_takes_no_bytes(tmp_path):
    header = "FIELDS x y z _ label _\nSIZE 4 4 4 1 4 1\nTYPE F F F U U U\n"
    header += "COUNT 1 1 1 0 1 3\nPOINTS 2\nDATA binary\n"
    put(
        tmp_path / "clouds" / "0.pcd",
        header.encode() + struct.pack("<" + "fffI3x" * 2, 1, 0, 2, 5, 0, 1, 2, 6),
    )
    (read,) = open_recording(tmp_path).clouds()
    assert (read.points_m.tolist(), read.labels.tolist()) == ([[1, 0, 2], [0, 1, 2]], [5, 6])


def with_graphs(folder, nodes):
    frames = (
        f'<KeyFrame ID="{frame}">' + "".join(f'<Node id="{node}"/>' for node in nodes(frame)) + "</KeyFrame>"
        for frame in FRAMES
    )
    put(folder / "take" / "GraphML.xml", f"<GraphML>{''.join(frames)}</GraphML>")
    return folder


def test_graphs_need_lasting_ids(tmp_path):
    assert contacts(with_graphs(tmp_path, lambda frame: (-1, 1, 255))) == (2, [])
    assert_refused(with_graphs(tmp_path, lambda frame: (2 * frame, 2 * frame + 1)), "new id")


def test_graphs_whose_ids_number_detections_are_refused(tmp_path):
    frames = ""
    for frame in FRAMES:
        ids = shuffled_ids(frame)
        nodes = (f'<Node id="{ids[n]}" pos_X="{x}" pos_Y="{y}"/>' for n, (x, y, _, _) in scene(frame).items())
        frames += f'<KeyFrame ID="{frame}">{"".join(nodes)}</KeyFrame>'
    put(tmp_path / "take" / "GraphML.xml", f"<GraphML>{frames}</GraphML>")
    assert_refused(tmp_path, "number detections")


@pytest.mark.parametrize(
    ("near", "marker", "kind"),
    [
        (900, 65535, "u2"),
        (900, 65535, "i4"),
        (900, 32767, "i2"),
        (900, 2047, "u2"),
        (900, 9999, "f4"),
        (0.9, 65.535, "f4"),
        (0.9, np.inf, "f2"),
        (0.9, 3e38, "f4"),
        (0.9, 65535, "f8"),
    ],
)
def test_saturated_depth_is_missing(tmp_path, near, marker, kind):
    with_frames(tmp_path, "depth", lambda frame: np.array([[near, marker, marker]], kind), range(1))
    assert np.allclose(next(open_recording(tmp_path / "take").depth()), [[0.9, 0, 0]], atol=1e-3)


def test_a_wall_may_lie_at_another_sensors_ceiling(tmp_path):
    with_frames(tmp_path, "depth", lambda frame: np.array([[900, 2040, 2047]], "u2"), range(1))
    assert np.allclose(next(open_recording(tmp_path / "take").depth()), [[0.9, 2.04, 2.047]])


@pytest.mark.parametrize(("stored", "unit_m"), [(90, "0.01"), (45000, "0.00002"), (90.0, "0.01")])
def test_depth_at_an_impossible_distance_needs_its_unit(tmp_path, stored, unit_m):
    assert_refused(with_frames(tmp_path, "depth", lambda frame: np.full((4, 4), stored)), "depth_unit_m")
    assert np.allclose(list(open_recording(tmp_path / "take", {"depth_unit_m": unit_m}).depth()), 0.9)
    with pytest.raises(BenchError, match="metres in one stored unit"):
        open_recording(tmp_path / "take", {"depth_unit_m": "1000"})


def test_a_sensor_may_start_blind_but_not_stay_so(tmp_path):
    with_frames(tmp_path, "depth", lambda frame: np.full((4, 4), (0, 20, 900)[min(frame, 2)]))
    assert len(list(open_recording(tmp_path / "take").depth())) == len(FRAMES)
    assert_refused(with_frames(tmp_path, "depth", lambda frame: np.zeros((4, 4))), "holds no depth")


def with_camera(folder, text):
    put(folder / "take" / "intrinsics.txt", text)
    return with_frames(folder, "depth", lambda frame: np.full((48, 64), 900), range(1)) / "take"


@pytest.mark.parametrize(
    "text",
    [
        "138 138 96 54",
        "26 26 16 12",
        "75 75 39.5 29.5",
        "0.8 1.1 0.5 0.5",
        "3.6 3.6 32 24",
        "width=96 height=48 fx=5 fy=5 cx=9 cy=9",
    ],
)
def test_intrinsics_of_another_size_are_refused(tmp_path, text):
    take = with_camera(tmp_path, text)
    assert_refused(tmp_path, r"depth is 64 x 48.*intrinsics_size = \[64, 48\]")
    assert open_recording(take, {"intrinsics_size": "[64, 48]"}).intrinsics


def test_intrinsics_are_scaled_from_a_stated_size(tmp_path):
    lines, halved = "fx = 100\nfy = 102\ncx = 63.5\ncy = 47.5\n", Intrinsics(50, 51, 31.5, 23.5)
    assert open_recording(with_camera(tmp_path, lines), {"intrinsics_size": "[128, 96]"}).intrinsics == halved
    assert open_recording(with_camera(tmp_path, lines + "width: 128\nheight: 96")).intrinsics == halved


LOADER = """
import numpy as np
from bench import Dataset, Recording, Segment, Stream
from bench.protocols.protocol import Protocol

def load():
    masks = Stream(lambda: (np.pad([[1 + frame]], 9, constant_values=-1) for frame in range(9)))
    protocols = {"p": Protocol("p", "classify", ())}
    return Dataset("d", {"a": Recording("a", 9, masks=masks)}, {"a": [Segment(0, 9, "x")]}, protocols)
"""


def test_a_users_loader_is_checked_too(tmp_path):
    spec = f"{put(tmp_path / 'loader.py', LOADER)}:load"
    with pytest.raises(BenchError, match=r"masks of a.*trust_ids"):
        list(open_dataset(spec).recordings["a"].masks())
    assert np.min(list(open_dataset(spec, {"trust_ids": "true"}).recordings["a"].masks())) == 0


def test_a_dataset_in_memory_is_checked_once(tmp_path):
    in_memory = runpy.run_path(put(tmp_path / "loader.py", LOADER))["load"]()
    with pytest.raises(BenchError, match="trust_ids"):
        list(opened(in_memory, {}).recordings["a"].masks())
    trusted = opened(in_memory, {"trust_ids": "true"})
    assert len(list(opened(trusted, {}).recordings["a"].masks())) == 9
