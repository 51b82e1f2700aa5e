"""Graphs, chains, boxes, clouds and cameras."""

import struct
from dataclasses import replace

import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.core.scene import Intrinsics, SceneGraph
from bench.io import limits
from bench.io.media.intrinsics import read_intrinsics
from bench.io.tracks import graphml, secdat
from bench.io.tracks.box_rows import BoxReading
from bench.io.tracks.boxes import read_boxes
from bench.io.tracks.clouds import read_cloud
from tests.io.samples import put

XML = """<?xml version='1.0' encoding='UTF-8'?>
<GraphML><ReplaceObject><Object id="2" obj="Cup"/></ReplaceObject>
<KeyFrame ID="70"><Node id="2" pos_X="nan" pos_Y="0" pos_Z="0"/>
<Edge source="2" target="5" relation="Touching"/></KeyFrame>
<KeyFrame ID="40"><Node id="2" pos_X="1" pos_Y="2" pos_Z="3"/><Node id="5"/><Node id="6"/>
<Edge source="5" target="2" relation="Touching"/><Edge source="5" target="6" relation="NoConnection"/>
</KeyFrame></GraphML>"""
GRAPHS = [
    SceneGraph(40, frozenset({2, 5, 6}), frozenset({(2, 5)}), {2: (1, 2, 3)}),
    SceneGraph(70, frozenset({2}), frozenset()),
]
CHAIN = "5\t2\t1\t9\t0\t\n2\t6\t0\t0\t0\t\n5\t6\t0\t9\t1\t\n"
BOXES = "frame,track,name,x0,y0,x1,y1\n1,7,cup,10,20,30.5,40\n0,7,cup,11,20,31,40\n0,0,hand,1,2,3,4\n"
PCD = (
    "# .PCD v0.7\nFIELDS x y z _ label\nSIZE 4 4 4 1 4\nTYPE F F F U U\nCOUNT 1 1 1 2 1\nPOINTS 2\nDATA {}\n"
)
PLY = "ply\nformat {} 1.0\nelement vertex 2\n" + "".join(f"property double {axis}\n" for axis in "xyz")
PLY += "property uchar label\nelement face 0\nproperty list uchar int vertex_indices\nend_header\n"
CLOUDS = [
    ("a.txt", "0.5 0 1 3\nnan nan nan 0\n"),
    ("a.pcd", PCD.format("ascii") + "0.5 0 1 0 0 3\nnan nan nan 0 0 0\n"),
    ("a.pcd", PCD.format("binary").encode() + struct.pack("<fffxxIfffxxI", 0.5, 0, 1, 3, np.nan, 0, 0, 0)),
    ("a.ply", PLY.format("ascii") + "0.5 0 1 3\nnan 0 0 0\n"),
    (
        "a.ply",
        PLY.format("binary_big_endian").encode() + struct.pack(">dddBdddB", 0.5, 0, 1, 3, np.nan, 0, 0, 0),
    ),
]


