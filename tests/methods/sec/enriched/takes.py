"""Simulated takes as 3D boxes: two hands take turns at carrying a thing to a bowl and back."""

from dataclasses import replace

import numpy as np

from bench.core.recording import Recording, Stream
from bench.core.scene import BoxTracks
from bench.core.segment import Segment
from bench.methods.method import Example, Features, Training
from bench.methods.sec.enriched.method import EnrichedSec

LEFT, RIGHT, CUP, SPOON, BOWL = 1, 2, 3, 4, 5
UP = np.array([0.0, 0.0, 1.0])
STEPS = ("idle", "approach", "lift", "stir", "place", "retreat", "idle")
_PLACES = {
    LEFT: (-0.2, -0.3, 0),
    RIGHT: (0.2, -0.3, 0),
    CUP: (-0.35, 0.1, 0),
    SPOON: (0.35, 0.05, 0),
    BOWL: (0, 0.2, 0),
}


def boxes_of(paths, side=0.08):
    """From each track's centres, (frames, 2 or 3)."""
    centres = np.stack(list(paths.values()), axis=1)
    frame, track = np.repeat(np.arange(len(centres)), len(paths)), np.tile(list(paths), len(centres))
    centres = centres.reshape(len(frame), -1)
    return BoxTracks(frame, track, centres - side / 2, centres + side / 2)


def recording_of(boxes, fps=30, **hands):
    return Recording("take", int(boxes.frame.max()) + 1, fps, boxes=Stream(lambda: boxes), **hands)


def features_of(recording):
    return Features(EnrichedSec().extract(recording), recording.n_frames, recording.fps)


def two_handed(seed, fps=30, work="stir"):
    """A take and its labels by hand. The `work` at the bowl is stirring, or else wild shaking."""
    rng = np.random.default_rng(seed)
    times = np.arange(15 * fps) / fps
    paths = {
        track: np.tile(place + rng.normal(0, 0.02, 3) * (1 - UP), (len(times), 1))
        for track, place in _PLACES.items()
    }
    truth = []
    for hand, name, thing, wait in ((LEFT, "left", CUP, 1), (RIGHT, "right", SPOON, 5)):
        bounds = np.r_[0, np.cumsum(np.array([wait, 1, 1.2, 3, 1.2, 1]) * rng.uniform(0.85, 1.15, 6)), 15]
        home, rest, bowl = paths[hand][0], paths[thing][0], paths[BOWL][0] + 0.15 * UP
        working = ((bounds[3] < times) & (times < bounds[4]))[:, None]
        turn = 2 * np.pi * times
        swing = (
            np.c_[np.sin(turn), np.cos(turn), 0 * turn] * 0.04
            if work == "stir"
            else np.outer(np.sin(turn), UP) * 0.6
        )
        for track, stops in (
            (hand, [home, home, rest, bowl, bowl, rest, home, home]),
            (thing, [rest] * 3 + [bowl] * 2 + [rest] * 3),
        ):
            paths[track] = (
                np.column_stack([np.interp(times, bounds, axis) for axis in np.transpose(stops)])
                + swing * working
            )
        paths[hand] += 0.05 * UP
        frames = np.round(bounds * fps).astype(int).tolist()
        truth += [Segment(*frames[k : k + 2], label, hand=name) for k, label in enumerate(STEPS)]
    boxes = boxes_of({track: path + rng.normal(0, 0.002, path.shape) for track, path in paths.items()})
    return recording_of(boxes, fps, hands=(LEFT, RIGHT), hand_names=("left", "right")), tuple(truth)


def with_boxes(recording, change):
    boxes = change(recording.boxes())
    return replace(recording, boxes=Stream(lambda: boxes))


def slide(seed, move, lift=0.0):
    """A clip in which a hand slides a thing by `move`, or carries it there in an arc of height `lift`."""
    rng = np.random.default_rng(seed)
    progress = np.interp(np.arange(45), [10, 35], [0, 1])[:, None]
    thing = (
        rng.normal(0, 0.03, 3)
        + progress * move * rng.uniform(0.8, 1.2)
        + lift * np.sin(np.pi * progress) * UP
    )
    reach = np.interp(np.arange(45), [0, 9, 36, 44], [0.3, 0.05, 0.05, 0.3])[:, None]
    paths = {LEFT: thing + reach * UP, CUP: thing}
    return recording_of(
        boxes_of({k: p + rng.normal(0, 0.002, p.shape) for k, p in paths.items()}), 15, hands=(LEFT,)
    )


def fitted(labelled, task, subject=None):
    """The method trained on pairs of a recording and its segments, or of a recording and one label."""
    examples = [
        Example(
            features_of(recording),
            (Segment(0, recording.n_frames, truth),) if isinstance(truth, str) else truth,
            subject or str(index),
        )
        for index, (recording, truth) in enumerate(labelled)
    ]
    method = EnrichedSec()
    method.fit(Training(examples, task, "idle"))
    return method
