"""SEC from each kind of stream, and its preview."""

import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from bench.core.errors import BenchError
from bench.core.recording import STREAM_NAMES, Stream
from bench.core.scene import BoxTracks, LabelledCloud, SceneGraph
from bench.core.segment import Segment
from bench.datasets.registry import open_dataset
from bench.io.media.video import write_video
from bench.methods.loading.registry import make_method
from bench.methods.method import Example, Features, Shown, Training
from bench.vision.contacts.masks import points_at
from tests.datasets import miniatures
from tests.vision.table_scene import CAMERA
from tests.vision.tracking.scenes import CUP, HAND, OTHER, recording_of, stacking


@pytest.fixture(scope="module")
def recording():
    """Stacking, in every kind of stream."""
    frames, every = stacking(), np.arange(160 * 120)
    clouds = [LabelledCloud(points_at(every, z, CAMERA).astype(np.float32), m.ravel()) for _, z, m in frames]
    rows = [
        (frame, node, *(place := np.argwhere(masks == node)[:, ::-1]).min(0), *place.max(0) + 1)
        for frame, (_, _, masks) in enumerate(frames)
        for node in np.unique(masks)[1:]
    ]
    table = np.array(rows)
    boxes = BoxTracks(table[:, 0], table[:, 1], table[:, 2:4].astype(float), table[:, 4:].astype(float))
    held, stacked = (HAND, CUP), (CUP, OTHER)
    changes = {4: (), 10: (held,), 28: (held, stacked), 31: (stacked,)}
    graphs = [SceneGraph(frame, frozenset((1, 2, 3)), frozenset(edges)) for frame, edges in changes.items()]
    return recording_of(
        frames, clouds=Stream(clouds.__iter__), boxes=Stream(lambda: boxes), graphs=Stream(graphs.__iter__)
    )


def features_of(method, recording):
    return Features(method.extract(recording), recording.n_frames, recording.fps)


def test_the_most_refined_stream_is_taken():
    left, taken = set(STREAM_NAMES), []
    for gone in ("graphs", "clouds", "masks", "boxes", "colour"):
        taken.append(make_method("sec").streams(left))
        left.remove(gone)
    assert taken == [("graphs",), ("clouds",), ("masks", "depth"), ("boxes",), ("colour", "depth")]
    assert make_method("sec").streams(["colour", "masks"]) == ("masks",)


def test_a_forced_source_must_be_there():
    with pytest.raises(BenchError, match="source=rgbd needs colour with depth, but there is only: colour"):
        make_method("sec", {"source": "rgbd"}).streams(["colour"])


def test_presets_share_features_unless_a_setting_changes_them():
    key = make_method("sec").extraction_key()
    assert make_method("sec-layered").extraction_key() == key
    for setting in ("contact.gap", "tracking.least_size", "boxes.margin"):
        assert make_method("sec", {setting: 0.04}).extraction_key() != key


def test_given_graphs_need_no_heavy_library():
    code = "import sys, bench.methods.sec.method; sys.exit(bool({'cv2', 'numba'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("source", ["graphs", "clouds", "masks", "masks-2d", "boxes", "rgbd"])
def test_every_source_gives_the_same_action_and_a_preview(recording, source):
    teacher, method = make_method("sec"), make_method("sec", {"source": source})
    method.fit(Training([Example(features_of(teacher, recording), (Segment(10, 31, "Stacking"),), "a")]))
    features = features_of(method, recording)
    [action] = method.segment(features)
    assert (action.label, len(action.secondary)) == ("Stacking", 1)
    assert action.span == pytest.approx((10, 31), abs=1)

    short = replace(recording, colour=Stream(lambda: iter(list(recording.colour())[:12])))
    if source == "rgbd":
        short = replace(short, depth=Stream(lambda: iter(list(recording.depth())[:12])))
    plain, named = (list(method.preview(Shown(short, features, found))) for found in ((), (action,)))
    beside = source in ("graphs", "clouds")
    assert {frame.shape for frame in named} == {(480, 640 + 480 * beside, 3)}
    assert [not np.array_equal(a, b) for a, b in zip(plain, named, strict=True)] == [
        frame >= action.start for frame in range(12)
    ]
    white = [np.all(frame[:430] == 255, axis=2).sum() for frame in plain]
    assert white[11] > white[7] + 50, "the edge from the hand to the cup"


def test_graphs_without_a_video_are_previewed_alone(recording):
    method, bare = make_method("sec"), replace(recording, colour=None)
    frames = [frame.shape for frame in method.preview(Shown(bare, features_of(method, bare), ()))]
    assert frames == [(480, 640, 3)] * recording.n_frames


def contacts_in(dataset):
    """How many things there are in the dataset's one recording, and how many pairs ever touch."""
    [recording], method = dataset.recordings.values(), make_method("sec")
    tracks = method.tracks(features_of(method, recording))
    return len(tracks.presence), len(tracks.contacts)


def test_50_salads_is_tracked_in_its_native_layout(tmp_path):
    folder, frames = miniatures.original_salads(tmp_path, ["01-1"]), stacking()[:12]
    write_video(folder / "rgb/rgb-01-1.avi", (colour for colour, _, _ in frames), 30)
    times = (miniatures.FIRST_US + frame * miniatures.STEP_US for frame in range(12))
    stamps = "".join(f"{time} d{frame}.pgm\r\n" for frame, time in enumerate(times))
    miniatures.write(folder / "timestamps/timestamps-01-1.txt", stamps)
    with zipfile.ZipFile(folder / "depth/depth-01-1.zip", "w") as archive:
        for number, (_, depth, _) in enumerate(frames):
            stored = np.rint(1000 * depth).astype(">u2").tobytes()
            archive.writestr(f"depth/d{number}.pgm", b"P5\n160 120\n65535\n" + stored)
    assert contacts_in(open_dataset(f"50salads={folder}", {"partial": "true"})) == (3, 1)


def test_ace_is_tracked_once_its_8_bit_depth_has_a_unit(tmp_path):
    folder = miniatures.ace(tmp_path, ["ham-egg-1"])
    for number, (colour, depth, _) in enumerate(stacking()[:12]):
        Image.fromarray(colour).save(folder / f"ham-egg-1/image_jpg/{number}.jpg", quality=95)
        Image.fromarray(np.rint(200 * depth).astype(np.uint8)).save(
            folder / f"ham-egg-1/depth_8bit/{number}.png"
        )
    with pytest.raises(BenchError, match="8-bit depth, whose unit is unknown"):
        contacts_in(open_dataset(f"ace={folder}", {"partial": "true"}))
    assert contacts_in(open_dataset(f"ace={folder}", {"partial": "true", "depth_unit_m": "0.005"})) == (3, 1)
