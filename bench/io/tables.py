"""Tables as people save them: any common separator, a title above the header, blank rows, loose headers.

Cells stay text until a caller asks for a number, so `null`, `NA` and `007` are labels like any other.
"""

import csv
import io
import json
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import NoReturn

from bench.core.errors import BenchError
from bench.io.annotations.spelling import tidied
from bench.io.atomic import replacing
from bench.io.files import reading
from bench.io.limits import MAX_FRAME, MAX_LINE_CHARACTERS, MAX_TEXT_BYTES, check_file_size

Report = Callable[[str], None]
"""Takes a faulty row's message. If it returns, reading goes on, so that all faults can be listed."""

_SEPARATORS = ",;\t|"
_TITLE_LINES = 50
_WHOLE = re.compile(r"\+?([0-9]{1,30})(?:[.,](?:0|00|0000+))?")
_SCIENTIFIC = re.compile(r"[0-9]\.([0-9]+)[eE]\+?([0-9]{1,2})")
_SPACED = re.compile(r"[-+]?[0-9]{1,3}( [0-9]{3})+([.,][0-9]+)?")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def refuse(message: str) -> NoReturn:
    """The `Report` that stops at the first fault."""
    raise BenchError(message)


@dataclass(frozen=True)
class Row:
    """One row's cells by column name, without surrounding space. A column that is not there is blank.

    `place` is what `line` counts. Line 0 stands for the whole of `path`.
    """

    path: Path
    line: int
    cells: Mapping[str, str]
    place: str = "line"

    @property
    def where(self) -> str:
        return f"{self.path}, {self.place} {self.line}" if self.line else str(self.path)

    def text(self, column: str) -> str:
        """The cell, `tidied`. One that `csv_text` wrote comes back exactly as it was."""
        cell = self.cells.get(column, "")
        if cell.startswith("'") and _needs_guard(inner := cell[1:].removesuffix("'")):
            return inner
        return tidied(cell)

    def frame(self, column: str, remedy: str = "") -> int:
        """The cell as a frame number. `12.0` is 12; `1.000` could be 1 or 1000 and is refused."""
        cell = self.text(column)
        if (frame := _whole_number(_ungrouped(cell))) is None:
            raise BenchError(
                f"{self.where}: {column} is {cell!r}, which is no frame number. Give a whole number from 0, "
                f"in frames rather than time, without a thousands separator or an exponent.{remedy}"
            )
        if frame > MAX_FRAME:
            raise BenchError(
                f"{self.where}: {column} is {frame}, past the limit of {MAX_FRAME:,} frames. "
                f"Give frame numbers, not timestamps.{remedy}"
            )
        return frame

    def number(self, column: str, decimal_comma: bool = False) -> float:
        """The cell as a number. `0,5` is a half; `1,234` is refused unless `decimal_comma` is known."""
        cell = _ungrouped(self.text(column).replace("\N{MINUS SIGN}", "-"))
        if _GROUPED.fullmatch(cell) and ("," in cell) != decimal_comma:
            raise BenchError(
                f"{self.where}: {column} is {cell!r}, whose mark could be for decimals or for thousands. "
                "Write numbers with a decimal point and no thousands separator."
            )
        try:
            return float(cell.replace(",", "."))
        except ValueError:
            raise BenchError(
                f"{self.where}: {column} is {cell!r}. Give a plain number, such as 0.25."
            ) from None

    def finite(self, column: str) -> float:
        """As `number`, refusing `nan` and `inf`."""
        if not math.isfinite(number := self.number(column)):
            raise BenchError(f"{self.where}: {column} is {self.text(column)!r}. Give a finite number.")
        return number


