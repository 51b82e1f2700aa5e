"""The variants of each tracker's format, and their faults."""

import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.io import limits
from bench.io.media.object_masks import read_binary_mask
from bench.io.tracks.box_rows import BoxReading
from bench.io.tracks.boxes import read_boxes
from bench.io.tracks.cvat import read_cvat
from bench.io.tracks.kinds import box_kind
from bench.io.tracks.mot import read_mot, read_sequence_info
from bench.io.tracks.yolo import read_yolo
from tests.datasets.tracker_files import cvat_box, cvat_text, label_map, save
from tests.io.samples import put
from tests.io.test_xml import FAULTS

BOX = [30, 40, 40, 60]


def corners(boxes):
    return np.hstack([boxes.low, boxes.high]).round(6).tolist()


@pytest.mark.parametrize(
    ("header", "numbers"),
    [
        ("x,y,w,h", "30,40,10,20"),
        ("Left,Top,Width,Height", "30,40,10,20"),
        ("bbox_x,bbox_y,bbox_width,bbox_height", "30,40,10,20"),
        ("x1,y1,w,h,width,height", "30,40,10,20,640,480"),
        ("cx,cy,w,h", "35,50,10,20"),
        ("xtl,ytl,xbr,ybr", "30,40,40,60"),
        ("xc,yc,width,height", "0.35,0.25,0.1,0.1"),
    ],
)
def test_columns_say_what_a_box_is(tmp_path, header, numbers):
    path = put(tmp_path / "a.csv", f"frame,id,{header}\n0,1,{numbers}")
    assert corners(read_boxes(path, BoxReading(image_size=(100, 200)))) == [BOX]
    assert box_kind(path) == "a table of boxes"


@pytest.mark.parametrize(
    ("rows", "size"),
    [
        ([f"{w / 2},50,{w},20" for w in range(10, 20)], None),
        (["90,50,18,20"], (100, 100)),
        (["0.5,0.5,0.2,0.1"], (9, 9)),
    ],
)
def test_a_plain_x_and_y_that_may_be_centres_need_a_choice(tmp_path, rows, size):
    path = put(tmp_path / "a.csv", "frame,id,x,y,w,h\n" + "\n".join(f"{n},1,{r}" for n, r in enumerate(rows)))
    with pytest.raises(BenchError, match=r"centre-size.*corner-size"):
        read_boxes(path, BoxReading(image_size=size))
    assert len(read_boxes(path, BoxReading(box_format="centre-size", image_size=size)).frame) == len(rows)


def test_points_with_the_images_size_are_no_boxes(tmp_path):
    with pytest.raises(BenchError, match="as if they were the image's"):
        read_boxes(put(tmp_path / "a.csv", "frame,id,x,y,width,height\n0,1,9,9,640,480\n0,2,90,9,640,480"))


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("2,5,30,40,10,20", None),
        ("\ufeff2, 5, 30, 40, 10, 20, 0.9, -1, -1, -1\r\n\r\n", None),
        ("2 5 30 40 10 20 -1 -1 -1 0 \n", None),
        ("2,5,30,40,10,20,0,-1,-1,-1\n2,-1,3,4,5,6,0,-1,-1,-1", None),
        ("2,5,30,40,10,20,1,4,5.5,0", None),
        ("2.000e+00,5.000e+00,30,40,10,20,0.8,0,3", "class 0"),
        ("2,5,30,40,10,20,1,7,0.0\n2,6,1,1,5,5,0,7,1.0", "class 7"),
        ("frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n2,5,30,40,10,20,1,-1,-1,-1", None),
    ],
)
def test_mot_as_each_tracker_writes_it(tmp_path, text, name):
    boxes = read_mot(path := put(tmp_path / "a.txt", text))
    assert (boxes.frame.tolist(), boxes.track.tolist(), corners(boxes)) == ([1], [5], [BOX])
    assert (boxes.names.get(5), box_kind(path)) == (name, "MOTChallenge text")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0,5,30,40,10,20,1,-1,-1,-1", "line 1: .*track_first_frame"),
        ("1,-1,30,40,10,20,1,-1,-1,-1", "detections with an id of -1"),
        ("1,5,30,40,10,20,1,-1,-1,-1\n2,5,30,40,1", "line 2: .*cut short"),
        ("1,5,30,40,40,60", '"corner-size" or "corners"'),
        ("1,5,30,40,-10,20", "negative size"),
        ("1,5,30,40,10,20\n1e9,5,30,40,10,20", "line 2: .*limit of 10,000,000"),
        ("1,5,30,40,10,20\n2,nan,30,40,10,20", "line 2"),
    ],
)
def test_faulty_mot_is_named(tmp_path, text, message):
    with pytest.raises(BenchError, match=message):
        read_mot(put(tmp_path / "a.txt", text))


def test_faulty_companions_of_mot_are_named(tmp_path):
    put(tmp_path / "labels.txt", "hand\n")
    with pytest.raises(BenchError, match="no name for class 2"):
        read_mot(put(tmp_path / "gt.txt", "1,5,30,40,10,20,1,2,1"))
    with pytest.raises(BenchError, match="seqLength"):
        read_sequence_info(put(tmp_path / "seqinfo.ini", "[Sequence]\nframeRate=30"))


