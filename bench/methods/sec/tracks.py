"""A graph sequence, stored by its changes: when each object is present, and when each pair touches."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from math import inf
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from bench.core.intervals import Intervals, bridge, clip, holds, intersect, total
from bench.core.recording import Recording
from bench.core.scene import Pair, SceneGraph, by_node, pair
from bench.core.segment import Span
from bench.methods.method import Arrays

_Key = TypeVar("_Key", bound=Hashable)
_REFINEMENTS = 3


def reach(path: NDArray[np.float64]) -> float:
    """How far a path gets from its start."""
    return float(np.linalg.norm(path - path[:1], axis=1).max(initial=0))


@dataclass(frozen=True, eq=False)
class Tracks:
    """Nodes are numbered by their history, so the tracker's numbering decides nothing.

    `extent` lasts from the first graph to the end of the recording.
    `members` gives the tracker's ids that make up each node, with their presence, for reporting alone.
    `given_hands` names the tracker's ids that the data says are hands. Ids of one name are one hand.
    `names` are those that the data gives to the tracker's ids, for reporting alone.
    `positions` has rows of frame, x, y, z.
    """

    extent: Span
    presence: Mapping[int, Intervals]
    contacts: Mapping[Pair, Intervals]
    members: Mapping[int, Mapping[int, Intervals]]
    overlaps: Mapping[Pair, Intervals] = field(default_factory=dict)
    positions: Mapping[int, NDArray[np.float64]] = field(default_factory=dict)
    given_hands: Mapping[int, str] = field(default_factory=dict)
    names: Mapping[int, str] = field(default_factory=dict)

    @cached_property
    def partners(self) -> dict[int, dict[int, Intervals]]:
        """For each node, the nodes that it ever touches, and when."""
        return by_node(self.contacts, self.presence)

    @cached_property
    def _calendars(self) -> dict[int, tuple[int, dict[int, set[int]]]]:
        """For each node, a length of time and its partners in each such stretch: about one contact apiece."""
        calendars = {}
        for node, partners in self.partners.items():
            stretch = self.life(node).length // max(1, sum(map(len, partners.values()))) + 1
            calendar = defaultdict(set)
            for other, times in partners.items():
                for period in times:
                    for index in range(period.start // stretch, (period.stop - 1) // stretch + 1):
                        calendar[index].add(other)
            calendars[node] = stretch, dict(calendar)
        return calendars

    @cached_property
    def spread(self) -> float:
        """How far apart the objects lie, in the unit of the positions: a length that is free of that unit."""
        places = np.array([path[0, 1:] for path in self.positions.values()]).reshape(-1, 3)
        return float(np.median(np.linalg.norm(places - np.median(places, 0), axis=1))) if len(places) else 0.0

    def touching(self, node: int, window: Span) -> dict[int, list[Span]]:
        """What `node` touches during `window`, and when."""
        (stretch, calendar), life = self._calendars[node], self.life(node)
        indices = range(max(window.start, life.start) // stretch, min(window.stop, life.stop) // stretch + 1)
        near = sorted({other for index in indices for other in calendar.get(index, ())})
        return {other: times for other in near if (times := clip(self.partners[node][other], window))}

    @cached_property
    def _presence_edges(self) -> list[tuple[int, int]]:
        return sorted(
            (frame, node) for node, times in self.presence.items() for period in times for frame in period
        )

    def coming_or_going(self, window: Span) -> list[int]:
        """The nodes that appear or vanish during `window`."""
        first, last = (bisect_left(self._presence_edges, (frame,)) for frame in window)
        return sorted({node for _, node in self._presence_edges[first:last]})

    def touching_at(self, node: int, frame: int) -> set[int]:
        return set(self.touching(node, Span(frame, frame + 1)))

    def relation(self, first: int, second: int, frame: int) -> str:
        """Touching, Not touching or Absent, as its initial."""
        if not (holds(self.presence[first], frame) and holds(self.presence[second], frame)):
            return "A"
        return "T" if holds(self.partners[first].get(second, ()), frame) else "N"

    def unbroken(
        self, first: int, second: int, times: Intervals, flicker_frames: float, max_frames: float = inf
    ) -> list[Span]:
        """`times` of contact, joined over gaps up to `max_frames` that show both for a flicker at most."""

        def is_flicker(gap: Span) -> bool:
            seen = intersect(clip(self.presence[first], gap), clip(self.presence[second], gap))
            return total(seen) <= flicker_frames and gap.length <= max_frames

        return bridge(times, is_flicker)

    def life(self, node: int) -> Span:
        """From the node's first appearance to its last."""
        return Span(self.presence[node][0].start, self.presence[node][-1].stop)

    def path(self, node: int, window: Span) -> NDArray[np.float64]:
        """The node's known positions, (n, 3), from the start of `window` to its stop."""
        rows = self.positions.get(node, np.empty((0, 4)))
        first, last = (
            bisect_left(rows, frame, key=lambda row: row[0]) for frame in (window.start, window.stop + 1)
        )
        return rows[first:last, 1:]

    def tracker_id(self, node: int, window: Span) -> int:
        """The id under which the tracker knew `node` for most of `window`."""
        members = self.members[node]
        return max(members, key=lambda member: total(clip(members[member], window)))

    def hand_name(self, node: int) -> str | None:
        """The node's name, if it is a given hand."""
        return next((self.given_hands[i] for i in self.members[node] if i in self.given_hands), None)

    def name_of(self, node: int, window: Span) -> str:
        """What a prediction calls `node`: its given name, or else its tracker id during `window`."""
        known_as = self.tracker_id(node, window)
        return self.hand_name(node) or self.names.get(known_as, str(known_as))


