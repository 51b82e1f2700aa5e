"""Recordings with the same content, which must never lie on both sides of a fold or a transfer.

Content is compared as it is read, so a copy is found under another name, number type or file format.
"""

import hashlib
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.recording import Stream, StreamName
from bench.core.scene import BoxTracks, LabelledCloud, SceneGraph
from bench.datasets.dataset import Dataset
from bench.protocols.protocol import Protocol

Side = tuple[Dataset, Sequence[str]]
"""A dataset and the ids of some of its recordings."""

_PREFIXES = (1, 30, None)
"""Streams are told apart by their first item, then their first 30, and only then read to the end."""

_TELLING_KEY_FRAMES = 12
"""Two takes of one action may give the same chain, unless it is timed or has this many key frames."""


@dataclass(frozen=True, eq=False)
class _Held:
    """One stream of one recording, and the folds that train and test on it."""

    dataset: Dataset
    recording: str
    kind: StreamName
    trains: frozenset[str]
    tests: frozenset[str]

    @property
    def stream(self) -> Stream[Any]:
        return self.dataset.recordings[self.recording].streams[self.kind]


def copies_across_folds(dataset: Dataset, protocol: Protocol) -> list[str]:
    """A message for each set of copies that a fold of the protocol both learns from and tests on."""
    trains, tests = defaultdict[str, set[str]](set), defaultdict[str, set[str]](set)
    for fold in protocol.folds:
        for side, names in ((trains, (*fold.train, *fold.val)), (tests, fold.test)):
            for name in names:
                side[name].add(fold.name)
    held = [one for name in dataset.recordings for one in _streams(dataset, name, trains[name], tests[name])]
    return [
        f"{dataset.name}: {trained.recording} and {tested.recording} have the same {trained.kind}, "
        f"and lie on both sides of fold {min(trained.trains & tested.tests)}. "
        f"Remove one, or give both the same subject. {_remedy(trained.kind)}"
        for trained, tested in _leaks(held)
    ]


def copies_across_datasets(source: Side, target: Side) -> list[str]:
    """A message for each set of copies that a transfer both trains and tests on."""
    held = [one for name in source[1] for one in _streams(source[0], name, {""}, set())]
    held += [one for name in target[1] for one in _streams(target[0], name, set(), {""})]
    return [
        f"{tested.recording} of {target[0].name} is among the training recordings: it has the same "
        f"{trained.kind} as {trained.recording} of {source[0].name}. Test on other data, or use bench run, "
        f"which has folds. {_remedy(trained.kind)}"
        for trained, tested in _leaks(held)
    ]


def _remedy(kind: StreamName) -> str:
    return f"If different takes can really have the same {kind}, say so with --set data.may_repeat=[{kind}]."


def _streams(dataset: Dataset, name: str, trains: set[str], tests: set[str]) -> Iterator[_Held]:
    for kind in dataset.recordings[name].streams:
        if kind not in dataset.may_repeat and (trains or tests):
            yield _Held(dataset, name, kind, frozenset(trains), frozenset(tests))


def _leaks(held: Sequence[_Held]) -> list[tuple[_Held, _Held]]:
    """A training and a test stream from each set of equal ones, once for each pair of recordings."""
    groups = _crossing((one, (one.kind, one.dataset.recordings[one.recording].n_frames)) for one in held)
    for n_items in _PREFIXES:
        groups = [same for group in groups for same in _crossing((one, _key(one, n_items)) for one in group)]
    pairs = [next((a, b) for b in group for a in group if a.trains & b.tests) for group in groups]
    return list(
        {(trained.recording, tested.recording): (trained, tested) for trained, tested in pairs}.values()
    )


def _crossing(keyed: Iterable[tuple[_Held, Hashable]]) -> list[list[_Held]]:
    """The groups of one key that some fold both trains and tests on."""
    groups = defaultdict(list)
    for one, key in keyed:
        groups[key].append(one)
    return [
        group
        for group in groups.values()
        if {fold for one in group for fold in one.trains} & {fold for one in group for fold in one.tests}
    ]


def _key(one: _Held, n_items: int | None) -> Hashable:
    """A digest of the first items. A stream that cannot be read, or that tells nothing, equals no other."""
    if one.dataset.simulated and one.stream.recipe:  # The recipe determines it, and rendering is slow.
        return one.stream.recipe
    with suppress(BenchError):  # Whatever reads it later reports that.
        content = one.stream()
        items: Iterable[Any] = islice([content] if isinstance(content, BoxTracks) else content, n_items)
        if one.kind == "graphs" and n_items is None and not _is_telling(items := list(items)):
            return one
        digest, is_blank = hashlib.sha256(), True
        for item in items:
            values = _values(item)
            digest.update((values.astype(np.float32) if one.kind == "features" else values).tobytes())
            is_blank = is_blank and not values.any()
        return one if is_blank and n_items is None else digest.digest()
    return one


def _values(item: Any) -> NDArray[Any]:
    if isinstance(item, BoxTracks):  # In an order that does not depend on the tracks' ids.
        return np.unique(np.column_stack([item.frame, item.low, item.high]).astype(np.float32), axis=0)
    if isinstance(item, SceneGraph):
        places = [value for _, place in sorted(item.positions.items()) for value in place]
        return np.array([item.frame, *sorted(item.nodes), *np.ravel(sorted(item.edges)), *places], np.float64)
    return item.points_m if isinstance(item, LabelledCloud) else np.asarray(item)


def _is_telling(graphs: Sequence[SceneGraph]) -> bool:
    changes = [
        now.frame for then, now in pairwise(graphs) if (then.nodes, then.edges) != (now.nodes, now.edges)
    ]
    steps = np.diff([0, *changes])
    is_timed = len(steps) > 1 and np.ptp(steps) > 1  # Untimed key frames are spread evenly.
    return is_timed or len(changes) >= _TELLING_KEY_FRAMES or any(graph.positions for graph in graphs)
