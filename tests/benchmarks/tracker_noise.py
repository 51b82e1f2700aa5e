"""How often a tracker errs: the real ManiAc demos beside the simulated ones, counted by the same rules.

    uv run python -m tests.benchmarks.tracker_noise

The real column is where the defaults of `bench.datasets.tabletop.simulation.options.Options` come from.
It needs ManiAc under BENCH_DATA, and reads demos 01-10 alone.
"""

import itertools
from collections import defaultdict

import numpy as np

from bench.core.paths import data_root
from bench.datasets.registry import open_dataset
from bench.io.tracks.graphml import read_file

BRIEF = 0.1
"""A fault is brief if it lasts less than this share of its demo."""


def runs(flags):
    """The (start, stop) of each stretch of True."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def gaps(flags):
    """The stretches of False between two of True."""
    return runs(flags).ravel()[1:-1].reshape(-1, 2)


def timelines(graphs):
    """When each node is there, and when each pair touches."""
    first, length = graphs[0].frame, graphs[-1].frame - graphs[0].frame + 1
    there, touch = (defaultdict(lambda: np.zeros(length, dtype=bool)) for _ in range(2))
    for graph, stop in zip(graphs, [*(graph.frame - first for graph in graphs[1:]), length], strict=True):
        for node in graph.nodes:
            there[node][graph.frame - first : stop] = True
        for pair in graph.edges:
            touch[frozenset(pair)][graph.frame - first : stop] = True
    return there, touch, length


def kind_of(name):
    word = name.split("_")[0]
    return {"Arm": "Hand", "Body": None, "null": None, "Background": None}.get(word, word)


def find_fragments(there, touch, kinds):
    """A fragment is unnamed, or named as an older-lasting node, and touches that node for half its life."""
    parents = {}
    by_life = sorted(there, key=lambda node: (-there[node].sum(), node))
    for rank, node in enumerate(by_life):
        for other in by_life[:rank]:
            alike = kinds[other] is not None and kinds[node] in (None, kinds[other])
            if alike and touch[frozenset((node, other))].sum() >= there[node].sum() / 2:
                parents[node] = parents.get(other, other)
                break
    return parents


def count_faults(graphs, names, tally):
    """Append one demo's counts to the lists in `tally`."""
    there, touch, length = timelines(graphs)
    kinds = {node: kind_of(names.get(node, "null")) for node in there}
    parents = find_fragments(there, touch, kinds)
    things = [node for node in there if kinds[node] and node not in parents]

    def brief(stretches):
        shares = [(stop - start) / length for start, stop in stretches if stop - start < BRIEF * length]
        tally["lengths"] += shares
        return len(shares)

    for node in things:
        group = "hand" if kinds[node] == "Hand" else "object"
        pieces = [piece for piece, parent in parents.items() if parent == node]
        lasting = [piece for piece in pieces if there[piece].sum() >= there[node].sum() / 2]
        tally[f"{group}_lasting_splits"].append(bool(lasting))
        tally[f"{group}_splits"].append(sum(brief(runs(there[p])) for p in pieces if p not in lasting))
        tally[f"{group}_losses"].append(brief(gaps(there[node])))
        end = runs(there[node])[-1, 1]
        heirs = [
            runs(there[other])[0, 0] for other in things if kinds[other] == kinds[node] and other != node
        ]
        tally[f"{group}_renumbering"].append(
            end < length and any(abs(t - end) < BRIEF * length for t in heirs if t)
        )
        for piece in pieces if group == "hand" else ():
            held = [other for other in things if kinds[other] != "Hand"]
            tally["finger_share"].append(any(touch[frozenset((piece, other))].any() for other in held))
    brushes = 0
    for a, b in itertools.combinations(things, 2):
        contact = touch[frozenset((a, b))]
        if contact.sum() >= BRIEF * length:
            tally["flicker"].append(
                brief([g for g in gaps(contact) if (there[a] & there[b])[slice(*g)].all()])
            )
        else:
            brushes += brief(runs(contact))
    tally["brushes"].append(brushes)
    tally["ghosts"].append(sum(kinds[node] is None and node not in parents for node in there))
    tally["key_frames"].append(len(list(itertools.groupby((graph.nodes, graph.edges) for graph in graphs))))
    tally["nodes"].append(len(there))


def summarise(demos):
    tally = defaultdict(list)
    for graphs, names in demos:
        count_faults(graphs, names, tally)
    logs = np.log(tally.pop("lengths"))
    counts = [np.array(tally[key]) for key in ("flicker", "hand_splits", "object_splits", "object_losses")]
    shapes = [c.mean() ** 2 / (c.var() - c.mean()) for c in counts if c.var() > c.mean()]
    return {key: np.mean(values) for key, values in sorted(tally.items())} | {
        "fault_length": np.exp(logs.mean()),
        "fault_length_log_sd": logs.std(),
        "proneness_shape": np.median(shapes) if shapes else np.nan,
    }


def real_demos():
    for path in sorted((data_root() / "maniac").rglob("GraphML.xml")):
        if int(path.parent.name.rpartition("_")[2]) <= 10:
            file = read_file(path)
            yield file.graphs, file.names


def simulated_demos(**options):
    dataset = open_dataset("tabletop", {"repeats": "5", "chains": "0", **options})
    for name, recording in dataset.recordings.items():
        yield list(recording.graphs()), dataset.object_names[name]


def main():
    columns = [summarise(real_demos()), summarise(simulated_demos()), summarise(simulated_demos(noise="0"))]
    print(f"{'':24}{'real':>10}{'simulated':>10}{'noise=0':>10}")
    for key in columns[0]:
        print(f"{key:24}" + "".join(f"{column.get(key, 0):10.3f}" for column in columns))


if __name__ == "__main__":
    main()
