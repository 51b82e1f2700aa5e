"""The files of MS-TCN and its successors: a label per frame, features, and split bundles."""

from collections.abc import Iterable
from functools import partial
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.recording import Stream
from bench.core.segment import Segment
from bench.io.annotations.spelling import tidied
from bench.io.files import read_text
from bench.io.media.images import read_array


def segments_of(labels: Iterable[str]) -> list[Segment]:
    """The runs of a label per frame. Frames whose label is empty are left uncovered."""
    segments, stop = [], 0
    for label, run in groupby(labels):
        start, stop = stop, stop + len(list(run))
        if label:
            segments.append(Segment(start, stop, label))
    return segments


def read_frame_labels(path: Path) -> list[Segment]:
    """The runs in a file with a name on each line, or with all names on one, after any comment lines."""
    text = tidied(read_text(path))
    if "\0" in text:
        raise BenchError(f"{path} is not UTF-8 text. Save it again as UTF-8.")
    lines = text.split("\n")
    first = next((n for n, line in enumerate(lines) if line.strip() and line.lstrip()[0] != "#"), None)
    if first is None:
        raise BenchError(f"{path} holds no labels. Give a class name for each frame.")
    labels = lines[first].split() if len(lines) == first + 1 else list(map(str.strip, lines[first:]))
    if "" in labels:
        raise BenchError(
            f"{path} has a blank line after its label {labels.index('')}, which may or may not be a frame. "
            "Give that frame a label, or remove the line."
        )
    return segments_of(labels)


def read_bundle(path: Path) -> tuple[str, ...]:
    """The recordings in a split bundle, which lists their label files."""
    return tuple(Path(line).name.removesuffix(".txt") for line in read_text(path).split())


def features_stream(path: Path, n_frames: int) -> Stream[NDArray[np.float32]]:
    """Features stored as (dimensions, frames), as MS-TCN does, or the other way round."""
    shape = read_array(path).shape
    if len(shape) != 2 or n_frames not in shape:
        raise BenchError(
            f"{path} has shape {shape}, but the labels have {n_frames} frames. "
            f"Give features of shape (dimensions, {n_frames})."
        )
    by_column = shape[1] == n_frames
    return Stream(partial(_read_features, path, by_column), (path,), "columns" if by_column else "rows")


def _read_features(path: Path, by_column: bool) -> NDArray[np.float32]:
    stored = read_array(path)
    features = np.ascontiguousarray(stored.T if by_column else stored, np.float32)
    if not np.isfinite(features).all():
        raise BenchError(f"{path} holds values that are not finite. Extract these features again.")
    return features
