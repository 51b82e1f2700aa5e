import shutil
from dataclasses import replace

import numpy as np
import pytest
from typer.testing import CliRunner

import bench
from bench import BenchError, BoxTracks, Recording, Stream
from bench.cli.main import app
from bench.io.media.video import write_video
from bench.reporting.explanations.frames import read_frames
from tests.evaluation import toys
from tests.reporting import made

QUICK = {"jobs": 1, "figures": False, "mlflow": False}
TELLING = """

from bench import Exhibit, Grid


@dataclass
class Telling(Nearest):
    def fit(self, training):
        super().fit(training)
        self.subjects = sorted({example.subject for example in training.examples})
        if (HERE / "drift").exists():
            self.means += 0.05

    def explain_spans(self, train, questions):
        if (HERE / "careless").exists():
            return [[Exhibit("Bad", [Grid("", [[1], [1, 2]])])] for _ in questions]
        return [[Exhibit("Trained on", [Grid(f"jitter {self.jitter}", [self.subjects])])] for _ in questions]
"""
LOADER = (
    "import bench\n\ndef load():\n    open('loaded', 'w').close()\n    return bench.open_dataset('data')\n"
)


@pytest.fixture
def plugin(tmp_path, monkeypatch):
    """A plug-in beside filmed data, in which the truth of take00 is the wrong way round."""
    monkeypatch.chdir(tmp_path)
    table = toys.write_dataset(tmp_path / "data") / "annotations.csv"
    swapped = table.read_text().replace("take00,cut", "take00,_").replace("take00,stir", "take00,cut")
    table.write_text(swapped.replace("take00,_", "take00,stir"))
    for number, folder in enumerate(sorted(table.parent.glob("take*"))):
        noise = np.random.default_rng(number).integers(0, 8, (32, 48, 3), np.uint8)
        write_video(folder / "video.mp4", (noise + np.uint8(10 * frame) for frame in range(20)), 10)
    toys.write_plugin(tmp_path)
    (tmp_path / "mine.py").write_text(toys.PLUGIN + TELLING)
    return "mine.py:Telling"


def notes(explanation):
    return " ".join(explanation.segments[0].notes)


def test_the_model_is_that_of_the_recordings_own_fold(plugin):
    run = bench.run(plugin, "data", "classify", seed=3, **QUICK)
    first = bench.explain(run, "take00", method=plugin)
    assert [segment.judgement.finding for segment in first.segments] == ["wrong label"] * 2
    assert first.segments[0].exhibits[0].items[0].cells == [["p1", "p2"]]
    assert "changed" not in notes(first)
    [other] = bench.explain("Telling", "take21", at=1.5, method=plugin).segments
    assert (other.judgement.finding, other.judgement.span) == ("right", (10, 20))
    assert other.exhibits[0].items[0].cells == [["p0", "p1"]]
    assert [frame.caption for frame in other.frames] == [f"Frame {n}" for n in (11, 13, 16, 18)]
    assert [round(frame.image.mean() / 10) for frame in other.frames] == [11, 13, 16, 18]


def test_a_model_that_answers_differently_is_not_shown(plugin, tmp_path):
    run = bench.run(plugin, "data", "segment", **QUICK)
    (tmp_path / "drift").touch()
    explanation = bench.explain(run, "take00", method=plugin)
    assert "it is not the model of this run" in notes(explanation)
    assert (explanation.segments[0].exhibits, len(explanation.segments[0].frames)) == ([], 4)
    (tmp_path / "drift").rename(tmp_path / "careless")
    assert "needs rows of one length" in notes(bench.explain(run, "take00", method=plugin))


def test_a_tuned_fold_is_fitted_with_its_own_choice(plugin):
    run = bench.run(plugin, "data", "classify", tune={"jitter": [0.02, 0.03]}, **QUICK)
    chosen = run.tuning.folds[run.recordings["take10"].fold].values["jitter"]
    exhibits = bench.explain(run, "take10", method=plugin).segments[0].exhibits
    assert exhibits[0].items[0].caption == f"jitter {chosen}"


def test_a_run_never_starts_a_users_code(plugin, tmp_path):
    (tmp_path / "loader.py").write_text(LOADER)
    run = bench.run(plugin, "loader.py:load", "classify", **QUICK)
    for trace in ("loaded", "trace"):
        (tmp_path / trace).unlink()
    page = bench.write_report(mlflow=False).read_text("utf-8")
    assert all(remedy in page for remedy in ("name it with --data", "name it in bench explain with --method"))
    assert not (tmp_path / "loaded").exists()
    assert not (tmp_path / "trace").exists()
    [segment] = bench.explain(run, "take00", "0f", data="loader.py:load").segments
    assert (len(segment.frames), segment.exhibits) == (4, [])
    assert list(segment.judgement.class_scores) == [segment.judgement.predicted_label]


