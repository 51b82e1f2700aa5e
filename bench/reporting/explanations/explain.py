"""`explain`: what a method saw in one test recording of a run, and what it made of it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.segment import Span
from bench.evaluation.outputs.guard import guard_output
from bench.evaluation.outputs.kinds import EXPLANATION
from bench.evaluation.replay.data import DataFinder
from bench.evaluation.replay.model import preset_of
from bench.evaluation.selection import DatasetSpec
from bench.io.annotations.timecodes import clock_seconds
from bench.io.annotations.timing import Clock
from bench.io.atomic import replacing
from bench.methods.loading.registry import MethodSpec
from bench.records.run import DEFAULT_RESULTS, Run
from bench.reporting.explanations.evidence import Evidence, clocks_of, gather
from bench.reporting.explanations.finding import run_and_key
from bench.reporting.explanations.judgements import Judgement, judged
from bench.reporting.explanations.text import explanation_text
from bench.reporting.wording import counted

_MOST_SHOWN = 50


@dataclass(frozen=True)
class Explanation:
    """What `explain` found. Printed, it is the text of `bench explain`.

    Attributes
    ----------
    recording : The recording's key in the `run`.
    summary : A sentence on which segments are explained.
    segments : For each of them, its `judgement`, `frames`, `exhibits` and `notes`.
    clock : When the recording's frames begin.
    path : The web page that shows it all.
    """

    run: Run
    recording: str
    summary: str
    segments: Sequence[Evidence]
    clock: Clock
    path: Path

    def __str__(self) -> str:
        return explanation_text(self.run, self.recording, self.summary, self.segments, self.clock)


def explain(
    run: Run | Path | str,
    recording: str,
    at: float | str | None = None,
    *,
    out: Path | str | None = None,
    data: DatasetSpec | Sequence[DatasetSpec] = (),
    method: MethodSpec | None = None,
    results: Path | str = DEFAULT_RESULTS,
) -> Explanation:
    """Show what a method saw at the wrong segments of one test recording, and write it as a web page.

    Parameters
    ----------
    run : Run, path or str
        A run, its folder or its id. A method's name stands for its newest run that tests the recording.
    recording : str
        The recording's id.
    at : float or str, optional
        Explain the segments at this time, right or wrong: seconds, `"1:05.2"`, or a frame as in `"375f"`.
    out : path, optional
        The page to write. By default it goes into the folder `explanations` in `results`.
    data : str, Path or Dataset, or a list of them
        Where the run's data is now, if it has moved or needs your own loader.
    method : str, Method or subclass of Method, optional
        Your own method. A run alone starts only the code that `bench list` shows.

    Examples
    --------
    >>> import bench
    >>> small = {"data.subjects": 2, "data.repeats": 1, "data.chains": 0}
    >>> run = bench.run("majority", "tabletop", settings=small, jobs=1, figures=False, mlflow=False)
    >>> [segment] = explain(run, "Stirring_s1_01").segments
    >>> segment.judgement.finding, segment.judgement.true_label, len(segment.frames)
    ('wrong label', 'Stirring', 4)
    """
    run, key = run_and_key(run, recording, results)
    path = Path(out) if out else Path(results, "explanations", _file_name(run, key, at))
    guard_output(path, EXPLANATION)
    if method is not None:
        preset_of(run, run.recordings[key].fold, method)  # A wrong name is an error, and no note.
    finder = DataFinder(data)
    clock = clocks_of(run, finder)[key]
    judgements = judged(run.full_protocol(), key, run.truth()[key], run.predictions()[key])
    if at is None:
        chosen, summary = _mistakes_or_all(judgements)
    else:
        chosen, summary = _at_frame(run, key, judgements, _frame_at(at, clock, key))

    from bench.reporting.html.explanation import explanation_page  # Mistakes do not wait for matplotlib.

    segments = [Evidence(run, judgement) for judgement in chosen]
    gather(segments, finder, method)
    with replacing(path) as temporary:
        temporary.write_text(explanation_page(run, key, summary, segments, clock), "utf-8")
    return Explanation(run, key, summary, segments, clock, path)


def _file_name(run: Run, key: str, at: float | str | None) -> str:
    moment = [] if at is None else [f"at-{at}"[:16]]
    name = "-".join([run.method.name[:16], key[-32:], *moment, run.id[-6:]])
    return re.sub(r"[^\w.@-]+", "-", name) + ".html"


def _frame_at(at: float | str, clock: Clock, key: str) -> int:
    text = str(at).strip()
    if re.fullmatch(r"[0-9]{1,12} ?f", text):
        frame = int(text[:-1])
    else:
        is_number = re.fullmatch(r"[0-9]{1,9}([.,][0-9]+)? ?s?", text)
        seconds = float(text.removesuffix("s").replace(",", ".")) if is_number else clock_seconds(text)
        if seconds is None:
            raise BenchError(f"{text!r} is no time. Give seconds as in 12.5 or 1:05, or a frame as in 375f.")
        if not clock.fps:
            raise BenchError(f"The frame rate of {key} is not known. Give a frame, as in --at 375f.")
        frame = int(clock.frames_at(seconds))
    if frame >= clock.n_frames:
        whole = clock.seconds_of(Span(0, clock.n_frames))
        length = f", or {whole[1]:.1f} s" if whole else ""
        raise BenchError(f"{key} has {clock.n_frames} frames{length}, so {text} is past its end.")
    return frame


def _mistakes_or_all(judgements: Sequence[Judgement]) -> tuple[Sequence[Judgement], str]:
    wrong = [judgement for judgement in judgements if judgement.is_wrong]
    chosen = wrong or judgements
    summary = f"{len(wrong)} of {counted(len(judgements), 'segment')} wrong."
    if len(chosen) > _MOST_SHOWN:
        summary += f" The first {_MOST_SHOWN} are explained. Choose a later one with --at."
    return chosen[:_MOST_SHOWN], summary


def _at_frame(
    run: Run, key: str, judgements: Sequence[Judgement], frame: int
) -> tuple[Sequence[Judgement], str]:
    moment = Span(frame, frame + 1)
    spans = {each: [each.span, *([each.answer.span] if each.answer else [])] for each in judgements}
    if chosen := [each for each in judgements if any(map(moment.overlap, spans[each]))]:
        return chosen[:_MOST_SHOWN], f"{counted(len(chosen), 'segment')} at frame {frame}."
    if run.protocol.task == "classify":
        near = min((each.span for each in judgements), key=lambda span: abs(span.start - frame), default=None)
        hint = f" The nearest is at frames {near.start} to {near.stop}." if near else ""
        raise BenchError(f"No span of {key} was classified at frame {frame}.{hint}")
    edges = [edge for own in spans.values() for span in own for edge in span]
    start = max((edge for edge in edges if edge <= frame), default=0)
    stop = min((edge for edge in edges if edge > frame), default=run.recordings[key].n_frames)
    idle = run.protocol.background
    summary = f"No action is true or predicted at frame {frame}."
    return [Judgement(key, Span(start, stop), idle, idle, "right")], summary
