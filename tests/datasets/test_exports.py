"""Datasets and recordings as other tools lay them out."""

import json
import shutil

import numpy as np
import pytest

import bench
from bench import BenchError, Intrinsics, check_dataset, open_dataset, open_recording
from bench.core.scene import OBJECT_ZERO
from tests.datasets import tracker_files as files
from tests.io.samples import encode, put

SCENE = files.scene("push")
BOX_WRITERS = [
    *(files.sizes, files.centres, files.supervision, files.mot_truth, files.mot_results),
    *(files.cvat, files.cvat_key_frames, files.yolo),
]
MASK_WRITERS = [files.davis, files.davis_plain, files.object_masks, files.named_masks, files.flat_masks]


def table_of(boxes):
    return np.column_stack([boxes.frame, boxes.track, boxes.low, boxes.high])


def one_take(folder, **settings):
    put(folder / "annotations.csv", "recording,label\ntake,push\n")
    return open_dataset(folder, settings).recordings["take"]


def assert_refused(folder, message):
    with pytest.raises(BenchError, match=message):
        one_take(folder)
    with pytest.raises(BenchError, match=message):
        open_recording(folder / "take")
    assert check_dataset(str(folder), quick=True).problems


def outcome(folder, write):
    """The streams of a small dataset in one format, and what SEC makes of them."""
    table = "recording,label,subject\n"
    for shift in range(2):
        for action in ("push", "put"):
            write(folder / f"{action}{shift}", files.scene(action, shift))
            table += f"{action}{shift},{action},s{shift}\n"
    put(folder / "annotations.csv", table)
    put(folder / "dataset.toml", "hands = [1]")
    run = bench.run("sec", folder, results=folder / "results", jobs=1, figures=False, mlflow=False)
    recording = open_dataset(folder).recordings["put1"]
    content = table_of(recording.boxes()) if recording.boxes else np.array(list(recording.masks()))
    return content.tolist(), recording.hands, run.metrics, run.predictions()


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    plain = (files.corners, files.label_maps)
    return {write: outcome(tmp_path_factory.mktemp("plain"), write) for write in plain}


@pytest.mark.parametrize("write", BOX_WRITERS + MASK_WRITERS, ids=lambda write: write.__name__)
def test_each_format_gives_identical_scores(tmp_path, expected, write):
    plain = expected[files.corners if write in BOX_WRITERS else files.label_maps]
    assert plain[2]["accuracy"] == 100
    assert outcome(tmp_path, write) == plain


@pytest.mark.parametrize(
    ("write", "hand"),
    [(write, "hand") for write in BOX_WRITERS if write is not files.mot_results]
    + [(files.named_masks, "1_hand"), (files.flat_masks, "obj_1")],
)
def test_hands_and_objects_have_their_names(tmp_path, write, hand):
    write(tmp_path / "take", SCENE)
    assert one_take(tmp_path, hands=f"[{hand}]").hands == (1,)
    assert open_dataset(tmp_path).object_names["take"][1] == hand


def test_a_mot_sequence_has_its_pictures_rate_and_length(tmp_path):
    files.mot_truth(take := tmp_path / "take", SCENE)
    put(take / "seqinfo.ini", "[Sequence]\nframeRate=25\nseqLength=62\n")
    assert (one_take(tmp_path).n_frames, open_recording(take / "gt/gt.txt").fps) == (62, 25)
    files.pictures(take / "img1", 60, "{1:06d}.jpg")
    assert_refused(tmp_path, r"60 in .*img1, 62 in .*seqinfo\.ini")
    assert list(one_take(tmp_path, align="trim").streams) == ["colour", "boxes"]


def test_competing_tracks_are_named_as_choices(tmp_path):
    files.mot_truth(take := tmp_path / "take", SCENE)
    put(take / "bytetrack.txt", "60,7,1,1,5,5,0.9,-1,-1,-1\n")
    assert_refused(tmp_path, r'bytetrack\.txt and .*gt\.txt could both.*ignore_files = \["gt"\]')
    assert one_take(tmp_path, ignore_files="[gt]").boxes().track.tolist() == [7]
    put(tmp_path / "dataset.toml", 'ignore_files = ["gt", "bytetrack.txt"]')
    assert_refused(tmp_path, r"det\.txt holds no tracks")


