"""Annotations from any format that is read to any that is written."""

import logging
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from bench.core.errors import BenchError
from bench.core.recording import Recording
from bench.datasets.own import dataset_of, recording_opener
from bench.datasets.own.folder import OwnFolder
from bench.datasets.own.layout import Finder, parts_in
from bench.datasets.own.settings import OwnSettings, annotation_settings, is_annotations
from bench.datasets.problems import Problems
from bench.evaluation.outputs.guard import guard_output
from bench.evaluation.outputs.kinds import CONVERTED
from bench.evaluation.selection import split_settings
from bench.io.annotations.checks import check_unit, in_frames, read_checked, within_recording
from bench.io.annotations.columns import other_cells
from bench.io.annotations.formats import is_frame_labels
from bench.io.annotations.formats.written import Written, WrittenRecording
from bench.io.annotations.frame_labels import frame_rows
from bench.io.annotations.segments import Annotation, as_counted
from bench.io.annotations.table import own_name
from bench.io.annotations.timing import Clock, units_per_second
from bench.io.annotations.writing import counts_seconds, output_files, video_of, write_annotations
from bench.io.files import ANY_ANNOTATIONS, entries, require_existing
from bench.io.media.images import IMAGE_SUFFIXES
from bench.io.media.video import VIDEO_SUFFIXES
from bench.io.tables import Report, Row

_log = logging.getLogger(__name__)


def convert(
    source: Path | str, out: Path | str, *, settings: Mapping[str, object] | None = None
) -> list[Path]:
    """Write annotations in another format.

    Parameters
    ----------
    source : A file of annotations or predictions, a dataset's folder, or a folder of labels per frame.
    out : A `.csv`, `.json`, `.vtt`, `.srt` or `.eaf` file to write. With `{recording}` in its name, each
        recording gets a file of its own.
    settings : How `source` is read, with the keys of `dataset.toml`, such as `fps` and `tier`. Without `fps`,
        the rate is that of the recording beside the file.

    Returns
    -------
    The files that were written.

    Examples
    --------
    >>> _ = Path("take.txt").write_text("0.000000\\t1.500000\\tcut\\n")
    >>> convert("take.txt", "found.csv", settings={"fps": 30})[0].read_text().split()[1][:21]
    'take,0,45,cut,0.0,1.5'
    """
    source, out = Path(source).expanduser(), Path(out).expanduser()
    _, options = split_settings({f"data.{k.removeprefix('data.')}": v for k, v in (settings or {}).items()})
    try:
        recordings = _read(source.absolute(), out, options)
    except BenchError as error:
        message = str(error).replace("in dataset.toml, or as --set data.", "as in --set ")
        if re.search(r"\w = ", message):
            message += "\nHere, give a setting as --set KEY=VALUE."
        raise BenchError(message) from None
    for path in output_files(out, [recording.name for recording in recordings]):
        guard_output(path, CONVERTED, [source])
    files = write_annotations(out, recordings, "annotations")
    _warn_of_losses(out, recordings)
    return files


def _read(source: Path, out: Path, options: Mapping[str, str]) -> list[WrittenRecording]:
    require_existing(source, ANY_ANNOTATIONS)
    problems = Problems()
    stated, folder, rows = _rows_at(source, options, problems)
    problems.raise_any()
    if not rows:
        raise BenchError(f"{source} holds no annotations. docs/annotation-tools.md lists the formats.")
    finder, opened, converted = Finder(folder), recording_opener(options), []
    for name, found in rows.items():
        recording = _recording_beside(finder, name, opened)
        clock = Clock.of(recording) if recording else Clock(0, None)
        clock = replace(clock, fps=clock.fps or stated.fps or _stated_rate(found[0].row))
        written = _written(found, as_counted(stated, found), clock, counts_seconds(out), problems.add)
        video = video_of(recording) if recording else None
        converted.append(WrittenRecording(name, written, clock.fps, video, other_cells(found[0].row)))
    problems.raise_any()
    return converted


