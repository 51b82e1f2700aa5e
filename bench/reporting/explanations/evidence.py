"""Gathering what a method saw at some segments: the frames, and the exhibits of the fold's own model."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from bench.core.errors import BenchError, blamed, described
from bench.core.recording import Recording, Stream
from bench.evaluation.replay.data import DataFinder
from bench.evaluation.replay.model import Refitted, preset_of, refitted
from bench.io.annotations.timing import Clock
from bench.methods.exhibits import Exhibit, Picture, checked_exhibits
from bench.methods.loading.registry import MethodSpec, Preset
from bench.methods.method import Method, Question, Shown
from bench.records.run import Run
from bench.reporting.explanations.judgements import Judgement
from bench.reporting.wording import counted

_OUT_OF_TIME = "The report's time for pictures was used up."


@dataclass
class Evidence:
    """What can be shown of one judged segment of a run.

    Attributes
    ----------
    frames : Some frames of the segment.
    exhibits : What the fold's model shows of its decision, such as SEC's chain beside the models.
    notes : Where these come from, or why they are missing.
    """

    run: Run
    judgement: Judgement
    frames: list[Picture] = field(default_factory=list)
    exhibits: list[Exhibit] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def gather(
    wanted: Sequence[Evidence],
    finder: DataFinder,
    method: MethodSpec | None = None,
    seconds: float = math.inf,
) -> None:
    """Fill in `wanted`, the first items first, until `seconds` of CPU time are spent.

    The models get half of that time, and the frames the rest. What fails is told in the notes.
    `method` names the user's own code, which is otherwise never run.
    """
    started = time.process_time()
    for same_fold in _grouped(wanted, lambda item: (item.run.id, _fold_of(item))):
        with _noting(same_fold, "The model is not shown."):
            _add_exhibits(same_fold, finder, method, started + seconds / 2)
    for same_recording in _grouped(wanted, _picture_source):
        with _noting(same_recording, "The frames are not shown."):
            _add_frames(same_recording, finder, started + seconds)


def clocks_of(run: Run, finder: DataFinder | None) -> dict[str, Clock]:
    """Each test recording's clock. Where the run has kept no rate, the data is asked if it is unchanged."""
    clocks = {key: Clock(item.n_frames, item.fps) for key, item in run.recordings.items()}
    if not finder or all(clock.fps for clock in clocks.values()):
        return clocks
    try:
        dataset, is_unchanged = finder.tested(run)
    except BenchError:  # The notes on the frames say so.
        return clocks
    if not is_unchanged:
        return clocks
    return {key: Clock.of(dataset.recordings[item.id]) for key, item in run.recordings.items()}


