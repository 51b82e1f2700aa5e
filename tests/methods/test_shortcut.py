import numpy as np
from sklearn.ensemble import RandomForestClassifier

from bench.core.recording import Recording, Stream
from bench.core.scene import BoxTracks, SceneGraph
from bench.core.segment import Segment, Span
from bench.methods.method import Example, Features, Training
from bench.methods.shortcut import Shortcut, _table


def features(n_frames, **streams):
    recording = Recording("take", n_frames, **{name: Stream(read) for name, read in streams.items()})
    return Features(Shortcut().extract(recording), n_frames)


def test_it_counts_key_frames_and_sees_no_identities():
    def counts(a, b, c):
        scenes = [({a}, ()), ({a}, ()), ({a, b}, [(a, b)]), ({b, c}, ())]
        graphs = [SceneGraph(k, frozenset(n), frozenset(e)) for k, (n, e) in enumerate(scenes)]
        return features(4, graphs=lambda: iter(graphs)).arrays["counts"].tolist()

    assert counts(1, 2, 3) == counts(9, 5, 7) == [[0, 1, 0, 1], [2, 2, 1, 2], [3, 2, 0, 3]]
    boxes = BoxTracks(np.array([0, 1, 2, 2]), np.array([4, 4, 4, 6]), np.zeros((4, 2)), np.ones((4, 2)))
    assert features(3, boxes=lambda: boxes).arrays["counts"].tolist() == [[0, 1, 0, 1], [2, 2, 0, 2]]


def test_it_finds_a_class_that_length_gives_away_and_votes_as_scikit_learn_does():
    lengths = np.random.default_rng(0).integers(10, 90, 40).tolist()
    examples = [Example(features(n), (Segment(0, n, "long" if n > 50 else "short"),), "s") for n in lengths]
    method = Shortcut(trees=7)
    method.fit(Training(examples, seed=3))
    assert [method.classify(features(n), [Span(0, n)])[0].label for n in (20, 80)] == ["short", "long"]
    table = np.concatenate([_table(features(n), [Span(0, n)]) for n in lengths])
    forest = RandomForestClassifier(7, max_leaf_nodes=128, random_state=3)
    forest.fit(table, [example.segments[0].label for example in examples])
    asked = np.random.default_rng(1).uniform(0, 90, table.shape).astype(np.float32)
    np.testing.assert_allclose(method.shares(asked), forest.predict_proba(asked), atol=1e-6)


def test_it_segments_by_place_and_leaves_out_the_background():
    truth = (Segment(0, 60, "wash"), Segment(120, 200, "dry"))
    method = Shortcut(trees=7)
    method.fit(Training([Example(features(200), truth, "s")] * 5, "segment"))
    assert [(*s.span, s.label) for s in method.segment(features(400))] == [
        (0, 120, "wash"),
        (240, 400, "dry"),
    ]
    assert method.segment(features(0)) == []
