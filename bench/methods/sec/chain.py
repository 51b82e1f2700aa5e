"""The event chain: relations between object pairs (rows) at key frames (columns), as in section 3.3."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, groupby

from bench.core.scene import Pair
from bench.methods.sec.intervals import intersect, total
from bench.methods.sec.tracks import Tracks

Rows = tuple[str, ...]
"""A chain without identities: equally long strings over N (not touching), T (touching) and A (absent)."""


@dataclass(frozen=True)
class EventChain:
    """`pairs` are in the tracker's own ids, and `key_frames` are the frames at which columns begin."""

    pairs: tuple[Pair, ...]
    key_frames: tuple[int, ...]
    rows: Rows


def key_frames(tracks: Tracks) -> tuple[int, ...]:
    """The first frame, and every frame at which a node or an edge comes or goes."""
    times = [*tracks.presence.values(), *tracks.contacts.values()]
    changes = {frame for spans in times for span in spans for frame in span}
    return tuple(sorted((changes | {tracks.extent.start}) - {tracks.extent.stop}))


def event_chain(tracks: Tracks, keep_static: bool = False) -> EventChain:
    """The whole recording's chain. Rows that never hold both N and T are dropped, unless `keep_static`."""
    if keep_static:
        pairs = list(combinations(sorted(tracks.presence), 2))
    else:
        pairs = [
            (a, b)
            for (a, b), times in tracks.contacts.items()
            if total(times) < total(intersect(tracks.presence[a], tracks.presence[b]))
        ]
    frames = key_frames(tracks)
    return EventChain(
        pairs=tuple(
            (tracks.tracker_id(a, tracks.extent), tracks.tracker_id(b, tracks.extent)) for a, b in pairs
        ),
        key_frames=frames,
        rows=tuple("".join(tracks.relation(a, b, frame) for frame in frames) for a, b in pairs),
    )


def without_repeats(rows: Sequence[str]) -> Rows:
    """The chain less every column that equals the one before it."""
    columns = [column for column, _ in groupby(zip(*rows, strict=True))]
    return tuple("".join(row) for row in zip(*columns, strict=True))
