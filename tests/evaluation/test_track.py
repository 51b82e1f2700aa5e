"""`bench track`, and SEC on colour video. But for one test, the true masks stand in for the networks."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import bench
from bench.cli.main import app
from bench.core import learned
from bench.features.keys import recording_digest
from bench.features.streams import narrowed
from bench.io.media.video import is_preview, write_video
from bench.records.provenance import provenance
from bench.vision.video.key_masks import KeyMasks, packed
from bench.vision.video.steadying import Motions
from tests.io.test_pretrained import write_model
from tests.vision.tracking.scenes import CUP, HAND, OTHER, recording_of, stacking

FRAMES = stacking()
NAMES = {HAND: "left hand", CUP: 'tasse "é"'}
QUIET = {"jobs": 1, "figures": False, "mlflow": False}


@pytest.fixture
def tracker(tmp_path, monkeypatch):
    """The stand-in. It counts its `calls`, and finds the `hands` and `motions` that it is given."""
    state = SimpleNamespace(calls=0, hands=(HAND,), motions=np.zeros((0, 3, 3), np.float32))

    def track_video(read, n_frames, *_):
        state.calls += 1
        keys = [*range(0, n_frames - 1, 2), n_frames - 1]
        maps = [packed(FRAMES[frame][2]) for frame in keys]
        return KeyMasks(FRAMES[0][2].shape, keys, maps, state.hands, NAMES, Motions(state.motions))

    monkeypatch.chdir(tmp_path)
    for name in bench.make_method("sec", {"source": "video"}).pretrained(["colour"]):
        write_model(tmp_path / name)  # A folder comes before the hub's model of that name.
    monkeypatch.setattr("bench.vision.video.pipeline.track_video", track_video)
    monkeypatch.setattr(learned, "installed", lambda: True)
    write_video(tmp_path / "take.mp4", (colour for colour, _, _ in FRAMES), 10)
    return state


def dataset_of(**streams):
    recordings = {name: replace(recording_of(FRAMES, **streams), id=name) for name in "ab"}
    truth = dict.fromkeys("ab", (bench.Segment(10, 31, "Stacking"),))
    protocol = bench.Protocol("one", "classify", (bench.Fold("1", ("a",), ("b",)),))
    return bench.Dataset(
        "blocks", recordings, truth, {"one": protocol}, may_repeat=("colour", "depth", "masks")
    )


@pytest.fixture
def model():
    return bench.fit("sec", dataset_of(), jobs=1)


def features(recording):
    return bench.features_of(bench.make_method("sec"), recording).arrays


@pytest.mark.parametrize("kind", ["video", "swaying", "rgbd"])
def test_the_folder_gives_what_the_video_gives_also_without_the_extra(tracker, model, monkeypatch, kind):
    video = recording_of(FRAMES, masks=None) if kind == "rgbd" else bench.open_recording("take.mp4")
    if kind == "swaying":
        tracker.motions = np.array([[[1, 0, n % 2 / 160], [0, 1, 0], [0, 0, 1]] for n in range(42)], "f")
    [action], expected = bench.predict(model, video), features(video)
    [tracked] = bench.track(video, "out")
    assert (action.hand, action.primary, tracker.calls) == (NAMES[HAND], NAMES[CUP], 1)
    assert (tracked.folder / "rgb.mp4").exists() == (kind == "video")

    monkeypatch.setattr(learned, "installed", lambda: False)
    assert bench.predict(model, "out") == [action]
    for name, array in features(bench.open_recording("out")).items():
        np.testing.assert_array_equal(array, expected[name], name)


def test_all_presets_share_the_tracks(tracker):
    bench.track("take.mp4", "out")
    for name in ("sec", "sec-paper", "sec-layered", "sec-enriched"):
        bench.features_of(bench.make_method(name, {"video.device": "cpu"}), bench.open_recording("take.mp4"))
    assert tracker.calls == 1


def test_the_command_lists_what_it_found(tracker, tmp_path):
    result = CliRunner().invoke(app, "track take.mp4 --out out --preview seen.mp4", catch_exceptions=False)
    rows = [line.split() for line in result.stdout.splitlines()]
    assert rows[2][:4] == ["1", "hand", "left", "hand"]
    assert rows[4] == ["3", "object", "0", "42", "42"]
    assert "prompts.csv" in result.stdout
    assert is_preview(tmp_path / "seen.mp4")


def test_extract_and_check_work_on_video(tracker):
    assert bench.extract("sec", "take.mp4", "graphs.npz", preview="seen.mp4")["contacts"][0] > 0
    findings = bench.check_method("sec", dataset_of(masks=None, depth=None), new_process=False)
    assert "ok" in {finding.outcome for finding in findings}


def test_a_worker_that_would_use_another_tracker_is_refused(tracker, monkeypatch):
    def run(workers, tasks, *_):
        monkeypatch.setattr(learned, "installed", lambda: False)
        return [(name, task()) for name, task in tasks.items()]

    monkeypatch.setattr("bench.features.workers.Workers.run", run)
    with pytest.raises(bench.BenchError, match="differ on a worker"):
        bench.extract_dataset("sec", dataset_of(masks=None))


def test_several_recordings_get_a_folder_each(tracker, tmp_path):
    (tmp_path / "other.mp4").write_bytes((tmp_path / "take.mp4").read_bytes())
    bench.track(["take.mp4", "other.mp4"], "all")
    assert [bench.open_recording(f"all/{name}").hands for name in ("take", "other")] == [(HAND,)] * 2


@pytest.mark.parametrize("mode", ["P", "RGB", "RGBA", "reordered"])
def test_a_corrected_mask_is_read_and_never_overwritten(tracker, tmp_path, mode):
    for _ in range(2):
        bench.track("take.mp4", "out")
    with Image.open(file := tmp_path / "out/masks/000020.png") as image:
        image.paste(OTHER, (0, 100, 20, 120))
        expected = np.array(image)
        (image.remap_palette([0, 3, 1, 2]) if mode == "reordered" else image.convert(mode)).save(file)
    np.testing.assert_array_equal(list(bench.open_recording("out").masks())[20], expected)
    with pytest.raises(bench.BenchError, match="changed since"):
        bench.track("take.mp4", "out")


def test_a_soft_brush_is_refused(tracker, tmp_path):
    bench.track("take.mp4", "out")
    Image.new("RGB", (160, 120), (1, 2, 3)).save(tmp_path / "out/masks/000020.png")
    with pytest.raises(bench.BenchError, match=r"000020.png has the colour #010203"):
        list(bench.open_recording("out").masks())


@pytest.mark.parametrize(
    ("out", "options", "message"),
    [
        ("take.mp4", {}, "is a file"),
        (".", {}, "holds this command's input"),
        ("facebook", {}, "files that bench did not write"),
        ("take.mp4/out", {}, "input|could not be written"),
        ("out", {"preview": "out/seen.mp4"}, "would lie in the recording"),
        ("out", {"preview": "take.mp4"}, "input"),
        ("out", {"settings": {"source": "rgbd"}}, "source=video or source=video-2d"),
        ("out", {"settings": {"threshold": 0.5}}, "no setting of bench track"),
    ],
)
def test_mistakes_are_refused_before_any_work(tracker, out, options, message):
    with pytest.raises(bench.BenchError, match=message):
        bench.track("take.mp4", out, **options)
    assert not tracker.calls


def test_without_the_extra_nothing_runs(tracker, monkeypatch, tmp_path):
    monkeypatch.setattr(learned, "installed", lambda: False)
    with pytest.raises(bench.BenchError, match="uv sync --extra learned"):
        bench.track("take.mp4", "out")
    with pytest.raises(bench.BenchError, match="uv sync --extra learned"):
        bench.run_grid(["majority", "sec"], [dataset_of(masks=None, depth=None)], **QUIET)
    assert not bench.read_runs()
    assert not (tmp_path / "out").exists()


def test_a_video_without_a_hand_says_so(tracker, model, caplog):
    tracker.hands = ()
    assert {action.label for action in bench.predict(model, "take.mp4")} <= {bench.UNKNOWN}
    bench.track("take.mp4", "out")
    assert caplog.text.count("found no hand. Show it one in prompts.csv") == 2
    with pytest.raises(bench.BenchError, match="still_camera = true and no hands"):
        bench.predict(model, "out")
    assert bench.predict(model, "out", settings={"data.hands": "[1]"})[0].label == "Stacking"


def test_a_still_camera_goes_with_masks_and_counts_only_if_set():
    plain = recording_of(FRAMES[:2])
    still = replace(plain, still_camera=True)
    assert [narrowed(still, [name]).still_camera for name in ("masks", "colour")] == [True, False]
    assert recording_digest(still) != recording_digest(plain)
    assert recording_digest(narrowed(still, ["colour"])) == recording_digest(narrowed(plain, ["colour"]))


def test_another_tracker_than_in_training_is_named(tracker, caplog, tmp_path):
    data = dataset_of(masks=None, depth=None)
    bench.fit("sec", data, out="video.model", settings={"source": "video"}, jobs=1)
    bench.predict("video.model", "take.mp4")
    assert not caplog.text
    other = write_model(tmp_path / "tuned", {"config.json": "{}", "model.safetensors": "other"})
    calls = tracker.calls
    bench.predict("video.model", "take.mp4", settings={"video.model": str(other)})
    assert "trained on colour through facebook/sam2.1" in caplog.text
    assert f"now reads colour through {other}" in caplog.text
    assert tracker.calls == calls + 1
    bench.track("take.mp4", "out")
    bench.predict("video.model", "out")
    assert "The masks of out are not read" in caplog.text


def test_tables_mark_a_run_that_used_the_networks(tracker):
    runs = [
        bench.run("sec", dataset_of(), settings={"source": source}, **QUIET) for source in ("video", "masks")
    ]
    assert [len(run.method.pretrained) for run in runs] == [2, 0]
    assert "torch" not in runs[1].provenance.versions
    table = bench.compare(runs).render("text")
    assert "source=video°" in table
    assert "masks†°" not in table


@pytest.mark.learned
def test_the_networks_track_a_simulated_video(tmp_path, monkeypatch):
    options = {"subjects": "2", "repeats": "1", "chains": "0"}
    data = bench.open_dataset("tabletop", options)
    model = bench.fit("sec", data, jobs=1)
    assert provenance(with_networks=True).versions.keys() >= {"torch", "transformers"}
    take = next(iter(data.recordings.values()))
    write_video(video := tmp_path / "take.mp4", list(take.colour())[:90:3], take.fps / 3)
    [tracked] = bench.track(video, tmp_path / "out")
    assert {one.is_hand for one in tracked.objects} == {True, False}
    expected = bench.predict(model, video)
    monkeypatch.setattr(learned, "installed", lambda: False)
    assert bench.predict(model, tmp_path / "out") == expected
