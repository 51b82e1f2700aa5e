"""A dataset from a function in a user's file, given as `file.py:load` (docs/own-dataset.md)."""

import inspect
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, make_dataclass, replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError, blamed
from bench.core.recording import PER_FRAME_STREAMS, Recording, Stream, StreamName
from bench.datasets.consistency import CheckSettings, consistent, dataset_with_checks
from bench.datasets.dataset import Dataset
from bench.datasets.settings import changes, updated
from bench.io import reads
from bench.io.annotations.checks import check_distinct
from bench.io.media.images import checked_features
from bench.io.modules import files_digest, load_file, local_imports, user_imports

_IMAGES: dict[str, tuple[Any, int, str]] = {
    "colour": (np.uint8, 3, "RGB as uint8 from 0 to 255, of shape (height, width, 3)"),
    "depth": (np.floating, 2, "metres as floats, of shape (height, width)"),
    "masks": (np.integer, 2, "whole ids, of shape (height, width)"),
}


@dataclass(frozen=True)
class LoaderCall:
    """One call of a loader. A worker repeats it, so that none of the user's objects need be pickled."""

    file: Path
    function: str
    options: tuple[tuple[str, str], ...]
    code: str
    opening: uuid.UUID = field(default_factory=uuid.uuid4)  # The data may change between two openings.

    def __str__(self) -> str:
        return f"{self.file}:{self.function}"


def open_plugin(file: Path, function: str, options: Mapping[str, str]) -> Dataset:
    """Call the function with `options` as keyword arguments, and check what it returns."""
    call = LoaderCall(file, function, tuple(options.items()), _code_digest(file))
    dataset = _loaded(call)
    readers = Counter(
        (name, *stream.sources) for r in dataset.recordings.values() for name, stream in r.streams.items()
    )
    recordings = {}
    for key, recording in dataset.recordings.items():
        streams: dict[str, Any] = {}
        for name, stream in recording.streams.items():
            # Code and settings shape what is read, and so does the id if recordings share their files.
            shared = readers[name, *stream.sources] > 1
            recipe = repr((stream.recipe, call.code, function, dataset.options, key if shared else ""))
            read = partial(_read, call, key, name)
            # Without files, the cache reads the stream through and takes its content for the key.
            streams[name] = Stream(read, tuple(map(Path, stream.sources)), recipe if stream.sources else "")
        recordings[key] = replace(recording, **streams)
    return replace(dataset, recordings=recordings)


def _code_digest(file: Path) -> str:
    return files_digest([file, *local_imports(file)])


@lru_cache(maxsize=8)
def _loaded(call: LoaderCall) -> Dataset:
    if _code_digest(call.file) != call.code:
        raise BenchError(f"{call.file} has changed since the dataset was opened, or differs on a worker.")
    if not callable(load := vars(load_file(call.file)).get(call.function)):
        raise BenchError(
            f"{call.file} has no function {call.function!r}. Name the one that returns the dataset."
        )
    with blamed(str(call)):
        defaults, options = _default_settings(load), dict(call.options)
        check_keys = (options.keys() & vars(CheckSettings()).keys()) - vars(defaults).keys()
        stated = {key: options.pop(key) for key in check_keys}
        if "time_unit" in vars(defaults):  # The loader sees to the unit itself.
            stated["time_unit"] = "frames"
        settings = updated(defaults, options)
        if unset := [key for key, value in vars(settings).items() if value is inspect.Parameter.empty]:
            raise BenchError(f"{unset[0]} has no default. Give it with --set data.{unset[0]}=VALUE.")
        returned = load(**vars(settings))
    dataset = consistent(returned, str(call))
    streams = [stream for recording in dataset.recordings.values() for stream in recording.streams.values()]
    sources = [Path(source) for stream in streams for source in stream.sources]
    reads.declare(user_imports([str(call.file)]), sources)
    check_distinct((s.label for segments in dataset.truth.values() for s in segments), "labels", call)
    check_distinct((r.subject for r in dataset.recordings.values() if r.subject), "subjects", call)
    return dataset_with_checks(replace(dataset, options=changes(settings)), stated)


def _default_settings(load: Callable[..., object]) -> Any:
    """The function's parameters as a dataclass. One without an annotation has the type of its default."""
    fields = []
    for name, parameter in inspect.signature(load, eval_str=True).parameters.items():
        kind, default = parameter.annotation, parameter.default
        if kind is parameter.empty:
            kind = Any if default is None or default is parameter.empty else type(default)
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
            fields.append((name, kind, field(default_factory=partial(getattr, parameter, "default"))))
    return make_dataclass("Settings", fields)()


def _read(call: LoaderCall, key: str, name: StreamName) -> Any:
    recording, where = _loaded(call).recordings[key], f"the {name} of {key}"
    if name not in ("features", "boxes"):
        return _items(recording, name, where)
    with blamed(where):
        content = recording.streams[name]()
        return checked_features(content, recording.n_frames, call) if name == "features" else content


def _items(recording: Recording, name: StreamName, where: str) -> Iterator[Any]:
    count = 0
    with blamed(where):
        for item in recording.streams[name]():
            count += 1
            yield _checked_image(item, name) if name in _IMAGES else item
    if name in PER_FRAME_STREAMS and count != recording.n_frames:
        raise BenchError(
            f"{where} has {count} frames, but n_frames is {recording.n_frames}. Correct one of the two."
        )


def _checked_image(item: object, name: StreamName) -> NDArray[Any]:
    image, (kind, n_axes, wanted) = np.asarray(item), _IMAGES[name]
    if not np.issubdtype(image.dtype, kind) or image.ndim != n_axes or image.shape[2:] not in ((), (3,)):
        raise BenchError(f"a frame is {image.dtype} of shape {image.shape}. Give {wanted}.")
    return image
