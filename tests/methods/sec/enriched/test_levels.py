from dataclasses import replace

import numpy as np
import pytest

from bench import BenchError, OnlineRecogniser
from bench.core.scene import BoxTracks
from bench.core.segment import UNKNOWN, Segment, Span
from bench.methods.exhibits import checked_exhibits
from bench.methods.method import Example, Question, Shown, Training
from bench.methods.sec.enriched.explanation import decisive_relations
from bench.methods.sec.enriched.method import EnrichedSec
from bench.methods.sec.method import Sec
from tests.methods.sec import scenes
from tests.methods.sec.enriched.takes import BOWL, CUP, features_of, fitted, slide, two_handed, with_boxes
from tests.methods.sec.scenes import HAND, HELPER, LENGTH, OTHER, THING, TOOL

TAKE, TRUTH = two_handed(9)
MOVES = {"left": np.array([-0.3, 0, 0]), "right": np.array([0.3, 0, 0])}


@pytest.fixture(scope="module")
def primitives():
    return fitted([two_handed(seed) for seed in range(2)], "segment", subject="one person")


@pytest.fixture(scope="module")
def slides():
    return fitted(
        [(slide(seed, move), label) for label, move in MOVES.items() for seed in range(8)], "classify"
    )


def share_right(actions, truth, hands=("left", "right")):
    def by_frame(segments):
        labels = np.full((len(hands), max(s.stop for s in truth)), "idle", object)
        for segment in segments:
            labels[hands.index(segment.hand), slice(*segment.span)] = segment.label
        return labels

    return (by_frame(actions) == by_frame(truth)).mean()


def name(method, recording):
    return method.classify(features_of(recording), [Span(0, recording.n_frames)])[0]


def test_labels_by_hand_are_learned_step_by_step(primitives):
    actions = primitives.segment(features_of(TAKE))
    assert primitives.level == "primitives"
    assert share_right(actions, TRUTH) > 0.9
    stirring = next(action for action in actions if (action.label, action.hand) == ("stir", "left"))
    assert (stirring.primary, stirring.secondary) == (str(CUP), (str(BOWL),))
    assert stirring.score == max(stirring.class_scores.values()) > 0.5


def test_primitives_hold_at_another_rate_and_without_given_hands(primitives):
    take, truth = two_handed(9, fps=12)
    actions = primitives.segment(features_of(replace(take, hands=(), hand_names=())))
    by_id = [replace(segment, hand={"left": "1", "right": "2"}[segment.hand]) for segment in truth]
    assert share_right(actions, by_id, hands=("1", "2")) > 0.85


def test_given_spans_find_their_own_hand(primitives):
    actions = primitives.classify(features_of(TAKE), [segment.span for segment in TRUTH])
    assert [(a.label, a.hand) for a in actions] == [(s.label, s.hand) for s in TRUTH]


def test_a_strange_primitive_scores_low(primitives):
    take, truth = two_handed(9, work="shake")
    shaking = [segment.span for segment in truth if segment.label == "stir"]
    assert max(action.score for action in primitives.classify(features_of(take), shaking)) < 0.2


def test_a_hand_that_never_comes_into_view_is_idle(primitives):
    def without_right(boxes):
        return BoxTracks(
            *(column[boxes.track != 2] for column in (boxes.frame, boxes.track, boxes.low, boxes.high))
        )

    assert {action.hand for action in primitives.segment(features_of(with_boxes(TAKE, without_right)))} == {
        "left"
    }


def test_labels_without_hands_make_one_timeline():
    def unnamed(seed):
        take, truth = two_handed(seed)
        return take, tuple(replace(s, hand=None) for s in truth if s.hand == "left" and s.label != "idle")

    method, (take, truth) = fitted([unnamed(0)], "segment"), unnamed(9)
    assert share_right(method.segment(features_of(take)), truth, hands=(None,)) > 0.75


def test_labels_must_say_which_track_a_hand_is():
    with pytest.raises(BenchError, match=r"nothing says which track.*setting hands"):
        fitted([(replace(TAKE, hands=(), hand_names=()), TRUTH)], "segment")


def test_a_model_of_positions_refuses_bare_contacts_and_on_line_use(primitives):
    with pytest.raises(BenchError, match="only contacts"):
        primitives.segment(scenes.action("Pushing"))
    with pytest.raises(BenchError, match="learned primitives"):
        OnlineRecogniser(primitives, [HAND])


def test_direction_is_learned_where_it_is_the_class(slides):
    assert [name(slides, slide(99, move)).label for move in MOVES.values()] == list(MOVES)


def test_direction_is_ignored_where_something_else_tells_the_class():
    kinds = {"slide": (MOVES["left"], 0.0), "carry": (MOVES["right"], 0.4)}
    method = fitted(
        [(slide(seed, *how), label) for label, how in kinds.items() for seed in range(6)], "classify"
    )
    assert name(method, slide(99, MOVES["right"])).label == "slide"


def test_a_span_unlike_any_in_training_scores_low(slides):
    assert name(slides, slide(99, MOVES["left"])).score > 0.7
    assert name(slides, slide(99, np.array([0, 0.3, 0]), lift=0.5)).score < 0.2


