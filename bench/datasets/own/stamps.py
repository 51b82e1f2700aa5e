"""What the names of a folder's files say of time: which frames were lost, and which belong together."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.io.annotations.timing import Clock

_DATE = re.compile(r"(?<!\d)(20\d\d)" + r"\D?(\d\d)" * 5 + r"\D?(\d{3,9})")
# Since 1970, in seconds, milliseconds, microseconds or nanoseconds.
_EPOCH = re.compile(r"(?<!\d)(1\d{9})((?:\d{3}){0,3})(?:\.(\d+))?(?!\d)")
_JITTER = 0.7  # Of a step.
_LONGEST_HOLD_S = 1.0
_BY_ORDER = 'If the n-th files do belong together, set pair_by = "order" in dataset.toml.'


@dataclass(frozen=True, eq=False)
class Stamps:
    """The rising number in each file's name.

    `kind` says whether they are times in seconds, a count of frames, or numbers in unknown, larger steps.
    """

    files: Sequence[Path]
    values: NDArray[np.float64]
    kind: Literal["seconds", "count", "steps"]

    @cached_property
    def n_lost(self) -> int:
        """The frames that would fill the gaps, less those that only came late, in a burst."""
        steps = np.diff(self.values)
        middle = np.quantile(steps, 0.5, method="lower")
        steps = steps / steps[np.abs(steps - middle) < middle / 2].mean()
        return max(0, int((steps[np.abs(steps - 1) > _JITTER].round() - 1).sum()))

    @property
    def step(self) -> float:
        """The usual step from one frame to the next."""
        return float(self.values[-1] - self.values[0]) / (len(self.values) - 1 + self.n_lost)

    @property
    def clock(self) -> Clock:
        """The clock that timestamps give."""
        times_s = self.values - self.values[0] if self.n_lost else None
        return Clock(len(self.values), float(f"{1 / self.step:.4g}"), times_s)

    def gap(self) -> str:
        """Where frames were lost, as the start of a message."""
        before = int(np.diff(self.values).argmax())
        first, second = self.files[before : before + 2]
        return f"{first.parent} has no frame between {first.name} and {second.name}"

    def check_numbering(self) -> None:
        """Where numbers rise evenly, a missing one is a lost frame, which would shift all later labels."""
        steps = np.diff(self.values) / self.step
        if self.kind != "seconds" and self.n_lost and np.mean(np.abs(steps - 1) < 0.1) >= 0.5:
            raise BenchError(
                f"{self.gap()}. Restore it, or set numbering_gaps = true in dataset.toml to count only the "
                "files there."
            )


def read_stamps(files: Sequence[Path]) -> Stamps | None:
    """The files' timestamps, or else the last number in their names. None if these do not rise."""
    times_s = np.array([_time_s(file.stem) for file in files], np.float64)
    numbers = np.array([(re.findall(r"\d{1,30}", file.stem) or ["nan"])[-1] for file in files], np.float64)
    if len(files) < 2:
        return None
    counts = np.mean(np.diff(numbers) == 1) >= 0.5
    if (np.diff(times_s) > 0).all() and np.median(np.diff(times_s)) > 1e-3:
        return Stamps(files, times_s, "seconds")
    return Stamps(files, numbers, "count" if counts else "steps") if (np.diff(numbers) > 0).all() else None


def _time_s(stem: str) -> float:
    if date := _DATE.search(stem):
        try:
            moment = datetime.strptime(" ".join(date.groups()[:6]), "%Y %m %d %H %M %S").replace(tzinfo=UTC)
        except ValueError:
            return np.nan
        return moment.timestamp() + float(f"0.{date[7]}")
    if (epoch := _EPOCH.search(stem)) and (epoch[2] or epoch[3]):
        return float(f"{epoch[1]}.{epoch[2]}{epoch[3] or ''}")
    return float(stem) if re.fullmatch(r"\d+\.\d+", stem) else np.nan


def paired(stamps: Mapping[str, Stamps]) -> dict[str, NDArray[np.intp]]:
    """For each frame of the first stream, the file that each stream shows. Empty if order pairs them.

    Where a stream has no file at that time, all show the nearest moment that they have in common.
    """
    leader, *others = stamps.values()
    if all(_in_step(leader, other) for other in others):
        return {}
    picks, complete = {}, np.ones(len(leader.values), bool)
    for part, stream in stamps.items():
        values = stream.values
        if values[0] > leader.values[-1] or values[-1] < leader.values[0]:  # Each sensor has its own clock.
            values = values - values[0] + leader.values[0]
        picks[part] = _nearest(values, leader.values)
        complete &= np.abs(values[picks[part]] - leader.values) <= 0.75 * stream.step
    folders = " and ".join(str(stream.files[0].parent) for stream in stamps.values())
    if complete.mean() < 0.5:
        raise BenchError(f"By the files' names, most frames in {folders} have no partner. {_BY_ORDER}")
    shown = np.flatnonzero(complete)[_nearest(leader.values[complete], leader.values)]
    held = np.abs(leader.values[shown] - leader.values)
    if held.max() > (_LONGEST_HOLD_S if leader.kind == "seconds" else 30 * leader.step):
        raise BenchError(
            f"By the files' names, {folders} have no frames in common around "
            f"{leader.files[int(held.argmax())].name}. Split or cut the recording there. {_BY_ORDER}"
        )
    return {part: pick[shown] for part, pick in picks.items()}


def _in_step(leader: Stamps, other: Stamps) -> bool:
    """Whether the n-th files belong together. Counts may begin at different numbers, as at 0 and 1."""
    if leader.kind == "count" and not (leader.n_lost or other.n_lost):
        return bool(leader.values[0] == other.values[0] or leader.values[-1] != other.values[-1])
    if len(leader.values) != len(other.values):
        return False
    apart = other.values - leader.values
    return bool(np.abs(apart - (apart[0] if leader.kind == "count" else 0)).max() < leader.step / 2)


def _nearest(values: NDArray[np.float64], wanted: NDArray[np.float64]) -> NDArray[np.intp]:
    return np.searchsorted(values[:-1] + np.diff(values) / 2, wanted)


def picked(frames: Iterator[Any], indices: Sequence[int]) -> Iterator[Any]:
    """The frames at `indices`, which never fall."""
    position = 0
    for index, frame in enumerate(frames):
        while indices[position] == index:
            yield frame
            if (position := position + 1) == len(indices):
                return
