"""A video's packets, checked against all that its container says about them."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.io.limits import MAX_FRAME_PIXELS, check_frame_size

if TYPE_CHECKING:  # PyAV is loaded with the first video, so that other data does not wait for it.
    import av
    from av.video.stream import VideoStream

# FFmpeg goes by content, and would follow a playlist that is named like a video to other files and hosts.
_CONTAINERS = "avi,mov,matroska,mpeg,mpegts,asf,flv,ogg,gif,yuv4mpegpipe"
_ASF_FILE_PROPERTIES = bytes.fromhex("a1dcab8c47a9cf118ee400c00c205365")


def damaged(path: Path, reason: str) -> BenchError:
    """The error for a video that cannot be read whole."""
    return BenchError(f"{path} is damaged or is no video: {reason}. Copy it again from its source.")


@contextmanager
def opened(path: Path) -> Iterator["VideoStream"]:
    """The file's video stream, with a decoder that stops at any error and runs on the calling thread."""
    import av
    from av.video.stream import VideoStream

    options = {"format_whitelist": _CONTAINERS, "max_pixels": str(2 * MAX_FRAME_PIXELS), "threads": "1"}
    try:
        with av.open(str(path.absolute()), options=options, metadata_errors="replace") as container:
            stream = container.streams.best("video")
            if not isinstance(stream, VideoStream) or stream.codec_context is None:
                raise damaged(path, "it has no video stream that can be decoded")
            check_frame_size(path, stream.width, stream.height)
            stream.codec_context.thread_count = 1
            stream.codec_context.options = {
                "err_detect": "crccheck+explode",
                "max_pixels": options["max_pixels"],
            }
            yield stream
    except av.FFmpegError as error:
        raise damaged(path, str(error.strerror).lower()) from error


def packets_of(stream: "VideoStream") -> Iterator["av.Packet[VideoStream]"]:
    """The packets that hold data, in the order of decoding."""
    from av.container import InputContainer

    assert isinstance(stream.container, InputContainer)
    for packet in stream.container.demux(stream):
        if packet.size:
            yield packet
        elif packet.pts is None and packet.dts is None:
            return  # The end. Beyond it, PyAV fails on any stream that began in the middle of the file.


def whole_packets(path: Path) -> Iterator["av.Packet[VideoStream]"]:
    """The packets of a video, followed by an error if the container shows that some are missing."""
    count = last_tick = 0
    with _logged_errors() as errors, opened(path) as stream:
        container = stream.container.format.name
        # Complaints about a header are often harmless. Matroska's are about the frames read in opening it.
        n_excused = 0 if container.startswith("matroska") else len(errors)
        is_joined = False
        for packet in packets_of(stream):
            if packet.is_corrupt and container == "mpegts" and not is_joined:
                is_joined = _breaks_only_at_joins(_content(path), stream.id)
            if packet.is_corrupt and not is_joined:
                raise damaged(path, f"it breaks off at frame {count}")
            count, last_tick = count + 1, packet.dts or 0
            yield packet
        n_indexed, n_ticks = len(stream.index_entries), stream.frames
    # Matroska steps over a damaged stretch, or stops at a cut, and says so only in the log.
    if reason := next((text for _, source, text in errors[n_excused:] if source == container), None):
        raise damaged(path, reason.strip().lower())
    if count < n_indexed:
        raise damaged(path, f"it holds {count} of the {n_indexed} frames in its index")
    # An AVI header counts ticks, of which a dropped frame takes one. Its index is at the end of the file.
    suspect = any(source == container for _, source, _ in errors)
    if container == "avi" and last_tick + 1 < n_ticks and (suspect or not _is_whole_riff(path)):
        raise damaged(path, f"it holds {count} of the {n_ticks} frames in its header")
    if container in _IS_WHOLE and not _IS_WHOLE[container](_content(path)):
        raise damaged(path, "it is cut short, or a stretch of it is missing")


