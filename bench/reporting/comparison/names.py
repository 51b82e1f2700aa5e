"""The names of rows: short ones for a sweep, or the user's own."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bench.core.errors import BenchError
from bench.records.run import Run
from bench.reporting.comparison.columns import Column
from bench.reporting.comparison.results import MethodResult


def with_short_names(columns: Sequence[Column]) -> list[Column]:
    """A method's rows lose the settings that they all have, and its name if there is no other method."""
    by_method: dict[str, dict[str, Run]] = defaultdict(dict)
    for result in _results(columns):
        by_method[result.runs[0].method.name][result.method] = result.runs[0]
    changes: dict[str, dict[str, str]] = {}
    for method, rows in by_method.items():
        shared = _shared_settings(rows.values())
        alone = len(by_method) == 1
        names = {label: _short_name(label, run, rows.values(), alone) for label, run in rows.items()}
        if len(rows) > 1 and all(names.values()) and len(set(names.values())) == len(rows):
            words = " ".join(f"{key}={value}" for key, value in shared.items())
            if alone:
                omitted = f"Every row is {method}{f' with {words}' if words else ''}."
            else:
                omitted = f"Every row of {method} has {words}." if words else ""
            changes |= {label: {"short_name": name, "omitted": omitted} for label, name in names.items()}
    return _changed(columns, changes)


def varied_settings(runs: Collection[Run]) -> list[str]:
    """The settings in which these runs of one method differ."""
    shared = _shared_settings(runs)
    return list(dict.fromkeys(key for run in runs for key in run.method.settings if key not in shared))


def _shared_settings(runs: Iterable[Run]) -> dict[str, Any]:
    first, *others = (run.method.settings for run in runs)
    return {
        key: value for key, value in first.items() if all(key in own and own[key] == value for own in others)
    }


def _short_name(label: str, run: Run, sweep: Collection[Run], alone: bool) -> str:
    """A label is the method's name, its settings, and perhaps more words that tell it from a namesake."""
    method, varied = run.method, varied_settings(sweep)
    settings = [f"{key}={value}" for key, value in method.settings.items()]
    rest = label.removeprefix(" ".join([method.name, *settings])).strip()
    # Without the method's name, a row that kept the preset's value would have no word for it.
    values = {**method.parameters, **method.settings} if alone else method.settings
    words = [f"{key}={values[key]}" for key in varied if key in values]
    return " ".join(filter(None, ["" if alone and varied else method.name, *words, rest]))


def with_names(columns: Sequence[Column], names: Mapping[str, str]) -> list[Column]:
    """The columns with the user's `names` for some rows, which are given by their full or short names."""
    given = {row_called(columns, row): name.strip() for row, name in names.items()}
    if empty := [row for row, name in given.items() if not name]:
        raise BenchError(f"The new name of {empty[0]!r} is empty. Give it some text.")
    for column in columns:
        results = column.results.values()
        for shown in (
            [given.get(r.method, getattr(r, kind)) for r in results] for kind in ("method", "name")
        ):
            if twice := [name for name, count in Counter(shown).items() if count > 1]:
                raise BenchError(f"Two rows would be called {twice[0]!r}. Give each a name of its own.")
    return _changed(columns, {row: {"method": name, "short_name": ""} for row, name in given.items()})


def row_names(columns: Sequence[Column]) -> dict[str, str]:
    """Each row's full name, by that name and by its short one."""
    results = _results(columns)
    return {r.name: r.method for r in results} | {r.method: r.method for r in results}


def row_called(columns: Sequence[Column], name: str) -> str:
    """The full name of the row with this full or short name."""
    if name not in (rows := row_names(columns)):
        shown = sorted({result.name for result in _results(columns)})
        raise BenchError(f"These runs have no method {name!r}. Choose from: {', '.join(shown)}.")
    return rows[name]


def _results(columns: Sequence[Column]) -> list[MethodResult]:
    return [result for column in columns for result in column.results.values()]


def _changed(columns: Sequence[Column], changes: Mapping[str, Mapping[str, Any]]) -> list[Column]:
    changed = []
    for column in columns:
        results = [replace(result, **changes.get(row, {})) for row, result in column.results.items()]
        changed.append(replace(column, results={result.method: result for result in results}))
    return changed
