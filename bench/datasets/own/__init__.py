"""The own-data format: annotations beside a file or folder per recording (docs/own-data.md)."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError
from bench.core.recording import STREAM_NAMES, Recording
from bench.core.segment import Span
from bench.datasets.card import Card
from bench.datasets.dataset import Dataset
from bench.datasets.own.annotation_files import DEEPEST, dataset_above
from bench.datasets.own.folder import (
    N_SAMPLED,
    OwnFolder,
    check_track_units,
    check_units,
    labelled_frames,
    true_segments,
)
from bench.datasets.own.hands import labelled_hands, require_found
from bench.datasets.own.labels import unknown_relabelled, with_background
from bench.datasets.own.labels_only import read_labels
from bench.datasets.own.layout import camera_files, layout_of, recording_name, whole_layout
from bench.datasets.own.mstcn import lacks_features, mstcn_background, scoring_note
from bench.datasets.own.protocols import both_tasks, folds_of, has_overlap, per_recording
from bench.datasets.own.recording import Built, build_recording
from bench.datasets.own.settings import (
    ANNOTATIONS,
    OwnSettings,
    SettingsFiles,
    annotation_settings,
    is_annotations,
    named_in,
    read_settings,
    tables_in,
)
from bench.datasets.problems import Problems
from bench.datasets.sensors import sample_streams
from bench.io.annotations.checks import check_distinct, read_checked
from bench.io.annotations.segments import Annotation, as_counted
from bench.io.files import A_RECORDING, require_existing

_LABELS_ONLY = (
    "There are only labels. They serve for bench score, but a method needs the recordings or features."
)


def open_recording(path: Path | str, options: Mapping[str, str] | None = None) -> Recording:
    """Open one recording in the own-data format, without labels.

    One that its dataset lists has the name, settings, rate and length that it has there.

    Parameters
    ----------
    path : A video, a folder of images, a recording's folder, GraphML.xml, SEC.dat, boxes.csv or a `.npy`.
    options : Settings as text, such as `{"fps": "25"}`. They override the recording's and dataset's files.
    """
    return recording_opener(options or {})(path)


def recording_opener(options: Mapping[str, str]) -> Callable[[Path | str], Recording]:
    """`open_recording` for many recordings, which reads each dataset's annotations only once."""
    datasets = cache(partial(_readable, options=options))

    def opened(path: Path | str) -> Recording:
        path = _absolute(path)
        recording = _open_alone(path, options, datasets(dataset_above(path))).recording
        require_found(read_settings(options).hands, [recording])
        sample_streams([recording], problems := Problems())
        problems.raise_any()
        return recording

    return opened


def annotated_spans(table: Path, paths: Sequence[Path | str], options: Mapping[str, str]) -> list[list[Span]]:
    """The spans that a table gives for each recording at `paths`, read and checked as in a dataset.

    `table` may also be a dataset's folder. Each file of annotations is read once.
    """
    table, places = _absolute(table), list(map(_absolute, paths))
    datasets = cache(partial(_readable, options=options))
    around = {path: datasets(dataset_above(path)) for path in places}
    own = next((own for own in around.values() if own and table in (own.folder, *own.annotation_files)), None)
    if not own and (table.is_dir() or is_annotations(table)):
        own = OwnFolder(table if table.is_dir() else table.parent, options)
    spans = _listed_spans(own, places) if own and table in (own.folder, *own.annotation_files) else {}
    if others := {path: around[path] for path in places if path not in spans}:
        if table.is_dir():
            raise BenchError(f"{min(others)} is no annotated recording of {table}. Give a file of its spans.")
        spans |= _unlisted_spans(table, others, options, is_alone=len(places) == 1)
    return [spans[path] for path in places]


def _listed_spans(own: OwnFolder, paths: Sequence[Path]) -> dict[Path, list[Span]]:
    """The true spans of those recordings that the dataset lists."""
    names = {path: name for path in paths if (name := own.name_of(path))}
    if not names:
        return {}
    _, truth = own.read({*names.values(), *own.present(N_SAMPLED)})
    own.problems.raise_any()
    return {path: [segment.span for segment in truth[name]] for path, name in names.items()}


