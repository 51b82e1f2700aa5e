"""Video files, through PyAV. A damaged file is an error, never a shorter recording."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.io.atomic import replacing
from bench.io.limits import MAX_FRAME, check_frame_size
from bench.io.media.containers import damaged, opened
from bench.io.media.scan import Contents, decoded, scan
from bench.io.media.timing import Times, nominal_rate, rate_and_times, ticks_of

VIDEO_SUFFIXES = frozenset(
    {".avi", ".mp4", ".m4v", ".mov", ".mkv", ".webm", ".wmv", ".flv", ".ogv"}
    | {".mpg", ".mpeg", ".mts", ".m2ts", ".ts"}
)
CODECS = {".mp4": "libx264", ".mov": "libx264", ".mkv": "libx264", ".avi": "mpeg4", ".webm": "libvpx-vp9"}
PREVIEW_COMMENT = "bench preview"
# Scaling a video to an even size leaves its pixels this far from square, which is not worth resampling.
_NEARLY_SQUARE = 0.02
_UNTURNED = (False, 1, 1)

FrameNumbers = Literal["stored", "clock"]
Pixels = Literal["shown", "stored"]


@dataclass(frozen=True)
class MediaInfo:
    """The frames that reading will yield.

    fps      the mean rate; an image folder has none
    turned   whether the file asks for its frames to be rotated or mirrored
    times_s  the start of each frame, from 0, or None at a constant rate
    """

    n_frames: int
    fps: float | None
    width: int
    height: int
    turned: bool = False
    times_s: Times | None = field(default=None, compare=False, repr=False)


def probe_video(path: Path, frame_numbers: FrameNumbers | None = None, pixels: Pixels = "shown") -> MediaInfo:
    """What `read_video` yields with the same arguments."""
    contents = scan(path)
    fps, times_s, repeats = _clock(path, contents, frame_numbers)
    width, height = (contents.width, contents.height) if pixels == "stored" else _square_size(contents)
    turn = _turn(contents)
    if turn[0] and pixels == "shown":
        width, height = height, width
    check_frame_size(path, width, height)
    return MediaInfo(int(repeats.sum()), fps, width, height, turn != _UNTURNED, times_s)


def read_video(
    path: Path, frame_numbers: FrameNumbers | None = None, pixels: Pixels = "shown"
) -> Iterator[NDArray[np.uint8]]:
    """RGB frames, decoded on the calling thread. `bench.io.media.read_frames` explains the arguments."""
    from av.video.reformatter import VideoReformatter

    probe_video(path, frame_numbers, pixels)
    contents = scan(path)
    repeats = _clock(path, contents, frame_numbers)[2]
    width, height = (contents.width, contents.height) if pixels == "stored" else _square_size(contents)
    transposed, rows, columns = _UNTURNED if pixels == "stored" else _turn(contents)
    reformatter = VideoReformatter()
    count = 0
    with opened(path) as stream:
        for count, frame in enumerate(decoded(stream), 1):
            if frame.is_corrupt or count > contents.n_frames:
                raise damaged(path, f"frame {count - 1} does not decode")
            if (frame.width, frame.height) != (contents.width, contents.height):
                raise damaged(path, f"frame {count - 1} is of another size than the first")
            image = reformatter.reformat(frame, width, height, "rgb24", threads=1).to_ndarray()
            image = (image.swapaxes(0, 1) if transposed else image)[::rows, ::columns]
            for still_to_come in reversed(range(repeats[count - 1])):
                yield np.ascontiguousarray(image.copy() if still_to_come else image, np.uint8)
    if count < contents.n_frames:
        raise damaged(path, f"only {count} of its {contents.n_frames} frames decode")


def _clock(
    path: Path, contents: Contents, frame_numbers: FrameNumbers | None
) -> tuple[float | None, Times | None, NDArray[np.int64]]:
    """The rate and the times of the frames that are read, and how often each stored frame is among them."""
    once = np.ones(contents.n_frames, np.int64)
    if contents.times_s is None:
        return min(contents.stated_fps, default=None), None, once
    fps, times_s = rate_and_times(contents.times_s, contents.stated_fps, contents.reordered)
    if contents.container == "mpeg" and not frame_numbers and times_s is not None:
        steps_s = np.diff(times_s)
        if steps_s.max() > 1.75 * np.median(steps_s):  # Film on DVD holds some frames half as long again.
            raise BenchError(
                f"{path} lacks frames after {times_s[steps_s.argmax()]:.1f} s, and this format does not tell "
                'damage from dropped frames. Copy it again, or set frame_numbers = "clock" to fill the gap.'
            )
    # An AVI file keeps an empty slot for each dropped frame, and counts it in its length.
    frame_numbers = frame_numbers or ("clock" if contents.container == "avi" else "stored")
    if times_s is None or frame_numbers == "stored":
        return fps, times_s, once
    fps = nominal_rate(times_s, contents.stated_fps)
    ticks = ticks_of(times_s, fps)
    if ticks[-1] > MAX_FRAME:
        raise BenchError(f"{path} runs past the limit of {MAX_FRAME:,} frames. Split it.")
    return fps, None, np.diff(ticks, append=ticks[-1] + 1)


def _square_size(contents: Contents) -> tuple[int, int]:
    """The width and height at which the pixels are square, before any turn."""
    aspect = contents.pixel_aspect if abs(contents.pixel_aspect - 1) > _NEARLY_SQUARE else 1
    return max(1, round(contents.width * aspect)), contents.height


def _turn(contents: Contents) -> tuple[bool, int, int]:
    """The display matrix, in quarter turns: whether to transpose, then the steps of rows and columns."""
    a, b, c, d = contents.display
    transposed = abs(b) > abs(a)
    down, across = (b, c) if transposed else (d, a)
    return transposed, -1 if down < 0 else 1, -1 if across < 0 else 1


def write_video(path: Path, frames: Iterable[NDArray[np.uint8]], fps: float, comment: str = "") -> None:
    """Encode RGB frames for viewing, in the container that the suffix names. Odd sizes are padded."""
    import av
    from av.video.stream import VideoStream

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
        with opened(path) as stream:
            return PREVIEW_COMMENT in stream.container.metadata.values()
    except BenchError:
        return False
