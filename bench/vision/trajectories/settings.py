"""The parameters of the original programs, and the columns that follow from them."""

import math
from dataclasses import dataclass, fields
from numbers import Integral, Real

from bench.core.errors import BenchError

HEADER_COLUMNS = 10
BINS = {"hog": 8, "hof": 9, "mbhx": 8, "mbhy": 8}

_LARGEST = 1e9
_RANGES = {
    "length": (1, 300),
    "step": (1, _LARGEST),
    "patch": (8, _LARGEST),
    "spatial_cells": (1, 8),
    "temporal_cells": (1, _LARGEST),
    "scales": (1, _LARGEST),
    "seed_every": (1, _LARGEST),
    "quality": (0, 1),
    "histogram_offset": (1e-6, 1e6),
}


@dataclass(frozen=True)
class TrackSettings:
    """The defaults are those of Wang et al.; the letters are their programs' options."""

    length: int = 15
    """-L: steps in a track."""
    step: int = 5
    """-W: pixels between the points of the seeding grid."""
    patch: int = 32
    """-N: side of the described neighbourhood, in pixels of the track's scale."""
    spatial_cells: int = 2
    """-s: cells along each side of the patch."""
    temporal_cells: int = 3
    """-t: cells along the track."""
    scales: int = 8
    """-A: the most pyramid levels, each smaller by the square root of 2."""
    seed_every: int = 1
    """-I: frames between seedings."""
    start_frame: int = 0
    """-S: the first frame that is read."""
    end_frame: int | None = None
    """-E: the last frame that is read, inclusive as in the original."""
    quality: float = 0.001
    """A seed's corner strength must exceed this share of the strongest at its scale."""
    histogram_offset: float = 0.05
    """Added to each bin before normalising."""
    still_flow_px: float = 0.4
    """Flow up to this long counts in HOF's ninth bin."""
    min_deviation_px: float = math.sqrt(3)
    """A track whose x and y both deviate less is static."""
    max_deviation_px: float = 50.0
    """A track whose x or y deviates more is erratic."""
    max_jump_px: float = 20.0
    """A longer step rejects its track if it is also over 70% of the path."""
    camera_motion_px: float = 1.0
    """IDT: a track with no longer step once the camera's motion is removed is background."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is None and field.default is None:
                continue
            low, high = _RANGES.get(field.name, (0, math.inf if field.type is float else _LARGEST))
            kind, noun = (Real, "number") if field.type is float else (Integral, "whole number")
            if isinstance(value, bool) or not isinstance(value, kind) or not low <= float(value) <= high:
                allowed = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:,.0f}"
                raise BenchError(f"trajectory setting {field.name} is {value!r}: give a {noun} {allowed}")
        if self.temporal_cells > self.length:
            raise BenchError(
                f"{self.temporal_cells} temporal_cells do not fit in a track of length {self.length}: "
                "lower temporal_cells or raise length"
            )
        if self.min_deviation_px > self.max_deviation_px:
            raise BenchError("min_deviation_px exceeds max_deviation_px, which rejects every track: lower it")
        if self.end_frame is not None and self.end_frame < self.start_frame:
            raise BenchError(f"end_frame {self.end_frame} is before start_frame {self.start_frame}: raise it")


DEFAULTS = TrackSettings()


def descriptor_columns(settings: TrackSettings = DEFAULTS) -> dict[str, slice]:
    """Where `shape`, `hog`, `hof`, `mbhx` and `mbhy` lie in a row, after the ten columns of its header."""
    cells = settings.spatial_cells**2 * settings.temporal_cells
    widths = {"shape": 2 * settings.length} | {name: cells * bins for name, bins in BINS.items()}
    columns, start = {}, HEADER_COLUMNS
    for name, width in widths.items():
        columns[name] = slice(start, start + width)
        start += width
    return columns


def row_width(settings: TrackSettings = DEFAULTS) -> int:
    """The number of columns: 436 by default."""
    return int(descriptor_columns(settings)["mbhy"].stop)
