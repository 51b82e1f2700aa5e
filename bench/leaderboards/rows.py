"""`leaderboard.csv`, which is the leaderboard's memory: its rows outlast the runs that they came from."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from bench.core.errors import BenchError
from bench.io.files import read_text
from bench.io.tables import Row, csv_text
from bench.metrics.registry import metric_named
from bench.reporting.comparison.entries import Entry
from bench.reporting.comparison.significance import TEST
from bench.reporting.formats.spreadsheet import FIELDS

_NEEDED = {"kind", "data", "dataset", "protocol", "method", "metric", "score", "column", "data_hash"}
_OF_A_TEST = ("against", "difference", "p", "p_holm", "verdict", "test")


def read_rows(path: Path) -> list[Row]:
    """The rows of an earlier leaderboard, if there is one. A faulty row is refused before any run is made."""
    rows = parse_rows(read_text(path), path) if path.exists() else []
    merging = {row.text("protocol_hash") for row in rows if row.text("metric") == "accuracy_merged"}
    for row in rows:
        if row.text("kind") == "measured":
            entry_of(row)
    return [_upgraded(row, row.text("protocol_hash") in merging) for row in rows]


def _upgraded(row: Row, has_merged_classes: bool) -> Row:
    """Drop the verdict of any other test, and mark a merged score from a file without the field `merged`."""
    cells = dict(row.cells)
    if row.text("test") != TEST:
        cells |= dict.fromkeys(_OF_A_TEST, "")
    is_merged = (
        has_merged_classes and row.text("kind") == "measured" and metric_named(row.text("metric")).merged
    )
    if is_merged and "merged" not in cells:
        cells["merged"] = "those that the protocol merges"
    return replace(row, cells=cells)


def entry_of(row: Row) -> Entry:
    """A measured row, with numbers in place of text."""
    try:
        return Entry.model_validate({name: text for name in FIELDS if (text := row.text(name))})
    except ValidationError as error:
        first = error.errors()[0]
        raise BenchError(
            f"{row.where}, {first['loc'][0]}: {first['msg']}. Restore the file, or delete the row."
        ) from error


def parse_rows(text: str, path: Path) -> list[Row]:
    """The rows of a comparison in CSV."""
    reader = csv.DictReader(io.StringIO(text), restval="")
    if not set(reader.fieldnames or ()) >= _NEEDED:
        raise BenchError(f"{path} is not as bench leaderboard writes it. Restore it, or move it away.")
    return [Row(path, reader.line_num, cells) for cells in reader]


def merged(old: Iterable[Row], new: Sequence[Row]) -> list[Row]:
    """The new rows, and the old rows of every method and column that they do not cover."""
    covered = set(map(_subject, new))
    rows = [*new, *(row for row in old if _subject(row) not in covered)]
    return sorted(rows, key=_place)


def rows_text(rows: Iterable[Row]) -> str:
    return csv_text(FIELDS, ({name: _value(row, name) for name in FIELDS} for row in rows), ".6g", "\n")


def _subject(row: Row) -> tuple[str, ...]:
    """What a row is about. A published figure is in no column."""
    return tuple(row.text(name) for name in ("kind", "column", "dataset", "protocol", "method"))


def _place(row: Row) -> tuple[object, ...]:
    """Real data first, then simulated data, transfers and published figures."""
    is_published = row.text("kind") == "published"
    where = row.text("dataset") if is_published else row.text("column")
    return is_published, bool(row.text("trained_on")), row.text("data"), where, row.text("method").casefold()


def _value(row: Row, name: str) -> str | float:
    """As text, a negative number would be guarded like a formula."""
    return row.number(name) if name == "difference" and row.text(name) else row.text(name)