def _content(path: Path) -> NDArray[np.uint8]:
    return np.asarray(np.memmap(path, np.uint8, "r"))


def _transport_headers(content: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The four bytes that begin each packet. There are none unless all packets are whole and of one size."""
    for size, sync in ((188, 0), (192, 4), (204, 0)):
        if len(content) % size == 0 and (content[sync::size] == 0x47).all():
            return content.reshape(-1, size)[:, sync : sync + 4]
    return np.empty((0, 4), np.uint8)


def _is_whole_transport_stream(content: NDArray[np.uint8]) -> bool:
    return bool(len(_transport_headers(content)))


def _breaks_only_at_joins(content: NDArray[np.uint8], video_id: int) -> bool:
    """Whether the video's packet counter jumps only where another file begins, as after `cat a.ts b.ts`.

    There a new frame begins with counter 0, and so does the table of programmes before it.
    """
    _, high, low, last = _transport_headers(content).T
    ids, counters = (high & 0x1F).astype(np.uint16) << 8 | low, last & 0xF
    video, tables = np.flatnonzero((ids == video_id) & (last & 0x10 > 0)), np.flatnonzero(ids == 0)
    jumps = np.flatnonzero(np.diff(counters[video]) % 16 != 1)
    fresh_tables = tables[counters[tables] == 0]
    before, after = video[jumps], video[jumps + 1]
    has_table = np.searchsorted(fresh_tables, before) < np.searchsorted(fresh_tables, after)
    return bool(len(jumps) and (has_table & (counters[after] == 0) & (high[after] & 0x40 > 0)).all())


def _is_whole_asf(content: NDArray[np.uint8]) -> bool:
    """Whether the file has as many packets as its header says, all with the same first byte."""
    header = content[: int.from_bytes(content[16:24], "little")].tobytes()
    properties = header.partition(_ASF_FILE_PROPERTIES)[2].ljust(80, b"\0")
    n_packets, flags, size = struct.unpack_from("<Q24xII", properties, 40)
    first_bytes = content[len(header) + 50 :: max(size, 1)][:n_packets]
    is_live = flags & 1  # Then the header was written before the counts were known.
    whole = len(header) + 50 + n_packets * size <= len(content) and (first_bytes == first_bytes[:1]).all()
    return bool(is_live or whole)


def _is_whole_ogg(content: NDArray[np.uint8]) -> bool:
    """Whether the pages follow each other up to the end of the file, and the last one ends its stream."""
    start = flags = 0
    while start + 27 <= len(content) and content[start : start + 4].tobytes() == b"OggS":
        flags, table = int(content[start + 5]), start + 27
        stop = table + int(content[table - 1])
        start = stop + int(content[table:stop].sum())
    return start == len(content) and bool(flags & 4)


def _is_whole_flv(content: NDArray[np.uint8]) -> bool:
    """Whether the tags, each followed by its own length, run up to the end of the file."""
    start = int.from_bytes(content[5:9]) + 4
    while start < len(content):
        length = 11 + int.from_bytes(content[start + 1 : start + 4])
        start += length + 4
        if int.from_bytes(content[start - 4 : start]) != length:
            return False
    return start == len(content)


# FFmpeg steps over damage in these containers without a word.
_IS_WHOLE = {
    "mpegts": _is_whole_transport_stream,
    "asf": _is_whole_asf,
    "ogg": _is_whole_ogg,
    "flv": _is_whole_flv,
}


def _is_whole_riff(path: Path) -> bool:
    with path.open("rb") as file:
        return 8 + int.from_bytes(file.read(8)[4:], "little") == path.stat().st_size


@contextmanager
def _logged_errors() -> Iterator[list[tuple[int, str, str]]]:
    import av.logging

    level, skip = av.logging.get_level(), av.logging.get_skip_repeated()
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)
    try:
        with av.logging.Capture() as errors:
            yield errors
    finally:
        av.logging.set_level(level)
        av.logging.set_skip_repeated(skip)
