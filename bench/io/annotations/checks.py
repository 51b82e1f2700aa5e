"""The checks that every table of annotations or predictions passes, whichever verb reads it.

`read_checked` needs only the table. `counted_from_zero` and `within_recording` then take one
recording's rows, since its first frame and its length may be known only later.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from bench.core.segment import Segment
from bench.io.annotations.segments import Annotation, read_annotations
from bench.io.annotations.spelling import plain_spelling
from bench.io.tables import Report, refuse

_STATE_IT = "Set stop_inclusive = true if so, and false if not, in dataset.toml or as --set data.KEY=VALUE."


def read_checked(
    path: Path, stop_inclusive: bool | None, report: Report = refuse, how_to_state: str = _STATE_IT
) -> dict[str, list[Annotation]]:
    """Each recording's rows, in file order.

    If `stop_inclusive` is None, stops that look like last frames are reported, with `how_to_state` it.
    """
    rows = read_annotations(path, report, bool(stop_inclusive))
    if not rows:
        report(f"{path} has no rows that can be used. Give one per action, with its recording and label.")
    for name, found in rows.items():
        timed = any(annotation.segment and not annotation.whole for annotation in found)
        for annotation in found:
            segment, where = annotation.segment, annotation.row.where
            if annotation.whole and timed:
                report(f"{where}: start and stop are blank, but not in all rows of {name}. Fill them in.")
            if segment and any(map(math.isnan, (segment.score or 0, *segment.class_scores.values()))):
                report(f"{where}: a score is NaN, which has no rank. Give a number, or leave it blank.")
    if stop_inclusive is None and _stops_look_inclusive(rows.values()):
        report(
            f"{path}: rows start one frame after the stop before them, as if stop were the last frame rather "
            f"than the one after it. {how_to_state}"
        )
    return rows


def _stops_look_inclusive(recordings: Iterable[Sequence[Annotation]]) -> bool:
    """Whether rows mostly start one frame after the stop before them, and never at it."""
    spans = (
        sorted(annotation.segment.span for annotation in rows if annotation.segment) for rows in recordings
    )
    gaps = [after.start - before.stop for ordered in spans for before, after in pairwise(ordered)]
    return 0 not in gaps and gaps.count(1) >= max(2, len(gaps) / 2)


def check_distinct(names: Iterable[str], kind: str, where: object, report: Report = refuse) -> None:
    """Report names of a `kind`, such as labels, that differ only in case, spacing or leading zeros."""
    by_spelling: dict[str, str] = {}
    for name in sorted(set(names)):
        if (twin := by_spelling.setdefault(plain_spelling(name), name)) != name:
            report(
                f"{where}: the {kind} {twin!r} and {name!r} are nearly the same. "
                "Spell them alike if they are one, and further apart if not."
            )


def counted_from_zero(
    rows: Iterable[Annotation], first_frame: int, report: Report = refuse
) -> list[Annotation]:
    """The rows with frames counted from 0, where the table counts them from `first_frame`."""
    counted = []
    for annotation in rows:
        segment, where = annotation.segment, annotation.row.where
        if segment is None or annotation.whole:
            counted.append(annotation)
        elif segment.start < first_frame:
            report(f"{where}: start lies before first_frame, which is {first_frame}. Correct one of the two.")
        else:
            moved = replace(segment, start=segment.start - first_frame, stop=segment.stop - first_frame)
            counted.append(replace(annotation, segment=moved))
    return counted


def within_recording(
    rows: Iterable[Annotation], n_frames: int, trim: bool, report: Report = refuse
) -> list[Segment]:
    """The true segments of a recording of `n_frames`, each once. With `trim`, they are cut at its end."""
    lines: dict[Segment, int] = {}
    for annotation in rows:
        segment, row = annotation.segment, annotation.row
        if segment is None:
            continue
        stop = n_frames if annotation.whole else segment.stop
        if stop > n_frames and not trim:
            report(
                f"{row.where}: the row needs {stop} frames, but {annotation.recording} has {n_frames}. "
                'Correct it, or set first_frame or align = "trim" in dataset.toml.'
            )
        elif segment.start < n_frames:
            segment = replace(segment, stop=min(stop, n_frames))
            if lines.setdefault(segment, row.line) != row.line:
                report(f"{row.where} repeats line {lines[segment]}. Remove one of them.")
    return list(lines)
