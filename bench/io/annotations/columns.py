"""Which column of a table is which, and whether one that is not understood can be passed over."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from itertools import combinations
from string import ascii_lowercase

from bench.core.errors import BenchError
from bench.io.annotations.seal import SEAL_COLUMN
from bench.io.annotations.settings import Columns, TableFormat
from bench.io.annotations.spelling import plain_spelling
from bench.io.annotations.table import Table, quoted
from bench.io.tables import Row, header_name

_ALIASES = {
    "recording_id": "recording",
    "start_frame": "start",
    "stop_frame": "stop",
    "subject_id": "subject",
    "participant": "subject",
    "participant_id": "subject",
}
_IGNORED = "ignored "  # No header holds a space.
_TIME = re.compile(r"\+?\d[\d:;., ]*(e\+?\d+)? ?(m?s|sec)?")
_RANGE = re.compile(r"[\[(]?\d[\d:.]*( ?(-|\N{EN DASH}|-->|to|\.\.) ?|, )\d[\d:.]*[\])]?")
_FRACTION = re.compile(r"-?\d+[.,]\d*[1-9]\d*")
_SIDE = re.compile(
    r"(.*[\W_])?(train(ing|val)?|test(ing)?|val(id(ation)?)?|dev|eval(uation)?|h[eo]ld.?out)(.?(set|data|\d+))?"
    r"|trn?|te|tst|(un)?seen"
)
_MARK = re.compile(r"[01x]|y(es)?|no?|true|false")
# Names settle only what values cannot: a person who performs one class, folds
# that split a subject, or clips that are all cut alike.
_PERSON = re.compile(r"(subj|participant|person|actor|performer|user|volunteer|operator).*")
_FOLD = re.compile(r"(.*_|k)?(folds?|cv|splits?|partition)(_.*|\d+|id)?")
_BOUNDARY = re.compile(
    r"(.*_)?(start|begin|onset|stop|end|offset)(_?(frame|time|sec).*|_.*|\(.*)?"
    r"|from|to|in|out|(first|last)(_?frame)?|t_?[012]"
)


_MEANINGS = tuple(field.name for field in fields(Columns) if field.name != "ignore")
_SECONDS = {"start": "start_s", "stop": "stop_s"}
_UNDERSTOOD = {*_MEANINGS, "key_frames", "class_scores"}
_OF_TOOLS = ("tier", "fps", "played_s", SEAL_COLUMN)
_UNIT_IN_HEADER = {
    "seconds": re.compile(r".*[_(\[](s|secs?|seconds)[)\]]?"),
    "milliseconds": re.compile(r".*[_(\[](ms|msecs?|milliseconds)[)\]]?"),
}


def aliases_for(columns: Columns, meanings: Mapping[str, str] | None = None) -> dict[str, str]:
    """Our name for each header that has another. The user's `columns` override a format's `meanings`."""
    stated = {meaning: header for meaning in _MEANINGS if (header := getattr(columns, meaning))}
    stated = {
        **{meaning: name for meaning, name in (meanings or {}).items() if meaning not in stated},
        **stated,
    }
    displaced = [name for name in (*_ALIASES, *_MEANINGS) if _ALIASES.get(name, name) in stated]
    aliases = _ALIASES | {name: _IGNORED + name for name in (*displaced, *map(header_name, columns.ignore))}
    return aliases | {header_name(header): meaning for meaning, header in stated.items()}


def mapped_table(table: Table, stated: TableFormat) -> Table:
    """The table with its columns under the names that they have in the own-data format."""
    columns, meanings, unit = stated.columns, dict(table.meanings), table.time_unit
    if set(_SECONDS.values()) <= set(table.columns) and not (columns.start or columns.stop or meanings):
        timed = [row for row in table.rows if row.text("label") and row.text("start_s")]
        has_frames = all(row.text("start") or row.text("start_frame") for row in timed)
        if timed and (stated.time_unit == "seconds" or not has_frames):
            meanings, unit = _SECONDS, "seconds"
    elif not (unit or stated.time_unit):
        headers = header_name(columns.start), header_name(columns.stop)
        unit = next(
            (unit for unit, ending in _UNIT_IN_HEADER.items() if all(map(ending.fullmatch, headers))), None
        )
    aliases = aliases_for(columns, meanings)
    unused = {name: _IGNORED + name for name in table.passed_over}
    names = {name: (unused | aliases).get(name, name) for name in table.columns}
    by_meaning: dict[str, str] = {}
    for name, meaning in names.items():
        if meaning and (other := by_meaning.setdefault(meaning, name)) != name:
            raise BenchError(
                f"{table.path}: two columns are {meaning!r}. Remove one, or say which it is, as in "
                f'columns.{meaning} = "{name}" or "{other}".'
            )
    for meaning in _MEANINGS:
        if getattr(columns, meaning) and meaning not in names.values():
            raise BenchError(
                f"columns.{meaning} is {getattr(columns, meaning)!r}, but {table.path} has no such "
                "column, or it has another meaning already. Correct the setting."
            )
    if "label" not in names.values():
        raise BenchError(f"{table.path} has no label. Set columns.label to one of {quoted(table.columns)}.")
    telling = {"recording", "label", "start"} & set(names.values())

    def is_header(row: Row) -> bool:  # It comes again where files were joined.
        cells = ((column, header_name(row.cells[column])) for column in telling)
        return all(aliases.get(name, name) == column for column, name in cells)

    rows = [
        replace(row, cells={new: row.cells.get(old, "") for old, new in names.items()}) for row in table.rows
    ]
    rows = [row for row in rows if not is_header(row)]
    return replace(table, columns=list(names.values()), rows=rows, time_unit=unit)


def other_cells(row: Row) -> dict[str, str]:
    """A mapped row's subject, fold and split, and its cells that are neither understood nor ignored."""
    used = {*_UNDERSTOOD, *_OF_TOOLS, *_SECONDS.values(), ""} - {"subject", "fold", "split"}
    others = (name for name in row.cells if name not in used and not name.startswith(_IGNORED))
    return {name: row.text(name) for name in others if row.text(name)}


