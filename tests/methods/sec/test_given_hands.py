from dataclasses import replace

import pytest

from bench import make_method
from bench.core.recording import Recording, Stream
from bench.methods.method import Features
from bench.methods.sec.method import Sec
from tests.methods.sec.scenes import GRASP, HAND, HELPER, LENGTH, OTHER, TOOL, VISIT, graphs_of, trained


def features_of(contacts, present, hands):
    graphs = Stream(lambda: iter(graphs_of(LENGTH, contacts, present)))
    recording = Recording("take", LENGTH, graphs=graphs)
    recording = replace(recording, hands=tuple(hands), hand_names=tuple(hands.values()))
    return Features(Sec().extract(recording), LENGTH)


def hand_names(features):
    scene = Sec().scene(features)
    return sorted(scene.tracks.name_of(hand, scene.tracks.extent) for hand in scene.hands)


@pytest.mark.parametrize("preset", ["sec", "sec-paper", "sec-layered", "sec-enriched"])
def test_a_given_hand_overrules_the_estimate_and_keeps_its_name(preset):
    features = features_of({(HAND, TOOL): [GRASP]}, VISIT, {TOOL: "left"})
    (action,) = trained(make_method(preset)).segment(features)
    assert (action.hand, action.primary) == ("left", str(HAND))


def test_no_hand_is_estimated_where_the_given_one_stays_out_of_view():
    assert hand_names(features_of({(HAND, TOOL): [GRASP]}, VISIT, {HELPER: "left"})) == []


def test_hands_that_come_and_go_together_stay_two():
    both = {HAND: [(70, 330)], HELPER: [(80, 330)]}
    features = features_of(
        {(HAND, HELPER): [(80, 330)], (HAND, TOOL): [GRASP]}, both, {HAND: "a", HELPER: "b"}
    )
    assert hand_names(features) == ["a", "b"]


def test_ids_of_one_name_are_one_hand():
    contacts = {(HAND, TOOL): [(50, 150)], (HELPER, OTHER): [(260, 350)]}
    features = features_of(
        contacts, {HAND: [(30, 170)], HELPER: [(240, 370)]}, {HAND: "left", HELPER: "left"}
    )
    assert hand_names(features) == ["left"]
