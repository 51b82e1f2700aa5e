"""A recording's clock, the units in which files give times, and the signs that a unit is not frames."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import AfterValidator

from bench.core.recording import ASSUMED_FPS, AssumedRate, Recording
from bench.core.segment import Segment, Span

_PER_SECOND = {"frames": None, "seconds": 1.0, "milliseconds": 1000.0}
_SHORT_NAMES = {"frame": "frames", "s": "seconds", "sec": "seconds", "second": "seconds"}
_SHORT_NAMES |= {"ms": "milliseconds", "millisecond": "milliseconds"}
# One common rate over another, such as 25 / 30, and every n-th frame.
_RATE_RATIOS = (24 / 25, 5 / 6, 4 / 5, 5 / 12, 2 / 5, *(1 / n for n in (2, 3, 4, 5, 6, 8, 10)))
_ROUNDING_FRAMES = 1.5
_EARLY_FRAMES = 5
# How many times as long as the unlabelled starts the unlabelled ends must be, to be suspect.
_LOPSIDED, _VERY_LOPSIDED = 4, 8


def _proper_unit(text: str) -> str:
    unit = text.strip().lower()
    if (unit := _SHORT_NAMES.get(unit, unit)) in _PER_SECOND:
        return unit
    if (rate := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?(?:fps|hz)", unit)) and float(rate[1]):
        return f"{rate[1]} fps"
    raise ValueError('write "frames", "seconds", "milliseconds", or a rate such as "25 fps"')


TimeUnit = Annotated[str, AfterValidator(_proper_unit)]
"""`frames`, `seconds`, `milliseconds`, or frames that were counted at another rate, as in `25 fps`."""


def units_per_second(unit: str | None) -> float | None:
    """How many of a `TimeUnit` make a second. None stands for the recording's own frames."""
    unit = unit or "frames"
    return _PER_SECOND[unit] if unit in _PER_SECOND else float(unit.removesuffix(" fps"))


