"""The KIT Bimanual format: 3D boxes in a JSON file per frame, and a row of labels per hand."""

import fnmatch
import json
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import BenchError
from bench.core.recording import Recording, Stream
from bench.core.scene import BoxTracks
from bench.core.segment import Segment
from bench.core.settings import Positive
from bench.datasets.card import Card
from bench.datasets.dataset import Dataset, LazyNames
from bench.datasets.own.protocols import both_tasks
from bench.datasets.own.settings import OwnSettings
from bench.datasets.problems import Problems
from bench.datasets.settings import updated
from bench.io.files import entries, natural_key, read_text, walk
from bench.io.limits import MAX_FRAME, MAX_FRAME_FILE_BYTES, MAX_NODES
from bench.io.tracks.box_rows import is_placeholder, typical_side
from bench.protocols.folds import held_out
from bench.protocols.protocol import some_of

_TAKE = re.compile(r"(subject_\d+)/(task_[^/]+)/(take_\d+)(/3d_objects|\.json)$")
_PER_FRAME_FOLDERS = (
    "3d_objects",
    "2d_objects",
    "body_pose",
    "hand_pose",
    "spatial_relations",
    "rgb",
    "depth",
)
_LARGEST_OBJECT_M = 10.0
# The KIT dataset has other takes at half rate too, but neither its boxes nor its labels say which.
_KNOWN_SLOW_TAKE = "subject_1-task_9_w_sawing-take_0"
_LEAST_LABELLED_SHARE = 0.55  # Labels at 15 frames a second end halfway through a take at 30.
_LEAST_TRACKED_SHARE = 0.9  # Last frames may be missing, but labels at a higher rate run on far longer.
_SIDES = ("left", "right")
_HAND_TRACKS = (1, 2)
_HAND_CLASSES = ("left hand", "right hand")


@dataclass(frozen=True)
class BimanualSettings:
    """`hands` are the class or instance names of the left and the right hand; none has them estimated."""

    fps: Positive = 30.0
    takes_at_15_fps: tuple[str, ...] | None = None
    box_unit_m: Positive | None = None
    hands: tuple[str, str] | tuple[()] = _HAND_CLASSES


def load(card: Card, folder: Path, options: Mapping[str, str]) -> Dataset:
    """Open the takes, without reading a box. Each fold tests one subject; `idle` is the background."""
    settings = updated(BimanualSettings(), options)
    problems = Problems()
    recordings, truth, names = {}, {}, {}
    takes = _find_takes(folder, problems)
    rates = _rates(takes, settings)
    for name, (subject, objects, labels) in takes.items():
        with problems.noting():
            truth[name], n_frames = _read_truth(labels, card.classes, max(_frame_files(objects)) + 1)
            read = partial(read_take, objects, settings.box_unit_m, settings.hands)
            boxes = Stream(read, (objects,), repr((settings.box_unit_m, settings.hands)))
            recordings[name] = Recording(name, n_frames, rates[name], subject, boxes=boxes)
            names[name] = partial(_track_names, boxes)
            if settings.hands:
                recordings[name] = replace(recordings[name], hands=_HAND_TRACKS, hand_names=_SIDES)
    problems.raise_any(Dataset(card.name, recordings, truth, {}))
    if not recordings:
        raise card.not_found(folder)
    subjects = {name: str(recording.subject) for name, recording in recordings.items()}
    people = sorted(set(subjects.values()), key=natural_key)
    folds = tuple(held_out(person, subjects, {person}) for person in people if len(people) > 1)
    description = "each fold tests one subject" if folds else "folds need two subjects, and there is only one"
    protocols = both_tasks(
        folds,
        description,
        True,
        OwnSettings(background=card.classes[0]),
        trimmed=False,
        hands=_SIDES if settings.hands else (),
    )
    return Dataset(
        card.name, recordings, truth, protocols, object_names=LazyNames(names), options=dict(options)
    )


