"""Local features as the cache keeps them: fewer rows, with rounded values.

runs     (n, 3) for each stretch of rows that belong to one frame: the frame, and how many rows were found
         and kept there
packed   (kept, bytes) a row's header and each descriptor's least value and step, as half floats, and then
         the descriptors' values, as four bits each
rows     (kept, width) in place of `packed`, if nothing is rounded
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.jit import kernel
from bench.methods.method import Arrays, Floats

Bytes = NDArray[np.uint8]
Integers = NDArray[np.int64]

MOST_ROWS_PER_FRAME = 200
BLOCK_FRAMES = 16
"""The limit holds for the mean over this many frames, since tracks that began together end in a burst."""

_STEPS = 15


@dataclass(frozen=True)
class Packing:
    """How one extractor's rows are kept.

    columns        where each descriptor lies in a row, after the header and without gaps
    frame_column   the column that holds a frame's number
    frame_offset   by how much that number is later than the frame that the row belongs to
    kept_share     the most that is kept of each frame's rows, rounded up
    compact        False keeps every row as it is
    """

    columns: Mapping[str, slice]
    frame_column: int
    frame_offset: int = 0
    kept_share: float = 1.0
    compact: bool = True

    @cached_property
    def _edges(self) -> Integers:
        parts = list(self.columns.values())
        return np.array([parts[0].start, *(part.stop for part in parts)])

    @property
    def width(self) -> int:
        return int(self._edges[-1])

    @property
    def array_name(self) -> str:
        return "packed" if self.compact else "rows"

    def chunks(self, extracted: Iterable[Floats]) -> Iterator[Arrays]:
        """The arrays to keep, which are the same however the rows are split into chunks."""
        yield {
            "runs": np.empty((0, 3), np.int32),
            self.array_name: self._pack(np.empty((0, self.width), np.float32)),
        }
        for frames, rows in self._blocks(extracted):
            firsts = np.flatnonzero(np.diff(frames, prepend=frames[0] - 1))
            found = kept = np.diff(firsts, append=len(frames))
            if self.compact:
                share = min(self.kept_share, MOST_ROWS_PER_FRAME * BLOCK_FRAMES / len(frames))
                kept = np.ceil(found * share).astype(np.int64)
                rows = rows[evenly_spaced(firsts, found, kept)]
            runs = np.column_stack([frames[firsts], found, kept]).astype(np.int32)
            yield {"runs": runs, self.array_name: rows}

    def unpack(self, kept: NDArray[Any], frames: Integers) -> Floats:
        """The rows (n, width) for some that were `kept`, and the frames that they belong to."""
        if not self.compact:
            return kept
        n_header, n_floats = int(self._edges[0]), int(self._edges[0]) + 2 * len(self.columns)
        floats = kept[:, : 2 * n_floats].view(np.float16).astype(np.float32)
        rows = np.empty((len(kept), self.width), np.float32)
        rows[:, :n_header] = floats[:, :n_header]
        rows[:, self.frame_column] = frames + self.frame_offset
        _unround(floats, kept, self._edges, rows)
        return rows

    def _pack(self, rows: Floats) -> NDArray[Any]:
        if not self.compact:
            return rows
        n_header, n_floats = int(self._edges[0]), int(self._edges[0]) + 2 * len(self.columns)
        floats = np.empty((len(rows), n_floats), np.float32)
        floats[:, :n_header] = rows[:, :n_header]
        floats[:, self.frame_column] = 0  # It may be too large for a half float, and `runs` has it.
        packed = np.zeros((len(rows), 2 * n_floats + (self.width - n_header + 1) // 2), np.uint8)
        _round(np.array(rows, np.float32), self._edges, floats, packed)
        packed[:, : 2 * n_floats] = floats.astype(np.float16).view(np.uint8)
        return packed

    def _blocks(self, extracted: Iterable[Floats]) -> Iterator[tuple[Integers, NDArray[Any]]]:
        """The frames and the packed rows of each block, which ends before the first row of a later one."""
        parts: list[tuple[Integers, NDArray[Any]]] = []
        stop = 0
        for rows in extracted:
            if rows.shape[1:] != (self.width,):
                raise BenchError(
                    f"extract gave rows of shape {rows.shape}, but columns() ends at {self.width}."
                )
            frames = rows[:, self.frame_column].astype(np.int64) - self.frame_offset
            latest, first = np.maximum.accumulate(frames), 0
            while first < len(rows):
                if latest[first] >= stop:
                    yield from _joined(parts)
                    parts, stop = [], (latest[first] // BLOCK_FRAMES + 1) * BLOCK_FRAMES
                within = slice(first, first := int(np.searchsorted(latest, stop)))
                parts.append((frames[within], self._pack(rows[within])))
        yield from _joined(parts)


def _joined(parts: list[tuple[Integers, NDArray[Any]]]) -> Iterator[tuple[Integers, NDArray[Any]]]:
    if parts:
        frames, rows = zip(*parts, strict=True)
        yield np.concatenate(frames), np.concatenate(rows)


def evenly_spaced(firsts: Integers, lengths: Integers, counts: Integers) -> Integers:
    """`counts` indices from each of some ranges: the middles of as many equal parts of it."""
    of = np.repeat(np.arange(len(counts)), counts)
    place = np.arange(len(of)) - (np.cumsum(counts) - counts)[of]
    return np.asarray(firsts[of] + (2 * place + 1) * lengths[of] // (2 * counts[of]))


@kernel(fastmath=True)
def _round(rows: Floats, edges: Integers, floats: Floats, packed: Bytes) -> None:
    """Each descriptor of each row gets 16 levels, from its own least value to its greatest."""
    levels = np.zeros(rows.shape[1] + 1, np.uint8)
    for row in range(len(rows)):
        for part in range(len(edges) - 1):
            values, target = rows[row, edges[part] : edges[part + 1]], levels[edges[part] :]
            least = most = values[0]
            for value in values:
                least, most = min(least, value), max(most, value)
            step = (most - least) / np.float32(_STEPS)
            floats[row, edges[0] + 2 * part], floats[row, edges[0] + 2 * part + 1] = least, step
            gain = np.float32(1) / step if step > 1e-12 else np.float32(0)
            for index in range(len(values)):
                target[index] = np.int32((values[index] - least) * gain + np.float32(0.5))
        pairs, described = packed[row, 2 * floats.shape[1] :], levels[edges[0] :]
        for index in range(len(pairs)):
            pairs[index] = described[2 * index] | described[2 * index + 1] << 4


@kernel(fastmath=True)
def _unround(floats: Floats, packed: Bytes, edges: Integers, rows: Floats) -> None:
    levels = np.zeros(rows.shape[1] + 1, np.uint8)
    for row in range(len(rows)):
        pairs, described = packed[row, 2 * floats.shape[1] :], levels[edges[0] :]
        for index in range(len(pairs)):
            described[2 * index], described[2 * index + 1] = pairs[index] & 15, pairs[index] >> 4
        for part in range(len(edges) - 1):
            least, step = floats[row, edges[0] + 2 * part], floats[row, edges[0] + 2 * part + 1]
            source, values = levels[edges[part] :], rows[row, edges[part] : edges[part + 1]]
            for index in range(len(values)):
                values[index] = least + step * np.float32(source[index])
