"""Which file or folder holds which of a recording's streams."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path, PurePosixPath

from bench.core.errors import BenchError
from bench.datasets.own import exports
from bench.datasets.own.mstcn import is_mstcn, mstcn_features
from bench.datasets.own.settings import SETTINGS
from bench.io.annotations.spelling import tidied
from bench.io.files import entries, is_folder
from bench.io.media.images import IMAGE_SUFFIXES, has_label_palette
from bench.io.media.object_masks import has_object_masks
from bench.io.media.video import VIDEO_SUFFIXES, is_preview
from bench.io.tracks import secdat
from bench.io.tracks.kinds import box_kind
from bench.io.tracks.prompts import PROMPTS, is_prompts

Layout = dict[str, Path]
"""Paths by part: the stream names, `intrinsics`, `prompts`, `chain` for a SEC.dat, `sequence` for a
seqinfo.ini, and `object_masks` for masks with a file for each object.
`frame_labels` is the file with a label for each frame, in MS-TCN's layout."""

FOLDERS = {"rgb": "colour", "color": "colour"} | {
    name: name for name in ("colour", "depth", "masks", "clouds")
}
FILES = {
    "boxes.csv": "boxes",
    "graphml.xml": "graphs",
    "sec.dat": "chain",
    "features.npy": "features",
    "intrinsics.txt": "intrinsics",
    PROMPTS: "prompts",
}
SUFFIXES = {".csv": "boxes", ".xml": "graphs", ".dat": "chain", ".npy": "features"}
SUFFIXES |= dict.fromkeys(VIDEO_SUFFIXES, "colour")
_CAMERA = "intrinsics.txt"
_NO_STREAMS = {"intrinsics", "prompts", "sequence"}
_EXPORTED_NAMES = ("img1", "labels", "gt.txt", "annotations.xml")
# A recording runs without these parts too, so one that was misnamed would change the scores in silence.
_NEAR_NAMES = {
    "depth/": re.compile(r"depths?([ _-]?(maps?|images?|frames?))?"),
    "masks/": re.compile(r"masks?|segmentations?|(obj(ect)?|sam2?)[ _-]?masks?"),
    "clouds/": re.compile(r"(point[ _-]?)?clouds?|pcds?"),
    "boxes.csv": re.compile(r"b?box(es)?(\.csv)?\.(csv|tsv|txt|xlsx)"),
    "GraphML.xml": re.compile(r"graph(s|ml)?(\.xml)?\.(xml|graphml|txt)"),
    "SEC.dat": re.compile(r"sec(\.dat)?\.(dat|txt|csv)"),
    _CAMERA: re.compile(r"((camera[ _-]?)?intrinsics?|cam_k)(\.txt)?\.(txt|csv|json|ya?ml|npy)"),
    PROMPTS: re.compile(r"prompts?(\.csv\.txt|(\.csv)?\.(csv|tsv|xlsx))"),
}
_EXPECTED = (
    "a video, rgb/, depth/, masks/, clouds/, boxes.csv, GraphML.xml, SEC.dat, features.npy, "
    "or a tracker's export (docs/tracking-tools.md)"
)


def recording_name(path: Path) -> str:
    """The id of a recording given alone: `take/GraphML.xml` and `take/rgb` are both `take`."""
    stem = path.name if path.is_dir() else path.stem
    generic = path.name.lower() in (*FILES, *_EXPORTED_NAMES) or stem.lower() in FOLDERS
    return path.parent.name if generic and path.parent.name else stem


def has_part_name(path: Path) -> bool:
    """Whether a path is called like a part of a recording, as `boxes.csv`, `depth` and `rgb.mp4` are."""
    return path.name.lower() in FILES or path.stem.lower() in FOLDERS


def camera_files(folder: Path) -> list[Path]:
    """The files in a dataset's folder that are named like intrinsics."""
    paths = entries(folder)
    named = [path for path in paths if _NEAR_NAMES[_CAMERA].fullmatch(path.name.lower())]
    return list(dict.fromkeys([*named, *exports.camera_exports(paths)]))