def doubtful_columns(table: Table, with_folds: bool) -> Iterator[str]:
    """A message for each column that is not understood and could hold the timing, the subject or the split.

    Passing over it would label whole recordings, or put one person on both sides of a fold.
    Subjects and splits are looked for only `with_folds`.
    """
    rows = table.rows
    filled = {name for name in table.columns if any(row.cells[name] for row in rows)}
    understood = {*_UNDERSTOOD, *_OF_TOOLS, *(_SECONDS.values() if "start" in filled else ())}
    unknown = [
        _Column(name, rows)
        for name in dict.fromkeys(table.columns)
        if name in filled - understood and not name.startswith(_IGNORED)
    ]
    timing = (
        [] if {"start", "stop"} <= filled else _timing(unknown, one_given=bool({"start", "stop"} & filled))
    )
    if timing:
        names = [column.name for column in timing]
        absent = [meaning for meaning in ("start", "stop") if meaning not in filled]
        remedy = " and ".join(f'columns.{a} = "{name}"' for a, name in zip(absent, names, strict=False))
        yield _message(table, names, "the timing", f"{remedy} (with time_unit, if these are not frames)")
    for column in unknown if "recording" not in table.columns else ():
        if column not in timing and column.could_be_recording:
            yield _message(table, [column.name], "the recording", f'columns.recording = "{column.name}"')
    for column in unknown if with_folds else ():
        if column in timing or not (column.groups_recordings or column.names_sides):
            continue
        if not {"fold", "split"} & filled and column.could_be_split("subject" in filled):
            meaning = "split" if column.names_sides else "fold"
            yield _message(table, [column.name], f"the {meaning}", f'columns.{meaning} = "{column.name}"')
        elif "subject" not in filled and not column.names_sides and column.could_be_subject:
            meaning = "the subject or the fold"
            yield _message(
                table, [column.name], meaning, f'columns.subject = "{column.name}" or columns.fold'
            )


def _message(table: Table, names: Sequence[str], meaning: str, remedy: str) -> str:
    listed = quoted(names)
    return (
        f"{table.path}: what is under {listed} could be {meaning}, but is not understood. If it is, set "
        f"{remedy}. If not, set columns.ignore = [{listed}]. Both go in dataset.toml, or after --set data."
    )


