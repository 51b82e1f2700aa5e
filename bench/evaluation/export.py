"""`bench extract`: one recording's features to a file, or a dataset's to the cache."""

import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError, blamed
from bench.core.recording import Recording
from bench.core.seeding import seeded_for_extraction
from bench.core.threads import using_threads
from bench.evaluation.frame_format import FrameFormat, Resampler, in_format
from bench.evaluation.outputs.guard import Input, guard_output, not_earlier
from bench.evaluation.outputs.kinds import FEATURES, FEATURES_OR_TEXT, PREVIEW
from bench.evaluation.selection import DatasetSpec, opened, opened_recording, split_settings
from bench.features.arrays import Stored, StoredArrays, chunks_of, write_arrays
from bench.features.extraction import Extracted, MethodFactory, extracted
from bench.features.progress import counted, showing
from bench.features.streams import anonymous, narrowed, prepare
from bench.features.workers import Workers, one_thread
from bench.io.atomic import replacing
from bench.io.media.images import read_array
from bench.io.media.video import PREVIEW_COMMENT, write_video
from bench.methods.loading.registry import MethodSpec, find_preset, make_method
from bench.methods.method import Arrays, Features, Method, Shown

_TEXT_ROWS = 2048
_HEADER_BYTES = 128
# An .npy has no place for a comment, so the files of `extract` are known by a space in their header.
_USUAL_END, _MARKED_END = b"), }", b") ,}"


def extract(
    features: MethodSpec,
    recording: Recording | Path | str,
    out: Path | str | None = None,
    *,
    preview: Path | str | None = None,
    settings: Mapping[str, object] | None = None,
    jobs: int | None = None,
) -> dict[str, tuple[int, ...]]:
    """Stream features to .npy (one array), .npz (any number) or .txt. Returns the arrays' shapes."""
    parameters, options = split_settings(settings)
    method, n_cores = make_method(features, parameters), Workers(jobs).n_cores
    if not (target := out or preview):
        raise BenchError("Say where the features go: --out FILE.npy, .npz or .txt, or --preview FILE.mp4.")
    suffix = Path(out).suffix.lower() if out else ""
    has_text = hasattr(method, "format_rows")
    source, recording = recording, opened_recording(recording, options)
    inputs = [source, recording]
    guard_output(out, FEATURES_OR_TEXT if has_text else FEATURES, inputs)
    check_preview(method, preview, inputs)
    recording = in_format(method, recording, FrameFormat()).recording
    seen = anonymous(narrowed(recording, prepare(method, [recording]), method.takes_prompts))
    with one_thread(), blamed(recording.id), _scratch(Path(target)) as scratch:
        with showing("extracting", recording.n_frames), seeded_for_extraction(), using_threads(n_cores):
            chunks: Iterator[Arrays] = chunks_of(method.extract(seen))
            if suffix not in ("", ".npz"):
                chunks = _single(chunks)
            if suffix == ".npy":
                chunks = _like_earlier(chunks, Path(target), has_text)
            stored = write_arrays(Path(scratch), chunks)
        arrays = StoredArrays(Path(scratch), stored)
        try:
            if preview:
                write_preview(
                    method,
                    Shown(recording, Features(arrays, recording.n_frames, recording.fps), ()),
                    Path(preview),
                )
        finally:  # A preview that fails does not cost the features.
            if out:
                _export(method, recording, Path(scratch), stored, Path(out))
    return {name: array.shape for name, array in stored.items()}


def _scratch(target: Path) -> "tempfile.TemporaryDirectory[str]":
    """Beside the output, since the system's temporary folder may be memory."""
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        return tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent)
    except OSError as error:
        raise BenchError(f"{target} could not be written: {error.strerror or error}.") from error


def _single(chunks: Iterable[Arrays]) -> Iterator[Arrays]:
    names: dict[str, None] = {}
    for chunk in chunks:
        names |= dict.fromkeys(chunk)
        if len(names) > 1:
            break
        yield chunk
    if len(names) != 1:
        raise BenchError(
            f"the method extracts {len(names)} arrays ({', '.join(names)}), not one. End --out in .npz."
        )


