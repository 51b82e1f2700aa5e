"""Copies of a training recording as another person and another sensor might have given it."""

from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from bench.core.intervals import Intervals, clip, unite
from bench.core.segment import Span
from bench.methods.sec.enriched.layout import Floats, Indices, Layout, Path, interpolated

# Standard deviations at a strength of 1: of logarithms for paces and scales, in units, and in steps.
_PACE, _LOCAL_PACE, _PACE_STEPS = 0.3, 0.6, 15
_SCALE, _SHEAR, _BOX_SIDE = 0.2, 0.12, 0.15
_OFFSET, _MOST_NOISE, _NOISE_STEPS = 0.1, 0.12, 1.2
_CONTACT_EDGE, _CONTACT_REACH = 4.0, 4.0

_STEPS_PER_LOSS = 150
_LONGEST_HAND_LOSS, _LONGEST_OBJECT_LOSS, _LONGEST_CONTACT_LOSS = 10, 50, 15


def varied(layout: Layout, rng: np.random.Generator, strength: float) -> tuple[Layout, Indices]:
    """A copy of `layout` at an uneven pace, in a distorted space, with noise and with things lost for a time.

    Space is never mirrored and hardly turned, since direction may be the class.

    Returns
    -------
    The copy, and for each of its steps the step of `layout` that it shows.
    """
    source = _uneven_time(layout.n_steps, rng, strength)
    distortion = np.eye(3) + rng.normal(0, _SHEAR * strength, (3, 3))
    distortion *= np.exp(rng.normal(0, _SCALE * strength))
    noise = rng.uniform(0, _MOST_NOISE * strength)
    paths = []
    for index, original in enumerate(layout.paths):
        path = _retimed(original, source)
        jitter = gaussian_filter1d(rng.normal(0, noise, path.centres.shape), _NOISE_STEPS, axis=0)
        centres = (path.centres + rng.normal(0, _OFFSET * strength, 3) + jitter) @ distortion.T
        path = replace(
            path,
            centres=centres * (path.centres != 0).any(axis=0),  # A picture's plane stays a plane.
            sizes=path.sizes * np.exp(rng.normal(0, _BOX_SIDE * strength, 3)),
        )
        longest = _LONGEST_HAND_LOSS if index < layout.n_hands else _LONGEST_OBJECT_LOSS
        paths.append(_with_losses(path, _losses(len(path.seen), longest, rng, strength)))
    contacts = {key: _loosened(times, source, rng, strength) for key, times in layout.contacts.items()}
    return Layout(paths, layout.n_hands, len(source), contacts), np.round(source).astype(np.intp)


def _uneven_time(n_steps: int, rng: np.random.Generator, strength: float) -> Floats:
    """For each new step, the old one that it shows, as a fraction."""
    knots = rng.normal(0, _LOCAL_PACE * strength, n_steps // _PACE_STEPS + 2)
    local = np.interp(np.arange(n_steps) / _PACE_STEPS, np.arange(len(knots)), knots)
    lasts = np.exp(local + rng.normal(0, _PACE * strength))
    middles = np.arange(max(1, round(lasts.sum()))) + 0.5
    return np.asarray(np.interp(middles, np.cumsum(lasts) - lasts / 2, np.arange(n_steps)))


def _retimed(path: Path, source: Floats) -> Path:
    start, stop = np.searchsorted(source, [path.start - 0.5, path.start + len(path.seen) - 0.5]).tolist()
    start = min(start, len(source) - 1)
    shown = source[start : max(stop, start + 1)]
    nearest = (np.round(shown).astype(int) - path.start).clip(0, len(path.seen) - 1)
    return Path(
        path.name,
        start,
        interpolated(shown, path.steps, path.centres),
        path.sizes[nearest],
        path.seen[nearest],
    )


def _losses(n_steps: int, longest: int, rng: np.random.Generator, strength: float) -> list[Span]:
    starts = rng.integers(n_steps, size=rng.poisson(strength * n_steps / _STEPS_PER_LOSS)).tolist()
    return unite(Span(start, start + int(rng.integers(1, longest))) for start in starts)


def _with_losses(path: Path, losses: Intervals) -> Path:
    kept = np.ones(len(path.seen), bool)
    for loss in losses:
        kept[slice(*loss)] = False
    kept[[0, -1]] = True
    centres = interpolated(path.steps, path.steps[kept], path.centres[kept])
    return replace(path, centres=centres, seen=path.seen & kept)


def _loosened(times: Intervals, source: Floats, rng: np.random.Generator, strength: float) -> list[Span]:
    """A pair's contacts in the new time: each made and broken a little earlier or later, and some cut."""
    whole, reach = Span(0, len(source)), rng.normal(0, _CONTACT_REACH * strength)
    edges = np.searchsorted(source, np.reshape(times, (-1, 2)) - 0.5)
    shifts = rng.normal(0, _CONTACT_EDGE * strength, edges.shape) + np.array([-reach, reach])
    edges = np.round(edges + shifts * ~np.isin(edges, whole)).astype(int).clip(*whole)
    moved = unite(Span(start, stop) for start, stop in edges.tolist() if start < stop)
    cuts = [0, *np.ravel(_losses(whole.stop, _LONGEST_CONTACT_LOSS, rng, strength)).tolist(), whole.stop]
    kept = (Span(start, stop) for start, stop in zip(cuts[::2], cuts[1::2], strict=True) if start < stop)
    return [part for window in kept for part in clip(moved, window)]