def test_data_that_has_moved_changed_or_gone(plugin, tmp_path, monkeypatch):
    run = bench.run(plugin, "data", "classify", results=tmp_path / "results", **QUICK)
    (tmp_path / "elsewhere").mkdir()
    with monkeypatch.context() as patch:
        patch.chdir(tmp_path / "elsewhere")
        assert bench.explain(run.folder, "take00").segments[0].frames
    shutil.copytree("data", "moved")
    table = tmp_path / "data" / "annotations.csv"
    table.write_text(table.read_text().replace("take11,cut", "take11,stir"))
    changed = bench.explain(run, "take00", method=plugin)
    assert "The model is not shown. The data has changed since the run." in notes(changed)
    assert "These frames are from today's files." in notes(changed)
    shutil.rmtree("data")
    gone = bench.explain(run, "take00", at=0.5, method=plugin)
    assert "Say where it is with --data." in notes(gone)
    assert "0.0 to 1.0 s (frames 0 to 10): wrong label" in str(gone)
    found = bench.explain(run, "take00", data=tmp_path / "moved", method=plugin).segments[0]
    assert found.frames
    assert found.exhibits


def test_the_reports_time_limit_leaves_the_command(plugin):
    bench.run("majority", "data", "classify", **QUICK)
    assert "data:image/jpeg" in bench.write_report(mlflow=False).read_text("utf-8")
    page = bench.write_report(minutes=1e-9, mlflow=False).read_text("utf-8")
    assert "time for pictures was used up" in page
    assert "data:image/jpeg" not in page


def test_given_masks_and_boxes_are_drawn_and_depth_stands_in_for_colour():
    grey, mask = np.full((40, 80, 3), 90, np.uint8), np.zeros((40, 80), np.int32)
    mask[10:30, 20:60] = 3
    boxes = BoxTracks(np.array([1]), np.array([3]), np.array([[20.0, 10]]), np.array([[60.0, 30]]))
    streams = {"colour": [grey] * 2, "masks": [mask] * 2, "depth": [1 + mask.astype(np.float32)] * 2}
    streams = {name: Stream(frames.__iter__) for name, frames in streams.items()}
    recording = Recording("take", 2, boxes=Stream(lambda: boxes), **streams)
    plain, masked, boxed = (read_frames(recording, {1}, [name])[1] for name in ("colour", "masks", "boxes"))
    assert (plain == 90).all()
    assert (masked[110, 100] != 90).any()
    assert (boxed[110, 100] == 90).all()
    assert (boxed[110, 80] != 90).any()
    depth = read_frames(replace(recording, colour=None), {1}, ["depth"])[1]
    assert depth[0, 0, 0] > depth[80, 160, 0]
    assert read_frames(replace(recording, colour=None, depth=None), {1}, [])[1].any()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["b", "take0"], "neither a run's folder.*methods are a"),
        (["a", "tak0"], "Did you mean take0"),
        (["a", "take0", "soon"], "is no time"),
        (["a", "take0", -1], "is no time"),
        (["a", "take0", 2.5], "frame rate of take0 is not known"),
        (["a", "take0", "100f"], "past its end"),
    ],
)
def test_wrong_requests_are_refused(tmp_path, arguments, message):
    made.run(tmp_path, "a", [9, 7], outside=True)
    with pytest.raises(BenchError, match=message):
        bench.explain(*arguments, results=tmp_path)


def test_a_note_on_one_segment_is_printed_with_it(tmp_path):
    explanation = bench.explain(made.run(tmp_path, "a", [9, 7], outside=True), "take1", results=tmp_path)
    explanation.segments[0].notes.append("Of the first.")
    text = str(explanation)
    assert text.index("Of the first.") < text.index("frames 80 to 90")
    assert text.count("made elsewhere") == 1


def test_the_command_prints_the_mistakes_and_replaces_only_its_own_page(tmp_path):
    run = made.run(tmp_path, "a", [9, 7], outside=True)
    arguments = ["explain", run.id, "take1", "--results", str(tmp_path)]
    for _ in range(2):
        printed = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    assert "3 of 10 segments wrong." in printed
    assert "The predictions were made elsewhere." in printed
    [page] = (tmp_path / "explanations").iterdir()
    assert printed.rstrip().endswith(str(page))
    page.write_text("<p>My own page")
    with pytest.raises(BenchError, match="not an explanation that bench wrote"):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
