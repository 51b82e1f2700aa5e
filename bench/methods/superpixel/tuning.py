"""Choosing the weights of Eq. 1 on the training subjects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from bench.methods.heads.head import inner_folds
from bench.methods.superpixel.mining import MiningSettings, mine
from bench.methods.superpixel.pooling import Vocabulary
from bench.methods.superpixel.sampling import sample_pool
from bench.methods.superpixel.similarity import Weights
from bench.methods.windows import LabelledSpans

TUNING_WINDOWS = 600
EQUAL: Weights = (1 / 3, 1 / 3, 1 / 3)
GRID: tuple[Weights, ...] = tuple((a / 5, b / 5, (5 - a - b) / 5) for a in range(6) for b in range(6 - a))

_FOLDS = 3
_POOL_GROUPS = 4000
_MINED_GROUPS = 500
_RIDGES = (0.1, 1.0, 10.0)


def tune_weights(
    labelled: Sequence[LabelledSpans], settings: MiningSettings, top_n: int, random: np.random.Generator
) -> Weights:
    """The point of `GRID` whose mined groups best tell the classes of held-out subjects' spans.

    Each point gets a small copy of the whole method on three inner folds, with ridge regression for the
    SVMs. Its squared error, unlike an accuracy, still tells weights apart when there are few spans.
    """
    members = np.concatenate([own.members for own in labelled])
    subjects = [own.example.subject for own in labelled for _ in own.spans]
    n_classes = members.shape[1]
    small = replace(settings, groups_per_class=min(settings.groups_per_class, _MINED_GROUPS // n_classes + 1))
    errors = np.zeros((len(GRID), len(_RIDGES)))
    for fold in inner_folds(subjects, members, _FOLDS):
        kept = [own for own in labelled if own.example.subject not in fold]
        pool = sample_pool(kept, _POOL_GROUPS // n_classes + 1, random)
        if not len(pool.classes):
            continue
        held_out = np.array([subject in fold for subject in subjects])
        for place, weights in enumerate(GRID):
            vectors = Vocabulary(mine(pool, weights, small), weights, top_n).pooled_training(labelled)
            errors[place] += _ridge_errors(vectors, members, held_out)
    return GRID[int(errors.min(axis=1).argmin())] if errors.any() else EQUAL


def _ridge_errors(
    vectors: NDArray[np.float32], members: NDArray[np.bool_], held_out: NDArray[np.bool_]
) -> list[float]:
    centred = vectors - vectors[~held_out].mean(axis=0)
    products = (centred @ centred[~held_out].T).astype(np.float64)
    products /= products[~held_out].diagonal().mean() or 1.0
    targets = members - members[~held_out].mean(axis=0)
    errors = []
    for ridge in _RIDGES:
        mixture = np.linalg.solve(products[~held_out] + ridge * np.eye(products.shape[1]), targets[~held_out])
        errors.append(float(np.square(products[held_out] @ mixture - targets[held_out]).sum()))
    return errors
