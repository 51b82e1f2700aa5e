"""One small scene for each rule of the repairs, at 30 frames a second."""

import pytest

from bench.core.scene import SceneGraph
from bench.methods.sec.method import Sec
from bench.methods.sec.parser import all_manipulations, decompose, read_scene
from bench.methods.sec.settings import Parsing
from bench.methods.sec.tracks import tracks_of
from tests.methods.sec.scenes import HAND, HELPER, OTHER, THING, TOOL, VISIT, features_of, node_of

END = 1500
NEW = 8
TWICE = [(100, 200), (300, 400)]
HIDDEN = [(0, 200), (300, END)]
STEADIED = {(THING, HELPER): [(0, 420)]}, {HELPER: [(0, 450)]}


def cases(rules):
    return [pytest.param(*case, id=name) for name, case in rules.items()]


GRASPS = {
    "a pause parts two grasps": ([(100, 200), (240, 340)], {}, {}, 2),
    "a short break is a slip": ([(100, 130), (150, 180)], {}, {}, 1),
    "a long grasp may slip for longer": ([(100, 300), (335, 535)], {}, {}, 1),
    "no slip lasts for seconds": ([(100, 700), (800, 1400)], {}, {}, 2),
    "the hand hides its object": (TWICE, {}, {TOOL: HIDDEN}, 1),
    "but not for far longer than it holds it": (
        [(100, 130), (400, 430)],
        {},
        {TOOL: [(0, 130), (400, END)]},
        2,
    ),
    "nor while it is out of view": (TWICE, {}, {TOOL: HIDDEN, HAND: HIDDEN}, 2),
    "nor while it takes another": (TWICE, {(HAND, OTHER): [(220, 280)]}, {TOOL: HIDDEN}, 3),
    "a stub belongs to the long grasp": ([(100, 120), (160, 300)], {}, {}, 1),
    "unless it moves something": ([(100, 120), (160, 300)], {(TOOL, THING): [(105, 115)]}, {}, 2),
    "no object moves unaided": (TWICE, {(TOOL, THING): [(250, END)]}, {}, 1),
    "no tool works unaided": (TWICE, {(TOOL, THING): [(150, 350)], **STEADIED[0]}, STEADIED[1], 1),
}


@pytest.mark.parametrize(("touches", "contacts", "present", "count"), cases(GRASPS))
def test_a_broken_grasp(touches, contacts, present, count):
    scene = Sec().scene(features_of({(HAND, TOOL): touches, **contacts}, present, END), [HAND])
    assert len(decompose(scene, next(iter(scene.hands)))) == count


ROWS = {
    "a glimpse is still absence": ([(230, 240)], {}, {THING: [(0, 240), (315, 323)]}, ["NTA"]),
    "a contact that is often lost prevails": ([(240, 318), (360, END)], {}, {}, ["NT"]),
    "a knock is no work on a held object": ([(200, 205)], *STEADIED, []),
    "a brief chop is": ([(200, 215)], *STEADIED, ["NTN", "NTN"]),
    "a scrape yields no piece": ([(200, 215)], {(THING, NEW): [(210, 220)]}, {NEW: [(210, END)]}, []),
    "a brief cut does, a little late": ([(200, 240)], {}, {NEW: [(255, END)]}, ["NTN", "ATN"]),
    "what appears much later is no piece": (
        [(200, 240)],
        {(NEW, OTHER): [(290, 330)]},
        {NEW: [(290, END)]},
        [],
    ),
    "long work yields what is born against it": (
        [(140, 260)],
        {(THING, NEW): [(201, 220)]},
        {NEW: [(200, END)]},
        ["NTN", "ATN"],
    ),
    "and nothing else": ([(140, 260)], {(THING, NEW): [(210, 220)]}, {NEW: [(200, END)]}, ["NTN"]),
    "a steadier lets go soon": ([(140, 260)], {(THING, OTHER): [(0, 400)]}, {}, ["NTN", "NTN"]),
    "a bowl is parted from much later": ([(140, 260)], {(THING, OTHER): [(0, 900)]}, {}, ["NTN"]),
    "a load touches for its carrier": ([], {(TOOL, NEW): [(0, END)], (NEW, THING): [(240, END)]}, {}, ["NT"]),
    "long work is more salient than setting down": (
        [(140, 240)],
        {(TOOL, OTHER): [(280, END)]},
        {},
        ["NTN", "NT"],
    ),
    "hiding is more salient than setting down": (
        [(230, 240)],
        {(TOOL, OTHER): [(200, END)]},
        {THING: [(0, 240)]},
        ["NTA", "NT"],
    ),
    "unless what vanishes is a face of the base": (
        [(230, 240)],
        {(TOOL, OTHER): [(200, END)], (THING, OTHER): [(0, 240)]},
        {THING: [(0, 240)]},
        ["NT", "NTA"],
    ),
}


