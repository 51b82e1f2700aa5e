"""What a tracker says about a scene: contact graphs, boxes and labelled points."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

_Value = TypeVar("_Value")

Pair = tuple[int, int]
"""Two node ids, the smaller first."""


def pair(first: int, second: int) -> Pair:
    return (first, second) if first < second else (second, first)


def by_node(by_pair: Mapping[Pair, _Value], nodes: Iterable[int]) -> dict[int, dict[int, _Value]]:
    """For each of `nodes`, the values of its pairs by the other node, in ascending order."""
    partners: dict[int, dict[int, _Value]] = {node: {} for node in nodes}
    for first, second in sorted(by_pair):
        partners[first][second] = partners[second][first] = by_pair[first, second]
    return partners


NO_ID = -1
"""The label that a file gives to what it marks as untracked. Methods see 0 in its place."""

OBJECT_ZERO = 1 << 25
"""The id of an object that masks or clouds call 0. It lies above all ids of colours."""


@dataclass(frozen=True)
class SceneGraph:
    """The objects in view at `frame`, and which of them touch. The table is not a node.

    A graph holds until the next one, so a stream may give every frame or the key frames alone.
    `positions` are object centres, in any one unit per recording.
    `overlapping` are the `edges` at which one object's box lies wholly inside the other's.
    """

    frame: int
    nodes: frozenset[int]
    edges: frozenset[Pair]
    positions: Mapping[int, tuple[float, float, float]] = field(default_factory=dict, hash=False)
    overlapping: frozenset[Pair] = frozenset()


@dataclass(frozen=True, eq=False)
class BoxTracks:
    """Axis-aligned boxes, one row per object and frame, sorted by frame.

    `low` and `high` are opposite corners, of shape (rows, 2) in pixels or (rows, 3) in metres.
    `names` holds the identity of each track, where the tracker gives one.
    `words` holds the ids as the file writes them, where they are not all numbers.
    `scale` holds the pixels in one unit of the file, across and down, where that unit was no pixel.
    """

    frame: NDArray[np.int64]
    track: NDArray[np.int64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]
    names: Mapping[int, str] = field(default_factory=dict)
    words: Mapping[int, str] = field(default_factory=dict)
    scale: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class LabelledCloud:
    """One frame's points, (n, 3) in metres, and the object id of each; 0 is the background."""

    points_m: NDArray[np.float32]
    labels: NDArray[np.int32]


@dataclass(frozen=True)
class Prompt:
    """Where a user says that an object is, at one frame. It has either a box or a point.

    Parameters
    ----------
    frame : Counted from 0.
    name : Prompts of the same name show the same object.
    box : The corners (x0, y0, x1, y1), in pixels of the colour picture from its top left.
    point : A place (x, y) on the object, in the same pixels.
    listed_as_hand : Whether the `hands` setting lists the name.

    Examples
    --------
    >>> [Prompt(0, name, point=(5, 5)).is_hand for name in ("left_hand", "RightHand", "handle")]
    [True, True, False]
    """

    frame: int
    name: str
    box: tuple[float, float, float, float] | None = None
    point: tuple[float, float] | None = None
    listed_as_hand: bool = False

    @property
    def is_hand(self) -> bool:
        """Whether the name is listed as a hand, or has the word hand in it."""
        words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", self.name)
        return self.listed_as_hand or "hand" in map(str.lower, words)


@dataclass(frozen=True)
class Intrinsics:
    """A pinhole camera, in pixels of the depth image."""

    fx: float
    fy: float
    cx: float
    cy: float

    def resized(self, across: float, down: float) -> "Intrinsics":
        """The camera of the image after it was scaled by these factors."""
        if across == down == 1:
            return self
        centre = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return Intrinsics(self.fx * across, self.fy * down, *centre)
