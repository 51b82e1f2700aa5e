"""How a training side is split for tuning. No test recording is named here."""

from collections.abc import Collection
from dataclasses import dataclass

from bench.core.errors import BenchError
from bench.evaluation.experiment import Subset
from bench.protocols.folds import grouped_folds
from bench.protocols.protocol import Fold
from bench.records.run import ScoredOn

N_INNER_FOLDS = 3


@dataclass(frozen=True)
class InnerSplit:
    """The inner folds of one training side, and what they hold out."""

    folds: tuple[Fold, ...]
    scored_on: ScoredOn

    @property
    def trained(self) -> tuple[str, ...]:
        """The recordings that any inner fold trains on."""
        return tuple(sorted({name for fold in self.folds for name in fold.train}))

    @property
    def recordings(self) -> tuple[str, ...]:
        return tuple(sorted(self.folds[0].recordings))


def inner_split(side: Subset, val: Collection[str]) -> InnerSplit:
    """One fold that scores `val`, if there is any; or else cross-validation over the side's subjects.

    A side that has one subject, or names none, is split by recording. The seed of training plays no part.
    """
    train = tuple(sorted(set(side.names) - set(val)))
    if val and train:
        return InnerSplit((Fold("val", train, tuple(sorted(val))),), "val")
    if len(side.names) < 2:
        raise BenchError(
            f"tuning holds out a part of the training recordings, and there is only {side.names[0]}. "
            "Add recordings, or give one value with --set."
        )
    labels = {name: [segment.label for segment in side.truth(name)] for name in side.names}
    groups = {recording.id: recording.subject or recording.id for recording in side.recordings}
    by_subject = any(recording.subject for recording in side.recordings) and len(set(groups.values())) > 1
    groups = groups if by_subject else {name: name for name in side.names}
    folds = grouped_folds(groups, N_INNER_FOLDS, 0, labels)
    return InnerSplit(folds, "subjects" if by_subject else "recordings")


def val_among(data: Subset) -> list[str]:
    """For a model that learns from all of `data`: those that its protocol's only fold keeps for tuning."""
    folds = data.protocol.folds
    return sorted(set(folds[0].val) & set(data.names)) if len(folds) == 1 else []
