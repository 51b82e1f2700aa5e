"""Tracks through time, and the smooth moves that are written into them.

A track has one row per frame: the grip point (x, y, z), yaw, pitch, roll and half the hand's opening.
"""

import numpy as np
from numpy.typing import ArrayLike

from bench.datasets.tabletop.simulation.solids import Floats

Z, YAW, PITCH, ROLL, OPENING = range(2, 7)


def ease(progress: Floats, start: float = 0.0, stop: float = 1.0) -> Floats:
    """0 until `start`, 1 from `stop`, and smooth between."""
    part = np.clip((progress - start) / (stop - start), 0, 1)
    return part * part * (3 - 2 * part)


def progress_over(start: int, stop: int) -> Floats:
    """How far a move has come at frames `start + 1` to `stop`."""
    return np.arange(1, stop - start + 1) / (stop - start)


def follow(track: Floats, start: int, rows: Floats) -> None:
    """Write `rows` after frame `start`, and stay at the last."""
    track[start + 1 : start + 1 + len(rows)] = rows
    track[start + 1 + len(rows) :] = rows[-1]


def glide(track: Floats, start: int, stop: int, goal: ArrayLike) -> None:
    """Move straight to `goal`."""
    follow(track, start, track[start] + (goal - track[start]) * ease(progress_over(start, stop))[:, None])


def hop(track: Floats, start: int, stop: int, goal: Floats, top_m: float, bow: float) -> None:
    """Rise to `top_m`, cross over on a bowed path, and come down on `goal`."""
    origin, progress = track[start].copy(), progress_over(start, stop)
    top_m = max(top_m, origin[Z], goal[Z])
    rise, fall = top_m - origin[Z], top_m - goal[Z]
    across = ease(progress, min(0.18, 4 * rise), 1 - min(0.18, 4 * fall))
    rows = origin + (goal - origin) * across[:, None]
    rows[:, Z] = origin[Z] + rise * ease(progress, 0, 0.36) - fall * ease(progress, 0.64, 1)
    sideways = np.array([origin[1] - goal[1], goal[0] - origin[0]])
    rows[:, :2] += bow * 2 * (across * (1 - across))[:, None] * sideways
    follow(track, start, rows)
