"""A manipulation, and its chain written by role (section 3.6)."""

from collections.abc import Sequence
from dataclasses import dataclass

from bench.core.segment import Span
from bench.methods.sec.chain import Rows
from bench.methods.sec.decomposition import Grasp

Timeline = tuple[tuple[int, str], ...]
"""One row of a chain: each relation with the frame at which it begins. The first begins at `EVER`."""

EVER = -1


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
        return [block(self.grasp.span), *(row for secondary in secondaries for row in secondary.rows)]

    def key_frames(self, secondaries: Sequence[Secondary]) -> tuple[int, ...]:
        """Where the primitives of the stream with these secondary objects begin, and where the last ends."""
        return tuple(sorted({frame for row in self.timelines(secondaries) for frame, _ in row} - {EVER}))

    def chain(self, secondaries: Sequence[Secondary]) -> Rows:
        """The hand against the primary object, then the rows of each of `secondaries`."""
        frames = (EVER, *self.key_frames(secondaries))
        return tuple(
            "".join(next(symbol for start, symbol in reversed(row) if start <= frame) for frame in frames)
            for row in self.timelines(secondaries)
        )


def block(span: Span, before: str = "N", after: str = "N") -> Timeline:
    """The row of a contact that lasts for `span`."""
    begins = [(span.start, "T")] if before != "T" else []
    ends = [(span.stop, after)] if after != "T" else []
    return ((EVER, before), *begins, *ends)
