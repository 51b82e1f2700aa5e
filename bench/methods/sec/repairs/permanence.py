"""Object permanence (section 5.3): one node per thing, whatever ids the tracker gave it."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from bench.core.intervals import Intervals, clip, hull, intersect, total, unite
from bench.core.scene import Pair, pair
from bench.core.segment import Span
from bench.methods.sec.tracks import Tracks

ATTACHED = 0.85
"""The share of their common time for which a fragment touches its host."""

_EDGE_FRAMES = 3
"""How late a tracker may report a contact or a position."""


def close_dropouts(tracks: Tracks, gap_frames: float) -> Tracks:
    """Put back each node that is lost for `gap_frames` at most, with the contacts that outlast the loss."""

    def joined(first: int, second: int, times: Intervals) -> list[Span]:
        gaps = (Span(a.stop, b.start) for a, b in pairwise(times) if b.start - a.stop <= gap_frames)
        lost = [gap for gap in gaps if tracks.relation(first, second, gap.start) == "A"]
        return unite([*times, *lost])

    return replace(
        tracks,
        presence={node: unite(times, gap_frames) for node, times in tracks.presence.items()},
        contacts={key: joined(*key, times) for key, times in tracks.contacts.items()},
    )


def bind_fragments(tracks: Tracks, hands: Collection[int] = ()) -> Tracks:
    """Merge each node that appears touching another, and never parts from it, into that one.

    An arm that follows the hand into view is such a fragment, and so is a cup's rim that a hand cuts off.
    An object uncovered on a plate looks the same, except that it also appears touching the cover. So a
    node that appears or vanishes against a third one is left alone, unless one of the two is in `hands`.
    """
    links = []
    for node in tracks.presence:
        life = tracks.life(node)
        if life.start == tracks.extent.start:
            continue
        hosts = [
            other
            for other in tracks.partners[node]
            if (tracks.life(other).start, other) < (life.start, node) and _attached(tracks, node, other)
        ]
        witnesses = tracks.touching_at(node, life.start)
        if life.stop < tracks.extent.stop:
            witnesses |= tracks.touching_at(node, life.stop - 1)
        if not witnesses <= {*hosts, *hands}:
            hosts = [host for host in hosts if host in hands]
        if hosts:
            links.append((node, max(hosts, key=lambda host: total(tracks.partners[node][host]))))
    return merge_nodes(tracks, links)


def bind_limbs(tracks: Tracks, within_frames: float) -> Tracks:
    """Merge each node that meets another, touches nothing that the other does not, and leaves with it.

    A forearm is often seen apart from its hand for a while. Objects that lay there before do not qualify.
    """
    links = []
    for node, partners in tracks.partners.items():
        life = tracks.life(node)
        if not tracks.extent.start < life.start < life.stop < tracks.extent.stop:
            continue
        company = tracks.touching_at(node, life.start)
        for other in partners:
            visit = clip(tracks.presence[other], Span(life.start, tracks.extent.stop))[:1]
            leaves_too = visit and life.stop - within_frames <= visit[0].stop <= life.stop + within_frames
            if (
                leaves_too
                and visit[0].stop < tracks.extent.stop
                and tracks.life(other).start > tracks.extent.start
                and (not company or other in company)
                and partners.keys() - {other} <= tracks.touching(other, life).keys()
            ):
                links.append((node, other))
                break
    return merge_nodes(tracks, links)


def _attached(tracks: Tracks, first: int, second: int) -> bool:
    together = intersect(tracks.presence[first], tracks.presence[second])
    touching = tracks.partners[first][second]
    if not together:
        return False
    common, touched = hull(together), hull(touching)
    at_both_ends = max(touched.start - common.start, common.stop - touched.stop) <= _EDGE_FRAMES
    return at_both_ends and total(touching) >= ATTACHED * total(together)


def recognise_returns(tracks: Tracks, gap_frames: float) -> Tracks:
    """Merge each node that appears within `gap_frames` of another's last sighting, in its stead, into it.

    Candidates must agree in what they touch. The nearest in time wins; where positions are known, the
    nearest in space, which must be within the scene's spread.
    """
    gone = sorted((tracks.life(node).stop, node) for node in tracks.presence)
    gone = [(frame, node) for frame, node in gone if frame < tracks.extent.stop]
    options = []
    for node in tracks.presence:
        born = tracks.life(node).start
        if born == tracks.extent.start:
            continue
        company = tracks.touching_at(node, born)
        recent = gone[bisect_left(gone, (born - gap_frames,)) : bisect_right(gone, (born + 1,))]
        for frame, lost in recent:
            former = tracks.touching_at(lost, frame - 1)
            if frame == born or company == former:
                distance = _relative_distance(tracks, lost, node)
                if distance < 1:
                    options.append((len(company ^ former), distance, born - frame, lost, node))
    links: list[Pair] = []
    ended, begun = set(), set()
    for *_, lost, node in sorted(options):
        if lost not in ended and node not in begun:
            ended.add(lost)
            begun.add(node)
            links.append((node, lost))
    return merge_nodes(tracks, links)


def _relative_distance(tracks: Tracks, lost: int, node: int) -> float:
    """How far `node` appears from where `lost` was last, in units of the scene's spread; 0 if unknown."""
    if lost not in tracks.positions or node not in tracks.positions:
        return 0.0
    last, first = tracks.positions[lost][-1], tracks.positions[node][0]
    if last[0] < tracks.life(lost).stop - _EDGE_FRAMES or not tracks.spread:
        return 0.0
    return float(np.linalg.norm(first[1:] - last[1:])) / tracks.spread


