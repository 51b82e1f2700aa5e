import pytest

from bench.core.errors import BenchError
from bench.core.segment import UNKNOWN, Span
from bench.methods.sec.method import Sec
from bench.methods.sec.settings import Parsing
from tests.methods.sec.scenes import (
    ACTIONS,
    GRASP,
    HAND,
    HELPER,
    LENGTH,
    OTHER,
    THING,
    TOOL,
    action,
    features_of,
    trained,
)

SEC = trained(Sec())


def labels(features, method=SEC):
    return [segment.label for segment in method.segment(features)]


def hands(features, method=SEC):
    scene = method.scene(features)
    return sorted(scene.tracks.tracker_id(hand, scene.tracks.extent) for hand in scene.hands)


@pytest.mark.parametrize("label", ACTIONS)
def test_an_action_has_its_span_and_roles(label):
    (found,) = SEC.segment(action(label))
    assert (found.span, found.label, found.score) == (GRASP, label, 1)
    assert (found.hand, found.primary) == (str(HAND), str(TOOL))
    assert found.secondary == (() if label == "Pushing" else (str(THING),))


def test_primitives_are_the_key_frames():
    assert SEC.segment(action("Hiding"))[0].key_frames == (100, 230, 240, 300)


@pytest.mark.parametrize("label", ACTIONS)
@pytest.mark.parametrize(
    ("contacts", "present"),
    [
        pytest.param({(HAND, TOOL): [(100, 120), (125, 180), (196, 300)]}, {}, id="flicker"),
        pytest.param({(HAND, 8): [(120, 310)]}, {8: [(120, 310)]}, id="arm"),
        pytest.param({(HAND, 8): [(150, 200)]}, {8: [(90, 320)]}, id="arm seen apart"),
        pytest.param({(TOOL, 8): [(280, LENGTH)], (HAND, 8): [(280, 300)]}, {8: [(280, LENGTH)]}, id="rim"),
        pytest.param({(TOOL, OTHER): [(270, 285)], (HAND, OTHER): [(200, 230)]}, {}, id="brushes"),
        pytest.param({(7, 8): [(0, 50), (70, 250), (290, LENGTH)]}, {}, id="flickering stack"),
        pytest.param(
            {(HAND, TOOL): [(100, 200)], (8, TOOL): [(200, 300)]},
            {HAND: [(70, 200)], 8: [(200, 330)]},
            id="new id",
        ),
    ],
)
def test_tracker_faults_change_nothing(label, contacts, present):
    assert labels(action(label, contacts, present)) == [label]


def test_taking_down_while_uncovering_is_two_streams():
    features = action("Take_Down", {(TOOL, OTHER): [(150, 165)]}, {OTHER: [(150, LENGTH)]})
    found = {segment.label: segment.secondary for segment in SEC.segment(features)}
    assert found == {"Take_Down": (str(THING),), "Uncover": (str(OTHER),)}
    assert labels(features, trained(Sec(parsing=Parsing(secondary_objects=False)))) == [UNKNOWN]


def test_pouring_is_unknown():
    assert labels(action("Take_Down", {(THING, OTHER): [(150, LENGTH)]})) == [UNKNOWN]


def test_hiding_is_seen_without_its_brief_contact():
    assert labels(action("Hiding", {(TOOL, THING): []})) == ["Hiding"]


def test_an_object_uncovered_on_a_plate_is_no_part_of_the_plate():
    assert labels(action("Uncover", {(THING, OTHER): [(150, LENGTH)]})) == ["Uncover"]


def test_a_steadying_hand_has_no_action_of_its_own():
    features = action("Cutting", {(THING, HELPER): [(110, 290)]}, {HELPER: [(90, 310)]})
    assert hands(features) == [HAND, HELPER]
    assert [(found.label, found.hand) for found in SEC.segment(features)] == [("Cutting", str(HAND))]


def test_two_hands_that_never_leave_are_counted_or_given():
    contacts = {(1, 2): [(50, 250)], (2, 3): [(100, 200)], (8, 4): [(60, 160)], (8, 5): [(220, 350)]}
    features = features_of(contacts)
    assert [(s.hand, s.label) for s in SEC.segment(features)] == [("1", "Stirring"), *[("8", "Pushing")] * 2]
    assert len(hands(features, Sec(parsing=Parsing(hands=1)))) == 1


def test_a_hand_with_a_new_id_at_each_visit():
    visits = {10 + index: 300 * index for index in range(6)}
    contacts = {(hand, TOOL): [(start + 100, start + 200)] for hand, start in visits.items()}
    contacts[TOOL, THING] = [(start + 180, start + 420) for start in (0, 600, 1200)]
    present = {hand: [(start + 80, start + 220)] for hand, start in visits.items()}
    assert labels(features_of(contacts, present, 1800)) == ["Put_on_Top", "Take_Down"] * 3


@pytest.mark.parametrize("contacts", [{}, {(2, 3): [(0, LENGTH)]}])
def test_nothing_happening_is_idle(contacts):
    features = features_of(contacts, {2: [(0, LENGTH)]})
    assert SEC.segment(features) == []
    assert [found.label for found in SEC.classify(features, [Span(0, LENGTH)])] == [UNKNOWN]


def test_bad_settings_are_named():
    with pytest.raises(BenchError, match="merge cannot be 60"):
        Parsing(merge=60)
    with pytest.raises(BenchError, match="threshold cannot be 72"):
        Sec(threshold=72)


def test_a_contact_lasts_while_the_tool_covers_the_object():
    features = action("Cutting", {(TOOL, THING): [(140, 150)]}, {THING: [(0, 150), (260, LENGTH)]})
    assert [(found.label, found.key_frames) for found in SEC.segment(features)] == [
        ("Cutting", (100, 140, 260, 300))
    ]
