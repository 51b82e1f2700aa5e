"""A key frame, with what the networks make of it. They run only when they are asked."""

from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.vision.regions import Mask
from bench.vision.video.change import Picture, smoothed
from bench.vision.video.limbs import Limbs

if TYPE_CHECKING:
    from bench.vision.video.arms import LimbFinder
    from bench.vision.video.sam import Encoded, Sam

Shape = tuple[int, int]
"""Height and width."""

_CLOSE_SIDE = 448
"""Prompts need a closer look than following does. This side fills SAM's attention windows without padding."""


@dataclass(frozen=True)
class Networks:
    sam: "Sam"
    limbs: "LimbFinder"


def working_shape(shape: Shape, pixels: int) -> Shape:
    """About so many pixels in about the proportions of `shape`, with the sides that SAM takes."""
    scale = (pixels / (shape[0] * shape[1])) ** 0.5
    height, width = (max(round(side * scale / 32), 2) * 32 for side in shape)
    return height, width


def resized(colour: Picture, shape: Shape) -> Picture:
    shrinks = colour.shape[0] * colour.shape[1] > shape[0] * shape[1]
    kind = cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(colour, shape[::-1], interpolation=kind), np.uint8)


@dataclass(eq=False)
class View:
    """`masks` are the objects' visible pixels by id. They do not overlap."""

    frame: int
    picture: Picture
    close_picture: Picture
    networks: Networks
    masks: dict[int, Mask] = field(default_factory=dict)

    @classmethod
    def of(cls, frame: int, colour: Picture, shape: Shape, networks: Networks) -> "View":
        close = (max(_CLOSE_SIDE, shape[0]), max(_CLOSE_SIDE, shape[1]))
        return cls(frame, resized(colour, shape), resized(colour, close), networks)

    @property
    def shape(self) -> Shape:
        return self.picture.shape[0], self.picture.shape[1]

    @cached_property
    def smooth(self) -> Picture:
        return smoothed(self.picture)

    @cached_property
    def encoded(self) -> "Encoded":
        return self.networks.sam.encode(self.picture, self.shape)

    @cached_property
    def close_look(self) -> "Encoded":
        return self.networks.sam.encode(self.close_picture, self.shape)

    @cached_property
    def limbs(self) -> Limbs:
        return self.networks.limbs(self.picture)

    def taken(self, ids: Collection[int] | None = None) -> Mask:
        """The pixels of these objects, or of all."""
        union = np.zeros(self.shape, np.bool_)
        for node, mask in self.masks.items():
            if ids is None or node in ids:
                union |= mask
        return union

    def give(self, node: int, mask: Mask) -> None:
        """Make `mask` the object's pixels, whoever had them."""
        others = {other: held & ~mask for other, held in self.masks.items() if other != node}
        self.masks = {owner: held for owner, held in {**others, node: mask}.items() if held.any()}

    def labels(self) -> NDArray[np.uint16]:
        labels = np.zeros(self.shape, np.uint16)
        for node, mask in self.masks.items():
            labels[mask] = node
        return labels
