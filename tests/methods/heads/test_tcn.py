"""The temporal convolutional head, on small generated sequences."""

from dataclasses import replace

import numpy as np
import pytest

import bench
from bench import BenchError, Example, Features, Segment, Span, Training, make_method
from bench.core import learned
from bench.methods.heads.head import LabelledVectors
from bench.methods.heads.tcn import Tcn
from bench.methods.heads.tcn.augmentation import Augmenter
from bench.methods.heads.tcn.inputs import Normalisation
from bench.methods.heads.tcn.sequences import Steps, Variation, labelled_steps
from bench.methods.heads.tcn.sizes import Architecture, architecture_for, schedule_for
from tests.evaluation.toys import write_dataset
from tests.methods.windows.test_windows import ACTIONS, accuracy, example, takes

SMALL = {"tcn.networks": 1, "tcn.updates": 60, "tcn.stages": 2, "tcn.layers": 3, "tcn.channels": 16}
SMALL |= {"tcn.learning_rate": 0.01, "tcn.device": "cpu"}


def fitted(examples, task="segment", seed=0, **settings):
    method = make_method("tcn", SMALL | {f"tcn.{name}": value for name, value in settings.items()})
    method.fit(Training(examples, task, seed=seed))
    return method


def steps(action_steps=10, n_actions=20, seed=0, n_classes=4):
    members = np.eye(n_classes, dtype=bool)[np.arange(n_actions) % n_classes].repeat(action_steps, axis=0)
    noise = 0.1 * np.random.default_rng(seed).normal(size=members.shape)
    return Steps(np.float32(members + noise), members, f"s{seed}")


@pytest.mark.parametrize(
    ("action_frames", "step"), [([8] * 9, 1), ([600] * 9, 50), ([15] * 3 + [600] * 9, 5), ([1], 1)]
)
def test_a_step_follows_the_actions_and_spares_short_ones(action_frames, step):
    assert Tcn().wanted_step_frames(action_frames) == step


def test_the_depth_follows_the_actions_length_as_far_as_the_sequences_go():
    shapes = [(4, 40), (8, 40), (32, 40), (8, 1), (1, 1)]
    assert [architecture_for([steps(*shape)], 3, 0, 0).layers for shape in shapes] == [6, 7, 9, 3, 1]


def test_only_a_large_set_gets_more_updates():
    tiny, small, middling, large = (schedule_for([steps(8, 24)] * n, 0).updates for n in (1, 20, 50, 2000))
    assert tiny < small == middling < large / 10


def test_to_classify_each_of_two_parallel_actions_is_cut_out():
    members = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 1], [0, 0]], bool)
    cut = labelled_steps([LabelledVectors(np.arange(6.0)[:, None], members, ["s"] * 6)], "classify")
    assert [each.vectors.ravel().tolist() for each in cut] == [[1, 2], [2, 3, 4]]
    assert [each.members.sum(axis=0).tolist() for each in cut] == [[2, 0], [0, 3]]


def test_the_parts_of_the_variation_add_up_to_the_covariance():
    sequences = [steps(7, seed=1), steps(3, seed=2)]
    covariance = np.cov(np.concatenate([each.vectors for each in sequences]).T, bias=True)
    assert np.allclose(sum(Variation.of(sequences)), covariance)


def test_centring_removes_a_shift_but_not_the_only_action_of_a_recording():
    normalisation, vectors = Normalisation.of([steps()], centre=True), steps(seed=1).vectors
    assert np.allclose(normalisation.applied(vectors + 0.15), normalisation.applied(vectors), atol=1e-5)
    assert normalisation.applied(steps(200, 1).vectors).mean(axis=0)[0] > 0.7


def test_crops_keep_each_step_with_its_label_at_any_pace():
    unlabelled = steps(5, 8)
    unlabelled.members[10:20] = False
    sequences = [steps(10, 300), unlabelled, steps(1, 1)]
    vectors, targets, present = Augmenter(sequences, 0, 1.0, np.random.default_rng(0)).batch(200, 64)
    labelled = targets.any(axis=2)
    assert (vectors.argmax(axis=2) == targets.argmax(axis=2))[labelled].all()
    assert present.sum(axis=1).min() >= 1
    assert 0 < labelled.sum() < present.sum() < present.size == 200 * 64
    assert not vectors[present == 0].any()


def test_without_the_extra_it_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.setattr(learned, "installed", lambda: False)
    with pytest.raises(BenchError, match=r"(?s)The head tcn needs PyTorch.*--extra learned"):
        bench.fit("tcn", write_dataset(tmp_path))


