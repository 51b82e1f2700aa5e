"""The paper's equations, and the preset that has them alone."""

import sys
from pathlib import Path

import pytest

from bench.core.errors import BenchError
from bench.core.segment import Span
from bench.core.settings import values_of
from bench.methods.loading.registry import make_method
from bench.methods.sec import chain, decomposition, hypotheses, manipulator, roles
from bench.methods.sec.parser import decompose
from bench.methods.sec.tracks import decode
from tests.methods.sec.scenes import HAND, LENGTH, OTHER, TOOL, action, features_of, node_of, trained

NO_REPAIRS = {"hands", "flicker_s", "min_grasp_s", "settle_s", "confidence", "merge", "secondary_objects"}


def test_the_preset_turns_off_every_repair():
    ours, paper = make_method("sec"), make_method("sec-paper")
    kept = {name: value for name, value in values_of(paper.parsing).items() if value}
    assert kept == {name: value for name, value in values_of(ours.parsing).items() if name in kept}
    assert kept.keys() <= NO_REPAIRS
    assert (paper.threshold, paper.variant_share) == (0.72, 1)


def test_the_preset_calls_every_equation_and_no_repair_that_could_change_its_answer():
    called = set()
    features = action("Take_Down", {(TOOL, OTHER): [(150, 165)], (HAND, 7): [(305, 310), (315, 325)]})
    sys.setprofile(lambda frame, *_: called.add(frame.f_code))
    try:
        method = trained(make_method("sec-paper"))
        method.segment(features)
        method.parse(method.scene(features, [HAND]))
    finally:
        sys.setprofile(None)
    equations = [
        *(chain.key_frames, chain.timeline, chain.event_chain, chain.blocks),
        *(manipulator.covered_columns, manipulator.probability, manipulator.manipulators),
        *(decomposition.candidates, decomposition.confidence, decomposition.merge_overlapping),
        *(roles.secondary_objects, hypotheses.possible_streams, hypotheses.best_hypothesis),
    ]
    assert [function.__name__ for function in equations if function.__code__ not in called] == []
    repairs = {c.co_qualname.split(".")[0] for c in called if Path(c.co_filename).parent.name == "repairs"}
    # These have nothing to do at variant_share=1, at brush_share=0, and where no row names a steadying hand.
    idle = {"with_variants", "without_grazes", "without_steadying"}
    assert repairs == idle | {"join_given_hands", "merge_nodes"}  # What the data says of hands is no repair.


def test_equations_5_and_10_count_the_columns_in_blocks():
    tracks = decode(features_of({(7, 2): [(1, 3)], (7, 5): [(4, 7)], (5, 8): [(5, 6)]}, n_frames=8).arrays)
    frames = chain.key_frames(tracks)
    covered = [manipulator.covered_columns(tracks, node_of(tracks, node), frames) for node in (7, 2, 5, 8)]
    assert [manipulator.probability([own], len(frames)) for own in covered] == [4 / 7, 1 / 7, 3 / 7, 1 / 7]
    assert manipulator.manipulators(tracks, 1) == [node_of(tracks, 7)]


def test_too_many_combinations_of_hands_are_refused():
    tracks = decode(features_of({(0, node): [(2 * node, 2 * node + 1)] for node in range(1, 60)}).arrays)
    with pytest.raises(BenchError, match=r"Lower parsing\.hands"):
        manipulator.manipulators(tracks, 5)


def grasps(preset, touches, settings=None):
    scene = make_method(preset, settings or {}).scene(features_of({(HAND, TOOL): touches}), [HAND])
    return [grasp.span for hand in scene.hands for grasp in decompose(scene, hand)]


@pytest.mark.parametrize("preset", ["sec", "sec-paper"])
def test_equation_13_rejects_a_contact_that_is_mostly_flicker(preset):
    flicker = [(start, start + 2) for start in range(100, 200, 10)]
    assert grasps(preset, flicker) == []
    assert grasps(preset, flicker, {"parsing.confidence": 0}) == [(100, 192)]


def test_the_paper_counts_columns_and_needs_both_ends_of_a_block():
    held = [(start, start + 18) for start in range(100, 200, 20)]
    assert (grasps("sec", held), grasps("sec-paper", held)) == ([(100, 198)], [])
    assert (grasps("sec", [(100, LENGTH)]), grasps("sec-paper", [(100, LENGTH)])) == ([(100, LENGTH)], [])


def test_the_merge_of_figure_6():
    def merged(*spans):
        return decomposition.merge_overlapping([Span(*span) for span in spans], 0.6, lambda span: span.length)

    assert merged((0, 20), (14, 24)) == [(0, 24)]
    assert merged((0, 20), (15, 25)) == [(0, 20), (15, 25)]
    assert merged((5, 8), (0, 20), (20, 30)) == [(0, 20), (20, 30)]


def test_equation_17_gives_the_papers_15_combinations_of_four_objects():
    assert len(set(hypotheses.possible_streams(4))) == 15
