import tarfile
from dataclasses import replace

import numpy as np
import pytest

import bench
from bench.core.recording import Recording
from bench.core.scene import SceneGraph
from bench.core.segment import Segment, Span
from bench.datasets.registry import open_dataset
from bench.methods.exhibits import checked_exhibits
from bench.methods.method import Example, Question, Shown, Training
from bench.methods.sec.layered import LayeredSec
from bench.methods.sec.method import Sec
from bench.methods.sec.parser import read_scene
from bench.methods.sec.tracks import encode
from tests.benchmarks import sec_accuracy
from tests.methods.sec.scenes import ACTIONS, LENGTH, THING, TOOL, action, trained

WHOLE = [Span(0, LENGTH)]


def with_chopping(method):
    """Trained on slow cuts and brief chops, which have one chain."""
    works = {
        "Cutting": [(130, 270), (140, 280), (120, 260)],
        "Chopping": [(190, 220), (200, 240), (180, 205)],
    }
    examples = [Example(action(label), (Segment(0, LENGTH, label),), "") for label in ACTIONS]
    for label, spans in works.items():
        examples += [
            Example(action("Cutting", {(TOOL, THING): [span]}), (Segment(0, LENGTH, label),), "")
            for span in spans
        ]
    method.fit(Training(examples))
    return method


def test_the_layer_tells_apart_what_the_chain_cannot():
    tests = [action("Cutting", {(TOOL, THING): [span]}) for span in [(135, 265), (195, 230)]]
    plain, layered = (
        [m.classify(f, WHOLE)[0].label for f in tests] for m in map(with_chopping, (Sec(), LayeredSec()))
    )
    assert plain[0] == plain[1]
    assert layered == ["Cutting", "Chopping"]


@pytest.mark.parametrize("kind", [Sec, LayeredSec])
def test_a_restored_method_predicts_the_same_and_explains_itself(kind, tmp_path):
    method, restored = with_chopping(kind()), kind()
    restored.restore(method.state())
    for label in ACTIONS:
        assert restored.segment(action(label)) == method.segment(action(label))
    shown = Shown(Recording(r"$\bad$", LENGTH), action("Hiding"), (Segment(100, 300, r"$\bad$"),))
    restored.explain(tmp_path, [], [shown])
    assert {"models.png", "chain.png"} <= {path.name for path in tmp_path.iterdir()}


def explained(method, features, task, span, answer, true_label):
    shown = Shown(Recording("take", LENGTH), features, (answer,) if answer else ())
    question = Question(shown, task, span, answer, true_label, answer.label if answer else "Idle")
    [exhibits] = checked_exhibits(method.explain_spans([], [question]), 1)
    return {exhibit.title: exhibit for exhibit in exhibits}


@pytest.mark.parametrize("task", ["classify", "segment"])
def test_a_mistake_is_shown_as_its_chain_beside_both_models(task):
    method, features = with_chopping(Sec()), action("Stirring")
    [answer] = method.predict(features, WHOLE if task == "classify" else None)
    exhibits = explained(method, features, task, WHOLE[0], answer, "Pushing")
    seen, predicted, true = exhibits["The chain beside the models"].items
    assert seen.column_names == ["before", *map(str, answer.key_frames)]
    assert seen.row_names == [
        f"hand {answer.hand}, {answer.primary}",
        f"{answer.primary}, {answer.secondary[0]}",
    ]
    assert seen.cells == predicted.cells == [list("NTTTN"), list("NNTNN")]
    assert predicted.caption == "Model of Stirring (predicted): 100% similar"
    assert (true.caption, true.cells) == ("Model of Pushing (true): 25% similar", [list("NTN")])
    assert seen.row_names[0] in exhibits["All contacts that change here"].items[0].row_names
    assert list(explained(method, features, task, Span(0, 5), None, "Pushing")) == ["No chain"]


def test_the_second_layer_shows_which_cues_chose_its_class():
    method, features = with_chopping(LayeredSec()), action("Cutting")
    [answer] = method.segment(features)
    other = ({"Cutting", "Chopping"} - {answer.label}).pop()
    [grid] = explained(method, features, "segment", answer.span, answer, other)["The second layer"].items
    assert grid.column_names == [answer.label, other]
    assert sum(float(mine) - float(theirs) for mine, theirs in grid.cells) > 0


