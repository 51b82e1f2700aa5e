"""Dense Trajectories and Improved Dense Trajectories, with the original programs' columns."""

from bench.vision.trajectories.extraction import dense_trajectories, improved_trajectories
from bench.vision.trajectories.rows import draw_tracks, format_rows, track_points
from bench.vision.trajectories.settings import TrackSettings, descriptor_columns

__all__ = [
    "TrackSettings",
    "dense_trajectories",
    "descriptor_columns",
    "draw_tracks",
    "format_rows",
    "improved_trajectories",
    "track_points",
]
