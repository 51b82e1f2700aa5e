"""Video frames that show the objects, their contacts and the recognised actions."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.core.recording import Recording, StreamName
from bench.core.scene import BoxTracks, SceneGraph
from bench.core.segment import Segment
from bench.vision.drawing import captioned, distinct_colours, tinted

Image = NDArray[np.uint8]
Place = tuple[int, int]

_BLANK = (640, 480)
_LEAST_WIDTH = 640
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)


@dataclass(frozen=True, eq=False)
class Seen:
    """One frame's graph and, if its source has them, a label map or boxes (left, top, right, bottom)."""

    graph: SceneGraph
    labels: NDArray[np.int32] | None = None
    boxes: Mapping[int, NDArray[np.float64]] | None = None
    names: Mapping[int, str] = field(default_factory=dict)


def scenes_of(
    recording: Recording, chosen: Collection[StreamName], graphs: Iterator[SceneGraph]
) -> Iterator[Seen]:
    """Each frame's graph, with the masks or 2D boxes that it came from."""
    masks = recording.masks() if "masks" in chosen and recording.masks else repeat(None)
    boxes = recording.boxes() if "boxes" in chosen and recording.boxes else None
    graph, coming = SceneGraph(0, frozenset(), frozenset()), next(graphs, None)
    for frame, labels in zip(range(recording.n_frames), masks, strict=False):
        while coming and coming.frame <= frame:
            graph, coming = coming, next(graphs, None)
        flat_boxes = _boxes_at(boxes, frame) if boxes and boxes.low.shape[1] == 2 else None
        yield Seen(graph, labels, flat_boxes, recording.mask_names)


def _boxes_at(boxes: BoxTracks, frame: int) -> dict[int, NDArray[np.float64]]:
    rows = range(*np.searchsorted(boxes.frame, [frame, frame + 1]))
    return {int(boxes.track[row]): np.r_[boxes.low[row], boxes.high[row]] for row in rows}


def draw(recording: Recording, scenes: Iterable[Seen], segments: Sequence[Segment]) -> Iterator[Image]:
    """RGB frames of one size. A graph whose source says nothing of the image stands beside the video."""
    ring, colours = _Ring(), recording.colour() if recording.colour else repeat(None)
    for frame, (seen, colour) in enumerate(zip(scenes, colours, strict=False)):
        if colour is None and seen.labels is not None:
            colour = np.zeros((*seen.labels.shape, 3), np.uint8)
        if colour is None:
            image = ring.draw(seen.graph, _BLANK)
        else:
            zoom = math.ceil(_LEAST_WIDTH / max(colour.shape[:2]))
            image = np.asarray(cv2.resize(colour, None, fx=zoom, fy=zoom), np.uint8)
            mark(image, seen, zoom)
            if seen.labels is None and seen.boxes is None:
                image = np.hstack([image, ring.draw(seen.graph, (len(image), len(image)))])
        actions = [_caption(segment) for segment in segments if segment.start <= frame < segment.stop]
        yield captioned(image, "   ".join([str(frame), *actions]))


def mark(image: Image, seen: Seen, zoom: float) -> None:
    """Draw the label map or the boxes, and the graph between them, on a frame that was scaled by `zoom`."""
    if seen.labels is not None:
        _draw_graph(image, seen.graph, _draw_labels(image, seen.labels), seen.names)
    elif seen.boxes is not None:
        _draw_graph(image, seen.graph, _draw_boxes(image, seen.boxes, zoom), {})


def _caption(segment: Segment) -> str:
    """The action with its hand, primary object and secondary objects: Hiding (7 > 2 > 5)."""
    roles = " > ".join(filter(None, (segment.hand, segment.primary, " ".join(segment.secondary))))
    return f"{segment.label} ({roles})" if roles else segment.label


def _colour(node: int) -> list[int]:
    return [int(channel) for channel in distinct_colours(np.array([node]))[0]]


def _draw_labels(image: Image, labels: NDArray[np.int32]) -> dict[int, Place]:
    """Tint the segments. Each node's place is its pixel that is nearest to its centre."""
    size = image.shape[1::-1]
    labels = np.asarray(cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT), np.int32)
    y, x = np.nonzero(labels)
    nodes, numbers = np.unique(labels[y, x], return_inverse=True)
    regions = np.full(labels.shape, -1)
    regions[y, x] = numbers
    image[y, x] = image[y, x].max(axis=1, keepdims=True)  # A thing's own stripes would look like segments.
    image[:] = tinted(image, regions, distinct_colours(nodes))
    places = {}
    for number, node in enumerate(nodes.tolist()):
        across, down = x[numbers == number], y[numbers == number]
        nearest = np.argmin(np.hypot(across - across.mean(), down - down.mean()))
        places[node] = int(across[nearest]), int(down[nearest])
    return places


def _draw_boxes(image: Image, boxes: Mapping[int, NDArray[np.float64]], zoom: float) -> dict[int, Place]:
    places = {}
    for node, box in boxes.items():
        left, top, right, bottom = np.clip(box * zoom, -1, max(image.shape)).astype(int).tolist()
        cv2.rectangle(image, (left, top), (right, bottom), _colour(node), 2)
        places[node] = (left + right) // 2, (top + bottom) // 2
    return places


def _draw_graph(
    image: Image, graph: SceneGraph, places: Mapping[int, Place], names: Mapping[int, str]
) -> None:
    for first, second in sorted(graph.edges):
        if first in places and second in places:
            cv2.line(image, places[first], places[second], _BLACK, 4, cv2.LINE_AA)
            cv2.line(image, places[first], places[second], _WHITE, 2, cv2.LINE_AA)
    for node in sorted(graph.nodes & places.keys()):
        x, y = places[node]
        cv2.circle(image, (x, y), 6, _BLACK, -1, cv2.LINE_AA)
        cv2.circle(image, (x, y), 4, _colour(node), -1, cv2.LINE_AA)
        text = f"{node} {names[node]}" if node in names else str(node)
        (width, height), _ = cv2.getTextSize(text, _FONT, 0.45, 1)
        cv2.rectangle(image, (x + 6, y - height - 6), (x + width + 9, y - 2), _BLACK, -1)
        cv2.putText(image, text, (x + 8, y - 5), _FONT, 0.45, _WHITE, 1, cv2.LINE_AA)


class _Ring:
    """Draws graphs with their nodes on a circle. A node keeps its seat for as long as it is in view."""

    def __init__(self) -> None:
        self._seats: dict[int, int] = {}

    def draw(self, graph: SceneGraph, size: tuple[int, int]) -> Image:
        self._seats = {node: seat for node, seat in self._seats.items() if node in graph.nodes}
        free = sorted(set(range(len(graph.nodes))) - set(self._seats.values()))
        self._seats.update(zip(sorted(graph.nodes - self._seats.keys()), free, strict=False))
        (width, height), golden_angle = size, math.pi * (3 - 5**0.5)
        radius = 0.36 * min(size)
        places = {
            node: (
                round(width / 2 + radius * math.cos(golden_angle * seat)),
                round(height / 2 + radius * math.sin(golden_angle * seat)),
            )
            for node, seat in self._seats.items()
        }
        image = np.full((height, width, 3), 32, np.uint8)
        _draw_graph(image, graph, places, {})
        return image
