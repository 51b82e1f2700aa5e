from dataclasses import dataclass, replace

import numpy as np
import pytest

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.evaluation.checks.contract import check_method
from bench.evaluation.checks.sample import tiny_tabletop
from bench.methods.loading.names import preset_names
from bench.methods.loading.registry import find_preset
from bench.methods.majority import Majority
from bench.protocols.protocol import Fold
from tests.evaluation import toys
from tests.vision.embedding.encoders import write_encoder


@pytest.fixture(scope="module")
def tabletop():
    """Two classes, which halves the pixels to read."""
    dataset = tiny_tabletop(width=64)
    protocol = dataset.protocols["single"]
    sides = protocol.folds[0].train, protocol.folds[0].test
    fold = Fold("1", *(tuple(n for n in side if n.startswith(("Hiding", "Stirring"))) for side in sides))
    return replace(dataset, protocols={"single": replace(protocol, folds=(fold,))})


LEARNED = [name for name in preset_names() if find_preset(name).parameters.get("head") == "tcn"]


@pytest.mark.parametrize("name", [name for name in preset_names() if name not in LEARNED])
def test_every_preset_keeps_the_contract(name, tabletop):
    assert {finding.outcome for finding in check_method(name, tabletop, new_process=False)} == {"ok"}


@pytest.mark.learned
@pytest.mark.parametrize("name", LEARNED)
def test_every_preset_with_a_network_keeps_the_contract(name, tabletop, tmp_path):
    settings = {"tcn.updates": 2, "tcn.networks": 2, "tcn.max_dimensions": 16, "tcn.device": "cpu"}
    if name == "dino":
        settings |= {"model": write_encoder(tmp_path), "patches": 24, "device": "cpu"}
    findings = check_method(name, tabletop, settings=settings, new_process=False)
    assert {finding.outcome for finding in findings} == {"ok"}


class RandomFeatures(Majority):
    def extract(self, recording):
        return {"noise": np.random.default_rng().random(3)}


class ObjectFeatures(Majority):
    def extract(self, recording):
        return {"things": np.array([None])}


class Overruns(Majority):
    def segment(self, features):
        return [Segment(0, features.n_frames + 1, self.label)]


class Scoring(Majority):
    score = 0.0

    def classify(self, features, spans):
        return [Segment(*span, self.label, self.score) for span in spans]


class Unseeded(Scoring):
    def fit(self, training):
        super().fit(training)
        self.score = np.random.default_rng().random()


class Adapts(Scoring):
    def classify(self, features, spans):
        self.score += 1
        return super().classify(features, spans)


class Forgetful(Scoring):
    def fit(self, training):
        super().fit(training)
        self.score = 1.0


class NeedsTwoFrames(Scoring):
    def classify(self, features, spans):
        self.score = 0 / (spans[0].length - 1)
        return super().classify(features, spans)


@dataclass
class SetOrder(Scoring):
    def fit(self, training):
        super().fit(training)
        self.score = float("".join(set("0123456789")))


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (RandomFeatures, "extract gives the same again: 'noise' differs"),
        (ObjectFeatures, "extract gives arrays: extract gave 'things' as object"),
        (Overruns, "1 of the checks:\n  segment gives valid segments: take00: segment gave frames 0 to 21"),
        (Unseeded, "classify gives the same after training again"),
        (Adapts, "classify learns nothing from test recordings"),
        (Forgetful, "1 of the checks:\n  classify gives the same after state and restore"),
        (NeedsTwoFrames, r"one frame: take00: ZeroDivisionError.*test_contract.py, line"),
    ],
)
def test_each_breach_is_found(method, message, tmp_path):
    with pytest.raises(BenchError, match=message):
        check_method(method, toys.write_dataset(tmp_path), new_process=False)


def test_the_order_of_a_set_shows_in_a_new_process(tmp_path):
    with pytest.raises(
        BenchError, match="classify gives the same after training again: the labels or scores"
    ):
        check_method(SetOrder, toys.write_dataset(tmp_path))
