"""The event chain: relations between object pairs (rows) at key frames (columns), as in section 3.3."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import chain, groupby

from bench.core.intervals import clip
from bench.core.segment import Span
from bench.methods.sec.tracks import Tracks

Rows = tuple[str, ...]
"""A chain without identities: equally long strings over N (not touching), T (touching) and A (absent)."""

Timeline = tuple[tuple[int, str], ...]
"""One row of a chain: each relation with the frame at which it begins. The first begins at `EVER`."""

EVER = -1


def key_frames(tracks: Tracks) -> tuple[int, ...]:
    """The first frame, and every frame at which a node or an edge comes or goes."""
    spans = chain(*tracks.presence.values(), *tracks.contacts.values())
    return tuple(sorted({tracks.extent.start, *chain(*spans)} - {tracks.extent.stop}))


def timeline(tracks: Tracks, first: int, second: int, window: Span) -> Timeline:
    """The row of two nodes during `window`."""
    times = tracks.presence[first], tracks.presence[second], tracks.partners[first].get(second, ())
    changes = {frame for spans in times for span in clip(spans, window) for frame in span} - set(window)
    cells = [(EVER, tracks.relation(first, second, window.start))]
    cells += [(frame, tracks.relation(first, second, frame)) for frame in sorted(changes)]
    return tuple(next(same) for _, same in groupby(cells, key=lambda cell: cell[1]))


def event_chain(rows: Iterable[Timeline], frames: Sequence[int]) -> Rows:
    """Eq. 3: the matrix of the relations that `rows` have at the key frames `frames`."""
    return tuple(
        "".join(row[bisect_right(row, frame, key=lambda cell: cell[0]) - 1][1] for frame in frames)
        for row in rows
    )


def blocks(row: Timeline) -> list[Span]:
    """Eq. 1: the row's [N, T, ..., T, N] blocks. As in Algorithm 1, each ends at the next N."""
    found = re.finditer("(?<=N)T[TA]*(?=N)", "".join(symbol for _, symbol in row))
    return [Span(row[block.start()][0], row[block.end()][0]) for block in found]
