"""Why `sec-enriched` named an action as it did: the relations during it, and which of them decided."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bench.core.segment import Segment, Span
from bench.methods.exhibits import Exhibit, Grid
from bench.methods.method import Question
from bench.methods.sec.enriched.explanation import (
    COLOURS,
    Case,
    busiest_hands,
    case_of_span,
    case_of_steps,
    chain_rows,
)
from bench.methods.sec.enriched.layout import Floats, Indices
from bench.methods.sec.enriched.relations import UNMEASURED
from bench.methods.sec.enriched.take import Take

if TYPE_CHECKING:
    from bench.methods.sec.enriched.method import EnrichedSec

_PARTS, _MAX_GROUPS = 6, 6


def relation_exhibits(method: "EnrichedSec", question: Question) -> Iterator[Exhibit]:
    """The enriched chain of the span and, if a classifier chose between the two classes, its reasons."""
    take, answer = method.take(question.shown.features), question.answer
    if grids := list(_relation_grids(take, question.span, answer.hand if answer else question.hand)):
        note = "Each column begins at the frame above it, and gives the commonest relation until the next."
        yield Exhibit("The enriched chain", grids, note)
    if answer and answer.label != question.true_label:
        case = _case(method, take, answer)
        if case and question.true_label in case.classes:
            yield _reasons(case, question.true_label)


def _relation_grids(take: Take, span: Span, hand_name: str | None) -> Iterator[Grid]:
    layout, clock = take.layout(span).smoothed(1), take.clock(span)
    parts = [part for part in np.array_split(layout.steps, _PARTS) if len(part)]
    frames = [str(clock.in_frames(Span(part[0], part[-1])).start) for part in parts]
    named = [hand for hand in range(layout.n_hands) if layout.paths[hand].name == hand_name]
    for hand in named or busiest_hands(layout):
        rows = {
            name: [_commonest(alphabet, symbols[part]) for part in parts]
            for name, alphabet, symbols in chain_rows(layout, hand)
        }
        yield Grid(f"Hand {layout.paths[hand].name}", list(rows.values()), list(rows), frames, COLOURS)


def _commonest(alphabet: Sequence[str], symbols: Indices) -> str:
    counts = Counter(symbols[symbols != UNMEASURED].tolist())
    return alphabet[counts.most_common(1)[0][0]] if counts else "-"


def _case(method: "EnrichedSec", take: Take, answer: Segment) -> Case | None:
    if not (model := method.primitives):
        return case_of_span(method, take, answer)
    cases = []
    for decoded in model.read(take) if answer.label in model.classes else ():
        label = model.classes.tolist().index(answer.label)
        starts = np.array([decoded.clock.in_frames(Span(step, step)).start for step in decoded.layout.steps])
        steps = np.flatnonzero((answer.start <= starts) & (starts < answer.stop))
        if len(steps) and answer.hand in (None, decoded.timeline.hand):
            cases.append(case_of_steps(model, decoded.rows[steps], label))
    return max(cases, key=lambda case: case.margins(case.rows)[:, case.label].mean(), default=None)


def _reasons(case: Case, true_label: str) -> Exhibit:
    predicted, true = str(case.classes[case.label]), case.classes.tolist().index(true_label)

    def lead(rows: Floats) -> float:
        margins = case.margins(rows).mean(axis=0)
        return float(margins[case.label] - margins[true])

    whole = lead(case.rows)
    shares = {group: whole - lead(hidden) for group, hidden in case.without_each_group()}
    groups = sorted(filter(shares.get, shares), key=lambda group: -abs(shares[group]))[:_MAX_GROUPS]
    cells = [
        [predicted if shares[group] > 0 else true_label, f"{abs(shares[group]):.2f}"] for group in groups
    ]
    note = (
        f"In the classifier of the relations, {predicted} leads {true_label} by {whole:.2f}. "
        "Each number is how much that lead changes when the relation is hidden."
    )
    return Exhibit("Which relations decided", [Grid("", cells, groups, ["Speaks for", "By"])], note)
