"""Long sequences with real tracker noise, made by playing real ManiAc demos one after another."""

from itertools import count

import numpy as np

from bench.core.scene import SceneGraph
from bench.core.segment import Segment

HAND = 1


def join(dataset, ids, one_hand=False):
    """The graphs and the truth of the demos `ids` in a row, with all their objects on the table throughout.

    Segments named Hand or Arm that enter during a demo all get the id `HAND`. One that is there from the
    demo's start steadies the food: it keeps an id of its own unless `one_hand`. Before its turn a demo's
    objects lie as in its first graph, and afterwards as in its last.
    """
    fresh = count(HAND + 1)
    demos = []
    for recording_id in ids:
        graphs = list(dataset.recordings[recording_id].graphs())
        limbs = {n for n, name in dataset.object_names[recording_id].items() if name in ("Hand", "Arm")}
        number = {node: next(fresh) for node in sorted({n for graph in graphs for n in graph.nodes})}
        number |= {node: HAND for node in limbs if one_hand or node not in graphs[0].nodes}
        at_rest = {node: new for node, new in number.items() if node not in limbs}
        playing = [_renumbered(graph, number) for graph in graphs]
        demos.append((_renumbered(graphs[0], at_rest), playing, _renumbered(graphs[-1], at_rest)))

    joined, truth, frame = [], [], 30
    joined.append(_together(0, [before for before, _, _ in demos]))
    for turn, (recording_id, (_, playing, after)) in enumerate(zip(ids, demos, strict=True)):
        others = [demo[2] for demo in demos[:turn]] + [demo[0] for demo in demos[turn + 1 :]]
        joined += [_together(frame + g.frame - playing[0].frame, [g, *others]) for g in playing]
        stop = joined[-1].frame + 1
        joined.append(_together(stop, [after, *others]))
        truth.append(Segment(frame, stop, dataset.truth[recording_id][0].label))
        frame = stop + 30
    joined.append(_together(frame, [after for _, _, after in demos]))
    return joined, truth


def chains_of(ids, seed, rounds=3):
    """Seeded groups of 4 to 8 that use each of `ids` `rounds` times."""
    rng = np.random.default_rng(seed)
    for _ in range(rounds):
        left = rng.permutation(ids).tolist()
        while left:
            size = len(left) if len(left) <= 8 else int(rng.integers(4, min(8, len(left) - 4) + 1))
            yield left[:size]
            left = left[size:]


def recovered(truth, predicted, merged):
    """How many demos hold the middle of an action of their class, and how many named actions are spare."""
    spare = [action for action in predicted if action.label != "Unknown"]
    hits = 0
    for demo in truth:
        for action in spare:
            same = merged.get(action.label, action.label) == merged.get(demo.label, demo.label)
            if same and demo.start <= (action.start + action.stop) / 2 < demo.stop:
                spare.remove(action)
                hits += 1
                break
    return hits, len(spare)


def _renumbered(graph, number):
    edges = {tuple(sorted((number[a], number[b]))) for a, b in graph.edges if {a, b} <= number.keys()}
    return SceneGraph(
        graph.frame,
        frozenset(number[node] for node in graph.nodes if node in number),
        frozenset(edge for edge in edges if edge[0] != edge[1]),
    )


def _together(frame, graphs):
    nodes = frozenset().union(*(graph.nodes for graph in graphs))
    return SceneGraph(frame, nodes, frozenset().union(*(graph.edges for graph in graphs)))
