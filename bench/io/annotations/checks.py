"""The checks that every table of annotations or predictions passes, whichever verb reads it.

`read_checked` needs only the table. `in_frames` and `within_recording` then take one
recording's rows, since its clock may be known only later.
"""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.recording import ASSUMED_FPS
from bench.core.segment import IDLE, Segment
from bench.io.annotations.segments import POINTS_REMEDY, Annotation, Known, as_counted, read_annotations
from bench.io.annotations.settings import TableFormat
from bench.io.annotations.spelling import plain_spelling
from bench.io.annotations.timing import Clock, extents_of, few_frames, other_unit, units_per_second
from bench.io.tables import Report, refuse

_NO_ACTION = re.compile(
    r"back ?ground( class)?|b[ck]?g|idle|sil(ence)?|none|null|nil|nothing|n ?a|nan|blank|unlabell?ed|"
    r"no[nt]? ?(action|activity|gesture|label|event)|doing nothing|"  # The last is a dash.
)
_STATE_IT = "Set stop_inclusive = true if so, and false if not, in dataset.toml or as --set data.KEY=VALUE."


def read_checked(
    path: Path,
    stated: TableFormat,
    report: Report = refuse,
    how_to_state: str = _STATE_IT,
    with_folds: bool = True,
    known: Known = bool,
) -> dict[str, list[Annotation]]:
    """Each recording's rows, in file order.

    Unless `stop_inclusive` is stated, stops that look like last frames are reported, with `how_to_state` it.
    Predictions are not read `with_folds`, since none of their columns could be the subject or the split.
    """
    rows = read_annotations(path, report, stated, with_folds, known)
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
    if stated.stop_inclusive is None and _stops_look_inclusive(
        r for r in rows.values() if not r[0].is_explicit
    ):
        report(
            f"{path}: rows start one frame after the stop before them, as if stop were the last frame rather "
            f"than the one after it. {how_to_state}"
        )
    return rows


def _stops_look_inclusive(recordings: Iterable[Sequence[Annotation]]) -> bool:
    """Whether rows mostly start one frame after the stop before them, and never at it."""
    spans = (sorted(row.times for row in rows if row.segment and row.times) for rows in recordings)
    gaps = [start - stop for ordered in spans for (_, stop), (start, _) in pairwise(ordered)]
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


def undeclared_background(labels: Collection[str], stated: str | None) -> str | None:
    """A label such as `SIL` that names time without an action, unless the `stated` background settles it."""
    if stated == IDLE or stated in labels:
        return None
    words = {label: re.sub(r"[\W_]+", " ", label.casefold()).strip() for label in labels}
    alike = [label for label in labels if _NO_ACTION.fullmatch(words[label]) and (stated or label != IDLE)]
    return min(alike, default=None)


def in_frames(
    rows: Sequence[Annotation], stated: TableFormat, clock: Clock | None, report: Report = refuse
) -> list[Annotation]:
    """One recording's rows in its frames, counted from 0. A table in frames needs no `clock`."""
    stated, clock = as_counted(stated, rows), clock or Clock(0, None)
    placed = []
    for annotation in rows:
        try:
            placed.append(_placed(annotation, stated, clock))
        except BenchError as error:
            report(f"{annotation.row.where}: {error}")
    stops = [row.segment.stop for row in placed if row.segment and row.times]
    if units_per_second(stated.time_unit) and stops and not (clock.fps or max(stops) == clock.n_frames):
        report(
            f"{rows[0].row.path} is in {stated.time_unit}, but nothing gives the frame rate of "
            f"{rows[0].recording}. Set fps in dataset.toml, or as --set data.fps={ASSUMED_FPS:g}."
        )
        return []
    _check_timecode_rate(rows, clock, report)
    if stops and max(stops) != clock.n_frames:  # Otherwise, the length may have been taken from these rows.
        _check_earlier_media(rows, clock, report)
    return placed


def _placed(annotation: Annotation, stated: TableFormat, clock: Clock) -> Annotation:
    if annotation.segment is None or annotation.times is None:
        return annotation
    first, per_second = stated.first_number, units_per_second(stated.time_unit)
    start, stop = (time - first for time in annotation.times)
    if start < 0:
        raise BenchError(f"start lies before first_frame, which is {first}. Correct one of the two.")
    if annotation.timecodes and clock.fps:
        start, stop = annotation.timecodes.seconds(clock.fps)
    if per_second:
        start, stop = _on_clock(start, stop, per_second, clock)
    else:
        _check_seconds_beside(annotation, stop, clock)
    if stop <= start and stated.points == "skip":
        return replace(annotation, segment=None)
    if stop <= start:
        if stated.points is None and clock.fps:
            raise BenchError(
                f"in {stated.time_unit}, the row holds no frame. Correct it, time_unit or fps. "
                + POINTS_REMEDY
            )
        start = start - 1 if start == clock.n_frames > 0 else start
        stop = start + 1
    return replace(annotation, segment=replace(annotation.segment, start=int(start), stop=int(stop)))