def test_check_names_what_is_not_read(tmp_path):
    files.corners(take := tmp_path / "take", SCENE)
    for write in (files.cvat, files.yolo, files.mot_truth):
        write(take, SCENE)
    (take / "dataset.toml").unlink()
    put(take / "lens.json", '{"fx": 1, "fy": 1, "ppx": 1, "ppy": 1}')
    put(take / "poses.txt", "1305031102.17 1.3 0.6 1.6 0.6 0.6 -0.3 -0.3\n")
    files.mot_results(tmp_path / "other", SCENE)
    shutil.make_archive(tmp_path / "job", "zip", take)
    one_take(tmp_path)
    report = check_dataset(str(tmp_path), {"ignore_files": "[det]"})
    named = {note.split(" looks like")[0].rsplit("/")[-1] for note in report.notes}
    assert named == {"annotations.xml", "labels", "gt.txt", "lens.json", "other.txt", "job.zip"}
    assert not report.problems


@pytest.mark.parametrize("write", [files.mot_results, files.object_masks, files.yolo])
def test_check_names_the_tracks_of_a_recording_in_another_folder(tmp_path, write):
    files.pictures(tmp_path / "take", 3)
    write(tmp_path / "output/take", SCENE[:3])
    one_take(tmp_path)
    assert [note for note in check_dataset(str(tmp_path)).notes if "output/take" in note]


def test_a_folder_of_frames_keeps_them_beside_a_tools_boxes(tmp_path):
    files.pictures(tmp_path / "take", 60)
    files.cvat(tmp_path / "take", SCENE)
    assert list(one_take(tmp_path).streams) == ["colour", "boxes"]


def test_yolo_takes_its_size_and_frames_from_the_pictures(tmp_path):
    files.yolo(take := tmp_path / "take", SCENE, "img{1:03d}.txt")
    (take / "dataset.toml").unlink()
    assert_refused(tmp_path, "track_first_frame")
    put(tmp_path / "dataset.toml", "track_first_frame = 1")
    assert_refused(tmp_path, "box_scale")
    (tmp_path / "dataset.toml").unlink()
    files.pictures(take / "rgb", 60, "img{1:03d}.png")
    assert np.array_equal(table_of(one_take(tmp_path).boxes()), files.rows(SCENE))


def test_cvat_frames_are_the_videos_or_the_tasks(tmp_path):
    shapes = "".join(files.cvat_box(frame, (frame, 0, frame + 9, 9)) for frame in range(10, 20, 3))
    put(tmp_path / "take.xml", files.cvat_text(f'<track id="0">{shapes}</track>', 10, 19, 3))
    encode(tmp_path / "take.mp4", np.zeros((20, 32, 64, 3), np.uint8))
    boxes = one_take(tmp_path).boxes()
    assert (boxes.frame.tolist(), (2 * boxes.low[:, 0]).tolist()) == ([*range(10, 20)],) * 2
    (tmp_path / "take.mp4").unlink()
    files.pictures(tmp_path / "take", 4)
    boxes = one_take(tmp_path).boxes()
    assert (boxes.frame.tolist(), boxes.low[:, 0].tolist()) == ([0, 1, 2, 3], [10, 13, 16, 19])


def test_new_readers_go_through_the_checks_of_ids_and_rates(tmp_path):
    rows = files.rows(SCENE)
    text = "".join(f"{row[0] + 1},{n},{row[2]},{row[3]},9,9,1,-1,-1,-1\n" for n, row in enumerate(rows))
    put(tmp_path / "take/gt.txt", text)
    assert_refused(tmp_path, "new id in nearly every frame")
    shutil.rmtree(tmp_path / "take")
    files.yolo(tmp_path / "take", SCENE[::2])
    files.pictures(tmp_path / "take/rgb", 60)
    assert_refused(tmp_path, "track_time_unit")


