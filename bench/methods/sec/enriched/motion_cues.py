"""The geometry of a whole span as numbers: how the roles move, and how they lie to each other."""

from collections.abc import Iterator

import numpy as np

from bench.methods.sec.enriched.contact_cues import SpanCues
from bench.methods.sec.enriched.layout import Floats, Indices, Layout, dot, length
from bench.methods.sec.enriched.relations import DYNAMIC, SLIGHT, STATIC, Relation, contrast, move

ROLES = ("hand", "primary", "secondary")
SENSOR_BOUND = ("direction", "place", "boxes")
"""The kinds of cue that hang on the sensor's axes or on box sizes."""

_EDGE_SHARE = 0.1
_TINY = 1e-6


def motion_cues(layout: Layout, cast: tuple[int, int, int]) -> SpanCues:
    """Cues of the hand, the primary and the secondary object in `cast`.

    Relations are read at three moments: at the start, while the primary object moves, and at the end.
    """
    moments = _moments(layout, *cast[:2])
    groups = {}
    for role, thing in zip(ROLES, cast, strict=True):
        groups[f"{role}: motion"] = _motion(layout, thing, moments)
        groups[f"{role}: direction"] = _direction(layout, thing, moments)
    for index in range(2):
        roles, relation = " to ".join(ROLES[index : index + 2]), Relation(layout, *cast[index : index + 2])
        groups[f"{roles}: static"] = _static(relation, moments)
        groups[f"{roles}: dynamic"] = _dynamic(relation, cast[1], moments)
        groups[f"{roles}: place"] = _place(relation, moments)
        groups[f"{roles}: boxes"] = _boxes(relation, moments)
    return {name: np.hstack(list(cues)) for name, cues in groups.items()}


def _moments(layout: Layout, hand: int, primary: int) -> Floats:
    """(3, steps): the weight of each step in the start, the work and the end."""
    edge = layout.steps < max(1, int(_EDGE_SHARE * layout.n_steps))
    work = np.nan_to_num(length(move(layout, primary, 1))) * (layout.seen(hand) + SLIGHT) + _TINY
    weights = np.array([edge, work, edge[::-1]])
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def _motion(layout: Layout, thing: int, moments: Floats) -> Iterator[Floats]:
    centres, seen = layout.centres(thing, layout.steps), layout.seen(thing)
    start, work, end = moments @ centres
    speed = length(move(layout, thing, 1)) / 2
    yield np.log(np.array([length(end - start), speed.sum()]) + 2 * SLIGHT)
    yield length(end - start) / (speed.sum() + SLIGHT)
    yield speed @ layout.steps / layout.n_steps / (speed.sum() + _TINY)
    yield np.array([end - start, work - (start + end) / 2]) @ layout.up
    yield np.append(moments[::2] @ seen, seen.mean())


def _direction(layout: Layout, thing: int, moments: Floats) -> Iterator[Floats]:
    start, _, end = moments @ layout.centres(thing, layout.steps)
    moves = move(layout, thing, 1)
    yield (end - start) / (length(end - start) + 4 * SLIGHT)
    yield moments[1] @ moves / (moments[1] @ length(moves) + SLIGHT / 2)


def _static(relation: Relation, moments: Floats) -> Iterator[Floats]:
    distances = moments @ relation.distance()
    yield np.log(distances + 2 * SLIGHT)
    yield moments @ relation.elevation()
    yield _shares(relation.static(), len(STATIC))


def _dynamic(relation: Relation, primary: int, moments: Floats) -> Iterator[Floats]:
    start, _, end = moments @ relation.distance()
    moves = move(relation.layout, primary, 1)
    yield contrast(start, end)
    yield moments[1] @ relation.togetherness(1)
    # Positive if the first thing is ahead on the primary object's way, as a hand that pulls is.
    yield moments[1] @ (dot(relation.bearing, moves) / (length(moves) + SLIGHT / 2))
    yield _shares(relation.dynamic(), len(DYNAMIC))


def _place(relation: Relation, moments: Floats) -> Iterator[Floats]:
    bearings = (moments @ relation.bearing).ravel()
    yield from (bearings, abs(bearings))


def _boxes(relation: Relation, moments: Floats) -> Iterator[Floats]:
    """How the first box's faces lie to the second's, how much of it the second covers, and how both grow."""
    layout, offset = relation.layout, relation.offset()
    own, other = (layout.sizes(thing, layout.steps) for thing in (relation.first, relation.second))
    reach = (own + other) / 2 + _TINY
    for side in (-1, 1):
        yield np.tanh(moments @ ((offset + side * (own - other) / 2) / reach)).ravel()
    covered = (np.clip(reach - abs(offset), 0, np.minimum(own, other)) + _TINY) / (own + _TINY)
    yield (moments @ covered).ravel()
    yield moments @ covered.prod(axis=1)
    for sizes in (own, other):
        yield np.diff(np.log(length(moments[::2] @ sizes) + _TINY))


def _shares(symbols: Indices, n_symbols: int) -> Floats:
    """Each symbol's share of the measured steps."""
    measured = symbols[symbols >= 0]
    return np.bincount(measured, minlength=n_symbols) / (len(measured) or np.nan)
