"""From a recording's files to its lazy streams, which must agree in length."""

import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise, takewhile
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.recording import Recording, Stream
from bench.core.scene import BoxTracks, SceneGraph
from bench.datasets.own_layout import Layout
from bench.datasets.own_settings import OwnSettings
from bench.io import graphml, media, secdat
from bench.io.boxes import read_boxes
from bench.io.clouds import CLOUD_SUFFIXES, read_clouds
from bench.io.images import IMAGE_SUFFIXES, MATRIX_SUFFIXES, read_array
from bench.io.intrinsics import read_intrinsics

_PER_FRAME = {
    "colour": IMAGE_SUFFIXES,
    "depth": MATRIX_SUFFIXES,
    "masks": MATRIX_SUFFIXES,
    "clouds": CLOUD_SUFFIXES,
}
_TRIM = 'If they start together, set align = "trim" in dataset.toml to cut all to the shortest.'


def build_recording(
    name: str, layout: Layout, settings: OwnSettings, labelled_frames: int = 0
) -> tuple[Recording, dict[int, str]]:
    """The recording, and its objects' names.

    Its length is that of the streams with an item per frame. Without any, it ends with the last box or
    key frame; since a graph holds until the next, graphs alone may run on to `labelled_frames`.
    """
    lengths, fps = _lengths(layout, settings)
    if len(set(lengths.values())) > 1 and settings.align == "exact":
        counts = ", ".join(f"{length} in {path}" for path, length in lengths.items())
        raise BenchError(f"The streams of {name} differ in their number of frames: {counts}. {_TRIM}")
    n_frames = min(lengths.values(), default=0)
    ends: dict[Path, int] = {}
    names: dict[int, str] = {}
    columns = 0
    if path := layout.get("boxes"):
        boxes = read_boxes(path, settings.box_unit_m, settings.first_frame)
        ends[path], names = int(boxes.frame[-1]) + 1, dict(boxes.names)
    if path := layout.get("graphs"):
        file = graphml.read_file(path)
        ends[path], names = _end(file.graphs, path, settings), file.names or names
    elif path := layout.get("chain"):
        chain = secdat.read_file(path)
        if chain.timed:
            ends[path] = _end(chain.graphs, path, settings)
        else:
            columns = len(chain.graphs)
    if not n_frames:
        n_frames = max(ends.values(), default=columns)
        if ends and "boxes" not in layout:
            n_frames = max(n_frames, labelled_frames)
    for path, end in ends.items():
        if end > n_frames and settings.align == "exact":
            raise BenchError(
                f"{path} reaches frame {end - 1 + settings.first_frame}, but {name} has {n_frames} frames. "
                f"If it does not count from 0, set first_frame in dataset.toml. {_TRIM}"
            )
    if columns and (columns > n_frames or (columns < n_frames and not settings.spread_key_frames)):
        raise BenchError(
            f"{layout['chain']} has {columns} key frames and no frame numbers, but {name} has {n_frames} frames. "
            "Add a first row of `frame` and each column's frame number, or set spread_key_frames = true "
            "to space the key frames evenly."
        )
    intrinsics = read_intrinsics(layout["intrinsics"]) if "intrinsics" in layout else None
    streams = _streams(layout, settings, n_frames)
    return Recording(name, n_frames, settings.fps or fps or 30.0, intrinsics=intrinsics, **streams), names


def _lengths(layout: Layout, settings: OwnSettings) -> tuple[dict[Path, int], float | None]:
    lengths, fps = {}, None
    for part, path in layout.items():
        if part == "features":
            shape = read_array(path).shape
            if len(shape) != 2 or 0 in shape:
                raise BenchError(f"{path} has shape {shape}. Features are (frames, dimensions).")
            lengths[path] = shape[0]
        elif part in _PER_FRAME and path.is_dir():
            lengths[path] = _count_files(path, _PER_FRAME[part], settings)
        elif part == "colour":
            info = media.probe(path)
            lengths[path], fps = info.n_frames, info.fps
    return lengths, fps


