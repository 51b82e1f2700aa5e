"""What must hold for any dataset, whichever loader made it."""

from collections.abc import Iterator, Mapping
from typing import Any, get_args

import numpy as np

from bench.core.errors import BenchError
from bench.core.recording import Recording, Stream
from bench.core.segment import Segment, Task
from bench.datasets.dataset import Dataset
from bench.datasets.problems import DatasetError
from bench.protocols.protocol import Convention, Fold, Protocol

_WHOLE = (int, np.integer)
_NUMBER = (int, float, np.integer, np.floating)


def consistent(dataset: object, loader: str) -> Dataset:
    """What `loader` returned, or one error that lists its faults. Folds are checked when they are used."""
    if not isinstance(dataset, Dataset):
        raise BenchError(f"{loader} returned {type(dataset).__name__}. Return a bench.Dataset.")
    if faults := [f"{loader}: {fault}" for fault in _faults(dataset)]:
        raise DatasetError(*faults)
    return dataset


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
