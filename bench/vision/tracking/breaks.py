"""Parts that come off a thing while the rest lies still, as a slice does."""

import numpy as np

from bench.vision.tracking.pieces import Flags
from bench.vision.tracking.population import Frame
from bench.vision.tracking.things import Thing

_CREASE = -0.8
_REMAINING = 0.35


def broken_off(thing: Thing, frame: Frame) -> Flags | None:
    """The pieces, if any, that lie beyond a dent: a place where the camera sees deeper than the thing lay.

    A narrow cut shows only its own wall, so the camera never sees through it.
    """
    view, pieces = frame.view, frame.pieces
    imprint = thing.former or (thing.imprint if thing.resting else None)
    if imprint is None or thing.entered:
        return None
    change = imprint.change(view)
    dent = imprint.pixels[change > 1.5 * view.clearance]
    level = imprint.pixels[np.abs(change) < view.clearance]
    if len(dent) < frame.least_pixels / 2 or len(level) < _REMAINING * len(change):
        return None
    own = (frame.owner == thing.id) & (pieces.pixels_among(dent) < pieces.area / 2)
    links = pieces.links
    groups = pieces.components(own[links.first] & own[links.second] & (links.bend > _CREASE))
    unmoved = np.bincount(groups, pieces.pixels_among(level) * own, minlength=1)
    sizes, main = np.bincount(groups, pieces.area * own, minlength=1), unmoved.argmax()
    if unmoved[main] < _REMAINING * len(change):
        return None
    for group in np.flatnonzero(sizes >= frame.least_pixels):
        part = groups == group
        if group != main and pieces.lie_still(part):
            start, end = (
                np.average(pieces.centre_m, 0, pieces.area * (groups == each)) for each in (group, main)
            )
            if np.isin(view.along(start[None], end[None])[0], dent).sum() >= 2:
                return np.asarray(part)
    return None