def _grouped(items: Sequence[Evidence], key: Callable[[Evidence], Hashable]) -> list[list[Evidence]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _fold_of(item: Evidence) -> str:
    return item.run.recordings[item.judgement.recording].fold


def _recording_of(item: Evidence) -> str:
    return item.run.recordings[item.judgement.recording].id


def _picture_source(item: Evidence) -> Hashable:
    marked = frozenset({"masks", "boxes"}.intersection(item.run.method.streams))
    return item.run.dataset.hash, _recording_of(item), marked


@contextmanager
def _noting(items: Sequence[Evidence], loss: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # A picture is not worth the page.
        for item in items:
            item.notes.append(f"{loss} {described(error)}")


def _add_frames(items: Sequence[Evidence], finder: DataFinder, deadline: float) -> None:
    _require_time(deadline)
    run, name = items[0].run, _recording_of(items[0])
    dataset, is_unchanged = finder.tested(run)
    recording = dataset.recordings.get(name)
    if not recording or recording.n_frames != run.recordings[items[0].judgement.recording].n_frames:
        raise BenchError(f"The data has changed since the run: {name} is gone, or has another length.")
    for item in items if is_unchanged else ():
        item.notes += _object_notes(item.judgement, dataset.object_names.get(name, {}))

    from bench.reporting.explanations.frames import frames_to_show, has_pictures, read_frames  # Loads OpenCV

    if not has_pictures(recording):
        raise BenchError(f"The recording has no pictures, only {', '.join(recording.streams) or 'labels'}.")
    wanted = {frame for item in items for frame in frames_to_show(item.judgement.span)}
    images = read_frames(_until(deadline, recording), wanted, run.method.streams)
    for item in items:
        item.frames = [Picture(f"Frame {n}", images[n]) for n in frames_to_show(item.judgement.span)]
        if not is_unchanged:
            item.notes.append("The data has changed since the run. These frames are from today's files.")


def _object_notes(judgement: Judgement, object_names: Mapping[int, str]) -> Iterator[str]:
    if answer := judgement.answer:
        names = {str(node): name for node, name in object_names.items()}
        cast = dict.fromkeys((answer.hand, answer.primary, *answer.secondary))
        if known := [f"{node} {names[node]}" for node in cast if node and node in names]:
            yield f"What the data calls the prediction's objects: {', '.join(known)}."


def _add_exhibits(
    items: Sequence[Evidence], finder: DataFinder, method: MethodSpec | None, deadline: float
) -> None:
    run, fold = items[0].run, _fold_of(items[0])
    if run.method.outside:
        raise BenchError("The predictions were made elsewhere.")
    preset = _preset(run, fold, method)
    if preset.kind.explain_spans is Method.explain_spans:
        return
    _require_time(deadline)
    with refitted(run, fold, preset, finder, deadline - time.process_time()) as model:
        questions = [_question(item, model, deadline) for item in items]
        train = [_shown_until(deadline, shown) for shown in model.train]
        with blamed("explain_spans"):
            answers = checked_exhibits(model.method.explain_spans(train, questions), len(questions))
        for item, exhibits in zip(items, answers, strict=True):
            item.exhibits = exhibits
            item.notes += _model_notes(item, model)


def _preset(run: Run, fold: str, method: MethodSpec | None) -> Preset:
    try:
        return preset_of(run, fold, method)
    except BenchError as error:
        if method is not None or not run.method.origin:
            raise
        raise BenchError(
            "It is your own code, which a run may not start by itself. "
            "If it defines explain_spans, name it in bench explain with --method."
        ) from error


def _question(item: Evidence, model: Refitted, deadline: float) -> Question:
    judgement, (seen, shown) = item.judgement, model.test[_recording_of(item)]
    return Question(
        _shown_until(deadline, shown),
        item.run.protocol.task,
        seen.span(judgement.span),
        judgement.answer and seen.segments([judgement.answer])[0],
        judgement.true_label,
        judgement.predicted_label,
        judgement.hand,
    )


def _model_notes(item: Evidence, model: Refitted) -> Iterator[str]:
    despite = "The code has changed since the run. " if model.code_differs else ""
    yield (
        f"{despite}The model of fold {_fold_of(item)} was fitted again, and gave the run's segments "
        f"and scores on the fold's {counted(len(model.test), 'test recording')}."
    )
    seen, _ = model.test[_recording_of(item)]
    if seen.step != 1:
        yield f"The model's frame numbers are those of {seen.recording.id}."


def _require_time(deadline: float) -> None:
    if time.process_time() > deadline:
        raise BenchError(_OUT_OF_TIME)


def _until(deadline: float, recording: Recording) -> Recording:
    """The recording, with pictures that can be read only until the `deadline`."""

    def read(stream: Stream[Any]) -> Iterator[Any]:
        for picture in stream():
            _require_time(deadline)
            yield picture

    streams: dict[str, Any] = {
        name: Stream(partial(read, stream))
        for name, stream in recording.streams.items()
        if name in ("colour", "depth", "masks")
    }
    return replace(recording, **streams)


def _shown_until(deadline: float, shown: Shown) -> Shown:
    return replace(shown, recording=_until(deadline, shown.recording))
