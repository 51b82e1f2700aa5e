"""A recording at another frame rate or size, and the way between its frames and the original's."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from itertools import chain, groupby, pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from bench.core.recording import Recording, Stream, StreamName
from bench.core.scene import BoxTracks, Intrinsics, Prompt, SceneGraph
from bench.core.segment import Segment, Span
from bench.methods.method import Features, Shown

_Frame = TypeVar("_Frame")


@dataclass(frozen=True, eq=False)
class Resampled:
    """A recording as a model is given it. With the defaults, that is the recording itself.

    Parameters
    ----------
    original : The recording as it was made.
    step : The original's frames for each new frame: 2 halves the rate.
    scale : The factor by which pictures are enlarged.
    """

    original: Recording
    step: Fraction = Fraction(1)
    scale: float = 1.0

    @property
    def is_changed(self) -> bool:
        return self.step != 1 or self.scale != 1

    @cached_property
    def recording(self) -> Recording:
        """The new recording. Its id says how it was changed, since figures and errors give its frames."""
        if not self.is_changed:
            return self.original
        original, fps = self.original, float(self.original.fps / self.step)
        rate = f" at {fps:.4g} fps" if self.step != 1 else ""
        size = f" scaled by {self.scale:.4g}" if self.scale != 1 else ""
        streams: dict[str, Any] = {name: self._stream(name) for name in original.streams}
        return replace(
            original,
            id=original.id + rate + size,
            n_frames=self._n_frames,
            frame_times_s=None,
            fps=fps,
            intrinsics=original.intrinsics and _scaled_camera(original.intrinsics, self.scale),
            prompts=self._prompts(),
            **streams,
        )

    def span(self, original: Span) -> Span:
        """The new frames that stand for a span of the original. There is at least one."""
        if self.step == 1:
            return original
        start, stop = (_rounded(frame / self.step) for frame in original)
        start = min(start, self._n_frames - 1)
        return Span(start, max(stop, start + 1))

    def segments(self, original: Iterable[Segment]) -> tuple[Segment, ...]:
        """Segments of the original, on the new frames."""
        return tuple(replace(segment, **self.span(segment.span)._asdict()) for segment in original)

    def shown(self, features: Features, original: Iterable[Segment]) -> Shown:
        """What a method draws on: the frames that it saw, with the original's segments moved onto them."""
        return Shown(self.recording, features, self.segments(original))

    def on_original_frames(self, segment: Segment) -> Segment:
        """A segment of the new recording, on the original's frames. One between two frames becomes empty."""
        last = self.original.n_frames

        def frame(new: int) -> int:
            return last if new == self._n_frames else min(_rounded(new * self.step), last)

        key_frames = tuple(min(frame(new), last - 1) for new in segment.key_frames)
        return replace(segment, start=frame(segment.start), stop=frame(segment.stop), key_frames=key_frames)

    @cached_property
    def _n_frames(self) -> int:
        return max(_rounded(self.original.n_frames / self.step), 1)

    def _prompts(self) -> tuple[Prompt, ...]:
        """Where two of an object's prompts come to lie on one frame, the later one is kept."""
        moved = map(self._prompt, self.original.prompts)
        return tuple({(prompt.frame, prompt.name): prompt for prompt in moved}.values())

    def _prompt(self, prompt: Prompt) -> Prompt:
        """The prompt on the nearest new frame, in the new pixels."""
        frame = self.span(Span(prompt.frame, prompt.frame + 1)).start
        places: dict[str, Any] = {"box": prompt.box, "point": prompt.point}
        scaled: dict[str, Any] = {
            kind: tuple(value * self.scale for value in place) for kind, place in places.items() if place
        }
        return replace(prompt, frame=frame, **scaled)

    def _stream(self, name: StreamName) -> Stream[Any]:
        stream = self.original.streams[name]
        # A stream that names neither sources nor a recipe is known by its content, and so is its copy.
        is_named = stream.sources or stream.recipe
        recipe = repr((stream.recipe, self.step, self.scale)) if is_named else ""
        return Stream(partial(_read, name, stream, self), stream.sources, recipe)


