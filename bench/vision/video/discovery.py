"""Finding the objects in a part of a picture, by prompting SAM with a point on each patch of one colour.

SAM reads a point in three ways, from a part to a whole. A knife and a stack of two boxes look alike to it.
So the whole is taken, unless a part of it is later seen to have left the rest.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice, pairwise
from typing import TYPE_CHECKING

import numpy as np
from skimage.segmentation import felzenszwalb

from bench.core.errors import BenchError
from bench.core.scene import Prompt
from bench.vision.regions import (
    Mask,
    along_border,
    area,
    box_of,
    grown,
    innermost,
    opened,
    overlap,
    pieces,
    share,
    without_specks,
)
from bench.vision.video.change import Picture, changed, likeness, replaced
from bench.vision.video.views import View

if TYPE_CHECKING:
    from torch import Tensor

    from bench.vision.video.sam import Found

LEAST_SHARE = 3e-4
"""The smallest object's share of the picture: 33 pixels at 384 x 288."""

_LEAST_BLOB = 2e-3
_LARGEST_SHARE = 0.25
_LONGEST_BORDER = 1.3
"""What meets the picture's border for more than this many of its own sides is a table, a wall or a body."""

_QUALITY, _STABILITY = 0.25, 0.8
_SURE = 0.7
_BODY = 0.3
"""The mean arm score from which scenery is a body."""

THIN, _BROAD, _BROAD_SHARE = 0.3, 0.45, 0.02
"""The least mean object score of a small thing, which fills no patch, and of one of this share or more."""


@dataclass(frozen=True, eq=False)
class Candidate:
    """A mask that may be an object, with SAM's summary of it and trust in it."""

    mask: Mask
    pointer: "Tensor"
    quality: float

    @classmethod
    def of(cls, found: "Found") -> "Candidate":
        return cls(without_specks(found.mask), found.pointer, found.quality)


def prompted(view: View, prompt: Prompt) -> Candidate:
    """What a user's prompt shows: what fills its box, or the largest clear reading of its point."""
    sam = view.networks.sam
    if prompt.box:
        seen = Candidate.of(sam.in_box(view.close_look, prompt.box))
    else:
        assert prompt.point
        readings = sam.at_points(view.close_look, [prompt.point])
        clear = [found for found in readings if _is_clear(found) and not _is_scenery(found.mask)]
        best = max(readings, key=lambda found: found.quality)
        seen = Candidate.of(max(clear, key=lambda found: area(found.mask), default=best))
    if not seen.mask.any() or (prompt.point and _is_background(seen.mask, view)):
        raise BenchError(
            f"Only background is found at the prompt for '{prompt.name}' in frame {prompt.frame}, "
            "counted from 0. Give a box around the object in a frame where it is clearly seen."
        )
    return seen


def candidates_in(
    view: View, where: Mask, known: Mask, most_prompts: int, gone: Mask | None = None
) -> list[Candidate]:
    """What may be an object and reaches into `where`, the largest first. None is scenery or `known`.

    A patch within a larger object is passed over, unless it is `gone` later on.
    """
    search = _Search(view, known)
    patches = (
        patch for patch in _patches(view.picture, where) if share(patch, view.limbs.thing > THIN) > 0.25
    )
    ranked = sorted(islice(patches, 4 * most_prompts), key=lambda patch: -_promise(patch, view, gone))
    unexplained = (patch for patch in ranked if not search.explains(patch, gone))
    for patch in islice(unexplained, most_prompts):
        search.read(view.networks.sam.at_points(view.close_look, [innermost(patch)]))
    # Colour can join an object to the table, and a point can be read badly. So what looks like an object and
    # is in no candidate is tried again, in a box.
    objectlike = pieces(view.limbs.thing > _BROAD, _LEAST_BLOB * where.size)
    for blob in objectlike[:most_prompts]:
        if (blob & where).any() and share(blob, grown(search.covered, 8)) < 0.7:
            search.read([view.networks.sam.in_box(view.close_look, box_of(blob))])
    kept = [candidate for candidate in search.candidates if share(candidate.mask, search.bodies) < 0.5]
    return sorted(kept, key=lambda candidate: -area(candidate.mask))


