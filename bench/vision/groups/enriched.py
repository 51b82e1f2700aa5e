"""The enriched descriptor of a group: what happens in grids of cells that travel with it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bench.core.settings import Checked, Share
from bench.vision.groups import surroundings as channels
from bench.vision.groups.grouping import Group
from bench.vision.groups.histograms import COLOUR, UNIT, superpixel_histograms
from bench.vision.groups.surroundings import CELLS, CHANNELS, Surroundings
from bench.vision.rgbd.frontend import SuperpixelFrame

_AREA, _X, _Y, _HEIGHT = range(COLOUR.stop, COLOUR.stop + 4)
_BATCH_GROUPS = 32
_HEIGHT_BINS, _HEIGHT_STEP = 10, 0.03
_CLIMB_BINS, _CLIMB_STEP = 7, 0.012

_Sums = NDArray[np.floating]


@dataclass(frozen=True)
class CellSettings(Checked):
    """
    side           of the middle one of the three sizes of cell, as a share of the picture's shorter side
    frames         how many frames before a group's middle are described, and how many from there on
    least_moving   a group is dropped if a smaller share of its middle-sized grid moves
    """

    side: Annotated[float, Field(gt=0, le=1)] = 2 / 15
    frames: Annotated[int, Field(ge=1, le=100)] = 4
    least_moving: Share = 0.02


class EnrichedDescriber:
    """Takes frames in order, and describes each group once the frames around its middle have passed."""

    def __init__(self, settings: CellSettings, longest_frames: int) -> None:
        self._settings, self._memory_frames = settings, longest_frames + 2 * settings.frames
        self._cell_sides = settings.side * np.array([0.5, 1, 2])
        self._recent: dict[int, Surroundings] = {}
        self._waiting: list[Group] = []
        self._batch: list[tuple[Group, _Sums, _Sums]] = []
        self._n_frames = 0

    def measure(self, frame: SuperpixelFrame) -> NDArray[np.float32]:
        """Take the next frame, and give the values of its superpixels that their groups add up."""
        self._recent[self._n_frames] = Surroundings(frame, self._recent.get(self._n_frames - 1))
        self._recent.pop(self._n_frames - self._memory_frames - 1, None)
        self._n_frames += 1
        heights = np.zeros(len(frame.area))
        if geometry := frame.geometry:
            np.divide(geometry.height_m, geometry.centre_m[:, 2], heights, where=geometry.centre_m[:, 2] > 0)
        moments = frame.area[:, None] * np.column_stack([np.ones_like(heights), frame.centre, heights])
        return np.hstack([superpixel_histograms(frame)[:, COLOUR], moments], dtype=np.float32)

    def described(self, ended: Iterable[Group], is_last: bool) -> Iterator[tuple[Group, NDArray[np.uint16]]]:
        """Take the groups that have `ended`, and describe those that are ready, a batch at a time."""
        groups, self._waiting = [*self._waiting, *ended], []
        for group in groups:
            if not is_last and _middle(group) + self._settings.frames > self._n_frames:
                self._waiting.append(group)
            elif _moving_share(cells := self._cells(group)) >= self._settings.least_moving:
                self._batch.append((group, cells, _halves(group)))
        if len(self._batch) < (1 if is_last else _BATCH_GROUPS):
            return iter(())
        (ready, all_cells, halves), self._batch = zip(*self._batch, strict=True), []
        histograms = _histograms(np.array(all_cells), np.array(halves))
        return zip(ready, (np.hstack(list(histograms.values())) * UNIT).astype(np.uint16), strict=True)

    def _cells(self, group: Group) -> NDArray[np.float32]:
        """(2, scales, cells, CHANNELS): sums before and after the middle, in grids that follow the group.

        Before the group began and after it ended, the grids stay at its first and its last place.
        """
        cells = np.zeros((2, len(self._cell_sides), CELLS**2, CHANNELS), np.float32)
        middle, frames = _middle(group), self._settings.frames
        for frame in range(middle - frames, middle + frames):
            sums = group.by_frame[min(max(frame, group.start), group.stop - 1)]
            x, y = sums[_X] / sums[_AREA], sums[_Y] / sums[_AREA]
            surroundings = self._recent[min(max(frame, 0), self._n_frames - 1)]
            surroundings.add_cells(x, y, self._cell_sides, cells[int(frame >= middle)])
        return cells


def _middle(group: Group) -> int:
    return (group.start + group.stop) // 2


def _halves(group: Group) -> NDArray[np.float64]:
    """(2, values): the group's own sums over the first and the second half of its life."""
    rows = np.array([group.by_frame[frame] for frame in range(group.start, group.stop)])
    half = (len(rows) + 1) // 2
    return np.array([rows[:half].sum(axis=0), rows[-half:].sum(axis=0)])


