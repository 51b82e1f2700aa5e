"""A dataset without annotation files: a folder of clips for each class, perhaps below `train` and `test`."""

import re
from collections.abc import Collection
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.datasets.own.layout import SUFFIXES, has_part_name
from bench.io.annotations.seal import is_prediction
from bench.io.annotations.segments import Annotation
from bench.io.annotations.spelling import tidied
from bench.io.annotations.table import quoted, text_cell
from bench.io.files import entries
from bench.io.media.video import VIDEO_SUFFIXES, is_preview
from bench.io.tables import Row
from bench.io.tracks.prompts import is_prompts

_SIDES = {"train": r"(?i)train(ing)?", "test": r"(?i)test(ing)?", "val": r"(?i)val(id(ation)?)?|dev"}
_NO_CLASS = re.compile(
    r"(?i)(s|p|sub|subj(ect)?|person|participant|user|day|session|take|cam(era)?|fold|split)[ _-]?\d+"
)
_RUNS = ("runs", "mlflow.db")


def class_rows(folder: Path, ignored: Collection[str]) -> dict[str, list[Annotation]]:
    """A row for each clip, labelled with its folder's name; or no rows, if the layout is another."""
    rows = {}
    for side, top in _sides(folder, ignored).items():
        classes = {path: clips for path in _folders(top, ignored) if (clips := _clips(path, ignored))}
        loose = [path for path in _clips(top, ignored) if path.suffix.lower() in (*VIDEO_SUFFIXES, ".npy")]
        if (
            len(classes) < (1 if side else 2)
            or any(map(Path.is_file, loose))
            or any(map(_is_recording, classes))
        ):
            return {}
        if not side and all(len({clip.stem for clip in clips}) < 2 for clips in classes.values()):
            return {}
        if all(_NO_CLASS.fullmatch(path.name) for path in classes):
            raise BenchError(
                f"{top} has no annotations, and folders like {min(classes).name} do not look like classes. "
                "Add annotations.csv, with the columns recording, label and subject."
            )
        for path, clips in classes.items():
            for clip in clips:
                name = tidied(
                    (clip if clip.is_dir() else clip.with_suffix("")).relative_to(folder).as_posix()
                )
                row = Row(clip, 0, {"label": text_cell(path.name), "split": side})
                rows[name] = [Annotation(name, Segment(0, 1, row.text("label")), None, row)]
    return rows


def _sides(folder: Path, ignored: Collection[str]) -> dict[str, Path]:
    """The folders that hold the classes, by their split. Without `test`, `val` is tested."""
    folders = _folders(folder, ignored)
    sides = {side: [p for p in folders if re.fullmatch(names, p.name)] for side, names in _SIDES.items()}
    if not sides["test"]:
        sides["test"] = sides.pop("val")
    if not (sides["train"] and sides["test"]):
        return {"": folder}
    if alike := next((paths for paths in sides.values() if len(paths) > 1), None):
        raise BenchError(
            f"{folder} has the folders {quoted(path.name for path in alike)}, for one side. "
            f'Name the one that is not to be read, as in ignore_files = ["{alike[-1].name}"] in dataset.toml.'
        )
    return {side: paths[0] for side, paths in sides.items() if paths}


def _folders(folder: Path, ignored: Collection[str]) -> list[Path]:
    """Without a folder of results, which runs that were started here have made."""
    folders = [path for path in entries(folder) if path.is_dir() and path.name not in ignored]
    return [path for path in folders if not any((path / name).exists() for name in _RUNS)]


def _clips(folder: Path, ignored: Collection[str]) -> list[Path]:
    clips = [path for path in entries(folder) if path.is_dir() or path.suffix.lower() in SUFFIXES]
    clips = [path for path in clips if path.name not in ignored and not is_prompts(path)]
    clips = [path for path in clips if path.is_dir() or not is_prediction(path)]
    return [path for path in clips if not (path.suffix.lower() in VIDEO_SUFFIXES and is_preview(path))]


def _is_recording(folder: Path) -> bool:
    return any(map(has_part_name, entries(folder)))
