"""What is written is read back, and no damage to a file gets past `BenchError`."""

import os
import random
from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bench.core.errors import BenchError
from bench.core.scene import SceneGraph
from bench.core.segment import Segment
from bench.io.annotations.segments import read_segments
from bench.io.annotations.writing import write_segments
from bench.io.media.images import read_matrix
from bench.io.media.intrinsics import read_intrinsics
from bench.io.tracks import graphml, secdat
from bench.io.tracks.boxes import read_boxes
from bench.io.tracks.clouds import read_cloud
from tests.io import graph_files
from tests.io.samples import put
from tests.io.test_scenes import BOXES, CHAIN, CLOUDS, XML
from tests.io.test_segments import CLEAN

ROUNDS = int(os.environ.get("BENCH_TEST_ROUNDS", "1"))
seeded = settings(max_examples=40 * ROUNDS, derandomize=True, database=None, deadline=None)
texts = st.text("aé\u0301\u00a0 \t\r\n'\",;=-@[07", max_size=5) | st.sampled_from(
    ["null", "label", "recording"]
)
numbers = st.floats(allow_nan=False)


@st.composite
def segments(draw):
    start = draw(st.integers(0, 10**6))
    return Segment(
        start,
        start + draw(st.integers(1, 10**6)),
        draw(texts.filter(bool)),
        draw(st.none() | numbers),
        draw(st.none() | texts),
        draw(st.none() | texts),
        tuple(draw(st.lists(texts, max_size=2))),
        tuple(draw(st.lists(st.integers(0, 99), max_size=2))),
        draw(st.dictionaries(texts, numbers, max_size=2)),
    )


@st.composite
def graph_sequences(draw):
    graphs = []
    for frame in sorted(draw(st.sets(st.integers(0, 10**6), min_size=1, max_size=3))):
        nodes = sorted(draw(st.sets(st.integers(0, 5), min_size=2)))
        edges = [pair for pair in combinations(nodes, 2) if draw(st.booleans())]
        positions = {nodes[0]: draw(st.tuples(*[st.floats(-1e6, 1e6)] * 3))}
        graphs.append(
            SceneGraph(frame, frozenset(nodes), frozenset(edges), positions, frozenset(edges[1::2]))
        )
    return graphs


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@seeded
@given(st.dictionaries(texts.filter(bool), st.lists(segments(), max_size=2), max_size=2))
def test_segments_survive_a_file(folder, written):
    write_segments(folder / "a.csv", written)
    assert read_segments(folder / "a.csv") == written


@seeded
@given(graph_sequences(), texts)
def test_graphs_survive_xml_and_a_chain(folder, graphs, name):
    graph_files.write_graphs(folder / "a.xml", graphs, {1: name})
    assert graphml.read_file(folder / "a.xml") == graphml.GraphFile(graphs, {1: name.strip()})
    rows = [["frame", *(graph.frame for graph in graphs)]]
    for pair in combinations(range(6), 2):
        rows.append([*pair, *(int(pair in g.edges) if g.nodes >= set(pair) else 9 for g in graphs)])
    read = secdat.read_file(put(folder / "a.dat", "\n".join("\t".join(map(str, row)) for row in rows))).graphs
    assert read == [SceneGraph(graph.frame, graph.nodes, graph.edges) for graph in graphs]


SAMPLES = [
    (read_segments, "a.csv", CLEAN),
    (read_segments, "a.csv", 'recording,label,score,key_frames,class_scores\na,b,0.5,[1],"{""b"": 1}"\n'),
    (read_boxes, "a.csv", BOXES),
    (graphml.read_file, "a.xml", XML),
    (secdat.read_file, "a.dat", "frame 1 2 3\n" + CHAIN),
    (read_intrinsics, "a.txt", "525 0 319.5\n0 526 239.5\n0 0 1"),
    (read_matrix, "a.dat", "1 2 3\n4 5 6\n"),
    (read_matrix, "a.pgm", "P2\n2 1\n2047\n1500 0\n"),
    *((read_cloud, name, content) for name, content in CLOUDS),
]
PIECES = [
    b"",
    b"\0",
    b"\xff",
    b"\n",
    b'"',
    b",",
    b" ",
    b"-",
    b".",
    b"<",
    b"nan",
    b"1e999",
    b"9" * 30,
    "²٣".encode(),
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("read", "name", "content"), SAMPLES, ids=range(len(SAMPLES)))
def test_damage_gives_a_result_or_a_message_with_the_file(folder, read, name, content):
    rng = random.Random(0)
    messages = []
    for _ in range(150 * ROUNDS):
        damaged = bytearray(content.encode() if isinstance(content, str) else content)
        for _ in range(rng.randint(1, 3)):
            start = rng.randrange(len(damaged) + 1)
            damaged[start : start + rng.choice([0, 1, 2, 8])] = rng.choice(PIECES)
        try:
            read(put(folder / name, damaged))
        except BenchError as error:
            messages.append(str(error))
    assert messages
    assert all(name in message for message in messages)
