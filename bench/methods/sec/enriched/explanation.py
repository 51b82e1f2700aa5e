"""The picture of a run: one test recording's enriched chain, and which relations decided each class."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from bench.core.segment import Segment, Span, constant_spans
from bench.methods.method import Shown
from bench.methods.sec.enriched.activities import span_cues
from bench.methods.sec.enriched.casting import cast_by_step, touching_by_step
from bench.methods.sec.enriched.layout import Floats, Indices, Layout
from bench.methods.sec.enriched.manipulations import main_stream, stream_cues
from bench.methods.sec.enriched.primitives import Primitives
from bench.methods.sec.enriched.relations import DYNAMIC, STATIC, UNMEASURED, Relation
from bench.methods.sec.enriched.samples import Margins, flat
from bench.methods.sec.enriched.take import Take

if TYPE_CHECKING:
    from bench.methods.sec.enriched.method import EnrichedSec

_MAX_RECORDINGS, _MAX_CASES, _MAX_CLASSES, _MAX_HANDS, _MAX_SHOWN_S = 30, 300, 24, 2, 40
_CONTACT = ("not touching", "touching")
COLOURS = {
    "not touching": "#f2f2f2",
    "touching": "#444444",
    **dict(zip(STATIC, ("#eef4fa", "#c6dbef", "#7fb6e3", "#2166ac", "#b2abd2", "#542788"), strict=True)),
    **dict(zip(DYNAMIC, ("#fdf6e3", "#f3b04e", "#d6604d", "#4d9f5a"), strict=True)),
}


class Case(NamedTuple):
    """The rows of cues that a classifier gave the name `classes[label]`."""

    margins: Margins
    groups: NDArray[np.str_]
    classes: NDArray[np.str_]
    rows: Floats
    label: int

    def without_each_group(self) -> Iterator[tuple[str, Floats]]:
        """Each group of cues, and the rows with that group hidden."""
        for group in dict.fromkeys(self.groups.tolist()):
            yield group, np.where(self.groups == group, np.nan, self.rows)


def draw_relations(method: "EnrichedSec", test: Sequence[Shown]) -> Figure | None:
    """The chain of the test recording with the most actions, above the evidence over the test recordings."""
    if not test:
        return None
    shown = max(test, key=lambda shown: len({segment.label for segment in shown.segments}))
    evidence = decisive_relations(method, test)
    heights = [3.4, 2.2 + 0.25 * len(evidence)] if evidence else [3.4]
    figure = Figure(figsize=(10, sum(heights)), dpi=90, layout="constrained")
    panels = figure.subfigures(len(heights), 1, height_ratios=heights, squeeze=False)[:, 0]
    chain = panels[0].add_subplot()
    _draw_chain(chain, method.take(shown.features), shown.segments)
    chain.set_title(f"The enriched chain of {shown.recording.id}", size=10, parse_math=False)
    if evidence:
        _draw_evidence(panels[1].add_subplot(), evidence)
    return figure


def decisive_relations(method: "EnrichedSec", test: Sequence[Shown]) -> dict[str, dict[str, float]]:
    """For each predicted class and group of cues, how much of its lead the class loses without the group."""
    losses: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    chosen = test[:: -(-len(test) // _MAX_RECORDINGS)]
    cases = (case for shown in chosen for case in _cases(method, shown))
    for _, case in zip(range(_MAX_CASES), cases, strict=False):
        whole = _lead(case, case.rows)
        for group, hidden in case.without_each_group():
            losses[str(case.classes[case.label])][group].append(whole - _lead(case, hidden))
    return {
        label: {group: float(np.mean(values)) for group, values in losses[label].items()}
        for label in sorted(losses)[:_MAX_CLASSES]
    }


def _lead(case: Case, rows: Floats) -> float:
    margins = case.margins(rows).mean(axis=0)
    return float(margins[case.label] - margins.mean())


def _cases(method: "EnrichedSec", shown: Shown) -> Iterator[Case]:
    take = method.take(shown.features)
    if not (model := method.primitives):
        yield from filter(None, (case_of_span(method, take, segment) for segment in shown.segments))
        return
    for decoded in model.read(take):
        for steps in constant_spans(decoded.path):
            yield case_of_steps(model, decoded.rows[slice(*steps)], int(decoded.path[steps.start]))


def case_of_steps(model: Primitives, rows: Floats, label: int) -> Case:
    """The case of a primitive. A cue that is hidden takes its typical value."""
    typical = np.nanmean(model.centroids.centres, axis=0)

    def margins(rows: Floats) -> Floats:
        return model.forest.margins(np.where(np.isnan(rows), typical, rows))

    return Case(margins, model.centroids.groups, model.classes, np.nan_to_num(rows), label)


def case_of_span(method: "EnrichedSec", take: Take, segment: Segment) -> Case | None:
    """The case of a manipulation or an activity, if a classifier knows its label."""
    if method.relations and (stream := main_stream(take.scene, segment.span)):
        similarities = method.similarities(stream.chain)
        family = method.relations.family_of(next(iter(similarities)), similarities)
        layer = family or method.relations.all_classes
        scorer, centroids, classes = layer.centroids.margins, layer.centroids, layer.classes
        cues = stream_cues(stream)
    elif method.activities:
        committee, classes = method.activities.committee, method.activities.classes
        scorer, centroids, cues = committee.margins, committee.centroids, span_cues(take.layout(segment.span))
    else:
        return None
    if segment.label not in classes:
        return None
    return Case(scorer, centroids.groups, classes, flat(cues)[None], classes.tolist().index(segment.label))


def _draw_evidence(axes: Axes, evidence: dict[str, dict[str, float]]) -> None:
    groups = list(dict.fromkeys(group for own in evidence.values() for group, loss in own.items() if loss))
    table = np.array([[max(own.get(group, 0), 0) for group in groups] for own in evidence.values()])
    if groups:
        axes.imshow(table / table.max(axis=1, keepdims=True).clip(1e-9), cmap="Greens", aspect="auto", vmin=0)
    axes.set_xticks(range(len(groups)), groups, rotation=40, ha="right", size=8)
    axes.set_yticks(range(len(evidence)), list(evidence), size=8, parse_math=False)
    axes.set_title("Which relations decided: the darker, the more a class loses without them", size=10)


def busiest_hands(layout: Layout) -> list[int]:
    """The few hands that are seen for longest."""
    return sorted(sorted(range(layout.n_hands), key=lambda hand: -layout.paths[hand].seen.sum())[:_MAX_HANDS])


def chain_rows(layout: Layout, hand: int) -> Iterator[tuple[str, Sequence[str], Indices]]:
    """Each row's name, its alphabet, and its symbol at each step at which the hand is seen."""

    def while_seen(symbols: Indices) -> Indices:
        return np.where(layout.seen(hand), symbols, UNMEASURED)

    cast = cast_by_step(layout, hand)
    touching = touching_by_step(layout, cast.primary, hand, layout.steps).astype(np.intp)
    yield "hand to primary, contact", _CONTACT, while_seen(touching)
    for name, relation in (
        ("hand to primary", Relation(layout, hand, cast.primary)),
        ("primary to secondary", Relation(layout, cast.primary, cast.secondary)),
    ):
        if layout.has_positions:
            yield f"{name}, static", STATIC, while_seen(relation.static())
            yield f"{name}, dynamic", DYNAMIC, while_seen(relation.dynamic())


