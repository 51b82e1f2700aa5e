"""Which file or folder holds which of a recording's streams."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from pathlib import Path, PurePosixPath

from bench.core.errors import BenchError
from bench.datasets.own.settings import SETTINGS
from bench.io.annotations.spelling import tidied
from bench.io.files import entries
from bench.io.media.images import IMAGE_SUFFIXES
from bench.io.media.video import VIDEO_SUFFIXES, is_preview
from bench.io.tracks import secdat

Layout = dict[str, Path]
"""Paths by part: the stream names, with `chain` for a SEC.dat, and `intrinsics`."""

FOLDERS = {"rgb": "colour", "color": "colour"} | {
    name: name for name in ("colour", "depth", "masks", "clouds")
}
FILES = {
    "boxes.csv": "boxes",
    "graphml.xml": "graphs",
    "sec.dat": "chain",
    "features.npy": "features",
    "intrinsics.txt": "intrinsics",
}
SUFFIXES = {".csv": "boxes", ".xml": "graphs", ".dat": "chain", ".npy": "features"}
SUFFIXES |= dict.fromkeys(VIDEO_SUFFIXES, "colour")
_CAMERA = "intrinsics.txt"
# A recording runs without these parts too, so one that was misnamed would change the scores in silence.
_NEAR_NAMES = {
    "depth/": re.compile(r"depths?([ _-]?(maps?|images?|frames?))?"),
    "masks/": re.compile(r"masks?|segmentations?"),
    "clouds/": re.compile(r"(point[ _-]?)?clouds?|pcds?"),
    "boxes.csv": re.compile(r"b?box(es)?(\.csv)?\.(csv|tsv|txt|xlsx)"),
    "GraphML.xml": re.compile(r"graph(s|ml)?(\.xml)?\.(xml|graphml|txt)"),
    "SEC.dat": re.compile(r"sec(\.dat)?\.(dat|txt|csv)"),
    _CAMERA: re.compile(r"((camera[ _-]?)?intrinsics?|cam_k)(\.txt)?\.(txt|csv|json|ya?ml|npy)"),
}
_EXPECTED = "a video, rgb/, depth/, masks/, clouds/, boxes.csv, GraphML.xml, SEC.dat or features.npy"


def recording_name(path: Path) -> str:
    """The id of a recording given alone: `take/GraphML.xml` and `take/rgb` are both `take`."""
    stem = path.name if path.is_dir() else path.stem
    generic = path.name.lower() in FILES or stem.lower() in FOLDERS
    return path.parent.name if generic and path.parent.name else stem


def camera_files(folder: Path) -> list[Path]:
    """The files in a dataset's folder that are named like intrinsics."""
    return [path for path in entries(folder) if _NEAR_NAMES[_CAMERA].fullmatch(path.name.lower())]


def whole_layout(paths: Sequence[Path], ignored: Collection[str], cameras: Sequence[Path]) -> Layout:
    """`layout_of`, refusing what seems to be a part of the recording but would be passed over.

    An `intrinsics.txt` among its dataset's `camera_files` serves a recording that has none.
    """
    cameras = [path for path in cameras if path.name not in ignored]
    layout = layout_of(paths, ignored)
    if shared := [path for path in cameras if path.name.lower() == _CAMERA]:
        layout.setdefault("intrinsics", shared[0])
    # ManiAc's demos come with a SEC.dat that was made from their graphs, and that has no frame numbers.
    if "graphs" in layout and (chain := layout.pop("chain", None)) and secdat.has_frames(chain):
        raise BenchError(
            f"{layout['graphs']} and {chain} both give the contacts. Name the one that is not to be read, "
            f'as in ignore_files = ["{chain.name}"] in dataset.toml.'
        )
    nearby = [
        *(path for folder in filter(Path.is_dir, paths) for path in _entries(folder, ignored)),
        *cameras,
    ]
    for name, pattern in _NEAR_NAMES.items():
        part = FILES.get(name.lower(), name.removesuffix("/"))
        if (
            part in layout
            or (part == "chain" and "graphs" in layout)
            or (name == _CAMERA and "depth" not in layout)
        ):
            continue
        if path := next((path for path in nearby if pattern.fullmatch(path.name.lower())), None):
            raise BenchError(
                f"{path} is not read under that name. Give it as {name} (docs/own-data.md), or set "
                f'ignore_files = ["{path.name}"] in dataset.toml.'
            )
    return layout