def _promise(patch: Mask, view: View, gone: Mask | None) -> float:
    """Large patches that look like objects are tried first, and above all those that are gone later."""
    return float(
        np.log(area(patch)) + 3 * view.limbs.thing[patch].mean() + (0 if gone is None else share(patch, gone))
    )


class _Search:
    """What SAM's readings of one picture have shown so far."""

    def __init__(self, view: View, known: Mask) -> None:
        self._view = view
        self.candidates: list[Candidate] = []
        self.bodies, self.covered = known.copy(), known.copy()
        self._sure: list[Mask] = []

    def read(self, readings: Iterable["Found"]) -> None:
        view, objects = self._view, []
        for candidate in (Candidate.of(found) for found in readings if _is_clear(found)):
            if _is_object(candidate.mask, view):
                objects.append(candidate)
                self.covered |= candidate.mask
            elif along_border(candidate.mask) and view.limbs.arm[candidate.mask].mean() > _BODY:
                self.bodies |= candidate.mask & (view.limbs.thing < view.limbs.arm + THIN)
        self.candidates += objects
        self._sure += sorted(
            (candidate.mask for candidate in objects if candidate.quality >= _SURE), key=area
        )[:1]

    def explains(self, patch: Mask, gone: Mask | None) -> bool:
        """Whether the patch lies on a body, or in a sure object whose fate it shares."""
        leaves = gone is not None and share(patch, gone) > 0.6
        return share(patch, self.bodies) > 0.8 or any(
            share(patch, mask) > 0.8 and not (leaves and gone is not None and share(mask, gone) < 0.5)
            for mask in self._sure
        )


def wholes(view: View, candidates: Sequence[Candidate], known: Mask) -> list[Candidate]:
    """Each candidate that is no part or shadow of an earlier one. Of two, the smaller is in front."""
    chosen: list[Candidate] = []
    taken = known.copy()
    for candidate in candidates:
        own = without_specks(candidate.mask & ~taken)
        is_distinct = area(opened(own)) > max(area(opened(candidate.mask)), LEAST_SHARE * own.size) / 2
        if is_distinct and not _is_shadow(own, taken & ~known, view.smooth):
            own = without_specks(candidate.mask & ~known)
            chosen = [replace(other, mask=other.mask & ~own) for other in chosen]
            chosen.append(replace(candidate, mask=own))
            taken |= candidate.mask
    return chosen


def _is_shadow(mask: Mask, objects: Mask, picture: Picture) -> bool:
    """Whether the mask lies against one of the objects, and has the colour of the ground there in shade."""
    ground = grown(mask, 5) & ~grown(mask, 2) & ~grown(objects, 2)
    if not ((grown(mask, 3) & objects).any() and ground.any()):
        return False
    inside = picture[mask][None]
    outside = np.broadcast_to(np.median(picture[ground], axis=0), inside.shape).astype(np.uint8, order="C")
    return bool(np.mean((inside.sum(axis=2) < outside.sum(axis=2)) & ~replaced(inside, outside)) > 0.75)


def reads_as_one(view: View, first: Mask, second: Mask) -> bool:
    """Whether SAM takes two neighbours for one object in a box around both, such as a pan and its handle."""
    both = first | second
    if not (grown(first, 12) & second).any():
        return False
    whole = view.networks.sam.in_box(view.close_look, box_of(both))
    covers = min(share(first, whole.mask), share(second, whole.mask)) > 0.75
    return covers and whole.quality > 0.8 and overlap(whole.mask, both) > 0.75


