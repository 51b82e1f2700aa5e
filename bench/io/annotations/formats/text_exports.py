"""ELAN's tab-delimited text, with or without a header, and Audacity's label tracks.

Without a header, a row of ELAN's is the tier, perhaps the participant, the begin, end and perhaps duration
in each of the chosen time formats, the value, and perhaps the file. Audacity's is start, stop and label.
"""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bench.core.errors import BenchError
from bench.io.annotations.formats.elan import TIER_COLUMNS
from bench.io.annotations.settings import TableFormat
from bench.io.annotations.table import Table, chosen, media_name, text_cell
from bench.io.annotations.timecodes import Timecode, clock_seconds
from bench.io.tables import Header, Lines, Report, Row, header_name

# ELAN's names for its time formats, from the most to the least exact.
_UNITS = {"hh:mm:ss.ms": "seconds", "ss.msec": "seconds", "msec": "milliseconds", "pal": None, "ntsc": None}
_TIME_COLUMN = re.compile(r"(begin_time|end_time|duration)(_.*)?")
_FILE_COLUMNS = ("file_path", "file")
_SEPARATORS = "\t,;"


def header_in(lines: Lines) -> Header | None:
    """ELAN writes a header when each tier has a column of its own."""
    return lines.find(lambda names: any(f"begin_time_{unit}" in names for unit in (*_UNITS, "pal_50")))


def read(header: Header, stated: TableFormat, report: Report) -> Table:
    table = header.table()
    rows = list(table.rows(report))
    written = next((u for u in _UNITS if {f"begin_time_{u}", f"end_time_{u}"} <= set(table.columns)), None)
    if written is None:
        raise BenchError(f"{table.path} has no begin and end time. Export both from ELAN, as ss.msec.")
    meanings = {"start": f"begin_time_{written}", "stop": f"end_time_{written}"}
    tiers = {
        cell.strip(): header_name(cell)
        for cell in header.cells
        if cell.strip()
        and not (_TIME_COLUMN.fullmatch(header_name(cell)) or header_name(cell) in _FILE_COLUMNS)
    }
    if header_name(stated.columns.label) in table.columns:  # The user reads it as a table like any other.
        return Table(
            table.path, table.columns, rows, meanings, table.columns, _UNITS[written], may_be_blank=True
        )
    if {"tier", "annotation"} <= set(table.columns):  # A header was added to a row for each annotation.
        meanings["label"] = "annotation"
        named = [{ours: row.cells[theirs] for ours, theirs in meanings.items()} for row in rows]
        rows = [
            replace(row, cells={**row.cells, **cells, "recording": _recording_in(row)})
            for row, cells in zip(rows, named, strict=True)
        ]
        return _of_tiers(table.path, rows, stated, _UNITS[written], [])
    found: dict[tuple[str, ...], Row] = {}
    for row in rows:
        for tier, column in tiers.items():
            if row.text(column):
                cells = {meaning: row.cells[name] for meaning, name in meanings.items()}
                cells |= {
                    "label": row.cells[column],
                    "tier": text_cell(tier),
                    "recording": _recording_in(row),
                }
                found.setdefault(tuple(cells.values()), replace(row, cells=cells))
    return _of_tiers(table.path, list(found.values()), stated, _UNITS[written], list(tiers))


def _recording_in(row: Row) -> str:
    return text_cell(media_name(row.text("file_path") or row.text("file")))


def is_headerless(lines: Lines) -> bool:
    return _separator(lines) is not None


def read_headerless(lines: Lines, stated: TableFormat) -> Table:
    separator = _separator(lines) or "\t"
    records = [(n, cells) for n, line in enumerate(lines, 1) if (cells := _cells(line, separator))]
    if _times_in(records[0][1]) == [0, 1]:
        return _audacity(lines, records, separator, stated)
    return _elan(lines, records, separator, stated)


def _cells(line: str, separator: str) -> list[str]:
    """No cells for a blank line, ELAN's notes on its media, and Audacity's lines of frequencies."""
    line = line.rstrip("\r\n")
    is_note = re.match(r'"?#', line) and ("-- offset:" in line or separator not in line)
    if is_note or not line.strip(separator + " ") or line.startswith("\\" + separator):
        return []
    try:
        cells = next(csv.reader([line], delimiter=separator, strict=True))
    except csv.Error:  # Neither program quotes its cells between tabs, so a label may begin with a quote.
        cells = line.split(separator)
    return [cell.strip() for cell in cells]


def _separator(lines: Lines) -> str | None:
    """The separator under which the first row is two times and a label, after no more than two names."""
    for separator in _SEPARATORS:
        first = next(filter(None, (_cells(line, separator) for line in lines.top)), [])
        times = _times_in(first)
        if len(times) < 2:
            continue
        # A row of nothing but numbers is a tracker's or a matrix, unless it is Audacity's three.
        has_text = not all(map(_kind, first))
        is_export = times[0] <= 2 and (has_text or (len(first) == 3 and separator == "\t"))
        if is_export:
            return separator
    return None


