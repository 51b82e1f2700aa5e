"""Small files that the tests generate."""

import av
import numpy as np
from PIL import Image


def moving_square(n_frames=12, height=32, width=48):
    """RGB frames in which a red square steps to the right over a noisy blue ground."""
    frames = np.zeros((n_frames, height, width, 3), np.uint8)
    frames[..., 2] = np.random.default_rng(0).integers(100, 200, frames.shape[:3])
    for index, frame in enumerate(frames):
        frame[4:12, index % 32 : index % 32 + 8] = (255, 0, 0)
    return frames


def brightening(n_frames):
    """Grey RGB frames whose brightness gives their number, up to 42."""
    return np.zeros((n_frames, 64, 64, 3), np.uint8) + 6 * np.arange(n_frames, dtype=np.uint8).reshape(
        -1, 1, 1, 1
    )


def numbers_in(frames):
    """The numbers of frames that came from `brightening`."""
    return [round((frame.mean() + 0.5) / 6) for frame in frames]


def encode(path, frames, codec="libx264", ticks=None, settings=None, prepare=None, fps=25, **options):
    """A video. `settings` are the codec's, and `options` the container's."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream(codec, rate=fps, options=settings)
        stream.height, stream.width = frames[0].shape[:2]
        stream.gop_size, stream.thread_count = 6, 1
        if prepare:
            prepare(stream)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts = ticks[index] if ticks else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def save_frames(folder, frames, name="{}.png"):
    folder.mkdir(parents=True, exist_ok=True)
    for index, frame in enumerate(frames):
        Image.fromarray(frame).save(folder / name.format(index))
    return folder


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