def layout_of(paths: Sequence[Path], ignored: Collection[str] = ()) -> Layout:
    """The parts of the recording that these files and folders make up, without the names `ignored`."""
    layout: Layout = {}
    for path in paths:
        parts = (
            parts_in(path, ignored) if path.is_dir() else {SUFFIXES.get(path.suffix.lower(), "colour"): path}
        )
        if path.suffix.lower() in IMAGE_SUFFIXES and path.is_file():
            raise BenchError(f"{path} is one picture. Give the folder that holds all the frames.")
        if not parts.keys() - {"intrinsics"}:
            if not entries(path, IMAGE_SUFFIXES):
                raise BenchError(f"{path} holds no recording. It needs pictures, {_EXPECTED}.")
            parts[FOLDERS.get(path.name.lower(), "colour")] = path
        for part, found in parts.items():
            _put(layout, part, found)
    return layout


def _entries(folder: Path, ignored: Collection[str]) -> list[Path]:
    return [path for path in entries(folder) if path.name not in ignored]


def parts_in(folder: Path, ignored: Collection[str] = ()) -> Layout:
    """The parts in a recording's folder. A video is the colour stream, unless that has its proper name."""
    layout: Layout = {}
    videos = []
    for path in _entries(folder, ignored):
        is_video = path.suffix.lower() in VIDEO_SUFFIXES
        if is_video and is_preview(path):
            continue
        named = FOLDERS.get(path.stem.lower() if is_video else path.name.lower())
        if part := FILES.get(path.name.lower()):
            _put(layout, part, path)
        elif is_video and named not in (None, "colour"):
            raise BenchError(
                f"{path}: {named} cannot be a video. Give a folder {named}/ with a file per frame."
            )
        elif named and (is_video or path.is_dir()):
            _put(layout, named, path)
            if (misplaced := path / SETTINGS).is_file():
                raise BenchError(f"{misplaced} is not read there. Move it to {folder}.")
        elif is_video:
            videos.append(path)
    for video in [] if "colour" in layout else videos:
        _put(layout, "colour", video)
    return layout


def _put(layout: Layout, part: str, path: Path) -> None:
    if layout.setdefault(part, path) != path:
        raise BenchError(f"{layout[part]} and {path} could both be one recording's {part}. Keep one of them.")


class Finder:
    """Finds recordings by name below a dataset's folder, listing each folder once."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._listings: dict[Path, dict[str, list[Path]]] = {}

    def find(self, name: str) -> list[Path]:
        """The folder and the files called `name`, which may include sub-folders and the suffix."""
        relative = PurePosixPath(name.replace("\\", "/"))
        if relative.is_absolute() or ".." in relative.parts or not relative.parts:
            raise BenchError(f"the recording {name!r} lies outside {self._folder}. Move or link it there.")
        found = [self._folder]
        for part in relative.parts:
            parent = next(filter(Path.is_dir, found), None)
            listing = self._listing(parent) if parent else {}
            found = listing.get(part, [])
            if not found:
                near = get_close_matches(part, listing, n=1) if len(listing) < 1000 else []
                hint = f"Is it {near[0]!r}?" if near else "Add it, or remove its rows."
                raise BenchError(f"there is no video or folder {name!r} in {self._folder}. {hint}")
        return found

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._listings:
            listing = self._listings[folder] = defaultdict(list)
            for path in entries(folder):
                if path.is_dir():
                    names = [path.name]
                else:
                    names = [path.name, path.stem] if path.suffix.lower() in SUFFIXES else []
                for name in names:
                    listing[tidied(name)].append(path)
        return self._listings[folder]