@pytest.mark.learned
class TestTrained:
    def test_it_segments_and_gives_log_probabilities(self):
        method, features = fitted(takes(noise=0.6), networks=2), example(ACTIONS, noise=0.6).features
        predicted = method.segment(features)
        assert accuracy(ACTIONS, predicted) > 0.9
        assert set(predicted[0].class_scores) == {"Idle", "cut", "pour", "stir"}
        assert np.allclose(np.exp(method.frame_scores(features)).sum(axis=1), 1, atol=1e-5)
        for n_frames in (0, 1, 2):
            assert all(each.stop <= n_frames for each in method.segment(example([], n_frames).features))

    def test_it_classifies_by_the_order_of_time_which_no_mean_can(self):
        def take(seed):
            ramp = np.linspace(-1, 1, 12)
            values = np.r_[ramp, -ramp, -ramp, ramp][:, None] + np.random.default_rng(seed).normal(
                0, 0.1, (48, 2)
            )
            labels = ["open", "close", "close", "open"]
            # A frame lies between two actions, or those of one class would be a single run.
            segments = tuple(Segment(12 * i, 12 * i + 11, label) for i, label in enumerate(labels))
            return Example(Features({"values": np.float32(values)}, 48), segments, f"s{seed}")

        method, test = fitted([take(1), take(2), take(3)], "classify"), take(0)
        predicted = method.classify(test.features, [each.span for each in test.segments])
        assert [each.label for each in predicted] == [each.label for each in test.segments]

    def test_a_seed_gives_the_same_model_with_any_number_of_threads(self):
        import torch

        before, states = torch.get_num_threads(), []
        for n_threads, seed in [(1, 0), (3, 0), (1, 1)]:
            torch.set_num_threads(n_threads)
            torch.manual_seed(n_threads)
            states.append(fitted(takes(), seed=seed, updates=6).state())
            assert torch.get_num_threads() == n_threads
        torch.set_num_threads(before)
        same = [all(np.array_equal(state[name], states[0][name]) for name in state) for state in states[1:]]
        assert same == [True, False]

    def test_unknown_actions_are_not_learned_as_background(self):
        known, unknown = ACTIONS[:3], (ACTIONS[3].span,)
        examples = [replace(each, segments=tuple(known), unknown=unknown) for each in takes()]
        labels = [each.label for each in fitted(examples).segment(example(ACTIONS).features)]
        assert labels == ["cut", "pour", "stir", "cut"]

    def test_with_one_subject_it_trains_for_all_its_updates(self):
        method = fitted([example(ACTIONS, seed=1)])
        assert method.head.stopping_point == 60
        assert accuracy(ACTIONS, method.segment(example(ACTIONS).features)) > 0.9

    def test_it_stops_early_if_training_only_harms_the_held_out_subject(self):
        swapped = [replace(each, label={"cut": "stir"}.get(each.label, "cut")) for each in ACTIONS]
        examples = [example(ACTIONS, seed=1), replace(example(ACTIONS, seed=2), segments=tuple(swapped))]
        examples = [
            replace(each, unknown=(Span(0, 20), Span(60, 80), Span(170, 190), Span(220, 240)))
            for each in examples
        ]
        assert fitted(examples).head.stopping_point <= 20

    def test_long_vectors_are_projected_and_a_saved_model_answers_alike(self, tmp_path):
        folder, mixing = write_dataset(tmp_path / "data"), np.random.default_rng(0).normal(size=(4, 2048))
        for path in folder.glob("*/features.npy"):
            np.save(path, np.float32(np.load(path) @ mixing))
        settings = SMALL | {
            "tcn.networks": 2,
            "tcn.max_dimensions": 8,
            "tcn.updates": 30,
            "decoder": "viterbi",
        }
        model = bench.fit("tcn", folder, settings=settings, out=tmp_path / "tcn.model", jobs=1)
        dataset = bench.open_dataset(folder)
        predicted = bench.predict(tmp_path / "tcn.model", dataset.recordings["take00"])
        assert model.method.head.architecture.dimensions == 8
        assert predicted == bench.predict(model, dataset.recordings["take00"])
        assert [each.label for each in predicted] == [each.label for each in dataset.truth["take00"]]

    def test_constant_features_and_a_single_class_give_finite_scores(self):
        features = Features({"values": np.ones((3, 2), np.float32)}, 3)
        method = fitted([Example(features, (Segment(0, 3, "cut"),), who) for who in "ab"], updates=1)
        assert [(each.label, each.score) for each in method.segment(features)] == [("cut", 0)]

    def test_neither_chunks_nor_padding_change_the_scores(self, monkeypatch):
        import torch

        from bench.methods.heads.tcn import network

        model, vectors = network.Network(Architecture(4, 4, 2, 3, 8)), steps().vectors
        whole = network.log_probabilities([model], vectors)
        padded = torch.tensor(np.pad(vectors, ((0, 9), (0, 0)), constant_values=5))[None]
        in_batch = model(padded, (torch.arange(209) < 200).float()[None])[-1, 0, :200]
        monkeypatch.setattr(network, "_CHUNK_STEPS", 11)
        assert np.allclose(network.log_probabilities([model], vectors), whole, atol=1e-5)
        assert np.allclose(in_batch.detach(), whole, atol=1e-5)
