"""A recording's tracks with their hands known."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from functools import cached_property

from bench.core.intervals import Intervals, unite
from bench.core.segment import Span
from bench.methods.sec.chain import key_frames
from bench.methods.sec.settings import Parsing
from bench.methods.sec.tracks import Tracks


@dataclass(frozen=True, eq=False)
class Scene:
    """`hands` gives each manipulator's rank, 0 for the likeliest."""

    tracks: Tracks
    hands: dict[int, int]
    fps: float
    parsing: Parsing

    @property
    def flicker_frames(self) -> float:
        return self.parsing.flicker_s * self.fps

    @property
    def settle_frames(self) -> int:
        return max(1, round(self.parsing.settle_s * self.fps))

    @cached_property
    def smoothed(self) -> Tracks:
        """The tracks after the low-pass filter of section 3.5.2, which closes brief breaks in contacts."""
        contacts = {key: unite(times, self.flicker_frames) for key, times in self.tracks.contacts.items()}
        return replace(self.tracks, contacts=contacts)

    @cached_property
    def handled(self) -> dict[int, Intervals]:
        """When a hand has hold of each node."""
        handled: dict[int, Intervals] = {}
        for node, partners in self.tracks.partners.items():
            touches = [span for hand in self.hands.keys() & partners for span in partners[hand]]
            handled[node] = list(filter(self.is_long_enough, unite(touches, self.flicker_frames)))
        return handled

    @cached_property
    def _key_frames(self) -> tuple[int, ...]:
        return key_frames(self.tracks)

    def is_long_enough(self, touch: Span) -> bool:
        return touch.length >= self.parsing.min_grasp_s * self.fps

    def duration(self, span: Span) -> int:
        """The span's length: in columns of the chain, as in the paper, or with `count_frames` in frames."""
        if self.parsing.count_frames:
            return span.length
        return bisect_left(self._key_frames, span.stop) - bisect_right(self._key_frames, span.start) + 1
