"""BORIS's exports of aggregated events (a row an event) and tabular events (a row a start or stop).

Up to version 7, the tabular export describes its one observation above the header. Later versions repeat
that in every row. The project's independent variables become columns in both.

Times count from an observation's time offset, and through all the files that it plays in a row. Older exports
may state neither, so they are searched for signs of both.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from bench.core.errors import BenchError
from bench.io.annotations.settings import TableFormat
from bench.io.annotations.table import Table, chosen, media_name, seconds_cell, text_cell
from bench.io.annotations.timecodes import clock_seconds
from bench.io.tables import Header, Lines, Report, Row, has_decimal_comma, header_name

_NOBODY = "No focal subject"
_OBSERVATION, _OFFSET = "observation_id", "time_offset_(s)"
_TIMES = ("time", "start_(s)", "stop_(s)")
_NO_FILE = ("", "NA", "LIVE", "Not found")
_PLAIN_NUMBER = re.compile(r"[0-9]{1,9}([.,][0-9]+)?")
_SLACK_S = 0.25
_OWN_COLUMN = re.compile(
    r"(observation|media|image|comment|modifier|behavior|total).*|time(_offset.*)?|fps_.*"
    r"|description|source|status|coding_duration|(start|stop|duration)_\(s\)"
)


def header_in(lines: Lines) -> Header | None:
    return lines.find(
        lambda names: (
            "behavior" in names
            and (
                "start_(s)" in names or ("time" in names and ("status" in names or "behavior_type" in names))
            )
        )
    )


def read(header: Header, stated: TableFormat, report: Report) -> Table:
    """The events, in seconds of the media. The setting `tier` chooses among BORIS's subjects."""
    table = header.table()
    above = _above(header)
    rows = [_filled(row, above) for row in table.rows(report)]
    rows = [row for row in rows if header_name(row.text("behavior")) != "behavior" or _has_time(row)]
    names = _recording_names(rows)
    if stated.tier:
        subjects = chosen(table.path, "tier", stated.tier, Counter(map(_subject, rows)))
        rows = [row for row in rows if _subject(row) in subjects]
    decimal_comma = _has_decimal_comma(rows)
    events = []
    for first, last in (
        _paired(rows, report) if "start_(s)" not in table.columns else zip(rows, rows, strict=True)
    ):
        columns = _TIMES[1:] if "start_(s)" in table.columns else ("time", "time")
        try:
            offset_s = _seconds(first, _OFFSET, decimal_comma) if first.text(_OFFSET) else 0
            start_s = _seconds(first, columns[0], decimal_comma) - offset_s
            is_point = _status(first) == "POINT"
            stop_s = start_s if is_point else _seconds(last, columns[1], decimal_comma) - offset_s
        except BenchError as error:
            report(str(error))
            continue
        cells = {
            "recording": text_cell(names[first.text(_OBSERVATION)]),
            "start": seconds_cell(start_s),
            "stop": seconds_cell(stop_s),
            "subject": "" if _subject(first) == _NOBODY else first.cells["subject"],
            "fps": re.split(r"[;|]", first.text("fps") or first.text("fps_(frame/s)"))[0],
            "played_s": "" if first.text(_OFFSET) or first.text("source") else _played(first),
        }
        events.append(replace(first, cells={**first.cells, **cells}))
    _check_unstated_offsets(events, report)
    added = ("recording", "start", "stop", "subject", "fps", "played_s")
    all_columns = list(dict.fromkeys([*above, *table.columns, *added]))
    passed_over = list(filter(_OWN_COLUMN.fullmatch, all_columns))
    return Table(table.path, all_columns, events, {"label": "behavior"}, passed_over, "seconds")


def _above(header: Header) -> dict[str, str]:
    """What an older tabular export says above its header, as columns."""
    cells: dict[str, str] = {}
    files, in_variables = [], False
    for line in header.lines.head:
        if line.separator != header.separator or line.number >= header.number or not line.names:
            continue
        key, value = line.names[0], [*line.cells, ""][1].strip()
        if key == "player_#1":
            files.append(value)
        elif key in (_OBSERVATION, _OFFSET) or (in_variables and key):
            cells[key] = value
        in_variables |= key == "variable"
    return cells | ({"source": ";".join(files)} if files else {})


def _filled(row: Row, above: Mapping[str, str]) -> Row:
    """A variable may be called like a column, such as `subject`, and then fills its blanks."""
    return replace(row, cells={**row.cells, **{k: cell for k, cell in above.items() if not row.text(k)}})


def _played(row: Row) -> str:
    """The seconds of all of an observation's media, if the export gives them as one number."""
    given = row.text("total_length") or row.text("total_media_length") or row.text("media_duration_(s)")
    return given.replace(",", ".") if _PLAIN_NUMBER.fullmatch(given) else ""


