"""What the tracker remembers of one object."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from bench.vision.tracking.pieces import Flags, Floats, Indices, Pieces
from bench.vision.tracking.view import View

_DISPLACED = 0.12
_SETTLED_FRAMES = 3
_INSIDE, _CLOSE_OVER = 0.1, 0.06
_PALETTE_SIZE = 48
_CORE_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class Imprint:
    """The pixels that a thing covered where it last came to lie, with their depth and tone."""

    pixels: NDArray[np.intp]
    depth_m: Floats
    tone: Floats

    @classmethod
    def of(cls, pixels: NDArray[np.intp], view: View, pieces: Pieces) -> "Imprint":
        return cls(pixels, view.depth_m.take(pixels), pieces.tone.take(pieces.index.take(pixels), axis=0))

    def change(self, view: View) -> Floats:
        """How much deeper each pixel is now, as a share of its depth; -1 in holes."""
        return view.depth_m.take(self.pixels) / self.depth_m - 1

    def joined(self, other: "Imprint") -> "Imprint":
        """With the pixels of `other` that are not yet in it."""
        new = ~np.isin(other.pixels, self.pixels, kind="table")
        return Imprint(
            np.concatenate([self.pixels, other.pixels[new]]),
            np.concatenate([self.depth_m, other.depth_m[new]]),
            np.concatenate([self.tone, other.tone[new]]),
        )


def _no_tones() -> Floats:
    return np.empty((0, 4), np.float32)


@dataclass(eq=False)
class Thing:
    """A thing lies where its `imprint` is, hidden or not, until the camera sees through that.

    appeared    the frame in which it came into view, and `entered` whether that was on the rim, as arms do
    parent      the thing that it came off, and `found_with` that or the one that had covered it
    palette     its colours, learned only while nothing else could have been taken for it
    centre_m    with `tone`, the pieces that it had when it was last `seen`; `velocity_m` is its step then
    largest     the most pixels that it ever had
    former      the imprint that it `lay_until` lately
    rested      the number of frames for which the imprint has held
    vacated     the share of the imprint that is now seen through, and `covered` that behind something else
    matched     the number of its pixels that are as they were
    """

    id: int
    appeared: int
    seen: int
    entered: bool = False
    parent: int | None = None
    found_with: int | None = None
    palette: Floats = field(default_factory=_no_tones)
    tone: Floats = field(default_factory=_no_tones)
    centre_m: Floats = field(default_factory=lambda: np.empty((0, 3), np.float32))
    velocity_m: Floats = field(default_factory=lambda: np.zeros(3, np.float32))
    middle_m: NDArray[np.float64] = field(default_factory=lambda: np.zeros(3))
    largest: int = 0
    imprint: Imprint | None = None
    former: Imprint | None = None
    lay_until: int = 0
    rested: int = 0
    vacated: float = 0.0
    covered: float = 0.0
    matched: int = 0
    at_rim: bool = False

    @property
    def resting(self) -> bool:
        return self.rested >= _SETTLED_FRAMES

    @property
    def mobility(self) -> float:
        """From 0 for a thing that lies still to 1 for one that is on its way."""
        return min(self.vacated / _DISPLACED, 1.0) if self.resting else 1.0

    def look_for(self, frame: int, view: View, pieces: Pieces, colour_sigma: float) -> NDArray[np.float64]:
        """The share of each piece that is as the imprint has it. One that is seen through is dropped."""
        count = len(pieces.area)
        if self.seen < frame - 1 and not self.resting:
            self.lift()
        if (imprint := self.imprint) is None:
            return np.zeros(count)
        change = imprint.change(view)
        piece = pieces.index.take(imprint.pixels)
        level = np.flatnonzero((np.abs(change) < view.clearance) & (piece >= 0))
        difference = pieces.tone.take(piece[level], axis=0) - imprint.tone.take(level, axis=0)
        same = piece[level[np.einsum("ij,ij->i", difference, difference) < (2 * colour_sigma) ** 2]]
        gone = int(np.count_nonzero(view.free_m.take(imprint.pixels) > imprint.depth_m))
        self.matched = len(same)
        self.vacated = gone / max(gone + len(same), 0.3 * len(change))
        self.covered = 1 - (gone + len(same)) / len(change)
        self.rested += 1
        if self.vacated > _DISPLACED:
            if self.rested > 3 * _SETTLED_FRAMES:
                self.former, self.lay_until = imprint, frame
            self.lift()
        return np.bincount(same, minlength=count) / pieces.area

    def had_covered(self, pixels: NDArray[np.intp], view: View) -> bool:
        """Whether what is seen at `pixels` was in or under this thing, where it lay until lately."""
        if self.former is None or self.entered:
            return False
        behind = self.former.change(view)[np.isin(self.former.pixels, pixels)]
        return bool(np.count_nonzero((behind > view.clearance) & (behind < _INSIDE)) > 0.7 * len(pixels))

    def cover(self, view: View, labels: Indices) -> int:
        """The label that lies close over most of this thing, as a cup does that is lowered onto it; or 0."""
        if self.imprint is None or self.covered < 0.5 or not self.resting:
            return 0
        change = self.imprint.change(view)
        over = labels.take(self.imprint.pixels[(change < -view.clearance) & (change > -_CLOSE_OVER)])
        votes = np.bincount(over, minlength=1)
        return int(votes.argmax()) if votes.max() > 0.4 * len(change) else 0

    def lift(self) -> None:
        """Forget where it lay."""
        self.imprint, self.rested, self.covered = None, 0, 0.0

    def see(self, frame: int, own: Flags, pixels: NDArray[np.intp], view: View, pieces: Pieces) -> None:
        """Take the `own` pieces, which cover `pixels`, for its present look."""
        area = pieces.area[own]
        if self.entered and self.seen < frame - 1 and not self.resting:
            self.appeared = frame
        self.seen, self.at_rim = frame, bool(pieces.at_rim[own].any())
        self.centre_m, self.tone = pieces.centre_m[own], pieces.tone[own]
        self.middle_m = np.average(self.centre_m, axis=0, weights=area).astype(float)
        self.largest = max(self.largest, len(pixels))
        self.velocity_m = area @ (self.centre_m - pieces.earlier_m[own]) / area.sum()
        if self.entered and pieces.arrived[own] @ area > _DISPLACED * area.sum():
            self.lift()  # An arm that reaches further in vacates nothing.
        if self.imprint is None:
            self.imprint = Imprint.of(pixels, view, pieces)
        elif self.resting and len(pixels) > 1.15 * self.matched:
            steady = pieces.steady.take(pieces.index.take(pixels)) > 0.8
            self.imprint = self.imprint.joined(Imprint.of(pixels[steady], view, pieces))

    def carry(self, frame: int, middle_m: NDArray[np.float64]) -> None:
        """Look for it around `middle_m` next, where it must be though it is not seen."""
        self.centre_m = self.centre_m + (middle_m - self.middle_m).astype(np.float32)
        self.middle_m, self.seen = middle_m, frame

    def learn(self, tones: Floats, area: Floats, colour_sigma: float) -> None:
        """Add the new colours among pieces, largest first. Small pieces are mostly blends of two surfaces."""
        order = np.argsort(-area, kind="stable")
        tones = tones[order[area[order] >= _CORE_SHARE * (area @ area) / area.sum()]]
        while len(tones := tones[self.colour_distance(tones) > 0.6 * colour_sigma]):
            self.palette = np.vstack([self.palette[1 - _PALETTE_SIZE :], tones[:1]])
            tones = tones[1:]

    def colour_distance(self, tones: Floats) -> NDArray[np.float64]:
        """From each tone to the nearest in the palette."""
        return np.asarray(cdist(tones, self.palette).min(axis=1, initial=np.inf))
