"""The sheets of an `.xlsx` workbook as lines of CSV, so that they are read like any other table."""

import csv
import datetime
import io
import re
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError
from bench.io.annotations.timecodes import clock_text
from bench.io.limits import MAX_SHEET_CELLS
from bench.io.tables import Lines
from bench.io.xml import XmlReader, check_xml_members


def read_sheets(path: Path) -> list[Lines]:
    """The visible sheets that hold anything. A cell that is merged down a column counts in each row."""
    import python_calamine as calamine

    check_xml_members(path, _UsedArea)
    sheets = []
    try:
        with calamine.CalamineWorkbook.from_path(path) as workbook:
            for about in workbook.sheets_metadata:
                if (about.typ, about.visible) != (
                    calamine.SheetTypeEnum.WorkSheet,
                    calamine.SheetVisibleEnum.Visible,
                ):
                    continue
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=True)
                rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                    for row in rows[top + 1 : bottom + 1]:
                        row[left : left + 1] = rows[top][left : left + 1]
                if sheet.start:
                    sheets.append(Lines(path, about.name, [_line(row[sheet.start[1] :]) for row in rows]))
    except calamine.CalamineError as error:
        raise BenchError(f"{path} is no workbook that can be read ({error}). Save it again.") from error
    return sheets


class _UsedArea(XmlReader):
    """The library holds a sheet as one block, from A1 to the last cell that has a value."""

    row = column = n_rows = n_columns = 0

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        name, given = (
            tag.rpartition(":")[2],
            re.fullmatch(r"([A-Z]*)([0-9]{1,18})", attributes.get("r", "").upper()),
        )
        if name == "row":
            self.row, self.column = int(given[2]) if given else self.row + 1, 0
        elif name == "c" and given:
            self.row, self.column = int(given[2]), 0
            for letter in given[1][:8]:
                self.column = 26 * self.column + ord(letter) - ord("A") + 1
        elif name == "c":
            self.column += 1
        elif name in ("v", "is"):
            self.n_rows, self.n_columns = max(self.n_rows, self.row), max(self.n_columns, self.column)
            if self.n_rows * self.n_columns > MAX_SHEET_CELLS:
                self.refuse(
                    f"the sheet is past the limit of {MAX_SHEET_CELLS:,} cells. Clear stray cells far from "
                    "the table, or save it as CSV."
                )


def _line(values: list[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(_text, values))
    return line.getvalue()


def _text(value: Any) -> str:
    """A cell as it would be typed. A time of day is a time since the start."""
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta) and value.days >= 0:
        return clock_text(round(1000 * value.total_seconds()))
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(getattr(value, "value", value))  # An error, such as #N/A, has its text there.
