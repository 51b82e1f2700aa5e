"""A tracker's ids and contacts on the real RGB-D recordings, against model-labelled points and intervals.

uv run python -m tests.benchmarks.real_contacts [--source rgbd] [RECORDING ...]

A thing's id is the commonest one under its points. It keeps that id if all its points have it, and no
point of another thing does. A hand agrees in a frame if it touches just the named things that the labels
give. Nodes that are none of the named things are not scored.
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np

import bench
from bench.core.paths import data_root
from bench.datasets.own import open_recording
from bench.io.files import read_toml
from bench.vision.contacts.settings import Contact
from bench.vision.tracking.settings import Tracking
from bench.vision.tracking.tracker import track

LABELS = read_toml(Path(__file__).with_suffix(".toml"))
WIDTH, HEIGHT = 640, 480


def from_rgbd(recording):
    colour, depth = recording.colour(), recording.depth()
    for tracked in track(colour, depth, recording.intrinsics, recording.fps, Tracking(), Contact()):
        yield tracked.labels, tracked.graph


def from_video(recording):
    method = bench.make_method("sec", {"source": "video"})
    tracked = method.tracked(recording, bench.features_of(method, recording))
    return zip(tracked.masks(), bench.make_method("sec").graphs(tracked), strict=True)


SOURCES = {"rgbd": from_rgbd, "video": from_video}
"""Each gives, for every frame of a recording, its map of ids at any size and its SceneGraph."""


def labelled_touching(labels, first, second, n_frames):
    """For each frame, whether the labels have the two things touch."""
    touching = np.zeros(n_frames, bool)
    for contact in labels["contacts"]:
        if set(contact["between"]) == {first, second}:
            for start, stop in contact["frames"]:
                touching[start:stop] = True
    return touching


@dataclass
class Result:
    """One recording's labels, the ids under each thing's points (0 for none), and each frame's edges."""

    labels: dict
    ids: dict
    edges: list

    @classmethod
    def of(cls, labels, frames):
        ids, edges = {name: [] for name in labels["points"]}, []
        for number, (id_map, graph) in enumerate(frames):
            rows, columns = id_map.shape
            for name, points in labels["points"].items():
                places = [(x, y) for frame, x, y in points if frame == number]
                ids[name] += [int(id_map[y * rows // HEIGHT, x * columns // WIDTH]) for x, y in places]
            edges.append(graph.edges)
        return cls(labels, ids, edges)

    def id_of(self, name):
        counts = Counter(node for node in self.ids[name] if node)
        return max(counts, key=counts.get, default=0)

    def keeps_id(self, name):
        own = self.id_of(name)
        others = {node for other, nodes in self.ids.items() if other != name for node in nodes}
        return bool(own) and set(self.ids[name]) == {own} and own not in others

    def pair_agrees(self, first, second):
        """For each frame, whether the tracker and the labels say the same of these two things."""
        edge = tuple(sorted((self.id_of(first), self.id_of(second))))
        tracked = np.array([edge in edges for edges in self.edges])
        return tracked == labelled_touching(self.labels, first, second, len(self.edges))

    def hands_agree(self):
        """As `pair_agrees` for each hand with all other things at once, of shape (hands, frames)."""
        return np.array(
            [
                np.all([self.pair_agrees(hand, other) for other in self.ids if other != hand], axis=0)
                for hand in self.labels["hands"]
            ]
        )


def share(flags):
    return f"{np.sum(flags)} of {np.size(flags)} ({np.mean(flags):.0%})"


def report(name, result):
    print(name)
    for thing, ids in result.ids.items():
        print(f"  {thing:11}{'keeps its id' if result.keeps_id(thing) else 'NO ID OF ITS OWN':18}{ids}")
    hands = result.labels["hands"]
    for hand, agrees in zip(hands, result.hands_agree(), strict=True):
        print(f"  {hand}: frames that agree, {share(agrees)}")
    for first, second in combinations([thing for thing in result.ids if thing not in hands], 2):
        print(f"  {first} and {second}: frames that agree, {share(result.pair_agrees(first, second))}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--source", choices=SOURCES, default="rgbd")
    parser.add_argument("recordings", nargs="*", help="Parts of their names. All by default.")
    arguments = parser.parse_args()
    names = [name for name in LABELS if any(part in name for part in arguments.recordings or [""])]
    if not names:
        parser.error(f"choose recordings from {', '.join(LABELS)}")
    results = []
    for name in names:
        frames = SOURCES[arguments.source](open_recording(data_root() / name))
        results.append(Result.of(LABELS[name], frames))
        report(name, results[-1])
    agreements = [result.hands_agree() for result in results]
    print("Pooled, on real data")
    print("  things that keep an id:", share([r.keeps_id(thing) for r in results for thing in r.ids]))
    print("  frames that agree, each hand counted:", share(np.concatenate([a.ravel() for a in agreements])))
    print("  frames in which all hands agree:", share(np.concatenate([a.all(axis=0) for a in agreements])))


if __name__ == "__main__":
    main()
