"""LIBLINEAR on dense vectors that are converted once and then trained on many times."""

import ctypes

import numpy as np
from liblinear import liblinear
from numpy.typing import NDArray

_PRIMAL_SQUARED_HINGE = "-s 2 -q"  # Unlike the dual solvers it draws no random numbers, and it starts warm.


class Solver:
    """Binary SVMs on any subset of the rows of `vectors` (n, d).

    LIBLINEAR takes a list of pointers to rows, so a subset costs no copy. Its own converter compiles
    a function in every process and goes through a sparse matrix, which takes longer than training.
    """

    def __init__(self, vectors: NDArray[np.float32]) -> None:
        n_rows, self._width = vectors.shape[0], vectors.shape[1] + 1
        self._nodes = np.zeros((n_rows, self._width + 1), dtype=liblinear.feature_node)
        self._nodes["index"] = [*range(1, self._width + 1), -1]
        self._nodes["value"][:, :-2] = vectors
        self._nodes["value"][:, -2] = 1.0

    def train(
        self,
        rows: NDArray[np.intp],
        members: NDArray[np.bool_],
        cost: float,
        start: NDArray[np.float64] | None = None,
    ) -> NDArray[np.float64]:
        """One-versus-all planes (classes, d + 1), the bias last. `members` is (len(rows), classes)."""
        pointers = (self._nodes.ctypes.data + rows * self._nodes.strides[0]).astype(np.uintp)
        problem = liblinear.problem.__new__(liblinear.problem)
        problem.l, problem.n, problem.bias = len(rows), self._width, 1.0
        problem.x = pointers.ctypes.data_as(ctypes.POINTER(ctypes.POINTER(liblinear.feature_node)))
        parameter = liblinear.parameter(f"{_PRIMAL_SQUARED_HINGE} -c {cost}")
        planes = np.zeros((members.shape[1], self._width)) if start is None else start.copy()
        for plane, positive in zip(planes, members.T, strict=True):
            signs = np.where(positive, 1.0, -1.0)
            if positive.all() or not positive.any():
                plane[:-1], plane[-1] = 0.0, signs[0]
                continue
            problem.y = signs.ctypes.data_as(ctypes.POINTER(ctypes.c_double))
            parameter.init_sol = plane.ctypes.data_as(ctypes.POINTER(ctypes.c_double))
            # With labels +1 and -1, LIBLINEAR puts +1 first whatever the order of the rows.
            model = liblinear.toPyModel(liblinear.liblinear.train(problem, parameter))
            plane[:] = np.ctypeslib.as_array(model.w, (self._width,))
        return planes
