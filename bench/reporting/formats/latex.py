"""Tables as LaTeX floats, which need booktabs alone."""

import re
import textwrap
import unicodedata
from collections.abc import Iterable, Iterator

from bench.core.errors import BenchError
from bench.reporting.formats.tables import Table, one_line

_PREAMBLE = r"""% Needs \usepackage{booktabs}. With graphicx, a table that is too wide is scaled to the line.
\providecommand{\benchfit}[1]{\ifdefined\resizebox
  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{#1}\else#1\fi}"""

_ROWS_ON_A_PAGE = 30
_LABEL = re.compile(r"[A-Za-z0-9:._/+-]+")
_SIGNS = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    # After a row's end, these would be read as its options.
    **{sign: f"{{{sign}}}" for sign in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    "±": r"$\pm$",
    "†": r"$^\dagger$",
    "‡": r"$^\ddagger$",
    "‖": r"$^\|$",
    "§": r"$^\S$",
    "°": r"$^\circ$",
    "¶": r"$^\P$",
    "◊": r"$^\diamondsuit$",
    "↓": r"$\downarrow$",
    "↑": r"$\uparrow$",
    "\N{EN DASH}": r"\textendash{}",
    "\N{EM DASH}": r"\textemdash{}",
    "\N{LEFT SINGLE QUOTATION MARK}": r"\textquoteleft{}",
    "\N{RIGHT SINGLE QUOTATION MARK}": r"\textquoteright{}",
    "“": r"\textquotedblleft{}",
    "”": r"\textquotedblright{}",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
    **{letter: letter for letter in "ßæÆœŒøØłŁ…°µ"},
}
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)


def latex_text(text: str) -> str:
    """Text that prints as it reads. pdfLaTeX prints a letter that its fonts lack as its code point."""
    escaped = "".join(map(_character, unicodedata.normalize("NFC", one_line(text))))
    return escaped.replace("--", "-{}-").replace("--", "-{}-").replace("''", "'{}'")


def _character(character: str) -> str:
    if character in _SIGNS or character.isascii():
        return _SIGNS.get(character, character)
    base, *accents = list(unicodedata.normalize("NFD", character))
    if base.isascii() and base.isalpha() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{base}}}"
    return rf"\ifdefined\Umathcode{{}}{character}\else(U+{ord(character):04X})\fi{{}}"


def as_latex(tables: Iterable[Table], label: str = "") -> str:
    """A float for each table, or several where it has more rows than a page holds.

    The first table gets the `label`, and the others get it with `-2`, `-3` and so on.
    """
    if label and not _LABEL.fullmatch(label):
        raise BenchError(
            f"The label {label!r} is not safe in LaTeX. Use letters, digits and :._/+- as in tab:main."
        )
    floats = [
        "\n".join(_float(table, first, f"{label}-{number}" if label and number > 1 else label))
        for number, table in enumerate(tables, 1)
        for first in range(0, len(table.rows), _ROWS_ON_A_PAGE)
    ]
    return "\n\n".join([_PREAMBLE, *floats]) + "\n"


def _float(table: Table, first: int, label: str) -> Iterator[str]:
    yield r"\begin{table}[htbp]"
    yield r"\centering\small"
    yield rf"\caption{{{latex_text(table.title)}{' (continued)' if first else ''}}}\smallskip"
    if label and not first:
        yield rf"\label{{{label}}}"
    yield rf"\benchfit{{\begin{{tabular}}{{{'l' * table.n_text}{'r' * (len(table.header) - table.n_text)}}}"
    yield r"\toprule"
    if table.groups:
        yield _row(rf"\multicolumn{{{span}}}{{c}}{{{_heading(text, span)}}}" for text, span in table.groups)
        last = 0
        for text, span in table.groups:
            last += span
            if text:
                yield rf"\cmidrule(lr){{{last - span + 1}-{last}}}"
    yield _row(map(latex_text, table.header))
    yield r"\midrule"
    for row, cells in enumerate(table.rows[first : first + _ROWS_ON_A_PAGE], first):
        yield _row(
            _cell(cell, column >= table.n_text, (row, column) in table.best)
            for column, cell in enumerate(cells)
        )
    yield r"\bottomrule"
    yield r"\end{tabular}}"
    if table.notes:
        yield rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {latex_text(' '.join(table.notes))}}}"
    yield r"\end{table}"


def _cell(text: str, is_number: bool, is_best: bool) -> str:
    """An arrow after a number hangs out of its column, so that the digits stay in line."""
    body = text.rstrip("↓↑") if is_number else text
    arrow = rf"\rlap{{{latex_text(text[len(body) :])}}}" if body != text else ""
    return (rf"\textbf{{{latex_text(body)}}}" if is_best else latex_text(body)) + arrow


def _heading(text: str, span: int) -> str:
    """A heading that is much wider than its columns goes on several lines."""
    lines = textwrap.wrap(text, 8 + 10 * span, break_long_words=False, break_on_hyphens=False)
    stacked = r"\\".join(map(latex_text, lines))
    return rf"\shortstack{{{stacked}}}" if len(lines) > 1 else stacked


def _row(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
