"""What must hold for any dataset, whichever loader made it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

import numpy as np

from bench.core.errors import BenchError
from bench.core.recording import Recording, Stream
from bench.core.segment import Segment, Task
from bench.datasets.dataset import Dataset
from bench.datasets.problems import DatasetError
from bench.datasets.sensors import with_checks
from bench.datasets.sensors.settings import TrackerSettings
from bench.datasets.settings import changes, updated
from bench.io.annotations.timing import Clock, extents_of, other_unit
from bench.protocols.protocol import Convention, Fold, Protocol

_WHOLE = (int, np.integer)
_NUMBER = (int, float, np.integer, np.floating)


@dataclass(frozen=True)
class CheckSettings(TrackerSettings):
    """What a user can state of a dataset that her own code makes."""

    time_unit: Literal["frames"] | None = None


def consistent(dataset: object, loader: str) -> Dataset:
    """What `loader` returned, or one error that lists its faults. Folds are checked when they are used."""
    if not isinstance(dataset, Dataset):
        raise BenchError(f"{loader} returned {type(dataset).__name__}. Return a bench.Dataset.")
    if faults := [f"{loader}: {fault}" for fault in _faults(dataset)]:
        raise DatasetError(*faults)
    return dataset


def dataset_with_checks(dataset: Dataset, options: Mapping[str, str]) -> Dataset:
    """A dataset that the user's code made, checked as files are. `options` are `CheckSettings` as text."""
    settings = updated(CheckSettings(), options)
    recordings = {name: with_checks(recording, settings) for name, recording in dataset.recordings.items()}
    clocks = {name: Clock(recording.n_frames, recording.fps) for name, recording in recordings.items()}
    if not settings.time_unit and (reason := other_unit(extents_of(dataset.truth, clocks))):
        raise DatasetError(
            f"{dataset.name}: the segments {reason}. Give them in the recordings' frames. "
            "If the actions do end there, say so with --set data.time_unit=frames."
        )
    options = {**dataset.options, **changes(replace(settings, time_unit=None))}  # It changes no data.
    return replace(dataset, recordings=recordings, options=options, tracks_checked=True)


def _faults(dataset: Dataset) -> Iterator[str]:
    if not all(isinstance(part, Mapping) for part in (dataset.recordings, dataset.truth, dataset.protocols)):
        yield "give recordings and truth as dictionaries by id, and protocols as a dictionary by name."
        return
    if not dataset.recordings or not dataset.protocols:
        yield "there are no recordings, or no protocols. Give at least one of each."
    for name, recording in dataset.recordings.items():
        if not (isinstance(name, str) and isinstance(recording, Recording) and recording.id == name):
            yield f"recordings[{name!r}] must be a bench.Recording whose id is that key, as text."
        else:
            yield from _recording_faults(recording, dataset.truth.get(name))
    for name, protocol in dataset.protocols.items():
        if not (isinstance(protocol, Protocol) and protocol.name == name):
            yield f"protocols[{name!r}] must be a bench.Protocol whose name is that key."
        elif protocol.task not in get_args(Task) or protocol.convention not in get_args(Convention):
            yield f"protocol {name!r} must be to classify or segment, scored pooled or per-video."
        elif not _is_list_of(protocol.folds, Fold):
            yield f"the folds of protocol {name!r} must be a list of bench.Fold."


def _recording_faults(recording: Recording, truth: Any) -> Iterator[str]:
    name, n_frames, fps = recording.id, recording.n_frames, recording.fps
    if not isinstance(recording.subject, str | None):
        yield f"the subject of {name} is {recording.subject!r}. Give it as text."
    for kind, stream in recording.streams.items():
        if not (isinstance(stream, Stream) and isinstance(stream.sources, list | tuple)):
            yield f"the {kind} of {name} is no bench.Stream(function, sources=[path, ...]). Write it so."
    if not (isinstance(n_frames, _WHOLE) and isinstance(fps, _NUMBER) and n_frames > 0 and fps > 0):
        yield f"{name} has n_frames {n_frames!r} and fps {fps!r}. Both must be above 0, and n_frames whole."
    elif not _is_list_of(truth, Segment):
        yield f"{name} has no truth. Give a list of bench.Segment, which is empty if nothing happens."
    else:
        for segment in truth:
            if not (_is_list_of(segment.span, _WHOLE) and 0 <= segment.start < segment.stop <= n_frames):
                yield (
                    f"{name} has {n_frames} frames, and a segment from {segment.start} to {segment.stop}. "
                    "Give whole frames, counted from 0, with stop the frame after the last."
                )
            if not (isinstance(segment.label, str) and segment.label):
                yield f"{name} has the label {segment.label!r}. Give the class's name as text."


def _is_list_of(items: object, kind: type | tuple[type, ...]) -> bool:
    return isinstance(items, list | tuple) and all(isinstance(item, kind) for item in items)
