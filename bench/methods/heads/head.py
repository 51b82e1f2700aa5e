"""The contract of a head, the classifier on top of an encoder, and its folds within a training fold."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.segment import Task
from bench.methods.loading.parts import LearnedPart
from bench.methods.method import Floats
from bench.protocols.folds import grouped_folds


class LabelledVectors(NamedTuple):
    """`vectors` (n, dimensions), the classes that each has as `members` (n, classes), and its subject."""

    vectors: Floats
    members: NDArray[np.bool_]
    subjects: Sequence[str]


@dataclass(frozen=True, eq=False)
class HeadTraining:
    """One training fold, as a head sees it. Nothing is encoded until the head asks for it.

    Attributes
    ----------
    samples : callable
        Gives the annotated spans or, to segment, a sample of windows. A class may have no row.
    sequences : callable
        Gives all the windows of each recording, in the order of time. Unlabelled ones have no class.
    task, seed
        Those of the run.
    calibrating : bool
        Whether a decoder will use `Head.held_out`.
    windows : callable
        Gives a sample of labelled windows under either task.
    """

    samples: Callable[[], LabelledVectors]
    sequences: Callable[[], Iterator[LabelledVectors]]
    task: Task
    seed: int
    calibrating: bool
    windows: Callable[[], LabelledVectors]


class InnerFold(NamedTuple):
    """Training subjects, and the `scores` of a head that did not train on them."""

    subjects: frozenset[str]
    scores: Callable[[Floats], Floats]


class Head(LearnedPart):
    """Scores vectors for each class. A subclass is a dataclass, chosen with `--set head=file.py:Class`.

    Attributes
    ----------
    sequential : bool
        If true, `scores` is given all the windows of one recording or span at once, in the order of time.
        Otherwise it is given batches of unrelated vectors.
    held_out : sequence of InnerFold
        `fit` may leave its inner folds here, which together hold out every subject that it trained on.
        Otherwise the method is fitted anew to calibrate a decoder.
    """

    shipped: ClassVar[Mapping[str, str]] = {
        "svm": "bench.methods.heads.svm:Svm",
        "tcn": "bench.methods.heads.tcn:Tcn",
    }
    sequential: ClassVar[bool] = False
    held_out: Sequence[InnerFold] = ()

    @abstractmethod
    def fit(self, training: HeadTraining) -> None:
        """Learn from `training.samples()` or `training.sequences()`."""

    @abstractmethod
    def scores(self, vectors: Floats) -> Floats:
        """(n, classes) from (n, dimensions). The highest wins, and the scale does not matter."""

    def check_machine(self) -> None:
        """Raise a BenchError if the head cannot run here. It is called before any work starts."""

    def wanted_step_frames(self, action_frames: Sequence[int]) -> int:
        """The frames that one step of a sequence should cover, given the training actions' lengths.

        This is then the least stride, and the default window's length is the stride. 0 changes neither.
        """
        return 0

    def mapped(self, vectors: Floats) -> Floats:
        """A map that vectors go through, a few at a time, before `fit` and `scores` see them."""
        return vectors

    def absent_score(self, scores: Floats) -> float:
        """The score of a class that an inner fold never saw, given the `scores` of the others."""
        return float(scores.min())

    def score_unit(self, scores: Floats) -> float:
        """What the decoder divides `scores` (n, classes) by: the best class's mean lead over the second."""
        best_two = np.sort(scores, axis=1)[:, -2:]
        return float(np.ptp(best_two, axis=1).mean(dtype=np.float64)) or 1.0


def inner_folds(subjects: Sequence[str], members: NDArray[np.bool_], n_folds: int) -> list[frozenset[str]]:
    """The whole subjects that each fold holds out, with classes spread evenly; none for one subject."""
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
