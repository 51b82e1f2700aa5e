"""Finding a dataset's annotations: one table, a file for each recording, or the names of its folders."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bench.core.errors import BenchError
from bench.datasets.own.class_folders import class_rows
from bench.datasets.own.layout import FILES, FOLDERS, Finder
from bench.datasets.own.mstcn import is_mstcn, mstcn_rows
from bench.datasets.own.settings import (
    ANNOTATIONS,
    SETTINGS,
    OwnSettings,
    is_annotations,
    named_in,
    tables_in,
)
from bench.io.annotations.checks import read_checked
from bench.io.annotations.columns import aliases_for
from bench.io.annotations.formats import SUFFIXES, holds_annotations
from bench.io.annotations.seal import SEAL_COLUMN, is_prediction, is_sealed
from bench.io.annotations.segments import Annotation, Known
from bench.io.annotations.settings import Columns
from bench.io.annotations.spelling import tidied
from bench.io.annotations.table import own_name, quoted
from bench.io.files import entries, is_clutter
from bench.io.tables import Report, Row, read_table
from bench.io.tracks.prompts import is_prompts

RECORDINGS = "recordings.csv"
DEEPEST = 3
"""How many levels of folders below a dataset's are searched."""

Rows = dict[str, list[Annotation]]

_OF_RECORDINGS = ("subject", "fold", "split")


def dataset_above(path: Path) -> Path | None:
    """The folder of the dataset that a path may lie in: one with annotations by name, or with settings."""
    with_table = next((folder for folder in path.parents if named_in(folder, ANNOTATIONS)), None)
    nearby = reversed(path.parents[:DEEPEST])
    return with_table or next(
        (f for f in nearby if named_in(f, SETTINGS) or tables_in(f) or is_mstcn(f)), None
    )


def annotation_files(folder: Path, settings: OwnSettings) -> list[Path]:
    """The files that the setting `annotations` names; or else `annotations.*`; or else all that hold any."""
    if settings.annotations:
        return [path for pattern in settings.annotations for path in _matching(folder, pattern)]
    if tables := [path for path in tables_in(folder) if path.name not in settings.ignore_files]:
        if len(tables) > 1:
            raise BenchError(
                f"{folder} holds both {tables[0].name} and {tables[1].name}. Keep one of them, or set "
                f'annotations = "{tables[0].name}" in {SETTINGS}.'
            )
        return tables
    if is_mstcn(folder, settings.ignore_files):
        return []
    candidates = list(_candidates(folder, settings.ignore_files))
    found = {path for path in candidates if is_annotations(path) or holds_annotations(path, settings)}
    # A damaged file is not known by its content, and must not take its recording out of the dataset.
    finder, suffixes = Finder(folder), {path.suffix.lower() for path in found}
    labelled = {path.with_suffix("") for path in found}
    for path in set(candidates) - found:
        if path.suffix.lower() in suffixes and path.with_suffix("") not in labelled:
            beside = _files_of(finder, _relative(path.with_suffix(""), folder))
            if set(beside) - {path}:
                found.add(path)
    return [path for path in candidates if path in found and not is_prediction(path)]


def _matching(folder: Path, pattern: str) -> list[Path]:
    inside = pattern and not Path(pattern).is_absolute()
    with suppress(ValueError):
        if inside and (found := sorted(path for path in folder.glob(pattern) if path.is_file())):
            return [path for path in found if not is_clutter(path.name)]
    raise BenchError(f"annotations is {pattern!r}, but {folder} has no such file. Give a path from there.")


def _candidates(folder: Path, ignored: Sequence[str], depth: int = DEEPEST) -> Iterator[Path]:
    paths = [path for path in entries(folder) if path.name not in ignored and not is_prompts(path)]
    if depth < DEEPEST and any(path.name in ("run.json", "pyvenv.cfg") for path in paths):
        return
    for path in paths:
        if path.is_dir():
            if depth and path.name.lower() not in FOLDERS:
                yield from _candidates(path, ignored, depth - 1)
        elif path.suffix.lower() in SUFFIXES and path.name.lower() not in (RECORDINGS, *FILES):
            yield path


def _relative(path: Path, folder: Path) -> str:
    return tidied(path.relative_to(folder).as_posix())


def _files_of(finder: Finder, name: str) -> list[Path]:
    with suppress(BenchError):
        return finder.find(name)
    return []


