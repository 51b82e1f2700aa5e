"""The stream of frames in, the stream of rows out."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, count, islice

import numpy as np
from numpy.typing import ArrayLike

from bench.core.errors import BenchError
from bench.vision.trajectories.backlog import Backlog
from bench.vision.trajectories.camera import checked_boxes
from bench.vision.trajectories.homography import Doubles
from bench.vision.trajectories.motion import Frame, Motion
from bench.vision.trajectories.planes import Bytes, Floats
from bench.vision.trajectories.pyramid import Level, pyramid_levels
from bench.vision.trajectories.settings import DEFAULTS, TrackSettings, row_width
from bench.vision.trajectories.tracks import Tracker

_LARGEST_SHARE = 0.999
_CHUNK_ROWS = 2048


def dense_trajectories(
    frames: Iterable[Bytes], n_frames: int, settings: TrackSettings = DEFAULTS
) -> Iterator[Floats]:
    """Follow and describe Dense Trajectories.

    Parameters
    ----------
    frames : iterable of (height, width, 3) or (height, width) uint8 arrays
        RGB or grey frames.
    n_frames : int
        The clip's length. It only scales the relative time in column 9.
    settings : TrackSettings
        By default, those of the original program.

    Yields
    ------
    rows : (1 to 2048, 436) float32 array
        Tracks that end in one frame, in the original's order. Lengths are in pixels of the frame.
        Other settings give another width: see `descriptor_columns`.

    References
    ----------
    Wang et al., Dense Trajectories and Motion Boundary Descriptors for Action Recognition, IJCV 2013.

    Examples
    --------
    >>> import cv2
    >>> texture = np.random.default_rng(0).integers(256, size=(16, 16), dtype=np.uint8)
    >>> frames = [np.roll(cv2.resize(texture, (64, 64)), shift, axis=1) for shift in range(17)]
    >>> next(dense_trajectories(frames, 17)).shape[1]
    436
    """
    return _extract(frames, n_frames, settings, None)


def improved_trajectories(
    frames: Iterable[Bytes],
    n_frames: int,
    settings: TrackSettings = DEFAULTS,
    people: Mapping[int, ArrayLike] | None = None,
) -> Iterator[Floats]:
    """As `dense_trajectories`, with the camera's motion removed. Corners stand in for SURF's keypoints.

    Parameters
    ----------
    frames, n_frames, settings
        As for `dense_trajectories`, whose rows this yields too.
    people : dict of (n, 4) arrays, optional
        By frame number, boxes of left, top, right and bottom in pixels. Nothing inside them counts as
        evidence of the camera's motion.

    References
    ----------
    Wang and Schmid, Action Recognition with Improved Trajectories, ICCV 2013.

    Examples
    --------
    >>> still = np.zeros((17, 64, 64), np.uint8)
    >>> list(improved_trajectories(still, 17, people={0: [[10, 10, 30, 60]]}))
    []
    """
    return _extract(frames, n_frames, settings, checked_boxes({} if people is None else people))


class _Extractor:
    """The state between frames, which are counted from the first one read."""

    def __init__(self, levels: Sequence[Level], settings: TrackSettings, stabilised: bool) -> None:
        self._settings, self._row_width = settings, row_width(settings)
        self._trackers = [Tracker(level, settings, stabilised) for level in levels]
        self._backlogs = [Backlog(level, settings) for level in levels]
        self._undescribed: deque[Frame] = deque()

    def read(self, time: int, frame: Frame) -> None:
        """Move the tracks into `frame`, and seed new ones there."""
        self._undescribed.append(frame)
        levels = zip(self._trackers, self._backlogs, frame.followed, frame.described, strict=True)
        for tracker, backlog, *flows in levels if time else ():
            if accepted := tracker.advance(*flows):
                backlog.add(time - self._settings.length, *accepted)
        if time % self._settings.seed_every == 0:
            for tracker, corners in zip(self._trackers, frame.corners, strict=True):
                tracker.seed(corners)

    def describe(self, time: int) -> Iterator[Floats]:
        """Describe the next step, out of frame `time`. Gives the rows of the tracks that it ends."""
        greys = self._undescribed.popleft().greys
        images = zip(self._backlogs, greys, self._undescribed[0].described, strict=True)
        complete = sum(backlog.describe(time, grey, flow) for backlog, grey, flow in images)
        for taken in range(0, complete, _CHUNK_ROWS):
            rows, filled = np.empty((min(complete - taken, _CHUNK_ROWS), self._row_width), np.float32), 0
            for backlog in self._backlogs:
                filled += backlog.take_complete(rows[filled:])
            yield rows


def _checked(frames: Iterable[Bytes], settings: TrackSettings) -> Iterator[Bytes]:
    size, stop = None, None if settings.end_frame is None else settings.end_frame + 1
    for number, frame in islice(enumerate(map(np.asarray, frames)), settings.start_frame, stop):
        if frame.dtype != np.uint8 or frame.ndim < 2 or frame.shape[2:] not in ((), (3,)):
            raise BenchError(
                f"frame {number} is {frame.dtype} of shape {frame.shape}: "
                "give uint8 frames, (height, width, 3) RGB or (height, width) grey"
            )
        size = size or frame.shape[:2]
        if frame.shape[:2] != size:
            raise BenchError(
                f"frame {number} is {frame.shape[1]}x{frame.shape[0]}, but those before it are "
                f"{size[1]}x{size[0]}: resize the frames to one size"
            )
        yield frame


def _extract(
    frames: Iterable[Bytes], n_frames: int, settings: TrackSettings, people: Mapping[int, Doubles] | None
) -> Iterator[Floats]:
    frames = _checked(frames, settings)
    if (first := next(frames, None)) is None:
        return
    height, width = first.shape[:2]
    if not (levels := pyramid_levels(height, width, settings.patch, settings.scales)):
        return
    extractor = _Extractor(levels, settings, people is not None)
    stop = n_frames if settings.end_frame is None else min(n_frames, settings.end_frame + 1)
    duration = max(stop - settings.start_frame, 1)

    def finish(step: int) -> Iterator[Floats]:
        for rows in extractor.describe(step) if step >= 0 else ():
            rows[:, 0] = settings.start_frame + step + 1
            rows[:, 7:9] = rows[:, 1:3] / np.array([width, height], np.float32)
            rows[:, 9] = (step + 1 - settings.length / 2) / duration
            rows[:, 7:10] = rows[:, 7:10].clip(0, _LARGEST_SHARE)
            yield rows

    pictures = zip(chain([first], frames), map((people or {}).get, count(settings.start_frame)), strict=False)
    for time, frame in enumerate(Motion(levels, settings, people is not None).frames(pictures)):
        extractor.read(time, frame)
        yield from finish(time - settings.length)
    for step in range(time - settings.length + 1, time):
        yield from finish(step)
