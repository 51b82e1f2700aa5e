"""A dataset in MS-TCN's layout: `groundTruth/NAME.txt`, `features/NAME.npy` and the bundles in `splits/`."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path, PureWindowsPath

from bench.core.errors import BenchError
from bench.core.segment import IDLE
from bench.io.annotations.checks import undeclared_background
from bench.io.annotations.formats import is_frame_labels
from bench.io.annotations.frame_labels import frame_rows
from bench.io.annotations.segments import Annotation
from bench.io.annotations.settings import TableFormat
from bench.io.annotations.spelling import plain_spelling, tidied
from bench.io.annotations.table import own_name
from bench.io.files import entries, read_text
from bench.protocols.protocol import some_of

_LABELS, _FEATURES, _SPLITS = "groundTruth", "features", "splits"
_BACKGROUND = "background"
_TEST_BUNDLE = re.compile(r"test\.split(\w+)\.bundle")
_OTHERWISE = f'Or set ignore_files = ["{_SPLITS}"] in dataset.toml, and give the folds in recordings.csv.'


def is_mstcn(folder: Path, ignored: Collection[str] = ()) -> bool:
    """Whether a folder is a dataset in this layout. Another may keep its tables in a folder of that name."""
    if _LABELS in ignored or not (folder / _LABELS).is_dir():
        return False
    return any(is_frame_labels(path, TableFormat()) for path in entries(folder / _LABELS, {".txt"})[:1])


def lacks_features(folder: Path) -> bool:
    """Whether a folder in this layout has no folder of features."""
    return not (folder / _FEATURES).is_dir()


def mstcn_background(labels: Collection[str]) -> str:
    """The background under MS-TCN's scorer, which leaves out only the class of that very name.

    So Breakfast's `SIL` is scored as an action. It is empty if no label raises the question.
    """
    if _BACKGROUND in labels:
        return _BACKGROUND
    is_idle = any(plain_spelling(label) == plain_spelling(IDLE) for label in labels)
    return IDLE if undeclared_background(labels, None) and not is_idle else ""


def scoring_note(background: str) -> str:
    """What `bench data check` says of a background that `mstcn_background` gave."""
    dropped = "no class is" if background == IDLE else f"the class {background!r} is"
    return (
        f"As in MS-TCN's scorer, counts are pooled and {dropped} left out of edit and F1. "
        "To leave out another, set background in dataset.toml."
    )


def mstcn_features(folder: Path, name: str) -> list[Path]:
    """A recording's file of features, if `folder` is in this layout and has it."""
    path = folder / _FEATURES / f"{name}.npy"
    return [path] if path.is_file() and (folder / _LABELS).is_dir() else []


def mstcn_rows(folder: Path, first_frame: int, ignored: Collection[str]) -> dict[str, list[Annotation]]:
    """A row for each run of a label, with its recording's fold; or no rows, if the layout is another."""
    if not is_mstcn(folder, ignored):
        return {}
    files = {own_name(path): path for path in entries(folder / _LABELS, {".txt"}) if path.name not in ignored}
    has_splits = _SPLITS not in ignored and (folder / _SPLITS).is_dir()
    sides = _sides(folder / _SPLITS, set(files)) if has_splits else {}
    return {name: frame_rows(path, first_frame, sides.get(name, {})) for name, path in files.items()}


def read_bundle(path: Path) -> tuple[str, ...]:
    """The recordings in a split bundle, which lists their label files. A line may be a `#` comment."""
    lines = [line for line in read_text(path).splitlines() if not line.lstrip().startswith("#")]
    return tuple(PureWindowsPath(name).name.removesuffix(".txt") for name in " ".join(lines).split())


def _sides(splits: Path, names: set[str]) -> Mapping[str, Mapping[str, str]]:
    """Each recording's cell under `fold`; or under `split`, if there is only one."""
    tested = {}
    for path in entries(splits):
        if match := _TEST_BUNDLE.fullmatch(path.name):
            training = path.with_name(f"train.split{match[1]}.bundle")
            train, test = (set(map(tidied, read_bundle(bundle))) for bundle in (training, path))
            if odd := (train & test) | (names ^ (train | test)):
                raise BenchError(
                    f"{path} and {training.name} must list the files of {_LABELS}, each once, but do "
                    f"not for {some_of(odd)}. Correct them. {_OTHERWISE}"
                )
            tested[match[1]] = test
    if not tested:
        raise BenchError(f"{splits} has no file such as test.split1.bundle. Add them. {_OTHERWISE}")
    folds = {name: [fold for fold, test in tested.items() if name in test] for name in names}
    if len(tested) == 1:
        return {name: {"split": "test" if own else "train"} for name, own in folds.items()}
    if odd := {name for name, own in folds.items() if len(own) != 1}:
        raise BenchError(
            f"The bundles in {splits} must test each recording once, but do not for {some_of(odd)}. "
            f"Give all of them, or only one pair. {_OTHERWISE}"
        )
    return {name: {"fold": own[0]} for name, own in folds.items()}
