"""An explanation as the terminal shows it. Pictures are left to the web page."""

import textwrap
from collections.abc import Iterator, Sequence

from bench.core.segment import Span
from bench.io.annotations.timing import Clock
from bench.methods.exhibits import Exhibit, Grid
from bench.records.run import Run
from bench.reporting.explanations.evidence import Evidence
from bench.reporting.formats.tables import one_line, text_table

_WIDTH = 110
_MOST_SCORES = 8


def explanation_text(
    run: Run, recording: str, summary: str, segments: Sequence[Evidence], clock: Clock
) -> str:
    """Each segment with its scores, grids and notes. The notes that all segments have come once, last."""
    head = f"{recording}: {run.label} on {run.data_label}, {run.protocol.name}"
    parts = [f"{one_line(head)}\nRun {run.id}. {summary}"]
    notes = dict.fromkeys(note for evidence in segments for note in evidence.notes)
    shared = [note for note in notes if all(note in evidence.notes for evidence in segments)]
    for evidence in segments:
        own = [_wrapped(note, "  ") for note in evidence.notes if note not in shared]
        parts.append("\n".join([*_segment(evidence, clock), *own]))
    parts.append("\n".join(map(_wrapped, shared)))
    return "\n\n".join(filter(None, parts))


def _wrapped(note: str, indent: str = "") -> str:
    return textwrap.fill(
        one_line(note), _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )


def _when(span: Span, clock: Clock) -> str:
    """A span in seconds, if those are known, and in frames."""
    frames, seconds = f"frames {span.start} to {span.stop}", clock.seconds_of(span)
    return f"{seconds[0]:.1f} to {seconds[1]:.1f} s ({frames})" if seconds else frames


def _segment(evidence: Evidence, clock: Clock) -> Iterator[str]:
    judgement = evidence.judgement
    hand = f", hand {judgement.hand}" if judgement.hand else ""
    yield one_line(f"{_when(judgement.span, clock)}{hand}: {judgement.finding}")
    answer = judgement.answer
    moved = f", {_when(answer.span, clock)}" if answer and answer.span != judgement.span else ""
    scores = [
        f"{label} {score:.3g}"
        for rank, (label, score) in enumerate(judgement.class_scores.items())
        if rank < _MOST_SCORES or label == judgement.true_label
    ]
    facts = {"True": judgement.true_label, "Predicted": judgement.predicted_label + moved}
    if scores:
        facts["Scores"] = ", ".join(scores)
    yield text_table(facts.items(), n_text=2)
    for exhibit in evidence.exhibits:
        yield ""
        yield textwrap.indent("\n".join(_exhibit(exhibit)), "  ")


def _exhibit(exhibit: Exhibit) -> Iterator[str]:
    yield one_line(exhibit.title)
    for item in exhibit.items:
        if item.caption:
            yield f"  {one_line(item.caption)}"
        if isinstance(item, Grid) and item.cells:
            yield textwrap.indent(_grid(item), "  ")
    if exhibit.note:
        yield _wrapped(exhibit.note, "  ")


def _grid(grid: Grid) -> str:
    names = grid.row_names or [""] * len(grid.cells)
    header = [["", *grid.column_names]] if grid.column_names else []
    return text_table([*header, *([name, *row] for name, row in zip(names, grid.cells, strict=True))])