def activity(label, seed):
    """Contacts alone. Stacking and unstacking hold the same two grasps, with opposite results."""
    a, b, c, d = (np.array([40, 140, 220, 320]) + np.random.default_rng(seed).integers(-15, 15, 4)).tolist()
    rests = {"stack": [(b - 20, LENGTH), (d - 20, LENGTH)], "unstack": [(0, a + 20), (0, c + 20)]}[label]
    grasps = {(HAND, TOOL): [(a, b)], (HAND, OTHER): [(c, d)]}
    features = scenes.features_of(grasps | {(TOOL, THING): rests[:1], (THING, OTHER): rests[1:]})
    given = {"hand_ids": np.array([HAND]), "hand_names": np.array(["hand"])}
    return replace(features, arrays={**features.arrays, **given})


def test_activities_of_several_manipulations_are_learned_from_one_example_each():
    method = EnrichedSec()
    method.fit(
        Training([Example(activity(k, 0), (Segment(0, LENGTH, k),), "me") for k in ("stack", "unstack")])
    )
    assert method.level == "activities"
    for label in ("stack", "unstack"):
        (action,) = method.segment(activity(label, 5))
        assert (action.span, action.label, action.hand) == ((0, LENGTH), label, "hand")


def test_single_manipulations_keep_their_roles_unknown_and_on_line_use():
    method = scenes.trained(EnrichedSec())
    assert method.level == "manipulations"
    for label in scenes.ACTIONS:
        (action,) = method.segment(scenes.action(label))
        assert (action.label, action.hand, action.primary) == (label, str(HAND), str(TOOL))
    nothing = scenes.features_of({(TOOL, THING): [(0, LENGTH)]})
    assert method.classify(nothing, [Span(0, LENGTH)])[0].label == UNKNOWN
    live = OnlineRecogniser(method, [HAND])
    graphs = scenes.graphs_of(LENGTH, {(HAND, TOOL): [scenes.GRASP]}, scenes.VISIT)
    assert [a.label for graph in graphs for a in live.push(graph)] + [a.label for a in live.finish()] == [
        "Pushing"
    ]


@pytest.mark.parametrize("level", ["primitives", "slides"])
def test_a_restored_model_answers_alike_and_explains_itself(level, request, tmp_path):
    method, take = request.getfixturevalue(level), TAKE if level == "primitives" else slide(99, MOVES["left"])
    features, restored = features_of(take), EnrichedSec()
    assert all(array.dtype != object for array in method.state().values())
    restored.restore(method.state())
    actions = restored.segment(features)
    assert actions == method.segment(features) != []
    shown = [Shown(take, features, tuple(actions))]
    restored.explain(tmp_path, [], shown)
    assert (tmp_path / "relations.png").stat().st_size > 10_000
    answer = actions[0]
    other = "right" if level == "slides" else next(a.label for a in actions if a.label != answer.label)
    question = Question(shown[0], "segment", answer.span, answer, other, answer.label)
    *_, chain, reasons = checked_exhibits(restored.explain_spans([], [question]), 1)[0]
    assert chain.items[0].column_names[0] == str(answer.start)
    assert reasons.items[0].cells[0][0] == answer.label
    if level == "slides":
        assert reasons.items[0].row_names[0].endswith("direction")
        losses = decisive_relations(restored, shown)["left"]
        assert max(losses, key=losses.get).endswith("direction")


def test_even_a_single_example_does_not_make_everything_familiar():
    method = fitted([(slide(0, MOVES["left"]), "left")], "classify")
    assert name(method, slide(99, np.array([0, 0.02, 0]), lift=0.8)).score < 0.5


def test_a_given_span_is_named_where_the_parser_loses_a_contact():
    def cutting(seed, steadied=True):
        shift = 3 * seed
        contacts = {(HAND, TOOL): [(100 + shift, 300)], (TOOL, THING): [(140 + shift, 260)]}
        contacts[THING, HELPER] = [(0, 320)] if steadied else [(0, 130), (270, 320)]
        return scenes.features_of(contacts, {**scenes.VISIT, HELPER: [(0, 345)]})

    def stirring(seed):
        return scenes.action("Stirring", {(HAND, TOOL): [(100 + 3 * seed, 300)]})

    examples = [
        Example(make(seed), (Segment(0, LENGTH, make.__name__),), str(seed))
        for make in (cutting, stirring)
        for seed in range(4)
    ]
    plain, enriched = Sec(), EnrichedSec()
    labels = []
    for method in (plain, enriched):
        method.fit(Training(examples))
        labels += [method.classify(cutting(1, steadied=False), [Span(0, LENGTH)])[0].label]
    assert labels == ["stirring", "cutting"]


def test_a_class_with_its_own_chain_is_not_handed_to_the_family_of_its_strays():
    labelled = [("Hiding", "Hiding")] * 6 + [("Pushing", "Hiding")] * 2 + [("Pushing", "Pushing")] * 6
    examples = [
        Example(scenes.action(shown, {(HAND, TOOL): [(100 + k, 300)]}), (Segment(100, 300, label),), str(k))
        for k, (shown, label) in enumerate(labelled)
    ]
    method = EnrichedSec()
    method.fit(Training(examples, "segment"))
    assert method.relations.family_names.tolist() == ["Pushing"]
    (action,) = method.segment(scenes.action("Hiding", {(HAND, TOOL): [(111, 300)]}))
    assert action.label == "Hiding"