def whole_layout(paths: Sequence[Path], ignored: Collection[str], cameras: Sequence[Path]) -> Layout:
    """`layout_of`, refusing what seems to be a part of the recording but would be passed over.

    A camera among its dataset's `camera_files` serves a recording that has none.
    """
    cameras = [path for path in cameras if path.name not in ignored]
    layout = layout_of(paths, ignored)
    if shared := [path for path in cameras if path.name.lower() == _CAMERA]:
        layout.setdefault("intrinsics", shared[0])
    if "depth" in layout and "intrinsics" not in layout:
        for camera in exports.camera_exports(cameras):
            _put(layout, "intrinsics", camera)
    for prompts in _prompts_beside(layout["colour"], ignored) if "colour" in layout else ():
        _put(layout, "prompts", prompts)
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
            or (part == "masks" and "object_masks" in layout)
            or (part == "chain" and "graphs" in layout)
            or (name == PROMPTS and "colour" not in layout)
            or (name == _CAMERA and "depth" not in layout)
        ):
            continue
        if path := next((path for path in nearby if pattern.fullmatch(path.name.lower())), None):
            raise BenchError(
                f"{path} is not read under that name, or in that format. Give it as {name} "
                f'(docs/own-data.md), or set ignore_files = ["{path.name}"] in dataset.toml.'
            )
    return layout


def _prompts_beside(colour: Path, ignored: Collection[str]) -> Iterator[Path]:
    """`NAME.prompts.csv` beside a video or a folder of frames, and a `prompts.csv` that can only be its."""
    name = colour.name if colour.is_dir() else colour.stem
    own, shared = (colour.parent / file for file in (f"{name}.{PROMPTS}", PROMPTS))
    if own.name not in ignored and own.is_file():
        yield own
    if PROMPTS in ignored or not shared.is_file():
        return
    if has_part_name(colour):
        yield shared
    elif colour.is_file():
        videos = [path for path in entries(colour.parent, VIDEO_SUFFIXES) if path.name not in ignored]
        if any(video != colour and not is_preview(video) for video in videos):
            raise BenchError(
                f"{shared} lies beside several videos. Name it after its own, as in {own.name}, "
                f'or set ignore_files = ["{PROMPTS}"] in dataset.toml.'
            )
        yield shared


def unread_files(paths: Sequence[Path], layout: Layout, ignored: Collection[str]) -> Iterator[str]:
    """A note on each file in a recording's folders that looks like tracks or a camera, and is not read."""
    for folder in [path for path in paths if path.is_dir() and path not in layout.values()]:
        yield from unread_in(folder, layout.values(), ignored)


def unread_in(folder: Path, read: Collection[Path], ignored: Collection[str]) -> Iterator[str]:
    """As `unread_files`, for one folder and the paths that are `read`."""
    for path, kind in exports.look_alikes(_entries(folder, ignored), ignored):
        if path not in read:
            yield _unread(path, kind)


def unread_below(
    dataset: Path, names: Collection[str], read: Collection[Path], ignored: Collection[str]
) -> Iterator[str]:
    """As `unread_in`, for a dataset's folder and for folders in it, such as `masks/take1/`."""
    yield from unread_in(dataset, read, ignored)
    in_use = {folder for path in read for folder in (path, *path.parents)}
    for folder in [path for path in _entries(dataset, ignored) if path not in in_use and is_folder(path)]:
        with suppress(BenchError):  # It is no part of the dataset, so it need not be readable.
            for path in [path for path in entries(folder) if path.stem in names][:1]:
                if kind := exports.tracks_kind(path):
                    yield _unread(path, kind)


def _unread(path: Path, kind: str) -> str:
    return f"{path} looks like {kind}, but is not read. docs/tracking-tools.md says where it goes."


def layout_of(paths: Sequence[Path], ignored: Collection[str] = ()) -> Layout:
    """The parts of the recording that these files and folders make up, without the names `ignored`."""
    layout: Layout = {}
    for path in [path for path in paths if path.name not in ignored] or paths:
        for part, found in _folder_parts(path, ignored) if path.is_dir() else [(_file_part(path), path)]:
            _put(layout, part, found)
    if "masks" in layout and has_object_masks(layout["masks"]):
        layout["object_masks"] = layout.pop("masks")
    return layout


