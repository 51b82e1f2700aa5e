"""Video files, through PyAV. A damaged file is an error, never a shorter recording."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache
from itertools import chain
from pathlib import Path

import av
import av.logging
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter
from av.video.stream import VideoStream
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.io.atomic import replacing
from bench.io.files import reading
from bench.io.limits import MAX_FRAME_PIXELS, check_frame_size

VIDEO_SUFFIXES = frozenset(
    {".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".mpg", ".mpeg", ".mts", ".ts", ".wmv", ".flv", ".ogv"}
)
# FFmpeg goes by content, and would follow a playlist that is named like a video to other files and hosts.
_CONTAINERS = "avi,mov,matroska,mpegts,gif,yuv4mpegpipe"
# Found, so that a message can name them, but not read: FFmpeg steps over their damage in silence.
_UNCHECKED_SUFFIXES = (".mpg", ".mpeg", ".wmv", ".flv", ".ogv")
CODECS = {".mp4": "libx264", ".mov": "libx264", ".mkv": "libx264", ".avi": "mpeg4", ".webm": "libvpx-vp9"}
PREVIEW_COMMENT = "bench preview"
_UNCODED_BYTES = 20
_TRANSPORT_PACKET_BYTES = (188, 192, 204)


@dataclass(frozen=True)
class MediaInfo:
    """The frames that reading will yield, upright. An image folder has no rate."""

    n_frames: int
    fps: float | None
    width: int
    height: int


def probe_video(path: Path) -> MediaInfo:
    """Count the packets, since headers are unreliable, and decode only the first frame."""
    with reading(path):
        status = path.stat()
    if path.suffix.lower() in _UNCHECKED_SUFFIXES:
        raise BenchError(
            f"{path} is in a container that hides lost frames. Repack it: ffmpeg -i VIDEO -c copy NAME.mkv"
        )
    return _probe(path.absolute(), status.st_size, status.st_mtime_ns)


def read_video(path: Path) -> Iterator[NDArray[np.uint8]]:
    """Upright RGB frames, as many as `probe_video` counts, decoded on the calling thread."""
    info = probe_video(path)
    reformatter = VideoReformatter()
    count = 0
    with _opened(path) as (container, stream):
        for count, frame in enumerate(container.decode(stream), 1):
            if frame.is_corrupt or count > info.n_frames:
                raise _damaged(path, f"frame {count - 1} does not decode")
            pixels = reformatter.reformat(frame, format="rgb24", threads=1).to_ndarray()
            pixels = np.rot90(pixels, round(frame.rotation / 90))
            if pixels.shape[:2] != (info.height, info.width):
                raise _damaged(path, f"frame {count - 1} is of another size than the first")
            yield np.ascontiguousarray(pixels, np.uint8)
    if count < info.n_frames:
        raise _damaged(path, f"only {count} of its {info.n_frames} frames decode")


def write_video(path: Path, frames: Iterable[NDArray[np.uint8]], fps: float, comment: str = "") -> None:
    """Encode RGB frames for viewing, in the container that the suffix names. Odd sizes are padded."""
    if (codec := CODECS.get(path.suffix.lower())) is None:
        raise BenchError(f"{path} does not name a video. End the name in one of {', '.join(CODECS)}.")
    frames = iter(frames)
    if (first := next(frames, None)) is None:
        raise BenchError(f"{path} was not written: there are no frames.")
    height, width = first.shape[:2]
    with replacing(path) as temporary, av.open(str(temporary), "w") as container:
        container.metadata.update({"comment": comment} if comment else {})
        stream = container.add_stream(codec, rate=Fraction(fps).limit_denominator(1001))
        assert isinstance(stream, VideoStream)
        stream.width, stream.height, stream.pix_fmt = width + width % 2, height + height % 2, "yuv420p"
        stream.codec_context.thread_count = 1
        stream.options = {"qmax": "3"} if codec == "mpeg4" else {"crf": "18", "preset": "veryfast"}
        for pixels in chain([first], frames):
            even = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), mode="edge")
            container.mux(stream.encode(av.VideoFrame.from_ndarray(even, format="rgb24")))
        container.mux(stream.encode())


def is_preview(path: Path) -> bool:
    """Whether a file is a video that `--preview` wrote."""
    try:
        with _opened(path) as (container, _):
            return PREVIEW_COMMENT in container.metadata.values()
    except BenchError:
        return False


def _damaged(path: Path, reason: str) -> BenchError:
    return BenchError(f"{path} is damaged or is no video: {reason}. Copy it again, or encode it anew.")


@contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    options = {"format_whitelist": _CONTAINERS, "max_pixels": str(2 * MAX_FRAME_PIXELS), "threads": "1"}
    try:
        with av.open(str(path.absolute()), options=options, metadata_errors="replace") as container:
            stream = container.streams.best("video")
            if not isinstance(stream, VideoStream) or stream.codec_context is None:
                raise _damaged(path, "it has no video stream that can be decoded")
            check_frame_size(path, stream.width, stream.height)
            stream.codec_context.thread_count = 1
            stream.codec_context.options = {
                "err_detect": "crccheck+explode",
                "max_pixels": options["max_pixels"],
            }
            yield container, stream
    except av.FFmpegError as error:
        raise _damaged(path, str(error.strerror).lower()) from error


@lru_cache(maxsize=4096)
def _probe(path: Path, _size: int, _modified_ns: int) -> MediaInfo:
    with _logged_errors() as on_opening, _opened(path) as (container, stream):
        suspect = any(source == container.format.name for _, source, _ in on_opening)
        first, n_frames, countable = None, 0, True
        for packet in _whole_packets(path, container, stream, suspect):
            n_frames += not packet.is_discard
            # MPEG-4 may store a placeholder for a repeated frame, and a cut may precede the first key frame.
            countable &= not (stream.codec_context.name == "mpeg4" and packet.size < _UNCODED_BYTES)
            countable &= n_frames != 1 or packet.is_keyframe
            first = first or next(iter(stream.decode(packet)), None)
        first = first or next(iter(stream.decode(None)), None)
        rate = stream.average_rate or stream.guessed_rate
    if first is None:
        raise _damaged(path, "no frame decodes")
    if not countable:
        with _opened(path) as (container, stream):
            n_frames = sum(1 for _ in container.decode(stream))
    width, height = (
        (first.height, first.width) if round(first.rotation / 90) % 2 else (first.width, first.height)
    )
    check_frame_size(path, width, height)
    return MediaInfo(n_frames, float(rate) if rate else None, width, height)


def _whole_packets(
    path: Path, container: InputContainer, stream: VideoStream, suspect: bool
) -> Iterator["av.Packet[VideoStream]"]:
    """The stream's packets, checked against all that the container says about them.

    A `suspect` header, one that FFmpeg complained of, is not given the benefit of the doubt.
    """
    count = last_tick = 0
    with _logged_errors() as errors:
        for packet in container.demux(stream):
            if packet.is_corrupt:
                raise _damaged(path, f"it breaks off at frame {count}")
            if packet.size:
                count, last_tick = count + 1, packet.dts or 0
                yield packet
    # Matroska steps over a damaged stretch, or stops at a cut, and says so only in the log.
    if reason := next((text for _, source, text in errors if source == container.format.name), None):
        raise _damaged(path, reason.strip().lower())
    if count < len(stream.index_entries):
        raise _damaged(path, f"it holds {count} of the {len(stream.index_entries)} frames in its index")
    # An AVI header counts ticks, of which a dropped frame takes one. Its index is at the end of the file.
    short = container.format.name == "avi" and last_tick + 1 < stream.frames
    if short and (suspect or not _is_whole_riff(path)):
        raise _damaged(path, f"it holds {count} of the {stream.frames} frames in its header")
    if container.format.name == "mpegts" and all(
        path.stat().st_size % size for size in _TRANSPORT_PACKET_BYTES
    ):
        raise _damaged(path, "it breaks off inside a packet")


def _is_whole_riff(path: Path) -> bool:
    with path.open("rb") as file:
        return 8 + int.from_bytes(file.read(8)[4:], "little") == path.stat().st_size


@contextmanager
def _logged_errors() -> Iterator[list[tuple[int, str, str]]]:
    level, skip = av.logging.get_level(), av.logging.get_skip_repeated()
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as errors:
            yield errors
    finally:
        av.logging.set_level(level)
        av.logging.set_skip_repeated(skip)
