"""The parameters of the original programs, and the columns that follow from them."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Field

from bench.core.errors import BenchError
from bench.core.settings import Checked, Share

HEADER_COLUMNS = 10
BINS = {"hog": 8, "hof": 9, "mbhx": 8, "mbhy": 8}
Matcher = Literal["corners", "orb"]

_STATIC_DEVIATION_PX = math.sqrt(3)
_LARGEST = 10**9
_Count = Annotated[int, Field(ge=1, le=_LARGEST)]
_Frame = Annotated[int, Field(ge=0, le=_LARGEST)]
_Pixels = Annotated[float, Field(ge=0)]


@dataclass(frozen=True)
class TrackSettings(Checked):
    """The defaults are those of Wang et al.; the letters are their programs' options."""

    length: Annotated[int, Field(ge=1, le=300)] = 15
    """-L: steps in a track."""
    step: _Count = 5
    """-W: pixels between the points of the seeding grid."""
    patch: Annotated[int, Field(ge=8, le=_LARGEST)] = 32
    """-N: side of the described neighbourhood, in pixels of the track's scale."""
    spatial_cells: Annotated[int, Field(ge=1, le=8)] = 2
    """-s: cells along each side of the patch."""
    temporal_cells: _Count = 3
    """-t: cells along the track."""
    scales: _Count = 8
    """-A: the most pyramid levels, each smaller by the square root of 2."""
    seed_every: _Count = 1
    """-I: frames between seedings."""
    start_frame: _Frame = 0
    """-S: the first frame that is read."""
    end_frame: _Frame | None = None
    """-E: the last frame that is read, inclusive as in the original."""
    quality: Share = 0.001
    """A seed's corner strength must exceed this share of the strongest at its scale."""
    histogram_offset: Annotated[float, Field(ge=1e-6, le=1e6)] = 0.05
    """Added to each bin before normalising."""
    still_flow_px: _Pixels = 0.4
    """Flow up to this long counts in HOF's ninth bin."""
    min_deviation_px: _Pixels = _STATIC_DEVIATION_PX
    """A track whose x and y both deviate less is static."""
    max_deviation_px: _Pixels = 50.0
    """A track whose x or y deviates more is erratic."""
    max_jump_px: _Pixels = 20.0
    """A longer step rejects its track if it is also over 70% of the path."""
    camera_motion_px: _Pixels = 1.0
    """IDT: a track with no longer step once the camera's motion is removed is background."""
    matcher: Matcher = "corners"
    """IDT: the keypoints that stand in for SURF's, and with them the kind of RANSAC."""

    def __post_init__(self) -> None:
        super().__post_init__()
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
    """Where `shape`, `hog`, `hof`, `mbhx` and `mbhy` lie in a row, after the ten columns of its header.

    Examples
    --------
    >>> descriptor_columns(TrackSettings(length=10))["shape"]
    slice(10, 30, None)
    """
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
