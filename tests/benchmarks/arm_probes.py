"""Fit the probes that recognise arms, hands and objects, and write bench/vision/video/arm_probes.json.

They are linear discriminants on DINOv2's patch features. All the pictures are simulated, from a seed that no
benchmark is scored on. Needs the extra `learned`.

uv run python -m tests.benchmarks.arm_probes
"""

import json
from itertools import islice

import cv2
import numpy as np

import bench
from bench.io.pretrained import model_folder
from bench.vision.regions import along_border
from bench.vision.rgbd.plane import back_project
from bench.vision.video.arms import PROBES, PatchFeatures
from bench.vision.video.settings import VideoTracking

OPTIONS = {"seed": "100", "subjects": "20", "repeats": "1", "chains": "0", "sensor_noise": "0"}
PICTURES = 40  # Of each dataset.
HAND_M = 0.12  # From the fingertips.
SHRINKAGE = 3  # Towards the difference of the means, which carries over to real pictures.


def hand_of(arm, depth_m, camera):
    """The part of an arm's mask that is near its far end. Without a border to begin at, there is none."""
    hand = np.zeros_like(arm)
    if along_border(arm):
        y, x = np.nonzero(arm)
        points = back_project(x, y, depth_m[y, x], camera)
        outer = (np.minimum(x, arm.shape[1] - 1 - x) < 3) | (np.minimum(y, arm.shape[0] - 1 - y) < 3)
        tip = points[np.linalg.norm(points - points[outer].mean(axis=0), axis=1).argmax()]
        hand[y, x] = np.linalg.norm(points - tip, axis=1) < HAND_M
    return hand


def pictures(rng):
    """Each picture with its arms, its hands and its objects. Half are turned at random."""
    for name in ("tabletop", "tabletop-shifted"):
        dataset = bench.open_dataset(name, OPTIONS)
        for take in rng.choice(list(dataset.recordings), PICTURES, replace=False):
            recording = dataset.recordings[take]
            frames = zip(recording.colour(), recording.depth(), recording.masks(), strict=True)
            colour, depth_m, labels = next(islice(frames, int(rng.integers(12, 40)), None))
            ids = [node for node, kind in dataset.object_names[take].items() if kind.startswith("Hand")]
            hands = np.any([hand_of(labels == node, depth_m, recording.intrinsics) for node in ids], axis=0)
            turns = int(rng.integers(4)) if rng.random() < 0.5 else 0
            arms = np.isin(labels, ids)
            yield [np.rot90(image, turns).copy() for image in (colour, arms, hands, (labels > 0) & ~arms)]


def discriminant(features, positive, negative):
    """Weights and an offset that give the mean of one side a score of 1, and that of the other 0."""
    scatter = np.cov(features.T)
    scatter += SHRINKAGE * np.trace(scatter) / len(scatter) * np.eye(len(scatter))
    high, low = features[positive].mean(axis=0), features[negative].mean(axis=0)
    weights = np.linalg.solve(scatter, high - low)
    weights /= (high - low) @ weights
    return {"weights": weights.round(4).tolist(), "offset": round(float(-low @ weights), 4)}


def main():
    model = VideoTracking().hand_model
    describe, rows, shares = PatchFeatures(model_folder(model), "cpu"), [], []
    for colour, *masks in pictures(np.random.default_rng(0)):
        patches = describe(colour)
        rows.append(patches.reshape(-1, patches.shape[2]))
        layers = np.dstack(masks).astype(np.float32)
        shares.append(cv2.resize(layers, patches.shape[1::-1], interpolation=cv2.INTER_AREA).reshape(-1, 3))
    features, (arm, hand, thing) = np.vstack(rows), np.vstack(shares).T
    probes = {
        "model": model,
        "signature": describe.signature,
        "arm": discriminant(features, arm > 0.7, arm == 0),
        "hand": discriminant(features, hand > 0.7, (hand == 0) & (arm > 0.7)),
        "thing": discriminant(features, thing > 0.5, thing == 0),
    }
    PROBES.write_text(json.dumps(probes) + "\n")


if __name__ == "__main__":
    main()
