"""Reading truth or predictions: files of annotations, MS-TCN's file per recording, or a run's folder."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from bench.core.errors import BenchError
from bench.core.garbage import without_garbage_collection
from bench.core.segment import Segment
from bench.datasets.own.settings import tables_in
from bench.datasets.problems import Problems
from bench.io.annotations.checks import in_frames, read_checked
from bench.io.annotations.formats import SUFFIXES, holds_annotations, is_frame_labels
from bench.io.annotations.frame_labels import read_frame_labels
from bench.io.annotations.segments import Annotation
from bench.io.annotations.settings import TableFormat
from bench.io.annotations.spelling import tidied
from bench.io.annotations.timing import Clock
from bench.io.files import LABELS_TO_SCORE, entries, require_existing, walk
from bench.protocols.protocol import some_of
from bench.records.run import RECORD, Run, read_run

Side = Literal["truth", "predicted"]
Clocks = Callable[[str], Clock]
"""A recording's clock by its name. The length is 0 where it is not known."""

_HELD_IN = {"truth": ("annotations.csv", "truth.csv", "groundtruth"), "predicted": ("predictions.csv",)}
_IN_A_RUN = {"truth": "truth.csv", "predicted": "predictions.csv"}
_STATE_IT = "Say where that is so: --stop-inclusive truth, predicted, both or neither."
_WHERE_TO_STATE = {
    "truth": "For truth in a file alone, give each setting as --set data.KEY=VALUE.",
    "predicted": "Predictions take no settings: rename their columns, and give their unit with --time-unit. "
    "For any other choice, pass them through `bench convert` first.",
}
_NOT_LABELS = {"mapping", "readme", "license", "licence"}


@dataclass(frozen=True)
class LabelFiles:
    """The segments in `path`, by recording.

    whole      the recordings whose rows gave no frames; their segments span one frame, as a stand-in
    n_frames   the lengths that `path` gives
    per_frame  whether there was a label for each frame
    timed      whether the files gave the unit of their times themselves
    unnamed    whether `path` is a file for one recording, which it does not name
    run        the run that `path` is, and `folds` the fold of each recording in it
    """

    path: Path
    segments: Mapping[str, Sequence[Segment]]
    whole: frozenset[str] = frozenset()
    n_frames: Mapping[str, int] = field(default_factory=dict)
    per_frame: bool = False
    timed: bool = False
    unnamed: bool = False
    run: Run | None = None
    folds: Mapping[str, str] = field(default_factory=dict)

    def under(self, old_names: Mapping[str, str]) -> "LabelFiles":
        """With only these recordings, each under its key in `old_names`."""
        pairs = old_names.items()
        return replace(
            self,
            segments={new: self.segments[old] for new, old in pairs},
            whole=frozenset(new for new, old in pairs if old in self.whole),
            n_frames={new: self.n_frames[old] for new, old in pairs if old in self.n_frames},
            folds={new: self.folds[old] for new, old in pairs if old in self.folds},
        )

    def named_like(self, names: Collection[str], owner: object) -> "LabelFiles":
        """With each recording under `owner`'s name for it."""
        old, name_for = dict[str, str](), name_finder(names)
        for name in self.segments:
            if (other := old.setdefault(name_for(name), name)) != name:
                raise BenchError(f"{self.path}: {other} and {name} are both {name_for(name)}. Use one name.")
        if strange := old.keys() - set(names):
            raise BenchError(
                f"{self.path} has recordings that {owner} has not: {some_of(strange)}. "
                f"Name them as it does ({some_of(names, 2)}), or remove them."
            )
        return self.under(old)

    def repeated_like(self, run: Run | None) -> "LabelFiles":
        """With a recording that several folds of `run` test under each of its keys there."""
        tested = run.recordings.items() if run else ()
        repeated = {key: item.id for key, item in tested if key != item.id and item.id in self.segments}
        return self.under({name: name for name in self.segments if name not in repeated.values()} | repeated)


def name_finder(names: Collection[str]) -> Callable[[str], str]:
    """From a name to the one of `names` that differs only by a suffix, `rgb-` or a folder, or itself."""

    def stem(name: str) -> str:
        return re.sub(r"^rgb-|\.(txt|avi|mp4|mov|mkv|npy)$", "", name, flags=re.IGNORECASE)

    by_stem: dict[str, list[str]] = {}
    for name in names:
        by_stem.setdefault(stem(name), []).append(name)
    in_folders: dict[str, list[str]] = {}
    for name in names:
        in_folders.setdefault(stem(name.rpartition("/")[2]), []).append(name)
    by_stem = in_folders | by_stem
    return lambda name: alike[0] if len(alike := by_stem.get(stem(name), [])) == 1 else name


