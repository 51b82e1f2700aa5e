"""What the reader of each format gives, and the choice among a file's tiers or sheets."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from bench.core.errors import BenchError
from bench.io.annotations.spelling import tidied
from bench.io.tables import Row, guarded


@dataclass(frozen=True)
class Table:
    """A file's rows as text, under its own column names. All formats go through the same checks as this.

    Parameters
    ----------
    meanings : The format's column for each of ours, where the names differ. `columns` overrides it.
    passed_over : The format's columns that are known to hold neither the timing, the subject nor the split.
    time_unit : The unit of `start` and `stop`, if the format fixes it.
    names : What the recording may be called, if the file is for one and has no column for it. The first is
        taken unless only another is the name of a known recording. By default, it is called like the file.
    may_be_blank : Whether a row without a label is unlabelled time, as in tools that mark a span first.
    """

    path: Path
    columns: Sequence[str]
    rows: Sequence[Row]
    meanings: Mapping[str, str] = field(default_factory=dict)
    passed_over: Collection[str] = ()
    time_unit: str | None = None
    names: Sequence[str] = ()
    may_be_blank: bool = False


def text_cell(text: str) -> str:
    """Text from a format that is no spreadsheet, as a cell from which `Row.text` takes no apostrophe."""
    return guarded(text) if (text := tidied(text)) else ""


def seconds_cell(seconds: float) -> str:
    return f"{seconds:.6f}"


def own_name(path: Path) -> str:
    """The recording that a file is named after: `take.eaf`, `take.mp4.srt` and `take/annotations.eaf`."""
    if path.stem.lower() == "annotations":
        return tidied(path.absolute().parent.name)
    return tidied(path.stem)


def media_name(location: str) -> str:
    """The recording that a path or address on any system leads to."""
    return tidied(re.sub(r"\.\w{2,4}$", "", re.split(r"[/\\]", location)[-1]))


def chosen(path: Path, setting: str, stated: Sequence[str], sizes: Mapping[str, int]) -> list[str]:
    """The tiers or sheets that `stated` names, or else the only one that holds anything.

    `sizes` gives the number of rows in each. A name may hold `*` for any text.
    """
    choices = quoted(sizes) or "none"
    if not stated:
        if len(filled := [name for name, size in sizes.items() if size]) > 1:
            counted = ", ".join(f'"{name}" ({sizes[name]})' for name in filled)
            raise BenchError(
                f"{path} has annotations in several {setting}s: {counted}. Choose one, as in {setting} = "
                f'"{filled[0]}", or several as a list, or all with "*".'
            )
        return filled
    found: list[str] = []
    for pattern in map(tidied, stated):
        matching = [name for name in sizes if tidied(name) == pattern]
        matching = matching or [name for name in sizes if fnmatchcase(tidied(name), pattern)]
        if not matching:
            raise BenchError(
                f'{path} has no {setting} "{pattern}". Set {setting} to one of its own: {choices}.'
            )
        found += matching
    return list(dict.fromkeys(found))


def quoted(names: Iterable[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