def test_graphs_and_names(tmp_path):
    assert graphml.read_file(put(tmp_path / "a.xml", XML)) == graphml.GraphFile(GRAPHS, {2: "Cup"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (XML[:-30], "is cut short"),
        ("<graphml><graph/></graphml>", "no <KeyFrame>"),
        (XML.replace('"70"', '"40"'), "line 7: key frame 40 comes twice"),
        (XML.replace('"70"', '"99999999999"'), "line 3: .* limit"),
        (XML.replace('Node id="5"', "Node"), "line 5: <Node> has no attribute 'id'"),
        (XML.replace("NoConnection", "Near"), "line 6: 'Near' is no relation"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>', "entity"),
        ("<a>" * 100, "nested past the limit"),
        ('<a b="' + "c" * 2**22, "tag is past the limit"),
        ('<KeyFrame ID="0">' + "".join(f'<Node id="{n}"/>' for n in range(1001)), "limit of 1,000 nodes"),
    ],
    ids=range(11),
)
def test_faulty_xml_is_named(tmp_path, content, message):
    with pytest.raises(BenchError, match=rf"a\.xml.*{message}"):
        graphml.read_file(put(tmp_path / "a.xml", content))


def test_xml_past_the_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_XML_BYTES", 100)
    with pytest.raises(BenchError, match="past the limit"):
        graphml.read_file(put(tmp_path / "a.xml", XML))


def test_a_chain_with_and_without_frames(tmp_path):
    graphs = secdat.read_file(put(tmp_path / "a.dat", CHAIN)).graphs
    assert [(g.frame, g.nodes, g.edges) for g in graphs] == [
        (0, {2, 5, 6}, {(2, 5)}),
        (1, {2, 6}, set()),
        (2, {2, 5, 6}, {(5, 6)}),
    ]
    typed = "\ufeffframe 0 10 20\r\n\r\n5 2 T A N\r\n2,6,N,N,N\r\n5 6 n a t"
    assert secdat.read_file(put(tmp_path / "b.dat", typed)).graphs == [
        replace(g, frame=10 * g.frame) for g in graphs
    ]


@pytest.mark.parametrize("row", ["7 8 0 0", "7 8 0 2 0", "7 7 0 0 0", "2 5 0 0 0", "a b 0 0 0"])
def test_a_faulty_chain_row_is_named(tmp_path, row):
    with pytest.raises(BenchError, match=r"a\.dat, line 4"):
        secdat.read_file(put(tmp_path / "a.dat", CHAIN + row))


def test_real_chains_agree_with_their_graphs(real_data):
    differing = []
    for path in real_data("maniac").rglob("SEC.dat"):
        chain, graphs = secdat.read_file(path).graphs, graphml.read_file(path.with_name("GraphML.xml")).graphs
        if [graph.edges for graph in chain] != [graph.edges for graph in graphs]:
            differing.append(path.parent.name)
    assert differing == ["Cutting_07"]


@pytest.mark.parametrize(
    "content",
    [
        BOXES,
        BOXES.replace(",", ";").replace(".", ","),
        BOXES.replace("track,name,x0,y0,x1,y1", "ID,Label,xmin,ymin,xmax,ymax"),
        BOXES.replace("x0,y0,x1,y1", "x1,y1,x2,y2"),
        BOXES + "2,7,cup,,,,\n0,0,hand,1,2,3,4\n",
    ],
    ids=range(5),
)
def test_boxes_however_they_were_saved(tmp_path, content):
    boxes = read_boxes(put(tmp_path / "boxes.csv", content))
    assert (boxes.frame.tolist(), boxes.track.tolist()) == ([0, 0, 1], [0, 7, 7])
    assert np.hstack([boxes.low, boxes.high]).tolist() == [[1, 2, 3, 4], [11, 20, 31, 40], [10, 20, 30.5, 40]]
    assert boxes.names == {0: "hand", 7: "cup"}


def test_3d_boxes_need_their_unit_unless_it_is_metres(tmp_path):
    path = put(tmp_path / "boxes.csv", "frame,track,x0,x1,y0,y1,z0,z1\n1,hand,0,100,10,110,900,1000\n")
    with pytest.raises(BenchError, match="box_unit_m"):
        read_boxes(path)
    boxes = read_boxes(path, BoxReading(first_frame=1, unit_m=0.001))
    assert np.allclose([boxes.low[0], boxes.high[0]], [[0, 0.01, 0.9], [0.1, 0.11, 1]])
    assert (boxes.frame.tolist(), boxes.names) == ([0], {1: "hand"})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (BOXES.replace("x0,y0,x1,y1", "x,y,a,b"), "two opposite corners"),
        (BOXES + "2,7,cup,50,50,10,10", "line 5: the second corner"),
        (BOXES + "1,7,cup,1,1,2,2", "line 5: the track has another box"),
        (BOXES + "2,7,cup,1,,2,2", "line 5: a coordinate is missing"),
        (BOXES + '2,7,cup,1,1,"1,200",2', "line 5: x1 is '1,200'"),
        (BOXES + "2,,cup,1,1,2,2", "line 5: the track is blank"),
        ("frame,track,x0,y0,x1,y1\n0,Cup,1,1,2,2\n1,cup,1,1,2,2", "nearly the same"),
        ("frame,track,x0,y0,x1,y1\n0,1,0.1,0.1,0.2,0.2", "not pixels"),
        (BOXES + "".join(f"5,{n},,1,1,2,2\n" for n in range(1001)), "limit of 1,000 objects"),
    ],
    ids=range(9),
)
def test_faulty_boxes_are_named(tmp_path, content, message):
    with pytest.raises(BenchError, match=message):
        read_boxes(put(tmp_path / "boxes.csv", content))


@pytest.mark.parametrize(("name", "content"), CLOUDS, ids=range(len(CLOUDS)))
def test_clouds_in_each_form(tmp_path, name, content):
    cloud = read_cloud(put(tmp_path / name, content))
    assert (cloud.points_m.tolist(), cloud.labels.tolist()) == ([[0.5, 0, 1]], [3])
    with pytest.raises(BenchError, match=name):
        read_cloud(put(tmp_path / name, content[:-5]))


def test_clouds_need_their_unit_unless_it_is_metres(tmp_path):
    np.save(path := tmp_path / "a.npy", [[500, 0, 1000, 3]])
    with pytest.raises(BenchError, match="cloud_unit_m"):
        read_cloud(path)
    assert read_cloud(path, 0.001).points_m.tolist() == [[0.5, 0, 1]]


def test_a_pickled_array_is_not_loaded(tmp_path):
    np.save(path := tmp_path / "a.npy", np.array([{}]), allow_pickle=True)
    with pytest.raises(BenchError, match="array of numbers"):
        read_cloud(path)


@pytest.mark.parametrize(
    "text",
    [
        "525 0 319.5\n0 526 239.5\n0 0 1",
        "[[5.25e2, 0., 319.5, 0], [0, 526, 239.5, 0], [0, 0, 1, 0], [0, 0, 0, 1]]",
        "# Kinect 1\nfx fy cx cy\n525 526 319.5 239.5",
        "width: 640\ncx: 319.5\ncy: 239.5\nfx = 525\nfy = 526",
    ],
)
def test_intrinsics_in_each_form(tmp_path, text):
    assert read_intrinsics(put(tmp_path / "a.txt", text)) == Intrinsics(525, 526, 319.5, 239.5)


@pytest.mark.parametrize(
    "text", ["", "525 0 0\n0 526 0\n319 239 1", "525 526 319,5 239,5", "fx cx fy cy\n5 3 5 2"]
)
def test_doubtful_intrinsics_are_refused(tmp_path, text):
    with pytest.raises(BenchError, match="is no camera"):
        read_intrinsics(put(tmp_path / "a.txt", text))