def _rates(names: Collection[str], settings: BimanualSettings) -> dict[str, float]:
    """Each take's frames per second, which the files do not state."""
    patterns = settings.takes_at_15_fps
    if patterns is None and _KNOWN_SLOW_TAKE in names and len(names) > 1 and settings.fps != 15:
        raise BenchError(
            f"The KIT dataset has takes at 30 and at 15 frames a second, such as {_KNOWN_SLOW_TAKE}, and its "
            "files do not say which. List the slow ones, with * for any text: "
            f"--set data.takes_at_15_fps=[{_KNOWN_SLOW_TAKE},...]. An empty list reads all at one rate."
        )
    if unmatched := [pattern for pattern in patterns or () if not fnmatch.filter(names, pattern)]:
        raise BenchError(f"data.takes_at_15_fps has {unmatched[0]!r}, but the takes are {some_of(names)}.")
    patterns = (_KNOWN_SLOW_TAKE,) if patterns is None else patterns
    slow = {name for pattern in patterns for name in fnmatch.filter(names, pattern)}
    return {name: 15.0 if name in slow else settings.fps for name in names}


def _track_names(boxes: Stream[BoxTracks]) -> Mapping[int, str]:
    return boxes().names


def read_take(objects: Path, unit_m: float | None = None, hands: Sequence[str] = _HAND_CLASSES) -> BoxTracks:
    """The boxes of a `3d_objects` folder in metres. Tracks are instances, named by their class.

    The `hands`, left and right, are tracks 1 and 2 under any instance name. Of a track that a frame lists
    twice, the more certain box is kept. Without `unit_m`, the boxes' size tells metres from millimetres.
    """
    tracks = dict(zip(hands, _HAND_TRACKS, strict=False))
    names: dict[int, str] = {}
    rows = []
    for frame, path in sorted(_frame_files(objects).items()):
        try:
            listed = sorted(_read_json(path) or [], key=lambda entry: float(entry.get("certainty") or 0))
            if len(listed) > MAX_NODES:
                raise BenchError(f"{path} is past the limit of {MAX_NODES:,} objects.")
            for instance, entry in sorted({_identity(entry, hands): entry for entry in listed}.items()):
                track = tracks.setdefault(instance, len(tracks) + 1)
                names.setdefault(track, str(entry["class_name"]))
                rows.append((frame, track, *_corners(entry["bounding_box"])))
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
            raise BenchError(
                f"{path} is no list of objects with instance_name, class_name and bounding_box ({error})."
            ) from error
    if hands and names.keys().isdisjoint(_HAND_TRACKS):
        raise BenchError(
            f"{objects} has no object called {' or '.join(map(repr, hands))}, "
            f"only {some_of(set(names.values()), 12)}. "
            "Name the hands with --set data.hands=[LEFT,RIGHT], or have them estimated with data.hands=[]."
        )
    table = np.array(sorted(rows), np.float64).reshape(-1, 8)
    table = table[np.isfinite(table).all(axis=1) & ~is_placeholder(table[:, 2:])]
    low, high = np.minimum(table[:, 2:5], table[:, 5:]), np.maximum(table[:, 2:5], table[:, 5:])
    unit_m = unit_m or (0.001 if len(table) and typical_side(low, high) > _LARGEST_OBJECT_M else 1.0)
    return BoxTracks(
        table[:, 0].astype(np.int64), table[:, 1].astype(np.int64), low * unit_m, high * unit_m, names
    )


def _corners(box: Mapping[str, Any] | None) -> list[float]:
    """x0, y0, z0, x1, y1 and z1. Many programs write NaN as `null`, for one number or for the whole box."""
    values = (None if box is None else box[axis + end] for end in "01" for axis in "xyz")
    return [np.nan if value is None else float(value) for value in values]


def _identity(entry: Mapping[str, Any], hands: Sequence[str]) -> str:
    """The entry's hand, or else its instance. `RightHand` and `hand_right_2` are the `right hand`."""
    instance = str(entry["instance_name"])
    called = _words(str(entry["class_name"])), _words(instance)
    return next((hand for hand in hands if any(_words(hand) <= words for words in called)), instance)


@lru_cache(maxsize=MAX_NODES)
def _words(name: str) -> frozenset[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=left)|(?<=right)", " ", name)
    return frozenset(re.findall(r"[^\W_]+", spaced.casefold()))


