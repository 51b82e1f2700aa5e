"""`sec-scan`: a scan for model chains whose rows name their objects (section 4.5).

Without depth, hands cannot be told from what they overlap. The paper then gives up roles, takes each
action's chain from its first occurrence, and searches the whole chain for it.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, field
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, TypeAdapter

from bench.core.errors import BenchError
from bench.core.intervals import Intervals, clip, unite
from bench.core.recording import Recording
from bench.core.segment import UNKNOWN, Segment, Span
from bench.core.settings import Checked, NonNegative, PositiveInt
from bench.methods.method import Arrays, Features, Method, Training
from bench.methods.sec.learning import PAPER_THRESHOLD
from bench.methods.sec.tracks import decode, encode, why_no_contacts
from bench.vision.contacts.boxes import BoxContact, graphs_from_boxes

Names = tuple[str, str]
_APART = 0
"""A cell is 0 for apart or absent, 1 for touching, and 2 for overlapping: one box inside the other."""

_AGREEMENT = np.array([[0, 0, 0], [0, 1, 0.75], [0, 0.75, 1]])
"""What two cells score. Overlapping is a kind of touching; two objects that are apart say nothing."""

_MAX_COLUMNS = 24


@dataclass(frozen=True)
class NamedModel:
    """One occurrence of an action: `columns` hold a relation for each of `pairs`.

    The first and the last column may have begun before the action and outlasted it: `lead_s` and
    `tail_s` are their parts within it.
    """

    label: str
    pairs: list[Names]
    columns: list[list[int]]
    lead_s: float
    tail_s: float


class NamedChain:
    """A recording's relations by pair of object names. Rows that never change are dropped."""

    def __init__(self, features: Features, flicker_s: float) -> None:
        tracks, arrays = decode(features.arrays), features.arrays
        names = dict(zip(arrays["track_ids"].tolist(), arrays["track_names"].tolist(), strict=True))
        name = {node: names[next(iter(ids))] for node, ids in tracks.members.items()}
        self.n_frames, self.fps = features.n_frames, features.fps
        self._times: list[dict[Names, Intervals]] = []
        for relation in (tracks.contacts, tracks.overlaps):
            spans: dict[Names, list[Span]] = defaultdict(list)
            for (a, b), times in relation.items():
                spans[min(name[a], name[b]), max(name[a], name[b])] += (
                    times if times != [tracks.extent] else []
                )
            gap = flicker_s * self.fps
            self._times.append({k: [r for r in unite(v, gap) if r.length > gap] for k, v in spans.items()})

    def active(self, span: Span) -> list[Names]:
        """The pairs whose contact changes in or next to `span` or, failing that, those in contact."""
        near = Span(span.start - round(self.fps / 2), span.stop + round(self.fps / 2))
        touching = {key: times for key, row in self._times[0].items() if (times := clip(row, near))}
        return sorted([key for key, times in touching.items() if times != [near]] or touching)

    def project(self, pairs: Sequence[Names]) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The chain of `pairs` alone: the frames that bound its columns, and its (columns, pairs) cells."""
        edges = [[np.ravel(times.get(key, [])).astype(int) for key in pairs] for times in self._times]
        bounds = np.unique(np.concatenate([[0, self.n_frames], *edges[0], *edges[1]]))
        touching, inside = (
            np.stack([np.searchsorted(row, bounds[:-1], side="right") % 2 for row in rows], axis=1)
            for rows in edges
        )
        return bounds, touching * (1 + inside)


@dataclass
class SecScan(Method, Checked):
    """The paper's search on MPII Cooking, on box tracks with object names.

    occurrences  how many of each class's first training occurrences become models; the paper takes one
    threshold    the least similarity of a detection
    """

    boxes: BoxContact = field(default_factory=BoxContact)
    occurrences: PositiveInt = 1
    threshold: Annotated[float, Field(gt=0, le=1)] = PAPER_THRESHOLD
    flicker_s: NonNegative = 0.2

    needs = (("boxes",),)
    counts_frames = False

    def __post_init__(self) -> None:
        super().__post_init__()
        self.models: list[NamedModel] = []

    def extraction_key(self) -> dict[str, Any]:
        return {"extractor": "named contacts", "boxes": asdict(self.boxes)}

    def extract(self, recording: Recording) -> Arrays:
        assert recording.boxes
        boxes = recording.boxes()
        ids = np.unique(boxes.track).tolist()
        if nameless := [track for track in ids if not boxes.names.get(track)]:
            raise BenchError(f"sec-scan needs a name for each box track, and track {nameless[0]} has none")
        graphs = graphs_from_boxes(boxes, recording.n_frames, recording.fps, self.boxes)
        names = np.array([boxes.names[track] for track in ids], str)
        return {**encode(graphs, recording.n_frames), "track_ids": np.array(ids, int), "track_names": names}

    def featureless(self, features: Features, spans: Sequence[Span]) -> list[str]:
        return [why_no_contacts(features.arrays)] * len(spans)

    def fit(self, training: Training) -> None:
        self.models = []
        taken = Counter[str]()
        for example in training.examples:
            chain = NamedChain(example.features, self.flicker_s)
            for segment in sorted(example.segments, key=lambda segment: segment.span):
                idle = training.task == "segment" and segment.label == training.background
                if not idle and taken[segment.label] < self.occurrences and (model := _model(chain, segment)):
                    self.models.append(model)
                    taken[segment.label] += 1
        if not self.models:
            raise BenchError("no boxes touch in any training segment: check the box tracks")

    def classify(self, features: Features, spans: Sequence[Span]) -> list[Segment]:
        chain = NamedChain(features, self.flicker_s)
        found = [(m.label, *_scan(chain, m)) for m in self.models]
        segments = []
        for span in spans:
            scores: dict[str, float] = {}
            for label, starts, stops, similarity in found:
                common = np.minimum(stops, span.stop) - np.maximum(starts, span.start)
                fit = similarity * np.maximum(common, 0) / (stops - starts + span.length - common)
                scores[label] = max(scores.get(label, 0.0), float(fit.max(initial=0)))
            best = max(scores, key=scores.__getitem__)
            segments.append(
                Segment(*span, best if scores[best] else UNKNOWN, scores[best], class_scores=scores)
            )
        return segments

    def segment(self, features: Features) -> list[Segment]:
        """Matches, the best and most detailed first. Two may overlap if they share no row."""
        chain = NamedChain(features, self.flicker_s)
        busy: dict[Names, NDArray[np.bool_]] = defaultdict(lambda: np.zeros(chain.n_frames, bool))
        segments = []
        for similarity, _, span, index in sorted(self._matches(chain), reverse=True):
            model = self.models[index]
            if all(busy[key][slice(*span)].mean() < 0.25 for key in model.pairs):
                for key in model.pairs:
                    busy[key][slice(*span)] = True
                segments.append(Segment(*span, model.label, similarity))
        return sorted(segments, key=lambda segment: segment.span)

    def _matches(self, chain: NamedChain) -> Iterator[tuple[float, int, Span, int]]:
        for index, model in enumerate(self.models):
            starts, stops, similarity = _scan(chain, model)
            for at in np.flatnonzero(similarity >= self.threshold):
                span = Span(int(starts[at]), int(stops[at]))
                yield round(float(similarity[at]), 6), int(np.count_nonzero(model.columns)), span, index

    def state(self) -> Arrays:
        return {"models": np.array(_MODELS.dump_json(self.models).decode())}

    def restore(self, state: Arrays) -> None:
        self.models = _MODELS.validate_json(state["models"].item())


_MODELS = TypeAdapter(list[NamedModel])


def _model(chain: NamedChain, segment: Segment) -> NamedModel | None:
    """The segment's columns, with the one before and after. A very long chain keeps its longest columns."""
    if not (pairs := chain.active(segment.span)):
        return None
    bounds, cells = chain.project(pairs)
    margin = round(chain.fps / 2)
    kept = np.flatnonzero((bounds[1:] > segment.start - margin) & (bounds[:-1] < segment.stop + margin))
    inner = kept[1:-1][np.argsort(-np.diff(bounds)[kept[1:-1]], kind="stable")[: _MAX_COLUMNS - 2]]
    kept = np.unique([kept[0], *inner, kept[-1]])
    lead, tail = bounds[kept[0] + 1] - segment.start, segment.stop - bounds[kept[-1]]
    return NamedModel(segment.label, pairs, cells[kept].tolist(), lead / chain.fps, tail / chain.fps)


