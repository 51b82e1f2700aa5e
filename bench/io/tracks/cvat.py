"""CVAT for video 1.1: a `<track id label>` for each object, which holds a shape for each of its frames.

Frames are those of the whole video, also where the task begins later or takes every n-th frame.
"""

import math
import re
from array import array
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from bench.core.errors import BenchError
from bench.core.scene import BoxTracks
from bench.io import limits
from bench.io.annotations.spelling import tidied
from bench.io.tracks.box_rows import NOTHING_STATED, BoxReading, Rows, is_placeholder, refuse_rows, tracks_of
from bench.io.xml import XmlReader

_Corners = tuple[float, float, float, float]
_AREAS = ("box", "polygon", "ellipse", "mask")
_FACTS = ("start_frame", "stop_frame", "frame_filter", "width", "height")
_OUTSIDE, _KEY_FRAME = 7, 8
"""The columns of a shape that follow those of a box's row."""


@dataclass(frozen=True)
class CvatFile:
    """The boxes of every frame, and the frame after the task's last one, or 0 if the file does not say.

    `unread` are the kinds of shape in it that give no box, such as `points`.
    """

    boxes: BoxTracks
    end: int
    unread: tuple[str, ...]


class _Reader(XmlReader):
    """Gathers the task's facts, and a row for each shape."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.facts: dict[str, str] = {}
        self.shapes = array("d")
        self.names: dict[int, str] = {}
        self.unread: set[str] = set()
        self.track, self.label = 0, ""

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        parent = self.open_tags[-1] if self.open_tags else ""
        try:
            if parent == "track" and tag in _AREAS:
                self.add_shape(tag, attributes)
            elif parent == "track" and "frame" in attributes:
                self.unread.add(tag)
            elif tag == "track":
                self.track, self.label = int(attributes["id"]), tidied(attributes.get("label", ""))
            elif parent == "image" and tag in _AREAS:
                self.refuse(
                    "this is CVAT for images, whose shapes have no ids. Draw tracks, and export them as "
                    f'CVAT for video, or set ignore_files = ["{Path(self.source).name}"] in dataset.toml.'
                )
            elif tag in _FACTS and parent in ("task", "job", "original_size"):
                self.open_fact(tag)
        except KeyError as error:
            self.refuse(f"<{tag}> has no attribute {error}. Export the file again.")
        except (ValueError, OverflowError) as error:
            self.refuse(f"<{tag}> needs whole numbers as id and frame, and numbers as coordinates ({error}).")

    def end(self, tag: str) -> None:
        self.parser.CharacterDataHandler = None

    def open_fact(self, tag: str) -> None:
        if tag in self.facts and "tasks" in self.open_tags:
            self.refuse("this project has several tasks. Export each task into its own recording's folder.")
        self.facts[tag] = ""

        def gather(text: str) -> None:
            self.facts[tag] = (self.facts[tag] + text).strip()[:100]

        self.parser.CharacterDataHandler = gather

    def add_shape(self, tag: str, attributes: dict[str, str]) -> None:
        self.shapes.extend((self.parser.CurrentLineNumber, self.track, int(attributes["frame"])))
        self.shapes.extend(_corners(tag, attributes))
        self.shapes.extend((attributes.get("outside") == "1", attributes.get("keyframe") != "0"))
        if self.label:
            self.names[self.track] = self.label

    def number(self, fact: str, default: int) -> int:
        """The whole number in one of `_FACTS`, as in `step=3`."""
        if not (text := self.facts.get(fact)):
            return default
        if not (match := re.fullmatch(r"(?:step\s*=\s*)?(\d+)", text)) or int(match[1]) > limits.MAX_FRAME:
            raise BenchError(
                f"{self.source}: <{fact}> is {text!r}. Give a whole number within the limit of "
                f"{limits.MAX_FRAME:,}."
            )
        return int(match[1])


def read_cvat(path: Path, reading: BoxReading = NOTHING_STATED, n_frames: int = 0) -> CvatFile:
    """Read the tracks as CVAT shows them: moving in straight lines between shapes, until one is `outside`.

    `n_frames` is the recording's length, if it is known. It tells the whole video from the task's frames.
    """
    reader = _Reader(path)
    reader.read(path)
    shapes = np.frombuffer(reader.shapes).reshape(-1, 9)
    if shapes[:, _OUTSIDE].all():
        raise BenchError(
            f"{path} has no track with a box, a polygon, an ellipse or a mask in view. Export the tracks as "
            f'CVAT for video, or set ignore_files = ["{path.name}"] in dataset.toml.'
        )
    start, end = reader.number("start_frame", 0), reader.number("stop_frame", -1) + 1
    step = max(reader.number("frame_filter", 1), 1)
    if reading.first_frame is None and n_frames < end and n_frames == len(range(start, end, step)) > 0:
        shapes[:, 2] = (shapes[:, 2] - start) / step
        end, step = n_frames, 1
    drawn_size = reader.number("width", 0), reader.number("height", 0)
    reading = replace(reading, scale=reading.scale or _scale(path, drawn_size, reading.image_size))
    boxes = tracks_of(path, _every_frame(path, shapes, end, step), reader.names, "corners", reading)
    return CvatFile(boxes, max(end - (reading.first_frame or 0), 0), tuple(sorted(reader.unread)))


def _corners(tag: str, attributes: dict[str, str]) -> _Corners:
    """The upright box around a shape. Boxes and ellipses may be turned about their centres, in degrees."""
    if tag == "polygon":
        points = [tuple(map(float, point.split(","))) for point in attributes["points"].split(";")]
        across, down = zip(*points, strict=True)
        return min(across), min(down), max(across), max(down)
    if tag == "mask":
        left, top, width, height = (float(attributes[name]) for name in ("left", "top", "width", "height"))
        return left, top, left + width, top + height
    angle = math.radians(float(attributes.get("rotation", 0)))
    cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
    if tag == "ellipse":
        x, y, rx, ry = (float(attributes[name]) for name in ("cx", "cy", "rx", "ry"))
        reach_x, reach_y = math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos)
    else:
        x0, y0, x1, y1 = map(
            float, (attributes["xtl"], attributes["ytl"], attributes["xbr"], attributes["ybr"])
        )
        if not angle:
            return x0, y0, x1, y1
        x, y, rx, ry = (x0 + x1) / 2, (y0 + y1) / 2, (x1 - x0) / 2, (y1 - y0) / 2
        reach_x, reach_y = rx * cos + ry * sin, rx * sin + ry * cos
    return x - reach_x, y - reach_y, x + reach_x, y + reach_y


def _scale(path: Path, drawn: tuple[int, int], image: tuple[int, int] | None) -> tuple[float, float]:
    """From the pixels in which the shapes were drawn to those of the recording."""
    if not (image and all(drawn)):
        return 1, 1
    across, down = image[0] / drawn[0], image[1] / drawn[1]
    if abs(across / down - 1) > 0.02:
        raise BenchError(
            f"{path} was drawn on pictures of {drawn[0]} x {drawn[1]}, but the recording's are {image[0]} x "
            f"{image[1]}. Check that they belong together. If the pictures were stretched, set "
            f"box_scale = [{across:.4g}, {down:.4g}] in dataset.toml."
        )
    return across, down


def _every_frame(path: Path, shapes: Rows, end: int, step: int) -> Rows:
    """A row for each frame from a shape in view to the track's next. A last key frame holds until `end`."""
    frames = shapes[:, 2]
    stray = (frames < 0) | (frames > limits.MAX_FRAME) | (frames % 1 != 0)
    refuse_rows(path, shapes, stray, f"the frame is not the task's, or is past {limits.MAX_FRAME:,}.")
    shapes = shapes[np.lexsort((frames, shapes[:, 1]))]
    frames, corners, outside = shapes[:, 2], shapes[:, 3:7], shapes[:, _OUTSIDE] == 1
    is_last = np.r_[np.diff(shapes[:, 1]) != 0, True]
    held_until = np.where(shapes[:, _KEY_FRAME] == 1, end, np.minimum(frames + step, end))
    lengths = np.maximum(np.where(is_last, held_until, np.roll(frames, -1)) - frames, 1).astype(np.int64)
    lengths[outside] = 0
    if lengths.sum() > limits.MAX_BOXES:
        raise BenchError(
            f"{path} has {lengths.sum():,} boxes once its key frames are joined, past the limit of "
            f"{limits.MAX_BOXES:,}. Split the task."
        )
    following = np.roll(corners, -1, axis=0)
    leaves = np.roll(outside, -1) & ((lengths <= step) | is_placeholder(following))
    change = np.where((is_last | leaves)[:, None], 0, following - corners)
    shape = np.repeat(np.arange(len(shapes)), lengths)
    offset = np.arange(len(shape)) - (np.cumsum(lengths) - lengths)[shape]
    rows = shapes[shape, :7]
    rows[:, 2] += offset
    rows[:, 3:] += change[shape] * (offset / lengths[shape])[:, None]
    return rows
