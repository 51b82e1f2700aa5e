"""A protocol: everything that must be equal for two scores to share a column."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from itertools import pairwise
from typing import Literal

from bench.core.errors import BenchError
from bench.core.segment import IDLE, UNKNOWN, Segment, Task

Convention = Literal["per-video", "pooled"]


@dataclass(frozen=True)
class Fold:
    """The ids of the recordings to train on and to test on.

    Those in `val` are neither trained on nor tested. Tuning chooses its values on them.
    """

    name: str
    train: tuple[str, ...]
    test: tuple[str, ...]
    val: tuple[str, ...] = ()

    @property
    def sides(self) -> tuple[tuple[str, ...], ...]:
        """`train`, `test` and `val`."""
        return self.train, self.test, self.val

    @property
    def recordings(self) -> tuple[str, ...]:
        """The ids on any side."""
        return (*self.train, *self.test, *self.val)


@dataclass(frozen=True)
class Protocol:
    """A task, its folds, its labels and its scoring.

    Parameters
    ----------
    task : "classify" labels the true spans, and "segment" finds the actions of untrimmed recordings.
    relabel : The label level: from a dataset's label to the one that is trained on and scored.
    merged : A coarser view of truth and prediction, for `accuracy_merged` and the overlapping metrics.
    background, drop_background : The label of uncovered frames, and whether edit and F1 leave it out.
    convention : Whether accuracy and F1 are means over recordings ("per-video") or of "pooled" counts.
    overlapping, average_precision : Whether the metrics for parallel actions, and mean AP, are added.
    fill_gaps : Whether each true segment runs on until the next one begins.
    hands : The hands' names, if the truth labels each hand apart. It adds `accuracy_per_hand`.
    also_dropped : More labels that are no actions. Edit and F1 leave them out, and accuracy tells them apart.

    Examples
    --------
    >>> Protocol("mine", "segment", (Fold("1", train=("a", "b"), test=("c",)),)).background_label
    'Idle'
    """

    name: str
    task: Task
    folds: tuple[Fold, ...]
    description: str = ""
    relabel: Mapping[str, str] = field(default_factory=dict)
    merged: Mapping[str, str] = field(default_factory=dict)
    background: str | None = None
    drop_background: bool = True
    convention: Convention = "pooled"
    overlapping: bool = False
    average_precision: bool = False
    fill_gaps: bool = False
    hands: tuple[str, ...] = ()
    also_dropped: tuple[str, ...] = ()

    @property
    def background_label(self) -> str:
        """What uncovered frames are called: `background`, or Idle if the protocol names none."""
        return IDLE if self.background is None else self.background


def protocol_hash(protocol: Protocol) -> str:
    """A digest of all that shapes a score. Names, the description and the order of ids do not."""
    content = {item.name: getattr(protocol, item.name) for item in fields(protocol)}
    del content["name"], content["description"]
    for name in ("hands", "also_dropped"):
        if not content[name]:  # As in the runs of format 1 that have no such field.
            del content[name]
    sides = [fold.sides if fold.val else (fold.train, fold.test) for fold in protocol.folds]
    content["folds"] = sorted(list(map(sorted, own)) for own in sides)
    text = json.dumps(content, sort_keys=True, default=dict)
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def check_protocol(protocol: Protocol, subjects: Mapping[str, str | None]) -> None:
    """Refuse folds that leak or cannot be run. `subjects` has a key for each recording that is present."""
    where = f"protocol '{protocol.name}'"
    if not protocol.folds:
        raise BenchError(f"{where} has no fold with recordings both to train on and to test on")
    missing = {name for fold in protocol.folds for name in fold.recordings} - subjects.keys()
    if missing:
        raise BenchError(
            f"{where} needs recordings that are not there: {some_of(missing)}. "
            "Add them, or choose another protocol."
        )
    if len({fold.name for fold in protocol.folds}) < len(protocol.folds):
        raise BenchError(f"{where} has several folds of one name. Give each its own.")
    for fold in protocol.folds:
        if fault := _fault(fold, subjects):
            raise BenchError(f"{where}, fold {fold.name}: {fault}")


def _fault(fold: Fold, subjects: Mapping[str, str | None]) -> str | None:
    if fold.val and not fold.test:
        return "there is nothing to test on, since val serves only for tuning. To score on it, call it test."
    if not fold.train or not fold.test:
        return f"there is nothing to {'test' if fold.train else 'train'} on. Give both sides a recording."
    remedy = "Keep each to train, val or test." if fold.val else "Keep each to training or to test."
    if shared := _repeated(name for side in fold.sides for name in set(side)):
        return f"recordings on both sides of the fold: {some_of(shared)}. {remedy}"
    if twice := _repeated(fold.recordings):
        return f"recordings listed twice: {some_of(twice)}. List each once."
    people = [{subjects[name] for name in side} for side in fold.sides]
    if shared := _repeated(who for side in people for who in side if who is not None):
        return f"subjects on both sides of the fold: {some_of(shared)}. {remedy}"
    return None


def _repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def some_of(names: Iterable[str], limit: int = 6) -> str:
    """The first few names in order, and how many more there are, for a message."""
    ordered = sorted(names)
    rest = f" and {len(ordered) - limit} more" if len(ordered) > limit else ""
    return ", ".join(ordered[:limit]) + rest


def renamed(segments: Iterable[Segment], names: Mapping[str, str]) -> tuple[Segment, ...]:
    """The segments with their labels put through `names`. Other labels stay as they are."""
    return tuple(replace(s, label=names[s.label]) if s.label in names else s for s in segments)


def relabelled(protocol: Protocol, segments: Iterable[Segment]) -> tuple[Segment, ...]:
    """A dataset's segments at the protocol's label level."""
    if protocol.fill_gaps:
        ordered = sorted(segments, key=lambda segment: segment.span)
        filled = [replace(now, stop=max(now.stop, then.start)) for now, then in pairwise(ordered)]
        segments = filled + ordered[-1:]
    return renamed(segments, protocol.relabel)


def untrained_classes(protocol: Protocol, truth: Mapping[str, Iterable[Segment]]) -> dict[str, list[str]]:
    """By fold, the classes that it tests and does not train on. Folds without any are left out."""
    labels = {name: {s.label for s in relabelled(protocol, found)} for name, found in truth.items()}
    untrained = {}
    for fold in protocol.folds:
        known = {UNKNOWN, *(label for name in fold.train for label in labels[name])}
        known |= {protocol.background_label} if protocol.task == "segment" else set()
        if unseen := {label for name in fold.test for label in labels[name]} - known:
            untrained[fold.name] = sorted(unseen)
    return untrained
