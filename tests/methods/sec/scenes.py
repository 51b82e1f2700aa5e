"""Small scenes, written as the times at which things touch."""

from collections import defaultdict

from bench.core.scene import SceneGraph
from bench.core.segment import Segment
from bench.methods.method import Example, Features, Training
from bench.methods.sec.tracks import encode

HAND, TOOL, THING, OTHER, HELPER = 1, 2, 3, 4, 9
LENGTH = 400
GRASP = (100, 300)
VISIT = {HAND: [(70, 330)]}

ACTIONS = {
    "Pushing": ({}, {}),
    "Put_on_Top": ({(TOOL, THING): [(240, LENGTH)]}, {}),
    "Take_Down": ({(TOOL, THING): [(0, 160)]}, {}),
    "Hiding": ({(TOOL, THING): [(230, 240)]}, {THING: [(0, 240)]}),
    "Uncover": ({(TOOL, THING): [(150, 165)]}, {THING: [(150, LENGTH)]}),
    "Stirring": ({(TOOL, THING): [(140, 260)]}, {}),
    "Cutting": ({(TOOL, THING): [(140, 260)], (THING, HELPER): [(0, 320)]}, {HELPER: [(0, 345)]}),
}


def graphs_of(n_frames, contacts, present=None):
    """Key-frame graphs. A node is there throughout, unless `present` says when."""
    spans = {node: [(0, n_frames)] for pair in contacts for node in pair} | (present or {})
    spans |= {tuple(sorted(pair)): [] for pair in contacts}
    changes = defaultdict(list, {0: []})
    for key, runs in [*spans.items(), *((tuple(sorted(pair)), runs) for pair, runs in contacts.items())]:
        for start, stop in runs:
            changes[start].append((key, 1))
            changes[stop].append((key, -1))
    live, graphs = set(), []
    for frame in sorted(frame for frame in changes if frame < n_frames):
        for key, step in sorted(changes[frame], key=lambda change: change[1]):
            (live.add if step > 0 else live.discard)(key)
        nodes = frozenset(key for key in live if isinstance(key, int))
        edges = frozenset(key for key in live if isinstance(key, tuple) and set(key) <= nodes)
        graphs.append(SceneGraph(frame, nodes, edges))
    return graphs


def features_of(contacts, present=None, n_frames=LENGTH):
    return Features(encode(graphs_of(n_frames, contacts, present), n_frames), n_frames)


def action(label, contacts=None, present=None):
    """The features of a clean action, with `contacts` and `present` added or replaced."""
    own_contacts, own_present = ACTIONS[label]
    return features_of(
        {(HAND, TOOL): [GRASP], **own_contacts, **(contacts or {})},
        {**VISIT, **own_present, **(present or {})},
    )


def trained(method):
    examples = [Example(action(label), (Segment(0, LENGTH, label),), label) for label in ACTIONS]
    method.fit(Training(examples))
    return method


def node_of(tracks, tracker_id):
    return next(node for node, members in tracks.members.items() if tracker_id in members)