def _count_files(folder: Path, suffixes: Collection[str], settings: OwnSettings) -> int:
    """Where files count up by one, a missing number is a lost frame, which would shift all later labels."""
    files = media.frame_files(folder, suffixes)
    numbers = [[int(digits) for digits in re.findall(r"\d+", file.stem)] for file in files]
    steps = [b[-1] - a[-1] if a and a[:-1] == b[:-1] else 0 for a, b in pairwise(numbers)]
    gap = next((index for index, step in enumerate(steps) if step > 1), None)
    if gap is not None and 2 * steps.count(1) >= len(steps) and not settings.numbering_gaps:
        raise BenchError(
            f"{folder} has no frame between {files[gap].name} and {files[gap + 1].name}. Restore it, or set "
            "numbering_gaps = true in dataset.toml if frames count the files that are there."
        )
    return len(files)


def _end(graphs: list[SceneGraph], path: Path, settings: OwnSettings) -> int:
    if graphs[0].frame < settings.first_frame:
        raise BenchError(
            f"{path} has key frame {graphs[0].frame}, before first_frame. Correct one of the two."
        )
    return graphs[-1].frame + 1 - settings.first_frame


def _streams(layout: Layout, settings: OwnSettings, n_frames: int) -> dict[str, Any]:
    first = settings.first_frame
    readers: dict[str, tuple[Callable[..., Any], tuple[float | None, ...]]] = {
        "colour": (partial(_first_frames, media.read_frames), ()),
        "depth": (partial(_first_frames, media.read_depth), (settings.depth_unit_m,)),
        "masks": (partial(_first_frames, media.read_masks), ()),
        "clouds": (partial(_first_frames, read_clouds), (settings.cloud_unit_m,)),
        "boxes": (_boxes, (settings.box_unit_m, first)),
        "graphs": (_graphs, (first,)),
        "chain": (_chain, (first,)),
        "features": (_features, ()),
    }
    return {
        "graphs" if part == "chain" else part: Stream(
            partial(read, layout[part], n_frames, *arguments), (layout[part],), repr((n_frames, *arguments))
        )
        for part, (read, arguments) in readers.items()
        if part in layout
    }


def _first_frames(
    read: Callable[..., Iterator[Any]], path: Path, n_frames: int, *unit_m: float
) -> Iterator[Any]:
    return islice(read(path, *unit_m), n_frames)


def _boxes(path: Path, n_frames: int, unit_m: float | None, first_frame: int) -> BoxTracks:
    boxes = read_boxes(path, unit_m, first_frame)
    kept = slice(np.searchsorted(boxes.frame, n_frames))
    return BoxTracks(boxes.frame[kept], boxes.track[kept], boxes.low[kept], boxes.high[kept], boxes.names)


def _graphs(path: Path, n_frames: int, first_frame: int) -> Iterator[SceneGraph]:
    return shifted_graphs(graphml.read_graphs(path), first_frame, n_frames)


def _chain(path: Path, n_frames: int, first_frame: int) -> Iterator[SceneGraph]:
    chain = secdat.read_file(path)
    if chain.timed:
        return shifted_graphs(chain.graphs, first_frame, n_frames)
    return (replace(graph, frame=graph.frame * n_frames // len(chain.graphs)) for graph in chain.graphs)


def shifted_graphs(graphs: list[SceneGraph], first_frame: int, n_frames: int) -> Iterator[SceneGraph]:
    """The graphs of `n_frames` frames from `first_frame` on, which becomes frame 0."""
    shifted = (replace(graph, frame=graph.frame - first_frame) for graph in graphs) if first_frame else graphs
    return takewhile(lambda graph: graph.frame < n_frames, shifted)


def _features(path: Path, n_frames: int) -> NDArray[np.float32]:
    features = np.asarray(read_array(path)[:n_frames], np.float32)
    if not (finite := np.isfinite(features).all(axis=1)).all():
        raise BenchError(f"{path} has NaN or infinity in frame {finite.argmin()}. Give finite features.")
    return features
