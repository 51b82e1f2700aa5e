"""What the writer of each format is given."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.core.segment import Segment


@dataclass(frozen=True)
class Written:
    """A segment to write.

    Parameters
    ----------
    has_frames : False if the frames of `segment` are a stand-in: there is no rate, or no length.
    seconds : Its start and stop, if they are known.
    others : Its cells in other columns, such as `subject`.
    """

    segment: Segment
    seconds: tuple[float, float] | None
    has_frames: bool = True
    others: Mapping[str, str] = field(default_factory=dict)

    @property
    def label(self) -> str:
        return self.segment.label

    @property
    def hand(self) -> str | None:
        return self.segment.hand

    @property
    def milliseconds(self) -> tuple[int, int]:
        start, stop = self.seconds or (0, 0)
        return round(1000 * start), round(1000 * stop)

    @property
    def cells(self) -> dict[str, object]:
        """Its values by column, with None for what it has not."""
        segment = self.segment
        start_s, stop_s = (round(time, 6) for time in self.seconds) if self.seconds else (None, None)
        return {
            "start": int(segment.start) if self.has_frames else None,
            "stop": int(segment.stop) if self.has_frames else None,
            "label": segment.label,
            "score": None if segment.score is None else float(segment.score),
            "hand": segment.hand,
            "primary": segment.primary,
            "secondary": list(segment.secondary) or None,
            "key_frames": [int(frame) for frame in segment.key_frames] or None,
            "class_scores": {label: float(score) for label, score in segment.class_scores.items()} or None,
            **self.others,
            "start_s": start_s,
            "stop_s": stop_s,
        }


@dataclass(frozen=True)
class WrittenRecording:
    """A recording's segments, with its rate and its video file where those are known.

    `others` is as in `Written`, for a recording that has no rows.
    """

    name: str
    rows: Sequence[Written]
    fps: float | None = None
    video: Path | None = None
    others: Mapping[str, str] = field(default_factory=dict)
