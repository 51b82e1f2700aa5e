"""A `.npy` of features on its recording's clock: which axis is time, and how many frames a row stands for."""

from collections import Counter
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.recording import Stream
from bench.datasets.own.settings import OwnSettings
from bench.io.media.images import checked_features, read_array

_CORNER = 512


def stored_rows(path: Path, transposed: bool | None = False) -> NDArray[Any]:
    """The file's array as (rows, dimensions), memory-mapped."""
    array = read_array(path)
    if array.ndim != 2 or not array.size:
        raise BenchError(f"{path} has shape {array.shape}. Features are (frames, dimensions).")
    return array.T if transposed else array


def features_length(path: Path, settings: OwnSettings, expected_frames: int) -> int:
    """The frames that the rows stand for. With a stride, the last row may stand for more or fewer."""
    n_frames = len(stored_rows(path, settings.features_transposed)) * settings.feature_stride
    close = expected_frames and abs(n_frames - expected_frames) < settings.feature_stride
    return expected_frames if close else max(1, round(n_frames))


def features_stream(path: Path, settings: OwnSettings, n_frames: int) -> Stream[NDArray[np.float32]]:
    """A row for each frame."""
    stride, transposed = settings.feature_stride, bool(settings.features_transposed)
    recipe = (n_frames,) if (stride, transposed) == (1, False) else (n_frames, stride, transposed)
    return Stream(partial(_read, path, n_frames, stride, transposed), (path,), repr(recipe))


def _read(path: Path, n_frames: int, stride: float, transposed: bool) -> NDArray[np.float32]:
    rows = stored_rows(path, transposed)
    if stride != 1:
        rows = rows[np.minimum(np.arange(n_frames) / stride, len(rows) - 1).astype(np.intp)]
    return checked_features(rows[:n_frames], n_frames, path)


def are_transposed(expected_frames: Mapping[Path, int]) -> bool:
    """Whether a dataset's arrays are (dimensions, frames). If that is likely but not certain, refuse.

    Parameters
    ----------
    expected_frames : Some of its files, each with the length that other streams or labels suggest, or 0.
    """
    arrays = {path: stored_rows(path) for path in expected_frames}
    heights, widths = ({array.shape[axis] for array in arrays.values()} for axis in (0, 1))
    if len(heights) != 1 or any(expected_frames[path] > 2 * a.shape[1] for path, a in arrays.items()):
        return False
    fit_down, fit_across = (
        all(
            abs(a.shape[axis] - expected_frames[path]) <= 1 < expected_frames[path]
            for path, a in arrays.items()
        )
        for axis in (0, 1)
    )
    if fit_down and not fit_across:
        return False
    by_content = all(map(_is_smoother_across, arrays.values()))
    upright = all(_is_smoother_across(array.T) for array in arrays.values())
    by_shape = len(widths) > 1 or (fit_across and not fit_down and not upright)
    if by_shape != by_content:
        path, array = next(iter(arrays.items()))
        sign = (
            "the recordings' lengths fit the second axis"
            if by_shape
            else "it is smoother along the second axis"
        )
        raise BenchError(
            f"{path} has shape {array.shape}, and {sign}, as if that were time. In dataset.toml, set "
            "features_transposed = true for (dimensions, frames), or false for (frames, dimensions)."
        )
    return by_shape


def _is_smoother_across(array: NDArray[Any]) -> bool:
    """Whether neighbouring columns are far more alike than neighbouring rows, as consecutive frames are."""
    corner = np.nan_to_num(np.asarray(array[:_CORNER, :_CORNER], np.float64), posinf=0, neginf=0)
    if corner.shape[0] < 2 or corner.shape[1] < 8:
        return False
    down, across = (np.quantile(np.abs(np.diff(corner, axis=axis)), 0.9) for axis in (0, 1))
    return bool(down > 1.5 * across)


def check_widths(widths: Mapping[Path, int]) -> None:
    """Refuse features that differ in their number of dimensions, as one transposed file does."""
    for usual, _ in Counter(widths.values()).most_common(1):
        if odd := [path for path, width in widths.items() if width != usual]:
            raise BenchError(
                f"{odd[0]} has {widths[odd[0]]} dimensions, and other recordings' features have {usual}. "
                "Make them all alike, and check features_transposed."
            )