def test_davis_at_two_resolutions_needs_a_choice(tmp_path):
    for resolution in ("480p", "Full-Resolution"):
        files.davis(tmp_path / "take", SCENE[:8], resolution)
    with pytest.raises(BenchError, match=r'480p.*ignore_files = \["Full-Resolution"\]'):
        one_take(tmp_path)
    put(tmp_path / "dataset.toml", 'ignore_files = ["Full-Resolution"]')
    alone = open_recording(tmp_path / "JPEGImages/480p/take")
    assert list(alone.streams) == list(one_take(tmp_path).streams) == ["colour", "masks"]


def test_label_maps_in_sam_2s_palette_are_masks_beside_their_video(tmp_path):
    maps = list(map(files.label_map, SCENE[:8]))
    for frame, labels in enumerate(maps):
        files.save(tmp_path / f"take/{frame:05d}.png", labels, palette=True)
    encode(tmp_path / "take.mp4", np.zeros((8, files.HEIGHT, files.WIDTH, 3), np.uint8))
    assert np.array_equal(list(one_take(tmp_path).masks()), maps)


def test_a_table_of_our_own_without_its_header_is_not_taken_for_mot(tmp_path):
    put(tmp_path / "take/boxes.csv", "1,1,100,200,900,150,250,950\n")
    assert_refused(tmp_path, "needs a header row")


def test_the_smaller_of_overlapping_masks_is_on_top_and_object_0_is_an_object(tmp_path):
    for frame in range(3):
        files.save(tmp_path / f"take/000/{frame:05d}.png", files.label_map({1: (12, 12, 18, 18)}))
        files.save(tmp_path / f"take/001/{frame:05d}.png", files.label_map({255: (10, 10, 30, 30)}))
    recording = one_take(tmp_path, hands="[0]")
    ids, areas = np.unique(next(recording.masks()), return_counts=True)
    assert (ids[1:].tolist(), areas[1:].tolist()) == ([1, OBJECT_ZERO], [400 - 36, 36])
    assert recording.hands == (OBJECT_ZERO,)


@pytest.mark.parametrize(
    ("masks", "pictures", "settings"),
    [
        ("{frame:05d}", "{0:05d}.jpg", {}),
        ("{number:05d}", "{1:05d}.jpg", {}),
        ("mask{frame}", "{0:05d}.jpg", {}),
        ("mask{frame}", "{1:05d}.jpg", {"track_first_frame": "0"}),
    ],
)
def test_masks_that_begin_late_and_skip_frames_keep_their_places(tmp_path, masks, pictures, settings):
    frames = [boxes if 4 <= frame < 19 and frame != 9 else {} for frame, boxes in enumerate(SCENE[:20])]
    files.object_masks(tmp_path / "take", frames, f"masks/{{track}}/{masks}.png")
    files.pictures(tmp_path / "take/rgb", 20, pictures)
    if settings:
        assert_refused(tmp_path, "track_first_frame")
    assert np.array_equal(list(one_take(tmp_path, **settings).masks()), list(map(files.label_map, frames)))


@pytest.mark.parametrize("name", ["{frame}", "{frame:05d}"])
def test_masks_at_half_the_rate_need_their_rate(tmp_path, name):
    files.object_masks(tmp_path / "take", SCENE[:20:2], f"masks/{{track}}/{name}.png")
    files.pictures(tmp_path / "take/rgb", 20)
    assert_refused(tmp_path, "track_time_unit")
    masks = list(one_take(tmp_path, fps="30", track_time_unit="15 fps").masks())
    assert np.array_equal(masks, [files.label_map(SCENE[frame - frame % 2]) for frame in range(20)])


def test_a_folder_for_each_frame_is_not_taken_for_objects(tmp_path):
    files.object_masks(tmp_path / "take", SCENE[:20], "masks/{frame:05d}/{track}.png")
    assert_refused(tmp_path, "a folder for each object, not for each frame")


OPEN3D = {"width": 128, "height": 64, "intrinsic_matrix": [100, 0, 0, 0, 101, 0, 63, 31, 1]}
REALSENSE = {"width": 128, "height": 64, "fx": 100, "fy": 101, "ppx": 63, "ppy": 31, "coeffs": [0] * 5}


def with_depth(folder, name, camera):
    files.save(folder / "take/depth/0.png", np.full((64, 128), 2000, np.uint16))
    put(folder / name, json.dumps(camera))
    return folder


