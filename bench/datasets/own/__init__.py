"""The own-data format: `annotations.csv` beside a file or folder per recording (docs/own-data.md)."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.recording import Recording
from bench.core.segment import Segment
from bench.datasets.card import Card
from bench.datasets.dataset import Dataset
from bench.datasets.habits import looks_inclusive
from bench.datasets.own.layout import Finder, Layout, layout_of, recording_name
from bench.datasets.own.protocols import Rows, both_tasks, folds_of, has_overlap, per_recording
from bench.datasets.own.recording import build_recording
from bench.datasets.own.settings import OwnSettings
from bench.datasets.problems import Problems
from bench.io.annotations.segments import Annotation, read_annotations
from bench.io.annotations.spelling import near_twins
from bench.io.files import entries

ANNOTATIONS = "annotations.csv"


def open_recording(path: Path | str, options: Mapping[str, str] | None = None) -> Recording:
    """One video, image folder, recording folder, GraphML.xml, SEC.dat, boxes.csv or feature file.

    Settings come from a `dataset.toml` in the recording's folder or its dataset's, then from `options`.
    """
    path = Path(os.path.normpath(Path(path).expanduser().absolute()))
    if not path.exists():
        raise BenchError(f"{path} does not exist. Give a video, a recording's folder or one of its files.")
    if path.name.lower() == ANNOTATIONS or (path.is_dir() and annotations_in(path)):
        raise BenchError(f"{path} is a whole dataset. Give one of its recordings.")
    own = path if path.is_dir() else path.parent
    dataset = next((folder for folder in path.parents[:3] if (folder / ANNOTATIONS).is_file()), None)
    settings = OwnSettings().in_folder(dataset) if dataset else OwnSettings()
    layout = _with_camera(layout_of([path]), dataset or own)
    settings = settings.in_folder(own).with_options(options)
    return build_recording(recording_name(path), layout, settings, keep_parsed=True)[0]


def annotations_in(folder: Path) -> Path | None:
    """The folder's annotation file, whatever the case of its name."""
    return next((path for path in entries(folder, {".csv"}) if path.name.lower() == ANNOTATIONS), None)


def load(card: Card, folder: Path | None, options: Mapping[str, str]) -> Dataset:
    """Open a folder in the own-data format, reading no pixels beyond each video's first frame."""
    assert folder is not None
    if (path := annotations_in(folder)) is None:
        remedy = card.obtain.strip() or "It needs the columns recording and label (docs/own-data.md)."
        raise BenchError(f"{folder} has no {ANNOTATIONS}. {remedy}")
    stated = OwnSettings().updated(card.settings, f"the card of {card.name}").in_folder(folder)
    settings = stated.with_options(options)
    problems = Problems()
    rows: dict[str, list[Annotation]] = defaultdict(list)
    for annotation in read_annotations(path, problems.add, bool(settings.stop_inclusive)):
        rows[annotation.recording].append(annotation)
    if not rows:
        problems.raise_any()
        raise BenchError(f"{path} has no rows. Give one per action, with its recording and label.")
    subjects = per_recording(rows, "subject", problems)
    _check_wording(path, rows, subjects, settings, problems)
    folds, description = folds_of(rows, subjects, settings, problems)

    recordings, truth, object_names = {}, {}, {}
    for name, paths in _locate(folder, rows, problems).items():
        with problems.noting():
            own = next(filter(Path.is_dir, paths), None)
            local = stated.in_folder(own).with_options(options) if own else settings
            layout = _with_camera(layout_of(paths), folder)
            recording, names = _open(name, layout, local, rows[name])
            recordings[name] = replace(recording, subject=subjects.get(name))
            truth[name] = _truth(recording, rows[name], local, problems)
            if names:
                object_names[name] = names
    problems.raise_any(Dataset(card.name, recordings, truth, {}))
    trimmed = all([s.span for s in truth[name]] == [(0, r.n_frames)] for name, r in recordings.items())
    protocols = both_tasks(folds, description, has_overlap(truth), settings, trimmed)
    return Dataset(card.name, recordings, truth, protocols, object_names=object_names, options=dict(options))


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


def _open(
    name: str, layout: Layout, settings: OwnSettings, rows: Sequence[Annotation]
) -> tuple[Recording, dict[int, str]]:
    stops = [row.segment.stop - settings.first_frame for row in rows if row.segment and not row.whole]
    return build_recording(name, layout, settings, max(stops, default=0))


def _truth(
    recording: Recording, rows: Sequence[Annotation], settings: OwnSettings, problems: Problems
) -> tuple[Segment, ...]:
    n_frames = recording.n_frames
    lines: dict[Segment, int] = {}
    for annotation in rows:
        if (segment := annotation.covering(n_frames)) is None:
            continue
        where, shift = annotation.row.where, 0 if annotation.whole else settings.first_frame
        segment = replace(segment, start=segment.start - shift, stop=segment.stop - shift)
        if annotation.whole and len(rows) > 1 and not all(row.whole for row in rows):
            problems.add(f"{where}: start and stop are blank, but not in the other rows. Fill them in.")
        elif segment.start < 0:
            problems.add(f"{where}: start lies before first_frame, which is {shift}. Correct one of the two.")
        elif segment.stop > n_frames and settings.align == "exact":
            problems.add(
                f"{where}: the row needs {segment.stop} frames, but {recording.id} has {n_frames}. "
                'Correct it, or set first_frame or align = "trim" in dataset.toml.'
            )
        elif segment.start < n_frames:
            segment = replace(segment, stop=min(segment.stop, n_frames))
            if lines.setdefault(segment, annotation.row.line) != annotation.row.line:
                problems.add(f"{where} repeats line {lines[segment]}. Remove one of them.")
    return tuple(sorted(lines, key=lambda segment: (segment.span, segment.label, segment.hand or "")))


def _check_wording(
    path: Path, rows: Rows, subjects: Mapping[str, str], settings: OwnSettings, problems: Problems
) -> None:
    """Name the habits that would otherwise give a wrong score without a word."""
    labels = {row.segment.label for found in rows.values() for row in found if row.segment}
    for column, values in (("label", labels | {settings.background or ""}), ("subject", subjects.values())):
        for first, second in near_twins(values):
            problems.add(
                f"{path}: the {column}s {first!r} and {second!r} are nearly the same. "
                "Spell them alike if they are one, and further apart if not."
            )
    spans = ([row.segment.span for row in found if row.segment] for found in rows.values())
    if settings.stop_inclusive is None and looks_inclusive(spans):
        problems.add(
            f"{path}: rows start one frame after the stop before them, as if stop were the last frame rather "
            "than the one after it. Set stop_inclusive = true in dataset.toml if so, and false if not."
        )
