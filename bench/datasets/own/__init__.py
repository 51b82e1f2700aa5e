"""The own-data format: `annotations.csv` beside a file or folder per recording (docs/own-data.md)."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.recording import Recording
from bench.core.segment import Span
from bench.datasets.card import Card
from bench.datasets.dataset import Dataset
from bench.datasets.own.hands import labelled_hands, require_found
from bench.datasets.own.layout import Finder, Layout, layout_of, recording_name
from bench.datasets.own.protocols import Rows, both_tasks, folds_of, has_overlap, per_recording
from bench.datasets.own.recording import build_recording
from bench.datasets.own.settings import ANNOTATIONS, SETTINGS, annotation_settings, read_settings
from bench.datasets.problems import Problems
from bench.io.annotations.checks import check_distinct, in_frames, read_checked, within_recording
from bench.io.annotations.timing import Clock, few_frames
from bench.io.files import entries


def open_recording(path: Path | str, options: Mapping[str, str] | None = None) -> Recording:
    """Open one recording in the own-data format, without labels.

    Parameters
    ----------
    path : A video, a folder of images, a recording's folder, GraphML.xml, SEC.dat, boxes.csv or a `.npy`.
    options : Settings as text, such as `{"fps": "25"}`. They override the recording's and dataset's files.
    """
    path = Path(os.path.normpath(Path(path).expanduser().absolute()))
    if not path.exists():
        raise BenchError(f"{path} does not exist. Give a video, a recording's folder or one of its files.")
    if path.name.lower() == ANNOTATIONS or (path.is_dir() and annotations_in(path)):
        raise BenchError(f"{path} is a whole dataset. Give one of its recordings.")
    own = path if path.is_dir() else path.parent
    dataset = next((folder for folder in path.parents[:3] if (folder / ANNOTATIONS).is_file()), None)
    layout = _with_camera(layout_of([path]), dataset or own)
    settings = read_settings(options or {}, dataset, own)
    recording = build_recording(recording_name(path), layout, settings, keep_parsed=True)[0]
    require_found(read_settings(options or {}).hands, [recording])
    return recording


def annotated_spans(table: Path, recording: Recording, options: Mapping[str, str]) -> list[Span]:
    """The spans that a table gives for one recording, read and checked like a dataset's annotations."""
    settings = annotation_settings(table, options)
    rows = read_checked(table, settings)
    if recording.id not in rows:
        raise BenchError(f"{table} has no row for the recording {recording.id!r}.")
    counted = in_frames(rows[recording.id], settings, Clock(recording.n_frames, recording.fps))
    return [
        s.span
        for s in within_recording(
            counted, recording.n_frames, few_frames(recording.n_frames) if settings.align == "trim" else 0
        )
    ]


def annotations_in(folder: Path) -> Path | None:
    """The folder's annotation file, whatever the case of its name."""
    return next((path for path in entries(folder, {".csv"}) if path.name.lower() == ANNOTATIONS), None)


def load(card: Card, folder: Path, options: Mapping[str, str]) -> Dataset:
    """Open a folder in the own-data format, reading no pixels beyond each video's first frame."""
    if (path := annotations_in(folder)) is None:
        remedy = card.obtain.strip() or "It needs the columns recording and label (docs/own-data.md)."
        raise BenchError(f"{folder} has no {ANNOTATIONS}. {remedy}")
    settings, problems = read_settings(options, folder), Problems()
    if not (rows := read_checked(path, settings, problems.add)):
        problems.raise_any()
    subjects = per_recording(rows, "subject", problems)
    labels = {row.segment.label for found in rows.values() for row in found if row.segment}
    check_distinct(labels | {settings.background}, "labels", path, problems.add)
    check_distinct(subjects.values(), "subjects", path, problems.add)
    folds, description = folds_of(rows, subjects, settings, problems)

    recordings, truth, object_names = {}, {}, {}
    for name, paths in _locate(folder, rows, problems).items():
        with problems.noting():
            own = next(filter(Path.is_dir, paths), None)
            local = read_settings(options, folder, own) if own and (own / SETTINGS).is_file() else settings
            counted = in_frames(rows[name], local, None, problems.add)
            stops = [row.segment.stop for row in counted if row.segment and not row.whole]
            layout = _with_camera(layout_of(paths), folder)
            recording, names = build_recording(name, layout, local, max(stops, default=0))
            recordings[name] = replace(recording, subject=subjects.get(name))
            segments = within_recording(
                counted,
                recording.n_frames,
                few_frames(recording.n_frames) if local.align == "trim" else 0,
                problems.add,
            )
            truth[name] = tuple(sorted(segments, key=lambda s: (s.span, s.label, s.hand or "")))
            if names:
                object_names[name] = names
    problems.raise_any(Dataset(card.name, recordings, truth, {}))
    trimmed = all([s.span for s in truth[name]] == [(0, r.n_frames)] for name, r in recordings.items())
    require_found(settings.hands, recordings.values())
    hands = labelled_hands(truth, {name for r in recordings.values() for name in r.hand_names})
    protocols = both_tasks(folds, description, has_overlap(truth), settings, trimmed, hands)
    return Dataset(
        card.name,
        recordings,
        truth,
        protocols,
        object_names=object_names,
        options=dict(options),
        may_repeat=settings.may_repeat,
    )


def _with_camera(layout: Layout, folder: Path) -> Layout:
    """One `intrinsics.txt` beside the annotations serves every recording that has none."""
    shared = folder / "intrinsics.txt"
    return {"intrinsics": shared} | layout if shared.is_file() else layout


def _locate(folder: Path, rows: Rows, problems: Problems) -> dict[str, list[Path]]:
    finder = Finder(folder)
    located: dict[str, list[Path]] = {}
    owners: dict[Path, str] = {}
    for name in sorted(rows):
        try:
            located[name] = finder.find(name)
        except BenchError as error:
            problems.add(f"{rows[name][0].row.where}: {error}")
        for path in located.get(name, ()):
            if (other := owners.setdefault(path.resolve(), name)) != name:
                problems.add(f"{rows[name][0].row.where}: {name} and {other} are both {path}. Use one name.")
    return located
