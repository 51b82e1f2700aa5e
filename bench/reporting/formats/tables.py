"""A table of plain text, and its forms for the terminal and Markdown."""

import re
import textwrap
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

Format = Literal["text", "markdown", "latex", "csv"]

_NOTE_WIDTH = 110
_MARKDOWN_SIGNS = re.compile(r"[\\`*\[\]<>|&$~#!]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")


@dataclass(frozen=True)
class Table:
    """Every string is text, which each format escapes.

    n_text   how many of the first columns hold words and stand to the left
    groups   headings above `header`, each with the number of columns that it spans
    best     the (row, column) of the cells to stress
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    n_text: int = 1
    groups: Sequence[tuple[str, int]] = ()
    best: Collection[tuple[int, int]] = ()
    notes: Sequence[str] = ()


def one_line(text: str) -> str:
    """Text without line breaks and control characters."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)


def text_table(rows: Iterable[Sequence[str]], n_text: int = 1) -> str:
    """Indented rows, with the first `n_text` columns to the left and the others to the right."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    widths, lines = _widths(cells), []
    for row in cells:
        padded = [
            cell.ljust(widths[place]) if place < n_text else cell.rjust(widths[place])
            for place, cell in enumerate(row)
        ]
        lines.append("  " + "  ".join(padded).rstrip())
    return "\n".join(lines)


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(len, column)) for column in zip(*rows, strict=True)]


def as_text(tables: Iterable[Table]) -> str:
    return "\n\n".join(map(_text, tables)) + "\n"


def _text(table: Table) -> str:
    widths = _widths([table.header, *table.rows])
    above, first = [], 0
    for heading, span in table.groups:
        room = sum(widths[first : first + span]) + 2 * (span - 1)
        widths[first] += max(0, len(heading) - room)
        above.append(heading.rjust(room))
        first += span
    body = [text_table([above])] if above else []
    body.append(text_table([table.header, ["-" * width for width in widths], *table.rows], table.n_text))
    notes = textwrap.wrap(
        " ".join(map(one_line, table.notes)), _NOTE_WIDTH, initial_indent="  ", subsequent_indent="  "
    )
    return "\n".join([one_line(table.title), "", *body, *([""] if notes else []), *notes])


def markdown_text(text: str) -> str:
    """An underscore inside a word is no emphasis, and stays as it is."""
    return _MARKDOWN_SIGNS.sub(lambda sign: "\\" + sign[0], one_line(text))


def as_markdown(tables: Iterable[Table], level: int = 2) -> str:
    return "\n\n".join(_markdown(table, level) for table in tables) + "\n"


def _markdown(table: Table, level: int) -> str:
    """Markdown has one row of headings, so groups go into its cells, or a single one into the title."""
    title, named = table.title, [heading for heading, _ in table.groups if heading]
    above = [heading for heading, span in table.groups for _ in range(span)]
    if len(named) < 2:
        title, above = ": ".join([title, *named]), [""] * len(table.header)
    header = [f"{over}: {cell}" if over else cell for over, cell in zip(above, table.header, strict=True)]
    rows = [
        [markdown_text(cell) for cell in header],
        ["---" if place < table.n_text else "--:" for place in range(len(header))],
        *(
            [
                f"**{markdown_text(cell)}**" if (row, column) in table.best else markdown_text(cell)
                for column, cell in enumerate(cells)
            ]
            for row, cells in enumerate(table.rows)
        ),
    ]
    body = "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
    parts = [f"{'#' * level} {markdown_text(title)}", body, markdown_text(" ".join(table.notes))]
    return "\n\n".join(filter(None, parts))
