import numpy as np
import pytest

from bench.core.scene import BoxTracks
from bench.vision.contacts.boxes import BoxContact, graphs_from_boxes, separation

RAW = {"smooth_s": 0, "carry": 0}


def two_boxes(gaps, dimensions=2, unit=1.0, drift=0.0, missing=()):
    """Unit boxes 1 and 2, `gaps` apart along x, both drifting along y."""
    frames = np.arange(len(gaps))
    low = np.zeros((len(gaps), 2, dimensions))
    low[:, 1, 0] = 1 + np.asarray(gaps)
    low[:, :, 1] = drift * frames[:, None]
    keep = np.ones((len(gaps), 2), bool)
    keep[list(missing), 1] = False
    frame, track = np.meshgrid(frames, [1, 2], indexing="ij")
    return BoxTracks(frame[keep], track[keep], unit * low[keep], unit * (low[keep] + 1))


def row(boxes, **settings):
    n_frames = boxes.frame.max() + 1
    graphs = list(graphs_from_boxes(boxes, n_frames, 10, BoxContact(**settings)))
    latest = [[g for g in graphs if g.frame <= frame][-1] for frame in range(n_frames)]
    return "".join(
        "A" if 2 not in g.nodes else "O" if g.overlapping else "T" if g.edges else "N" for g in latest
    )


def test_separation_is_distance_or_minus_overlap():
    unit = np.array([[[0.0, 0], [1, 1]]])
    assert separation(unit, unit + np.array([4, 5])) == 5
    assert separation(unit, unit + np.array([0.75, 0.5])) == -0.25


@pytest.mark.parametrize(("dimensions", "unit"), [(2, 100.0), (3, 0.125)])
def test_margin_hysteresis_and_overlap_in_any_unit(dimensions, unit):
    boxes = two_boxes([1, 0.05, 0, 0.05, -0.5, 0.5, -1, 0.05, 1], dimensions, unit)
    assert row(boxes, hysteresis=0, **RAW) == "NNTNTNONN"
    assert row(boxes, hysteresis=0.1, **RAW) == "NNTTTNONN"
    assert row(boxes, margin=0.1, **RAW) == "NTTTTNOTN"


def test_a_tool_carried_at_a_distance_stays_in_the_hand():
    gaps = [2, 0, 0.8, 0.8, 0.8, 0, 2]
    assert row(two_boxes(gaps, drift=0.3), smooth_s=0) == "NTTTTTN"
    assert row(two_boxes(gaps), smooth_s=0) == "NTNNNTN"


def test_outliers_are_filtered_and_short_losses_filled():
    assert row(two_boxes([0, 0, 9, 0, 0]), carry=0) == "TTTTT"
    boxes = two_boxes([0] * 7, missing=(2, 3, 4))
    assert row(boxes, hold_s=0.3) == "TTTTTTT"
    assert row(boxes, hold_s=0.2) == "TTAAATT"


def test_no_boxes_give_empty_graphs():
    empty = BoxTracks(np.empty(0, int), np.empty(0, int), np.empty((0, 2)), np.empty((0, 2)))
    assert {graph.nodes for graph in graphs_from_boxes(empty, 5, 10)} == {frozenset()}
