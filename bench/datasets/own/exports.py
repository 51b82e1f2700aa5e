"""Where other tools put a recording's parts: MOTChallenge, CVAT, YOLO, DAVIS, SAM 2 and depth cameras."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bench.core.errors import BenchError
from bench.io.files import entries
from bench.io.media.archives import opened_archive
from bench.io.media.camera_json import is_camera_json
from bench.io.media.images import IMAGE_SUFFIXES, has_label_palette
from bench.io.media.object_masks import has_object_masks
from bench.io.tracks import mot
from bench.io.tracks.kinds import TABLE_SUFFIXES, box_kind, first_line
from bench.io.tracks.prompts import is_prompts

_TREES = {
    **dict.fromkeys(("JPEGImages", "JPEGImages_24fps"), "colour"),
    **dict.fromkeys(("Annotations", "Annotations_unsupervised", "Annotations_6fps"), "masks"),
}
_RESOLUTIONS = ("", "240p", "360p", "480p", "720p", "1080p", "2160p", "Full-Resolution")
_MOT_FOLDERS = ("gt", "det")
_BOX_NAME = re.compile(r"gt|dets?|mot\d*|results?|b?box(es)?|.*track(s|er|ed|ing)?([\W_].*)?")
_CAMERA_NAME = re.compile(r".*(intrinsic|camera|calib|realsense).*|cam(_k)?")
_MOST_FILES_EXAMINED = 100


def davis_parts(root: Path, name: str, ignored: Collection[str]) -> list[tuple[str, Path]]:
    """A recording's folders in the DAVIS layout, such as `root/JPEGImages/480p/name`, with their parts."""
    return [
        (part, folder)
        for tree, part in _TREES.items()
        if tree not in ignored and (root / tree).is_dir()
        for resolution in _RESOLUTIONS
        if resolution not in ignored and (folder := root / tree / resolution / name).is_dir()
    ]


def davis_root(folder: Path) -> Path | None:
    """The dataset's folder, if `folder` is a recording's in one of the trees of the DAVIS layout."""
    tree = folder.parent.parent if folder.parent.name in _RESOLUTIONS else folder.parent
    return tree.parent if tree.name in _TREES and folder.name not in _RESOLUTIONS else None


def exported_parts(
    folder: Path, paths: Sequence[Path], ignored: Collection[str]
) -> Iterator[tuple[str, Path]]:
    """The parts that other tools left among the `paths` in a recording's folder. Several may compete."""
    boxes = [path for path in _examined(paths, ignored) if _holds_boxes(path, folder.name)]
    detections = [path for path in boxes if "det" in (path.stem.lower(), path.parent.name)]
    yield from (("boxes", path) for path in [path for path in boxes if path not in detections] or detections)
    with_cvat = any(path.suffix.lower() == ".xml" for path in boxes)
    for path in paths:
        if path.name.lower() == mot.SEQUENCE_INFO:
            yield "sequence", path
        elif (path.name == "img1" or (path.name == "images" and with_cvat)) and _has_pictures(path):
            yield "colour", path
        elif part := _TREES.get(path.name):
            places = [path / resolution for resolution in _RESOLUTIONS if resolution not in ignored]
            for place in filter(Path.is_dir, places):
                if _has_pictures(place):
                    yield part, place
                elif (place / folder.name).is_dir():
                    yield part, place / folder.name
                elif part == "masks" and is_sam_output(place):
                    yield part, place


def is_sam_output(folder: Path) -> bool:
    """Whether a folder holds nothing but numbered folders of PNG masks, as `vos_inference.py` writes them."""
    inner = entries(folder)
    numbered = all(path.is_dir() and re.fullmatch(r"(obj(ect)?_?)?\d+", path.name) for path in inner)
    return numbered and any(entries(path, {".png"}) for path in inner) and has_object_masks(folder)


def camera_exports(paths: Sequence[Path]) -> list[Path]:
    """The JSON files that hold a camera, and are named as if they did."""
    return [path for path in paths if _CAMERA_NAME.fullmatch(path.stem.lower()) and is_camera_json(path)]


def look_alikes(paths: Sequence[Path], ignored: Collection[str]) -> Iterator[tuple[Path, str]]:
    """Those of a folder's `paths` that seem to hold tracks or a camera, each with its format in words."""
    for path in _examined(paths, ignored):
        if is_prompts(path):
            yield path, "prompts"
        elif kind := "a camera's intrinsics" if is_camera_json(path) else box_kind(path):
            yield path, kind
    for path in paths:
        if path.suffix.lower() == ".zip" and _is_packed_export(path):
            yield path, "an export of CVAT that is still packed"


def tracks_kind(path: Path) -> str | None:
    """What a file or folder that is named after a recording seems to hold, if that is its tracks."""
    if not path.is_dir():
        return box_kind(path)
    if "mask" in path.parent.name.lower() or is_sam_output(path):
        return "masks"
    if any(map(has_label_palette, entries(path, IMAGE_SUFFIXES)[:1])):
        return "masks"
    return next((kind for _, kind in look_alikes(entries(path), ())), None)


def _is_packed_export(path: Path) -> bool:
    with suppress(BenchError), opened_archive(path) as archive:
        return not {"annotations.xml", "gt/gt.txt"}.isdisjoint(archive.namelist())
    return False


def _has_pictures(path: Path) -> bool:
    return path.is_dir() and bool(entries(path, IMAGE_SUFFIXES))


def _examined(paths: Sequence[Path], ignored: Collection[str]) -> list[Path]:
    """The files and folders that are worth a look inside. A file for each frame or recording is not."""
    suffixes = (*TABLE_SUFFIXES, ".xml", ".json")
    files = [path for path in paths if path.suffix.lower() in suffixes and path.is_file()]
    if len(files) > _MOST_FILES_EXAMINED:
        files = [path for path in files if not re.search(r"\d", path.stem)]
    for folder in [path for path in paths if path.name.lower() in _MOT_FOLDERS and path.is_dir()]:
        files += [path for path in entries(folder, {".txt"}) if path.name not in ignored]
    return files + [path for path in paths if path.name.lower() == "labels" and path.is_dir()]


def _holds_boxes(path: Path, recording: str) -> bool:
    """Rows of numbers can be many things, so their file needs a telling name or MOTChallenge's padding."""
    named = path.stem == recording or bool(_BOX_NAME.fullmatch(path.stem.lower()))
    match box_kind(path):
        case "MOTChallenge text":
            return named or mot.has_mot_padding(first_line(path))
        case "a table of boxes":
            return named and not is_prompts(path)
        case kind:
            return kind is not None
