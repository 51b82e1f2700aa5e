"""Reading truth or predictions that were made elsewhere: a table, or MS-TCN's file per recording."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.datasets.habits import looks_inclusive
from bench.datasets.loaders.mstcn import read_frame_labels
from bench.datasets.problems import Problems
from bench.io.annotations.segments import read_annotations
from bench.io.annotations.spelling import tidied
from bench.io.files import entries, read_text, walk

_HELD_IN = {"truth": ("annotations.csv", "truth.csv", "groundtruth"), "predicted": ("predictions.csv",)}
_NOT_LABELS = {"mapping", "readme", "license", "licence"}


@dataclass(frozen=True)
class LabelFiles:
    """The segments in `path`, by recording.

    whole     the recordings whose rows gave no frames; their segments span one frame, as a stand-in
    n_frames  the recordings' lengths, which only a label per frame states
    """

    path: Path
    segments: Mapping[str, list[Segment]]
    whole: frozenset[str] = frozenset()
    n_frames: Mapping[str, int] = field(default_factory=dict)

    def named_like(self, names: Collection[str]) -> "LabelFiles":
        """With each recording under the one of `names` that differs by no more than a suffix or `rgb-`."""
        by_stem: dict[str, list[str]] = {}
        for name in names:
            by_stem.setdefault(_stem(name), []).append(name)
        new: dict[str, str] = {}
        old: dict[str, str] = {}
        for name in self.segments:
            alike = by_stem.get(_stem(name), [])
            new[name] = alike[0] if len(alike) == 1 else name
            if (other := old.setdefault(new[name], name)) != name:
                raise BenchError(f"{self.path}: {other} and {name} are both {new[name]}. Use one name.")
        return LabelFiles(
            self.path,
            {new[name]: segments for name, segments in self.segments.items()},
            frozenset(new[name] for name in self.whole),
            {new[name]: length for name, length in self.n_frames.items()},
        )


def read_label_files(
    path: Path, side: Literal["truth", "predicted"], stop_inclusive: bool | None = None
) -> LabelFiles:
    """Read a table in the own format, a file with a label per frame, or a folder that holds either.

    With `stop_inclusive` unstated, a table whose stops look like last frames is refused.
    """
    if not path.exists():
        raise BenchError(f"{path} does not exist. Give a table of segments, or a folder of label files.")
    if not path.is_dir():
        return _read_table(path, stop_inclusive) if _is_table(path) else _read_frame_files(path, [path])
    inside = {entry.name.lower(): entry for entry in entries(path)}
    for name in _HELD_IN[side]:
        if name in inside:
            return read_label_files(inside[name], side, stop_inclusive)
    found = walk(path, leaves=["groundTruth"])  # which never holds predictions
    files = [file for file in found if file.is_file() and file.stem.lower() not in _NOT_LABELS]
    if not (files := [file for file in files if not re.fullmatch(r"\.(?!txt)[a-z]\w*", file.suffix.lower())]):
        raise BenchError(
            f"{path} holds no label files. Give NAME.txt or NAME for each recording, or a table."
        )
    return _read_frame_files(path, files)


def _stem(name: str) -> str:
    return re.sub(r"^rgb-|\.(txt|avi|mp4|mov|mkv|npy)$", "", name, flags=re.IGNORECASE)


def _is_table(path: Path) -> bool:
    if path.suffix.lower() in (".csv", ".tsv"):
        return True
    return re.search(r"(?im)^(?=.*\blabel\b)(?=.*[,;\t|]).*\brecording", read_text(path)[:10_000]) is not None


def _read_table(path: Path, stop_inclusive: bool | None) -> LabelFiles:
    problems = Problems()
    segments: dict[str, list[Segment]] = {}
    whole: dict[str, bool] = {}
    for annotation in read_annotations(path, problems.add, bool(stop_inclusive)):
        name, segment, where = annotation.recording, annotation.segment, annotation.row.where
        found = segments.setdefault(name, [])
        if segment is None:
            continue
        if whole.setdefault(name, annotation.whole) != annotation.whole:
            problems.add(f"{where}: some rows of {name} have a start and a stop, and some not. Fill them in.")
        if any(score != score for score in (segment.score, *segment.class_scores.values())):
            problems.add(f"{where}: a score is NaN, which has no rank. Give a number, or leave it blank.")
        found.append(segment)
    problems.raise_any()
    if not segments:
        raise BenchError(f"{path} has no rows. Give one per segment, with its recording and label.")
    if stop_inclusive is None and looks_inclusive((s.span for s in found) for found in segments.values()):
        raise BenchError(
            f"{path}: rows start one frame after the stop before them, as if stop were the last frame rather "
            "than the one after it. Say where that is so: --stop-inclusive truth, predicted, both or neither."
        )
    return LabelFiles(path, segments, frozenset(name for name in whole if whole[name]))


def _read_frame_files(path: Path, files: Collection[Path]) -> LabelFiles:
    problems = Problems()
    segments: dict[str, list[Segment]] = {}
    seen: dict[str, Path] = {}
    for file in files:
        name = tidied(re.sub(r"(?i)\.txt$", "", file.name))
        if seen.setdefault(name, file) != file:
            problems.add(
                f"{seen[name]} and {file} are both for {name}. Give a folder that holds one of them."
            )
        with problems.noting():
            segments[name] = read_frame_labels(file)
            labels = {segment.label for segment in segments[name]}
            rows = {repr(label[:40]) for label in labels if re.search(r'[,;\t"]|^\d+ +\S', label)}
            if 2 * len(rows) >= len(labels):
                raise BenchError(
                    f"{file} has labels such as {min(rows)}. Give one class name for each frame and "
                    "nothing else, or a table with the columns recording, start, stop and label."
                )
    problems.raise_any()
    return LabelFiles(path, segments, n_frames={name: found[-1].stop for name, found in segments.items()})


def shifted(files: LabelFiles, first_frame: int) -> LabelFiles:
    """With frames counted from 0 rather than from `first_frame`."""
    moved = {
        name: [replace(s, start=s.start - first_frame, stop=s.stop - first_frame) for s in segments]
        for name, segments in files.segments.items()
        if name not in files.whole
    }
    return replace(files, segments={**files.segments, **moved})
