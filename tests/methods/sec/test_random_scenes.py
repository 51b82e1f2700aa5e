"""Seeded nonsense: whatever a tracker says, the answers are valid and do not depend on its numbering."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from bench.core.recording import Recording, Stream
from bench.core.scene import BoxTracks, SceneGraph, pair
from bench.core.segment import UNKNOWN, Segment, Span
from bench.evaluation.prediction import predict_checked
from bench.methods.method import Example, Features, Training
from bench.methods.sec.layered import LayeredSec
from bench.methods.sec.method import Sec
from bench.methods.sec.online import OnlineRecogniser
from bench.methods.sec.parser import read_scene
from bench.methods.sec.scan import SecScan
from bench.methods.sec.settings import Parsing
from bench.methods.sec.tracks import tracks_of
from tests.methods.sec.scenes import graphs_of

LABELS = ("a", "b", "c")
NODES = 7
SAME = list(range(NODES))


def random_graphs(seed, ids=SAME):
    """Key frames at which nodes and edges come and go, often several at once."""
    rng = np.random.default_rng(seed)
    count, step = rng.integers(2, NODES + 1), rng.choice([2, 8, 40])
    churn, placed = rng.choice([0, 0.03, 0.2]), rng.random() < 0.5
    pairs = [key for key in combinations(range(count), 2) if key == (0, 1) or rng.random() < 0.5]
    nodes, edges, frame, graphs = {n for n in range(count) if rng.random() < 0.8}, set(), rng.integers(3), []
    for _ in range(rng.integers(1, 30)):
        nodes ^= {node for node in range(count) if rng.random() < churn}
        edges ^= {key for key in pairs if rng.random() < 0.25}
        places = rng.integers(3, size=(count, 3)).astype(float).tolist()
        graphs.append(
            SceneGraph(
                int(frame),
                frozenset(ids[node] for node in nodes),
                frozenset(pair(ids[a], ids[b]) for a, b in edges if {a, b} <= nodes),
                {ids[node]: tuple(places[node]) for node in nodes if placed},
            )
        )
        frame += rng.integers(1, step)
    return Recording("", int(frame), float(rng.choice([1, 15, 30])), graphs=Stream(lambda: iter(graphs)))


def random_boxes(seed, ids=SAME):
    """Boxes that rest and jump on a coarse grid, and go missing. Some have no size, and some share a name."""
    rng = np.random.default_rng(seed)
    count, n_frames, stay = rng.integers(2, 6), rng.integers(1, 120), rng.choice([1, 8, 20])
    shape = (n_frames // stay + 1, count)
    low = rng.integers(4, size=(*shape, rng.integers(2, 4))).repeat(stay, 0)[:n_frames].astype(float)
    high = low + rng.integers(4, size=low.shape[1:])
    frame, track = np.nonzero((rng.random(shape) < 0.9).repeat(stay, 0)[:n_frames])
    names = {ids[node]: f"thing {node % 4}" for node in range(count)}
    boxes = BoxTracks(frame, np.array(ids)[track], low[frame, track], high[frame, track], names)
    return Recording("", int(n_frames), float(rng.choice([1, 15, 30])), boxes=Stream(lambda: boxes))


def extracted(method, recording):
    return Features(method.extract(recording), recording.n_frames, recording.fps)


def random_spans(seed, n_frames):
    starts = np.random.default_rng(seed).integers(n_frames, size=2).tolist()
    return [Span(0, n_frames), Span(starts[0], starts[0] + 1), Span(min(starts), max(starts) + 1)]


def fitted(method, make, seeds):
    examples = []
    for seed in seeds:
        features = extracted(method, make(seed))
        spans = random_spans(seed, features.n_frames)[::2][: 1 + seed % 2]
        examples.append(Example(features, tuple(Segment(*span, LABELS[seed % 3]) for span in spans), ""))
    method.fit(Training(examples))
    restored = replace(method)
    restored.restore(method.state())
    return restored


def answers(method, make, seed, ids):
    recording = make(seed, ids)
    features = extracted(method, recording)
    found = [
        predict_checked(method, features, spans, [*LABELS, UNKNOWN])
        for spans in (None, random_spans(seed, features.n_frames))
    ]
    if recording.graphs:
        online = OnlineRecogniser(method, [ids[0], ids[2]][: 1 + seed % 2], recording.fps)
        found.append([action for graph in recording.graphs() for action in online.push(graph)])
        found.append(online.finish())
    assert all(0 <= action.start < action.stop <= features.n_frames for part in found for action in part)
    return [[(action.span, action.label, round(action.score, 9)) for action in part] for part in found]


def check(method, make, seed):
    """The number of actions found, all of them valid and the same under another numbering."""
    found = answers(method, make, seed, SAME)
    assert found == answers(method, make, seed, np.random.default_rng(seed).permutation(40).tolist()), seed
    return len(found[0])


@pytest.mark.parametrize(
    ("kind", "make"),
    [(Sec, random_graphs), (LayeredSec, random_graphs), (LayeredSec, random_boxes), (SecScan, random_boxes)],
)
def test_answers_are_valid_and_free_of_the_numbering(kind, make):
    method = fitted(kind(), make, range(1000, 1024))
    assert sum(check(method, make, seed) for seed in range(25)) > 5


def test_nodes_with_the_same_contacts_are_ordered_by_place():
    def first_place(ids):
        graph = SceneGraph(0, frozenset(ids), frozenset(), {ids[0]: (5, 0, 0), ids[1]: (1, 0, 0)})
        return tracks_of([graph], 10, with_positions=True).positions[0].tolist()

    assert first_place([1, 2]) == first_place([2, 1])


def test_given_hands_are_ranked_by_history():
    tracks = tracks_of(graphs_of(100, {(1, 3): [(10, 50)], (2, 4): [(20, 90)]}), 100)
    assert read_scene(tracks, 30, Parsing(), [1, 2]).hands == read_scene(tracks, 30, Parsing(), [2, 1]).hands