def _unlisted_spans(
    table: Path, around: Mapping[Path, OwnFolder | None], options: Mapping[str, str], is_alone: bool
) -> dict[Path, list[Span]]:
    """The spans of recordings, each given with the dataset that it lies in, from a table that is not its own.

    A table that names no recording is for the one that `is_alone`, whatever the two are called.
    """
    stated, problems = annotation_settings(table, options), Problems()
    opened = {path: _open_alone(path, options, own) for path, own in around.items()}
    names = {path: (built.recording.id, recording_name(path), path.name) for path, built in opened.items()}
    known = {name for own in names.values() for name in own}
    rows = read_checked(table, stated, problems.add, known=known.__contains__)
    spans = {}
    for path, alone in opened.items():
        name = next(filter(rows.__contains__, names[path]), None)
        if not name and is_alone and len(rows) == 1 and not rows[min(rows)][0].named:
            name = min(rows)
        if not (is_annotations(table) or (name and rows[name][0].is_explicit)):
            _refuse_unstated(table, stated, alone)
        problems.raise_any()
        if not name:
            raise BenchError(f"{table} has no row for the recording {names[path][0]!r}.")
        built = _open_alone(path, options, around[path], labelled_frames(rows[name], stated))
        spans[path] = _spans_on(built, table, rows[name], as_counted(stated, rows[name]))
    return spans


def _spans_on(built: Built, table: Path, rows: Sequence[Annotation], stated: OwnSettings) -> list[Span]:
    """The rows on a recording's clock, counted as is `stated` for their table."""
    time_unit = stated.time_unit or (None if rows[0].is_explicit else built.settings.time_unit)
    counting = replace(
        built.settings, time_unit=time_unit, first_frame=stated.first_frame, points=stated.points
    )
    built, name, problems = replace(built, settings=counting), rows[0].recording, Problems()
    segments = true_segments(rows, built, problems)
    check_units(table, {name: built}, {name: segments}, problems)
    problems.raise_any()
    return [segment.span for segment in segments]


def _refuse_unstated(table: Path, stated: OwnSettings, built: Built) -> None:
    """Another table may count as the recording's annotations do, or from 0 in frames as predictions do."""
    for key, plain in (("first_frame", 0), ("stop_inclusive", False), ("time_unit", "frames")):
        if (own := getattr(built.settings, key) or plain) != (getattr(stated, key) or plain):
            own, plain = str(own).lower(), str(plain).lower()
            raise BenchError(
                f"The settings of {built.recording.id} have {key} = {own}, which may or may not hold for "
                f"{table}. Say which, with --set data.{key}={shlex.quote(own)} or --set data.{key}={plain}."
            )


def listed_truth(path: Path, options: Mapping[str, str]) -> Dataset | None:
    """The dataset whose folder or annotations `path` is, if its recordings are there."""
    if not (path.is_dir() or (is_annotations(path) and path.is_file())):
        return None
    folder = _absolute(path if path.is_dir() else path.parent)
    if (folder / "run.json").exists() or ((folder / "groundTruth").is_dir() and not tables_in(folder)):
        return None
    own = OwnFolder(folder, options)
    is_given = path.is_dir() or own.table.name == path.name
    return _dataset(folder.name, own, options) if is_given and own.present(1) else None


def load(card: Card, folder: Path, options: Mapping[str, str]) -> Dataset:
    """Open a folder in the own-data format, reading only the first few frames of a stream."""
    own = _folder_of(card, folder, options)
    labels_only = own.is_mstcn and lacks_features(folder) and not own.present(1)
    return _dataset(card.name, own, options, labels_only)


def load_labels(card: Card, folder: Path, options: Mapping[str, str]) -> Dataset | None:
    """The labels and folds of a folder that holds none of its recordings. None, if it holds any."""
    own = _folder_of(card, folder, options)
    return None if own.present(1) else _dataset(card.name, own, options, labels_only=True)


def load_open_set(card: Card, folder: Path, options: Mapping[str, str]) -> Dataset:
    """As `load`, for a published dataset in which `Unknown` marks the actions of no trained class."""
    own = _folder_of(card, folder, options)
    own.settings = replace(own.settings, unknown=own.settings.unknown or "untrained")
    return _dataset(card.name, own, options)


def _folder_of(card: Card, folder: Path, options: Mapping[str, str]) -> OwnFolder:
    own = OwnFolder(folder, options)
    if not (own.annotation_files or own.rows):
        remedy = card.obtain.strip() or (
            "It needs the columns recording and label (docs/own-data.md). An annotation tool's files, or a "
            "folder of clips for each class, serve as well (docs/annotation-tools.md). To have a table with "
            'other headers read, name it in dataset.toml, as in annotations = "labels.csv".'
        )
        raise BenchError(f"{folder} has no {ANNOTATIONS}. {remedy}")
    return own


