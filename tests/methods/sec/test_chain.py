from itertools import combinations

import pytest

from bench.datasets.registry import open_dataset
from bench.methods.sec.chain import EVER, blocks, event_chain, key_frames, timeline
from bench.methods.sec.tracks import tracks_of
from tests.methods.sec.scenes import graphs_of

CONTACTS = {(7, 2): [(3, 8)], (2, 5): [(5, 6)], (4, 6): [(0, 10)]}
PRESENT = {7: [(1, 9)], 5: [(0, 6)]}


def whole_chain(tracks):
    """Each pair's row by the tracker's ids, from the functions that recognition builds its chains with."""
    pairs = list(combinations(tracks.presence, 2))
    rows = event_chain([timeline(tracks, *pair, tracks.extent) for pair in pairs], key_frames(tracks))
    ids = [frozenset(tracks.tracker_id(node, tracks.extent) for node in pair) for pair in pairs]
    return dict(zip(ids, rows, strict=True))


def test_rows_and_key_frames_of_a_hiding():
    tracks = tracks_of(graphs_of(10, CONTACTS, PRESENT), 10)
    assert key_frames(tracks) == (0, 1, 3, 5, 6, 8, 9)
    rows = whole_chain(tracks)
    assert (rows[frozenset((2, 7))], rows[frozenset((2, 5))]) == ("ANTTTNA", "NNNTAAA")


def test_a_block_begins_at_n_and_ends_at_the_next_n():
    row = tuple(zip((EVER, *range(1, 10)), "TNTNTATNTA", strict=True))
    assert blocks(row) == [(2, 3), (4, 7)]


def test_a_graph_for_every_frame_gives_the_same_key_frames():
    keys = graphs_of(10, CONTACTS, PRESENT)
    latest = [max((g for g in keys if g.frame <= frame), key=lambda g: g.frame) for frame in range(10)]
    every = [type(g)(frame, g.nodes, g.edges) for frame, g in enumerate(latest)]
    assert key_frames(tracks_of(every, 10)) == tuple(graph.frame for graph in keys)


def test_no_graphs_give_an_empty_chain():
    assert whole_chain(tracks_of([], 5)) == {}


def test_extraction_equals_the_published_tables(real_data):
    folder = real_data("maniac")
    dataset = open_dataset(f"maniac={folder}")
    tables = sorted(folder.rglob("SEC.dat"))
    if not tables:
        pytest.skip("this copy has no SEC.dat")
    different = []
    for path in tables:
        recording = dataset.recordings[path.parent.name]
        ours = whole_chain(tracks_of(recording.graphs(), recording.n_frames))
        rows = [line.split() for line in path.read_text().splitlines() if line.strip()]
        theirs = {
            frozenset(map(int, row[:2])): "".join(row[2:]).translate(str.maketrans("019", "NTA"))
            for row in rows
        }
        if ours != theirs:
            different.append(path.parent.name)
    assert different == ["Cutting_07"]
