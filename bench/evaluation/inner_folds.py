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

    The seed of training plays no part.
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
    scored_on, groups = _groups(side)
    return InnerSplit(grouped_folds(groups, N_INNER_FOLDS, 0, labels), scored_on)


def _groups(side: Subset) -> tuple[ScoredOn, dict[str, str]]:
    """What the inner folds keep apart, and each recording's group.

    Where no subjects are named, fixed folds often stand for them, as the splits of GTEA and Breakfast do.
    """
    subjects = {recording.id: recording.subject or recording.id for recording in side.recordings}
    if any(recording.subject for recording in side.recordings) and len(set(subjects.values())) > 1:
        return "subjects", subjects
    tested_in = {name: fold.name for fold in side.protocol.folds for name in fold.test}
    folds = {name: tested_in[name] for name in side.names if name in tested_in}
    if len(folds) == len(side.names) and len(set(folds.values())) > 1:
        return "folds", folds
    return "recordings", {name: name for name in side.names}


def val_among(data: Subset) -> list[str]:
    """For a model that learns from all of `data`: those that its protocol's only fold keeps for tuning."""
    folds = data.protocol.folds
    return sorted(set(folds[0].val) & set(data.names)) if len(folds) == 1 else []