def _like_earlier(chunks: Iterator[Arrays], out: Path, has_own_rows: bool) -> Iterator[Arrays]:
    """The chunks, unless `out` holds someone else's array.

    The first release did not mark its files. One of those is known by beginning with the same values or,
    if the method `has_own_rows` that no other features have, by their width.
    """
    first = next(chunks)
    if out.exists() and out.stat().st_size:
        with out.open("rb") as file:
            is_marked = _MARKED_END in file.read(_HEADER_BYTES)
        if not is_marked:
            array, earlier = np.atleast_1d(*first.values(), read_array(out))
            is_alike = (earlier.dtype, earlier.shape[1:]) == (array.dtype, array.shape[1:])
            if not (is_alike and (has_own_rows or earlier[: len(array)].tobytes() == array.tobytes())):
                raise not_earlier(out, FEATURES)
    return chain([first], chunks)


def _export(
    method: Method, recording: Recording, folder: Path, stored: Mapping[str, Stored], out: Path
) -> None:
    with replacing(out) as temporary:
        if out.suffix.lower() == ".npz":
            with zipfile.ZipFile(temporary, "w") as archive:
                for name, array in stored.items():
                    archive.write(folder / array.file, f"{name}.npy")
            return
        ((name, array),) = stored.items()
        if out.suffix.lower() == ".npy":
            with (folder / array.file).rename(temporary).open("rb+") as npy:
                header = npy.read(array.offset)
                npy.seek(0)
                npy.write(header.replace(_USUAL_END, _MARKED_END))
            return
        with temporary.open("w", encoding="utf-8") as file:
            _write_text(file, method, recording, lambda: StoredArrays(folder, stored)[name])


def _write_text(file: TextIO, method: Any, recording: Recording, rows: Callable[[], NDArray[Any]]) -> None:
    """`rows` maps the array anew for each block, so that the pages already read do not stay resident."""
    if hasattr(method, "text_header"):
        file.write(method.text_header(recording))
    for first in range(0, len(rows()), _TEXT_ROWS):
        file.write(method.format_rows(rows()[first : first + _TEXT_ROWS]))


def check_preview(method: Method, preview: Path | str | None, inputs: Iterable[Input]) -> None:
    """Refuse a preview that the method cannot draw, or that may not be written there."""
    guard_output(preview, PREVIEW, inputs)
    if preview and type(method).preview is Method.preview:
        raise BenchError(f"{type(method).__name__} draws no preview. Leave out --preview.")


def write_preview(method: Method, shown: Shown, path: Path) -> None:
    with blamed("preview"), showing("drawing", shown.recording.n_frames):
        write_video(path, counted(method.preview(shown)), shown.recording.fps, PREVIEW_COMMENT)


def extract_dataset(
    features: MethodSpec,
    dataset: DatasetSpec,
    *,
    shard: tuple[int, int] = (1, 1),
    settings: Mapping[str, object] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Extracted:
    """Fill the cache for later runs. `shard` (i, n) takes the i-th of n like shares, from 1."""
    index, n_shards = shard
    if not 1 <= index <= n_shards:
        raise BenchError(
            f"There is no shard {index}/{n_shards}. Shards count from 1/{n_shards} to {n_shards}/{n_shards}."
        )
    parameters, options = split_settings(settings)
    factory = MethodFactory.of(find_preset(features).with_settings(parameters))
    recordings = sorted(opened(dataset, options).recordings.values(), key=lambda r: (-r.n_frames, r.id))
    streams = prepare(factory(), recordings)
    resampler = Resampler(factory(), recordings)
    frames = resampler.model_format(each.id for each in recordings)
    share = [resampler.recording(each, frames).recording for each in recordings[index - 1 :: n_shards]]
    with extracted(factory, share, Workers(jobs, scheduler), streams) as done:
        return done
