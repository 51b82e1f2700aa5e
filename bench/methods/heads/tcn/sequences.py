"""The sequences that the network trains on, and how their vectors vary."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.segment import Span, Task, constant_spans
from bench.methods.heads.head import LabelledVectors
from bench.methods.method import Floats, NothingToLearnError


@dataclass(frozen=True, eq=False)
class Steps:
    """One subject's `vectors` (steps, dimensions) in the order of time, and `members` (steps, classes)."""

    vectors: Floats
    members: NDArray[np.bool_]
    subject: str

    @cached_property
    def run_of_step(self) -> NDArray[np.intp]:
        """Each step's run, counted from 0. A run ends where the classes change."""
        changes = (self.members[1:] != self.members[:-1]).any(axis=1)
        return np.concatenate([[0], np.cumsum(changes)])

    def labelled_runs(self) -> list[Span]:
        """The runs that have a class."""
        return [run for run in constant_spans(self.run_of_step) if self.members[run.start].any()]


def labelled_steps(recordings: Iterable[LabelledVectors], task: Task) -> list[Steps]:
    """The recordings that hold a label. To classify, each action is cut out, as it is when it is tested."""
    sequences = []
    for vectors, members, subjects in recordings:
        if task == "segment" and members.any():
            sequences.append(Steps(vectors, members, subjects[0]))
        elif task == "classify":
            for column, alone in zip(members.T, np.eye(members.shape[1], dtype=bool), strict=True):
                sequences += [
                    Steps(vectors[start:stop].copy(), np.tile(alone, (stop - start, 1)), subjects[0])
                    for start, stop in constant_spans(column)
                    if column[start]
                ]
    if not sequences:
        raise NothingToLearnError("all training actions fall between the windows: lower stride_frames")
    return sequences


class Variation(NamedTuple):
    """The covariance of the labelled steps in three parts, each (dimensions, dimensions).

    between_classes   of the classes' means
    between_runs      of the runs' means, around their class's mean
    within_runs       of the steps, around their run's mean
    """

    between_classes: NDArray[np.float64]
    between_runs: NDArray[np.float64]
    within_runs: NDArray[np.float64]

    @classmethod
    def of(cls, sequences: Sequence[Steps]) -> "Variation":
        """Parallel actions count as a class of their own."""
        runs = [(steps, slice(*run)) for steps in sequences for run in steps.labelled_runs()]
        weights = np.array([run.stop - run.start for _, run in runs], np.float64)
        shares = weights / weights.sum()
        means = np.array([steps.vectors[run].mean(axis=0, dtype=np.float64) for steps, run in runs])
        within = np.zeros((means.shape[1], means.shape[1]))
        for (steps, run), mean in zip(runs, means, strict=True):
            deviations = steps.vectors[run] - mean
            within += deviations.T @ deviations
        members = [steps.members[run.start] for steps, run in runs]
        classes = np.unique(members, axis=0, return_inverse=True)[1]
        class_means = np.array(
            [np.average(means[classes == own], 0, shares[classes == own]) for own in range(classes.max() + 1)]
        )[classes]
        between_classes, between_runs = class_means - shares @ means, means - class_means
        return cls(
            (between_classes.T * shares) @ between_classes,
            (between_runs.T * shares) @ between_runs,
            within / weights.sum(),
        )


def mean_variance(covariance: NDArray[Any]) -> float:
    """The variance of a dimension, on average."""
    return float(covariance.diagonal().mean())
