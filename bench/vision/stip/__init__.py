"""Space-time interest points (Laptev): Harris3D with HOG and HOF, in the original program's columns."""

from bench.vision.stip.points import (
    DESCRIPTOR_COLUMNS,
    N_COLUMNS,
    format_rows,
    space_time_interest_points,
    text_header,
)
from bench.vision.stip.settings import StipSettings

__all__ = [
    "DESCRIPTOR_COLUMNS",
    "N_COLUMNS",
    "StipSettings",
    "format_rows",
    "space_time_interest_points",
    "text_header",
]
