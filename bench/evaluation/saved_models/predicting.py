"""Using a saved model on recordings."""

import logging
import os
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import overload

from bench.core.errors import BenchError, blamed
from bench.core.recording import Recording
from bench.core.segment import UNKNOWN, Segment, Span
from bench.datasets.own import annotated_spans, recording_opener
from bench.datasets.own.settings import is_annotations
from bench.evaluation.export import check_preview, write_preview
from bench.evaluation.frame_format import FrameFormat, in_format
from bench.evaluation.outputs.guard import guard_output
from bench.evaluation.outputs.kinds import PREDICTION
from bench.evaluation.prediction import answer, require_task
from bench.evaluation.resampling import Resampled
from bench.evaluation.saved_models.file import Model, load_model
from bench.evaluation.saved_models.inputs import input_notes
from bench.evaluation.selection import split_settings
from bench.features.extraction import held_features
from bench.features.streams import prepare
from bench.features.workers import Workers, one_thread
from bench.io.annotations.formats.written import WrittenRecording
from bench.io.annotations.timing import Clock
from bench.io.annotations.writing import counts_seconds, on_clock, output_files, video_of, write_annotations

_log = logging.getLogger(__name__)

RecordingSpec = Recording | Path | str
Spans = Sequence[tuple[int, int]] | Path | str


@dataclass(frozen=True)
class Predictions:
    """Each recording with the segments that were found in it, and the files that were written."""

    recordings: Sequence[tuple[Recording, list[Segment]]]
    files: Sequence[Path]


@overload
def predict(  # type: ignore[overload-overlap]
    model: Model | Path | str,
    recording: RecordingSpec,
    *,
    out: Path | str | None = None,
    spans: Spans | None = None,
    whole: bool = False,
    preview: Path | str | None = None,
    settings: Mapping[str, object] | None = None,
    jobs: int | None = None,
) -> list[Segment]: ...


@overload
def predict(
    model: Model | Path | str,
    recording: Sequence[RecordingSpec],
    *,
    out: Path | str | None = None,
    spans: Spans | None = None,
    whole: bool = False,
    preview: Path | str | None = None,
    settings: Mapping[str, object] | None = None,
    jobs: int | None = None,
) -> dict[str, list[Segment]]: ...


def predict(
    model: Model | Path | str,
    recording: RecordingSpec | Sequence[RecordingSpec],
    *,
    out: Path | str | None = None,
    spans: Spans | None = None,
    whole: bool = False,
    preview: Path | str | None = None,
    settings: Mapping[str, object] | None = None,
    jobs: int | None = None,
) -> list[Segment] | dict[str, list[Segment]]:
    """Find the actions in recordings; or classify `spans`, or each `whole` recording as one action.

    Parameters
    ----------
    model : A model, or its file.
    recording : A recording or its path, or a list of them.
    out : A `.csv`, `.json`, `.vtt`, `.srt` or `.eaf` file to write. With `{recording}` in its name, each
        recording gets a file of its own.
    spans : Pairs of a start and a stop frame, a file of annotations, or a dataset's folder.
    preview : A video to write of what the method saw.
    settings : The method's parameters, and how recordings and `spans` are read as `data.KEY`.
    jobs : The most cores to use. By default, all.

    Returns
    -------
    The segments; for a list of recordings, those of each by its name.
    """
    parameters, options = split_settings(settings)
    if not isinstance(model, Model):
        model = load_model(model, settings=parameters)
    elif parameters:
        raise BenchError(
            f"The model is already open, so {min(parameters)} cannot apply. Give it to load_model."
        )
    if isinstance(recording, Recording | os.PathLike | str):
        return predict_all(model, [recording], options, out, spans, whole, preview, jobs).recordings[0][1]
    found = predict_all(model, list(recording), options, out, spans, whole, preview, jobs)
    return {each.id: segments for each, segments in found.recordings}


def predict_all(
    model: Model,
    sources: Sequence[RecordingSpec],
    options: Mapping[str, str],
    out: Path | str | None,
    spans: Spans | None,
    whole: bool,
    preview: Path | str | None,
    jobs: int | None,
) -> Predictions:
    """As `predict`. All that can be refused is refused before the first recording is worked on."""
    workers = Workers(jobs)
    require_one_for(preview, sources)
    if whole and spans is not None:
        raise BenchError("Give either spans or the whole recording to classify, not both.")
    opened = recording_opener(options)
    recordings = [source if isinstance(source, Recording) else opened(source) for source in sources]
    asked: Sequence[list[Span] | None]
    if isinstance(spans, Path | str):
        asked = _annotated(Path(spans), sources, options)
    else:
        asked = [_asked(recording, spans, whole) for recording in recordings]
    recordings = told_apart(sources, recordings)
    inputs = [*sources, *recordings, spans if isinstance(spans, Path | str) else None]
    if out:
        _check_output(Path(out), recordings, inputs)
    check_preview(model.method, preview, inputs)
    require_task(model.method, "classify" if whole or spans is not None else "segment")
    notes: list[str] = []
    for each in recordings:
        with blamed(each.id):
            notes += input_notes(model, each, prepare(model.method, [each]))
    for note in dict.fromkeys(notes):
        _log.warning("%s", note)
    found = [
        (each, _segments(model, each, own, preview, workers))
        for each, own in zip(recordings, asked, strict=True)
    ]
    written = [
        WrittenRecording(each.id, on_clock(segments, Clock.of(each)), Clock.of(each).fps, video_of(each))
        for each, segments in found
    ]
    return Predictions(found, write_annotations(Path(out), written, "predictions") if out else [])