def _dataset(
    dataset_name: str, own: OwnFolder, options: Mapping[str, str], labels_only: bool = False
) -> Dataset:
    rows, settings, problems = own.rows, own.settings, own.problems
    if not rows:
        problems.raise_any()
    subjects = per_recording(rows, "subject", problems)
    labels = {row.segment.label for found in rows.values() for row in found if row.segment}
    check_distinct(labels | {settings.background}, "labels", own.table, problems.add)
    check_distinct(subjects.values(), "subjects", own.table, problems.add)
    folds, description = folds_of(rows, subjects, settings, problems)
    built, truth = read_labels(own) if labels_only else own.read(rows)
    recordings = {name: replace(found.recording, subject=subjects.get(name)) for name, found in built.items()}
    trimmed = all([s.span for s in truth[name]] == [(0, r.n_frames)] for name, r in recordings.items())
    notes = [_LABELS_ONLY] if labels_only else list(own.unread())
    like_mstcn = own.is_mstcn and settings.convention == "pooled" and not (settings.background or trimmed)
    if like_mstcn and (background := mstcn_background(labels)):
        settings = replace(settings, background=background)
        notes.append(scoring_note(background))
    with problems.noting():
        settings = settings if trimmed else with_background(settings, labels, own.table)
    with problems.noting():
        relabel = unknown_relabelled(settings, labels, own.table)
    sample_streams(recordings.values(), problems)
    notes += [note for found in built.values() for note in found.notes]
    problems.raise_any(Dataset(dataset_name, recordings, truth, {}, notes=tuple(notes)))
    if not labels_only:
        require_found(settings.hands, recordings.values())
    found_hands = {name for recording in recordings.values() for name in recording.hand_names}
    hands = labelled_hands(truth, found_hands or settings.hands)
    protocols = both_tasks(folds, description, has_overlap(truth), settings, trimmed, hands, relabel)
    names = {name: found.object_names for name, found in built.items() if found.object_names}
    return Dataset(
        dataset_name,
        recordings,
        truth,
        protocols,
        object_names=names,
        options=dict(options),
        may_repeat=settings.may_repeat,
        notes=tuple(notes),
    )


def _absolute(path: Path | str) -> Path:
    return Path(os.path.normpath(Path(path).expanduser().absolute()))


def dataset_of(path: Path, options: Mapping[str, str]) -> OwnFolder | None:
    """The dataset that a path lies in, if there is one and its annotations can be read."""
    return _readable(dataset_above(path), options)


def _readable(folder: Path | None, options: Mapping[str, str]) -> OwnFolder | None:
    with suppress(BenchError):
        return OwnFolder(folder, options) if folder else None
    return None


def _open_alone(path: Path, options: Mapping[str, str], own: OwnFolder | None, labelled: int = 0) -> Built:
    """The recording at `path`. If its dataset, `own`, does not list it, graphs may run on to `labelled`."""
    require_existing(path, A_RECORDING)
    if is_annotations(path) or (path.is_dir() and named_in(path, ANNOTATIONS)):
        raise BenchError(f"{path} is a whole dataset. Give one of its recordings.")
    folder = path if path.is_dir() else path.parent
    dataset = dataset_above(path)
    if own and (name := own.name_of(path)):
        built = _part_of(own, name, path)
    else:
        settings_only = own and not (own.annotation_files or own.rows)
        if dataset and dataset in path.parents[:DEEPEST] and not settings_only:
            top, files = dataset, SettingsFiles(options)
            files.of_dataset(top)
            settings = files.below(top, folder)
        else:
            is_part = recording_name(path) == path.parent.name
            top = path.parent if is_part else folder
            above = path.parent.parent if is_part else path.parent
            settings = read_settings(options, *dict.fromkeys((above, top, folder)))
        layout = whole_layout([path], settings.ignore_files, camera_files(top))
        if own and "features" in layout:
            settings = own.oriented(settings)
        built = build_recording(recording_name(path), layout, settings, labelled, keep_parsed=True)
    check_track_units([built])
    return built


def _part_of(own: OwnFolder, name: str, path: Path) -> Built:
    """A listed recording, with only the streams that are at `path`."""
    given = layout_of([path], own.parts(name)[1].ignore_files)
    built = own.build(name, given if path.is_file() else {}, keep_parsed=True)
    kept = {{"chain": "graphs", "object_masks": "masks"}.get(part, part) for part in given}
    others: dict[str, Any] = dict.fromkeys(set(STREAM_NAMES) - kept)
    return replace(built, recording=replace(built.recording, **others))
