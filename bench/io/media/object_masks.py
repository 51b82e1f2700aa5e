"""A binary mask for each object and frame, as SAM 2's tools write them, joined into label maps."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.scene import OBJECT_ZERO
from bench.io.files import entries
from bench.io.limits import MAX_NODES, check_frame_size
from bench.io.media import frame_files
from bench.io.media.images import IMAGE_SUFFIXES, read_array, read_matrix

_SUFFIXES = IMAGE_SUFFIXES | {".npy"}
_OBJECT_IN_NAME = re.compile(r"(?<![a-z])(?:obj(?:ect)?|id)[ _-]?\d+", re.IGNORECASE)
_FEWEST_SHADES = 8
_MOST_OBJECTS_WITHOUT_DOUBT = 10


@dataclass(frozen=True)
class ObjectMasks:
    """The files of a folder of masks.

    Parameters
    ----------
    files : By the number in their names, and then by the object's id.
    names : What each object is called, by its id.
    numbered : Whether the ids are the numbers in those names. If not, they count the objects from 1.
    """

    files: Mapping[int, Mapping[int, Path]]
    names: Mapping[int, str]
    numbered: bool

    @property
    def first_file(self) -> Path:
        return next(iter(self.files[min(self.files)].values()))

    def spellings(self) -> list[tuple[int, str]]:
        """Each object with its name, and again with its number if the name holds one."""
        numbers = [(track, str(track % OBJECT_ZERO)) for track in self.names if self.numbered]
        return [*self.names.items(), *numbers]

    def label_maps(self, numbers: Sequence[int]) -> Iterator[NDArray[np.int32]]:
        """The label map for each of these file numbers. An object that has no file there is absent.

        Where masks overlap, the smaller lies on top, so that a held object is not lost inside the hand.
        """
        shape = read_binary_mask(self.first_file).shape
        for number in numbers:
            labels = np.zeros(shape, np.int32)
            areas = np.full(shape, labels.size + 1, np.int32)
            for track, file in self.files.get(number, {}).items():
                if (mask := read_binary_mask(file)).shape != shape:
                    raise BenchError(f"{file} and {self.first_file} differ in size. Give all masks one size.")
                area = np.count_nonzero(mask)
                on_top = mask & (areas > area)
                labels[on_top], areas[on_top] = track, area
            yield labels


def has_object_masks(folder: Path) -> bool:
    """Whether a folder has a sub-folder of masks for each object, or files such as `00012_obj3.png`."""
    if files := [file for file in entries(folder, _SUFFIXES) if re.search(r"\d", file.stem)]:
        return all(_names_object(file) for file in files)
    return any(entries(inner, _SUFFIXES) for inner in filter(Path.is_dir, entries(folder)))


def list_object_masks(folder: Path) -> ObjectMasks:
    """Find the files, reading none of them."""
    objects = _files_by_object(folder)
    longest = max(map(len, objects.values()))
    if len(objects) > max(longest, _MOST_OBJECTS_WITHOUT_DOUBT) or len(objects) > MAX_NODES:
        raise BenchError(
            f"{folder} has {len(objects):,} objects with at most {longest} masks each. Give a folder for "
            f"each object, not for each frame, and keep within the limit of {MAX_NODES:,} objects."
        )
    digits = [re.findall(r"\d+", name) for name in objects]
    ids = [int(found[0]) for found in digits if len(found) == 1 and int(found[0]) < OBJECT_ZERO]
    numbered = len(set(ids)) == len(objects)
    ids = [track or OBJECT_ZERO for track in ids] if numbered else list(range(1, len(objects) + 1))
    files: dict[int, dict[int, Path]] = defaultdict(dict)
    for track, own in zip(ids, objects.values(), strict=True):
        for file, number in zip(own, file_numbers(own), strict=True):
            if (other := files[number].setdefault(track, file)) != file:
                raise BenchError(f"{other} and {file} have the same frame number. Keep one of them.")
    return ObjectMasks(dict(files), dict(zip(ids, objects, strict=True)), numbered)


def file_numbers(files: Sequence[Path]) -> list[int]:
    """The frame number in each name: the last number that is not the object's. A time loses its point."""
    stems = [_OBJECT_IN_NAME.sub(" ", file.stem) if _names_object(file) else file.stem for file in files]
    numbers = [re.findall(r"\d+(?:\.\d+)?", stem) for stem in stems]
    if not all(numbers):
        raise BenchError(f"{files[numbers.index([])]} has no frame number in its name. Add it.")
    changing = [
        place for place in range(-min(map(len, numbers)), 0) if numbers[0][place] != numbers[-1][place]
    ]
    return [int(found[max(changing, default=-1)].replace(".", "")) for found in numbers]


def read_binary_mask(file: Path) -> NDArray[np.bool_]:
    """Where the object is, from two values, from soft edges, from probabilities, logits or transparency."""
    if file.suffix.lower() == ".npy":
        stored = read_array(file)
        stored = stored.reshape(stored.shape[-2:]) if set(stored.shape[:-2]) == {1} else stored
    elif (stored := read_matrix(file)).ndim == 3:
        stored = _one_channel(stored)
    if stored.ndim != 2 or not stored.size:
        raise BenchError(f"{file} has shape {stored.shape}. An object's mask has one value for each pixel.")
    check_frame_size(file, stored.shape[1], stored.shape[0])
    highest = stored.max()
    if stored.dtype.kind == "f":
        return stored > (0.5 if stored.min() >= 0 and highest <= 1 else 0)
    mask = stored > 0
    if (stored[mask] == highest).all():
        return mask
    if 127 < highest <= 255 and len(np.unique(stored)) >= _FEWEST_SHADES:
        return stored > 127
    raise BenchError(
        f"{file} holds several ids, but lies among the masks of one object. "
        "Put label maps directly in masks/, with one file for each frame."
    )


def _one_channel(picture: NDArray[Any]) -> NDArray[Any]:
    """The opacity of a picture that has transparent parts, and else its brightest channel."""
    has_alpha = picture.shape[2] in (2, 4)
    if has_alpha and picture[..., -1].min() == 0:
        return picture[..., -1]
    return np.asarray((picture[..., :-1] if has_alpha else picture).max(axis=2))


def _names_object(file: Path) -> bool:
    """Whether a file's name has both an object's number and another."""
    rest, n_found = _OBJECT_IN_NAME.subn("", file.stem)
    return n_found == 1 and bool(re.search(r"\d", rest))


def _files_by_object(folder: Path) -> dict[str, list[Path]]:
    objects = defaultdict(list)
    for path in entries(folder):
        if path.suffix.lower() in _SUFFIXES and _names_object(path):
            objects[_OBJECT_IN_NAME.findall(path.stem)[0]].append(path)
        elif path.is_dir() and entries(path, _SUFFIXES):
            objects[path.name] = frame_files(path, _SUFFIXES)
    return objects