def first_objects(view: View, where: Mask, samples: Sequence[Picture], most_prompts: int) -> list[Candidate]:
    """The objects of the first frame. `samples` are later pictures, which tell a stack from one object."""
    candidates = candidates_in(view, where, view.taken(), most_prompts, replaced(view.smooth, samples[-1]))

    later = _Later(view, samples)
    objects = []
    for whole in wholes(view, candidates, view.taken()):
        for part in candidates:
            if share(part.mask, grown(whole.mask, 1)) > 0.8 and later.shows_leaving(part.mask, whole.mask):
                objects.append(part)
                whole = replace(whole, mask=without_specks(opened(whole.mask & ~part.mask)))
        objects.append(whole)
    return objects


class _Later:
    """What later pictures show of the things in the first."""

    def __init__(self, view: View, samples: Sequence[Picture]) -> None:
        self._first, self._samples = view.smooth, samples[1:]
        self._changed = [changed(view.smooth, sample) for sample in self._samples]
        self._settled = [
            replaced(view.smooth, now, ~changed(before, now)) for before, now in pairwise(samples)
        ]
        self._arms = cache(lambda index: view.networks.limbs(self._samples[index]).arm > 0.5)

    def shows_leaving(self, part: Mask, whole: Mask) -> bool:
        """Whether the part is gone at some time, and not just covered, while the rest is as it was."""
        rest = opened(whole & ~grown(part, 1))
        if min(area(part), area(rest)) < max(0.04 * area(whole), LEAST_SHARE * whole.size):
            return False
        behind = self._first[grown(part, 10) & ~grown(part, 2)]
        times = [
            index
            for index, sample in enumerate(self._samples)
            if share(part, self._settled[index]) > 0.5
            and share(rest, self._changed[index]) < 0.35
            and likeness(sample[part], behind) > likeness(self._first[part], behind)
        ]
        return any(
            share(part, self._arms(index)) < 0.3 for index in times[-1:] + times[len(times) // 2 :][:1]
        )


def _is_scenery(mask: Mask) -> bool:
    """Whether the mask is too large for an object, or goes on beyond the picture."""
    return area(mask) > _LARGEST_SHARE * mask.size or along_border(mask) > _LONGEST_BORDER * area(mask) ** 0.5


def _is_background(mask: Mask, view: View) -> bool:
    """Whether the mask reaches the picture's border, and looks neither like an object nor like an arm."""
    return along_border(mask) > 0 and bool(np.maximum(view.limbs.thing, view.limbs.arm)[mask].mean() < THIN)


def _is_object(mask: Mask, view: View) -> bool:
    """Whether the mask looks like an object, and hardly more like an arm."""
    least = np.interp(area(mask) / mask.size, [0, _BROAD_SHARE], [THIN, _BROAD])
    thing, arm = view.limbs.thing[mask].mean(), view.limbs.arm[mask].mean()
    return not _is_scenery(mask) and bool(thing > max(least, arm - 0.2))


def _is_clear(found: "Found") -> bool:
    """Whether the mask's outline hardly depends on the threshold. SAM's own trust in wholes is low."""
    sure, possible = area(found.logits > 1), area(found.logits > -1)
    is_seen = sure >= LEAST_SHARE * found.logits.size
    return is_seen and found.quality >= _QUALITY and sure >= _STABILITY * possible


def _patches(picture: Picture, where: Mask) -> Iterator[Mask]:
    """The parts of `where` that are of one colour, the largest first."""
    if not where.any():
        return
    left, top, right, bottom = map(int, box_of(where))
    least = round(LEAST_SHARE * where.size)
    labels = np.zeros(where.shape, np.int64)
    crop = np.s_[top:bottom, left:right]
    labels[crop] = felzenszwalb(picture[crop], scale=150, sigma=0.5, min_size=least) + 1
    labels[~where] = 0
    sizes = np.bincount(labels.ravel())[1:]
    for index in np.argsort(-sizes, kind="stable"):
        if sizes[index] >= least:
            yield labels == index + 1