@pytest.mark.parametrize(
    ("name", "camera"),
    [
        ("take/camera_intrinsic.json", OPEN3D),
        ("intrinsic.json", OPEN3D | {"depth_scale": 999.99993896484375, "fps": 30}),
        ("take/camera.json", {"extrinsic": [0] * 16, "intrinsic": OPEN3D}),
        ("take/camera_trajectory.json", {"parameters": [{"intrinsic": OPEN3D}] * 3}),
        ("take/intrinsics.json", REALSENSE),
        ("intrinsics.json", {"depth": REALSENSE | {"width": 848, "fx": 420}, "color": REALSENSE}),
        ("take/calibration.json", {f"rectified.0.{key}": str(value) for key, value in REALSENSE.items()}),
        (
            "take/camera_info.json",
            {"K": [[200, 0, 126.5], [0, 202, 62.5], [0, 0, 1]], "width": 256, "height": 128},
        ),
    ],
)
def test_cameras_in_json(tmp_path, name, camera):
    recording = one_take(with_depth(tmp_path, name, camera))
    assert (
        recording.intrinsics == open_recording(tmp_path / "take").intrinsics == Intrinsics(100, 101, 63, 31)
    )
    assert next(recording.depth())[0, 0] == 2


@pytest.mark.parametrize("scale", [4000, 0.00025])
def test_a_cameras_depth_scale_is_the_unit(tmp_path, scale):
    recording = one_take(with_depth(tmp_path, "intrinsic.json", OPEN3D | {"depth_scale": scale}))
    assert next(recording.depth())[0, 0] == pytest.approx(0.5)


def test_two_cameras_of_one_size_need_a_choice(tmp_path):
    with_depth(tmp_path, "take/intrinsics.json", {"color": REALSENSE, "depth": REALSENSE | {"fx": 70}})
    assert_refused(tmp_path, "color, depth.*intrinsics_camera")
    assert one_take(tmp_path, intrinsics_camera="depth").intrinsics.fx == 70


@pytest.mark.parametrize(
    ("camera", "message"),
    [
        (OPEN3D | {"height": 128}, "is for images of 128 x 128"),
        (OPEN3D | {"intrinsic_matrix": [1] * 9}, "is no camera"),
        ({"fx": 100, "fy": None}, "is no camera"),
    ],
)
def test_faulty_cameras_are_refused(tmp_path, camera, message):
    assert_refused(with_depth(tmp_path, "take/intrinsics.json", camera), message)


@pytest.mark.parametrize(("name", "n_boxes", "n_tracks"), [("gt.txt", 359, 8), ("tracker.txt", 222, 13)])
def test_real_mot_files(real_data, tmp_path, name, n_boxes, n_tracks):
    source = real_data("exports/mot") / name
    put(tmp_path / "take" / name, source.read_bytes())
    table = np.loadtxt(source, delimiter=",")[:, :6] - [1, 0, 0, 0, 0, 0]
    table[:, 4:] += table[:, 2:4]
    for recording in (one_take(tmp_path), open_recording(source)):
        boxes = recording.boxes()
        assert (recording.n_frames, len(boxes.frame), len(set(boxes.track))) == (71, n_boxes, n_tracks)
        assert table_of(boxes).tolist() == sorted(table.tolist())


def test_real_cvat_file(real_data, tmp_path):
    put(tmp_path / "take/annotations.xml", real_data("exports/cvat/annotations.xml").read_bytes())
    recording = one_take(tmp_path)
    # The task takes every third frame from 10. Its one box is in view there, and outside at 13.
    assert table_of(recording.boxes()).tolist() == [[frame, 0, 3, 4, 10, 5] for frame in (10, 11, 12)]
    assert (recording.n_frames, recording.boxes().names) == (20, {0: "II"})
    assert sum("give no boxes" in note for note in check_dataset(str(tmp_path)).notes) == 2


def test_real_open3d_camera(real_data, tmp_path):
    files.save(tmp_path / "take/depth/0.png", np.full((480, 640), 900, np.uint16))
    shutil.copy(real_data("exports/open3d/camera_primesense.json"), tmp_path)
    assert one_take(tmp_path).intrinsics == Intrinsics(525, 525, 319.5, 239.5)
