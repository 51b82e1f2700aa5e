"""A tracker's output as a stream: boxes or graphs, which give frame numbers instead of an item per frame."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from bench.core.errors import BenchError
from bench.core.scene import BoxTracks, SceneGraph
from bench.datasets.own.settings import OwnSettings
from bench.io.tracks import graphml, secdat
from bench.io.tracks.boxes import read_boxes

TRACKED_PARTS = ("boxes", "graphs", "chain")


@dataclass(frozen=True)
class Tracked:
    """One file's content, counted from frame 0. Graphs that are not `timed` are numbered by their order."""

    content: BoxTracks | list[SceneGraph]
    names: Mapping[int, str]
    timed: bool = True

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

    def cut(self, n_frames: int) -> BoxTracks | Iterator[SceneGraph]:
        """The content for a recording of this length, over which graphs without times are spread evenly."""
        if isinstance(self.content, BoxTracks):
            boxes = self.content
            kept = slice(np.searchsorted(boxes.frame, n_frames))
            return replace(
                boxes,
                frame=boxes.frame[kept],
                track=boxes.track[kept],
                low=boxes.low[kept],
                high=boxes.high[kept],
            )
        graphs = self.content
        if self.timed:
            return (graph for graph in graphs if graph.frame < n_frames)
        return (replace(graph, frame=graph.frame * n_frames // len(graphs)) for graph in graphs)


def parse_tracked(part: str, path: Path, settings: OwnSettings) -> Tracked:
    """Read the file that holds one of `TRACKED_PARTS`."""
    if part == "boxes":
        boxes = read_boxes(path, settings.box_unit_m, settings.first_frame)
        return Tracked(boxes, boxes.names)
    file = graphml.read_file(path) if part == "graphs" else secdat.read_file(path)
    graphs, first_frame = file.graphs, settings.first_frame
    if file.timed and first_frame:
        if graphs[0].frame < first_frame:
            raise BenchError(
                f"{path} has key frame {graphs[0].frame}, before first_frame. Correct one of the two."
            )
        graphs = [replace(graph, frame=graph.frame - first_frame) for graph in graphs]
    return Tracked(graphs, file.names, file.timed)
