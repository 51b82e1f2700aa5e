"""The DT and IDT baselines."""

from bisect import bisect_left
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.recording import Recording
from bench.methods.bof.local import LocalFeatures
from bench.methods.encoder import Rows
from bench.methods.method import Features, Floats, Shown
from bench.vision import trajectories
from bench.vision.trajectories import TrackSettings

# Of the seeds that the grid could hold on all scales. A fixed camera keeps far fewer than a moving one.
_TRACKS_PER_SEED_AND_FRAME = 0.03


@dataclass(kw_only=True)
class Trajectories(LocalFeatures):
    """Dense Trajectories; `improved` removes the camera's motion. A track belongs to its middle frame."""

    improved: bool = False
    tracks: TrackSettings = field(default_factory=TrackSettings)

    def columns(self) -> Mapping[str, slice]:
        return trajectories.descriptor_columns(self.tracks)

    def detect(self, frames: Iterator[NDArray[np.uint8]], n_frames: int) -> Iterator[Floats]:
        if self.improved:
            return trajectories.improved_trajectories(frames, n_frames, self.tracks)
        return trajectories.dense_trajectories(frames, n_frames, self.tracks)

    def rows(self, features: Features) -> Rows:
        values = np.asarray(features.arrays["rows"])
        last_frames, half = values[:, 0], self.tracks.length // 2

        def between(start: int, stop: int) -> Floats:
            # Unlike np.searchsorted, bisect does not copy the column out of gigabytes on disk.
            return values[bisect_left(last_frames, start + half) : bisect_left(last_frames, stop + half)]

        return Rows(features, values, self.columns(), between)

    def why_no_rows(self, features: Features) -> str:
        if features.n_frames > self.tracks.length:
            return (
                "nothing moves far enough for a trajectory (tracks.min_deviation_px), "
                "or the pictures are smaller than a patch (tracks.patch)"
            )
        return (
            f"{features.n_frames} frames are too short for a trajectory, "
            f"which needs {self.tracks.length + 1} (tracks.length)"
        )

    def extraction_key(self) -> Mapping[str, Any]:
        name = "idt" if self.improved else "dt"
        return {"extractor": name, **asdict(self.tracks)}

    def estimate_bytes(self, recording: Recording) -> int:
        return self.bytes_for(recording, _TRACKS_PER_SEED_AND_FRAME * 2 / self.tracks.step**2)

    def format_rows(self, rows: Floats) -> str:
        """The original programs' text."""
        return trajectories.format_rows(rows, self.tracks)

    def preview(self, shown: Shown) -> Iterator[NDArray[np.uint8]]:
        assert shown.recording.colour is not None
        return trajectories.draw_tracks(shown.recording.colour(), shown.features.arrays["rows"], self.tracks)
