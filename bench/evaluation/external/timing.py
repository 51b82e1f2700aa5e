"""Putting predictions on the truth's frames, and refusing those that seem to count time otherwise."""

import math
import statistics
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.datasets.settings import updated
from bench.evaluation.external.label_files import Clocks, LabelFiles, read_label_files
from bench.evaluation.scoring import score_fold
from bench.io.annotations.settings import TableFormat
from bench.io.annotations.timing import Clock, extents_of, has_no_gap, other_unit, units_per_second
from bench.metrics.evaluation_set import Labelling, joined
from bench.metrics.registry import find_metrics
from bench.protocols.protocol import Protocol

STATE_THE_UNIT = 'State their unit with --stride N, or with --time-unit seconds, milliseconds or "15 fps"'
_FEWEST_ACTIONS = 3
_LEAST_F1 = 40


@dataclass(frozen=True)
class Timing:
    """How predictions count time, as far as the user has said. `score` explains each."""

    stop_inclusive: bool | None = None
    time_unit: str | None = None
    stride: int | None = None

    @property
    def is_stated(self) -> bool:
        return self.time_unit is not None or self.stride is not None


def last_stop(segments: Sequence[Segment]) -> int:
    """The frame after the last that any segment covers."""
    return max((segment.stop for segment in segments), default=0)


def read_predictions(path: Path, timing: Timing, clocks: Clocks, names: Collection[str]) -> LabelFiles:
    """The predictions in a file or folder, on the `clocks` of the true recordings, which have `names`."""
    if timing.stride is not None and (timing.stride < 1 or timing.time_unit is not None):
        raise BenchError("Give either a --stride of 1 or more, or a --time-unit.")
    try:
        stated = updated(TableFormat(stop_inclusive=timing.stop_inclusive), {"time_unit": timing.time_unit})
    except BenchError:
        raise BenchError(
            f'--time-unit is {timing.time_unit!r}. Write frames, seconds, milliseconds or as in "15 fps".'
        ) from None
    files = read_label_files(path, "predicted", stated, clocks, names)
    per_second = units_per_second(stated.time_unit) if files.per_frame else None
    if files.run and (timing.stride or units_per_second(stated.time_unit)):
        raise BenchError(f"{path} is a run, which counts frames. Leave out --stride and --time-unit.")
    if not (per_second or timing.stride):
        return files
    segments = {
        name: found
        if name in files.whole
        else _stretched(name, found, clocks(name), timing.stride, per_second)
        for name, found in files.segments.items()
    }
    return replace(files, segments=segments, n_frames={n: last_stop(segments[n]) for n in files.n_frames})


def _stretched(
    name: str, segments: Sequence[Segment], clock: Clock, stride: int | None, per_second: float | None
) -> list[Segment]:
    """Segments that count steps, in frames. An end within one step of the recording's end is that end."""
    steps = np.array([segment.span for segment in segments], np.int64).reshape(-1, 2)
    if per_second is None:
        step_frames = stride or 1
        frames = steps * step_frames
    elif clock.fps:
        step_frames = math.ceil(clock.fps / per_second)
        frames = clock.frames_at(steps / per_second)
    else:
        raise BenchError(f"Nothing gives the frame rate of {name}. Give it as in --set data.fps=30.")
    if clock.n_frames and abs((end := frames.max(initial=0)) - clock.n_frames) <= step_frames:
        frames = np.where(frames == end, clock.n_frames, np.minimum(frames, clock.n_frames))
    placed = zip(segments, frames.tolist(), strict=True)
    return [replace(segment, start=start, stop=stop) for segment, (start, stop) in placed if start < stop]


def check_rate(truth: Labelling, files: LabelFiles, n_frames: Mapping[str, int], background: str) -> None:
    """Refuse a table whose times seem not to be the truth's frames."""
    predicted = {name: files.segments[name] for name in truth if name not in files.whole}
    truth = {name: truth[name] for name in predicted}
    reason = _ends_early(truth, predicted, n_frames, background) or _fits_stretched(
        truth, predicted, background
    )
    if reason:
        raise BenchError(
            f"{files.path}: the predictions {reason}. {STATE_THE_UNIT}. "
            "If they are right as they are, give --time-unit frames."
        )


def _ends_early(
    truth: Labelling, predicted: Labelling, n_frames: Mapping[str, int], background: str
) -> str | None:
    ends = {name: last_stop([s for s in truth[name] if s.label != background]) for name in truth}
    if len(joined(predicted)) > len(predicted) and all(
        has_no_gap(predicted[name]) and last_stop(predicted[name]) < end for name, end in ends.items()
    ):
        name = next(iter(truth))
        return (
            "have no gap but end early in every recording, as if made at a lower frame rate "
            f"({name}: {last_stop(predicted[name])} frames, with true actions up to {ends[name]})"
        )

    clocks = {name: Clock(n_frames[name], None) for name in truth}
    return None if other_unit(extents_of(truth, clocks)) else other_unit(extents_of(predicted, clocks))


def _fits_stretched(truth: Labelling, predicted: Labelling, background: str) -> str | None:
    """Whether far more actions are hit once the predictions are stretched to end where the truth does."""
    truth, predicted = (
        {name: [s for s in found if s.label != background] for name, found in side.items()}
        for side in (truth, predicted)
    )
    ratios = [last_stop(truth[n]) / last_stop(predicted[n]) for n in truth if truth[n] and predicted[n]]
    if not ratios or min(len(joined(truth)), len(joined(predicted))) < max(_FEWEST_ACTIONS, 2 * len(ratios)):
        return None

    def f1_at(ratio: float) -> float:
        stretched = {
            name: [replace(s, start=int(s.start * ratio), stop=math.ceil(s.stop * ratio)) for s in found]
            for name, found in predicted.items()
        }
        n_frames = {name: last_stop([*truth[name], *stretched[name]]) for name in truth}
        return score_fold(Protocol("", "segment", ()), truth, stretched, n_frames, find_metrics(["f1_50"]))[
            "f1_50"
        ]

    ratio = statistics.median(ratios)
    if f1_at(ratio) < max(_LEAST_F1, 2 * f1_at(1)):
        return None
    return f"fit the truth only if their times are multiplied by {ratio:.3g}, as if made at another rate"
