"""Actions for Cooking Eggs: a folder of images and a labels.txt for each video."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.recording import Recording
from bench.core.segment import Segment
from bench.core.settings import NonNegative
from bench.datasets.card import Card
from bench.datasets.dataset import Dataset
from bench.datasets.loaders.native import (
    Depths,
    DownloadSettings,
    assembled,
    colour_stream,
    depth_stream,
    one_path_each,
    spaced_rows,
)
from bench.datasets.problems import Problems
from bench.datasets.settings import updated
from bench.io.annotations.frame_labels import segments_of
from bench.io.files import entries, walk
from bench.io.media import depth_in_metres, frame_files, probe
from bench.io.media.images import MATRIX_SUFFIXES, read_matrix
from bench.protocols.folds import fixed_folds
from bench.protocols.protocol import Protocol

NULL = "null"
MENUS = ("boild-egg", "ham-egg", "kinshi-egg", "omelette", "scramble-egg")
SUBJECTS = {
    **{f"{menu}-{subject}": subject for menu in MENUS for subject in "12345"},
    **{f"test_data_{subject}_0{number}": subject for subject in ("10", "11") for number in range(1, 6)},
}


@dataclass(frozen=True)
class AceSettings(DownloadSettings):
    depth_unit_m: NonNegative = 0.0
    depth_registered: bool = True


def load(card: Card, folder: Path, options: Mapping[str, str]) -> Dataset:
    """The 35 videos, with ids such as `ham-egg-1` and `test_data_10_01`."""
    settings, problems = updated(AceSettings(), options), Problems()
    if not (folders := one_path_each(_find(folder), problems)):
        raise card.not_found(folder)
    takes = []
    for name, path in sorted(folders.items()):
        with problems.noting():
            takes.append(_read_take(name, path, card, settings))
    problems.raise_any()
    description = "9 classes with null; 25 videos train and 10 test"
    protocol = Protocol("paper", "segment", fixed_folds("ace", SUBJECTS), description, background=NULL)
    return assembled(card, settings, takes, [protocol])


def _find(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in walk(folder, leaves=("image_jpg", "depth", "depth_8bit")):
        names = [path.name]
        if cook := re.fullmatch(r"data(\d+)", path.parent.name):
            names += [f"{path.name}-{cook[1]}", path.name.replace("test_data_", f"test_data_{cook[1]}_")]
        if (name := next(filter(SUBJECTS.__contains__, names), None)) and path.is_dir():
            yield name, path


def _read_take(name: str, folder: Path, card: Card, settings: AceSettings) -> tuple[Recording, list[Segment]]:
    frames, labels = _read_labels(folder / "labels.txt", card)
    recording = Recording(name, len(frames), fps=30.0, subject=SUBJECTS[name])
    colour = None
    if (images := folder / "image_jpg").is_dir():
        skipped = _position(frame_files(images), frames)
        colour = probe(images)
        recording = replace(recording, colour=colour_stream(images, skipped, skipped + len(frames)))
    depths = [path for path in entries(folder) if path.name.lower().startswith("depth") and path.is_dir()]
    if depths and settings.depth_registered:
        source = min(depths, key=lambda path: "8bit" in path.name)
        files = frame_files(source, MATRIX_SUFFIXES)
        files = files[_position(files, frames) :][: len(frames)]
        read = partial(_read_depth, files, settings.depth_unit_m)
        depth = depth_stream(read, (source,), f"{frames.start}:{frames.stop}", settings.depth_unit_m, colour)
        recording = replace(recording, depth=depth)
    return recording, segments_of(labels)


def _read_labels(path: Path, card: Card) -> tuple[range, list[str]]:
    """The numbers of the labelled images, and the label of each."""
    names = {str(code): name for code, name in enumerate(card.classes, 1) if name != NULL} | {"-1000": NULL}
    first, labels = 0, list[str]()
    for row in spaced_rows(path, ("frame", "code")):
        frame, code = row.frame("frame"), row.text("code")
        first = first if labels else frame
        if frame != first + len(labels):
            raise BenchError(
                f"{row.where}: frame {frame} follows {first + len(labels) - 1}. Label each in turn."
            )
        if code not in names:
            raise BenchError(f"{row.where}: {code!r} is no action code. Use 1 to 8, or -1000 for none.")
        labels.append(names[code])
    if not labels:
        raise BenchError(f"{path} is empty. It needs a frame and a code on each line.")
    return range(first, first + len(labels)), labels


def _position(files: list[Path], frames: range) -> int:
    """Where the labelled frames begin among `files`, which must hold each of them in turn."""
    numbers = [int(match[0]) if (match := re.search(r"\d+$", file.stem)) else -1 for file in files]
    position = numbers.index(frames.start) if frames.start in numbers else len(numbers)
    if numbers[position : position + len(frames)] != list(frames):
        absent = min(set(frames) - set(numbers), default=None)
        fault = "two images of one number" if absent is None else f"no image number {absent}"
        raise BenchError(
            f"{files[0].parent} has {fault}, but labels.txt has frames {frames.start} to {frames.stop - 1}. "
            "Copy the folder again."
        )
    return position


def _read_depth(files: list[Path], unit_m: float) -> Depths:
    for file in files:
        stored = read_matrix(file)
        if stored.dtype.itemsize == 1 and not unit_m:
            raise BenchError(
                f"{file.parent.name} has 8-bit depth, whose unit is unknown. Give the metres per step with "
                "--set data.depth_unit_m=UNIT, or work without depth: --set data.depth_registered=false."
            )
        yield depth_in_metres(stored, unit_m or None, str(file))