def _check_seconds_beside(annotation: Annotation, stop: float, clock: Clock) -> None:
    """Frames that were written with their seconds must have been counted at the recording's rate."""
    if clock.fps and re.fullmatch(r"\d{1,9}(\.\d+)?", stop_s := annotation.row.text("stop_s")):
        expected = int(clock.frames_at(float(stop_s)))
        if abs(expected - stop) > 1:
            raise BenchError(
                f"stop is frame {stop:g}, but stop_s is frame {expected} at the {clock.fps:g} fps of "
                f'{annotation.recording}. To read the seconds instead, set time_unit = "seconds".'
            )


def _check_timecode_rate(rows: Sequence[Annotation], clock: Clock, report: Report) -> None:
    """Fast video often has timecode at 25 or 30, whose frame numbers never reach its second half."""
    spans = [row.timecodes for row in rows if row.timecodes and not row.timecodes.fps]
    codes = {code for span in spans for code in (span.start, span.stop) if code.frames}
    if (
        clock.fps
        and clock.fps > 45
        and len(codes) >= 6
        and max(code.frames for code in codes) < clock.fps / 2
    ):
        report(
            f"{rows[0].row.path}: {rows[0].recording} has {clock.fps:g} fps, but its timecodes stay "
            f'below half of that. State their rate, as in time_unit = "25 fps" or "{clock.fps:g} fps".'
        )


def _check_earlier_media(rows: Sequence[Annotation], clock: Clock, report: Report) -> None:
    """BORIS's older exports leave out a file without events, though their times count through it."""
    played = rows[0].row.text("played_s")
    if not (clock.fps and clock.n_frames and re.fullmatch(r"[0-9]{1,9}(\.[0-9]+)?", played)):
        return
    missing_s = float(played) - clock.n_frames / clock.fps
    if 1 < missing_s < min((row.times[0] for row in rows if row.times), default=0) + 1:
        report(
            f"{rows[0].row.where}: BORIS played {missing_s:.3f} s more than {rows[0].recording} has, and no "
            "event lies in so much of the start, as if another file was played first. Add a column "
            '"Time offset (s)" with the length of that file, or with 0 if there was none.'
        )


def _on_clock(start: float, stop: float, per_second: float, clock: Clock) -> tuple[int, int]:
    """The span in frames. A stop that was rounded up past the end of the recording is its end."""
    rounding_s = max(0.1, 1 / per_second if float(stop).is_integer() else 0)
    stop_s = stop / per_second
    first, last, unrounded = clock.frames_at([start / per_second, stop_s, stop_s - rounding_s]).tolist()
    return first, clock.n_frames if clock.fps and unrounded < clock.n_frames < last else last


def check_unit(
    path: Path,
    segments: Mapping[str, Sequence[Segment]],
    clocks: Mapping[str, Clock],
    report: Report = refuse,
) -> None:
    """Report a table that does not state its `time_unit`, and whose times seem not to be frames."""
    if reason := other_unit(extents_of(segments, clocks)):
        report(
            f'{path}: the rows {reason}. State their unit: time_unit = "seconds", "milliseconds" or a rate '
            'such as "25 fps", or "frames" if the actions do end there. It goes in dataset.toml, or after '
            "--set data."
        )


def within_recording(
    rows: Iterable[Annotation], n_frames: int, trim_frames: int = 0, report: Report = refuse
) -> list[Segment]:
    """The true segments of a recording of `n_frames`, each once. Up to `trim_frames` are cut at its end."""
    lines: dict[Segment, int] = {}
    lost: dict[str, Annotation] = {}
    for annotation in rows:
        segment, row = annotation.segment, annotation.row
        if segment is None:
            continue
        stop = n_frames if annotation.whole else segment.stop
        if stop > n_frames + trim_frames:
            few = stop <= n_frames + few_frames(n_frames)
            remedy = 'first_frame or align = "trim"' if few else "time_unit, fps or feature_stride"
            report(
                f"{row.where}: the row needs {stop} frames, but {annotation.recording} has {n_frames}. "
                f"Correct it, or set {remedy} in dataset.toml."
            )
        elif segment.start >= n_frames:
            lost[segment.label] = annotation
        else:
            segment = replace(segment, stop=min(stop, n_frames))
            if lines.setdefault(segment, row.line) != row.line:
                report(f"{row.where} repeats line {lines[segment]}. Remove one of them.")
    for label in sorted(lost.keys() - {segment.label for segment in lines}):
        report(
            f"{lost[label].row.where}: trimming would cut all of {label!r} from {lost[label].recording}, "
            f"which has {n_frames} frames. Correct the row, or remove it."
        )
    return list(lines)
