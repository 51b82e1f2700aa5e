"""One-versus-all SVMs, with the cost chosen on inner folds that keep subjects whole."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bench.core.settings import Checked, Positive
from bench.methods.heads.head import Head, HeadTraining, InnerFold, fold_indices, inner_folds
from bench.methods.heads.svm_solver import Solver
from bench.methods.method import Arrays, Floats

Kernel = Literal["linear", "chi2"]

_CHI2_PERIOD = 0.5
_NEGLIGIBLE_VARIANCE = 1e-6
_LEAST_TOTAL_COST = 100


@dataclass(frozen=True, eq=False)
class Planes:
    """`weights` is (classes, dimensions), in the space that `feature_map` gives."""

    weights: Floats
    bias: Floats
    cost: float

    def margins(self, mapped: Floats) -> Floats:
        """(n, classes): positive on a class's own side of its plane."""
        return mapped @ self.weights.T + self.bias


def feature_map(vectors: Floats, kernel: Kernel) -> Floats:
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


@dataclass
class Svm(Head, Checked):
    """`costs` are the values of C to choose from, for vectors centred and scaled to unit total variance.

    With a single training subject there are no inner folds, and the middle cost is taken.
    """

    kernel: Kernel = "linear"
    costs: Annotated[tuple[Positive, ...], Field(min_length=1)] = (0.01, 0.1, 1.0, 10.0, 100.0)
    inner_folds: Annotated[int, Field(ge=2)] = 3

    def fit(self, training: HeadTraining) -> None:
        vectors, members, subjects = training.samples()
        space = _Space(vectors)
        solver = Solver(space.coordinates)
        costs = _useful_costs(self.costs, len(vectors))
        folds = inner_folds(subjects, members, self.inner_folds)
        cost = costs[len(costs) // 2]
        inner: list[NDArray[np.float64]] = []
        if folds and (training.calibrating or len(costs) > 1):
            cost, inner = _tune(solver, space.coordinates, members, fold_indices(folds, subjects), costs)
        start = np.mean(inner, axis=0) if inner else None
        self.planes = space.planes(solver.train(np.arange(len(vectors)), members, cost, start), cost)
        if training.calibrating:
            self.held_out = [
                InnerFold(fold, space.planes(planes, cost).margins)
                for fold, planes in zip(folds, inner, strict=True)
            ]

    def scores(self, vectors: Floats) -> Floats:
        return self.planes.margins(vectors)

    def mapped(self, vectors: Floats) -> Floats:
        return feature_map(vectors, self.kernel)

    def absent_score(self, scores: Floats) -> float:
        return -1.0

    def score_unit(self, scores: Floats) -> float:
        return 1.0  # Training fixes the scale of margins.

    def tuned(self) -> Self:
        return replace(self, costs=(self.planes.cost,))

    def state(self) -> Arrays:
        return {"weights": self.planes.weights, "bias": self.planes.bias, "cost": np.array(self.planes.cost)}

    def restore(self, state: Arrays) -> None:
        self.planes = Planes(state["weights"], state["bias"], float(state["cost"]))


def _useful_costs(costs: Sequence[float], n_rows: int) -> list[float]:
    """In rising order, without those at which so few rows hardly move the planes; the highest always stays.

    At such costs the bias decides, so the commonest class is predicted. Inner folds of a few rows are
    too noisy to be trusted to reject that.
    """
    return sorted(cost for cost in costs if cost * n_rows >= _LEAST_TOTAL_COST or cost == max(costs))


def _tune(
    solver: Solver,
    vectors: Floats,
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

    def __init__(self, vectors: Floats) -> None:
        self._mean = vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
        vectors -= self._mean
        self._scale = float(np.sqrt(np.einsum("ij,ij->i", vectors, vectors).mean())) or 1.0
        vectors /= self._scale
        self._vectors = self.coordinates = vectors
        self._mixture = None
        if vectors.shape[1] > len(vectors):
            variances, axes = _principal_mixtures(vectors)
            self.coordinates, self._mixture = axes * np.sqrt(variances), axes / np.sqrt(variances)

    def planes(self, planes: NDArray[np.float64], cost: float) -> Planes:
        """The SVM on the original vectors that `planes` are on `coordinates`."""
        weights = (planes[:, :-1] / self._scale).astype(np.float32)
        if self._mixture is not None:
            weights = np.asarray(weights @ self._mixture.T @ self._vectors, np.float32)
        return Planes(weights, (planes[:, -1] - weights @ self._mean).astype(np.float32), cost)


def _principal_mixtures(vectors: Floats) -> tuple[Floats, Floats]:
    """The eigenvalues of the vectors' dot products that are not negligible, and their eigenvectors (n, k).

    SciPy can work in place, in about half the memory that NumPy's `eigh` takes.
    """
    from scipy.linalg import eigh

    products = (vectors @ vectors.T).astype(np.float64, order="F")
    variances, axes = (part.astype(np.float32) for part in eigh(products, overwrite_a=True, driver="evd"))
    kept = variances > _NEGLIGIBLE_VARIANCE * variances[-1]
    return variances[kept], axes[:, kept]
