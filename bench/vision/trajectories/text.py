"""The original programs' text format."""

from bench.core.errors import BenchError
from bench.vision.trajectories.planes import Floats
from bench.vision.trajectories.settings import DEFAULTS, TrackSettings, descriptor_columns, row_width


def format_rows(rows: Floats, settings: TrackSettings = DEFAULTS) -> str:
    """A line per track and a tab after each value: the frame, then six decimals, and seven in histograms."""
    width, histograms = row_width(settings), descriptor_columns(settings)["hog"].start
    if rows.ndim != 2 or rows.shape[1] != width:
        raise BenchError(
            f"rows of shape {rows.shape} lack the {width} columns: pass the settings that made them"
        )
    line = "%d\t" + "%f\t" * (histograms - 1) + "%.7f\t" * (width - histograms) + "\n"
    return "".join(line % tuple(row.tolist()) for row in rows)
