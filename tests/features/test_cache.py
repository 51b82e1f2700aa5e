import errno
import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest

import bench
from bench import BenchError, Recording, Stream
from bench.core.scene import Intrinsics
from bench.features import cache as cache_module
from bench.features.arrays import StoredArrays, chunks_of, write_arrays
from bench.features.cache import Cache
from bench.features.cache_space import holdings, parse_size, pinned
from bench.io import digests
from bench.methods.features_svm import FeaturesSvm
from tests.evaluation.toys import traced, write_dataset, write_plugin


@pytest.fixture
def toy(tmp_path):
    return write_plugin(tmp_path), write_dataset(tmp_path / "data")


def n_new(method, data, **settings):
    return bench.extract_dataset(method, data, settings=settings, jobs=1).n_new


def test_a_changed_parameter_recording_or_plug_in_misses(toy, tmp_path):
    assert [n_new(*toy), n_new(*toy), n_new(*toy, jitter=1), n_new(*toy, scale=2)] == [6, 0, 0, 6]
    path = toy[1] / "take00/features.npy"
    before = path.stat()
    np.save(path, np.load(path) + 1)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert n_new(*toy) == 1
    with (tmp_path / "mine.py").open("a") as file:
        file.write("import cached_helper\n")
    for text in ("x = 1", "x = 2"):
        (tmp_path / "cached_helper.py").write_text(text)
        assert n_new(*toy) == 6
    assert n_new(toy[0], toy[1].rename(tmp_path / "moved")) == 0


def test_a_changed_svm_extracts_nothing(toy):
    assert [n_new("features-svm", toy[1]), n_new("features-svm", toy[1], **{"svm.kernel": "chi2"})] == [6, 0]


def test_a_subclass_shares_features_only_if_it_extracts_alike(toy):
    @dataclass(kw_only=True)
    class OtherFit(FeaturesSvm):
        def fit(self, training): ...

    class OtherExtract(FeaturesSvm):
        def extract(self, recording):
            return {}

    assert [n_new(method, toy[1]) for method in ("features-svm", OtherFit, OtherExtract)] == [6, 0, 6]


def test_a_remembered_digest_lapses_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(digests, "_SETTLED_NS", -(10**9))
    path = tmp_path / "large"
    path.write_bytes(bytes(2 << 20))
    first = digests.source_digest(path)
    with monkeypatch.context() as patch:
        patch.delattr(digests, "_read_digest")
        assert digests.source_digest(path) == first
    path.write_bytes(b"x" * (2 << 20))
    os.utime(path, (1, 1))
    assert digests.source_digest(path) != first


def test_streams_in_memory_are_told_apart():
    method = bench.make_method("features-svm")
    for value in (1, 2):
        recording = Recording("r", 3, features=Stream(lambda v=value: np.full((3, 1), v, np.float32)))
        assert bench.features_of(method, recording).arrays["values"][0, 0] == value
    assert bench.features_of(method, replace(recording, fps=10)).fps == 10


def test_other_intrinsics_miss():
    class Focal(bench.Method):
        needs = (("depth",),)

        def extract(self, recording):
            return {"fx": np.array(recording.intrinsics.fx)}

        def fit(self, training): ...

    depth = Stream(list, recipe="the same")
    for fx in (500, 600):
        recording = Recording("r", 3, depth=depth, intrinsics=Intrinsics(fx, fx, 320, 240))
        assert bench.features_of(Focal(), recording).arrays["fx"] == fx


@pytest.mark.parametrize("name", ["0.npy", "entry.json"])
@pytest.mark.parametrize("damage", [lambda b: b[:-3], lambda b: b[:-9] + bytes([b[-9] ^ 1]) + b[-8:], None])
def test_a_damaged_entry_is_made_again(toy, tmp_path, name, damage):
    method, recording = bench.make_method(toy[0]), bench.open_recording(toy[1] / "take00")
    bench.features_of(method, recording)
    (path,) = Cache.default().root.glob(f"features/*/{name}")
    path.write_bytes(damage(path.read_bytes())) if damage else path.unlink()
    np.testing.assert_array_equal(bench.features_of(method, recording).arrays["values"], recording.features())
    assert len(traced(tmp_path, "extract")) == 2


