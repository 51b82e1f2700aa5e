import pytest

from bench.core.errors import BenchError
from bench.core.scene import SceneGraph
from bench.methods.method import Features
from bench.methods.sec.method import Sec
from bench.methods.sec.online import OnlineRecogniser
from bench.methods.sec.scan import SecScan
from bench.methods.sec.tracks import encode
from tests.benchmarks.sec_speed import busy_table
from tests.methods.sec.scenes import HAND, trained

SEC = trained(Sec())


def test_actions_come_as_they_end_and_equal_the_batch_result():
    graphs = list(busy_table(6000, objects=6))
    online, emitted, kept = OnlineRecogniser(SEC, [HAND]), [], 0
    for graph in graphs:
        for action in online.push(graph):
            assert graph.frame - action.stop == 45
            emitted.append(action)
        kept = max(kept, len(online._graphs))
    assert emitted + online.finish() == SEC.segment(Features(encode(graphs, 6000), 6000))
    assert {action.label for action in emitted} == {"Pushing", "Put_on_Top", "Take_Down"}
    assert kept < 20


def test_the_last_action_comes_with_the_end_of_the_recording():
    online = OnlineRecogniser(SEC, [HAND])
    assert not any(online.push(graph) for graph in busy_table(400) if graph.frame < 190)
    assert [action.span for action in online.finish()] == [(45, 175)]


def test_a_tracker_may_reuse_its_sets_and_give_pairs_in_either_order():
    def live():
        edges = set()
        for frame in range(300):
            edges.clear()
            edges.update([(1, 2) if frame % 2 else (2, 1)] if 60 <= frame < 180 else [])
            yield SceneGraph(frame, {1, 2}, edges)

    online = OnlineRecogniser(SEC, [HAND])
    assert [action.span for graph in live() for action in online.push(graph)] == [(60, 180)]
    assert encode(live(), 300)["contacts"].tolist() == [[1, 2, 60, 180]]


def test_misuse_is_named():
    with pytest.raises(BenchError, match="fit"):
        OnlineRecogniser(Sec(), [HAND])
    with pytest.raises(BenchError, match="needs a fitted SEC method, not a SecScan"):
        OnlineRecogniser(SecScan(), [HAND])
    online, graph = OnlineRecogniser(SEC, [HAND]), SceneGraph(3, frozenset(), frozenset())
    online.push(graph)
    with pytest.raises(BenchError, match="frame order"):
        online.push(graph)
