"""CPU time of SEC's parts, on simulated graphs and, if it is there, on the real ManiAc demos.

uv run python -m tests.benchmarks.sec_speed
"""

from dataclasses import replace
from time import process_time

import numpy as np

from bench.core.paths import data_root
from bench.core.scene import SceneGraph
from bench.methods.method import Features
from bench.methods.sec.online import OnlineRecogniser
from bench.methods.sec.similarity import match
from bench.methods.sec.tracks import encode
from tests.benchmarks.sec_accuracy import fitted, loaded, scores
from tests.methods.sec.scenes import HAND, graphs_of


def timed(work):
    match.cache_clear()
    start = process_time()
    result = work()
    return process_time() - start, result


def busy_table(n_frames, new_hand_ids=False, objects=30):
    """A graph for every frame: a hand stacks, unstacks and pushes, and contacts flicker."""
    rng = np.random.default_rng(0)
    present, contacts, on = {}, {}, {}
    for visit, start in enumerate(range(30, n_frames - 200, 200)):
        hand = 1000 + visit if new_hand_ids else HAND
        thing, base = (int(node) for node in rng.choice(np.arange(2, objects + 2), 2, replace=False))
        present.setdefault(hand, []).append((start, start + 160))
        cut = start + int(rng.integers(30, 120))
        contacts.setdefault((hand, thing), []).extend([(start + 15, cut), (cut + 3, start + 145)])
        if thing in on:
            base, since = on.pop(thing)
            contacts.setdefault((thing, base), []).append((since, start + 60))
        elif base not in on and thing not in {other for other, _ in on.values()}:
            on[thing] = base, start + 110
    present |= {node: [(0, n_frames)] for node in range(2, objects + 2)}
    keys = graphs_of(n_frames, contacts, present)
    stops = [graph.frame for graph in keys[1:]] + [n_frames]
    for key, stop in zip(keys, stops, strict=True):
        for frame in range(key.frame, stop):
            yield SceneGraph(frame, frozenset(list(key.nodes)), frozenset(list(key.edges)))


def main():
    rng = np.random.default_rng(0)
    random = [tuple("".join(rng.choice(list("NTA"), 60)) for _ in range(12)) for _ in range(2)]
    tied = [
        tuple("N" * (a + 1) + "T" * 20 + "N" * (39 - a) for a in rng.permutation(36)[:12]) for _ in range(2)
    ]
    for name, chains in {"random": random, "all rows tied": tied}.items():
        print(f"similarity, 12 by 60, {name}: {1000 * timed(lambda chains=chains: match(*chains))[0]:.1f} ms")

    if (data_root() / "maniac").exists():
        real = loaded("maniac")
        print(f"five folds of ManiAc dev (real): {timed(lambda: scores('sec', {}, real, 'dev'))[0]:.2f} s")

    data = loaded("tabletop", chains=0)
    method = fitted("sec", {}, data, data[0].protocols["single"], list(data[1]))
    for new_hand_ids in (False, True):
        for n_frames in (10_800, 108_000):
            graphs = list(busy_table(n_frames, new_hand_ids))
            seconds, actions = min(
                (
                    timed(lambda n=n_frames, g=graphs: method.segment(Features(encode(g, n), n)))
                    for _ in range(5)
                ),
                key=lambda result: result[0],
            )
            hands = "a new hand id at each visit" if new_hand_ids else "one hand id"
            print(f"{n_frames} frames, 30 objects, {hands}: {seconds:.3f} s at best, {len(actions)} actions")

    graphs, online = list(busy_table(108_000)), OnlineRecogniser(method, [HAND])
    seconds, _ = timed(lambda: [online.push(graph) for graph in graphs])
    print(f"on-line, 108000 frames: {seconds:.2f} s")

    clutter = {(2, node): [(20 + 9 * node, 400) if node % 2 else (0, 20 + 9 * node)] for node in range(3, 15)}
    graphs = graphs_of(400, {(HAND, 2): [(30, 300)], **clutter}, {HAND: [(10, 320)]})
    features = replace(Features({}, 400), arrays=encode(graphs, 400))
    print(f"12 secondary objects: {1000 * timed(lambda: method.segment(features))[0]:.0f} ms")


if __name__ == "__main__":
    main()