def _check_unstated_offsets(events: Sequence[Row], report: Report) -> None:
    observations: dict[str, list[Row]] = defaultdict(list)
    for event in events:
        if not event.text(_OFFSET):
            observations[event.text(_OBSERVATION)].append(event)
    for own in observations.values():
        if sign := _sign_of_offset(own):
            report(
                f"{own[0].where}: {sign}, as if the observation had a time offset, which this export does "
                'not state. Add a column "Time offset (s)" that holds it, or export again with BORIS 9.'
            )


def _sign_of_offset(events: Sequence[Row]) -> str:
    """Why an observation's times cannot be those of its media, or nothing."""
    starts_s = [float(event.cells["start"]) for event in events]
    last_s, played = max(float(event.cells["stop"]) for event in events), _played(events[0])
    if min(starts_s) < 0:
        return f"the events begin at {min(starts_s):g} s"
    if played and 0 < float(played) < last_s - _SLACK_S:
        return f"the events end at {last_s:g} s, but the media at {float(played):g} s"
    shifts_s = {}
    for event, start_s in zip(events, starts_s, strict=True):
        index, fps = event.text("image_index_start") or event.text("image_index"), event.text("fps")
        if (
            re.fullmatch("[0-9]{1,9}", index)
            and _PLAIN_NUMBER.fullmatch(fps)
            and (rate := float(fps.replace(",", ".")))
        ):
            shifts_s[index] = start_s - int(index) / rate
    low, high = min(shifts_s.values(), default=0), max(shifts_s.values(), default=0)
    if len(shifts_s) > 1 and high - low < _SLACK_S < min(abs(low), abs(high)):
        return f"all times are {low:.1f} s from those of their frame numbers"
    return ""


def _subject(row: Row) -> str:
    return row.text("subject") or _NOBODY


def _status(row: Row) -> str:
    return (row.text("behavior_type") or row.text("status")).upper()


def _has_time(row: Row) -> bool:
    return any(row.text(column)[:1].isdigit() for column in _TIMES)


def _has_decimal_comma(rows: Sequence[Row]) -> bool:
    """BORIS writes three decimals and no thousands separator, so `1,800` alone is not in doubt."""
    times = [row.text(column) for row in rows for column in _TIMES]
    return has_decimal_comma(times) or not any("." in time for time in times)


def _seconds(row: Row, column: str, decimal_comma: bool) -> float:
    if row.text(column) in ("", "NA"):
        raise BenchError(
            f"{row.where}: the event has no time under {column}. In BORIS, close the state events that are "
            "unpaired. For pictures without times, give a table of frame numbers."
        )
    seconds = clock_seconds(row.text(column))
    return row.number(column, decimal_comma and "," in row.text(column)) if seconds is None else seconds


def _recording_names(rows: Sequence[Row]) -> Mapping[str, str]:
    """Each observation's recording: its one media file, if that is its alone, or else the observation's id.

    BORIS plays a list of files as one, and counts time through all of them.
    """
    files: dict[str, set[str]] = defaultdict(set)
    for row in rows:
        given = (row.text(name) for name in ("source", "media_file", "media_file_path", "media_file_name"))
        first_player = next(filter(None, given), "").split("|")[0]
        listed = re.sub(r"(?i)^player #\d+: ?", "", first_player).split(";")
        files[row.text(_OBSERVATION)] |= {file.strip().rstrip("/\\") for file in listed} - set(_NO_FILE)
    single = {key: media_name(min(found)) for key, found in files.items() if len(found) == 1}
    uses = Counter(single.values())
    return {key: single[key] if uses[single.get(key, "")] == 1 else key for key in files}


def _paired(rows: Sequence[Row], report: Report) -> Iterator[tuple[Row, Row]]:
    """The rows at which each event starts and stops, in the order of the starts. A point is both."""
    pairs: list[tuple[Row, Row]] = []
    begun: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in rows:
        status = _status(row)
        started = begun[row.text(_OBSERVATION), _subject(row), row.text("behavior")]
        if status == "POINT":
            pairs.append((row, row))
        elif status == "START":
            started.append(row)
        elif status == "STOP" and started:
            first = next((other for other in started if _modifiers(other) == _modifiers(row)), started[0])
            started.remove(first)
            pairs.append((first, row))
        else:
            fault = "stops, but has not started" if status == "STOP" else "is not START, STOP or POINT"
            report(f"{row.where}: {row.text('behavior')!r} {fault}. Export the whole observation again.")
    for row in (row for started in begun.values() for row in started):
        report(f"{row.where}: {row.text('behavior')!r} starts, but never stops. Close it in BORIS.")
    yield from sorted(pairs, key=lambda pair: pair[0].line)


def _modifiers(row: Row) -> list[str]:
    return [row.text(column) for column in row.cells if column.startswith("modifier")]