def test_the_threshold_comes_from_the_training_samples():
    examples = [Example(action(label), (Segment(0, LENGTH, label),), "") for label in ("Pushing", "Stirring")]
    estimated, fixed = Sec(), Sec(threshold=0.72)
    for method in (estimated, fixed):
        method.fit(Training(examples))
    # Each class is 1 like itself and 1/4 like the other. Cutting is 2/3 like stirring.
    assert estimated.limit == (1 + 1 / 4) / 2
    assert [m.classify(action("Cutting"), WHOLE)[0].label for m in (estimated, fixed)] == [
        "Stirring",
        "Unknown",
    ]


def test_models_learned_without_labels_are_named_by_them():
    method = trained(Sec(learning="online", threshold=0.9))
    assert [method.classify(action(label), WHOLE)[0].label for label in ACTIONS] == list(ACTIONS)


@pytest.fixture
def maniac(real_data):
    return sec_accuracy.loaded(f"maniac={real_data('maniac')}")


@pytest.mark.parametrize(("preset", "accuracy", "merged"), [("sec", 80, 90), ("sec-layered", 92, 96)])
def test_accuracy_on_the_real_demos(maniac, preset, accuracy, merged):
    scores = sec_accuracy.scores(preset, {}, maniac, "dev")
    assert scores["accuracy"] >= accuracy
    assert scores["accuracy_merged"] >= merged


def test_the_manipulator_is_a_hand_in_the_real_demos(maniac):
    found, named = map(int, sec_accuracy.hand_share({}, *maniac).split("/"))
    assert found >= 0.95 * named


@pytest.mark.parametrize("preset", ["sec", "sec-layered"])
def test_numbering_and_position_unit_change_no_prediction(maniac, preset):
    dataset, features = maniac
    protocol = dataset.protocols["dev"]
    method = sec_accuracy.fitted(preset, {}, maniac, protocol, protocol.folds[0].train)
    number = np.random.default_rng(0).permutation(1000).tolist()
    for key, recording in dataset.recordings.items():
        graphs = [
            SceneGraph(
                graph.frame,
                frozenset(number[node] for node in graph.nodes),
                frozenset(tuple(sorted((number[a], number[b]))) for a, b in graph.edges),
                {
                    number[node]: tuple(1024 * value for value in place)
                    for node, place in graph.positions.items()
                },
            )
            for graph in recording.graphs()
        ]
        changed = replace(features[key], arrays=encode(graphs, recording.n_frames, with_positions=True))
        for spans in ([dataset.truth[key][0].span], None):
            before, after = (
                [(s.span, s.label) for s in method.predict(f, spans)] for f in (features[key], changed)
            )
            assert before == after


def test_real_demos_joined_into_chains(maniac, monkeypatch):
    monkeypatch.setattr(sec_accuracy, "loaded", lambda spec: maniac)
    assert sec_accuracy.joined("sec", {})[0] >= 80


def test_two_hands_in_the_real_takes(real_data, tmp_path):

    with tarfile.open(real_data("two-hands") / "zed.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    found, left, right = sec_accuracy.two_hands("sec", open_dataset(f"bimanual={tmp_path}"))
    assert found >= 13
    assert min(left, right) >= 85


def test_the_papers_figures_on_simulated_chains():
    scores = sec_accuracy.scores("sec", {}, sec_accuracy.loaded("tabletop"), "chained")
    assert scores["segmentation_accuracy"] >= 91
    assert scores["true_positive_rate"] >= 80
    assert scores["false_positive_rate"] <= 5.5


def test_the_folds_of_a_run_share_scenes_and_runs_do_not(tmp_path, monkeypatch):
    made = []
    monkeypatch.setattr(
        "bench.methods.sec.method.read_scene", lambda *given: made.append(given[2]) or read_scene(*given)
    )
    small = {"data.subjects": 2, "data.repeats": 1, "data.chains": 0, "data.clutter": 0}
    for _ in range(2):
        bench.run("sec", "tabletop", settings=small, results=tmp_path, jobs=1, figures=False, mlflow=False)
    assert len(made) == 2 * 16
    tune = {"parsing.flicker_s": [0.1, 0.2]}
    bench.fit("sec", "tabletop", settings=small, tune=tune, jobs=1)
    assert {parsing.flicker_s for parsing in made[2 * 16 :]} == {0.1, 0.2}
