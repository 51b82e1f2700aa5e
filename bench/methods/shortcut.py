"""A baseline that sees only lengths and counts. Its score is what a dataset gives away."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from bench.core.recording import Recording, StreamName
from bench.core.scene import SceneGraph
from bench.core.segment import UNKNOWN, Segment, Span, constant_spans
from bench.core.settings import Checked, NonNegative, PositiveInt
from bench.methods.method import Arrays, Example, Features, Method, Training
from bench.methods.windows.spans import frame_classes, scored_segment

_PIECES = 100


@dataclass
class Shortcut(Method, Checked):
    """A random forest on a span's length and place, and on counts of key frames, objects and contacts.

    It sees no pixel, position or name, nor which objects touch.
    To segment, it labels each hundredth of a recording.
    """

    trees: PositiveInt = 100
    leaves: Annotated[int, Field(ge=2)] = 128
    model_fps: NonNegative | None = None

    needs: ClassVar[tuple[tuple[StreamName, ...], ...]] = (("graphs",), ("boxes",), ())

    def extract(self, recording: Recording) -> Arrays:
        """A row for each key frame: its number, its objects and contacts, and the ids seen so far."""
        rows, seen = [], set[int]()
        for _, alike in groupby(_graphs(recording), lambda graph: (graph.nodes, graph.edges)):
            graph = next(alike)
            seen |= graph.nodes
            rows.append((graph.frame, len(graph.nodes), len(graph.edges), len(seen)))
        return {"counts": np.array(rows, dtype=np.int64).reshape(-1, 4)}

    def fit(self, training: Training) -> None:
        from sklearn.ensemble import RandomForestClassifier

        taught = [(example, _labelled(example, training)) for example in training.examples]
        table = np.concatenate([_table(example.features, [s.span for s in own]) for example, own in taught])
        forest = RandomForestClassifier(self.trees, max_leaf_nodes=self.leaves, random_state=training.seed)
        forest.fit(table, [segment.label for _, own in taught for segment in own])
        trees = [estimator.tree_ for estimator in forest.estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        children = [np.stack([tree.children_left, tree.children_right], axis=1) for tree in trees]
        self._forest = {
            "classes": forest.classes_,
            "background": np.array(training.background),
            "roots": roots,
            "children": np.concatenate(
                [np.where(c < 0, -1, c + r) for c, r in zip(children, roots, strict=True)]
            ),
            "column": np.concatenate([tree.feature for tree in trees]),
            "threshold": np.concatenate([tree.threshold for tree in trees]),
            "shares": np.concatenate([tree.value[:, 0] for tree in trees]).astype(np.float32),
        }

    def classify(self, features: Features, spans: Sequence[Span]) -> list[Segment]:
        shares = self.shares(_table(features, spans))
        return [self._answer(span, row) for span, row in zip(spans, shares, strict=True)]

    def segment(self, features: Features) -> list[Segment]:
        pieces = _pieces(features.n_frames)
        shares = self.shares(_table(features, pieces))
        found = [
            self._answer(Span(pieces[first].start, pieces[stop - 1].stop), shares[first:stop].mean(axis=0))
            for first, stop in constant_spans(shares.argmax(axis=1))
        ]
        return [segment for segment in found if segment.label != self._forest["background"]]

    def shares(self, table: NDArray[np.float32]) -> NDArray[np.float64]:
        """(rows, classes): the forest's votes. Its trees are arrays, since a model holds no pickle."""
        forest = self._forest
        nodes = np.tile(forest["roots"], (len(table), 1))
        while (inner := forest["children"][nodes, 0] >= 0).any():
            at = nodes[inner]
            right = table[np.nonzero(inner)[0], forest["column"][at]] > forest["threshold"][at]
            nodes[inner] = forest["children"][at, right.astype(np.intp)]
        votes: NDArray[np.float64] = forest["shares"][nodes].mean(axis=1, dtype=np.float64)
        return votes

    def state(self) -> Arrays:
        return self._forest

    def restore(self, state: Arrays) -> None:
        self._forest = dict(state)

    def _answer(self, span: Span, shares: NDArray[np.float64]) -> Segment:
        return scored_segment(span, self._forest["classes"].tolist(), shares)


def _graphs(recording: Recording) -> Iterator[SceneGraph]:
    if recording.graphs:
        yield from recording.graphs()
    elif recording.boxes:
        boxes = recording.boxes()
        for first, stop in constant_spans(boxes.frame):
            yield SceneGraph(
                int(boxes.frame[first]), frozenset(boxes.track[first:stop].tolist()), frozenset()
            )


def _pieces(n_frames: int) -> list[Span]:
    edges = np.unique(np.linspace(0, n_frames, _PIECES + 1).round().astype(int)).tolist()
    return [Span(*pair) for pair in pairwise(edges)]


def _labelled(example: Example, training: Training) -> list[Segment]:
    """The annotated spans; to segment, the recording's pieces with the labels of their middle frames."""
    if training.task == "classify":
        return list(example.segments)
    classes = sorted({training.background, *(segment.label for segment in example.segments)} - {UNKNOWN})
    indices = frame_classes(example, classes, training.background)
    middles = {piece: indices[sum(piece) // 2] for piece in _pieces(example.features.n_frames)}
    return [Segment(*piece, classes[index]) for piece, index in middles.items() if index >= 0]


def _table(features: Features, spans: Sequence[Span]) -> NDArray[np.float32]:
    """A row for each span: where it lies, its length and counts, and those of the whole recording."""
    counts, n_frames = features.arrays["counts"], features.n_frames

    def measured(span: Span) -> list[float]:
        first, stop = np.searchsorted(counts[:, 0], [span.start + 1, span.stop])
        held = counts[max(first - 1, 0) : stop, 1:]
        return [span.length, stop - first, *held.max(axis=0, initial=0)]

    whole = measured(Span(0, n_frames))
    rows = [[sum(span) / (2 * n_frames), *measured(span), *whole] for span in spans]
    return np.array(rows, dtype=np.float32).reshape(len(spans), 1 + 2 * len(whole))
