"""Valid videos of unusual kinds are read rightly, and damage to them is still refused."""

import re
import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.io import media
from tests.io.samples import brightening, encode, moving_square, numbers_in, put

FINE = {"qmin": "1", "qmax": "1"}
OPEN_GOP = {
    "libx264": {"x264-params": "open-gop=1:keyint=12:scenecut=0:b-adapt=0:bframes=3"},
    "libx265": {"x265-params": "keyint=12:scenecut=0:b-adapt=0:bframes=3:log-level=none:pools=none"},
    "mpeg2video": {"bf": "2", "g": "12", "sc_threshold": "1000000000", **FINE},
    "mpeg4": {"bf": "2", "g": "12", "sc_threshold": "1000000000", **FINE},
}
OLDER_FORMATS = [
    ("a.mpg", "mpeg2video"),
    ("a.m2ts", "libx264"),
    ("a.wmv", "wmv2"),
    ("a.flv", "flv"),
    ("a.ogv", "libvpx"),
]
DROPPED = [*range(10), *range(25, 40)]


def _read(path, *choices):
    """The frames' numbers, of which there must be as many as were counted."""
    numbers = numbers_in(media.read_frames(path, *choices))
    assert media.probe(path, *choices).n_frames == len(numbers)
    return numbers


def _copy(source, target, from_key_frame=0, start_frame=0):
    """Copy packets as a lossless cut does. MP4 hides those before `start_frame` with an edit list."""
    with av.open(str(source)) as whole, av.open(str(target), "w") as cut:
        stream = cut.add_stream_from_template(whole.streams.video[0])
        packets = [packet for packet in whole.demux(video=0) if packet.size]
        first = [number for number, packet in enumerate(packets) if packet.is_keyframe][from_key_frame]
        for packet in packets[first:]:
            shift = int(Fraction(start_frame, 25) / packet.time_base)
            packet.stream, packet.pts, packet.dts = stream, packet.pts - shift, packet.dts - shift
            cut.mux(packet)
    return target


@pytest.mark.parametrize("suffix", [".mkv", ".mp4"])
@pytest.mark.parametrize("codec", OPEN_GOP)
def test_a_lossless_cut_starts_at_its_first_whole_frame(tmp_path, codec, suffix):
    whole = encode(tmp_path / "whole.mp4", brightening(40), codec, settings=OPEN_GOP[codec])
    cut = _copy(whole, tmp_path / f"cut{suffix}", from_key_frame=1)
    assert _read(cut) == list(range(12, 40))
    assert (media.probe(cut).fps, media.probe(cut).times_s) == (25, None)


@pytest.mark.parametrize("codec", OPEN_GOP)
def test_an_edit_list_hides_the_frames_before_its_start(tmp_path, codec):
    whole = encode(tmp_path / "whole.mp4", brightening(40), codec, settings=OPEN_GOP[codec])
    assert _read(_copy(whole, tmp_path / "cut.mp4", 1, start_frame=17)) == list(range(17, 40))


