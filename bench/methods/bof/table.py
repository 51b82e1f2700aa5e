"""Reading packed local features, a few rows at a time."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from bench.methods.bof.packing import Integers, Packing, evenly_spaced
from bench.methods.method import Arrays, Floats

_PIECE_ROWS = 1 << 14
_AHEAD_ROWS = 1024
"""Sliding windows ask for one frame after another, and unpacking has a large cost for each call."""


class PackedTable:
    """The kept rows of one recording. They are unpacked when they are indexed, like a 2D array."""

    def __init__(self, packing: Packing, arrays: Arrays) -> None:
        self._packing, self._arrays = packing, arrays
        self._frames, self._found, self._kept = arrays["runs"].T.astype(np.int64)
        self._stops = np.cumsum(self._kept)
        self._by_frame = np.argsort(self._frames, kind="stable")
        self._sorted_frames = self._frames[self._by_frame]
        self.shape = int(self._kept.sum()), packing.width
        self._ahead = 0, np.empty((0, packing.width), np.float32)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self[:], dtype)

    def __getitem__(self, key: Any) -> Floats:
        rows, columns = key if isinstance(key, tuple) else (key, slice(None))
        every = range(len(self)) if isinstance(rows, slice | int | np.integer) else np.arange(len(self))
        indices = np.array(every[rows], np.int64)
        if np.ndim(columns) and indices.ndim and not (isinstance(rows, slice) or rows is ...):
            # NumPy pairs two arrays of indices.
            places = np.arange(indices.size).reshape(indices.shape)
            return np.asarray(self._take(indices.ravel(), slice(None))[places, columns])
        values = self._take(np.atleast_1d(indices), columns)
        return values if np.ndim(indices) else values[0]

    def between(self, start: int, stop: int) -> Floats:
        """The rows that belong to the frames from `start` to `stop`."""
        runs = self._runs_between(start, stop)
        kept = self._kept[runs]
        indices = evenly_spaced(self._stops[runs] - kept, kept, kept)
        if not len(indices) or (last := indices.max()) - (least := indices.min()) >= _AHEAD_ROWS:
            return self._take(indices, slice(None))
        first, rows = self._ahead
        if not first <= least <= last < first + len(rows):
            first, rows = self._ahead = least, self[least : least + _AHEAD_ROWS]
        return rows.take(indices - first, axis=0)

    def weights_between(self, start: int, stop: int) -> Floats:
        """For each of those rows, how many it stands for."""
        runs = self._runs_between(start, stop)
        return np.repeat(self._found[runs] / self._kept[runs], self._kept[runs]).astype(np.float32)

    def count_between(self, start: int, stop: int) -> int:
        """How many of those rows there are."""
        return int(self._kept[self._runs_between(start, stop)].sum())

    def _runs_between(self, start: int, stop: int) -> Integers:
        return self._by_frame[slice(*np.searchsorted(self._sorted_frames, [start, stop]))]

    def _take(self, indices: Integers, columns: Any) -> Floats:
        """The array is looked up anew for each piece, so that the pages of a file do not stay resident."""
        pieces = []
        cuts = np.flatnonzero(np.diff(indices // _PIECE_ROWS)) + 1
        for first, stop in pairwise([0, *cuts, len(indices)]):
            near = indices[first:stop]
            frames = self._frames[np.searchsorted(self._stops, near, "right")]
            rows = self._packing.unpack(self._arrays[self._packing.array_name][near], frames)
            pieces.append(np.ascontiguousarray(rows[:, columns]))
        return pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
