"""All that follows from two frames alone: pyramids, corners and flow. Frames can be measured side by side."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, cycle, pairwise, starmap

import cv2
import numpy as np

from bench.core.threads import in_order, n_ahead
from bench.vision.trajectories.camera import View, warp_back
from bench.vision.trajectories.corners import Corners
from bench.vision.trajectories.flow import Farneback
from bench.vision.trajectories.homography import Doubles
from bench.vision.trajectories.planes import Bytes, Floats, mirror_border, pixels, planes
from bench.vision.trajectories.pyramid import Level
from bench.vision.trajectories.resizing import GreyResizer
from bench.vision.trajectories.settings import TrackSettings


@dataclass(eq=False)
class Frame:
    """One frame's arrays, each with an entry for every level. They are used again for later frames.

    greys       the pyramid
    terms       its polynomial expansion
    corners     where tracks may begin
    followed    the flow from the frame before, which moves the tracks
    described   that flow as the descriptors see it: for IDT, without the camera's motion
    """

    greys: Sequence[Bytes]
    terms: Sequence[Floats]
    corners: Sequence[Corners]
    followed: Sequence[Floats]
    described: Sequence[Floats]
    people: Doubles | None
    view: View | None = None
    is_expanded: threading.Event = field(default_factory=threading.Event)


class _Scratch(threading.local):
    """The working arrays of each thread."""

    def __init__(self, levels: Sequence[Level], stabilised: bool) -> None:
        self.farneback = Farneback(levels)
        if stabilised:
            self.warped, self.warped_terms = _new_grey(levels[0]), self.farneback.new_terms()


class Motion:
    """Measures a clip's frames. Over a track's length, the greys and the described flows stay valid."""

    def __init__(self, levels: Sequence[Level], settings: TrackSettings, stabilised: bool) -> None:
        self._levels, self._stabilised, self._matcher = levels, stabilised, settings.matcher
        self._scratch = _Scratch(levels, stabilised)
        farneback, in_hand = self._scratch.farneback, 1 + n_ahead()
        kept = settings.length
        self._resizers = [
            GreyResizer(*sizes) for sizes in pairwise((each.height, each.width) for each in levels)
        ]
        self._greys = cycle([[_new_grey(level) for level in levels] for _ in range(in_hand + kept)])
        self._terms = cycle([farneback.new_terms() for _ in range(in_hand + 1)])
        self._corners = cycle([self._new_corners(settings.step) for _ in range(in_hand)])
        self._followed = cycle([farneback.new_flows() for _ in range(in_hand if stabilised else 0)])
        self._described = cycle([farneback.new_flows() for _ in range(in_hand + kept - 1)])

    def frames(self, pictures: Iterable[tuple[Bytes, Doubles | None]]) -> Iterator[Frame]:
        """Each picture with its boxes of people, measured. The first has no flow."""
        return in_order(self._measure, pairwise(chain([None], starmap(self._take, pictures))))

    def _new_corners(self, step: int) -> list[Corners]:
        """Seeding reads every `step`-th row, and the camera's motion needs all rows of the finest level."""
        finest, *coarser = self._levels
        return [
            Corners(finest, 1 if self._stabilised else step),
            *(Corners(level, step) for level in coarser),
        ]

    def _take(self, picture: Bytes, people: Doubles | None) -> Frame:
        """The picture is copied at once, since a reader may fill one buffer again and again."""
        greys, described = next(self._greys), next(self._described)
        image = pixels(greys[0][:, 0], self._levels[0].width)
        if picture.ndim == 3:
            cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY, image)
        else:
            image[:] = picture
        followed = next(self._followed, described)
        return Frame(greys, next(self._terms), next(self._corners), followed, described, people)

    def _measure(self, pair: tuple[Frame | None, Frame | None]) -> Frame:
        earlier, frame = pair
        assert frame is not None
        try:
            self._expand(frame)
        finally:
            frame.is_expanded.set()
        if earlier:
            earlier.is_expanded.wait()
            self._flow(earlier, frame)
        return frame

    def _expand(self, frame: Frame) -> None:
        mirror_border(frame.greys[0], 0, self._levels[0].height, self._levels[0].width)
        for resize, (finer, grey) in zip(self._resizers, pairwise(frame.greys), strict=True):
            resize(finer, grey)
        for grey, corners in zip(frame.greys, frame.corners, strict=True):
            corners.measure(grey)
        self._scratch.farneback.expand(frame.greys[0], frame.terms)
        if self._stabilised:
            frame.view = View(
                frame.greys[0], self._levels[0].width, frame.corners[0], frame.people, self._matcher
            )

    def _flow(self, earlier: Frame, frame: Frame) -> None:
        scratch = self._scratch
        scratch.farneback.flow(earlier.terms, frame.terms, frame.followed)
        if earlier.view and frame.view:
            homography = earlier.view.motion_to(frame.view, frame.followed[0])
            warped = pixels(scratch.warped[:, 0], self._levels[0].width)
            warp_back(earlier.view.image, frame.view.image, homography, warped)
            scratch.farneback.expand(scratch.warped, scratch.warped_terms)
            scratch.farneback.flow(earlier.terms, scratch.warped_terms, frame.described)


def _new_grey(level: Level) -> Bytes:
    return planes(level.height, 1, width=level.width, dtype=np.uint8)