def test_an_edit_list_hides_the_frames_after_its_end(tmp_path):
    content = bytearray(encode(tmp_path / "a.mp4", brightening(40)).read_bytes())
    at = content.index(b"elst") + 12
    struct.pack_into(">I", content, at, struct.unpack_from(">I", content, at)[0] // 2)
    assert _read(put(tmp_path / "b.mp4", content)) == list(range(20))


def test_a_broadcast_may_be_joined_between_key_frames(tmp_path):
    content = encode(tmp_path / "a.ts", brightening(40), settings=OPEN_GOP["libx264"]).read_bytes()
    with av.open(str(tmp_path / "a.ts")) as whole:
        start = list(whole.demux(video=0))[4].pos
    assert _read(put(tmp_path / "b.ts", content[start:])) == list(range(12, 40))


@pytest.mark.parametrize("number", [0, 1])
@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_damage_at_the_start_does_not_pass_for_a_cut(tmp_path, codec, number):
    path = encode(tmp_path / "a.mkv", moving_square(40), codec, settings=OPEN_GOP[codec])
    with av.open(str(path)) as whole:
        lost = bytes(list(whole.demux(video=0))[number])
    with pytest.raises(BenchError, match="damaged"):
        _read(put(tmp_path / "b.mkv", path.read_bytes().replace(lost, bytes(len(lost)))))


def _unit(header, *fields):
    """An H.264 unit. A field is a string of bits, or a number for the Exp-Golomb code."""
    bits = "".join(f if isinstance(f, str) else f"{f + 1:0{2 * (f + 1).bit_length() - 1}b}" for f in fields)
    payload = np.packbits([int(bit) for bit in bits + "1"]).tobytes()
    return b"\0\0\0\1" + bytes([header]) + re.sub(b"\0\0(?=[\0-\3])", b"\0\0\3", payload)


def _picture(number, field):
    """One flat picture of a 16 x 32 video: field 0 or 1, or with None a whole frame."""
    fresh = number == 0 and not field
    structure = "0" if field is None else f"1{field}"
    header = [0, 7, 0, f"{number:04b}", structure, *[0] * fresh, "00" if fresh else "0", 0]
    length = sum(len(f) if isinstance(f, str) else 2 * (f + 1).bit_length() - 1 for f in header)
    samples = f"{16 + round(6 * number * 219 / 255):08b}" * 256 + "10000000" * 128
    blocks = [25, "0" * (-(length + 9) % 8), samples] + ([25, "0" * 7, samples] if field is None else [])
    return _unit(0x65 if fresh else 0x41, *header, *blocks)


@pytest.mark.parametrize("name", ["a.mts", "a.mkv"])
@pytest.mark.parametrize("whole_frames", [(), (5, 6), (0, 1, 2, 3)])
def test_two_fields_are_one_frame(tmp_path, name, whole_frames):
    sequence = _unit(0x67, f"{77:08b}{30:016b}", 0, 0, 2, 1, "0", 0, 0, "00100")
    parameters = _unit(0x68, 0, 0, "00", 0, 0, 0, "000", 0, 0, 0, "000")
    pictures = [(n, field) for n in range(12) for field in ([None] if n in whole_frames else [0, 1])]
    put(tmp_path / "a.h264", sequence + parameters + b"".join(_picture(*picture) for picture in pictures))
    with av.open(str(tmp_path / "a.h264")) as raw, av.open(str(tmp_path / name), "w") as video:
        stream = video.add_stream_from_template(raw.streams.video[0])
        for packet, (number, field) in zip(raw.demux(video=0), pictures, strict=False):
            packet.stream, packet.time_base = stream, Fraction(1, 50)
            packet.pts = packet.dts = 2 * number + (field or 0)
            packet.duration = 2 if field is None else 1
            video.mux(packet)
    assert _read(tmp_path / name) == list(range(12))
    assert media.probe(tmp_path / name).fps == pytest.approx(25)


@pytest.mark.parametrize("mirror", [None, "hflip", "vflip"])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_frames_are_turned_and_mirrored_as_a_player_shows_them(tmp_path, degrees, mirror):
    def display(stream):
        stream.set_display_rotation(degrees, **({mirror: True} if mirror else {}))

    path = encode(tmp_path / "a.mp4", moving_square(2), prepare=display)
    expected = np.rot90(next(media.read_frames(path, pixels="stored")), degrees // 90)
    expected = np.flip(expected, {"hflip": 1, "vflip": 0, None: ()}[mirror])
    assert np.array_equal(next(media.read_frames(path)), expected)
    assert (media.probe(path).height, media.probe(path).width) == expected.shape[:2]


@pytest.mark.parametrize(("aspect", "width"), [(Fraction(4, 3), 64), (Fraction(101, 100), 48)])
def test_pixels_are_made_square(tmp_path, aspect, width):
    path = encode(tmp_path / "a.mp4", moving_square(2), settings={"aspect": str(aspect)})
    assert next(media.read_frames(path)).shape[1] == media.probe(path).width == width
    assert next(media.read_frames(path, pixels="stored")).shape[1] == 48


@pytest.mark.parametrize(("name", "codec"), OLDER_FORMATS)
def test_older_formats_are_read(tmp_path, name, codec):
    assert _read(encode(tmp_path / name, brightening(40), codec)) == list(range(40))
    assert media.probe(tmp_path / name).fps == 25


@pytest.mark.parametrize("damage", ["cut", "blanked", "removed"])
@pytest.mark.parametrize(("name", "codec"), OLDER_FORMATS)
def test_damage_to_older_formats_is_refused(tmp_path, name, codec, damage):
    content = encode(tmp_path / name, moving_square(120), codec).read_bytes()
    start, stop = len(content) * 5 // 10 + 1, len(content) * 7 // 10
    rest = {"cut": b"", "blanked": bytes(stop - start) + content[stop:], "removed": content[stop:]}
    with pytest.raises(BenchError, match="damage"):
        _read(put(tmp_path / f"broken-{name}", content[:start] + rest[damage]))


@pytest.mark.parametrize(
    ("name", "codec", "default"),
    [("a.avi", "mpeg4", "clock"), ("a.mkv", "libx264", "stored"), ("a.mp4", "libx264", "stored")],
)
def test_dropped_frames_are_skipped_or_filled(tmp_path, name, codec, default):
    path = encode(tmp_path / name, brightening(40)[DROPPED], codec, DROPPED, FINE)
    assert _read(path, "stored") == DROPPED
    assert _read(path, "clock") == [*range(10), *[9] * 15, *range(25, 40)]
    assert _read(path) == _read(path, default)
    stored, clock = media.probe(path, "stored"), media.probe(path, "clock")
    assert np.allclose(stored.times_s, np.divide(DROPPED, 25))
    assert stored.n_frames / stored.fps == pytest.approx(1.6, abs=0.01)
    assert (clock.fps, clock.times_s) == (25, None)


def test_frames_dropped_in_a_pattern_are_no_constant_rate(tmp_path):
    ticks = [tick for tick in range(38) if tick % 3 != 2]
    path = encode(tmp_path / "a.mkv", brightening(40)[ticks], ticks=ticks)
    assert media.probe(path, "clock").n_frames == 38


def test_the_times_of_the_frames_overrule_the_header(tmp_path):
    info = media.probe(encode(tmp_path / "a.avi", brightening(20), "mpeg4", ticks=range(0, 40, 2)))
    assert (info.n_frames, info.fps, info.times_s) == (20, 12.5, None)


def test_a_gap_in_a_program_stream_may_be_damage(tmp_path):
    path = encode(tmp_path / "a.mpg", moving_square(25, 128, 128), "mpeg2video", ticks=DROPPED)
    with pytest.raises(BenchError, match="frame_numbers"):
        media.probe(path)
    assert media.probe(path, "clock").n_frames == 40


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
@pytest.mark.parametrize(("first_tick", "fps", "duration_s"), [(0, 25, 1.6), (20, 25, 1.6), (0, 50, 1.2)])
def test_transport_streams_may_be_joined(tmp_path, codec, first_tick, fps, duration_s):
    first = encode(tmp_path / "a.ts", brightening(20), codec, settings=FINE)
    ticks = range(first_tick, first_tick + 20)
    second = encode(tmp_path / "b.ts", brightening(40)[20:], codec, ticks, FINE, fps=fps)
    joined = put(tmp_path / "joined.ts", first.read_bytes() + second.read_bytes())
    assert _read(joined) == list(range(40))
    assert 40 / media.probe(joined).fps == pytest.approx(duration_s, abs=0.1)


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_lost_packets_do_not_pass_for_a_join(tmp_path, codec):
    whole = encode(tmp_path / "a.ts", moving_square(30, 64, 64), codec)
    content, frames = whole.read_bytes(), list(media.read_frames(whole))
    n_refused = 0
    for start in range(188 * 30, len(content) - 188 * 10, 188):
        broken = put(tmp_path / f"{start}.ts", content[:start] + content[start + 188 :])
        try:
            read = list(media.read_frames(broken, "clock"))
        except BenchError:
            n_refused += 1
        else:
            np.testing.assert_array_equal(read, frames)
    assert n_refused