def _draw_chain(axes: Axes, take: Take, actions: Sequence[Segment]) -> None:
    fps = take.features.fps
    start = take.scene.tracks.extent.start
    window = Span(start, min(take.features.n_frames, start + round(_MAX_SHOWN_S * fps)))
    layout, clock = take.layout(window).smoothed(1), take.clock(window)
    names: list[str] = []
    used: dict[str, None] = {}

    def bar(frames: Span, colour: str) -> None:
        axes.barh(len(names), frames.length / fps, 0.9, frames.start / fps, color=colour)

    for hand in busiest_hands(layout):
        called = layout.paths[hand].name
        labels: dict[Span, list[str]] = defaultdict(list)
        for action in actions:
            if action.hand in (called, None):
                labels[action.span].append(action.label)
        for span, parallel in labels.items():
            if span.overlap(window):
                box = axes.barh(len(names), span.length / fps, 0.9, span.start / fps, color="w", ec="k")[0]
                left = max(span.start, window.start) / fps
                if span.overlap(window) > span.length / 2 or span.overlap(window) == window.length:
                    text = axes.text(left, len(names), " " + " + ".join(parallel), va="center", size=7)
                    text.set(parse_math=False, clip_on=True, clip_path=box)
        names.append(f"prediction for hand {called}")
        for name, alphabet, symbols in chain_rows(layout, hand):
            for steps in constant_spans(symbols):
                if symbols[steps.start] != UNMEASURED:
                    bar(clock.in_frames(steps), COLOURS[alphabet[symbols[steps.start]]])
            used |= dict.fromkeys(alphabet)
            names.append(name)
    axes.set_yticks(range(len(names)), names, size=8, parse_math=False)
    axes.set(xlim=(window.start / fps, window.stop / fps), ylim=(len(names) - 0.4, -0.6), xlabel="seconds")
    handles = [Patch(facecolor=COLOURS[symbol], edgecolor="grey", label=symbol) for symbol in used]
    axes.legend(handles=handles, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1.05), frameon=False)
