"""Folds within a training fold. They keep subjects whole."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bench.protocols.folds import grouped_folds


def inner_folds(subjects: Sequence[str], members: NDArray[np.bool_], n_folds: int) -> list[frozenset[str]]:
    """The subjects that each fold holds out, with the classes spread evenly; none for a single subject."""
    labels: dict[str, list[str]] = {subject: [] for subject in subjects}
    for row, column in np.argwhere(members):
        labels[subjects[row]].append(str(column))
    if len(labels) < 2:
        return []
    folds = grouped_folds({subject: subject for subject in labels}, n_folds, 0, labels)
    return [frozenset(fold.test) for fold in folds]


def fold_indices(folds: Sequence[frozenset[str]], subjects: Sequence[str]) -> NDArray[np.intp]:
    """For each of `subjects`, the place in `folds` of the fold that holds it out."""
    fold_of = {subject: index for index, fold in enumerate(folds) for subject in fold}
    return np.array([fold_of[subject] for subject in subjects])