def _find_takes(folder: Path, problems: Problems) -> dict[str, tuple[str, Path, Path]]:
    """Each take's subject, folder of objects and file of labels."""
    objects: dict[tuple[str, ...], Path] = {}
    labels: dict[tuple[str, ...], Path] = {}
    for path in walk(folder, _PER_FRAME_FOLDERS):
        if match := _TAKE.search(path.as_posix()):
            found = labels if match[4] == ".json" else objects
            if (first := found.setdefault(match.groups()[:3], path)) != path:
                problems.add(f"{first} and {path} belong to the same take. Remove one of them.")
    for take in sorted(objects.keys() ^ labels.keys()):
        lacking = "/".join(take) + (".json" if take in objects else "/3d_objects")
        problems.add(
            f"{(objects | labels)[take]} has no {lacking} below {folder}. Add it, or remove the take."
        )
    return {
        "-".join(take): (take[0], objects[take], labels[take])
        for take in sorted(objects.keys() & labels.keys())
    }


def _frame_files(objects: Path) -> dict[int, Path]:
    files = {
        int(m[1]): path for path in entries(objects) if (m := re.fullmatch(r"frame_(\d+)\.json", path.name))
    }
    if not files:
        raise BenchError(f"{objects} holds no frame_K.json. Unpack the derived data again.")
    if max(files) > MAX_FRAME:
        raise BenchError(f"{files[max(files)]} is past the limit of {MAX_FRAME:,} frames.")
    return files


def _read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path, MAX_FRAME_FILE_BYTES))
    except (ValueError, RecursionError) as error:
        raise BenchError(f"{path} is cut short or is not JSON ({error}). Unpack it again.") from error


def _read_row(path: Path, content: Any, hand: str, n_tracked: int) -> list[Any]:
    """One hand's boundaries and labels in turn. An empty row labels nothing."""
    row = content.get(f"{hand}_hand") if isinstance(content, dict) else None
    if row == []:
        return [0]
    where = f"{path}, {hand}_hand"
    if not isinstance(row, list) or len(row) % 2 == 0 or not all(type(frame) is int for frame in row[::2]):
        raise BenchError(f"{where}: give frames and labels in turn, with a frame first and last.")
    bounds = row[::2]
    if bounds != sorted(bounds) or bounds[0] < 0 or bounds[-1] > n_tracked / _LEAST_TRACKED_SHARE:
        raise BenchError(f"{where}: the boundaries must rise from 0 to about the take's {n_tracked} frames.")
    return row


def _read_truth(path: Path, classes: Sequence[str], n_tracked: int) -> tuple[tuple[Segment, ...], int]:
    """Both hands' segments and the take's length, which is `n_tracked` unless its last files are missing.

    The last boundary is the last frame or the one after it; both end the take.
    """
    content = _read_json(path)
    rows = {hand: _read_row(path, content, hand, n_tracked) for hand in _SIDES}
    n_frames = max(n_tracked, *(row[-1] for row in rows.values()))
    segments, end = [], 0
    for hand, row in rows.items():
        where, bounds = f"{path}, {hand}_hand", row[::2]
        if bounds[-1] == n_frames - 1:
            bounds[-1] = n_frames
        end = max(end, bounds[-1])
        for (start, stop), entry in zip(pairwise(bounds), row[1::2], strict=True):
            label = entry[0] if isinstance(entry, list) and entry else entry
            if label is not None and (type(label) is not int or not 0 <= label < len(classes)):
                raise BenchError(f"{where}: {entry!r} is no label. Ids run from 0 to {len(classes) - 1}.")
            if label is not None and start < stop:
                segments.append(Segment(start, stop, classes[label], hand=hand))
    if end < _LEAST_LABELLED_SHARE * n_frames:
        raise BenchError(
            f"{path} ends at frame {end} of {n_frames}, as if it were counted at another rate. Count in the "
            f"take's frames. If the rest has no label, end a hand's row with: null, {n_frames}."
        )
    return tuple(sorted(segments, key=lambda segment: segment.span)), n_frames
