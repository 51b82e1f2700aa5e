"""Ordinary slips in users' code, which must give the right result or a message."""

import random
from dataclasses import dataclass

import numpy as np
import pytest

import bench
from bench import BenchError, Encoder, Fold, FrameMethod, Protocol
from bench.io import reads
from bench.methods.heads.svm import Svm
from bench.protocols.protocol import check_protocol
from tests.evaluation.toys import write_dataset


@pytest.fixture
def accuracy(tmp_path):
    data = write_dataset(tmp_path / "data")
    quiet = {"results": tmp_path, "jobs": 1, "figures": False, "mlflow": False}
    return lambda method, **settings: bench.run(method, data, "classify", settings=settings, **quiet).metrics[
        "accuracy"
    ]


@dataclass
class OneBuffer(Encoder):
    def fit(self, training, method): ...

    def encode(self, rows, spans):
        buffer = np.zeros(4, np.float32)
        for span in spans:
            yield np.mean(rows.between(*span), axis=0, out=buffer)

    def state(self):
        return {}

    def restore(self, state): ...


class InPlace(OneBuffer):
    def encode(self, rows, spans):
        for span in spans:
            values = rows.between(*span)
            values -= 1
            yield values[0]


class Projected(FrameMethod):
    needs = (("features",),)

    def extract(self, recording):
        return {"values": recording.features() @ np.random.standard_normal((4, 4))}  # noqa: NPY002


def test_an_encoder_may_reuse_its_buffer(accuracy):
    assert accuracy("features-svm", encoding=OneBuffer) == 100


def test_rows_cannot_be_changed(accuracy):
    with pytest.raises(BenchError, match="read-only"):
        accuracy(Projected, encoding=InPlace)


def test_every_recording_gets_the_same_random_projection(accuracy):
    assert accuracy(Projected) == 100


def test_needs_without_its_inner_brackets(accuracy):
    class Flat(Projected):
        needs = ("features",)

    with pytest.raises(BenchError, match="Add the brackets"):
        accuracy(Flat)


def test_a_head_given_as_an_object_keeps_its_parameters():
    assert bench.make_method("dt", {"head": Svm(kernel="linear")}).head.kernel == "linear"


def test_folds_of_one_name_are_refused():
    folds = Fold("1", ("a",), ("b",)), Fold("1", ("b",), ("a",))
    with pytest.raises(BenchError, match="several folds of one name"):
        check_protocol(Protocol("p", "classify", folds), {"a": None, "b": None})


@pytest.mark.parametrize(
    ("stream", "frame"),
    [
        ("colour", "np.ones((8, 8, 3))"),
        ("colour", "np.ones((3, 8, 8), 'u1')"),
        ("depth", "np.ones((8, 8), 'u2')"),
    ],
)
def test_a_loaders_images_are_checked(tmp_path, stream, frame):
    (tmp_path / "mine.py").write_text(
        "import numpy as np\nfrom bench import *\ndef load():\n"
        f"    take = Recording('a', 1, {stream}=Stream(lambda: [{frame}]))\n"
        "    return Dataset('d', {'a': take}, {'a': []}, {'p': Protocol('p', 'classify', ())})"
    )
    (problem,) = bench.check_dataset(f"{tmp_path / 'mine.py'}:load").problems
    assert f"the {stream} of a: a frame is" in problem


def test_a_library_installed_beside_site_packages_is_not_the_users_code(tmp_path, monkeypatch):
    (tmp_path / "big-1.dist-info").mkdir()
    (tmp_path / "big-1.dist-info" / "RECORD").write_text("big/__init__.py,,\n")
    (tmp_path / "big").mkdir()
    (tmp_path / "big" / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    installed = reads._installed_elsewhere.__wrapped__()
    monkeypatch.setattr(reads, "_installed_elsewhere", lambda: installed)
    assert not reads.is_users(str(tmp_path / "big" / "layers.py"))
    assert reads.is_users(str(tmp_path / "bigger.py"))


def test_extraction_leaves_the_callers_generators_alone():
    def states():
        return random.getstate(), str(np.random.get_state())  # noqa: NPY002

    before = states()
    bench.features_of(Projected(), bench.Recording("r", 3, features=bench.Stream(lambda: np.ones((3, 4)))))
    assert states() == before