def _rounded(frame: Fraction) -> int:
    return math.floor(frame + Fraction(1, 2))


def _read(name: StreamName, stream: Stream[Any], to: Resampled) -> Any:
    """A stream's content. Colour and features are interpolated, and the others take the nearest frame."""
    last = Fraction(to.original.n_frames - 1)
    times = [min(frame * to.step, last) for frame in range(to.recording.n_frames)]
    nearest = [_rounded(time) for time in times]
    content = stream()
    if name == "features":
        return _features_at(content, np.array(times, float))
    if name == "boxes":
        return _boxes_at(content, nearest, to.scale)
    if name == "graphs":
        return _graphs_at(content, nearest)
    if name != "clouds" and to.scale != 1:
        content = (_scaled(picture, to.scale, blend=name == "colour") for picture in content)
    return _colour_at(content, times) if name == "colour" else _frames_at(content, nearest)


def _frames_at(frames: Iterable[_Frame], wanted: Iterable[int]) -> Iterator[_Frame]:
    """The frames of these numbers, which never fall."""
    numbered, number = enumerate(frames), -1
    for next_wanted in wanted:
        while number < next_wanted:
            number, frame = next(numbered)
        yield frame


def _colour_at(frames: Iterator[NDArray[np.uint8]], times: list[Fraction]) -> Iterator[NDArray[np.uint8]]:
    from bench.vision.interpolation import in_between

    # Copies, since a reader may fill one buffer again and again.
    copies, after_last = map(np.copy, frames), np.empty(0, np.uint8)
    pairs = _frames_at(pairwise(chain(copies, [after_last])), sorted({int(time) for time in times}))
    for (earlier, later), (_, between) in zip(pairs, groupby(times, int), strict=True):
        shares = [float(time % 1) for time in between]
        picture = in_between(earlier, later) if any(shares) else None
        yield from (picture(share) if picture and share else earlier for share in shares)


def _features_at(values: NDArray[np.float32], times: NDArray[np.float64]) -> NDArray[np.float32]:
    rows = np.array(values[times.astype(int)], np.float32)
    for index in np.flatnonzero(times % 1):
        rows[index] += times[index] % 1 * (values[int(times[index]) + 1] - rows[index])
    return rows


def _boxes_at(boxes: BoxTracks, nearest: list[int], scale: float) -> BoxTracks:
    firsts, stops = (np.searchsorted(boxes.frame, nearest, side) for side in ("left", "right"))
    rows = np.concatenate([np.arange(first, stop) for first, stop in zip(firsts, stops, strict=True)])
    frame = np.repeat(np.arange(len(nearest)), stops - firsts)
    unit = scale if boxes.low.shape[1] == 2 else 1  # 3D boxes are in metres.
    low, high = boxes.low[rows] * unit, boxes.high[rows] * unit
    return replace(boxes, frame=frame, track=boxes.track[rows], low=low, high=high)


def _graphs_at(graphs: Iterator[SceneGraph], nearest: list[int]) -> Iterator[SceneGraph]:
    """A graph holds until the next, so each new frame takes the last one that has begun."""
    for frame, begun in groupby(graphs, lambda graph: bisect_left(nearest, graph.frame)):
        if frame < len(nearest):
            yield replace([*begun][-1], frame=frame)


def _scaled(picture: NDArray[Any], scale: float, blend: bool) -> NDArray[Any]:
    """Without `blend` each pixel is one of the picture's, as ids and depths must be."""
    import cv2

    smooth = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return cv2.resize(
        picture, None, fx=scale, fy=scale, interpolation=smooth if blend else cv2.INTER_NEAREST_EXACT
    )


def _scaled_camera(camera: Intrinsics, scale: float) -> Intrinsics:
    cx, cy = ((centre + 0.5) * scale - 0.5 for centre in (camera.cx, camera.cy))
    return replace(camera, fx=camera.fx * scale, fy=camera.fy * scale, cx=cx, cy=cy)
