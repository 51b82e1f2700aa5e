"""Whether a file, which need not exist yet, would be read as part of a dataset or a recording."""

import re
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path, PurePosixPath

from bench.core.errors import BenchError
from bench.datasets.own.annotation_files import dataset_above
from bench.datasets.own.folder import OwnFolder
from bench.datasets.own.layout import FILES, FOLDERS, SUFFIXES, has_part_name, layout_of, parts_in
from bench.datasets.own.settings import ANNOTATIONS, is_annotations, named_in, tables_in
from bench.io.annotations.formats import SUFFIXES as ANNOTATION_SUFFIXES
from bench.io.annotations.formats import holds_annotations
from bench.io.annotations.seal import is_prediction
from bench.io.annotations.segments import read_annotations
from bench.io.annotations.settings import TableFormat
from bench.io.annotations.spelling import tidied
from bench.io.files import entries, read_text
from bench.io.media.images import IMAGE_SUFFIXES
from bench.io.tables import read_table
from bench.io.tracks.prompts import is_prompts


def owner_of(path: Path, sources: Collection[Path]) -> str | None:
    """What an absolute `path` belongs to, in words, or None.

    `sources` are the files and folders that are known to be read, without links.
    """
    folder, name = path.parent, path.name.lower()
    if path in sources or not set(path.parents).isdisjoint(sources):
        return "this command's input"
    if (is_annotations(path) or FILES.get(name) == "intrinsics") and tables_in(folder):
        return f"the dataset {folder}"
    if is_prompts(path):
        return "a recording, as its prompts"
    # In other formats, a user's own file is known by its lack of a seal.
    if path.suffix.lower() == ".csv" and path.is_file() and _labels_a_recording(path):
        return f"the dataset {dataset_above(path) or folder}"
    if path.suffix.lower() in SUFFIXES and (dataset := _dataset_naming(path)):
        return f"the dataset {dataset}"
    with suppress(BenchError):
        if _holds_frames(folder) or (name in FILES | FOLDERS and _is_recording(folder, path)):
            return f"the recording in {folder}"
    return None


def owner_of_folder(path: Path, sources: Collection[Path]) -> str | None:
    """As `owner_of`, for a folder."""
    if dataset := _dataset_naming(path):
        return f"the dataset {dataset}"
    return owner_of(path, sources)


def _labels_a_recording(path: Path) -> bool:
    """Whether a file holds the annotations of a recording of its name beside it."""
    if is_prediction(path) or any(map(tables_in, path.parents)):
        return False
    alike = [other for other in entries(path.parent) if other.stem == path.stem and other != path]
    if not any(other.is_dir() or other.suffix.lower() in SUFFIXES for other in alike):
        return False
    with suppress(BenchError):
        if path.suffix.lower() == ".csv":
            return tidied(path.stem) in read_annotations(path, report=lambda message: None)
    return holds_annotations(path, TableFormat())


def _holds_frames(folder: Path) -> bool:
    """Whether a folder is a stream. Every file in it counts in the data's hash."""
    if folder.name.lower() in FOLDERS and (entries(folder, IMAGE_SUFFIXES) or _dataset_naming(folder.parent)):
        return True
    return bool(_dataset_naming(folder)) and folder in layout_of([folder]).values()


def _is_recording(folder: Path, but_for: Path) -> bool:
    """A video alone does not show it, since any folder may hold one."""
    if _dataset_naming(folder):
        return True
    return any(path != but_for and has_part_name(path) for path in parts_in(folder).values())


def _dataset_naming(path: Path) -> Path | None:
    """The folder of a dataset whose annotations name `path` as a recording, with or without its suffix."""
    for folder in path.parents:
        with suppress(BenchError):
            if names := _names_listed(folder, path):
                relative = PurePosixPath(tidied(path.relative_to(folder).as_posix()))
                if not names.isdisjoint({relative, relative.with_suffix("")}):
                    return folder
    return None


def _names_listed(folder: Path, near: Path) -> set[PurePosixPath]:
    if table := named_in(folder, ANNOTATIONS):
        return _names_in(table)
    beside = folder == near.parent and any(
        other.stem == near.stem and other != near and other.is_file() and _labels_a_recording(other)
        for other in entries(folder, ANNOTATION_SUFFIXES)
    )
    if beside:
        return {PurePosixPath(tidied(near.stem))}
    return set(map(PurePosixPath, OwnFolder(folder, {}).rows)) if folder == dataset_above(near) else set()


def _names_in(table: Path) -> set[PurePosixPath]:
    try:
        names = [row.text("recording") for row in read_table(table, ["recording"])]
    except BenchError:  # The column has another header, so any cell may be a name.
        names = re.split(r'[,;\t|"\n]', read_text(table))
    return {PurePosixPath(tidied(name).replace("\\", "/")) for name in names}
