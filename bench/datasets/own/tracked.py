"""A tracker's output as a stream: boxes or graphs, which give frame numbers instead of an item per frame."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.scene import BoxTracks, SceneGraph
from bench.datasets.own.frames import Frames
from bench.datasets.own.settings import OwnSettings
from bench.datasets.sensors.tracks import SAFE_GAP_S
from bench.io.annotations.timing import Clock, Extent, units_per_second
from bench.io.limits import MAX_FRAME
from bench.io.reads import Stamp, stamp
from bench.io.tracks import cvat, graphml, mot, secdat, yolo
from bench.io.tracks.box_rows import BoxReading
from bench.io.tracks.boxes import read_boxes
from bench.io.tracks.kinds import box_kind

TRACKED_PARTS = ("boxes", "graphs", "chain")


@dataclass(frozen=True)
class Tracked:
    """One file's content, counted from frame 0. Graphs that are not `timed` are numbered by their order.

    Parameters
    ----------
    first_frame : The number that the file gives to frame 0.
    length : The frames that were labelled, with or without objects, if the file says.
    class_list : Another file, from which the names come.
    notes : What the file holds beside its content.
    per_second : How many of the content's frames make a second, if they are finer than the file's unit.
    """

    content: BoxTracks | list[SceneGraph]
    names: Mapping[int, str]
    timed: bool = True
    first_frame: int = 0
    length: int = 0
    class_list: Path | None = None
    notes: tuple[str, ...] = ()
    per_second: int | None = None

    @property
    def end(self) -> int:
        """The frame after the last one that is mentioned."""
        return 1 + (self.content[-1].frame if isinstance(self.content, list) else int(self.content.frame[-1]))

    @property
    def mostly_changes(self) -> bool:
        """Whether most graphs differ from the one before, as key frames do and a video's frames do not."""
        graphs = self.content if isinstance(self.content, list) else []
        return sum((a.nodes, a.edges) != (b.nodes, b.edges) for a, b in pairwise(graphs)) > len(graphs) / 2

    def spellings(self) -> list[tuple[int, str]]:
        """Each track with its id as the file writes it, and again with its name if it has one."""
        if isinstance(self.content, BoxTracks):
            tracks, words = set(np.unique(self.content.track).tolist()), self.content.words
        else:
            tracks, words = {node for graph in self.content for node in graph.nodes}, {}
        return [(track, words.get(track, str(track))) for track in sorted(tracks)] + list(self.names.items())

    def extent(self, name: str, clock: Clock) -> Extent:
        """How far into the recording the file reaches."""
        if isinstance(self.content, list):
            return Extent(name, clock, self.end, len(self.content), gapless=False)
        n_seen = len(np.unique(self.content.frame))
        end = max(self.end, min(self.length, clock.n_frames))
        return Extent(name, clock, end, n_seen, gapless=n_seen >= end - 1)

    def cut(self, n_frames: int) -> BoxTracks | Iterator[SceneGraph]:
        """A copy of the content for a recording of this length. Graphs without times are spread evenly."""
        if isinstance(self.content, BoxTracks):
            boxes = self.content
            kept = slice(np.searchsorted(boxes.frame, n_frames))
            return deepcopy(_rows(boxes, kept, boxes.frame[kept]))
        graphs = self.content
        if self.timed:
            return (_copy_at(graph, graph.frame) for graph in graphs if graph.frame < n_frames)
        return (_copy_at(graph, graph.frame * n_frames // len(graphs)) for graph in graphs)


def _copy_at(graph: SceneGraph, frame: int) -> SceneGraph:
    return SceneGraph(frame, graph.nodes, graph.edges, dict(graph.positions), graph.overlapping)


class TrackedReader:
    """Reads the stream. What was `parsed` already serves in this process, until one of `sources` changes."""

    def __init__(
        self,
        parse: Callable[[], Tracked],
        n_frames: int,
        sources: Sequence[Path] = (),
        parsed: Tracked | None = None,
    ) -> None:
        self._parse, self._n_frames, self._sources, self._parsed = parse, n_frames, sources, parsed
        self._parsed_at = self._stamps() if parsed else []

    def __call__(self) -> Any:
        kept = self._parsed if self._parsed and self._stamps() == self._parsed_at else None
        return (kept or self._parse()).cut(self._n_frames)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker is sent every recording with each fold, and most often reads none of them."""
        return TrackedReader, (self._parse, self._n_frames)

    def _stamps(self) -> list[Stamp]:
        return [stamp(str(source)) for source in self._sources]


def parse_tracked(part: str, path: Path, settings: OwnSettings, frames: Frames) -> Tracked:
    """Read the file that holds one of `TRACKED_PARTS`, and put its times on the recording's clock."""
    if settings.track_time_unit in ("seconds", "milliseconds"):
        settings = replace(settings, first_frame=0)
    clock = frames.clock
    parsed = _boxes(path, settings, frames) if part == "boxes" else _graphs(part, path, settings)
    if not (parsed.timed and (per_second := units_per_second(settings.track_time_unit))):
        return parsed
    if clock.fps is None:
        raise BenchError(
            f"{path} is in {settings.track_time_unit}, but nothing gives the frame rate. Set fps."
        )
    if isinstance(parsed.content, BoxTracks):
        per_second = parsed.per_second or per_second
        return replace(parsed, content=_held_boxes(parsed.content, per_second, clock, path), length=0)
    starts = clock.frames_at([graph.frame / per_second for graph in parsed.content]).tolist()
    by_frame = dict(zip(starts, parsed.content, strict=True))
    return replace(parsed, content=[replace(graph, frame=frame) for frame, graph in by_frame.items()])


def _held_boxes(boxes: BoxTracks, per_second: float, clock: Clock, path: Path) -> BoxTracks:
    """Each frame gets the boxes of the tracker's latest step. A step without rows stays empty."""
    times, first_rows, n_rows = np.unique(boxes.frame, return_index=True, return_counts=True)
    steps = np.diff(times)
    usual = np.median(steps) if len(steps) else 1
    ends = times + np.r_[np.where(steps > 1.5 * usual, usual, steps), usual]
    starts, stops = clock.frames_at(times / per_second), clock.frames_at(ends / per_second)
    if usual / per_second > SAFE_GAP_S:  # Key frames are too far apart to be held.
        stops = np.minimum(stops, starts + 1)
    if clock.n_frames > starts[-1]:
        stops = np.minimum(stops, clock.n_frames)
    if not starts[0] < stops[-1] <= min(MAX_FRAME, 2 * clock.n_frames or MAX_FRAME):
        raise BenchError(f"{path} would end at frame {stops[-1]}. Correct track_time_unit or fps.")
    frames = _ranges(starts, stops - starts)
    shown = np.repeat(np.arange(len(times)), stops - starts)
    return _rows(boxes, _ranges(first_rows[shown], n_rows[shown]), np.repeat(frames, n_rows[shown]))


def _ranges(starts: NDArray[np.int64], lengths: NDArray[np.int64]) -> NDArray[np.int64]:
    """The ranges with these starts and lengths, joined."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())


def _rows(boxes: BoxTracks, rows: slice | NDArray[np.int64], frame: NDArray[np.int64]) -> BoxTracks:
    return replace(boxes, frame=frame, track=boxes.track[rows], low=boxes.low[rows], high=boxes.high[rows])


def _boxes(path: Path, settings: OwnSettings, frames: Frames) -> Tracked:
    """A table counts frames as the annotations do. The other formats each have their own way."""
    first_frame = settings.track_first_frame
    reading = BoxReading(
        first_frame, settings.box_format, settings.box_unit_m, settings.box_scale, frames.size
    )
    match box_kind(path):
        case "CVAT's XML":
            file = cvat.read_cvat(path, reading, frames.clock.n_frames)
            notes = tuple(
                f"{path}: tracks of {shape} give no boxes, and are not read." for shape in file.unread
            )
            parsed = Tracked(file.boxes, file.boxes.names, length=file.end, notes=notes)
        case "YOLO's labels":
            boxes = yolo.read_yolo(path, reading, frames.pictures)
            parsed = Tracked(boxes, boxes.names, first_frame=1, class_list=yolo.classes_of(path))
        case "MOTChallenge text":
            boxes = mot.read_mot(path, reading)
            parsed = Tracked(boxes, boxes.names, first_frame=1, class_list=mot.labels_of(path))
        case _:
            in_seconds = settings.track_time_unit == "seconds"
            boxes = read_boxes(path, replace(reading, first_frame=_first_frame(settings)), in_seconds)
            per_second = 1000 if in_seconds else None
            parsed = Tracked(boxes, boxes.names, first_frame=settings.first_frame, per_second=per_second)
    return parsed if first_frame is None else replace(parsed, first_frame=first_frame)


def _first_frame(settings: OwnSettings) -> int:
    return settings.first_frame if settings.track_first_frame is None else settings.track_first_frame


def _graphs(part: str, path: Path, settings: OwnSettings) -> Tracked:
    file = graphml.read_file(path) if part == "graphs" else secdat.read_file(path)
    graphs, first_frame = file.graphs, _first_frame(settings)
    if file.timed and first_frame:
        if graphs[0].frame < first_frame:
            raise BenchError(
                f"{path} has key frame {graphs[0].frame}, before first_frame. Correct one of the two."
            )
        graphs = [replace(graph, frame=graph.frame - first_frame) for graph in graphs]
    return Tracked(graphs, file.names, file.timed, first_frame)
