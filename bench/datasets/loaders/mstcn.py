"""The files of MS-TCN and its successors: features and split bundles."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.recording import Stream
from bench.io.files import read_text
from bench.io.media.images import checked_features, read_array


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
    return Stream(
        partial(_read_features, path, by_column, n_frames), (path,), "columns" if by_column else "rows"
    )


def _read_features(path: Path, by_column: bool, n_frames: int) -> NDArray[np.float32]:
    stored = read_array(path)
    return checked_features(stored.T if by_column else stored, n_frames, path)