def _rows_at(
    source: Path, options: Mapping[str, str], problems: Problems
) -> tuple[OwnSettings, Path, dict[str, list[Annotation]]]:
    """The settings that apply, the folder in which recordings are looked for, and each one's rows."""
    if source.is_dir():
        own = OwnFolder(source, options)
        problems.messages |= own.problems.messages
        files = (
            [] if own.rows else entries(source, {".txt"}) or list(filter(Path.is_file, entries(source, {""})))
        )
        labels = {own_name(file): frame_rows(file, own.settings.first_number, {}) for file in files}
        return own.settings, source, own.rows or labels
    dataset = dataset_of(source, options)
    if dataset and dataset.table == source:
        problems.messages |= dataset.problems.messages
        return dataset.settings, dataset.folder, dataset.rows
    listed = dataset and source in dataset.annotation_files
    stated = dataset.settings if dataset and listed else annotation_settings(source, options)
    folder = source.parent.parent if listed and is_annotations(source) else source.parent
    if is_frame_labels(source, stated):
        return stated, folder, {own_name(source): frame_rows(source, stated.first_number, {})}
    return stated, folder, read_checked(source, stated, problems.add, with_folds=False)


def _recording_beside(finder: Finder, name: str, opened: Callable[[Path], Recording]) -> Recording | None:
    paths: list[Path] = []
    with suppress(BenchError):
        paths = finder.find(name)
    # Only a stream with an item for each frame has a clock, and a video has the best.
    timed = [path for path in paths if path.is_dir() or path.suffix.lower() in (*VIDEO_SUFFIXES, ".npy")]
    timed.sort(key=lambda path: path.suffix.lower() not in VIDEO_SUFFIXES)
    if not timed or (timed[0].is_dir() and not parts_in(timed[0]) and not entries(timed[0], IMAGE_SUFFIXES)):
        return None
    return opened(timed[0])


def _stated_rate(row: Row) -> float | None:
    """The rate that BORIS's exports give. Our JSON's may be a mean, and its rows have their own seconds."""
    fps = row.text("fps").replace(",", ".")
    if row.text("stop_s") or not re.fullmatch(r"\d{1,6}(\.\d+)?", fps):
        return None
    return float(fps) or None


def _written(
    rows: Sequence[Annotation], stated: OwnSettings, clock: Clock, needs_seconds: bool, report: Report
) -> list[Written]:
    """The rows with their frames and their seconds. From seconds to seconds, no rate is needed."""
    rows = [row for row in rows if row.segment]
    exact = [_exact_seconds(row, stated) for row in rows]
    if needs_seconds and not clock.fps:
        if all(exact):
            pairs = zip(rows, exact, strict=True)
            return [
                Written(row.segment, seconds, False, other_cells(row.row))
                for row, seconds in pairs
                if row.segment
            ]
        report(
            f"{rows[0].row.path} needs a frame rate to be written in seconds, and nothing gives that of "
            f"{rows[0].recording}. Set it, as in --set fps=30, or write .csv or .json."
        )
        return []
    placed = in_frames(rows, stated, clock, report)
    if clock.n_frames and placed:
        name = placed[0].recording
        segments = within_recording(placed, clock.n_frames, stated.cut_at_most(clock.n_frames), report)
        if stated.time_unit is None:
            check_unit(placed[0].row.path, {name: segments}, {name: clock}, report)
    written = []
    for row in placed:
        if (segment := row.segment) is None:
            continue
        if row.whole and clock.n_frames:
            segment = replace(segment, stop=clock.n_frames)
        has_frames = bool(clock.n_frames) or not row.whole
        seconds = _exact_seconds(row, stated)
        if not seconds or (clock.fps and tuple(clock.frames_at(np.round(seconds, 3))) != segment.span):
            seconds = clock.seconds_of(segment.span) if has_frames else None
        written.append(Written(segment, seconds, has_frames, other_cells(row.row)))
    return written


def _exact_seconds(row: Annotation, stated: OwnSettings) -> tuple[float, float] | None:
    """The row's own times, which are finer than frames."""
    if row.timecodes:
        return row.timecodes.seconds(row.timecodes.fps) if row.timecodes.fps else None
    if not row.times or row.times[0] == row.times[1]:
        return None
    if per_second := units_per_second(stated.time_unit):
        start, stop = ((time - stated.first_number) / per_second for time in row.times)
        return start, stop
    with suppress(BenchError):
        return row.row.finite("start_s"), row.row.finite("stop_s")
    return None


def _warn_of_losses(out: Path, recordings: Sequence[WrittenRecording]) -> None:
    kept = {"start", "stop", "start_s", "stop_s", "label"}
    kept |= {"hand", "subject"} if out.suffix.lower() == ".eaf" else set()
    cells = (row.cells for recording in recordings for row in recording.rows)
    lost = {column for row in cells for column, value in row.items() if value is not None} - kept
    if lost and counts_seconds(out):
        _log.warning("%s has no place for %s. A .csv or .json file keeps all.", out, ", ".join(sorted(lost)))