def read_rows(folder: Path, files: Sequence[Path], settings: OwnSettings, report: Report) -> Rows:
    """Each recording's rows, under its name from `folder`. Without `files`, the folders give them.

    What `convert` wrote gives way to another file for the same recording, from which it will have been made.
    """
    ignored = settings.ignore_files
    rows = {} if files else mstcn_rows(folder, settings.first_number, ignored) or class_rows(folder, ignored)
    finder, own = Finder(folder), set(files)

    def exists(name: str) -> bool:
        return bool(set(_files_of(finder, name)) - own)

    converted = {file for file in files if len(files) > 1 and is_sealed(file, "annotations")}
    for file in sorted(files, key=converted.__contains__):
        try:
            found = _rows_in(file, folder, settings, exists, report)
        except BenchError as error:
            if len(files) == 1:
                raise
            report(str(error))
            continue
        for name, annotations in found.items():
            other = rows.setdefault(name, annotations)[0].row.path
            if other != file and (file not in converted or other in converted):
                report(
                    f"{other} and {file} both have rows for {name}. Say which files to read, as in "
                    f'annotations = "*{other.suffix}" in {SETTINGS}, or list one in ignore_files.'
                )
    if not settings.tier:
        _check_one_tier(rows, report)
    return _with_recordings_table(rows, folder, settings, report)


def _rows_in(file: Path, folder: Path, settings: OwnSettings, exists: Known, report: Report) -> Rows:
    """A name in a file is looked for beside that file, and then in the folders above it."""
    places = [place for place in file.parents if place.is_relative_to(folder)]

    def located(name: str) -> str | None:
        prefixes = ("" if place == folder else f"{_relative(place, folder)}/" for place in places)
        return next(filter(exists, (prefix + name for prefix in prefixes)), None)

    found = read_checked(file, settings, report, known=located)
    if found and not (settings.annotations or is_annotations(file)):
        _refuse_changed_predictions(next(iter(found.values()))[0].row)
    if file.parent == folder and is_annotations(file):
        return found
    rows: Rows = {}
    for name, annotations in found.items():
        # A file beside a recording is for it, even if the video had another name when it was annotated.
        full = located(name) or (len(found) == 1 and located(own_name(file))) or name
        rows.setdefault(full, []).extend(replace(row, recording=full) for row in annotations)
    return rows


def _refuse_changed_predictions(row: Row) -> None:
    """A table of predictions that was only sorted, or saved again, must not become the truth."""
    if {"score", SEAL_COLUMN} <= row.cells.keys() and not is_sealed(row.path, "annotations"):
        raise BenchError(
            f"{row.path} holds predictions that were changed or saved again. If they are now true, delete "
            f'the column {SEAL_COLUMN}. If not, set ignore_files = ["{row.path.name}"] in {SETTINGS}.'
        )


def _check_one_tier(rows: Rows, report: Report) -> None:
    files = {found[0].row.text("tier"): found[0].row.path for found in rows.values()}
    if len(tiers := sorted(filter(None, files))) > 1:
        report(
            f"{files[tiers[0]]} and {files[tiers[1]]} use different tiers, of {quoted(tiers[:10])}. "
            'Set tier to the one that holds the actions, or to "*" if all do.'
        )


def _with_recordings_table(rows: Rows, folder: Path, settings: OwnSettings, report: Report) -> Rows:
    """The rows, with the subject, fold and split that `recordings.csv` gives each recording."""
    if not (path := named_in(folder, RECORDINGS)) or path.name in settings.ignore_files:
        return rows
    if any(found[0].row.path == path for found in rows.values()):
        return rows
    table = read_table(path, ["recording"], aliases_for(Columns(ignore=settings.columns.ignore)))
    listed = list(table.rows(report))
    given = [column for column in _OF_RECORDINGS if column in table.columns]
    if not given:
        report(f"{path} has no column subject, fold or split. Rename one, or list the file in ignore_files.")
    cells: dict[str, Mapping[str, str]] = {}
    for row in listed:
        name = row.text("recording").replace("\\", "/")
        name = name if name in rows else re.sub(r"\.\w{2,4}$", "", name)
        own = {column: row.cells[column] for column in given}
        if cells.setdefault(name, own) != own:
            report(f"{row.where}: {name} is listed twice. Keep one row.")
    for name in sorted(rows.keys() - cells.keys()):
        report(f"{path} has no row for {name}. Add one.")
    return {
        name: [replace(a, row=replace(a.row, cells={**a.row.cells, **cells.get(name, {})})) for a in found]
        for name, found in rows.items()
    }
