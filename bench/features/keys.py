"""Digests of content: of streams, of datasets, and of methods."""

import hashlib
import pickle
from collections.abc import Collection, Iterable, Iterator
from dataclasses import astuple
from pathlib import Path
from typing import Any

from bench.core.recording import Recording, Stream
from bench.core.settings import parameters_of, values_of
from bench.datasets.dataset import Dataset
from bench.io.digests import digest_of, source_digest
from bench.methods.loading import plugins
from bench.methods.method import Method


def stream_digest(stream: Stream[Any]) -> str:
    """A digest of the stream's sources and recipe. One that names neither is read through."""
    if stream.sources or stream.recipe:
        return digest_of([source_digest(source) for source in stream.sources], stream.recipe)
    content, digest = stream(), hashlib.sha256()
    for item in content if isinstance(content, Iterator) else [content]:
        digest.update(pickle.dumps(item))
    return digest.hexdigest()[:32]


def recording_digest(recording: Recording) -> str:
    """A digest of all that a recording holds, but for its id and subject."""
    streams = {name: stream_digest(stream) for name, stream in recording.streams.items()}
    camera = recording.intrinsics and astuple(recording.intrinsics)
    hands = [recording.hands, recording.hand_names] if recording.hands else []
    prompts = [[astuple(prompt) for prompt in recording.prompts]] if recording.prompts else []
    still = ["still camera"] if recording.still_camera else []
    names = [sorted(recording.mask_names.items())] if recording.mask_names else []
    stated = [*hands, *prompts, *still, *names]
    return digest_of(streams, recording.n_frames, float(recording.fps), camera, *stated)


def data_hash(dataset: Dataset, names: Iterable[str]) -> str:
    """A digest of these recordings' ids, subjects, streams and truth. It is the same for every method."""
    rows = [
        (
            name,
            dataset.recordings[name].subject,
            recording_digest(dataset.recordings[name]),
            sorted((s.start, s.stop, s.label) for s in dataset.truth.get(name, ())),
        )
        for name in sorted(set(names))
    ]
    return digest_of(rows)[:12]


def method_digest(method: Method) -> str:
    """A digest of a method's code and parameters, with the content of any file that a parameter names."""
    return code_and_parameters(method, plugins.code_digest(method, plugins.current_digest), ())


def code_and_parameters(method: Method, code: str, without: Collection[str]) -> str:
    """A digest of `code` and of all the parameters but some."""
    values = {name: value for name, value in values_of(method).items() if name not in without}
    files = {name: source_digest(v) for name, v in values.items() if isinstance(v, Path) and v.is_file()}
    return digest_of(code, {name: v for name, v in parameters_of(method).items() if name in values}, files)
