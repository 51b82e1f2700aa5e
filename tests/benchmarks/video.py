"""SEC from colour video: the real `placements`, the tracker's cost and memory, and the picture in the docs.

uv run python -m tests.benchmarks.video placements   # as they are, and in five altered copies
uv run python -m tests.benchmarks.video speed
uv run python -m tests.benchmarks.video memory
uv run python -m tests.benchmarks.video picture

Needs the extra `learned`. A placement is found if a Put_on_Top overlaps it by half of their union.
"""

import sys
from pathlib import Path
from time import process_time

import cv2
import numpy as np
import psutil
from scipy.ndimage import gaussian_filter1d

import bench
from bench.core.paths import data_root
from bench.features.workers import one_thread
from bench.methods.method import Shown
from bench.vision.video.pipeline import networks_for
from bench.vision.video.settings import VideoTracking
from tests.benchmarks.yardstick import yardstick_ms

PICTURE = Path(__file__).resolve().parents[2] / "docs" / "images" / "video.png"


def hand_held(frames):
    """Sway of about 4 pixels and half a degree, in dimmer light."""
    sway = gaussian_filter1d(np.random.default_rng(1).normal(size=(len(frames), 3)), 8, axis=0)
    for frame, (x, y, turn) in zip(frames, sway / sway.std(axis=0), strict=True):
        matrix = cv2.getRotationMatrix2D((320, 240), turn / 2, 1.06) + np.array(
            [[0, 0, 4 * x], [0, 0, 4 * y]]
        )
        yield cv2.convertScaleAbs(
            cv2.warpAffine(frame, matrix, (640, 480), borderMode=cv2.BORDER_REPLICATE), alpha=0.85
        )


COPIES = {
    "as filmed": lambda frames: frames,
    "mirrored": lambda frames: (cv2.flip(frame, 1) for frame in frames),
    "hand-held": hand_held,
    "first frame darker": lambda frames: [cv2.convertScaleAbs(frames[0], alpha=0.8), *frames[1:]],
    "16:9 at 1280x720": lambda frames: (cv2.resize(frame[40:400], (1280, 720)) for frame in frames),
    "320x240, other colours": lambda frames: (
        cv2.multiply(cv2.resize(frame, (320, 240), interpolation=cv2.INTER_AREA), (0.9, 1, 1.1, 0))
        for frame in frames
    ),
}


def video_of(frames, fps):
    return bench.Recording("video", len(frames), fps, colour=bench.Stream(lambda: iter(frames)))


def placements():
    method, dataset = bench.fit("sec", "maniac").method, bench.open_dataset(data_root() / "placements")
    for copy, alter in COPIES.items():
        found = other = 0
        for name, recording in dataset.recordings.items():
            video = video_of(list(alter(list(recording.colour()))), recording.fps)
            actions = method.segment(bench.features_of(method, video))
            spans = [action.span for action in actions if action.label == "Put_on_Top"]
            hits = sum(
                any(3 * span.overlap(true.span) >= span.length + true.span.length for span in spans)
                for true in dataset.truth[name]
            )
            found, other = found + hits, other + len(actions) - hits
        print(f"{copy}: {found} of 6 found, with {other} other actions (real)", flush=True)


def speed():
    """All of `extract`, with decoding, but without loading the networks."""
    method, costs = bench.make_method("sec"), []
    networks_for(VideoTracking())
    for name, recording in bench.open_dataset(data_root() / "placements").recordings.items():
        before, started = yardstick_ms(recording.colour()), process_time()
        method.extract(recording)
        spent_ms = 1000 * (process_time() - started)
        yardstick = (before + yardstick_ms(recording.colour())) / 2
        costs.append((spent_ms / yardstick, recording.n_frames))
        print(
            f"{name}: {spent_ms / recording.n_frames:.0f} ms a frame, {np.divide(*costs[-1]):.2f} yardsticks"
        )
    print(f"All frames: {np.divide(*np.sum(costs, axis=0)):.2f} yardsticks (real, 640x480, 30 fps)")


def memory():
    """The resident memory while the second pass reads a long simulated chain."""
    dataset = bench.open_dataset("tabletop", {"subjects": "2", "chains": "1"})
    chain = max(dataset.recordings.values(), key=lambda recording: recording.n_frames)
    sizes = []

    def watched():
        for frame in chain.colour():
            sizes.append(psutil.Process().memory_info().rss / 1e6)
            yield frame

    bench.make_method("sec").extract(
        bench.Recording("chain", chain.n_frames, chain.fps, colour=bench.Stream(watched))
    )
    tracking = np.array_split(sizes[chain.n_frames : 2 * chain.n_frames], 5)
    print(
        f"Peak MB in each fifth of {chain.n_frames} frames (simulated):",
        *(round(max(part)) for part in tracking),
    )


def picture():
    """Three moments of the preview of a simulated take."""
    method = bench.fit("sec", "tabletop").method
    take = bench.open_dataset("tabletop", {"seed": "3", "width": "640"}).recordings["Put_on_Top_s1_01"]
    video = video_of(list(take.colour()), take.fps)
    features = bench.features_of(method, video)
    [action] = actions = method.segment(features)
    frames = list(method.preview(Shown(video, features, tuple(actions))))
    moments = np.linspace(action.start + 2, action.stop - 3, 3).astype(int)
    sheet = np.hstack([frames[moment] for moment in moments])
    cv2.imwrite(
        str(PICTURE), cv2.resize(sheet, None, fx=0.6, fy=0.6, interpolation=cv2.INTER_AREA)[..., ::-1]
    )


if __name__ == "__main__":
    with one_thread():
        for job in sys.argv[1:]:
            {"placements": placements, "speed": speed, "memory": memory, "picture": picture}[job]()
