"""Predicted against true timelines, with a lane for each parallel action (Aksoy et al., Fig. 14)."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any

from matplotlib import color_sequences
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bench.core.segment import UNKNOWN, Segment
from bench.io.figures import legible
from bench.records.run import Run
from bench.reporting.figures.legend import add_legend
from bench.reporting.mistakes import evenly_spaced, ranked_recordings
from bench.reporting.wording import shortened

_MOST_RECORDINGS = 10
_BAND = 0.36
_NAMED_FROM_CLASSES = 19
"""With this many classes colours are hard to tell apart, so bars that have the room are named."""


def placed(segments: Iterable[Segment], hands: Sequence[str] = ()) -> Iterator[tuple[Segment, int, int]]:
    """Each segment, its lane, and the fewest lanes that its stretch of overlapping segments needs.

    A hand keeps to its lane where it can. If the truth labels `hands` apart, each has its own throughout.
    """
    segments = list(segments)
    if hands and all(segment.hand in hands for segment in segments):
        for row, hand in enumerate(hands):
            for segment, place, n_lanes in placed(each for each in segments if each.hand == hand):
                yield segment, row * n_lanes + place, n_lanes * len(hands)
        return
    stretches: list[list[list[Segment]]] = []
    for segment in sorted(segments, key=lambda segment: (segment.start, segment.label, segment.stop)):
        lanes = stretches[-1] if stretches else []
        free = [lane for lane in lanes if lane[-1].stop <= segment.start]
        if len(free) == len(lanes):
            stretches.append([[segment]])
        elif free:
            next((lane for lane in free if lane[-1].hand == segment.hand), free[0]).append(segment)
        else:
            lanes.append([segment])
    for lanes in stretches:
        for place, lane in enumerate(sorted(lanes, key=lambda lane: lane[0].hand or "")):
            yield from ((segment, place, len(lanes)) for segment in lane)


def draw_timelines(run: Run) -> Figure:
    """At most ten test recordings, evenly spaced in rank from the most to the least accurate."""
    truth, predicted = run.truth(), run.predictions()
    ranked = list(ranked_recordings(run, truth, predicted).items())[::-1]
    shown = dict(evenly_spaced(ranked, _MOST_RECORDINGS))
    bands = [
        [segment for segment in side[key] if segment.label != run.protocol.background]
        for key in shown
        for side in (truth, predicted)
    ]
    every = {segment.label for segments in (*truth.values(), *bands) for segment in segments}
    colours = label_colours(every - {run.protocol.background})
    labels = sorted({segment.label for band in bands for segment in band})
    legend_columns = 5 if all(len(legible(label)) <= 22 for label in labels) else 3
    legend_rows = -(-len(labels) // legend_columns)
    figure = Figure((10, 1.2 + 0.52 * len(shown) + 0.2 * legend_rows), dpi=100, layout="constrained")
    axes = figure.subplots()
    longest = max((run.recordings[key].n_frames for key in shown), default=1)
    tops = [row + offset for row in range(len(shown)) for offset in (-_BAND - 0.02, 0.02)]
    for key, top, band in zip([key for key in shown for _ in "tp"], tops, bands, strict=True):
        axes.broken_barh([(0, run.recordings[key].n_frames)], (top, _BAND), color="#ececec", linewidth=0)
        _draw_band(axes, band, top, colours, longest)
    names = [f"{shortened(key)}\n{scores['accuracy']:.0f}% of frames" for key, scores in shown.items()]
    axes.set_yticks(range(len(shown)), names, fontsize=8, parse_math=False)
    axes.set(xlim=(0, longest), ylim=(max(len(shown), 1) - 0.5, -0.5))
    axes.set_xlabel("Frame. In each pair the truth is above and the prediction below.", fontsize=9)
    axes.tick_params(labelsize=8, left=False)
    axes.spines[["left", "top", "right"]].set_visible(False)
    title = f"{run.label} on {run.data_label}, {run.protocol.name}"
    figure.suptitle(
        f"{shortened(title, 120)}\n{len(shown)} of {len(ranked)} test recordings, from the best to the worst",
        fontsize=10,
        parse_math=False,
    )
    if labels:
        handles = [Patch(facecolor=colours[label]) for label in labels]
        add_legend(figure, handles, labels, loc="outside lower center", ncols=legend_columns)
    return figure


def label_colours(labels: set[str]) -> dict[str, Any]:
    """Grey is kept for Unknown."""
    paired = color_sequences["tab20"]
    colours = [*paired[::2], *paired[1::2], *color_sequences["tab20b"]]
    coloured = cycle(colour for colour in colours if len(set(colour)) > 1)
    return {UNKNOWN: "#444444", **dict(zip(sorted(labels - {UNKNOWN}), coloured, strict=False))}


def _draw_band(
    axes: Axes, segments: Sequence[Segment], top: float, colours: Mapping[str, Any], longest: int
) -> None:

    boxes = defaultdict(list)
    for segment, place, n_lanes in placed(segments):
        upper, lower = top + _BAND * place / n_lanes, top + _BAND * (place + 1) / n_lanes
        start, stop = segment.span
        boxes[segment.label].append([(start, upper), (stop, upper), (stop, lower), (start, lower)])
        roomy = n_lanes == 1 and (stop - start) / longest > 0.007 * (len(segment.label) + 1)
        if roomy and len(colours) > _NAMED_FROM_CLASSES:
            middle = (start + stop) / 2, (upper + lower) / 2
            axes.text(*middle, segment.label, ha="center", va="center", fontsize=6, parse_math=False)
    for label, corners in boxes.items():
        edge = 0.4 if len(segments) < 100 else 0
        axes.add_collection(
            PolyCollection(corners, edgecolor="w", linewidth=edge, facecolor=colours[label]), False
        )