def require_one_for(preview: Path | str | None, sources: Sequence[RecordingSpec]) -> None:
    """Refuse no recording at all, and several with a preview."""
    if not sources:
        raise BenchError("Give at least one recording.")
    if preview and len(sources) > 1:
        raise BenchError(f"A preview shows one recording, but there are {len(sources)}. Give one at a time.")


def _annotated(table: Path, sources: Sequence[RecordingSpec], options: Mapping[str, str]) -> list[list[Span]]:
    paths = []
    for source in sources:
        if isinstance(source, Recording):
            raise BenchError(
                f"To take spans from {table}, give {source.id} by its path. Or give them as frames."
            )
        paths.append(source)
    return annotated_spans(table, paths, options)


def _asked(recording: Recording, spans: Sequence[tuple[int, int]] | None, whole: bool) -> list[Span] | None:
    if spans is None:
        return [Span(0, recording.n_frames)] if whole else None
    asked = [Span(*span) for span in spans]
    if outside := [span for span in asked if not 0 <= span.start < span.stop <= recording.n_frames]:
        raise BenchError(
            f"Frames {outside[0].start} to {outside[0].stop} are not within the {recording.n_frames} of "
            f"{recording.id}."
        )
    return asked


def told_apart(sources: Sequence[RecordingSpec], recordings: Sequence[Recording]) -> list[Recording]:
    """Where names clash, as those of `cut/01.mp4` and `stir/01.mp4` do, all begin with their folders."""
    named = list(recordings)
    paths = [Path(source).absolute() for source in sources if not isinstance(source, Recording)]
    if len({each.id for each in named}) < len(named) == len(paths):
        folders = [
            path.parent.parent if path.parent.name == each.id else path.parent
            for path, each in zip(paths, named, strict=True)
        ]
        top = os.path.commonpath(folders)
        named = [
            replace(each, id=(folder.relative_to(top) / each.id).as_posix())
            for folder, each in zip(folders, named, strict=True)
        ]
    if twice := [name for name, count in Counter(each.id for each in named).items() if count > 1]:
        raise BenchError(f"Two of the recordings are called {twice[0]}. Give each once, or rename one.")
    return named


def _check_output(out: Path, recordings: Sequence[Recording], inputs: Sequence[RecordingSpec | None]) -> None:
    sources = [file for each in recordings for stream in each.streams.values() for file in stream.sources]
    for path in output_files(out, [each.id for each in recordings]):
        guard_output(path, PREDICTION, inputs)
        if is_annotations(path) and any(path.parent.resolve() in file.resolve().parents for file in sources):
            raise BenchError(f"{path} would become the truth of the recordings there. Give another name.")
    for recording in recordings if counts_seconds(out) else ():
        if Clock.of(recording).fps is None:
            raise BenchError(
                f"{out} counts seconds, but nothing gives the frame rate of {recording.id}. Give it, as in "
                "--set data.fps=30, or write .csv or .json."
            )


def _segments(
    model: Model, recording: Recording, asked: list[Span] | None, preview: Path | str | None, workers: Workers
) -> list[Segment]:
    labels = {*model.record.classes, UNKNOWN, model.record.background}
    seen = _in_format_of(model, recording)
    with ExitStack() as stack:
        with one_thread(), blamed(recording.id):
            features = stack.enter_context(held_features(model.method, seen.recording, workers))
            segments = answer(model.method, seen, features, asked, labels, model.record.background)
            spans_seen = [seen.span(span) for span in asked or [Span(0, recording.n_frames)]]
            if cause := max(model.method.featureless(features, spans_seen)):
                _log.warning("In %s, %s. Without features, no action is named.", seen.recording.id, cause)
        if preview:
            write_preview(model.method, seen.shown(features, segments), Path(preview))
    return segments


def _in_format_of(model: Model, recording: Recording) -> Resampled:
    method, frames = model.method, model.record.frames
    if frames is None and method.counts_frames and method.model_fps is None:
        _log.warning(
            "This model is of format 1, which records no frame rate or picture size, so %s is taken as it "
            "is. If the training data had another rate or size, fit the model again.",
            recording.id,
        )
    return in_format(method, recording, frames or FrameFormat())