def test_a_full_disk_keeps_the_finished_entries(toy, monkeypatch):
    calls = iter(range(6))

    def filling(folder, chunks):
        stored = write_arrays(folder, chunks)
        if next(calls) >= 4:
            raise OSError(errno.ENOSPC, "No space left on device")
        return stored

    with monkeypatch.context() as patch:
        patch.setattr(cache_module, "write_arrays", filling)
        with pytest.raises(BenchError, match=r"2 of 6 recordings failed:\n  take20, take21: .*No space left"):
            n_new(*toy)
    assert list(Cache.default().root.glob("partial/*")) == []
    assert n_new(*toy) == 2


def test_pruning_takes_the_oldest_and_spares_what_is_in_use(toy):
    n_new(*toy)
    cache = Cache.default()
    keys = [held.key for held in holdings(cache)]
    for age, key in enumerate(keys):
        os.utime(cache.folder(key), (age, age))
    cache.partial("0" * 32).mkdir()
    Path(cache.lock("0" * 32).lock_file).touch()
    (cache.root / "features" / "notes").mkdir()
    with pinned(cache, keys[:1]):
        assert bench.prune_cache(int(3.5 * holdings(cache)[0].n_bytes)) > 0
    assert [held.key for held in holdings(cache)] == [keys[0], *keys[4:]]
    bench.prune_cache(unused_days=1)
    assert [path.name for path in cache.root.glob("[fp]*/*")] == ["notes"]


def test_the_limit_holds(toy, monkeypatch):
    monkeypatch.setenv("BENCH_CACHE_LIMIT", "6kB")
    for scale in (1, 2, 3):
        n_new(*toy, scale=scale)
        assert sum(held.n_bytes for held in holdings(Cache.default())) <= 6000

    class Large(FeaturesSvm):
        def estimate_bytes(self, recording):
            return 10**9

    with pytest.raises(BenchError, match=r"about 6.00GB.*BENCH_CACHE_LIMIT=12.0GB"):
        n_new(Large, toy[1])
    with pytest.raises(BenchError, match="with its unit"):
        parse_size("20", "--keep")


def test_shards_cover_the_dataset_once(toy):
    shards = [bench.extract_dataset(*toy, shard=(index, 4), jobs=1) for index in (1, 2, 3, 4)]
    assert [shard.n_new for shard in shards] == [2, 2, 1, 1]
    assert n_new(*toy) == 0
    with pytest.raises(BenchError, match="count from 1"):
        bench.extract_dataset(*toy, shard=(0, 4))


def test_arrays_of_every_shape_come_back(tmp_path):
    large = np.arange(60_000, dtype=np.float32).reshape(-1, 3)
    first = {"text": np.array("é"), "none": np.zeros((0, 4)), "turned": large[:5].T, "large": large[:7]}
    stored = write_arrays(tmp_path, chunks_of(iter([first, {"large": large[7:]}])))
    for name, expected in (first | {"large": large}).items():
        found = StoredArrays(tmp_path, stored)[name]
        np.testing.assert_array_equal(found, expected, strict=True)
        np.testing.assert_array_equal(np.load(Path(tmp_path, stored[name].file)), expected, strict=True)
        assert not found.flags.writeable


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (np.zeros(3), "arrays by name"),
        ({"../x": [1]}, "Name it with letters"),
        ({"x": [None]}, "numbers or text"),
        (iter([{"x": np.zeros((1, 2))}, {"x": np.zeros((1, 3))}]), "must agree"),
    ],
)
def test_faulty_features_are_refused(tmp_path, given, message):
    with pytest.raises(BenchError, match=message):
        write_arrays(tmp_path, chunks_of(given))