@pytest.mark.parametrize(
    "text",
    [
        "2 0.35 0.5 0.1 0.2 5\n0 0.5 0.5 0.1 1",
        "2 0.35 0.5 0.1 0.2 0.87 5\n0 0.5 0.5 0.1 0.1 0.3",
        "2 0.3 0.4 0.4 0.5 0.35 0.6 0.3 0.5 0.3 0.45 0.87 5\n2 0.3 0.4 0.4 0.5 0.35 0.6 0.87 5",
        "2 0.3 0.5 0.35 0.4 0.4 0.5 0.35 0.6 5",
    ],
    ids=["box", "confidence", "outline", "turned"],
)
def test_yolo_for_each_task(tmp_path, text):
    put(tmp_path / "my_clip_2_3.txt", text)
    boxes = read_yolo(tmp_path, BoxReading(image_size=(100, 100)))
    assert (boxes.frame.tolist(), corners(boxes), boxes.names) == ([2], [BOX], {5: "class 2"})
    assert box_kind(tmp_path) == "YOLO's labels"


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a_2.txt", "2 0.35 0.5 0.1 0.2 0.87", "without ids"),
        ("a_2.txt", "2 0.35 0.5 0.1 0.2 1\n2 0.3 0.5 0.1 0.2 0.87\n1 0.3 0.5 0.1 0.2 0.5", "without ids"),
        ("a_2.txt", "2 0.35 0.5 0.1 0.2" + " 0.1 0.2 0.9" * 17 + " 5", "pose"),
        ("a_2.txt", "2 35 50 10 20 5", r"a_2\.txt, line 1"),
        ("b_1.txt", "2 0.35 0.5 0.1 0.2 5", r"mixes the files a_\* and b_\*"),
    ],
)
def test_doubtful_yolo_labels_are_refused(tmp_path, name, text, message):
    put(tmp_path / "a_1.txt", "")
    put(tmp_path / name, text)
    with pytest.raises(BenchError, match=message):
        read_yolo(tmp_path, BoxReading(image_size=(100, 100)))


def cvat_file(tmp_path, shapes, **task):
    return put(tmp_path / "a.xml", cvat_text(f'<track id="0" label="cup">{shapes}</track>', **task))


@pytest.mark.parametrize(
    "shape",
    [
        cvat_box(0, (25, 45, 45, 55), more='rotation="90.00"'),
        '<polygon frame="0" points="30,50;35,40;40,60"><attribute name="a">b</attribute></polygon>',
        '<ellipse frame="0" cx="35" cy="50" rx="5" ry="10"/>',
        '<mask frame="0" rle="0, 200" left="30" top="40" width="10" height="20"/>',
    ],
)
def test_cvat_shapes_give_their_upright_boxes(tmp_path, shape):
    assert corners(read_cvat(cvat_file(tmp_path, shape, stop=0)).boxes) == [BOX]


def test_a_cvat_track_leaves_returns_and_holds_to_the_end(tmp_path):
    keys = [(1, 10, 0), (3, 20, 1), (6, 40, 0), (8, 50, 0)]
    shapes = "".join(cvat_box(frame, (x, 0, x + 9, 9), outside) for frame, x, outside in keys)
    boxes = read_cvat(cvat_file(tmp_path, shapes)).boxes
    assert (boxes.frame.tolist(), boxes.low[:, 0].tolist()) == ([1, 2, 6, 7, 8, 9], [10, 15, 40, 45, 50, 50])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *((text, message) for message, text in FAULTS.items()),
        (cvat_text(f'<image id="0">{cvat_box(0, BOX)}</image>'), "CVAT for images"),
        (cvat_text('<track id="0"><points frame="0" points="1,2"/></track>'), "no track with a box"),
        (cvat_text('<track id="0"><box frame="0"/></track>'), "line 3: <box> has no attribute 'xtl'"),
        (cvat_text(f'<track id="0">{cvat_box(10**9, BOX)}</track>'), "past 10,000,000"),
        (
            cvat_text(f'<track id="0">{cvat_box(0, BOX)}</track>' * 2, stop=limits.MAX_FRAME),
            "key frames are joined",
        ),
        (f"<annotations><tasks>{'<task><start_frame/></task>' * 2}</tasks></annotations>", "several tasks"),
    ],
    ids=range(len(FAULTS) + 6),
)
def test_cvat_past_a_limit_or_without_tracks_is_refused(tmp_path, text, message):
    with pytest.raises(BenchError, match=message):
        read_cvat(put(tmp_path / "a.xml", text))


def test_binary_masks_however_they_were_saved(tmp_path):
    mask = label_map({1: (16, 16, 40, 40)}) > 0
    grey = 255 * mask.astype(np.uint8)
    white = np.full_like(grey, 255)
    pictures = {"bits.png": mask, "soft.jpg": np.roll(grey, 3, 1), "cut.png": np.dstack([white] * 3 + [grey])}
    pictures |= {"green.png": np.dstack([0 * grey, grey, 0 * grey, white])}
    for name, pixels in pictures.items():
        save(tmp_path / name, pixels)
    for name, array in {
        "bool": mask[None],
        "logits": 9 * mask[None] - 4.0,
        "shares": 0.8 * mask + 0.1,
    }.items():
        np.save(tmp_path / name, array)
    for path in tmp_path.iterdir():
        assert np.array_equal(read_binary_mask(path), np.roll(mask, 3 * (path.stem == "soft"), 1)), path.name
    save(tmp_path / "ids.png", label_map({1: (0, 0, 5, 5), 2: (9, 9, 20, 20)}))
    with pytest.raises(BenchError, match="several ids"):
        read_binary_mask(tmp_path / "ids.png")
