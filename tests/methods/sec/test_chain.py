import pytest

from bench.datasets.registry import open_dataset
from bench.methods.sec.chain import event_chain, key_frames
from bench.methods.sec.tracks import tracks_of
from tests.methods.sec.scenes import graphs_of

CONTACTS = {(7, 2): [(3, 8)], (2, 5): [(5, 6)], (4, 6): [(0, 10)]}
PRESENT = {7: [(1, 9)], 5: [(0, 6)]}


def test_rows_and_key_frames_of_a_hiding():
    chain = event_chain(tracks_of(graphs_of(10, CONTACTS, PRESENT), 10))
    assert chain.key_frames == (0, 1, 3, 5, 6, 8, 9)
    assert dict(zip(map(frozenset, chain.pairs), chain.rows, strict=True)) == {
        frozenset((2, 7)): "ANTTTNA",
        frozenset((2, 5)): "NNNTAAA",
    }


def test_a_graph_for_every_frame_gives_the_same_key_frames():
    keys = graphs_of(10, CONTACTS, PRESENT)
    latest = [max((g for g in keys if g.frame <= frame), key=lambda g: g.frame) for frame in range(10)]
    every = [type(g)(frame, g.nodes, g.edges) for frame, g in enumerate(latest)]
    assert key_frames(tracks_of(every, 10)) == tuple(graph.frame for graph in keys)


def test_no_graphs_give_an_empty_chain():
    assert event_chain(tracks_of([], 5)).rows == ()


def test_extraction_equals_the_published_tables(real_data):
    folder = real_data("maniac")
    dataset = open_dataset(f"maniac={folder}")
    tables = sorted(folder.rglob("SEC.dat"))
    if not tables:
        pytest.skip("this copy has no SEC.dat")
    different = []
    for path in tables:
        recording = dataset.recordings[path.parent.name]
        chain = event_chain(tracks_of(recording.graphs(), recording.n_frames), keep_static=True)
        ours = dict(zip(map(frozenset, chain.pairs), chain.rows, strict=True))
        rows = [line.split() for line in path.read_text().splitlines() if line.strip()]
        theirs = {
            frozenset(map(int, row[:2])): "".join(row[2:]).translate(str.maketrans("019", "NTA"))
            for row in rows
        }
        if ours != theirs:
            different.append(path.parent.name)
    assert different == ["Cutting_07"]
