"""One module for each format of annotations, and the choice among them by suffix and content."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bench.core.errors import BenchError
from bench.io.annotations.formats import boris, elan, epic, json_segments, plain, subtitles, text_exports
from bench.io.annotations.formats.workbook import read_sheets
from bench.io.annotations.settings import TableFormat
from bench.io.annotations.table import Table, chosen
from bench.io.tables import Lines, Report

_READERS = {".eaf": elan.read, ".srt": subtitles.read, ".vtt": subtitles.read, ".json": json_segments.read}
_WORKBOOK = ".xlsx"
_OTHER_WORKBOOKS = (".xls", ".xlsm", ".xlsb", ".ods", ".numbers")
SUFFIXES = (".csv", ".tsv", ".txt", _WORKBOOK, *_READERS)


def read_tables(path: Path, stated: TableFormat, report: Report) -> list[Table]:
    """A file of any format as a table; for a workbook, one for each chosen sheet."""
    suffix = path.suffix.lower()
    if suffix in _OTHER_WORKBOOKS:
        raise BenchError(f"{path} is a kind of workbook that is not read. Save it as .xlsx or as CSV UTF-8.")
    if suffix == ".boris":
        raise BenchError(
            f"{path} is a BORIS project. In BORIS, export its aggregated events, and give those."
        )
    if suffix in _READERS:
        return [_READERS[suffix](path, stated)]
    return (
        list(_of_workbook(path, stated, report))
        if suffix == _WORKBOOK
        else [_read(Lines(path), stated, report)]
    )


def holds_annotations(path: Path, stated: TableFormat) -> bool:
    """Whether a file among a dataset's others is one of labelled spans, even if it is faulty."""
    suffix = path.suffix.lower()
    with suppress(BenchError):
        if suffix == ".json":
            return json_segments.recognises(path)
        if suffix == _WORKBOOK:
            return any(_is_known(sheet, stated) for sheet in read_sheets(path))
        return suffix in _READERS or _is_known(Lines(path), stated)
    return False


def is_frame_labels(path: Path, stated: TableFormat) -> bool:
    """Whether a file that is given alone is to be read as a label for each frame."""
    suffix = path.suffix.lower()
    is_table = suffix != ".txt" and suffix in (*SUFFIXES, *_OTHER_WORKBOOKS, ".boris")
    return not (is_table or holds_annotations(path, stated))


def _is_known(lines: Lines, stated: TableFormat) -> bool:
    return bool(
        boris.header_in(lines)
        or epic.header_in(lines)
        or text_exports.header_in(lines)
        or plain.header_in(lines, stated.columns)
        or text_exports.is_headerless(lines)
    )


def _read(lines: Lines, stated: TableFormat, report: Report) -> Table:
    for tool in (boris, epic, text_exports):
        if header := tool.header_in(lines):
            table: Table = tool.read(header, stated, report)
            return table
    if not plain.header_in(lines, stated.columns) and text_exports.is_headerless(lines):
        return text_exports.read_headerless(lines, stated)
    return plain.read(lines, stated.columns, report)


def _of_workbook(path: Path, stated: TableFormat, report: Report) -> Iterator[Table]:
    """Of several sheets, one that does not name its recording is taken to be called like it."""
    sheets = {sheet.sheet: sheet for sheet in read_sheets(path)}
    if not sheets:
        raise BenchError(f"{path} has no visible sheet with anything in it.")
    known = {name: sheet for name, sheet in sheets.items() if _is_known(sheet, stated)}
    # A sheet with a faulty header is not passed over, if it has as many rows of times as a table would.
    sizes = {
        name: len(sheet.held or ())
        for name, sheet in sheets.items()
        if name in known or plain.has_times(sheet)
    }
    named = dict.fromkeys(sheets.keys() & stated.sheet, 1)
    names = chosen(path, "sheet", stated.sheet, (sizes | named) or {next(iter(sheets)): 1})
    for name in names:
        table = _read(sheets[name], stated, report)
        yield replace(table, names=[name]) if len(names) > 1 else table
