"""The contacts of a whole span as numbers: who touches whom, for how long and in which order."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from bench.core.intervals import total
from bench.methods.sec.enriched.layout import STEPS_PER_S, Flags, Floats, Layout

SpanCues = dict[str, Floats]
"""For each group of cues, a vector. What cannot be measured is NaN."""

_MAX_OBJECTS, _MAX_STEPS = 16, 2000
_CAST = 3
"""How many objects have a role of their own in each ranking."""
_PARTS, _EDGE_SHARE = 5, 0.1
_KINDS_OF_EVENT = 6
"""A contact is made or broken; between two hands, a hand and an object, or two objects."""


def contact_cues(layout: Layout) -> SpanCues:
    """Cues that depend neither on how things are numbered nor on which hand is which."""
    touching, n_hands = _contact_matrices(layout)
    grips, between = touching[:, :n_hands, n_hands:], touching[:, n_hands:, n_hands:]
    held = grips.sum(axis=1) > 0
    when = [_progress(len(row))[row].mean() if row.any() else np.inf for row in held.T]
    groups: dict[str, ArrayLike] = {
        "scene": [
            len(layout.objects),
            np.log(layout.n_steps),
            held.any(axis=0).sum(),
            (~held.any(axis=0)).sum(),
            between.any(axis=0).sum() / 2,
        ],
        "contacts: counts": _courses(np.array(list(_counts(touching, n_hands)))),
        "contacts: all rows": list(_all_rows(grips, between)),
        "contacts: most held": _by_role(grips, between, np.argsort(-held.sum(axis=0), kind="stable")),
        "contacts: first held": _by_role(grips, between, np.argsort(when, kind="stable")),
        "contacts: events": _events(touching, n_hands),
    }
    return {name: np.array(cues, float).ravel() for name, cues in groups.items()}


def _contact_matrices(layout: Layout) -> tuple[Flags, int]:
    """(steps, things, things) for the hands and the objects most touched, each kind with the busiest first.

    Things that touch nothing fill up to two hands and `_CAST` objects. The number of hands is given too.
    """
    busy = np.zeros(len(layout.paths))
    for key, times in layout.contacts.items():
        busy[list(key)] += total(times)
    hands = sorted(range(layout.n_hands), key=lambda hand: -busy[hand])[:_MAX_OBJECTS]
    objects = sorted(layout.objects, key=lambda thing: -busy[thing])[:_MAX_OBJECTS]
    n_hands = max(len(hands), 2)
    place = {hand: k for k, hand in enumerate(hands)} | {thing: k for k, thing in enumerate(objects, n_hands)}
    steps = (
        np.linspace(0, layout.n_steps - 1, np.clip(layout.n_steps, _PARTS, _MAX_STEPS)).round().astype(int)
    )
    n_things = n_hands + max(len(objects), _CAST)
    touching = np.zeros((len(steps), n_things, n_things), bool)
    for first, second in layout.contacts:
        if first in place and second in place:
            touching[:, place[first], place[second]] = layout.touching(first, second, steps)
    return touching | touching.transpose(0, 2, 1), n_hands


def _counts(touching: Flags, n_hands: int) -> Iterator[Floats]:
    """At each step, how often each small pattern of contacts occurs."""
    grips, between = 1.0 * touching[:, :n_hands, n_hands:], 1.0 * touching[:, n_hands:, n_hands:]
    held = grips.max(axis=1)
    yield touching[:, :n_hands, :n_hands].sum(axis=(1, 2)) / 2
    yield grips.max(axis=2).sum(axis=1)
    yield grips.sum(axis=2).max(axis=1)
    yield held.sum(axis=1)
    yield (grips.sum(axis=1) > 1).sum(axis=1)
    yield between.sum(axis=(1, 2)) / 2
    yield between.max(axis=2).sum(axis=1)
    for one, other in ((held, held), (held, 1 - held), (1 - held, 1 - held)):
        yield np.einsum("tij,ti,tj->t", between, one, other)
    yield ((grips @ between) * grips).sum(axis=(1, 2)) / 2
    n_handled = max(1, held.max(axis=0).sum())
    yield np.maximum.accumulate(held).sum(axis=1) / n_handled
    yield np.maximum.accumulate(held[::-1])[::-1].sum(axis=1) / n_handled


def _courses(counts: Floats) -> Floats:
    """For each of `counts` (n, steps): its level, its trend, and its mean in each part of the span."""
    from_middle = _progress(counts.shape[1]) - 0.5
    first, last = _ends(counts, _EDGE_SHARE / 2)
    levels = counts.mean(axis=1), counts.std(axis=1), counts.max(axis=1), first, last, last - first
    trends = (counts * from_middle).mean(axis=1), (counts * (abs(from_middle) - 0.25)).mean(axis=1)
    unrest = np.log1p(abs(np.diff(counts)).sum(axis=1))
    parts = (part.mean(axis=1) for part in np.array_split(counts, _PARTS, axis=1))
    return np.column_stack([*levels, *trends, unrest, *parts])


def _all_rows(grips: Flags, between: Flags) -> Iterator[Floats]:
    """For each kind of row: each cue's least, greatest and mean value over the rows with a contact."""
    upper = np.triu_indices(between.shape[1], 1)
    for rows in (grips.sum(axis=1) > 0, grips.sum(axis=1) > 1, grips.sum(axis=2) > 0, between[:, *upper]):
        cues = _row_cues(rows.T[rows.any(axis=0)] if rows.any() else rows.T)
        yield from (cues.min(axis=0), cues.max(axis=0), cues.mean(axis=0))