@pytest.mark.parametrize(("touches", "contacts", "present", "rows"), cases(ROWS))
def test_the_rows_of_secondary_objects(touches, contacts, present, rows):
    contacts = {(HAND, TOOL): [(100, 300)], (TOOL, THING): touches, **contacts}
    (found,) = all_manipulations(Sec().scene(features_of(contacts, present, END), [HAND]))
    assert ["".join(symbol for _, symbol in row) for s in found.secondaries for row in s.rows] == rows


HANDS = {
    "a cover does not hold what it hides for long": (
        {(HAND, TOOL): [(100, 300)], (THING, OTHER): [(50, 60), (900, 910)]},
        {**VISIT, OTHER: [(0, 60), (900, END)]},
        [HAND],
    ),
    "a base that bears a cup between two grasps is no hand": (
        {(HAND, TOOL): [(550, 750), (950, 1050)], (TOOL, THING): [(680, 990)]},
        {},
        [HAND],
    ),
    "nor is the cup, whose rest is a consequence of the grasps": (
        {(HAND, TOOL): [(100, 250), (750, 1250)], (TOOL, THING): [(210, 840)]},
        {},
        [HAND],
    ),
    "a hand touches one thing at a time": (
        {(HAND, TOOL): [(100, 300)], (TOOL, THING): [(150, 250), (290, 320)]},
        {},
        [HAND],
    ),
    "an object that lies long in view is no visitor": (
        {(HAND, TOOL): [(100, 150)]},
        {HAND: [(0, 170)], TOOL: [(20, 980)]},
        [HAND],
    ),
    "a contact that is found late was there before": (
        {(HAND, TOOL): [(100, 300)], (THING, OTHER): [(2, 900)]},
        VISIT,
        [HAND],
    ),
    "things that rest together only flicker": (
        {
            (HAND, TOOL): [(100, 300)],
            (TOOL, NEW): [(150, 250)],
            (THING, OTHER): [(0, 50), (70, 250), (270, END)],
        },
        {},
        [HAND],
    ),
    "a brief visitor is no second hand": (
        {(HAND, TOOL): [(100, 300)], (HELPER, THING): [(500, 530)]},
        {**VISIT, HELPER: [(480, 550)]},
        [HAND],
    ),
    "a longer one is": (
        {(HAND, TOOL): [(100, 300)], (HELPER, THING): [(500, 600)]},
        {**VISIT, HELPER: [(480, 620)]},
        [HAND, HELPER],
    ),
}


@pytest.mark.parametrize(("contacts", "present", "hands"), cases(HANDS))
def test_which_nodes_are_hands(contacts, present, hands):
    scene = Sec().scene(features_of(contacts, present, END))
    assert [scene.tracks.tracker_id(hand, scene.tracks.extent) for hand in scene.hands] == hands


@pytest.mark.parametrize("side", [-1, 1])
def test_the_node_that_travels_to_a_resting_one_is_the_hand(side):
    graphs = [
        SceneGraph(
            frame,
            frozenset({HAND, TOOL}),
            frozenset({(HAND, TOOL)} if away == 0 else ()),
            {HAND: (side * away, 0, 0), TOOL: (0, 0, 0)},
        )
        for frame, away in {0: 2, 80: 1, 100: 0, 200: 1, 220: 2}.items()
    ]
    scene = read_scene(tracks_of(graphs, 300, with_positions=True), 30, Parsing())
    assert list(scene.hands) == [node_of(scene.tracks, HAND)]


@pytest.mark.parametrize(("hand_step", "tool_step"), [(0, 0.01), (1, 1.5)], ids=["jitter", "both move"])
def test_an_object_does_not_travel_by_jitter_or_along_with_the_scene(hand_step, tool_step):
    graphs = [
        SceneGraph(
            frame,
            frozenset({HAND, TOOL} if frame < 250 else {TOOL}),
            frozenset({(HAND, TOOL)} if frame == 100 else ()),
            {HAND: (step * hand_step, 1, 0), TOOL: (step * tool_step, 0, 0)},
        )
        for step, frame in enumerate([0, 80, 100, 200, 220, 250])
    ]
    scene = read_scene(tracks_of(graphs, 300, with_positions=True), 30, Parsing())
    assert list(scene.hands) == [node_of(scene.tracks, HAND)]
