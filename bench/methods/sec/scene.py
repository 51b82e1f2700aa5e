"""Mended tracks with their hands known, and the questions that parsing asks of them."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

from bench.core.segment import Span
from bench.methods.sec.intervals import Intervals, clip, intersect, share, total, unite
from bench.methods.sec.repairs.hands import find_hands
from bench.methods.sec.repairs.permanence import bind_fragments, bind_limbs, close_dropouts, recognise_returns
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
    def handled(self) -> dict[int, Intervals]:
        """When a hand has hold of each node."""
        shortest = self.parsing.min_grasp_s * self.fps
        return {
            node: [
                period
                for period in unite(
                    (period for other, times in partners.items() if other in self.hands for period in times),
                    self.flicker_frames,
                )
                if period.length >= shortest
            ]
            for node, partners in self.tracks.partners.items()
        }

    def state(self, first: int, second: int, window: Span) -> str:
        """The relation that prevails during `window`."""
        presence = self.tracks.presence
        together = total(intersect(clip(presence[first], window), clip(presence[second], window)))
        if together <= window.length / 4:
            return "A"
        touching = total(clip(self.tracks.partners[first].get(second, ()), window))
        return "T" if touching >= together / 3 else "N"

    def beside(self, first: int, second: int, window: Span) -> bool:
        """Whether the two are one node, or touch for most of `window`."""
        return first == second or self.state(first, second, window) == "T"

    def changes(self, thing: int, window: Span, unaided: bool = False) -> bool:
        """Whether `thing` makes or breaks a contact with an object during `window`, flicker aside.

        With `unaided`, the change must last, and the other object must stay in view and in nobody's hand.
        """
        wider = Span(window.start - self.settle_frames, window.stop + self.settle_frames)
        for other, times in self.tracks.touching(thing, wider).items():
            if other in self.hands or (unaided and clip(self.handled[other], window)):
                continue
            if unaided:
                before, after = Span(wider.start, window.start), Span(window.stop, wider.stop)
                if {self.state(thing, other, before), self.state(thing, other, after)} == {"N", "T"}:
                    return True
            elif any(
                window.start < edge < window.stop
                for period in unite(times, self.flicker_frames)
                for edge in period
            ):
                return True
        return False

    def steadier(self, thing: int, work: Span, tool: Collection[int], since: int) -> int | None:
        """The node that holds `thing` while the nodes of `tool`, taken up at `since`, touch it during `work`.

        It has hold before the work begins. It is a known hand, or it lets go afterwards, as no bowl does.
        """
        tracks = self.tracks
        lead = Span(min(since, work.start - self.settle_frames), work.start + 1)
        seen = total(clip(tracks.presence[thing], work))
        for other in tracks.touching(thing, lead):
            holding = total(clip(tracks.partners[thing][other], work)) >= seen / 2
            if other not in tool and holding and (other in self.hands or self._withdraws(other, thing, work)):
                return other
        return None

    def _withdraws(self, node: int, thing: int, work: Span) -> bool:
        """Whether `node` lets go of `thing`: before it leaves the view, or unaided and soon after `work`."""
        tracks = self.tracks
        times = tracks.partners[node][thing]
        if times[-1].stop < tracks.life(node).stop < tracks.extent.stop:
            return True
        soon = Span(work.start, work.stop + 3 * work.length + self.settle_frames)
        release = next((period.stop for period in unite(clip(times, soon), self.settle_frames)), soon.stop)
        after = Span(release, min(release + self.settle_frames, tracks.extent.stop))
        around = Span(release - 1, release + 1)
        return (
            work.stop <= release < soon.stop
            and after.length > self.flicker_frames
            and share(tracks.presence[thing], after) > 1 / 2
            and not clip(times, after)
            and not (clip(self.handled[thing], around) or clip(self.handled[node], around))
        )


def read_scene(tracks: Tracks, fps: float, parsing: Parsing, hand_ids: Collection[int] = ()) -> Scene:
    """Mend the tracks and find the hands, unless their ids in the tracker's numbering are given."""

    def hands_in(tracks: Tracks) -> list[int]:
        if not hand_ids:
            return find_hands(tracks, fps, parsing)
        return sorted({node for node in map(tracks.node_of, hand_ids) if node is not None})

    if parsing.recognise_returns:
        tracks = recognise_returns(tracks, parsing.flicker_s * fps)
    tracks = close_dropouts(tracks, parsing.flicker_s * fps)
    if parsing.bind_fragments:
        tracks = bind_limbs(bind_fragments(tracks), parsing.settle_s * fps)
        tracks = bind_fragments(tracks, hands_in(tracks))
    return Scene(tracks, {hand: rank for rank, hand in enumerate(hands_in(tracks))}, fps, parsing)
