"""The folds and protocols that an annotation file implies."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from bench.core.segment import Segment
from bench.datasets.own.settings import OwnSettings
from bench.datasets.problems import Problems
from bench.io.annotations.segments import Annotation
from bench.io.files import natural_key
from bench.protocols.folds import grouped_folds, held_out
from bench.protocols.protocol import Fold, Protocol, some_of

Rows = Mapping[str, Sequence[Annotation]]
"""Each recording's rows."""

_SUBJECT_CHOICES = (
    ' If these are hands, set columns.hand = "subject". To keep one subject of BORIS or ELAN, set tier.'
)
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def per_recording(rows: Rows, column: str, problems: Problems) -> dict[str, str]:
    """Each recording's one value in a column that is filled for all recordings or for none."""
    values: dict[str, str] = {}
    for name, annotations in rows.items():
        for row in (annotation.row for annotation in annotations):
            value = row.text(column)
            if column != "subject":
                value = re.sub(r"^0*(\d+)(\.0)?$", r"\1", value.lower())
            if value and values.setdefault(name, value) != value:
                problems.add(
                    f"{row.where}: {name} has {column} {value!r} here and {values[name]!r} above. "
                    f'A recording has one {column}. To keep all rows, set columns.ignore = ["{column}"].'
                    + (_SUBJECT_CHOICES if column == "subject" else "")
                )
                break
    for name in [name for name in rows if name not in values] if values else ():
        problems.add(f"{rows[name][0].row.where}: {name} has no {column}, though others do. Fill it in.")
    return values


def folds_of(
    rows: Rows, subjects: Mapping[str, str], settings: OwnSettings, problems: Problems
) -> tuple[tuple[Fold, ...], str]:
    """The folds and a description of them. With too few subjects there are none, and it says why."""
    fold, split = per_recording(rows, "fold", problems), per_recording(rows, "split", problems)
    path = next(iter(rows.values()))[0].row.path
    if fold and split:
        problems.add(f"{path} fills both fold and split. Keep one of the two columns.")
    for name, value in split.items():
        if value not in _SPLITS:
            problems.add(f"{rows[name][0].row.where}: the split is {value!r}. Write train, val or test.")
    sides = fold or {name: _SPLITS.get(value, value) for name, value in split.items()}
    by_subject: dict[str, set[str]] = defaultdict(set)
    for name in sides.keys() & subjects.keys():
        by_subject[subjects[name]].add(sides[name])
    for subject, found in sorted(by_subject.items()):
        if len(found) > 1:
            column = "fold" if fold else "split"
            problems.add(
                f"{path}: subject {subject!r} is in {column}s {some_of(found)}, so it would be on both sides "
                f"of a fold. Keep each subject to one {column}."
            )
    names = sorted(set(sides.values()), key=natural_key)
    if len(names) == 1:
        return (), f"all recordings are in {names[0]!r}, so none is left for the other side"
    if fold:
        return tuple(held_out(name, fold, {name}) for name in names), f"{len(names)} fixed folds"
    if split:
        train, test, val = (
            tuple(name for name in sorted(sides) if sides[name] == side) for side in ("train", "test", "val")
        )
        return (Fold("test", train, test, val),), "a fixed split"
    groups = {name: subjects.get(name, name) for name in rows}
    if len(set(groups.values())) < 2:
        remedy = "add subjects, or remove the subject column" if len(rows) > 1 else "add recordings"
        return (), f"folds never split a subject or a recording, and there is only one: {remedy}"
    labels = {name: [row.segment.label for row in found if row.segment] for name, found in rows.items()}
    folds = grouped_folds(groups, settings.n_folds, settings.fold_seed, labels)
    return folds, f"{len(folds)} folds by {'subject' if subjects else 'recording'}, seed {settings.fold_seed}"


def has_overlap(truth: Mapping[str, Sequence[Segment]]) -> bool:
    """Whether any recording has two segments at once."""
    return any(
        a.stop > b.start for found in truth.values() for a, b in pairwise(sorted(s.span for s in found))
    )


def both_tasks(
    folds: tuple[Fold, ...],
    description: str,
    overlapping: bool,
    settings: OwnSettings,
    trimmed: bool,
    hands: tuple[str, ...],
    relabel: Mapping[str, str] | None = None,
) -> dict[str, Protocol]:
    """`classify` and `segment`. The default, which comes first, is `classify` only for `trimmed` clips."""
    relabel = relabel or {}
    background = relabel.get(settings.background, settings.background) or None
    common = Protocol(
        "", "classify", folds, relabel=relabel, background=background, convention=settings.convention
    )
    classify = replace(common, name="classify", description=f"Label the annotated spans; {description}.")
    segment = replace(
        common,
        name="segment",
        task="segment",
        description=f"Find and label the actions; {description}.",
        background=common.background_label,
        overlapping=overlapping,
        hands=hands,
    )
    return {protocol.name: protocol for protocol in ((classify, segment) if trimmed else (segment, classify))}
