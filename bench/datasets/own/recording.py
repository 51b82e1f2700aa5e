"""From a recording's files to its lazy streams, all on one clock."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from bench.core.errors import BenchError
from bench.core.recording import ASSUMED_FPS, Recording, Stream
from bench.core.scene import BoxTracks
from bench.datasets.own.features import features_stream
from bench.datasets.own.frames import Frames, frames_of
from bench.datasets.own.hands import with_hands
from bench.datasets.own.layout import Layout
from bench.datasets.own.prompts import prompts_of
from bench.datasets.own.settings import OwnSettings
from bench.datasets.own.stamps import picked
from bench.datasets.own.tracked import TRACKED_PARTS, Tracked, TrackedReader, parse_tracked
from bench.datasets.sensors import with_checks
from bench.datasets.sensors.depth import camera_for
from bench.datasets.sensors.tracks import Source, check_tracked
from bench.io import media
from bench.io.annotations.timing import Clock, Extent, few_frames, units_per_second
from bench.io.media.camera_json import Camera
from bench.io.media.intrinsics import read_camera
from bench.io.tracks.clouds import read_clouds

_KEY_FRAME_S = 0.5


@dataclass(frozen=True)
class Built:
    """A recording, with its objects' names and what is needed to put annotations on its clock.

    `track_extents` says how far its boxes and graphs reach, and `notes` what was not read.
    """

    recording: Recording
    object_names: dict[int, str]
    clock: Clock
    settings: OwnSettings
    track_extents: Mapping[str, Extent]
    notes: tuple[str, ...] = ()


def build_recording(
    name: str, layout: Layout, settings: OwnSettings, labelled_frames: int = 0, keep_parsed: bool = False
) -> Built:
    """Open a recording's files.

    Its length is that of the streams with an item per frame. Without any, it ends with the last box or
    key frame; since a graph holds until the next, graphs alone may run on to `labelled_frames`.
    Boxes and graphs are parsed to learn that, and again when read, unless they are to be kept in memory.
    """
    if settings.spread_key_frames is None and not labelled_frames:  # No label depends on a key frame's time.
        settings = replace(settings, spread_key_frames=True)
    frames = frames_of(name, layout, settings, labelled_frames)
    fps = frames.clock.fps or ASSUMED_FPS
    parse = {
        part: partial(parse_tracked, part, layout[part], settings, frames)
        for part in TRACKED_PARTS
        if part in layout
    }
    tracked = {part: parse[part]() for part in parse}
    in_frames = frames.clock.fps or not units_per_second(settings.time_unit)
    n_frames = (
        frames.clock.n_frames
        or _tracked_length(tracked, labelled_frames if in_frames else 0)
        or _chain_length(layout["chain"], tracked["chain"], labelled_frames, fps, settings.spread_key_frames)
    )
    clock = replace(frames.clock, n_frames=n_frames)
    camera = _camera(layout, settings)
    if camera and settings.depth_unit_m is None:
        settings = replace(settings, depth_unit_m=camera.depth_unit_m)
    streams = _frame_streams(layout, settings, frames)
    names = dict(frames.object_masks.names) if frames.object_masks else {}
    extents = {}
    for part, parsed in tracked.items():
        _check_fit(layout[part], parsed, n_frames, settings)
        check_tracked(parsed.content, Source(str(layout[part]), n_frames, fps, settings))
        names |= parsed.names
        stream = "boxes" if part == "boxes" else "graphs"
        sources = tuple(filter(None, (layout[part], parsed.class_list)))
        read = TrackedReader(parse[part], n_frames, sources, parsed if keep_parsed else None)
        streams[stream] = Stream(
            read, sources, _tracked_recipe(layout[part], parsed, settings, frames, n_frames)
        )
        if parsed.timed:
            extents[stream] = parsed.extent(name, clock)
    intrinsics = camera.intrinsics if camera else None
    recording = Recording(name, n_frames, fps, intrinsics=intrinsics, frame_times_s=clock.times_s, **streams)
    recording = replace(recording, prompts=prompts_of(layout, settings, frames))
    recording = with_checks(recording, settings, unit_guessed=settings.depth_unit_m is None)
    if recording.masks:
        recording = replace(recording, still_camera=settings.still_camera, mask_names=settings.names)
        names |= settings.names
    if settings.hands:
        spellings = [pair for parsed in tracked.values() for pair in parsed.spellings()]
        spellings += frames.object_masks.spellings() if frames.object_masks else []
        recording = with_hands(recording, settings.hands, spellings)
    if recording.still_camera and not settings.hands:
        raise BenchError(
            f"{name} has still_camera = true and no hands. Contacts from motion need to know which ids of "
            "the masks are hands. List them in dataset.toml, as in hands = [1], or set still_camera = false."
        )
    notes = tuple(note for parsed in tracked.values() for note in parsed.notes)
    return Built(recording, names, clock, replace(settings, time_unit=frames.time_unit), extents, notes)


def _camera(layout: Layout, settings: OwnSettings) -> Camera | None:
    if not (path := layout.get("intrinsics")):
        return None
    if "depth" not in layout:
        return read_camera(path, None, settings.intrinsics_camera)
    return camera_for(path, layout["depth"], settings.intrinsics_size, settings.intrinsics_camera)


def _tracked_recipe(path: Path, parsed: Tracked, settings: OwnSettings, frames: Frames, n_frames: int) -> str:
    """All but its bytes that shapes what is read from a file of boxes or graphs."""
    recipe = repr((n_frames, settings.first_frame, settings.box_unit_m))
    if settings.track_time_unit:
        recipe += f" {settings.track_time_unit} {frames.clock.fps or ASSUMED_FPS}"
    if settings.box_format or settings.box_scale or settings.track_first_frame is not None:
        recipe += f" {settings.box_format} {settings.box_scale} {settings.track_first_frame}"
    if isinstance(parsed.content, BoxTracks) and parsed.content.scale:
        recipe += f" {parsed.content.scale}"
    if path.is_dir():
        recipe += " " + _digest([picture.stem for picture in frames.pictures])
    return recipe


def _digest(values: Sequence[object]) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()


def _tracked_length(tracked: dict[str, Tracked], labelled_frames: int) -> int:
    ends = [max(parsed.end, parsed.length) for parsed in tracked.values() if parsed.timed]
    if not ends:
        return 0
    return max(ends) if "boxes" in tracked else max(*ends, labelled_frames)


def _chain_length(path: Path, chain: Tracked, labelled_frames: int, fps: float, spread: bool | None) -> int:
    """The length of a chain that nothing times. Key frames of one frame each would all pass for flicker."""
    if spread is False or not chain.mostly_changes:
        return chain.end
    if spread is None:
        raise BenchError(
            f"{path} has {chain.end} unnumbered key frames, but its annotations give frames. "
            "Add a first row of `frame` and each column's frame number, or leave start and stop blank. "
            "If each column is one frame, set spread_key_frames = false."
        )
    return labelled_frames or chain.end * max(1, round(_KEY_FRAME_S * fps))


def _check_fit(path: Path, parsed: Tracked, n_frames: int, settings: OwnSettings) -> None:
    if parsed.timed and parsed.end > n_frames + settings.cut_at_most(n_frames):
        few = parsed.end <= n_frames + few_frames(n_frames)
        other_clocks = "track_time_unit, track_first_frame, feature_stride or features_transposed"
        remedy = 'track_first_frame or align = "trim"' if few else other_clocks
        raise BenchError(
            f"{path} reaches frame {parsed.end - 1 + parsed.first_frame}, but the recording has {n_frames} "
            f"frames. Correct it, or set {remedy} in dataset.toml."
        )
    spreadable = parsed.end < n_frames and settings.spread_key_frames
    if not parsed.timed and parsed.end != n_frames and not spreadable:
        raise BenchError(
            f"{path} has {parsed.end} unnumbered key frames, but the recording has {n_frames} frames. "
            "Add a first row of `frame` and each column's frame number, or set spread_key_frames = true "
            "to space the key frames evenly."
        )


def _frame_streams(layout: Layout, settings: OwnSettings, frames: Frames) -> dict[str, Any]:
    readers: dict[str, tuple[Callable[..., Any], tuple[object, ...]]] = {
        "colour": (media.read_frames, frames.colour),
        "depth": (media.read_depth, (settings.depth_unit_m,)),
        "masks": (media.read_masks, ()),
        "clouds": (read_clouds, (settings.cloud_unit_m,)),
    }
    n_frames = frames.clock.n_frames
    streams: dict[str, Any] = {}
    for part in readers.keys() & layout.keys():
        read, arguments = readers[part]
        indices: Sequence[int] = range(n_frames)
        recipe = repr((n_frames, *arguments))
        if part in frames.picks:
            indices = frames.picks[part][:n_frames].tolist()
            recipe += " " + _digest(indices)
        read_all = partial(read, layout[part], *arguments)
        streams[part] = Stream(partial(_read_frames, read_all, indices), (layout[part],), recipe)
    if masks := frames.object_masks:
        read = partial(masks.label_maps, frames.mask_numbers)
        streams["masks"] = Stream(read, (layout["object_masks"],), _digest(frames.mask_numbers))
    if "features" in layout:
        streams["features"] = features_stream(layout["features"], settings, n_frames)
    return streams


def _read_frames(read_all: Callable[[], Iterator[Any]], indices: Sequence[int]) -> Iterator[Any]:
    return picked(read_all(), indices)