class _Changes(Generic[_Key]):
    """Turns a set that changes over time into the times of each of its members."""

    def __init__(self) -> None:
        self._current: frozenset[_Key] = frozenset()
        self._since: dict[_Key, int] = {}
        self.times: dict[_Key, list[Span]] = defaultdict(list)

    def update(self, frame: int, members: frozenset[_Key]) -> None:
        if members == self._current:
            return
        for key in self._current - members:
            if (start := self._since.pop(key)) < frame:
                self.times[key].append(Span(start, frame))
        for key in members - self._current:
            self._since[key] = frame
        self._current = members


def encode(graphs: Iterable[SceneGraph], n_frames: int, with_positions: bool = False) -> Arrays:
    """Graphs, of every frame or of key frames, as the arrays that `decode` reads."""
    present, touching, inside = _Changes[int](), _Changes[Pair](), _Changes[Pair]()
    first: int | None = None
    keys: list[tuple[int, int]] = []
    places: list[tuple[float, float, float]] = []
    given: tuple[frozenset[Pair], ...] = ()
    for graph in graphs:
        first = graph.frame if first is None else first
        present.update(graph.frame, frozenset(graph.nodes))
        if given != (graph.edges, graph.overlapping):
            given = frozenset(graph.edges), frozenset(graph.overlapping)
            for relation, pairs in zip((touching, inside), given, strict=True):
                relation.update(graph.frame, frozenset(pair(*ends) for ends in pairs))
        if with_positions:
            keys += [(node, graph.frame) for node in graph.positions]
            places += graph.positions.values()
    for changes in (present, touching, inside):
        changes.update(n_frames, frozenset())
    return {
        "extent": np.array([first or 0, n_frames]),
        "presence": _table(present.times, 3),
        "contacts": _table(touching.times, 4),
        "overlaps": _table(inside.times, 4),
        "positions": np.hstack([np.reshape(keys, (-1, 2)), np.reshape(places, (-1, 3))]),
    }


def why_no_contacts(arrays: Arrays) -> str:
    """What a user is told of a recording in which nothing touches; empty for any other."""
    return "" if len(arrays["contacts"]) else "there are no contacts: no two tracked objects ever touch"


