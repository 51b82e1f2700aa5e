import struct
import zipfile
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from bench.core.errors import BenchError
from bench.io import media
from bench.io.media import archives
from bench.io.media.video import MediaInfo, write_video
from tests.io.samples import encode, moving_square, put, save_frames

CONTAINERS = [
    ("a.mp4", "libx264", {"movflags": "faststart"}),
    ("a.mov", "libx264", {}),
    ("a.mkv", "libx264", {}),
    ("a.avi", "mpeg4", {}),
]


@pytest.mark.parametrize("name", ["odd größe.mp4", "a.avi", "a.mkv", "a.webm"])
def test_a_written_video_reads_back(tmp_path, name):
    write_video(tmp_path / name, moving_square(height=31), 25)
    assert media.probe(tmp_path / name) == MediaInfo(12, 25.0, 48, 32)
    red = [frame[8, :, 0] > 128 for frame in media.read_frames(tmp_path / name)]
    assert np.allclose([row.argmax() for row in red], range(12), atol=1)


@pytest.mark.parametrize(("name", "codec", "options"), CONTAINERS)
@pytest.mark.parametrize("damage", ["cut", "hole"])
def test_a_damaged_video_is_never_a_shorter_one(tmp_path, name, codec, options, damage):
    content = encode(tmp_path / name, moving_square(120), codec, **options).read_bytes()
    start, stop = len(content) * 5 // 10, len(content) * 7 // 10
    rest = bytes(stop - start) + content[stop:] if damage == "hole" else b""
    broken = put(tmp_path / f"broken-{name}", content[:start] + rest)
    with pytest.raises(BenchError, match=f"broken-{name} is damaged"):
        list(media.read_frames(broken))


@pytest.mark.parametrize("content", [b"", b"no video", b"ffconcat version 1.0\nfile a.mp4\n"])
def test_what_is_no_video_is_named(tmp_path, content):
    encode(tmp_path / "a.mp4", moving_square())
    with pytest.raises(BenchError, match=r"b\.mp4 is damaged or is no video"):
        media.probe(put(tmp_path / "b.mp4", content))


@pytest.mark.parametrize(
    ("name", "n_frames"),
    [
        ("reference-features/kth-boxing.avi", 360),
        ("odd-videos/flipping_a_pancake.mkv", 310),
        ("odd-videos/var_fps_video.mp4", 300),
        ("odd-videos/video_0.mov", 3),
        ("odd-videos/video_90.mov", 3),
    ],
)
def test_real_videos_equal_opencvs_frames(real_data, name, n_frames):
    capture = cv2.VideoCapture(str(real_data(name)))
    equal = [np.array_equal(f, capture.read()[1][..., ::-1]) for f in media.read_frames(real_data(name))]
    assert equal == [True] * n_frames
    assert media.probe(real_data(name)).n_frames == n_frames


def test_pictures_come_in_natural_order_without_clutter(tmp_path):
    save_frames(tmp_path, moving_square())
    put(tmp_path / "._3.png", b"resource fork")
    put(tmp_path / "Thumbs.db", b"")
    assert np.array_equal(list(media.read_frames(tmp_path)), moving_square())


def test_timestamps_as_names_sort_by_time(tmp_path):
    names = ["1305031102.125.png", "1305031102.25.png", "1305031102.5.png"]
    assert [put(tmp_path / name, b"") for name in names] == media.frame_files(tmp_path)


@pytest.mark.parametrize(
    ("name", "frame", "message"),
    [("3_mask.png", moving_square()[0], "mixes files"), ("3.png", moving_square(1, 16)[0], "one size")],
)
def test_a_stray_picture_is_refused(tmp_path, name, frame, message):
    save_frames(save_frames(tmp_path, moving_square(3)), [frame], name)
    with pytest.raises(BenchError, match=message):
        list(media.read_frames(tmp_path))


@pytest.mark.parametrize("name", ["0.png", "0.jpg"])
def test_a_truncated_picture_is_named(tmp_path, name):
    path = save_frames(tmp_path, moving_square(1), name) / name
    put(path, path.read_bytes()[:-200])
    with pytest.raises(BenchError, match=f"{name} is damaged"):
        list(media.read_frames(tmp_path))


