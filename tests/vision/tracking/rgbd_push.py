"""What the real clip rgbd-push shows, to hold the tracker against."""

import cv2
import numpy as np

from tests.benchmarks.real_contacts import LABELS, from_rgbd, labelled_touching

TOUCHING = labelled_touching(LABELS["rgbd-push"], "stick", "toy", n_frames=100)


def toy_pixels(colour):
    """The largest white blob in the middle of the table, less its outline, at half size."""
    white = np.zeros(colour.shape[:2], np.uint8)
    white[270:400, 240:380] = colour[270:400, 240:380].min(axis=2) > 170
    _, blobs, statistics, _ = cv2.connectedComponentsWithStats(cv2.erode(white, np.ones((9, 9), np.uint8)))
    return (blobs == 1 + statistics[1:, cv2.CC_STAT_AREA].argmax())[::2, ::2]


def toy_and_touches(recording):
    """For each frame: the id on nine tenths of the toy or 0, whether it is touched, and the table's ids."""
    toy, touches, table = [], [], []
    for colour, (labels, graph) in zip(recording.colour(), from_rgbd(recording), strict=True):
        shares = np.bincount(labels[toy_pixels(colour)]) / toy_pixels(colour).sum()
        node = 1 + shares[1:].argmax()
        toy.append(int(node) if shares[node] >= 0.9 else 0)
        touches.append(any(node in edge for edge in graph.edges))
        table.append(np.mean(labels[200:, 40:] > 0))
    return toy, np.array(touches), table