def _file_part(path: Path) -> str:
    if path.suffix.lower() in IMAGE_SUFFIXES:
        raise BenchError(f"{path} is one picture. Give the folder that holds all the frames.")
    if is_prompts(path):
        raise BenchError(f"{path} holds prompts. Give the video or the folder that they are for.")
    return "boxes" if box_kind(path) else SUFFIXES.get(path.suffix.lower(), "colour")


def _folder_parts(folder: Path, ignored: Collection[str]) -> list[tuple[str, Path]]:
    """The parts in a folder, or the part that it is itself."""
    parts = parts_in(folder, ignored)
    pictures = entries(folder, IMAGE_SUFFIXES)
    # A tool may have left its boxes among the frames.
    among_frames = len(pictures) > 1 and "boxes" in parts and parts["boxes"].name.lower() not in FILES
    if parts.keys() - _NO_STREAMS - ({"boxes"} if among_frames else set()):
        return list(parts.items())
    if root := exports.davis_root(folder):
        return exports.davis_parts(root, folder.name, ignored)
    named = FOLDERS.get(folder.name.lower())
    if pictures:
        part = named or ("masks" if has_label_palette(pictures[0]) else "colour")
    elif exports.is_sam_output(folder) or (named == "masks" and has_object_masks(folder)):
        part = "masks"
    elif box_kind(folder):
        part = "boxes"
    else:
        unread = "".join(f" {note}" for note in unread_in(folder, (), ignored))
        raise BenchError(f"{folder} holds no recording. It needs pictures, {_EXPECTED}.{unread}")
    return [*parts.items(), (part, folder)]


def _entries(folder: Path, ignored: Collection[str]) -> list[Path]:
    return [path for path in entries(folder) if path.name not in ignored]


def parts_in(folder: Path, ignored: Collection[str] = ()) -> Layout:
    """The parts in a recording's folder. A video or a tool's export gives way to a part's proper name."""
    layout: Layout = {}
    videos, paths = [], _entries(folder, ignored)
    for path in paths:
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
    exported = list(exports.exported_parts(folder, paths, ignored))
    exported += [("intrinsics", path) for path in exports.camera_exports(paths) if "depth" in layout]
    for part, path in [(part, path) for part, path in exported if part not in layout]:
        _put(layout, part, path)
    return layout


def _put(layout: Layout, part: str, path: Path) -> None:
    if (other := layout.setdefault(part, path)) != path:
        name = next((b for a, b in zip(other.parts, path.parts, strict=False) if a != b), path.name)
        raise BenchError(
            f"{other} and {path} could both be one recording's {part}. Keep one of them, or name the one "
            f'that is not to be read, as in ignore_files = ["{name}"] in dataset.toml.'
        )


def _is_part(path: Path) -> bool:
    """A text file with a recording's name belongs to it only if it holds boxes."""
    return path.suffix.lower() != ".txt" or path.is_dir() or bool(box_kind(path))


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
            found = [path for path in listing.get(part, []) if _is_part(path)]
            if parent:
                found += [path for _, path in exports.davis_parts(parent, part, ())]
                found += mstcn_features(parent, part)
            if not found:
                near = get_close_matches(part, listing, n=1) if len(listing) < 1000 else []
                hint = f"Is it {near[0]!r}?" if near else "Add it, or remove its rows."
                if self._is_mstcn:
                    hint = f"Add features/{name}.npy. To score predictions, bench score needs no features."
                raise BenchError(f"there is no video or folder {name!r} in {self._folder}. {hint}")
        return found

    @cached_property
    def _is_mstcn(self) -> bool:
        return is_mstcn(self._folder)

    def _listing(self, folder: Path) -> dict[str, list[Path]]:
        if folder not in self._listings:
            listing = self._listings[folder] = defaultdict(list)
            for path in entries(folder):
                if path.is_dir():
                    names = [path.name]
                else:
                    names = [path.name, path.stem] if path.suffix.lower() in (*SUFFIXES, ".txt") else []
                for name in names:
                    listing[tidied(name)].append(path)
        return self._listings[folder]
