"""Reading truth or predictions that were made elsewhere: a table, or MS-TCN's file per recording."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.datasets.problems import Problems
from bench.io.annotations.checks import in_frames, read_checked
from bench.io.annotations.frame_labels import read_frame_labels
from bench.io.annotations.segments import TableFormat
from bench.io.annotations.spelling import tidied
from bench.io.files import entries, read_text, walk
from bench.protocols.protocol import some_of

_HELD_IN = {"truth": ("annotations.csv", "truth.csv", "groundtruth"), "predicted": ("predictions.csv",)}
_STATE_IT = "Say where that is so: --stop-inclusive truth, predicted, both or neither."
_NOT_LABELS = {"mapping", "readme", "license", "licence"}


@dataclass(frozen=True)
class LabelFiles:
    """The segments in `path`, by recording.

    whole      the recordings whose rows gave no frames; their segments span one frame, as a stand-in
    per_frame  whether there was a label for each frame, so that the segments end with their recording
    """

    path: Path
    segments: Mapping[str, list[Segment]]
    whole: frozenset[str] = frozenset()
    per_frame: bool = False

    def named_like(self, names: Collection[str], owner: object) -> "LabelFiles":
        """With each recording under `owner`'s name for it, which may differ by a suffix or `rgb-`."""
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
        if strange := old.keys() - set(names):
            raise BenchError(
                f"{self.path} has recordings that {owner} has not: {some_of(strange)}. "
                f"Name them as it does ({some_of(names, 2)}), or remove them."
            )
        segments = {new[name]: found for name, found in self.segments.items()}
        return replace(self, segments=segments, whole=frozenset(new[name] for name in self.whole))


def read_label_files(
    path: Path, side: Literal["truth", "predicted"], stop_inclusive: bool | None, first_frame: int = 0
) -> LabelFiles:
    """Read a table in the own format, a file with a label per frame, or a folder that holds either.

    With `stop_inclusive` unstated, a table whose stops look like last frames is refused.
    """
    if not path.exists():
        raise BenchError(f"{path} does not exist. Give a table of segments, or a folder of label files.")
    if not path.is_dir():
        if _is_table(path):
            return _read_table(path, stop_inclusive, first_frame)
        return _read_frame_files(path, [path])
    inside = {entry.name.lower(): entry for entry in entries(path)}
    for name in _HELD_IN[side]:
        if name in inside:
            return read_label_files(inside[name], side, stop_inclusive, first_frame)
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


def _read_table(path: Path, stop_inclusive: bool | None, first_frame: int) -> LabelFiles:
    problems = Problems()
    stated = TableFormat(first_frame=first_frame, stop_inclusive=stop_inclusive)
    rows = read_checked(path, stated, problems.add, _STATE_IT, with_folds=False)
    segments = {
        name: [row.segment for row in in_frames(found, stated, None, problems.add) if row.segment]
        for name, found in rows.items()
    }
    problems.raise_any()
    return LabelFiles(
        path, segments, frozenset(name for name in rows if any(row.whole for row in rows[name]))
    )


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
    problems.raise_any()
    return LabelFiles(path, segments, per_frame=True)