@dataclass(frozen=True)
class Lines:
    """The lines of a text file; or those that are `held` for a workbook's `sheet`, one for each row."""

    path: Path
    sheet: str = ""
    held: Sequence[str] | None = None

    def __iter__(self) -> Iterator[str]:
        return text_lines(self.path) if self.held is None else iter(self.held)

    @property
    def place(self) -> str:
        return f'sheet "{self.sheet}", row' if self.sheet else "line"

    @cached_property
    def top(self) -> list[str]:
        """The lines among which a header is looked for."""
        return list(islice(self, _TITLE_LINES))

    @cached_property
    def head(self) -> list["Header"]:
        """Each of those lines, as a header under each separator."""
        return [
            Header(self, number, separator, _split(line, separator))
            for number, line in enumerate(self.top, 1)
            for separator in (_SEPARATORS if self.held is None else ",")
        ]

    def find(self, is_header: Callable[[Collection[str]], bool]) -> "Header | None":
        """The first line whose cells, each as a `header_name`, are accepted."""
        return next((header for header in self.head if is_header(header.names)), None)


@dataclass(frozen=True)
class Header:
    """A line that may name a table's columns."""

    lines: Lines
    number: int
    separator: str
    cells: Sequence[str]

    @cached_property
    def names(self) -> list[str]:
        return list(map(header_name, self.cells))

    def table(self, aliases: Mapping[str, str] | None = None) -> "TableFile":
        """The table below this line, with its columns renamed through `aliases`."""
        columns = [(aliases or {}).get(name, name) for name in self.names]
        if twice := [name for name, count in Counter(columns).items() if name and count > 1]:
            where = f"{self.lines.path}, {self.lines.place} {self.number}"
            raise BenchError(f"{where}: two columns are {min(twice)!r}. Remove one.")
        while columns and not columns[-1]:
            columns.pop()
        return TableFile(self.lines, tuple(columns), self.separator, self.number)


@dataclass(frozen=True)
class TableFile:
    """A table whose header has been found. Its rows are read when they are asked for."""

    lines: Lines
    columns: tuple[str, ...]
    separator: str
    header_line: int

    @property
    def path(self) -> Path:
        return self.lines.path

    def __iter__(self) -> Iterator[Row]:
        return self.rows()

    def rows(self, report: Report = refuse) -> Iterator[Row]:
        """The rows that hold anything."""
        for line, cells in self.records(report):
            named = dict(zip(self.columns, map(str.strip, cells), strict=True))
            yield Row(self.path, line, named, self.lines.place)

    def cell(self, line: int, column: str, raw: str) -> Row:
        """One raw cell of `records` as a row, to be read with care."""
        return Row(self.path, line, {column: raw.strip()})

    def records(self, report: Report = refuse) -> Iterator[tuple[int, list[str]]]:
        """Each row's line number and raw cells, one per column: the quick way through a long table."""
        width = len(self.columns)
        lines = islice(self.lines, self.header_line, None)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        line = self.header_line + 1
        try:
            for cells in reader:
                if len(cells) == width and cells[0].strip():
                    yield line, cells
                elif "".join(cells[width:]).strip():
                    report(
                        f"{self.path}, {self.lines.place} {line}: {len(cells)} cells under {width} headers. "
                        f"Put quotes around a cell that holds {self.separator!r}."
                    )
                elif "".join(cells).strip():
                    yield line, (cells + [""] * width)[:width]
                line = self.header_line + reader.line_num + 1
        except csv.Error as error:
            raise BenchError(
                f"{self.path}, line {line}: {error}. Check the row's quotation marks."
            ) from error


def read_table(
    path: Path, required: Sequence[str], aliases: Mapping[str, str] | None = None, remedy: str = ""
) -> TableFile:
    """Find the first line that names all `required` columns, under any separator.

    Headers are compared by their `header_name`, and renamed through `aliases`.
    """
    lines, renamed = Lines(path), aliases or {}
    if header := lines.find(lambda names: set(required) <= {renamed.get(name, name) for name in names}):
        return header.table(aliases)
    raise missing_columns(lines, required, renamed, remedy)