class _Column:
    """A column that is not understood, with what its values say of it."""

    def __init__(self, name: str, rows: Sequence[Row]) -> None:
        self.name, self._rows = name, rows
        self._cells = [plain_spelling(row.text(name)) for row in rows]
        self.values = set(self._cells) - {""}

    def by(self, column: str) -> Mapping[str, set[str]]:
        """The values that go with each value of another column."""
        found: dict[str, set[str]] = defaultdict(set)
        for row, cell in zip(self._rows, self._cells, strict=True):
            found[row.text(column)] |= {cell} - {""}
        return found

    def follows(self, column: str) -> bool:
        """Whether another column decides this one, as the label decides a class's number."""
        return all(len(values) <= 1 for values in self.by(column).values())

    def matches(self, pattern: re.Pattern[str]) -> bool:
        return 2 * sum(pattern.fullmatch(value) is not None for value in self.values) > len(self.values)

    @property
    def counts_rows(self) -> bool:
        """Whether the values number the rows, of the whole table or of each recording."""
        unique = len(self.values) == len(self._rows)
        runs = [self.values] if unique else self.by("recording").values()
        return sum(map(len, runs)) == len(self._rows) and all(_is_run(run, unique) for run in runs)

    @property
    def is_share(self) -> bool:
        return all(re.fullmatch(r"0([.,]\d+)?|1([.,]0+)?", value) for value in self.values)

    @property
    def groups_recordings(self) -> bool:
        """Whether most recordings have one value or none, and some but not all share theirs."""
        per_recording = self.by("recording").values()
        single = [min(values, default="") for values in per_recording if len(values) <= 1]
        return len(single) >= 0.8 * len(per_recording) and 1 < len(set(single)) < len(single)

    @property
    def describes_subjects(self) -> bool:
        """Whether each subject's recordings share one value, as they share an age."""
        return 1 < len(self.by("subject")) < len(self.by("recording")) and self.follows("subject")

    @property
    def numbers(self) -> list[float] | None:
        """Each row's value, if all are plain numbers."""
        texts = [row.text(self.name) for row in self._rows]
        return list(map(float, texts)) if all(re.fullmatch(r"\d+(\.\d+)?", t) for t in texts) else None

    @property
    def names_sides(self) -> bool:
        return self.matches(_SIDE) and len(set(self._cells)) > 1

    @property
    def is_prose(self) -> bool:
        """Whether many values are three words or more. A person's name ends with a capitalised one."""
        phrases = [re.findall(r"[^\W\d_]+", text) for text in {row.text(self.name) for row in self._rows}]
        return 3 * sum(len(words) >= 3 and words[-1].islower() for words in phrases) >= len(self.values)

    def could_be_split(self, has_subjects: bool) -> bool:
        """Train and test; or, beside subjects, a few numbered groups that keep each subject whole."""
        if self.names_sides or _FOLD.fullmatch(self.name):
            return True
        if not has_subjects or not self.follows("subject") or len(self.values) == len(self.by("subject")):
            return False
        numbers = {re.sub(r"^\D+(?=\d)", "", value) for value in self.values}
        letters = {re.sub(r".*[\W_](?=[a-z]$)", "", value) for value in self.values}
        lettered = letters == set(ascii_lowercase[: len(self.values)])
        return _is_run(numbers) or lettered or self.matches(_MARK)

    @property
    def could_be_recording(self) -> bool:
        """In a table that names none: whatever varies and fills every row, but notes and measurements."""
        if len(self.values) < 2 or not all(self._cells) or self.is_prose or self.matches(_FRACTION):
            return False
        is_number = self.matches(_TIME) and len(self.values) == len(self._rows)
        return not is_number and not (self.follows("label") and len(self.by("label")) < len(self._rows))

    @property
    def could_be_subject(self) -> bool:
        """Anything but notes, measurements and what the label decides."""
        if self.is_prose:
            return False
        if _PERSON.fullmatch(self.name) or (self.matches(_MARK) and len(self.values) == 1):
            return True
        filled = [bool(values) for values in self.by("recording").values()]
        return 2 * sum(filled) >= len(filled) and not self.matches(_FRACTION) and not self.follows("label")


def _is_run(values: set[str], from_anywhere: bool = False) -> bool:
    """Whether the values are whole numbers that count up by one, from 0 or 1 unless `from_anywhere`."""
    if not values or not all(value.isdecimal() and len(value) < 19 for value in values):
        return False
    numbers = sorted(map(int, values))
    return numbers[-1] - numbers[0] < len(numbers) and (from_anywhere or numbers[0] <= 1)


def _timing(unknown: Sequence[_Column], one_given: bool) -> list[_Column]:
    """The columns that could say when each row's action happens, in a table that lacks start or stop."""
    times = [column for column in unknown if column.matches(_TIME)]
    if named := [column for column in times if _BOUNDARY.fullmatch(column.name)]:
        return named
    varying = [c for c in times if len(c.values) > 1 and not c.is_share and not c.counts_rows]
    if within := [column for column in varying if one_given or not column.follows("recording")]:
        return within
    free = [column for column in varying if not (column.follows("label") or column.describes_subjects)]
    candidates = [column for column in times if column in free or column.values == {"0"}]
    for first, second in combinations(candidates if free else (), 2):
        if _could_bound(first, second):
            return [first, second]
    return [column for column in unknown if column.matches(_RANGE)]


def _could_bound(first: _Column, second: _Column) -> bool:
    """Whether two columns could be a start with its stop or its duration.

    They are not if they give one length in two units, or if they only number takes or cameras.
    """
    if not (first.numbers and second.numbers):
        return True
    rows = list(zip(first.numbers, second.numbers, strict=True))
    ratios = [a / b for a, b in rows if a and b]
    if len(ratios) == len(rows) and max(ratios) < 1.02 * min(ratios) and not 1 / 4 < ratios[0] < 4:
        return False
    ordered = all(a < b for a, b in rows) or all(a > b for a, b in rows)
    return ordered or not (_is_run(first.values) and _is_run(second.values))
