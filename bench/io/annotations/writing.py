"""Writing segments in the format that a file's suffix names."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.recording import Recording
from bench.core.segment import Segment
from bench.io.annotations.formats import elan, json_segments, subtitles
from bench.io.annotations.formats.written import Written, WrittenRecording
from bench.io.annotations.seal import SEAL_COLUMN, Content, sealed
from bench.io.annotations.timing import Clock
from bench.io.atomic import replacing
from bench.io.tables import csv_text, write_csv

EACH_RECORDING = "{recording}"
"""In the name of an output, it asks for a file for each recording, and stands for its name."""

_OF_ONE_RECORDING: Mapping[str, Callable[[WrittenRecording], str]] = {
    ".vtt": subtitles.webvtt_text,
    ".srt": subtitles.subrip_text,
    ".eaf": elan.text,
}
SUFFIXES = (".csv", ".json", *_OF_ONE_RECORDING, "")
SECONDS_COLUMNS = ("start_s", "stop_s")
_COLUMNS = ("recording", "start", "stop", "label")
_DETAILS = ("score", "hand", "primary", "secondary", "key_frames", "class_scores", "subject", "fold", "split")
_KNOWN_COLUMNS = {*_COLUMNS, *_DETAILS, *SECONDS_COLUMNS}
_NOTHING_HAPPENS = {"start": 0, "stop": 0, "start_s": 0, "stop_s": 0}


def counts_seconds(out: Path) -> bool:
    """Whether a file of this name holds times alone, and no frames."""
    return out.suffix.lower() in _OF_ONE_RECORDING


def output_files(out: Path, names: Sequence[str]) -> dict[Path, list[str]]:
    """The files that `out` stands for, each with the names of its recordings."""
    if EACH_RECORDING not in str(out):
        if len(names) > 1 and counts_seconds(out):
            raise BenchError(
                f"{out} can hold one recording, but there are {len(names)}. Write a file for each, as in "
                f'--out "{out.with_name(EACH_RECORDING + out.suffix)}", or write .csv or .json.'
            )
        return {out: list(names)}
    files: dict[Path, list[str]] = {}
    taken: dict[str, str] = {}
    for name in names:
        parts = [re.sub(r'[<>:"|?*\x00-\x1f]|^\.*$', "_", part) for part in re.split(r"[/\\]", name)]
        path = Path(str(out).replace(EACH_RECORDING, "/".join(parts)))
        if (other := taken.setdefault(str(path).casefold(), name)) != name:
            raise BenchError(f"{other} and {name} would both be written to {path}. Rename one of them.")
        files[path] = [name]
    return files


def on_clock(segments: Iterable[Segment], clock: Clock) -> list[Written]:
    """Segments with their seconds, if the rate is known."""
    return [Written(segment, clock.seconds_of(segment.span)) for segment in segments]


def video_of(recording: Recording) -> Path | None:
    """The recording's video file, if it has one."""
    return next(filter(Path.is_file, recording.colour.sources), None) if recording.colour else None


def write_annotations(out: Path, recordings: Sequence[WrittenRecording], content: Content) -> list[Path]:
    """Write the `output_files`, none of which is touched if a recording cannot be expressed in the format."""
    by_name = {recording.name: recording for recording in recordings}
    files = {
        path: sealed(path, _text(path, [by_name[name] for name in names], content), content)
        for path, names in output_files(out, list(by_name)).items()
    }
    for path, data in files.items():
        with replacing(path) as temporary:
            temporary.write_bytes(data)
    return list(files)


def write_segments(path: Path, segments: Mapping[str, Sequence[Segment]]) -> None:
    """Write a run's table, which `read_segments` reads back unchanged."""
    recordings = [WrittenRecording(name, on_clock(found, Clock(0, None))) for name, found in segments.items()]
    write_csv(path, *_table(recordings, ()))


def _text(path: Path, recordings: Sequence[WrittenRecording], content: Content) -> str:
    if counts_seconds(path):
        _check_times(path, recordings[0])
        return _OF_ONE_RECORDING[path.suffix.lower()](recordings[0])
    if path.suffix.lower() == ".json":
        return json_segments.text(recordings)
    columns, rows = _table(recordings, ["score"] if content == "predictions" else [])
    return csv_text([*columns, *SECONDS_COLUMNS, SEAL_COLUMN], rows)


def _check_times(path: Path, recording: WrittenRecording) -> None:
    for row in recording.rows:
        if row.seconds is None:
            raise BenchError(f"{path} needs times, and {recording.name} has none. Write .csv or .json.")
        if row.milliseconds[0] >= row.milliseconds[1] or (recording.fps or 0) >= 1000:
            raise BenchError(
                f"{path} counts milliseconds, too coarse for {recording.name}. Write .csv or .json."
            )


def _table(
    recordings: Sequence[WrittenRecording], always: Sequence[str]
) -> tuple[list[str], list[dict[str, object]]]:
    """Columns that no segment fills are left out, except those in `always`."""
    rows: list[dict[str, object]] = []
    for recording in recordings:
        found = [row.cells for row in recording.rows] or [{**_NOTHING_HAPPENS, **recording.others}]
        rows += [{"recording": recording.name, **cells} for cells in found]
    details = [name for name in _DETAILS if name in always or any(row.get(name) is not None for row in rows)]
    others = {name: None for row in rows for name in row if name not in _KNOWN_COLUMNS}
    return [*_COLUMNS, *details, *others], rows
