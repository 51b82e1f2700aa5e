"""The readers' CPU time, against the library that sets the floor for each, and at ten times the length.

uv run python -m tests.benchmarks.reading [VIDEO ...]
"""

import csv
import sys
import tempfile
from collections import deque
from pathlib import Path
from time import process_time
from xml.parsers import expat

import cv2
import numpy as np

from bench.core.scene import SceneGraph
from bench.io import media
from bench.io.media import scan
from bench.io.tracks import graphml
from bench.io.tracks.boxes import read_boxes
from bench.io.tracks.cvat import read_cvat
from bench.io.tracks.mot import read_mot
from tests.datasets.tracker_files import cvat_box, cvat_text
from tests.io import graph_files

N_OBJECTS = 30


def seconds(job, *arguments, repeats=1):
    times = []
    for _ in range(repeats):
        start = process_time()
        job(*arguments)
        times.append(process_time() - start)
    return min(times)


def with_opencv(path):
    capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    while capture.read()[0]:
        pass


def probe_afresh(path):
    scan._scan.cache_clear()
    media.probe(path)


def write_graphs(path, n_frames):
    rng = np.random.default_rng(0)
    nodes, edges = frozenset(range(N_OBJECTS)), frozenset((n, n + 1) for n in range(0, N_OBJECTS, 3))
    positions = (dict(enumerate(rng.random((N_OBJECTS, 3)).round(4).tolist())) for _ in range(n_frames))
    graph_files.write_graphs(path, (SceneGraph(f, nodes, edges, p) for f, p in enumerate(positions)))


def write_boxes(path, n_frames):
    frame, track = np.divmod(np.arange(n_frames * N_OBJECTS), N_OBJECTS)
    low = np.random.default_rng(0).random((len(frame), 3))
    rows, header = np.column_stack([frame, track, low, low + 0.1]), "frame,track,x0,y0,z0,x1,y1,z1"
    np.savetxt(path, rows, ["%d"] * 2 + ["%.4f"] * 6, ",", header=header, comments="")


def write_mot(path, n_frames):
    frame, track = np.divmod(np.arange(n_frames * N_OBJECTS), N_OBJECTS)
    boxes = 500 * np.random.default_rng(0).random((len(frame), 4))
    np.savetxt(path, np.column_stack([frame + 1, track, boxes]), "%d,%d" + ",%.2f" * 4 + ",1,-1,-1,-1")


def write_cvat(path, n_frames):
    shapes = "".join(cvat_box(frame, (frame / 99, 5, 300, 40)) for frame in range(n_frames))
    path.write_text(cvat_text("".join(f'<track id="{n}">{shapes}</track>' for n in range(N_OBJECTS))))


def bare_xml(path):
    parser = expat.ParserCreate()
    parser.StartElementHandler = lambda tag, attributes: None
    parser.Parse(path.read_bytes(), True)


def bare_csv(path):
    with path.open(newline="") as file:
        deque(csv.reader(file), 0)


def main():
    cv2.setNumThreads(1)
    for path in map(Path, sys.argv[1:]):
        probing = seconds(probe_afresh, path, repeats=5)
        ours = seconds(lambda clip: deque(media.read_frames(clip), 0), path, repeats=5)
        theirs = seconds(with_opencv, path, repeats=5)
        print(
            f"{path.name}: decoding {ours / theirs:.2f} x OpenCV's, probing {probing / ours:.2f} x decoding"
        )
    formats = (
        ("a.xml", write_graphs, graphml.read_file, bare_xml),
        ("a.csv", write_boxes, read_boxes, bare_csv),
        ("gt.txt", write_mot, read_mot, bare_csv),
        ("annotations.xml", write_cvat, read_cvat, bare_xml),
    )
    with tempfile.TemporaryDirectory() as folder:
        for name, write, read, bare in formats:
            for n_frames in (1_080, 10_800):
                write(path := Path(folder, name), n_frames)
                ours, floor = seconds(read, path, repeats=2), seconds(bare, path, repeats=2)
                print(
                    f"{name}, {n_frames} frames of {N_OBJECTS} objects: {ours:.2f} s, "
                    f"{ours / floor:.1f} x the bare parser"
                )


if __name__ == "__main__":
    main()
