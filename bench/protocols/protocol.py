"""A protocol: everything that must be equal for two scores to share a column."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from bench.core.segment import Task


@dataclass(frozen=True)
class Fold:
    """The ids of the recordings to train on and to test on."""

    name: str
    train: tuple[str, ...]
    test: tuple[str, ...]


@dataclass(frozen=True)
class Protocol:
    """A task, its folds, its labels and its scoring.

    relabel      the label level: a dataset's label to the one that is trained on and scored
    merged       a coarser view, applied to truth and prediction for `accuracy_merged` alone
    background   the label of frames that no segment covers
    drop_background   whether edit and F1 leave the background's segments out
    overlapping  whether actions run in parallel, which adds the metrics for overlapping labels
    average_precision   whether mean average precision is scored
    """

    name: str
    task: Task
    folds: tuple[Fold, ...]
    description: str = ""
    relabel: Mapping[str, str] = field(default_factory=dict)
    merged: Mapping[str, str] = field(default_factory=dict)
    background: str | None = None
    drop_background: bool = True
    convention: Literal["per-video", "pooled"] = "pooled"
    overlapping: bool = False
    average_precision: bool = False