def join_given_hands(tracks: Tracks) -> Tracks:
    """Make one node of the ids that the data gives as one hand."""
    first: dict[str, int] = {}
    names = {node: name for node in tracks.presence if (name := tracks.hand_name(node))}
    return merge_nodes(
        tracks, [(n, host) for n, name in names.items() if (host := first.setdefault(name, n)) != n]
    )


def _linked_groups(nodes: Collection[int], links: Collection[Pair]) -> list[list[int]]:
    """The connected groups, each sorted. Loading SciPy for its DisjointSet would take longer than a fit."""
    group_of = {node: [node] for node in nodes}
    for link in links:
        smaller, larger = sorted((group_of[node] for node in link), key=len)
        if smaller is not larger:
            larger += smaller
            group_of |= dict.fromkeys(smaller, larger)
    return [sorted(group) for group in {group[0]: group for group in group_of.values()}.values()]


def merge_nodes(tracks: Tracks, links: Collection[Pair]) -> Tracks:
    """Make one node of each linked group. It takes the number, and the path, of its oldest member.

    A link is a part and its host. A given hand is never a part of anything but itself.
    """
    links = [(part, host) for part, host in links if tracks.hand_name(part) in (None, tracks.hand_name(host))]
    if not links:
        return tracks
    parts = {group[0]: group for group in _linked_groups(tracks.presence, links)}
    whole = {part: node for node, group in parts.items() for part in group}

    def joined(relation: Mapping[Pair, Intervals]) -> dict[Pair, Intervals]:
        spans: dict[Pair, list[Span]] = defaultdict(list)
        for (first, second), times in relation.items():
            if whole[first] != whole[second]:
                spans[pair(whole[first], whole[second])] += times
        return {key: unite(times) for key, times in sorted(spans.items())}

    positions = {}
    for node, group in parts.items():
        if paths := [tracks.positions[part] for part in group if part in tracks.positions]:
            rows = np.concatenate(paths)
            positions[node] = rows[np.unique(rows[:, 0], return_index=True)[1]]
    parts = dict(sorted(parts.items()))
    return replace(
        tracks,
        presence={
            n: unite(period for p in group for period in tracks.presence[p]) for n, group in parts.items()
        },
        contacts=joined(tracks.contacts),
        members={
            n: {i: r for p in group for i, r in tracks.members[p].items()} for n, group in parts.items()
        },
        overlaps=joined(tracks.overlaps),
        positions=positions,
    )
