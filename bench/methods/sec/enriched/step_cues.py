"""What one hand does at each step: its relations to the objects in its roles, over several time scales."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from bench.methods.sec.enriched.casting import Cast, cast_by_step, touching_by_step
from bench.methods.sec.enriched.layout import Floats, Layout, Things, length
from bench.methods.sec.enriched.relations import SLIGHT, Relation, contrast, move

StepCues = dict[str, NDArray[np.float32]]
"""For each group of cues, an array (steps, cues). What cannot be measured is NaN."""

# All in steps. Lags look to one side, strides to both, and windows are averaged over.
_LAGS = (2, 5, 10, 20, 40)
_STRIDES = (2, 5, 10)
_WINDOWS = (5, 11, 21, 41)
_HORIZONS = (30, 100)
_HOME = 150
_JITTER, _STROKE = 1.0, 5.0
"""The deviations of two filters: one removes a tracker's noise, and one also strokes such as stirring."""


def step_cues(layout: Layout, hand: int) -> tuple[StepCues, Cast]:
    """The cues of `hand`, and its roles. No cue depends on the axes, on box sizes or on which hand it is."""
    fine, coarse = layout.smoothed(_JITTER), layout.smoothed(_STROKE)
    cast = cast_by_step(fine, hand)
    groups = {"contacts": _contacts(layout, hand, cast)}
    movers: dict[str, Things] = {"hand": hand, "primary": cast.primary}
    for role, things in movers.items():
        groups[f"{role}: motion"] = _motion(fine, things)
        groups[f"{role}: rhythm"] = _rhythm(fine, coarse, things)
        groups[f"{role}: excursion"] = _excursion(fine, coarse, things)
    relations = {
        "hand to primary": Relation(fine, hand, cast.primary),
        "hand to nearest": Relation(fine, hand, cast.nearest),
        "hand to secondary": Relation(fine, hand, cast.secondary),
        "primary to secondary": Relation(fine, cast.primary, cast.secondary),
    }
    for roles, relation in relations.items():
        groups[f"{roles}: static"] = _static(relation)
        groups[f"{roles}: dynamic"] = _dynamic(relation)
    for roles in ("hand to primary", "hand to nearest"):
        groups[f"{roles}: together"] = _together(relations[roles])
    return {name: np.array(list(cues), np.float32).T for name, cues in groups.items()}, cast


def _motion(layout: Layout, things: Things) -> Iterator[Floats]:
    here = layout.centres(things, layout.steps)
    for stride in (1, 3, 6):
        yield length(move(layout, things, stride))
    for lag in (*_LAGS, 2 * _LAGS[-1]):
        yield from _both_sides(
            *(length(layout.centres(things, layout.steps + k) - here) for k in (-lag, lag))
        )
    for stride in _STRIDES:
        yield move(layout, things, stride) @ layout.up
    speed = np.nan_to_num(length(move(layout, things, 3)))
    for window in _WINDOWS[1::2]:
        yield speed / (maximum_filter1d(speed, 2 * window) + SLIGHT)
        for extreme in (minimum_filter1d, maximum_filter1d):
            yield from _before_and_after(extreme(speed, window), window)


def _rhythm(fine: Layout, coarse: Layout, things: Things) -> Iterator[Floats]:
    """How much it moves, and how much of that is to and fro."""
    speed = length(move(fine, things, 1)) / 2
    swing = length(fine.centres(things, fine.steps) - coarse.centres(things, fine.steps))
    yield length(move(coarse, things, 2))
    for window in _WINDOWS:
        for signal in (speed, swing):
            level = _mean(signal, window)
            yield level
            yield from _both_sides(*_before_and_after(5 * level, window))
        yield length(move(fine, things, window // 2)) / (window * _mean(speed, window) + SLIGHT)


def _excursion(fine: Layout, coarse: Layout, things: Things) -> Iterator[Floats]:
    """How far it gets from here, and how it moves against where it was long before and will be long after."""
    steps, here = fine.steps, fine.centres(things, fine.steps)

    def farthest(horizon: int) -> Floats:
        lags = np.linspace(0, horizon, 6, dtype=int)[1:]
        return np.asarray(
            np.max([length(coarse.centres(things, steps + lag) - here) for lag in lags], axis=0)
        )

    for horizon in _HORIZONS:
        yield from _both_sides(farthest(-horizon), farthest(horizon))
    homes = [coarse.centres(things, steps + lag) for lag in (-_HOME, _HOME)]
    yield np.minimum(*(length(home - here) for home in homes))
    for home in homes:
        yield length(home - here)
        yield (here - home) @ fine.up
        for stride in _STRIDES[:2]:
            before, after = (length(home - fine.centres(things, steps + lag)) for lag in (-stride, stride))
            yield after - before


def _static(relation: Relation) -> Iterator[Floats]:
    """The distance, also against the least and the greatest in the seconds around; and the elevation."""
    distance = relation.distance()
    around = [relation.distance(lag) for lag in range(-80, 81, 10)]
    least, greatest = np.min(around, axis=0), np.max(around, axis=0)
    yield from (distance, distance - least, greatest - distance)
    yield (distance - least) / (greatest - least + SLIGHT)
    yield relation.elevation()


def _dynamic(relation: Relation) -> Iterator[Floats]:
    distance = relation.distance()
    for lag in _LAGS:
        yield distance - relation.distance(-lag)
        yield relation.distance(lag) - distance
    for stride in _STRIDES[:2]:
        yield relation.parting(stride)
        yield relation.heading(stride)


def _together(relation: Relation) -> Iterator[Floats]:
    """Whether the two move alike, and whether their offset is what it was and what it will be."""
    for stride in _STRIDES:
        yield relation.togetherness(stride)
        yield length(relation.offset(stride) - relation.offset(-stride))
    for window in _WINDOWS[1::2]:
        yield from _before_and_after(_mean(relation.togetherness(_STRIDES[1]), window), window)
    for lag in _LAGS[:-1]:
        yield from _both_sides(*(length(relation.offset(k) - relation.offset()) for k in (-lag, lag)))


def _contacts(layout: Layout, hand: int, cast: Cast) -> Iterator[Floats]:
    """What the hand touches, and what else touches its primary object: now, before and after."""
    held, by_hands, by_objects = np.zeros((3, layout.n_steps))
    for other, path in enumerate(layout.paths):
        steps = path.steps
        if other != hand:
            held[steps] += layout.touching(hand, other, steps)
            count = by_hands if other < layout.n_hands else by_objects
            count[steps] += touching_by_step(layout, cast.primary[steps], other, steps)
    gripped = touching_by_step(layout, cast.primary, hand, layout.steps).astype(float)
    for signal in (gripped, held, by_hands, by_objects):
        yield signal
        for window in _WINDOWS:
            yield from _before_and_after(_mean(signal, window), window)


def _mean(signal: Floats, window: int) -> Floats:
    return np.asarray(uniform_filter1d(np.nan_to_num(signal), window, mode="nearest"))


def _before_and_after(windowed: Floats, window: int) -> tuple[Floats, Floats]:
    """From values of windows centred on each step, those of the windows that end and that begin there."""
    steps = np.arange(len(windowed))
    return windowed.take(steps - window // 2, mode="clip"), windowed.take(steps + window // 2, mode="clip")


def _both_sides(before: Floats, after: Floats) -> tuple[Floats, Floats, Floats]:
    return before, after, contrast(before, after)
