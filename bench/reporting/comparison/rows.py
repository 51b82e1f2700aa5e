"""Which runs are of one method, and which of those are of one version of it."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import PurePath

from bench.records.run import Run


def row_labels(runs: Sequence[Run], all_versions: bool = False) -> dict[str, str]:
    """Each run's row, by its id. `runs` are oldest first.

    Methods of one name are told apart by their files. With `all_versions`, so are the versions of each.
    """
    rows: dict[str, Hashable] = {}
    names: dict[Hashable, str] = {}
    for label, namesakes in grouped(runs, lambda run: run.label).items():
        methods = _by_origin(namesakes)
        for own, mark in zip(methods, _marks([_origin(own[-1]) for own in methods]), strict=True):
            for same in versions(own) if all_versions else [own]:
                version = (_version(same[-1]), _states(same[-1])) if all_versions else ()
                row = _class(own[-1]), _origin(own[-1]), version
                names[label, row] = f"{label} ({mark})" if mark else str(label)
                rows |= {run.id: (label, row) for run in same}
    labels = distinct(names)
    return {run_id: labels[row] for run_id, row in rows.items()}


def versions(runs: Sequence[Run]) -> list[list[Run]]:
    """One method's runs in groups that may be averaged, the group of the newest run first.

    Such runs have the same code and parameters, and found the same content in every file that both read.
    """
    groups: list[list[Run]] = []
    for run in reversed(runs):
        if group := next((g for g in groups if all(_are_alike(run, other) for other in g)), None):
            group.insert(0, run)
        else:
            groups.append([run])
    return groups


def grouped(runs: Iterable[Run], key: Callable[[Run], Hashable]) -> dict[Hashable, list[Run]]:
    groups = defaultdict(list)
    for run in runs:
        groups[key(run)].append(run)
    return groups


def distinct(names: dict[Hashable, str]) -> dict[Hashable, str]:
    """Unlike things with one name are told apart by a digest."""
    times = Counter(names.values())
    return {
        key: name if times[name] == 1 else f"{name} ({hashlib.sha256(repr(key).encode()).hexdigest()[:6]})"
        for key, name in names.items()
    }


def _by_origin(runs: Sequence[Run]) -> list[list[Run]]:
    """Files in two places are one method only while they are exact copies, as on two machines."""
    methods: dict[Hashable, list[Run]] = defaultdict(list)
    for place, own in grouped(runs, lambda run: (_class(run), _origin(run))).items():
        newest = own[-1]
        content = _class(newest), newest.method.source, _states(newest)
        methods[content if newest.method.source else place] += own
    return [sorted(own, key=lambda run: (run.created, run.id)) for own in methods.values()]


def _origin(run: Run) -> tuple[str, ...]:
    """A run of release 0.1.0 has no `origin`, but names a plug-in's file."""
    file = run.method.implementation.rpartition(":")[0]
    return run.method.origin or ((file,) if file.endswith(".py") else ())


def _marks(origins: Sequence[tuple[str, ...]]) -> list[str]:
    """For each origin, the last one or two names in its paths that not all the others have."""
    parts = [[part for path in origin for part in PurePath(path).parts[1:]] for origin in origins]
    own = [[part for part in each if not all(part in other for other in parts)] for each in parts]
    for count in (1, 2):
        marks = ["/".join(each[-count:]) for each in own]
        if len(set(marks)) == len(marks):
            break
    return marks


def _class(run: Run) -> str:
    return PurePath(run.method.implementation).name


def _states(run: Run) -> tuple[str, ...]:
    return tuple(sorted(set(run.method.inputs.values())))


def _version(run: Run) -> Hashable:
    method = run.method
    given = method.streams, *method.pretrained.values()
    return _class(run), repr(method.parameters), given, method.source, run.provenance.code_hash


def _are_alike(run: Run, other: Run) -> bool:
    inputs = other.method.inputs
    agree = all(inputs.get(path, state) == state for path, state in run.method.inputs.items())
    return agree and _version(run) == _version(other)
