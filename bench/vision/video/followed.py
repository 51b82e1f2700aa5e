"""One tracked hand or object: SAM's memories of it, and how it was last seen."""

from collections import deque
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from bench.vision.regions import Box, Mask, area, box_of
from bench.vision.video.change import Picture, likeness
from bench.vision.video.views import View

if TYPE_CHECKING:
    from torch import Tensor

    from bench.vision.video.sam import Found, Memory

_RECENT = 2
_CONTEXT = 0.07
"""How much of the picture's diagonal is remembered around an object, and searched around it at least."""

STIRRED = 0.1
"""The share of an object's pixels that must change for the network to look at it."""

GROWTH = 4
"""A mask that is suddenly this many times as large has spilled onto something else."""

NEVER = -1


@dataclass(eq=False)
class Followed:
    """A hand or an object.

    extent    its pixels when it was last seen, with those that were covered since it came to rest
    template  the smoothed picture of that time
    unknown   nearby pixels that something else covered then, under which it may go on
    home      its pixels when it was first seen
    seen_at   the frame at which it was last seen
    moved_at  the frame at which it last moved. What moved later lies in front
    is_lost   whether it has left its place, and was not found again
    """

    id: int
    is_hand: bool
    anchor: "Memory"
    extent: Mask
    template: Picture
    unknown: Mask
    home: Mask
    seen_at: int
    moved_at: int = NEVER
    is_lost: bool = False
    name: str = ""
    recent: "deque[Memory]" = field(default_factory=lambda: deque(maxlen=_RECENT))

    @classmethod
    def seen_in(cls, view: View, node: int, is_hand: bool, mask: Mask, pointer: "Tensor") -> "Followed":
        anchor = _memory(view, mask, pointer)
        return cls(node, is_hand, anchor, mask, view.smooth, np.zeros_like(mask), mask, view.frame)

    @cached_property
    def size(self) -> int:
        return area(self.home)

    def may_be(self, other: "Followed") -> bool:
        """A hand is no object, and what prompts name differently is not the same."""
        return self.is_hand == other.is_hand and not (self.name and other.name)

    def look_for(self, view: View, where: Mask) -> "Found | None":
        """SAM's mask of it in and around `where`."""
        found = view.networks.sam.follow(view.encoded, [self.anchor, *self.recent], _around(where))
        return found if found and area(found.mask) > 0 else None

    def looks_like(self, view: View, mask: Mask) -> bool:
        """Whether the mask has any of the colours that it had. A turn may bring many new ones."""
        return likeness(view.smooth[mask], self.template[self.extent]) > 0.2

    def learn(self, view: View, mask: Mask, pointer: "Tensor") -> None:
        """Remember a new look and place."""
        self.recent.append(_memory(view, mask, pointer))
        self.extent, self.template, self.is_lost = mask, view.smooth, False

    def adopt(self, view: View, where: Mask) -> None:
        """Take these pixels of the view for how the place looks now."""
        self.template = np.where(where[..., None], view.smooth, self.template)


def _memory(view: View, mask: Mask, pointer: "Tensor") -> "Memory":
    return view.networks.sam.remember(view.encoded, mask, pointer, _around(mask))


def _around(mask: Mask) -> Box:
    return box_of(mask, _CONTEXT * float(np.hypot(*mask.shape)))
