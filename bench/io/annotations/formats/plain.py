"""Our own table, and any other whose columns the setting `columns` maps to ours."""

import re
from collections.abc import Collection

from bench.io.annotations.columns import aliases_for
from bench.io.annotations.settings import Columns
from bench.io.annotations.table import Table
from bench.io.tables import Header, Lines, Report, missing_columns

_REQUIRED = ("recording", "label")
_OF_ONE_RECORDING = ({"label", "start"}, {"label", "start_s"})
_REMEDY = (
    ' Other headers can be stated, as in columns.label = "action". An export of ELAN or Audacity needs no '
    "header, but its first row must have sound times."
)


def header_in(lines: Lines, columns: Columns) -> Header | None:
    """The first line that names the label, and the recording or the start."""
    aliases = aliases_for(columns)

    def is_header(names: Collection[str]) -> bool:
        meant = {aliases.get(name, name) for name in names}
        return any(meant.issuperset(required) for required in (_REQUIRED, *_OF_ONE_RECORDING))

    return lines.find(is_header)


def read(lines: Lines, columns: Columns, report: Report) -> Table:
    if not (header := header_in(lines, columns)):
        raise missing_columns(lines, _REQUIRED, aliases_for(columns), _REMEDY)
    table = header.table()
    return Table(lines.path, table.columns, list(table.rows(report)))


def has_times(lines: Lines) -> bool:
    """Whether most lines at the top hold two numbers or times and a word, as annotations do."""
    rows = [header.cells for header in lines.head if header.separator == ","]
    counts = [sum(bool(re.fullmatch(r"[\d:.,;]+", cell)) for cell in cells) for cells in rows]
    return 2 * sum(2 <= count < len(cells) for count, cells in zip(counts, rows, strict=True)) >= len(rows)
