"""The label files of 50 Salads, and its label levels."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.datasets.loaders.native import spaced_rows
from bench.datasets.problems import Problems
from bench.io.annotations.frame_labels import segments_of
from bench.io.tables import Lines, TableFile

START, END = "action_start", "action_end"
BACKGROUND, NULL = "background", "null"
_HIGH_LEVEL = ("cut_and_mix_ingredients", "prepare_dressing", "serve_salad")
_INGREDIENTS = ("cheese", "cucumber", "lettuce", "tomato")

MID_LEVEL: Mapping[str, str] = {START: BACKGROUND, END: BACKGROUND}
EVAL_LEVEL: Mapping[str, str] = {
    **dict.fromkeys((START, END, BACKGROUND, "add_salt", "add_vinegar"), NULL),
    **{f"cut_{ingredient}": "cut" for ingredient in _INGREDIENTS},
    **{f"place_{ingredient}_into_bowl": "place" for ingredient in _INGREDIENTS},
}

Activity = tuple[float, float, str]
"""One phase of an action: its start and end in microseconds on the timestamps' clock, and the action."""


def read_activities(path: Path, actions: Collection[str]) -> list[Activity]:
    """An annotation file's rows in file order, without the high-level ones and the names of phases."""
    activities, problems = [], Problems()
    for row in spaced_rows(path, ("start", "end", "label")):
        with problems.noting():
            label = row.text("label")
            start_us, end_us = row.finite("start"), row.finite("end")
            action = re.sub("_(prep|core|post)$", "", label)
            if label in _HIGH_LEVEL:
                continue
            if action not in actions:
                raise BenchError(f"{row.where}: {label!r} is no label of 50 Salads. Check its spelling.")
            if end_us < start_us:
                raise BenchError(f"{row.where}: the end comes before the start. Give start, end, label.")
            activities.append((start_us, end_us, action))
    problems.raise_any()
    return activities


def read_timestamps(path: Path) -> tuple[NDArray[np.float64], list[str]]:
    """Each colour frame's time in microseconds, and the name of its depth file, which may be empty."""
    rows = list(spaced_rows(path, ("time", "depth", "rest")))
    if not rows:
        raise BenchError(f"{path} is empty. It needs a row for each colour frame.")
    return np.array([row.finite("time") for row in rows]), [row.text("depth") for row in rows]


def label_frames(activities: Sequence[Activity], times_us: NDArray[np.float64]) -> list[Segment]:
    """The actions at these times, between `START` and `END`; none if no time lies in an activity.

    Where rows overlap the last one wins. Time between two actions stays uncovered.
    """
    labels = np.full(len(times_us), "", object)
    for start_us, end_us, action in activities:
        labels[(start_us <= times_us) & (times_us < end_us)] = action
    if len(labelled := np.flatnonzero(labels)):
        labels[: labelled[0]], labels[labelled[-1] + 1 :] = START, END
    return segments_of(labels.tolist())


def read_frame_segments(path: Path) -> list[Segment]:
    """Rows of first frame, last frame, name and id. Frames count from 1, and each is in one row."""
    segments: list[Segment] = []
    for row in TableFile(Lines(path), ("first", "last", "name", "id"), ",", header_line=0):
        first, last = row.frame("first"), row.frame("last")
        expected = segments[-1].stop + 1 if segments else 1
        if first != expected or last < first:
            raise BenchError(
                f"{row.where}: frames {first} to {last} do not go on from frame {expected}. "
                "Rows cover every frame once, from 1, and include their last frame."
            )
        segments.append(Segment(first - 1, last, row.text("name")))
    if not segments:
        raise BenchError(f"{path} is empty. It needs rows of first,last,name,id.")
    return segments