def _moving_share(cells: _Sums) -> float:
    """How much of a group's middle-sized grid moves."""
    return float(cells[:, 1, :, channels.MOVING].sum() / max(cells[:, 1, :, channels.PIXELS].sum(), 1))


def _histograms(cells: _Sums, halves: _Sums) -> dict[str, _Sums]:
    """Histograms (groups, bins) whose rows sum to 1, from the `_cells` and the `_halves` of some groups.

    Motion leaves out the largest grid, which holds the whole scene more than the action.
    """
    cells = cells / np.maximum(cells[..., channels.PIXELS].mean(axis=-1), 1)[..., None, None]
    small, middle, large = cells.mean(axis=1).swapaxes(0, 1)

    def motion(kind: slice, floor: float) -> _Sums:
        before_and_after = _layout(cells[:, :, 1, :, kind], floor)
        return np.hstack([before_and_after * 0.75, _layout(small[..., kind], floor) * 0.25])

    def depth(kind: slice, floor: float) -> _Sums:
        return _joined(*(_layout(grid[..., kind], floor) for grid in (small, middle, large)))

    heights = halves[..., _HEIGHT] / halves[..., _AREA]
    climb = np.diff(heights) / _CLIMB_STEP + _CLIMB_BINS // 2
    return {
        "colour": _joined(halves[..., COLOUR].sum(axis=1) + 1e-9),
        "texture": motion(channels.TEXTURE, 0.4),
        "motion": motion(channels.FLOW, 1 / 300),
        "boundaries": _joined(motion(channels.BOUNDARIES_X, 0.12), motion(channels.BOUNDARIES_Y, 0.12)),
        "height": _joined(
            _blurred(heights / _HEIGHT_STEP, _HEIGHT_BINS),
            _blurred(climb, _CLIMB_BINS),
            depth(channels.RISE, 0.0006),
        ),
        "neighbours": _joined(
            depth(channels.STILL_HEIGHTS, 0.1),
            depth(channels.MOVING_HEIGHTS, 0.04),
            depth(channels.STEPS, 0.02),
        ),
    }


def _layout(means: _Sums, floor: float) -> _Sums:
    """For each group, one histogram over all the cells and bins of `means`, which are means over pixels.

    Each cell gets `floor`, spread over its bins, so that noise in an empty grid is not scaled up into a
    pattern. The root keeps the fastest cell from deciding alone.
    """
    return _joined(np.sqrt(means.reshape(len(means), -1) + floor / means.shape[-1]))


def _blurred(positions: _Sums, n_bins: int) -> _Sums:
    """For each group, a histogram for each of its `positions`, which spills into the neighbouring bins."""
    distances = np.abs(np.clip(positions, 0, n_bins - 1)[..., None] - np.arange(n_bins))
    return np.asarray(np.maximum(2 - distances, 0).reshape(len(positions), -1))


def _joined(*parts: _Sums) -> _Sums:
    """For each group, one histogram that sums to 1, and in which each part has the same mass."""
    return np.hstack([part / (part.sum(axis=1, keepdims=True) * len(parts)) for part in parts])


_EXAMPLE = _histograms(np.ones((1, 2, 3, CELLS**2, CHANNELS)), np.ones((1, 2, _HEIGHT + 1)))
HISTOGRAM_BINS = {name: values.shape[1] for name, values in _EXAMPLE.items()}
"""The size of each histogram, in the order in which a descriptor holds them."""
NEEDING_DEPTH = ("height", "neighbours")
