"""Comparison with the output of the original programs."""

import numpy as np


def paired(reference, rows):
    """For each reference track, the nearest of `rows` with its last frame and scale: distance and row."""
    distances, partners = np.full(len(reference), np.inf), np.zeros_like(reference)
    for index, track in enumerate(reference):
        peers = rows[(rows[:, 0] == track[0]) & (np.abs(rows[:, 6] - track[6]) < 1e-3)]
        if len(peers):
            apart = np.hypot(*(peers[:, 1:3] - track[1:3]).T)
            distances[index], partners[index] = apart.min(), peers[apart.argmin()]
    return distances, partners
