"""What a video holds, learnt from its packets and its first frames, since headers are unreliable."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bench.io.files import reading
from bench.io.media.containers import damaged, opened, packets_of, whole_packets
from bench.io.media.timing import Times

if TYPE_CHECKING:  # PyAV is loaded with the first video, so that other data does not wait for it.
    import av
    from av.video.stream import VideoStream

_UNCODED_BYTES = 20
_JOINABLE = ("mpeg", "mpegts")
# A time stamp that is missing is NaN.
_PACKET = np.dtype(
    [("pts", float), ("dts", float), ("is_keyframe", bool), ("is_discard", bool), ("may_be_hidden", bool)]
)
_Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class Contents:
    """The frames that decode, as they are stored.

    times_s       the start of each, from 0, or None if the file does not time them
    stated_fps    the rates in the header
    reordered     whether frames are stored out of order
    display       (a, b, c, d): a player shows the stored pixel (x, y) at (a x + c y, b x + d y)
    pixel_aspect  a pixel's width over its height
    """

    container: str
    n_frames: int
    times_s: Times | None
    stated_fps: tuple[float, ...]
    reordered: bool
    width: int
    height: int
    display: tuple[int, ...]
    pixel_aspect: float


def scan(path: Path) -> Contents:
    """Check and measure a video. It is decoded whole only if its packets do not tell its frames."""
    with reading(path):
        status = path.stat()
    return _scan(path.absolute(), status.st_size, status.st_mtime_ns)


def decoded(stream: "VideoStream", enough: int | None = None) -> Iterator["av.VideoFrame"]:
    """The frames in the order shown, each with the number of its packet as `pts`.

    Once `enough` frames have come out, only those that the decoder still holds follow.
    """
    import av

    # A broadcast can be joined anywhere, so up to its first key frame it refers to what is not there.
    count, begun = 0, stream.container.format.name not in _JOINABLE
    for number, packet in enumerate(packets_of(stream)):
        if number == 0 and stream.codec_context.name == "h264" and _continues_stream(bytes(packet)):
            # Sound frames after a cut name lost ones, which would stop the decoder. It still flags damage.
            stream.codec_context.options["err_detect"] = "crccheck"
        packet.pts = packet.dts = number
        begun |= packet.is_keyframe or count > 0
        try:
            frames = stream.decode(packet)
        except av.InvalidDataError:
            if begun:
                raise
            continue
        yield from frames
        count += len(frames)
        if enough and count >= enough:
            break
    yield from stream.decode(None)


def _continues_stream(packet: bytes) -> bool:
    """Whether an H.264 packet has a non-IDR slice. Its units follow either start codes or their lengths."""
    if packet.startswith(b"\0\0\0\1"):
        return re.search(rb"\0\0\x01[\x01\x21\x41\x61]", packet) is not None
    start = 0
    while start + 4 < len(packet) and packet[start + 4] & 0x1F != 1:
        start += 4 + int.from_bytes(packet[start : start + 4])
    return start + 4 < len(packet)


@lru_cache(maxsize=4096)
def _scan(path: Path, _size: int, _modified_ns: int) -> Contents:
    packets = np.fromiter(map(_facts, whole_packets(path)), _PACKET)
    with opened(path) as stream:
        container, codec = stream.container.format.name, stream.codec_context.name
        if not (head := list(decoded(stream, enough=2))):
            raise damaged(path, "no frame decodes")
        stated_fps = tuple(float(rate) for rate in (stream.average_rate, stream.guessed_rate) if rate)
        reordered, tick_s = bool(stream.codec_context.has_b_frames), float(stream.time_base or 0)
        pixel_aspect = float(stream.sample_aspect_ratio or 1)
    if container in _JOINABLE:
        _continue_stamps(packets)
    if (shown := _predicted(packets, head, codec)) is None:
        with opened(path) as stream:
            shown = _packet_numbers(decoded(stream))
    # H.264 reports such a loss itself, and has packets without a frame: second fields, and those of recovery.
    if codec != "h264" and container != "avi" and _loses_frames(packets, shown):
        raise damaged(path, "some of its frames do not decode")
    ticks = _frame_ticks(packets, shown, container == "avi", reordered)
    times_s = None if ticks is None else (ticks - ticks[0]) * tick_s
    matrix = head[0].side_data.get("DISPLAYMATRIX")
    display = tuple(np.frombuffer(matrix, np.int32)[[0, 1, 3, 4]].tolist()) if matrix else (1, 0, 0, 1)
    width, height = head[0].width, head[0].height
    return Contents(
        container, len(shown), times_s, stated_fps, reordered, width, height, display, pixel_aspect
    )


def _facts(packet: "av.Packet[VideoStream]") -> tuple[int | None, int | None, bool, bool, bool]:
    """A row of `_PACKET`. MPEG-4 may store a placeholder for a repeated frame, and VP8 a hidden frame."""
    codec = packet.stream.codec_context.name
    is_placeholder = codec == "mpeg4" and packet.size < _UNCODED_BYTES
    is_hidden = codec == "vp8" and not memoryview(packet)[0] & 0x10
    return packet.pts, packet.dts, packet.is_keyframe, packet.is_discard, is_placeholder or is_hidden


def _continue_stamps(packets: NDArray[np.void]) -> None:
    """Where files were joined and the time stamps start anew, make them go on from those before."""
    stamped, steps = np.flatnonzero(np.isfinite(packets["dts"])), _decoding_steps(packets)
    for seam in np.flatnonzero(steps[1:] < 0) + 1:
        before, after = stamped[seam : seam + 2]
        shift = (steps[seam - 1] - steps[seam]) * (after - before)
        packets["dts"][after:] += shift
        packets["pts"][after:] += shift


def _packet_numbers(frames: Iterable["av.VideoFrame"]) -> _Numbers:
    return np.sort([frame.pts or 0 for frame in frames])


def _predicted(packets: NDArray[np.void], head: list["av.VideoFrame"], codec: str) -> _Numbers | None:
    """The packets that give a frame, from those that did at the start. None if only decoding can tell.

    A lossless cut loses frames only at its start, or where its edit list discards them.
    """
    numbers = _packet_numbers(head)
    step = _packets_per_frame(packets, numbers, head[0].interlaced_frame) if codec == "h264" else 1
    if step is None or packets["may_be_hidden"].any():
        return None
    rest = np.arange(numbers[-1] + step, len(packets), step)
    return np.concatenate([numbers, rest[~packets["is_discard"][rest]]])


def _packets_per_frame(packets: NDArray[np.void], head: _Numbers, interlaced: bool) -> int | None:
    """H.264 may store a frame as two fields, each in a packet of half the time. None if it may mix both."""
    steps = _decoding_steps(packets)
    if not interlaced:
        return None if np.isclose(2 * steps, steps[:1], rtol=0.1).any() else 1
    if len(head) < 2 or not len(steps) or steps.max() > 1.2 * steps.min():
        return None
    step = int(np.diff(head).min())
    return step if step == 1 or (step == 2 and not (np.diff(head) % 2).any()) else None


def _decoding_steps(packets: NDArray[np.void]) -> Times:
    """The time that a packet takes, between each two that are stamped."""
    stamped = np.flatnonzero(np.isfinite(packets["dts"]))
    return np.asarray(np.diff(packets["dts"][stamped]) / np.diff(stamped))


def _loses_frames(packets: NDArray[np.void], shown: _Numbers) -> bool:
    """Whether a packet gives no frame though it is due after the start, which no cut explains."""
    first = 0 if packets["is_keyframe"][0] else shown[0]
    unshown = packets[np.setdiff1d(np.arange(first, len(packets)), shown)]
    due = (unshown["pts"] > packets["pts"][first]) & ~unshown["is_discard"]
    return bool(due.any() and not packets["may_be_hidden"].any())


def _frame_ticks(packets: NDArray[np.void], shown: _Numbers, is_avi: bool, reordered: bool) -> Times | None:
    """When each frame is shown, in the stream's time base. None if the stamps say nothing, or start anew."""
    steps, ticks = _decoding_steps(packets), np.sort(packets["pts"][shown])
    if (steps < 0).any():
        return None
    # AVI times only the slots in which frames are stored, and MPEG streams need not stamp every frame.
    if (is_avi or np.isnan(ticks).any()) and len(steps):
        step, stamped = np.median(steps), np.flatnonzero(np.isfinite(packets["dts"]))
        ticks = step * shown + np.interp(shown, stamped, packets["dts"][stamped] - step * stamped)
        if reordered and len(shown) > 2:  # The slots after the first key frame may be those of cut frames.
            ticks[0] = ticks[1] - np.median(np.diff(ticks))
    return ticks if ticks[-1] > ticks[0] else None
