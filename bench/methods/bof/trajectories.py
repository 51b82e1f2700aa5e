"""The DT and IDT baselines."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, ClassVar, cast

import numpy as np
from numpy.typing import NDArray

from bench.methods.bof.local import LocalFeatures
from bench.methods.bof.packing import Packing
from bench.methods.method import Features, Floats, Shown
from bench.vision import trajectories
from bench.vision.trajectories import TrackSettings

_KEPT_SHARE = 0.6
"""Neighbouring tracks describe nearly the same patch, so leaving some out costs less than coarser values."""


@dataclass(kw_only=True)
class Trajectories(LocalFeatures):
    """Dense Trajectories; `improved` removes the camera's motion. A track belongs to its middle frame."""

    former_defaults: ClassVar[Mapping[str, object]] = {
        **LocalFeatures.former_defaults,
        "tracks.matcher": "orb",
    }

    improved: bool = False
    tracks: TrackSettings = field(default_factory=TrackSettings)

    def columns(self) -> Mapping[str, slice]:
        return trajectories.descriptor_columns(self.tracks)

    def detect(self, frames: Iterator[NDArray[np.uint8]], n_frames: int) -> Iterator[Floats]:
        if self.improved:
            return trajectories.improved_trajectories(frames, n_frames, self.tracks)
        return trajectories.dense_trajectories(frames, n_frames, self.tracks)

    def packing(self) -> Packing:
        return Packing(self.columns(), 0, self.tracks.length // 2, _KEPT_SHARE, self.compact)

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
        return {"extractor": name, "compact": self.compact, **asdict(self.tracks)}

    def format_rows(self, rows: Floats) -> str:
        """The original programs' text."""
        return trajectories.format_rows(rows, self.tracks)

    def preview(self, shown: Shown) -> Iterator[NDArray[np.uint8]]:
        assert shown.recording.colour is not None
        rows = cast("Floats", self.table(shown.features))  # It is only indexed, a frame's tracks at a time.
        return trajectories.draw_tracks(shown.recording.colour(), rows, self.tracks)