def _kind(cell: str) -> str | None:
    """Which of ELAN's time formats a cell is in."""
    if clock_seconds(cell) is not None:
        return "hh:mm:ss.ms"
    if Timecode.parse(cell):
        return "pal"
    if re.fullmatch(r"[0-9]+[.,][0-9]+", cell):
        return "ss.msec"
    return "msec" if cell.isdecimal() else None


def _without_files(cells: Sequence[str]) -> Sequence[str]:
    while cells and cells[-1].lower().endswith(".eaf"):
        cells = cells[:-1]
    return cells


def _times_in(cells: Sequence[str]) -> list[int]:
    """The columns of the times. They lie before the label, which may be a number itself."""
    cells = _without_files(cells)
    columns: list[int] = []
    for index in reversed(range(len(cells) - 1)):
        if _kind(cells[index]):
            columns.insert(0, index)
        elif columns:
            break
    # A tier or a participant may be called by a number. Then the times do not come in whole groups.
    while len(columns) > 2 and columns[0] < 2 and not _n_formats([cells[index] for index in columns]):
        del columns[0]
    return columns if len(columns) == 2 or _n_formats([cells[index] for index in columns]) else []


def _audacity(
    lines: Lines, records: Sequence[tuple[int, list[str]]], separator: str, stated: TableFormat
) -> Table:
    """Whole numbers are not Audacity's, and are frames unless the user says otherwise."""
    rows = []
    for number, cells in records:
        start, stop, *label = *cells, ""
        texts = {"start": start, "stop": stop, "label": text_cell(separator.join(filter(None, label)))}
        rows.append(Row(lines.path, number, texts, lines.place))
    decimal = any(
        re.search(r"[.,](0*[1-9]|0{6})", row.text("start") + " " + row.text("stop")) for row in rows
    )
    unit = "seconds" if decimal and not stated.time_unit else None
    return Table(lines.path, ("start", "stop", "label"), rows, time_unit=unit, may_be_blank=True)


def _elan(
    lines: Lines, records: Sequence[tuple[int, list[str]]], separator: str, stated: TableFormat
) -> Table:
    first = records[0][1]
    times = _times_in(first)
    kinds = [_kind(first[column]) or "" for column in times]
    n_formats = _n_formats([first[column] for column in times]) or 1
    written = min(kinds[:n_formats], key=list(_UNITS).index)
    begin = times[kinds.index(written)]
    ends = (cell for _, cells in records for cell in cells[begin : begin + 2])
    if written == "msec" and n_formats == 1 and "ss.msec" in map(_kind, ends):  # A spreadsheet drops `.0`.
        written = "ss.msec"
    unit = _UNITS[written]
    if written == "msec" and len(times) == 2 * n_formats and (times[0] < 2 or first[1]):
        if not stated.time_unit:
            raise BenchError(
                f"{lines.path} has no header, and its times are whole numbers. If ELAN exported it, set "
                'time_unit = "milliseconds". If not, add a header row, such as recording, start, stop, label.'
            )
        unit = None
    rows = []
    for number, cells in records:
        file = cells[-1] if len(own := _without_files(cells)) < len(cells) else ""
        own = [*own, *[""] * (times[-1] + 2 - len(own))]
        texts = {
            "tier": text_cell(own[0]) if times[0] else "",
            "participant": text_cell(own[1]) if times[0] > 1 else "",
            "start": own[begin],
            "stop": own[begin + n_formats],
            "label": text_cell(separator.join(filter(None, own[times[-1] + 1 :]))),
            "recording": text_cell(media_name(file)),
        }
        rows.append(Row(lines.path, number, texts, lines.place))
    return _of_tiers(lines.path, rows, stated, unit, [])


def _n_formats(times: Sequence[str]) -> int:
    """How many cells there are for each of begin, end and perhaps duration; 0 if they are not such groups."""
    kinds = list(map(_kind, times))
    if len(times) == 3 and set(kinds) <= {"msec", "ss.msec"}:
        begin, end, duration = (float(time.replace(",", ".")) for time in times)
        return 1 if abs(end - begin - duration) < 0.01 else 0
    count = len(set(kinds))
    return count if len(kinds) in (2 * count, 3 * count) and kinds[count:] == kinds[:-count] else 0


def _of_tiers(
    path: Path, rows: Sequence[Row], stated: TableFormat, unit: str | None, tiers: Sequence[str]
) -> Table:
    """The rows of the chosen tiers. An export of several files names each row's."""
    sizes = dict.fromkeys(tiers, 0) | Counter(row.text("tier") for row in rows)
    names = chosen(path, "tier", stated.tier, sizes)
    rows = [row for row in rows if row.text("tier") in names]
    columns = [*TIER_COLUMNS, "recording"] if any(row.text("recording") for row in rows) else TIER_COLUMNS
    return Table(path, columns, rows, time_unit=unit, may_be_blank=True)