def missing_columns(
    lines: Lines, required: Sequence[str], aliases: Mapping[str, str], remedy: str
) -> BenchError:
    """The refusal of a table in which no line names all `required` columns."""
    candidates = [[aliases.get(name, name) for name in header.names] for header in lines.head]
    nearest = max([[], *candidates], key=lambda names: (len(set(required) & set(names)), len(names) > 1))
    path = f'{lines.path}, sheet "{lines.sheet}",' if lines.sheet else lines.path
    missing = ", ".join(name for name in required if name not in nearest)
    found = f" Its columns are {', '.join(filter(None, nearest))[:200]}." if nearest else ""
    return BenchError(
        f"{path} has no column {missing}.{found} It needs a header row with {', '.join(required)}, "
        f"separated by commas, semicolons or tabs.{remedy}"
    )


def _ungrouped(cell: str) -> str:
    return cell.replace(" ", "") if " " in cell and _SPACED.fullmatch(cell) else cell


def _whole_number(cell: str) -> int | None:
    """None for what is not certainly whole. A spreadsheet's `1.23E+06` has lost digits; NumPy's has not."""
    if match := _WHOLE.fullmatch(cell):
        return int(match[1])
    if (match := _SCIENTIFIC.fullmatch(cell)) and len(match[1]) >= int(match[2]) and float(cell).is_integer():
        return int(float(cell))
    return None


def has_decimal_comma(cells: Iterable[str]) -> bool:
    """Whether any of these numbers has a comma that cannot be for thousands."""
    return any(re.fullmatch(r"0,\d+|\d+,(\d\d?|\d{4,})", cell) for cell in cells)


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def header_name(header: str) -> str:
    """A header as columns are compared: in lower case, with `_` for spaces and hyphens."""
    return re.sub(r"[\s-]+", "_", tidied(header).lstrip("#").strip().lower())


def text_lines(path: Path) -> Iterator[str]:
    """A UTF-8 file's lines, one at a time, within the limits on a table."""
    with reading(path), path.open(encoding="utf-8-sig", newline="") as file:
        check_file_size(path, MAX_TEXT_BYTES)
        while line := file.readline(MAX_LINE_CHARACTERS + 1):
            if len(line) > MAX_LINE_CHARACTERS:
                raise BenchError(f"{path} has a line past the limit of {MAX_LINE_CHARACTERS:,} characters.")
            if "\0" in line:
                raise BenchError(f"{path} is not UTF-8 text. Save it again as CSV UTF-8.")
            yield line


def csv_text(
    columns: Sequence[str],
    rows: Iterable[Mapping[str, object]],
    float_format: str = "",
    line_end: str = "\r\n",
) -> str:
    """Rows as CSV, in which no text is a formula to a spreadsheet.

    A missing value or None is a blank cell, and a list or dict is JSON. Keys that are not among `columns`
    are left out. `float_format` is a format such as `.4f`; by default, floats keep every digit.
    """
    text = io.StringIO()
    writer = csv.writer(text, lineterminator=line_end)
    writer.writerow(map(guarded, columns))
    writer.writerows([_cell(row.get(name), float_format) for name in columns] for row in rows)
    return text.getvalue()


def write_csv(
    path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, object]], float_format: str = ""
) -> None:
    """Write `csv_text` to a file, which appears whole or not at all."""
    with replacing(path) as temporary:
        temporary.write_text(csv_text(columns, rows, float_format), "utf-8", newline="")


def _cell(value: object, float_format: str) -> object:
    if isinstance(value, str):
        return guarded(value)
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    return format(value, float_format) if isinstance(value, float) else value


def guarded(text: str) -> str:
    """Text as a cell that a spreadsheet will not run as a formula, and that is read back untidied."""
    if not _needs_guard(text):
        return text
    return f"'{text}'" if text.endswith("'") or text != text.rstrip() else f"'{text}"


def _needs_guard(text: str) -> bool:
    return not text or text[0] in "=+-@'" or text != tidied(text)
