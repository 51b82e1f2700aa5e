"""What trackers and depth sensors write, as methods may read it: markers removed, and faults refused.

The checks lie around a recording's streams, so they hold for any file format. Each stream is judged after
its first few frames, which `sample_streams` reads when a dataset is opened, and again at its end.
"""

from collections.abc import Iterable
from dataclasses import astuple, replace
from functools import partial
from itertools import islice
from typing import Any

from bench.core.recording import Recording, Stream
from bench.core.scene import LabelledCloud
from bench.datasets.problems import Problems
from bench.datasets.sensors.depth import checked_depth
from bench.datasets.sensors.label_maps import checked_masks
from bench.datasets.sensors.regions import FIRST_FRAMES, checked_clouds
from bench.datasets.sensors.settings import TrackerSettings
from bench.datasets.sensors.tracks import Source, checked_boxes, checked_graphs

_TRACKER_CHECKS = {
    "masks": checked_masks,
    "clouds": checked_clouds,
    "boxes": checked_boxes,
    "graphs": checked_graphs,
}
_SAMPLED_NUMBERS = 20_000_000
_LONGEST_SAMPLE = 100


def with_checks(recording: Recording, settings: TrackerSettings, unit_guessed: bool = False) -> Recording:
    """The recording with checked streams. `unit_guessed` says that nobody stated the unit of its depth."""
    settings = TrackerSettings(settings.background_ids, settings.trust_ids, settings.box_gap_s)
    stated = "" if settings == TrackerSettings() else repr(astuple(settings))
    streams: dict[str, Any] = {}
    for name, stream in recording.streams.items():
        where = str(stream.sources[0]) if stream.sources else f"The {name} of {recording.id}"
        if name in _TRACKER_CHECKS:
            source = Source(where, recording.n_frames, recording.fps, settings)
            recipe = stream.recipe + stated if stream.sources or stream.recipe else ""
            streams[name] = Stream(partial(_checked, name, stream, source), stream.sources, recipe)
        elif name == "depth":
            streams[name] = replace(stream, read=partial(checked_depth, stream, where, unit_guessed))
    return replace(recording, **streams)


def _checked(name: str, stream: Stream[Any], source: Source) -> Any:
    check: Any = _TRACKER_CHECKS[name]
    return check(stream(), source)


def sample_streams(recordings: Iterable[Recording], problems: Problems) -> None:
    """Read the start of the depth, masks and clouds. A large dataset's later recordings are left unread."""
    numbers_left = _SAMPLED_NUMBERS
    for recording in recordings:
        for stream, wanted in (
            (recording.depth, 1),
            (recording.masks, FIRST_FRAMES),
            (recording.clouds, FIRST_FRAMES),
        ):
            if stream and numbers_left > 0:
                with problems.noting():
                    numbers_left -= _read_start(stream, wanted)


def _read_start(stream: Stream[Any], wanted: int) -> int:
    """Read until `wanted` frames have shown something, and count the numbers that were read."""
    n_numbers = 0
    for frame in islice(stream(), _LONGEST_SAMPLE):
        is_cloud = isinstance(frame, LabelledCloud)
        n_numbers += 4 * frame.labels.size if is_cloud else frame.size
        wanted -= bool((frame.labels if is_cloud else frame).any())
        if not wanted:
            break
    return n_numbers
