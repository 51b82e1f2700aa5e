import pytest

from bench.datasets.registry import open_dataset
from bench.datasets.tabletop.simulation.options import TrackerFaults
from tests.benchmarks import tracker_noise

RATES = sorted(vars(TrackerFaults()).keys() - {"noise", "finger_share", "jitter_m", "new_ids"})
CHAIN = "Chain_s1_01"


def tracked(**options):
    dataset = open_dataset("tabletop", {key: str(value) for key, value in options.items()})
    return list(dataset.recordings[CHAIN].graphs()), dataset.object_names[CHAIN]


def test_without_noise_the_nodes_are_the_true_objects():
    graphs, names = tracked(noise=0)
    boxes = open_dataset("tabletop").recordings[CHAIN].boxes()
    assert names == boxes.names
    assert all(graph.nodes == set(boxes.track[boxes.frame == graph.frame]) for graph in graphs)
    assert graphs == tracked(**dict.fromkeys(RATES, 0), jitter_m=0)[0]


@pytest.mark.parametrize("fault", RATES)
def test_each_fault_works_alone(fault):
    graphs, _ = tracked(**dict.fromkeys(RATES, 0) | {fault: 1, "noise": 10, "jitter_m": 0})
    assert graphs != tracked(noise=0)[0]


def test_heavy_noise_leaves_graphs_whole_and_every_node_named():
    graphs, names = tracked(noise=10, new_ids=1)
    for graph in graphs:
        assert graph.nodes == graph.positions.keys() <= names.keys()
        assert all(a < b and {a, b} <= graph.nodes for a, b in graph.edges)
    assert {"Hand_right", "Arm_right", "Background"} <= set(names.values())


def test_new_ids_renumber_that_share_of_objects_and_change_nothing_else():
    (before, old), (after, new) = tracked(), tracked(new_ids=0.5)
    objects = [name for name in tracked(noise=0)[1].values() if not name.startswith("Hand")]
    assert len(new) - len(old) == pytest.approx(len(objects) / 2, abs=1)
    assert before[0].nodes == after[0].nodes
    for a, b in zip(before, after, strict=True):
        assert sorted(old[node] for node in a.nodes) == sorted(new[node] for node in b.nodes)
        assert len(a.edges) == len(b.edges)


def test_the_default_rates_are_those_of_the_real_demos(real_data):
    real_data("maniac")
    counted = tracker_noise.summarise(tracker_noise.real_demos())
    for fault in [*RATES, "finger_share"]:
        assert getattr(TrackerFaults(), fault) == pytest.approx(counted[fault], rel=0.05)