def _by_role(grips: Flags, between: Flags, ranking: Iterable[int]) -> Floats:
    """The rows of `ranking`'s first objects: with any hand, with both, with each, and with each other."""
    cast, rows = list(ranking)[:_CAST], []
    for place, thing in enumerate(cast):
        own = grips[:, :, thing]
        rows += [own.sum(axis=1) > 0, own.sum(axis=1) > 1, own[:, 0], own[:, 1]]
        rows += list(between[:, thing, cast[:place]].T)
    return _row_cues(np.array(rows))


def _row_cues(rows: Flags) -> Floats:
    """For each of the chain's `rows` (n, steps): how much of it is contact, in how many pieces, and when."""
    progress, n_touching = _progress(rows.shape[1]), rows.sum(axis=1)
    n_contacts = (np.diff(rows, prepend=False) & rows).sum(axis=1)
    amounts = rows.mean(axis=1), np.log1p(n_touching / STEPS_PER_S), np.log1p(n_contacts)
    first, last = _ends(rows, _EDGE_SHARE)
    begin, end = np.where(rows, progress, 1).min(axis=1), np.where(rows, progress, 0).max(axis=1)
    middle = np.where(n_touching, rows @ progress / np.maximum(n_touching, 1), 0.5)
    breaks = ~rows & (begin[:, None] < progress) & (progress < end[:, None])
    times = begin, end, np.maximum(end - begin, 0), middle, _longest(rows), _longest(breaks)
    return np.column_stack([*amounts, first, last, last - first, *times])


def _longest(rows: Flags) -> Floats:
    """Each row's longest stretch of True, as a share of its length."""
    so_far = rows.cumsum(axis=1)
    return np.asarray((so_far - np.maximum.accumulate(so_far * ~rows, axis=1)).max(axis=1) / rows.shape[1])


def _events(touching: Flags, n_hands: int) -> Floats:
    """How often each kind of event occurs, and how often each follows each."""
    step, first, second = np.nonzero(np.triu(touching[1:] != touching[:-1]))
    kinds = 2 * (1 * (first >= n_hands) + (second >= n_hands)) + touching[step + 1, first, second]
    kinds = kinds[np.lexsort((kinds, step))]
    single = np.bincount(kinds, minlength=_KINDS_OF_EVENT)
    following = np.bincount(_KINDS_OF_EVENT * kinds[:-1] + kinds[1:], minlength=_KINDS_OF_EVENT**2)
    return np.sqrt(np.concatenate([single, following], dtype=float))


def _progress(n_steps: int) -> Floats:
    return (np.arange(n_steps) + 0.5) / n_steps


def _ends(rows: Floats | Flags, share: float) -> tuple[Floats, Floats]:
    """Each row's mean over its first and over its last `share`."""
    count = max(1, int(share * rows.shape[1]))
    return rows[:, :count].mean(axis=1), rows[:, -count:].mean(axis=1)
