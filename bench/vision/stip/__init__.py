"""Space-time interest points (Laptev): Harris3D with HOG and HOF, in the original program's columns."""

from bench.vision.stip.drawing import draw_points
from bench.vision.stip.points import (
    DESCRIPTOR_COLUMNS,
    N_COLUMNS,
    format_rows,
    points_between,
    space_time_interest_points,
    text_header,
)
from bench.vision.stip.settings import StipSettings

VERSION = 1
"""Part of the feature cache's key: raised whenever the output changes."""

__all__ = [
    "DESCRIPTOR_COLUMNS",
    "N_COLUMNS",
    "VERSION",
    "StipSettings",
    "draw_points",
    "format_rows",
    "points_between",
    "space_time_interest_points",
    "text_header",
]