def decode(arrays: Arrays, with_positions: bool = True) -> Tracks:
    presence: dict[int, list[Span]] = defaultdict(list)
    for node, start, stop in arrays["presence"].tolist():
        presence[node].append(Span(start, stop))
    contacts = _pair_times(arrays["contacts"], presence)
    rows = np.asarray(arrays["positions"])[: None if with_positions else 0]
    rows = rows[np.argsort(rows[:, 0], kind="stable")]
    ids, firsts = np.unique(rows[:, 0], return_index=True)
    paths = dict(zip(ids.astype(int).tolist(), np.split(rows[:, 1:], firsts[1:]), strict=False))
    number = _number_by_history(presence, contacts, paths)

    def renumbered(times: Mapping[Pair, Intervals]) -> dict[Pair, Intervals]:
        return dict(sorted((pair(number[a], number[b]), spans) for (a, b), spans in times.items()))

    return Tracks(
        extent=Span(*arrays["extent"].tolist()),
        presence={number[node]: presence[node] for node in number},
        contacts=renumbered(contacts),
        members={number[node]: {node: presence[node]} for node in number},
        overlaps=renumbered(_pair_times(arrays["overlaps"], presence)),
        positions={number[node]: path for node, path in paths.items() if node in number},
        given_hands=given_hands(arrays),
        names=_names(arrays, "mask"),
    )


def naming_arrays(recording: Recording) -> Arrays:
    """The recording's hands and the names of its masks, as the arrays that `decode` reads."""
    hand_names = recording.hand_names or map(str, recording.hands)
    named = {"hand": dict(zip(recording.hands, hand_names, strict=True)), "mask": recording.mask_names}
    arrays: dict[str, NDArray[Any]] = {}
    for kind, names in named.items():
        if names:
            arrays |= {f"{kind}_ids": np.array(list(names)), f"{kind}_names": np.array(list(names.values()))}
    return arrays


def given_hands(arrays: Arrays) -> dict[int, str]:
    """The name of each tracker id that the recording says is a hand."""
    return _names(arrays, "hand")


def _names(arrays: Arrays, kind: str) -> dict[int, str]:
    if f"{kind}_ids" not in arrays:
        return {}
    return dict(zip(arrays[f"{kind}_ids"].tolist(), arrays[f"{kind}_names"].tolist(), strict=True))


def tracks_of(graphs: Iterable[SceneGraph], n_frames: int, with_positions: bool = False) -> Tracks:
    return decode(encode(graphs, n_frames, with_positions))


def _table(times: Mapping[int, Intervals] | Mapping[Pair, Intervals], width: int) -> NDArray[np.int64]:
    """A row of `width` numbers for each span: the node or the pair, the start and the stop."""
    rows = [np.append(key, span) for key, spans in times.items() for span in spans]
    return np.array(rows, np.int64).reshape(-1, width)


def _pair_times(table: NDArray[np.int64], presence: Mapping[int, Intervals]) -> dict[Pair, list[Span]]:
    times: dict[Pair, list[Span]] = defaultdict(list)
    for first, second, start, stop in table.tolist():
        if first != second and first in presence and second in presence:
            times[first, second].append(Span(start, stop))
    return times


def _number_by_history(
    presence: Mapping[int, Intervals],
    contacts: Mapping[Pair, Intervals],
    paths: Mapping[int, NDArray[np.float64]],
) -> dict[int, int]:
    """Order nodes by their presence, their contacts, and those of their partners (colour refinement).

    Nodes that contacts cannot tell apart are ordered by where they are first and last seen.
    """
    partners: dict[int, list[tuple[Intervals, int]]] = {node: [] for node in presence}
    for (first, second), times in contacts.items():
        partners[first].append((tuple(times), second))
        partners[second].append((tuple(times), first))
    rank = dict.fromkeys(presence, 0)
    for _ in range(_REFINEMENTS):
        history = {
            node: (tuple(times), tuple(sorted((times, rank[other]) for times, other in partners[node])))
            for node, times in presence.items()
        }
        order = {key: index for index, key in enumerate(sorted(set(history.values())))}
        rank = {node: order[key] for node, key in history.items()}
    places = {node: path[[0, -1]].tolist() for node, path in paths.items()}
    ordered = sorted(rank, key=lambda node: (rank[node], places.get(node, [])))
    return {node: index for index, node in enumerate(ordered)}
