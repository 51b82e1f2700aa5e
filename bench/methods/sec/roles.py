"""A manipulation, and its chain written by role (section 3.6)."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.core.intervals import clip, hull, share
from bench.core.segment import Span
from bench.methods.sec.chain import EVER, Rows, Timeline, event_chain, timeline
from bench.methods.sec.decomposition import Grasp
from bench.methods.sec.scene import Scene


@dataclass(frozen=True)
class Secondary:
    """An object whose contact with the primary object changes during a manipulation.

    `before` and `after` are its settled relations to the primary object, and `contact` the time from the
    first touch to the last. `steadier` holds it meanwhile. `offspring` appear during the contact, as
    slices do. `salience` ranks secondary objects where only one action may be named.
    """

    node: int
    before: str
    after: str
    contact: Span
    salience: float
    rows: tuple[Timeline, ...]
    steadier: int | None = None
    offspring: tuple[int, ...] = ()


@dataclass(frozen=True)
class Manipulation:
    """A grasp with its secondary objects, the most salient first."""

    grasp: Grasp
    secondaries: tuple[Secondary, ...]

    def timelines(self, secondaries: Sequence[Secondary]) -> list[Timeline]:
        return [contact_row(self.grasp.span), *(row for secondary in secondaries for row in secondary.rows)]

    def key_frames(self, secondaries: Sequence[Secondary]) -> tuple[int, ...]:
        """Where the primitives of the stream with these secondary objects begin, and where the last ends."""
        return tuple(sorted({frame for row in self.timelines(secondaries) for frame, _ in row} - {EVER}))

    def chain(self, secondaries: Sequence[Secondary]) -> Rows:
        """The hand against the primary object, then the rows of each of `secondaries`."""
        return event_chain(self.timelines(secondaries), (EVER, *self.key_frames(secondaries)))


def contact_row(span: Span, before: str = "N", after: str = "N") -> Timeline:
    """The row of a contact that lasts for `span`."""
    begins = [(span.start, "T")] if before != "T" else []
    ends = [(span.stop, after)] if after != "T" else []
    return ((EVER, before), *begins, *ends)


def secondary_objects(scene: Scene, grasp: Grasp) -> list[Secondary]:
    """Section 3.6: the objects whose smoothed row with the primary object holds both N and T."""
    tracks, found = scene.smoothed, []
    (window,) = clip([Span(grasp.span.start - 1, grasp.span.stop + 1)], tracks.extent)
    for node, times in tracks.touching(grasp.primary, window).items():
        row = timeline(tracks, grasp.primary, node, window)
        if node not in scene.hands and {"N", "T"} <= {symbol for _, symbol in row}:
            found.append(Secondary(node, row[0][1], row[-1][1], hull(times), share(times, window), (row,)))
    return sorted(found, key=lambda secondary: -secondary.salience)
