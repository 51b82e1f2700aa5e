"""Cached features never outlive the code or the files that made them."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
import pytest

import bench
from bench.core.paths import PACKAGE
from bench.core.source import import_closure, imported_names
from bench.features.cache import Cache
from bench.features.extractor import Extractor
from bench.io.modules import _imported_names
from bench.methods.bof.trajectories import Trajectories
from bench.vision.trajectories import TrackSettings
from tests.evaluation.toys import write_dataset

PLUGIN = """
import functools, importlib, os, sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
import cv2, numpy as np
from bench import Method, Segment
HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "lib"))
def hidden(name):
    return HERE.parent / ".".join([name, "npy"])
{top}
@dataclass
class Mine(Method):
    picture: str = "gain.png"
    folder: Path = Path("ckpt")
    needs = (("features",),)
    def __post_init__(self):
        {made}
    def extract(self, recording):
        recording.features()
        with open("calls.log", "a") as log:
            log.write("called")
        return dict(gain=np.array(float({gain})))
    def fit(self, training):
        {fit}
    def classify(self, features, spans):
        label = "cut" if features.arrays["gain"] * getattr(self, "sign", 1) == 1 else "stir"
        return [Segment(*span, label) for span in spans]
    def segment(self, features):
        return self.classify(features, [(0, features.n_frames)])
"""
WAYS = {
    "in extract": {"gain": "np.load(hidden('w'))[0]"},
    "at import": {"top": "W = np.load(hidden('w'))", "gain": "W[0]"},
    "when made": {"made": "self.w = np.load(hidden('w'))", "gain": "self.w[0]"},
    "once": {"top": "once = functools.cache(lambda: np.load(hidden('w')))", "gain": "once()[0]"},
    "mapped": {"gain": "np.memmap(hidden('w'), float, offset=128)[0]"},
    "in a thread": {"gain": "ThreadPoolExecutor().submit(np.load, hidden('w')).result()[0]"},
    "from C, by a parameter": {"gain": "cv2.imread(self.picture).max()"},
    "from C, by a constant": {"gain": "cv2.imread(str(HERE.parent / 'ckpt' / 'inner.png')).max()"},
    "from C, by a pattern": {"gain": "cv2.imread(f'{self.picture[:4]}.png').max()"},
    "from C, in a folder": {"gain": "cv2.imread(str(self.folder / '.'.join(['inner', 'png']))).max()"},
    "a listing": {"gain": "len(os.listdir(HERE.parent / 'many'))"},
    "a file that may exist": {"gain": "1 + Path('many/1.txt').exists()"},
    "a module elsewhere": {"top": "import far_away", "gain": "far_away.GAIN"},
    "a module by name": {"gain": "importlib.import_module('far_away').GAIN"},
    "a module's own file": {"top": "import far_reader", "gain": "far_reader.W[0]"},
    "a variable": {"gain": "os.environ['MY_GAIN']"},
}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A function that sets the gain in every file, with the working folder in a small project."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for folder in ("a", "b", "lib", "ckpt", "many"):
        Path(folder).mkdir()
    write_dataset(tmp_path / "data", labels=("cut", "stir", "stir"))
    Path("lib/far_reader.py").write_text("import numpy\nW = numpy.load('w.npy')")

    def set_gain(gain):
        np.save("w.npy", [float(gain)])
        for picture in ("gain.png", "ckpt/inner.png"):
            cv2.imwrite(picture, np.full((2, 2), gain, np.uint8))
        for number in range(gain):
            Path(f"many/{number}.txt").touch()
        Path("lib/far_away.py").write_text(f"GAIN = {gain}{' ' * gain}")
        monkeypatch.setenv("MY_GAIN", str(gain))

    set_gain(1)
    yield set_gain
    for name in ("far_away", "far_reader"):
        sys.modules.pop(name, None)


def plugin(folder="a", top="", made="pass", gain="1", fit="pass"):
    Path(folder, "mine.py").write_text(PLUGIN.format(top=top, made=made, gain=gain, fit=fit))
    return f"{folder}/mine.py:Mine"


def gains(method, data="data", jobs=1, name="gain"):
    done = bench.extract_dataset(method, data, jobs=jobs)
    return {float(done.cache.features(e).arrays[name].max()) for e in done.entries.values()}, done.n_new


def run(method, **options):
    return bench.run(method, "data", jobs=1, mlflow=False, figures=False, **options)


def rows(**options):
    (column,) = bench.compare(**options).columns
    return {name: [each.seed for each in result.runs] for name, result in column.results.items()}


@pytest.mark.parametrize("way", WAYS)
def test_a_plug_in_is_extracted_again_when_what_it_reads_changes(project, way):
    method = plugin(**WAYS[way])
    assert [gains(method), gains(method)] == [({1}, 6), ({1}, 0)]
    project(2)
    assert [gains(method), gains(method)] == [({2}, 6), ({2}, 0)]


def test_new_processes_and_workers_agree_on_what_was_read(project):
    method = plugin(top=WAYS["once"]["top"] + "\nimport time", gain="time.sleep(0.3) or once()[0]")
    script = f"""
        import bench, bench.features.pool
        bench.features.pool.START_AFTER_S = 0
        done = bench.extract_dataset({method!r}, "data", jobs=2)
        print(done.n_new, {{float(done.cache.features(e).arrays["gain"]) for e in done.entries.values()}})
    """
    assert in_new_process(script) == "6 {1.0}"
    assert gains(method) == ({1}, 0)
    project(2)
    assert in_new_process(script) == "6 {2.0}"
    project(1)
    assert gains(method) == ({1}, 0)


def test_a_class_in_a_script_is_watched_in_the_workers(project):
    plugin(
        top="import time\nW = np.load('w.npy')", gain="time.sleep(0.5) or W[0] * cv2.imread('gain.png').max()"
    )
    with Path("a/mine.py").open("a") as script:
        script.write("""
