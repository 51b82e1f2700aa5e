"""What a method is allowed to see of a recording."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from bench.core.errors import BenchError, described
from bench.core.recording import PER_FRAME_STREAMS, STREAM_NAMES, Recording, Stream, StreamName
from bench.features.progress import counted
from bench.io.pretrained import weights_digest
from bench.methods.method import Method
from bench.protocols.protocol import some_of

TRACKS: frozenset[StreamName] = frozenset(("masks", "clouds", "boxes", "graphs"))
"""Streams in which someone has already found the objects."""


def choose_streams(method: Method, recordings: Sequence[Recording]) -> tuple[StreamName, ...]:
    """The streams that the method takes from those that all the recordings have."""
    present = [recording.streams.keys() for recording in recordings]
    shared = [name for name in STREAM_NAMES if all(name in streams for streams in present)]
    try:
        chosen = tuple(method.streams(shared))
    except BenchError as error:
        lacking = [
            f" There is no {name} in {some_of(r.id for r in recordings if name not in r.streams)}."
            for name in STREAM_NAMES
            if name not in shared and any(name in streams for streams in present)
        ]
        raise BenchError(f"{error}.{''.join(lacking)}") from error
    if absent := set(chosen) - set(shared):
        raise BenchError(
            f"the method chose {some_of(absent)}, but there is only: {', '.join(shared) or 'labels'}."
        )
    return chosen


def prepare(method: Method, recordings: Sequence[Recording]) -> tuple[StreamName, ...]:
    """Let the method check and fetch what it needs for these recordings. Returns the streams it takes."""
    chosen = choose_streams(method, recordings)
    try:
        method.prepare(chosen)
        pretrained_digests(method, chosen)
    except Exception as error:
        raise BenchError(described(error)) from error
    return chosen


def pretrained_digests(method: Method, chosen: Collection[StreamName]) -> dict[str, str]:
    """A digest of each pretrained model that the method loads. One that is not here yet is downloaded."""
    return {name: weights_digest(name)[:12] for name in method.pretrained(chosen)}


def lacks_depth(method: Method, chosen: Collection[StreamName]) -> bool:
    """Whether the method would have used depth beside these streams."""
    return bool(chosen) and "depth" not in chosen and any({*chosen, "depth"} <= set(s) for s in method.needs)


def narrowed(recording: Recording, chosen: Collection[StreamName], prompts: bool = False) -> Recording:
    """The recording with the chosen streams alone.

    The camera goes with depth, hands go with tracks, and what is said of masks goes with them.
    If `prompts` are wanted, they go with colour.
    """
    streams: dict[str, Any] = {name: recording.streams[name] for name in chosen}
    camera = recording.intrinsics if "depth" in chosen else None
    seen = Recording(recording.id, recording.n_frames, recording.fps, intrinsics=camera, **streams)
    if prompts and "colour" in chosen:
        seen = replace(seen, prompts=recording.prompts)
    if "masks" in chosen:
        seen = replace(seen, still_camera=recording.still_camera, mask_names=recording.mask_names)
    if not TRACKS.intersection(chosen):
        return seen
    names = recording.hand_names or tuple(map(str, recording.hands))
    return replace(seen, hands=recording.hands, hand_names=names)


def anonymous(recording: Recording) -> Recording:
    """The recording without what can tell labels: its id, its subject, its streams' paths and recipes."""
    streams: dict[str, Any] = {name: _sealed(name, stream) for name, stream in recording.streams.items()}
    return replace(recording, id="recording", subject=None, **streams)


def _sealed(name: StreamName, stream: Stream[Any]) -> Stream[Any]:
    """Every read passes through this package's code, so the stream's files are not booked to a plug-in."""
    if name in PER_FRAME_STREAMS:
        return Stream(lambda: counted(stream.read()))
    if name == "graphs":
        return Stream(lambda: (graph for graph in stream.read()))
    return Stream(lambda: stream.read())