def few_frames(n_frames: int) -> int:
    """How many frames a recording's end can lose without a doubt: a tenth of them, from 2 to 30."""
    return min(max(n_frames // 10, 2), 30)


@dataclass(frozen=True)
class Clock:
    """When a recording's frames begin.

    Parameters
    ----------
    fps : Frames per second, or None if neither a file nor a setting gives the rate.
    times_s : Each frame's start in seconds from the first, of shape (n_frames,). None at a constant rate.
    """

    n_frames: int
    fps: float | None
    times_s: NDArray[np.float64] | None = None

    @classmethod
    def of(cls, recording: Recording) -> "Clock":
        fps = None if isinstance(recording.fps, AssumedRate) else recording.fps
        return cls(recording.n_frames, fps, recording.frame_times_s)

    def seconds_of(self, span: Span) -> tuple[float, float] | None:
        """When a span begins and ends, or None without a rate. `frames_at` gives its frames back."""
        if not (fps := self.fps):
            return None
        times_s = np.zeros(1) if self.times_s is None else self.times_s
        last = len(times_s) - 1
        start_s, stop_s = (float(times_s[min(frame, last)] + max(frame - last, 0) / fps) for frame in span)
        return start_s, stop_s

    def frames_at(self, times_s: ArrayLike) -> NDArray[np.int64]:
        """The frames that begin nearest to these times. Past the end, the count goes on at the same rate.

        Examples
        --------
        >>> Clock(100, 25).frames_at([0.0, 1.5, 5.0]).tolist()
        [0, 38, 125]
        """
        times_s, fps = np.asarray(times_s, np.float64), self.fps or ASSUMED_FPS
        if self.times_s is None:
            frames = times_s * fps
        else:
            past_last = np.maximum(times_s - self.times_s[-1], 0) * fps
            frames = np.interp(times_s, self.times_s, np.arange(len(self.times_s))) + past_last
        return np.asarray(np.floor(frames + 0.5), np.int64)


def has_no_gap(spans: Sequence[Span] | Sequence[Segment], first_frame: int = 0) -> bool:
    """Whether there are spans, and they cover every frame from `first_frame` up to their last."""
    reached = first_frame
    for start, stop in sorted((span.start, span.stop) for span in spans):
        if start > reached:
            return False
        reached = max(reached, stop)
    return bool(spans)


class Extent(NamedTuple):
    """How far a recording's labels or tracks reach, when their numbers are taken for frames.

    Only labels have a `start`. A tracker begins at once, whenever its last change comes.
    """

    name: str
    clock: Clock
    stop: int
    n_spans: int
    gapless: bool
    start: int | None = None

    @classmethod
    def of(cls, name: str, clock: Clock, spans: Iterable[Span]) -> "Extent":
        """The extent of one or more spans."""
        ordered = sorted(spans)
        gapless = has_no_gap(ordered, first_frame=1)
        return cls(name, clock, max(span.stop for span in ordered), len(ordered), gapless, ordered[0].start)

    @property
    def share(self) -> float:
        return self.stop / self.clock.n_frames

    def ends_at(self, share: float, slack: float = 0) -> bool:
        """Whether it ends at that share of the recording, or up to `slack` frames before."""
        rounding = _ROUNDING_FRAMES + 0.002 * self.stop
        return -rounding <= share * self.clock.n_frames - self.stop <= rounding + slack

    @property
    def ends_early(self) -> bool:
        return self.clock.n_frames - self.stop > _EARLY_FRAMES

    @property
    def fits_seconds(self) -> bool:
        """Whether the numbers, taken for seconds, reach into the recording's second half and not past it."""
        fps = self.clock.fps or ASSUMED_FPS
        duration_s = self.clock.n_frames / fps
        return fps >= 4 and self.ends_early and duration_s / 2 <= self.stop <= duration_s + 1

    @property
    def fits_another_rate(self) -> bool:
        return self.gapless and self.ends_early and any(map(self.ends_at, _RATE_RATIOS))


def extents_of(segments: Mapping[str, Sequence[Segment]], clocks: Mapping[str, Clock]) -> list[Extent]:
    """The extent of each recording that has segments and a clock."""
    return [
        Extent.of(name, clocks[name], (segment.span for segment in found))
        for name, found in segments.items()
        if found and name in clocks
    ]


def other_unit(extents: Sequence[Extent]) -> str | None:
    """Why times that end too early seem not to be frames, as the middle of a sentence; else None.

    Actions may well end before their recordings do, but not all at the same share of them, nor all
    within the first few frames.
    """
    in_seconds = [extent for extent in extents if extent.fits_seconds]
    if len(in_seconds) <= len(extents) / 2:
        in_seconds = [extent for extent in in_seconds if extent.n_spans >= 3]
    if in_seconds:
        return f"{_reach(in_seconds[0])}, as if they were in seconds"
    by_rate: dict[int, list[Extent]] = defaultdict(list)  # Labels may fit one camera and not another.
    for extent in extents:
        by_rate[round(extent.clock.fps or 0)].append(extent)
    cameras = [group for group in by_rate.values() if 3 <= len(group) < len(extents)]
    if slower := next(filter(None, map(_at_another_rate, [extents, *cameras])), None):
        typical = sorted(slower, key=lambda extent: extent.share)[len(slower) // 2]
        fps = typical.share * (typical.clock.fps or ASSUMED_FPS)
        others = f", and as early in {len(slower) - 1} more" if len(slower) > 1 else ""
        return f"{_reach(typical)}{others}, as if they were counted at about {fps:.3g} fps"
    return None


def _at_another_rate(extents: Sequence[Extent]) -> Sequence[Extent]:
    """Those that seem to have been counted at a lower rate."""
    early = [extent for extent in extents if extent.ends_early]
    if len(early) < 3 and all(extent.n_spans < 2 for extent in early):
        return []
    matching = [extent for extent in early if extent.fits_another_rate]
    if len(early) < len(extents):  # The others are labelled to their ends. These could be of another camera.
        matching = [extent for extent in matching if extent.n_spans > 1]
        return matching if len(matching) >= min(len(early), max(3, 2 / 3 * len(early))) else []
    signs = (_gapless_in_proportion, _in_first_halves, _shrunk)
    return early if len(matching) == len(early) or any(sign(early) for sign in signs) else []


def _differ_in_length(extents: Sequence[Extent]) -> bool:
    lengths = [extent.clock.n_frames for extent in extents]
    return max(lengths) > 1.2 * min(lengths)


def _gapless_in_proportion(extents: Sequence[Extent]) -> bool:
    share = median(extent.share for extent in extents)
    return _differ_in_length(extents) and all(e.gapless and e.ends_at(share) for e in extents)


def _in_first_halves(extents: Sequence[Extent]) -> bool:
    """Whether recordings of several actions have none in their second half, and end at similar shares."""
    shares = [extent.share for extent in extents]
    first_halves = all(extent.share <= 0.5 or extent.ends_at(0.5) for extent in extents)
    alike = median(shares) >= 0.75 * max(shares)
    enough = len(extents) >= 3 and sum(extent.n_spans for extent in extents) >= 2 * len(extents)
    scripted = len({extent.stop for extent in extents}) == 1  # As under a fixed schedule.
    return first_halves and alike and enough and not scripted


def _shrunk(extents: Sequence[Extent]) -> bool:
    """Whether labels with gaps begin promptly, yet leave one share of each recording's end unlabelled.

    A camera that runs on adds a time, whereas a share grows with the labels' length. Recordings of one
    length cannot show which it is, so their labels must end just short of a common ratio of rates.
    """
    n_frames, stops = np.array([(extent.clock.n_frames, extent.stop) for extent in extents]).T
    starts = [extent.start for extent in extents if extent.start is not None]
    if len(starts) < 3 or (stops > 5 / 6 * n_frames + _ROUNDING_FRAMES).any():
        return False
    head, tails = median(starts), n_frames - stops
    if not _differ_in_length(extents):
        fits = any(all(e.ends_at(ratio, slack=2 * head) for e in extents) for ratio in _RATE_RATIOS)
        if fits and len(extents) > 3 and np.median(tails) > _VERY_LOPSIDED * head:
            return True
    # Labels that all end in the first half are rare enough to need less evidence.
    significance = 0.2 if (2 * stops <= n_frames + 2 * _ROUNDING_FRAMES).all() else 0.01
    return bool(np.median(tails) > _LOPSIDED * head) and _rise_together(stops, tails, significance)


def _rise_together(first: NDArray[np.int64], second: NDArray[np.int64], significance: float) -> bool:
    """Whether their correlation is positive, at this level of significance."""
    from scipy.stats import pearsonr

    vary = np.ptp(first) and np.ptp(second)
    return bool(vary and pearsonr(first, second, alternative="greater").pvalue < significance)


def _reach(extent: Extent) -> str:
    return f"end at {extent.stop} in {extent.name}, which has {extent.clock.n_frames} frames"
