"""Everything that is wrong with a dataset, found before any long computation, and a summary of it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from tqdm import tqdm

from bench.core.errors import BenchError
from bench.core.recording import PER_FRAME_STREAMS, Recording, StreamName
from bench.datasets.copies import copies_across_folds
from bench.datasets.dataset import Dataset
from bench.datasets.problems import DatasetError, Problems
from bench.datasets.registry import open_dataset
from bench.protocols.protocol import Protocol, check_protocol, relabelled, some_of, untrained_classes

_USUAL_DEPTH_M = (0.2, 3.0)


@dataclass(frozen=True)
class ClassCount:
    """How much of one label there is."""

    segments: int
    recordings: int
    frames: int


@dataclass(frozen=True)
class ProtocolStatus:
    """A protocol's size at its own label level, and why it cannot run, if it cannot."""

    n_classes: int
    n_folds: int
    refusal: str | None


@dataclass(frozen=True)
class CheckReport:
    """`problems` stop a run. `notes` do not, but bear on how its scores are read.

    `subjects` and `streams` count recordings.
    """

    name: str
    simulated: bool = False
    n_recordings: int = 0
    n_frames: int = 0
    classes: Mapping[str, ClassCount] = field(default_factory=dict)
    subjects: Mapping[str, int] = field(default_factory=dict)
    streams: Mapping[StreamName, int] = field(default_factory=dict)
    protocols: Mapping[str, ProtocolStatus] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()


def check_dataset(spec: str, options: Mapping[str, str] | None = None, quick: bool = False) -> CheckReport:
    """Open a dataset, read each stored stream to its end, and report all problems instead of raising one.

    Parameters
    ----------
    spec, options : As for `open_dataset`.
    quick : Read only the first frame of each stream.

    Examples
    --------
    >>> check_dataset("tabletop", {"subjects": "2"}).problems
    ()
    """
    problems = Problems()
    try:
        dataset = open_dataset(spec, options)
    except DatasetError as error:
        dataset = error.readable or Dataset(spec, {}, {}, {})
        for problem in error.problems:
            problems.add(problem)
    recordings = dataset.recordings.values()
    notes = list(dataset.notes)
    stored = [] if dataset.simulated else recordings
    for recording in tqdm(stored, desc="reading", unit="recording", disable=None, leave=False):
        notes += _read_streams(recording, quick, problems)
    streams = Counter(name for recording in recordings for name in recording.streams)
    for name in streams:
        if lacking := [recording.id for recording in recordings if name not in recording.streams]:
            notes.append(f"No {name} in {some_of(lacking)}: a method that needs it cannot run on them.")
    if lacking := [recording.id for recording in recordings if recording.depth and not recording.intrinsics]:
        notes.append(f"Depth without intrinsics in {some_of(lacking)}: a Kinect's field of view is assumed.")
    statuses = {name: _status(protocol, dataset) for name, protocol in dataset.protocols.items()}
    runnable = [protocol for name, protocol in dataset.protocols.items() if statuses[name].refusal is None]
    for protocol in runnable:
        for fold, classes in untrained_classes(protocol, dataset.truth).items():
            notes.append(f"{protocol.name}, fold {fold}: tested but never trained on: {some_of(classes)}.")
    for protocol in {tuple(protocol.folds): protocol for protocol in runnable}.values():
        for message in copies_across_folds(dataset, protocol):
            problems.add(message)
    return CheckReport(
        dataset.name,
        dataset.simulated,
        len(recordings),
        sum(recording.n_frames for recording in recordings),
        _class_counts(dataset),
        dict(sorted(Counter(recording.subject for recording in recordings if recording.subject).items())),
        dict(streams),
        statuses,
        tuple(notes),
        tuple(problems.messages),
    )


def _read_streams(recording: Recording, quick: bool, problems: Problems) -> Iterator[str]:
    """Note each stream's first fault, and yield remarks on what was read."""
    for name, stream in recording.streams.items():
        with problems.noting():
            content = stream()
            if name not in PER_FRAME_STREAMS:
                if name == "graphs" and not sum(len(graph.edges) for graph in content):
                    yield f"Nothing ever touches in {recording.id}."
                continue
            first = next(content, None)
            if name == "depth" and first is not None and first.any():
                median_m = np.median(first[first > 0])
                if not _USUAL_DEPTH_M[0] <= median_m <= _USUAL_DEPTH_M[1]:
                    yield f"The scene of {recording.id} is {median_m:.2f} m away. Check the depth unit."
            if not quick and (count := (first is not None) + sum(1 for _ in content)) != recording.n_frames:
                problems.add(f"{recording.id} has {recording.n_frames} frames, but its {name} has {count}.")


def _status(protocol: Protocol, dataset: Dataset) -> ProtocolStatus:
    labels = {segment.label for found in dataset.truth.values() for segment in relabelled(protocol, found)}
    if protocol.task == "segment" and protocol.background:
        labels.add(protocol.background)
    return ProtocolStatus(len(labels), len(protocol.folds), _refusal(protocol, dataset))


def _refusal(protocol: Protocol, dataset: Dataset) -> str | None:
    if not protocol.folds:
        return protocol.description
    try:
        check_protocol(protocol, {name: recording.subject for name, recording in dataset.recordings.items()})
    except BenchError as error:
        return f"{error} ({protocol.description})"
    return None


def _class_counts(dataset: Dataset) -> dict[str, ClassCount]:
    segments: Counter[str] = Counter()
    recordings: Counter[str] = Counter()
    frames: Counter[str] = Counter()
    for found in dataset.truth.values():
        recordings.update({segment.label for segment in found})
        for segment in found:
            segments[segment.label] += 1
            frames[segment.label] += segment.span.length
    return {
        label: ClassCount(segments[label], recordings[label], frames[label]) for label in sorted(segments)
    }