if __name__ == "__main__":
    import bench, bench.features.pool
    bench.features.pool.START_AFTER_S = 0
    for entry in bench.extract_dataset(Mine, "data", jobs=2).entries.values():
        print({"w.npy", "gain.png"} <= {Path(path).name for path in entry.inputs})
""")
    environment = os.environ | {"PYTHONPATH": str(PACKAGE.parent)}
    assert subprocess.check_output([sys.executable, "a/mine.py"], env=environment).split() == [b"True"] * 6


def test_a_changed_recording_costs_a_plug_in_only_that_one(project):
    method = plugin(**WAYS["once"])
    gains(method)
    np.save("data/take00/features.npy", np.zeros((30, 4), np.float32))
    assert gains(method) == ({1}, 1)


def test_copies_of_a_plug_in_keep_their_own_weights_and_rows(project):
    for gain, folder in enumerate("ab", 1):
        np.save(f"{folder}/w.npy", [gain])
        assert gains(plugin(folder, gain="np.load(HERE / 'w.npy')[0]")) == ({gain}, 6)
        run(f"{folder}/mine.py:Mine")
    assert rows() == {"Mine (a)": [0], "Mine (b)": [0]}


def test_a_class_that_holds_old_weights_leaves_nothing_for_other_processes(project):
    plugin("lib", **WAYS["once"])
    script = "import sys; sys.path.append('lib'); import bench, mine, numpy\n"
    script += (
        "def gain(take): return bench.features_of(mine.Mine(), bench.open_recording(take)).arrays['gain']\n"
    )
    assert (
        in_new_process(script + "gain('data/take00'); numpy.save('w.npy', [2.]); print(gain('data/take01'))")
        == "1.0"
    )
    assert in_new_process(script + "print(gain('data/take01'))") == "2.0"


def test_a_users_loader_is_watched_too(project):
    source = """
        from functools import partial
        from pathlib import Path
        import numpy as np
        from bench import Dataset, Fold, Protocol, Recording, Segment, Stream
        def read(path):
            return np.sign(np.abs(np.load(path))) * np.load("w.npy")
        def load():
            takes = {
                p.parent.name: Recording(p.parent.name, 30, features=Stream(partial(read, p), [p]))
                for p in Path("data").glob("*/features.npy")
            }
            protocols = {"one": Protocol("one", "classify", (Fold("1", ("take00",), ("take10",)),))}
            return Dataset("mine", takes, dict.fromkeys(takes, [Segment(0, 30, "cut")]), protocols)
    """
    Path("a/loader.py").write_text(textwrap.dedent(source))

    def found():
        return gains("features-svm", "a/loader.py:load", name="values")

    assert [found(), found()] == [({1}, 6), ({1}, 0)]
    np.save("data/take00/features.npy", np.ones((30, 4), np.float32))
    assert found() == ({1}, 1)
    project(2)
    assert found() == ({2}, 6)


def test_an_edited_reader_in_python_is_noticed():
    method = bench.make_method("features-svm")
    for value, read in enumerate([lambda: np.full((3, 1), 0), lambda: np.full((3, 1), 1)]):
        recording = bench.Recording("take", 3, features=bench.Stream(read, recipe="the same"))
        assert bench.features_of(method, recording).arrays["values"].max() == value


@pytest.mark.parametrize("reads", [WAYS["once"], {"fit": "self.sign = np.load(hidden('w'))[0]"}])
def test_resuming_redoes_the_folds_whose_files_have_changed(project, reads):
    stop = "; assert os.system('mkdir first 2>/dev/null') == 0 or os.system('test -d go') == 0"
    method = plugin(**reads | {"fit": reads.get("fit", "pass") + stop})
    with pytest.raises(bench.BenchError, match="2 of 3 folds failed"):
        run(method)
    Path("go").mkdir()
    project(2)
    assert {s.label for segments in run(method).predictions().values() for s in segments} == {"stir"}


def test_the_leaderboard_runs_again_when_weights_change(project, monkeypatch, tmp_path):
    monkeypatch.setenv("BENCH_DATA", str(tmp_path))
    protocol = run("majority").protocol.name
    plan = f'methods = [{{name = "{plugin(**WAYS["once"])}"}}]\n'
    plan += f'columns = [{{dataset = "data", protocol = "{protocol}"}}]'
    Path("plan.toml").write_text(plan)
    ids = []
    for gain in (1, 1, 2):
        project(gain)
        ids.append(bench.leaderboard("plan.toml", jobs=1).runs[0].id)
    assert ids[0] == ids[1] != ids[2]


def test_seeds_are_averaged_only_over_the_same_weights(project):
    saves = "cv2.imwrite('best.png', np.uint8([[training.seed]])); Path('best.png').read_bytes()"
    method = plugin(**WAYS["once"], fit="import time; time.sleep(0.02); " + saves)
    for seed in (0, 1):
        run(method, seed=seed)
    assert rows() == {"Mine": [0, 1]}
    project(2)
    run(method, seed=2)
    assert rows() == {"Mine": [2]}
    assert sorted(rows(all_versions=True).values()) == [[0, 1], [2]]


def test_two_plug_ins_of_one_name_are_two_rows_and_an_edit_replaces_its_own(project):
    run(plugin("a"))
    run(plugin("b"), seed=1)
    assert rows() == {"Mine": [0, 1]}  # An exact copy, as from another machine.
    run(plugin("b", gain="2"), seed=2)
    run(plugin("a", gain="3"), seed=3)
    assert rows() == {"Mine (a)": [3], "Mine (b)": [2]}
    assert list(rows(methods=["Mine (b)"]).values()) == [[2]]


def test_prediction_files_of_one_name_are_two_rows_unless_they_are_named(project):
    made = run("majority", results="elsewhere")
    for seed, folder in enumerate("ab"):
        file = shutil.copy(made.folder / "predictions.csv", folder)
        for name in (None, None, "ours"):
            bench.score_on_dataset(file, "data", name=name, seed=seed)
    assert rows() == {"ours": [0, 1], "predictions (a)": [0], "predictions (b)": [1]}


def test_a_subclass_gets_its_parents_features_only_if_it_extracts_alike():
    @dataclass(frozen=True)
    class OtherTracks(TrackSettings):
        pass

    @dataclass(kw_only=True)
    class OtherPreview(Trajectories):
        extra: int = 1

        def preview(self, shown): ...

    @dataclass(kw_only=True)
    class OtherDefault(Trajectories):
        tracks: TrackSettings = field(default_factory=lambda: TrackSettings(length=9))

    class OtherAttribute(Trajectories):
        packing = 3

    class OtherStep(Trajectories):
        def __post_init__(self):
            self.detect = print

    parent = Extractor(Trajectories()).digest
    assert Extractor(OtherPreview()).digest == parent
    others = [OtherDefault(), OtherAttribute(), OtherStep(), OtherPreview(tracks=OtherTracks())]
    assert parent not in [Extractor(method).digest for method in others]


def test_presets_share_an_extractor():
    for names in (
        ("sec", "sec-paper", "sec-layered"),
        ("idt", "idt-fv"),
        ("superpixel", "superpixel-discriminative"),
    ):
        assert len({Extractor(bench.make_method(name)).digest for name in names}) == 1


def in_new_process(script, **environment):
    command = [sys.executable, "-B", "-c", textwrap.dedent(script)]
    environment = os.environ | {"PYTHONPATH": str(PACKAGE.parent)} | environment
    return subprocess.run(
        command, env=environment, stdout=subprocess.PIPE, text=True, check=True
    ).stdout.strip()


def test_an_edit_of_the_package_changes_only_the_keys_that_it_shapes(project, tmp_path):
    for name in ("bench", "methods", "datasets"):
        shutil.copytree(
            PACKAGE.parent / name, Path("copy", name), ignore=shutil.ignore_patterns("__pycache__")
        )
    script = """
        import json, bench
        from bench.features.extractor import Extractor
        from bench.features.streams import narrowed
        simulated = next(iter(bench.open_dataset("tabletop", {"subjects": "2"}).recordings.values()))
        uses = {
            "dt": narrowed(simulated, ["colour"]),
            "sec": narrowed(simulated, ["graphs"]),
            "features-svm": bench.open_recording("data/take00"),
        }
        print(json.dumps({n: Extractor(bench.make_method(n)).key(r).digest for n, r in uses.items()}))
    """

    def changed_by(*files):
        for file in files:
            with Path("copy/bench", file).open("a") as source:
                source.write("EDITED = 1\n")
        before = dict(keys)
        keys.update(json.loads(in_new_process(script, PYTHONPATH=str(tmp_path / "copy"))))
        return {name for name in before if before[name] != keys[name]}

    keys = json.loads(in_new_process(script))
    after = ("methods/heads/svm.py", "methods/bof/bag.py", "methods/sec/learning.py", "cli/main.py", "api.py")
    assert changed_by(*after, "reporting/wording.py") == set()
    assert changed_by("vision/tracking/tracker.py", "io/media/images.py") == {"sec", "features-svm"}
    assert changed_by("vision/trajectories/flow.py") == {"dt"}
    assert changed_by("datasets/tabletop/simulation/sensor.py") == {"dt", "sec"}


def test_the_quick_search_finds_every_import_of_the_package():
    for file in PACKAGE.rglob("*.py"):
        names = set(_imported_names(file))
        assert names <= imported_names(file.read_text("utf-8"))
        assert not any(name.startswith(".") for name in names)
    assert PACKAGE / "vision/groups/histograms.py" in import_closure(["bench.methods.superpixel.mining"])[0]


def test_pruning_leaves_a_users_files(project):
    gains("features-svm", name="values")
    root = Cache.default().root
    own = [root / place / ("d" * 32) / "0.npy" for place in ("features", "partial")] + [
        root / "pins" / ("e" * 32)
    ]
    for path in own:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    bench.prune_cache(0)
    assert all(path.exists() for path in own)
    assert bench.cache_contents() == {}
