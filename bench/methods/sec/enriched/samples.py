"""Cues as a table to learn from, and the validation that every choice within a training fold goes by."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from bench.methods.heads.head import fold_indices, inner_folds
from bench.methods.sec.enriched.layout import Flags, Floats, Indices
from bench.methods.sec.enriched.motion_cues import SENSOR_BOUND

Cues = Mapping[str, NDArray[Any]]
"""For each group of cues, a vector or an array (rows, cues)."""

Margins = Callable[[Floats], Floats]
"""From rows (n, cues) to a score for each class (n, classes); higher is likelier."""

INNER_FOLDS = 3
_CLEAR_DEVIATIONS = 2.0


@dataclass(frozen=True, eq=False)
class Samples:
    """Training rows.

    Attributes
    ----------
    rows : (n, cues), with NaN for what was not measured.
    groups : (cues,), the group of each cue.
    labels : (n,), each an index into `n_classes` classes.
    folds : (n,), the inner fold that holds the row out.
    is_original : (n,), False for the rows of varied copies.
    """

    rows: Floats
    groups: NDArray[np.str_]
    labels: Indices
    n_classes: int
    folds: Indices
    is_original: Flags

    def where(self, chosen: Flags) -> Self:
        """The `chosen` rows."""
        columns = {name: getattr(self, name)[chosen] for name in ("rows", "labels", "folds", "is_original")}
        return replace(self, **columns)

    def splits(self) -> Iterator[tuple[Self, Flags]]:
        """For each inner fold, the samples outside it and which rows it holds. One fold alone gives none."""
        for fold in np.unique(self.folds):
            if not (held := self.folds == fold).all():
                yield self.where(~held), held

    def held_out_margins(self, learn: Callable[[Self], Margins]) -> Floats:
        """For each original row, the margins of a classifier that did not learn from its fold, or else 0."""
        margins = np.zeros((len(self.rows), self.n_classes))
        for training, held in self.splits():
            margins[held & self.is_original] = learn(training)(self.rows[held & self.is_original])
        return margins[self.is_original]

    def hits(self, margins: Floats) -> Flags:
        """Which of the original rows `margins` name rightly."""
        return np.asarray((margins.argmax(axis=1) == self.labels[self.is_original]) & margins.any(axis=1))


def with_direction_if_needed(samples: Samples, learn: Callable[[Samples], Margins]) -> tuple[Samples, Floats]:
    """Blank the cues that hang on axes or box sizes, unless held-out samples clearly need them.

    Returns
    -------
    The samples to learn from, and their held-out margins.
    """
    bound = np.array([group.endswith(SENSOR_BOUND) for group in samples.groups])
    free = replace(samples, rows=np.where(bound, np.nan, samples.rows))
    free_margins = free.held_out_margins(learn)
    if np.isfinite(samples.rows[:, bound]).any():
        margins = samples.held_out_margins(learn)
        if clearly_better(samples.hits(margins), free.hits(free_margins)):
            return samples, margins
    return free, free_margins


def clearly_better(hits: Flags, rival_hits: Flags) -> bool:
    """A sign test: whether one classifier wins two standard deviations more cases than it loses."""
    wins, losses = int((hits & ~rival_hits).sum()), int((rival_hits & ~hits).sum())
    return wins > losses and bool(wins - losses >= _CLEAR_DEVIATIONS * np.sqrt(wins + losses))


def folds_of(
    subjects: Sequence[str], recordings: Sequence[int], labels: Sequence[str], n_folds: int
) -> Indices:
    """An inner fold for each item. Subjects stay whole or, if there is only one, recordings do."""
    members = np.array(labels)[:, None] == np.unique(labels)
    for units in (subjects, recordings, range(len(labels))):
        names = list(map(str, units))
        if folds := inner_folds(names, members, n_folds):
            return fold_indices(folds, names)
    return np.zeros(len(labels), np.intp)


def flat(cues: Cues) -> Floats:
    """All groups side by side."""
    return np.concatenate(list(cues.values()), axis=-1)


def groups_of(cues: Cues) -> NDArray[np.str_]:
    """The group of each column of `flat(cues)`."""
    return np.repeat(list(cues), [values.shape[-1] for values in cues.values()])


def group_weights(groups: NDArray[np.str_], used: Flags) -> Floats:
    """A weight for each cue, such that each group's `used` cues weigh 1 together, however many they are."""
    _, group = np.unique(groups, return_inverse=True)
    return np.asarray(used / np.maximum(np.bincount(group, used), 1)[group])


def known_mean(rows: Floats) -> Floats:
    """Each column's mean over the rows that measured it, or 0."""
    return np.asarray(np.nansum(rows, axis=0) / np.maximum(np.isfinite(rows).sum(axis=0), 1))
