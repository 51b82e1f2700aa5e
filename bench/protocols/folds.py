"""Folds that never split a subject."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterable, Mapping

from bench.core.errors import BenchError
from bench.core.paths import shipped
from bench.io.files import read_toml
from bench.protocols.protocol import Fold


def held_out(name: str, subjects: Mapping[str, str], tested: Collection[str]) -> Fold:
    """The fold that tests the recordings of the subjects in `tested`, and trains on all others."""
    ids = sorted(subjects)
    train = tuple(recording for recording in ids if subjects[recording] not in tested)
    return Fold(name, train, tuple(recording for recording in ids if subjects[recording] in tested))


def tested_subjects(fold_file: str) -> dict[str, list[str]]:
    """Each fold's test subjects in `protocols/FOLD_FILE.toml`."""
    return dict(read_toml(shipped("protocols") / f"{fold_file}.toml")["test_subjects"])


def fixed_folds(fold_file: str, subjects: Mapping[str, str]) -> tuple[Fold, ...]:
    """The folds of a fold file, over the recordings in `subjects`."""
    return tuple(held_out(name, subjects, tested) for name, tested in tested_subjects(fold_file).items())


def restricted(folds: Iterable[Fold], present: Container[str]) -> tuple[Fold, ...]:
    """The folds over the recordings that are `present`, without those that lose a whole side."""
    kept = (
        Fold(fold.name, *(tuple(name for name in side if name in present) for side in fold.sides))
        for fold in folds
    )
    return tuple(fold for fold in kept if fold.train and fold.test)


def grouped_folds(
    subjects: Mapping[str, str],
    n_folds: int,
    seed: int,
    labels: Mapping[str, str | Iterable[str]] | None = None,
) -> tuple[Fold, ...]:
    """Cross-validation folds "1", "2", ... over the recordings in `subjects`; at most one per subject.

    Subjects are dealt out from the largest down, each to the fold that so far holds least of its classes.

    Parameters
    ----------
    subjects, labels : Each recording's subject, and its label or labels, by the recording's id.
    seed : Orders subjects of equal size through a hash, so no input order or library version matters.
    """
    held: dict[str, Counter[str]] = defaultdict(Counter)
    for recording, subject in subjects.items():
        own = "" if labels is None else labels[recording]
        held[subject].update([own] if isinstance(own, str) else own)
    if n_folds < 2:
        raise BenchError(f"cross-validation needs at least 2 folds, not {n_folds}")
    if len(held) < 2:
        raise BenchError(f"folds never split a subject, so they need at least 2 subjects, not {len(held)}")

    totals: Counter[str] = Counter()
    for classes in held.values():
        totals.update(classes)
    members: list[set[str]] = [set() for _ in range(min(n_folds, len(held)))]
    loads: list[Counter[str]] = [Counter() for _ in members]
    for subject in sorted(held, key=lambda who: (-held[who].total(), _lot(seed, who))):
        classes = held[subject]
        crowding = [
            (sum(load[c] * classes[c] / totals[c] ** 2 for c in sorted(classes)), load.total(), len(member))
            for load, member in zip(loads, members, strict=True)
        ]
        emptiest = crowding.index(min(crowding))
        members[emptiest].add(subject)
        loads[emptiest].update(classes)
    return tuple(held_out(str(number), subjects, tested) for number, tested in enumerate(members, 1))


def _lot(seed: int, subject: str) -> bytes:
    return hashlib.sha256(f"{seed}:{subject}".encode()).digest()