def _scan(
    chain: NamedChain, model: NamedModel
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]:
    """The start, stop and similarity of every window of about the model's length.

    Columns are aligned in order, over the longer chain's length, for all windows at once.
    """
    bounds, cells = chain.project(model.pairs)
    columns = np.array(model.columns)
    either = ((columns[:, None] != _APART) | (cells[None] != _APART)).sum(axis=2)
    equal = np.where(either, _AGREEMENT[columns[:, None], cells[None]].sum(axis=2) / np.maximum(either, 1), 1)
    size, count = equal.shape
    slack = 0 if size < 3 else max(1, size // 3)
    best = np.zeros((size + 1, count))
    found = []
    for width in range(1, min(size + slack, count) + 1):
        earlier = best[:, : count - width + 1]
        best = np.zeros_like(earlier)
        best[1:] = np.maximum.accumulate(
            np.maximum(earlier[1:], earlier[:-1] + equal[:, width - 1 :]), axis=0
        )
        if width >= size - slack:
            first = np.arange(count - width + 1)
            starts, stops = bounds[first], bounds[first + width]
            if size > 1:
                starts = np.maximum(starts, bounds[first + 1] - round(model.lead_s * chain.fps))
                stops = np.minimum(stops, bounds[first + width - 1] + round(model.tail_s * chain.fps))
            touched = np.convolve(cells.any(axis=1), np.ones(width), "valid") > 0
            found.append(
                np.stack([starts, stops, best[-1] / max(size, width)])[:, (stops > starts) & touched]
            )
    table = np.hstack([np.empty((3, 0)), *found])
    return table[0].astype(int), table[1].astype(int), table[2]
