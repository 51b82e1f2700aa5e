"""ManiAc: a folder `<Class>_<NN>` per demo, anywhere below the dataset's folder."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.recording import Recording, Stream
from bench.core.scene import SceneGraph
from bench.core.segment import IDLE, UNKNOWN, Segment
from bench.datasets import own
from bench.datasets.card import Card
from bench.datasets.dataset import Dataset
from bench.datasets.loaders.native import one_path_each
from bench.datasets.own.layout import parts_in
from bench.datasets.own.recording import build_recording
from bench.datasets.own.settings import ANNOTATIONS, OwnSettings, read_settings
from bench.datasets.problems import Problems
from bench.io.files import walk
from bench.io.tracks import graphml
from bench.protocols.protocol import Fold, Protocol

_MERGED = {"Cutting": "Cutting/Chopping", "Chopping": "Cutting/Chopping"}
_PAPERS_WORDS = {"putting": "Put_on_Top", "taking": "Take_Down", "uncovering": "Uncover"}
_N_DEMOS, _N_TRAINING_DEMOS, _N_CHAINED = 15, 10, 20
_PIXEL_FOLDERS = ("rgb", "depth", "masks", "clouds")
_Demo = tuple[Recording, Segment, dict[int, str]]


def load(card: Card, folder: Path, options: Mapping[str, str]) -> Dataset:
    """Open the demos that are present, and the long sequences if an `annotations.csv` lists them.

    `options` are those of the own-data format, which the long sequences and any pixels are in.
    """
    settings = read_settings(options, folder)
    problems = Problems()
    paths = list(walk(folder, _PIXEL_FOLDERS))
    recordings, truth, object_names = {}, {}, {}
    for name, path in sorted(one_path_each(_find_demos(paths, card), problems).items()):
        with problems.noting():
            recordings[name], segment, object_names[name] = _read_demo(name, path, settings)
            truth[name] = (segment,)
    chained = Dataset(card.name, {}, {}, {})
    with problems.noting():
        chained = _read_chained(paths, card, options) or chained
    for name in sorted(chained.recordings.keys() & recordings.keys()):
        problems.add(f"{name} is both a demo and a long sequence below {folder}. Rename the long sequence.")
    problems.raise_any(Dataset(card.name, recordings, truth, {}))
    if not recordings and not chained.recordings:
        raise card.not_found(folder)
    return Dataset(
        card.name,
        {**recordings, **chained.recordings},
        {**truth, **chained.truth},
        _protocols(card.classes, chained),
        object_names={**object_names, **chained.object_names},
        options=dict(options),
    )


def _find_demos(paths: list[Path], card: Card) -> Iterator[tuple[str, Path]]:
    """Each demo's id and GraphML.xml."""
    labels = {_letters(label): label for label in card.classes}
    for path in paths:
        match = path.name.lower() == "graphml.xml" and re.fullmatch(r"(\D+)(\d{1,2})", path.parent.name)
        if match and (label := labels.get(_letters(match[1]))):
            yield f"{label}_{int(match[2]):02}", path


def _letters(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())


def _read_demo(name: str, path: Path, settings: OwnSettings) -> _Demo:
    """Graphs alone keep the file's frame numbers, and the action runs from the first key frame to the last.

    Beside pixels, the first key frame is frame 0 and the action is the whole recording.
    """
    label = name.rpartition("_")[0]
    file = graphml.read_file(path)
    first, stop = file.graphs[0].frame, file.graphs[-1].frame + 1
    layout = {
        part: found
        for part, found in parts_in(path.parent, settings.ignore_files).items()
        if part not in ("graphs", "chain")
    }
    if not layout.keys() - {"intrinsics", "prompts"}:
        graphs = Stream(partial(_replayed, file.graphs), (path,))
        return Recording(name, stop, fps=30.0, graphs=graphs), Segment(first, stop, label), file.names
    settings = replace(settings, first_frame=first)
    recording = build_recording(name, layout | {"graphs": path}, settings).recording
    return recording, Segment(0, recording.n_frames, label), file.names


def _read_chained(paths: list[Path], card: Card, options: Mapping[str, str]) -> Dataset | None:
    tables = [path for path in paths if path.name.lower() == ANNOTATIONS]
    if len(tables) > 1:
        raise BenchError(f"{tables[0]} and {tables[1]} could both list the long sequences. Keep one of them.")
    return own.load_open_set(card, tables[0].parent, options) if tables else None


def _protocols(classes: tuple[str, ...], chained: Dataset) -> dict[str, Protocol]:
    def demos(numbers: Iterable[int]) -> tuple[str, ...]:
        return tuple(sorted(f"{label}_{number:02}" for number in numbers for label in classes))

    every, training = range(1, _N_DEMOS + 1), range(1, _N_TRAINING_DEMOS + 1)
    paper = Fold("test", demos(training), demos(n for n in every if n not in training))
    dev = tuple(
        Fold(str(fold), demos(n for n in training if n not in pair), demos(pair))
        for fold, pair in enumerate(zip(training[::2], training[1::2], strict=True), 1)
    )
    sequences = tuple(chained.recordings) or tuple(f"Chained_{n:02}" for n in range(1, _N_CHAINED + 1))
    known = {_letters(label): label for label in (*classes, IDLE, UNKNOWN)} | _PAPERS_WORDS
    background = (chained.protocols["segment"].background if chained.protocols else None) or IDLE
    labels = sorted({segment.label for found in chained.truth.values() for segment in found})
    level = {label: IDLE if label == background else known.get(_letters(label), UNKNOWN) for label in labels}
    protocols = (
        Protocol("paper", "classify", (paper,), "Train on demos 01-10, test on 11-15.", merged=_MERGED),
        Protocol("dev", "classify", dev, "Five folds over demos 01-10, two at a time.", merged=_MERGED),
        Protocol(
            "chained",
            "segment",
            (Fold("test", demos(every), sequences),),
            "Train on all demos, segment the long sequences that an annotations.csv below the folder lists.",
            relabel={label: scored for label, scored in level.items() if label != scored},
            merged=_MERGED,
            background=IDLE,
            convention="per-video",
            overlapping=True,
        ),
    )
    return {protocol.name: protocol for protocol in protocols}


def _replayed(graphs: Iterable[SceneGraph]) -> Iterator[SceneGraph]:
    """A function of this module, by which the feature cache finds the code that parsed the graphs."""
    return iter(graphs)