@pytest.mark.parametrize("side", [9000, 100_000])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, side):
    content = (save_frames(tmp_path, moving_square(1)) / "0.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    put(tmp_path / "0.png", content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    with pytest.raises(BenchError, match="past the limit"):
        media.probe(tmp_path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("0.pgm", b"P5\n2 1\n10000\n" + struct.pack(">HH", 1500, 0)),
        ("0.pgm", b"P5\n2 1\n65535\n" + struct.pack(">HH", 1500, 0)),
        ("0.pgm", b"P2\n2 1\n2047\n1500 0\n"),
        ("0.png", cv2.imencode(".png", np.array([[1500, 0]], np.uint16))[1].tobytes()),
        ("0.txt", b"1.5 nan\n"),
        ("0.dat", b"1500\t-1\t\r\n"),
    ],
    ids=range(6),
)
def test_depth_comes_in_metres(tmp_path, name, content):
    put(tmp_path / name, content)
    (depth,) = media.read_depth(tmp_path)
    assert depth.dtype == np.float32
    assert np.allclose(depth, [[1.5, 0]])


def test_depth_of_unknown_scale_is_refused(tmp_path):
    save_frames(tmp_path, [np.full((2, 2), 100, np.uint8)])
    with pytest.raises(BenchError, match="depth_unit_m"):
        list(media.read_depth(tmp_path))
    assert np.allclose(list(media.read_depth(tmp_path, 0.01)), 1.0)
    cv2.imwrite(str(tmp_path / "0.png"), np.full((2, 2, 3), 1500, np.uint16))
    with pytest.raises(BenchError, match="16-bit channels"):
        list(media.read_depth(tmp_path, 0.001))


def test_label_maps_in_each_form(tmp_path):
    ids = np.array([[0, 3], [7, 7]], np.uint8)
    put(tmp_path / "text" / "segment_1.dat", "0 3 \n7 7 \n")
    save_frames(tmp_path / "grey", [np.dstack([ids] * 3)])
    palette = Image.fromarray(ids)
    palette.putpalette(list(range(255, 15, -1)))
    palette.save(put(tmp_path / "palette" / "0.png", b""))
    np.save(put(tmp_path / "array" / "0.npy", b""), ids.astype(float))
    for folder in tmp_path.iterdir():
        assert np.array_equal(list(media.read_masks(folder)), [ids]), folder
    save_frames(tmp_path / "colours", [np.dstack([ids * 0, ids, ids * 0])])
    assert np.array_equal(list(media.read_masks(tmp_path / "colours")), [ids.astype(int) * 256])


@pytest.mark.parametrize("text", ["1 2\n3\n", "0.5 1\n", "", "1 a\n"])
def test_a_faulty_label_map_is_named(tmp_path, text):
    put(tmp_path / "0.dat", text)
    with pytest.raises(BenchError, match=r"0\.dat"):
        list(media.read_masks(tmp_path))


def _zipped(path, n_members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for index in range(1, n_members + 1):
            archive.writestr(f"depth/{index}.pgm", b"P5\n1 1\n65535\n" + struct.pack(">H", 1000 * index))
    return path


def _depth_in(path, names=("1.pgm",)):
    return list(archives.read_named_depth(path, names, path.with_name("timestamps.txt")))


def test_zipped_depth_repeats_over_missing_frames(tmp_path):
    frames = _depth_in(_zipped(tmp_path / "a.zip", 2), ["", "1.pgm", "lost.pgm", "2.pgm"])
    assert np.allclose(np.ravel(frames), [0, 1, 1, 2])


@pytest.mark.parametrize("limit", ["MAX_ARCHIVE_MEMBERS", "MAX_MEMBER_BYTES"])
def test_archive_limits(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(archives, limit, 2)
    with pytest.raises(BenchError, match="past the limit"):
        _depth_in(_zipped(tmp_path / "a.zip", 3))


def test_a_truncated_archive_is_named(tmp_path):
    with pytest.raises(BenchError, match=r"a\.zip is damaged"):
        _depth_in(put(tmp_path / "a.zip", _zipped(tmp_path / "a.zip", 3).read_bytes()[:-30]))