@without_garbage_collection()
def read_label_files(
    path: Path, side: Side, stated: TableFormat, clocks: Clocks, names: Collection[str] = ()
) -> LabelFiles:
    """Read a run, a file of annotations, a file with a label per frame, or a folder of either.

    Tables are put on the recordings' `clocks`. Labels per frame are counted as they are. `names` are
    those of the true recordings, which tell whose a file is if its name and its content differ.
    """
    require_existing(path, LABELS_TO_SCORE)
    if not path.is_dir():
        if path.name in (RECORD, _IN_A_RUN[side]) and (path.parent / RECORD).is_file():
            return _read_run(path.parent, side)
        if not is_frame_labels(path, stated):
            return _read_tables(path, [path], side, stated, clocks, names)
        return _read_frames(path, [path])
    inside = {entry.name.lower(): entry for entry in entries(path)}
    for name in _HELD_IN[side]:
        if name in inside:
            return read_label_files(inside[name], side, stated, clocks, names)
    if side == "truth" and len(tables := tables_in(path)) == 1:
        return _read_tables(path, tables, side, stated, clocks, names)
    found = walk(path, leaves=["groundTruth"])  # which never holds predictions
    files = [file for file in found if file.is_file() and file.stem.lower() not in _NOT_LABELS]
    labels = [file for file in files if not re.fullmatch(r"\.(?!txt)[a-z]\w*", file.suffix.lower())]
    if labels and is_frame_labels(labels[0], stated):
        return _read_frames(path, labels)
    tables = [file for file in files if file.suffix.lower() in SUFFIXES]
    tables = [
        file
        for file in tables
        if file in labels
        or (file.parent == path and file.suffix.lower() == ".csv")
        or holds_annotations(file, stated)
    ]
    if inside.keys().isdisjoint(_HELD_IN["truth"]) and tables:
        return _read_tables(path, tables, side, stated, clocks, names)
    raise BenchError(f"{path} holds no label files. Give NAME.txt or NAME for each recording, or a table.")


def _read_run(folder: Path, side: Side) -> LabelFiles:
    run = read_run(folder)
    return LabelFiles(
        folder,
        run.truth() if side == "truth" else run.predictions(),
        n_frames={key: item.n_frames for key, item in run.recordings.items()},
        run=run,
        folds={key: item.fold for key, item in run.recordings.items()},
    )


def _read_tables(
    path: Path,
    files: Collection[Path],
    side: Side,
    stated: TableFormat,
    clocks: Clocks,
    names: Collection[str],
) -> LabelFiles:
    problems, segments, name_for = Problems(), {}, name_finder(names)
    seen: dict[str, Path] = {}
    found: dict[str, list[Annotation]] = {}
    for file in files:
        with problems.noting():
            read = read_checked(
                file, stated, problems.add, _STATE_IT, side == "truth", lambda name: name_for(name) in names
            )
            for name, rows in read.items():
                # Files in folders, as in `cut/clip1.srt`, are called by their path where the truth's are.
                in_folder = (file.parent.relative_to(path) / name).as_posix() if path.is_dir() else name
                name = in_folder if in_folder in names else name
                _note_file(seen, name, file, problems)
                found[name] = rows
    unnamed = path.is_file() and len(found) == 1 and not found[min(found)][0].named
    for name, rows in found.items():
        clock = clocks(min(names) if unnamed and len(names) == 1 else name)
        segments[name] = [row.segment for row in in_frames(rows, stated, clock, problems.add) if row.segment]
    try:
        problems.raise_any()
    except BenchError as error:
        if re.search(
            r"time_unit|columns\.|(tier|sheet|points) = ", str(error)
        ):  # That advice is for a dataset.
            raise BenchError(f"{error}\n{_WHERE_TO_STATE[side]}") from None
        raise
    whole = frozenset(name for name, rows in found.items() if any(row.whole for row in rows))
    timed = all(rows[0].unit for rows in found.values())
    return LabelFiles(path, segments, whole, timed=timed, unnamed=unnamed)


def _read_frames(path: Path, files: Collection[Path]) -> LabelFiles:
    problems, segments = Problems(), {}
    seen: dict[str, Path] = {}
    for file in files:
        name = tidied(re.sub(r"(?i)\.txt$", "", file.name))
        _note_file(seen, name, file, problems)
        with problems.noting():
            segments[name] = read_frame_labels(file)
    problems.raise_any()
    n_frames = {name: found[-1].stop for name, found in segments.items()}
    return LabelFiles(path, segments, n_frames=n_frames, per_frame=True)


def _note_file(seen: dict[str, Path], name: str, file: Path, problems: Problems) -> None:
    if seen.setdefault(name, file) != file:
        problems.add(f"{seen[name]} and {file} are both for {name}. Give a folder that holds one of them.")
