"""`leaderboard.csv`, which is the leaderboard's memory: its rows outlast the runs that they came from."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

from bench.core.errors import BenchError
from bench.io.files import read_text
from bench.io.tables import Row, csv_text
from bench.reporting.formats.spreadsheet import FIELDS

_NEEDED = {"kind", "data", "dataset", "protocol", "method", "metric", "score", "column", "data_hash"}


def read_rows(path: Path) -> list[Row]:
    """The rows of an earlier leaderboard, if there is one."""
    return parse_rows(read_text(path), path) if path.exists() else []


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
