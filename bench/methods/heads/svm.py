"""One-versus-all SVMs, with the cost chosen on inner folds that keep subjects whole."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.methods.heads.svm_solver import Solver
from bench.protocols.folds import grouped_folds

Kernel = Literal["linear", "chi2"]

_CHI2_PERIOD = 0.5
_NEGLIGIBLE_VARIANCE = 1e-6
_LEAST_TOTAL_COST = 100


@dataclass(frozen=True)
class SvmSettings:
    """`costs` are the values of C to choose from, for vectors centred and scaled to unit total variance."""

    kernel: Kernel = "linear"
    costs: tuple[float, ...] = (0.01, 0.1, 1.0, 10.0, 100.0)
    inner_folds: int = 3

    def __post_init__(self) -> None:
        if not self.costs or not all(0 < cost < np.inf for cost in self.costs):
            raise BenchError(f"svm.costs must be one or more positive numbers, not {list(self.costs)}")
        if self.inner_folds < 2:
            raise BenchError(f"svm.inner_folds must be at least 2, not {self.inner_folds}")


@dataclass(frozen=True, eq=False)
class Svm:
    """`weights` is (classes, dimensions), in the space that `feature_map` gives."""

    weights: NDArray[np.float32]
    bias: NDArray[np.float32]
    cost: float

    def margins(self, mapped: NDArray[np.float32]) -> NDArray[np.float32]:
        """(n, classes): positive on a class's own side of its plane."""
        return mapped @ self.weights.T + self.bias


def feature_map(vectors: NDArray[np.float32], kernel: Kernel) -> NDArray[np.float32]:
    """Vectors whose dot product approximates `kernel`; for chi-square, three blocks of the input's size.

    This is the homogeneous kernel map of Vedaldi and Zisserman, with the sign kept for negative values.
    """
    if kernel == "linear":
        return vectors
    size = np.abs(vectors)
    root = np.copysign(np.sqrt(size * _CHI2_PERIOD), vectors)
    phase = _CHI2_PERIOD * np.log(np.where(size > 0, size, 1))
    wave = root * float(np.sqrt(2 / np.cosh(np.pi * _CHI2_PERIOD)))
    return np.concatenate([root, wave * np.cos(phase), wave * np.sin(phase)], axis=-1)


def train_svm(
    mapped: NDArray[np.float32],
    members: NDArray[np.bool_],
    subjects: Sequence[str],
    settings: SvmSettings,
    *,
    held_out: bool = False,
) -> tuple[Svm, dict[str, Svm]]:
    """Train on `mapped` (n, d), which is overwritten. `members` (n, classes) allows several labels a row.

    With `held_out`, the second result gives each subject the SVM of the inner fold that left it out.
    With a single subject there are no inner folds: it is then empty, and the middle cost is taken.
    """
    space = _Space(mapped)
    solver = Solver(space.coordinates)
    costs = _useful_costs(settings.costs, len(mapped))
    fold_of = inner_folds(subjects, members, settings.inner_folds)
    cost = costs[len(costs) // 2]
    inner: list[NDArray[np.float64]] = []
    if fold_of and (held_out or len(costs) > 1):
        folds = np.array([fold_of[subject] for subject in subjects])
        cost, inner = _tune(solver, space.coordinates, members, folds, costs)
    planes = solver.train(np.arange(len(mapped)), members, cost, np.mean(inner, axis=0) if inner else None)
    without = [space.svm(fold_planes, cost) for fold_planes in inner if held_out]
    return space.svm(planes, cost), {name: without[fold] for name, fold in fold_of.items() if without}


def inner_folds(subjects: Sequence[str], members: NDArray[np.bool_], n_folds: int) -> dict[str, int]:
    """The fold that holds each subject out, with the classes spread evenly; none for a single subject."""
    labels: dict[str, list[str]] = {subject: [] for subject in subjects}
    for row, column in np.argwhere(members):
        labels[subjects[row]].append(str(column))
    if len(labels) < 2:
        return {}
    folds = grouped_folds({subject: subject for subject in labels}, n_folds, 0, labels)
    return {subject: index for index, fold in enumerate(folds) for subject in fold.test}


def _useful_costs(costs: Sequence[float], n_rows: int) -> list[float]:
    """In rising order, without those at which so few rows hardly move the planes; the highest always stays.

    At such costs the bias decides, so the commonest class is predicted. Inner folds of a few rows are
    too noisy to be trusted to reject that.
    """
    return sorted(cost for cost in costs if cost * n_rows >= _LEAST_TOTAL_COST or cost == max(costs))


def _tune(
    solver: Solver,
    vectors: NDArray[np.float32],
    members: NDArray[np.bool_],
    folds: NDArray[np.intp],
    costs: Sequence[float],
) -> tuple[float, list[NDArray[np.float64]]]:
    """The cost with most held-out rows right (then the least hinge loss), and each fold's planes at it."""
    planes = [np.zeros((members.shape[1], vectors.shape[1] + 1)) for _ in range(folds.max() + 1)]
    margins = np.empty(members.shape)
    tried = []
    for cost in costs:
        for fold, start in enumerate(planes):
            rows = np.flatnonzero(folds != fold)
            planes[fold] = solver.train(rows, members[rows], cost, start)
            margins[folds == fold] = vectors[folds == fold] @ planes[fold][:, :-1].T + planes[fold][:, -1]
        right = int(members[np.arange(len(members)), margins.argmax(axis=1)].sum())
        loss = float(np.square(np.maximum(1 - np.where(members, margins, -margins), 0)).sum())
        tried.append((-right, loss, cost, list(planes)))
        if len(tried) > 1 and right < -tried[-2][0] and loss > tried[-2][1]:
            break  # Past the optimum by both measures, and higher costs are the slowest to train.
    return min(tried, key=lambda attempt: attempt[:3])[2:]


class _Space:
    """The training vectors, centred, scaled and in no more dimensions than there are vectors.

    An SVM's weights lie in the span of its training vectors, so working in an orthonormal basis of
    that span changes nothing but the time: a Fisher vector has 100,000 dimensions.
    """

    def __init__(self, vectors: NDArray[np.float32]) -> None:
        self._mean = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        vectors -= self._mean
        self._scale = float(np.sqrt(np.einsum("ij,ij->i", vectors, vectors).mean())) or 1.0
        vectors /= self._scale
        self._vectors = self.coordinates = vectors
        self._mixture = None
        if vectors.shape[1] > len(vectors):
            variances, axes = np.linalg.eigh(vectors @ vectors.T)
            kept = variances > _NEGLIGIBLE_VARIANCE * variances[-1]
            self.coordinates = axes[:, kept] * np.sqrt(variances[kept])
            self._mixture = axes[:, kept] / np.sqrt(variances[kept])

    def svm(self, planes: NDArray[np.float64], cost: float) -> Svm:
        """The SVM on the original vectors that `planes` are on `coordinates`."""
        weights = (planes[:, :-1] / self._scale).astype(np.float32)
        if self._mixture is not None:
            weights = weights @ self._mixture.T @ self._vectors
        return Svm(weights, (planes[:, -1] - weights @ self._mean).astype(np.float32), cost)
