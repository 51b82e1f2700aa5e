from dataclasses import dataclass
from fractions import Fraction

import numpy as np
import pytest

import bench
from bench import BenchError, Prompt, open_recording
from bench.evaluation.resampling import Resampled
from bench.features.extractor import Extractor
from bench.features.keys import recording_digest
from bench.features.streams import narrowed
from bench.io.tracks.prompts import read_prompts
from tests.io.samples import brightening, encode, moving_square, put, save_frames

HEADER = "frame,name,x0,y0,x1,y1,x,y\n"
TEXT = HEADER + "5,left hand,,,,,30,20\n0,cup,4,6,12.5,16,,\n"
PROMPTS = (Prompt(0, "cup", box=(4, 6, 12.5, 16)), Prompt(5, "left hand", point=(30, 20)))


def video(path):
    return encode(put(path, b""), moving_square(), "mpeg4")


@dataclass
class Counting(bench.Method):
    needs = (("colour",),)

    def extract(self, recording):
        return {"n": np.array([len(recording.prompts)])}

    def fit(self, training):
        self.label = training.examples[0].segments[0].label

    def classify(self, features, spans):
        return [bench.Segment(*span, self.label) for span in spans]


class Prompted(Counting):
    takes_prompts = True


@pytest.mark.parametrize(
    "text",
    [
        TEXT,
        "\ufeffMy prompts\r\n\r\nFrame; Label ;Left;Top;Right;Bottom;X;Y\r\n"
        "0;cup;4;6;12,5;16\r\n;;\r\n5.0;left hand;NA;NA;NA;NA;30;20\r\n",
        "frame,name,x,y,w,h\n0,cup,4,6,8.5,10\n5,left hand,30,20,,\n",
        "name,frame,cx,cy,w,h,x,y\ncup,0,8.25,11,8.5,10,,\nleft hand,5,,,,,30,20\n",
    ],
)
def test_spellings_give_the_same_prompts(tmp_path, text):
    assert read_prompts(put(tmp_path / "prompts.csv", text), 12, (48, 32)) == PROMPTS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "12,cup,,,,,3,4", "line 2: there is no frame 12.* 0 to 11"),
        (HEADER + "0,cup,,,,,3,32", "line 2: the point lies outside.*48 wide and 32 high"),
        (HEADER + "0,cup,4,6,49,16,,", "the box reaches outside"),
        (HEADER + "0,cup,4,6,4,16,,", "is empty"),
        (HEADER + "0,cup,4,6,12,16,5,7", "both a box and a point"),
        (HEADER + "0,cup,,,,,,", "neither a box nor a point"),
        (HEADER + "0,cup,4,6,,,,", "x0, y0 make neither"),
        (HEADER + "0,,,,,,3,4", "name is blank"),
        (HEADER + "0,cup,,,,,0.3,0.4", "shares of the picture"),
        (HEADER + "0,cup,,,,,3,4\n0,cup,,,,,5,6", "line 3: 'cup' already has a prompt"),
        (HEADER + "0,cup,,,,,3,4\n1,Cup,,,,,5,6", "nearly the same"),
        ("frame,x,y\n0,3,4", "Give the columns frame and name"),
        ("frame,name\n0,cup", "Give the columns frame and name"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(BenchError, match=message):
        read_prompts(put(tmp_path / "prompts.csv", text), 12, (48, 32))


@pytest.mark.parametrize(
    ("colour", "prompts", "given"),
    [
        ("take.mp4", "take.prompts.csv", "take.mp4"),
        ("take/tracked.mp4", "take/tracked.prompts.csv", "take"),
        ("take/clip.mp4", "take/prompts.csv", "take"),
        ("take/clip.mp4", "take/prompts.csv", "take/clip.mp4"),
        ("take/rgb", "take/prompts.csv", "take"),
        ("take/rgb", "take/prompts.csv", "take/rgb"),
        ("take", "take/prompts.csv", "take"),
    ],
)
def test_prompts_are_found_and_are_no_stream(tmp_path, colour, prompts, given):
    video(tmp_path / colour) if "." in colour else save_frames(tmp_path / colour, moving_square())
    put(tmp_path / prompts, TEXT)
    recording = open_recording(tmp_path / given)
    assert (recording.prompts, list(recording.streams)) == (PROMPTS, ["colour"])


@pytest.mark.parametrize(
    ("other", "message"), [("b.mp4", "beside several videos"), ("a.prompts.csv", "could both be")]
)
def test_prompts_of_unclear_meaning_are_refused(tmp_path, other, message):
    put(tmp_path / "prompts.csv", TEXT)
    video(tmp_path / other) if other.endswith("mp4") else put(tmp_path / other, TEXT)
    with pytest.raises(BenchError, match=message):
        open_recording(video(tmp_path / "a.mp4"))


def test_a_misnamed_file_is_refused(tmp_path):
    video(tmp_path / "take" / "rgb.mp4")
    put(tmp_path / "take" / "prompt.csv", TEXT)
    with pytest.raises(BenchError, match=r"Give it as prompts\.csv"):
        open_recording(tmp_path / "take")


def test_dropped_frames_make_the_numbers_ambiguous(tmp_path):
    ticks = [*range(10), *range(20, 40)]
    path = encode(tmp_path / "take.mkv", brightening(40)[ticks], "mpeg4", ticks)
    put(tmp_path / "take.prompts.csv", HEADER + "25,cup,,,,,3,4")
    with pytest.raises(BenchError, match="two meanings"):
        open_recording(path)
    assert open_recording(path, {"frame_numbers": "stored"}).prompts[0].frame == 25


def test_a_folder_of_classes_applies_its_settings(tmp_path):
    for index, name in enumerate(["cut/a", "cut/b", "stir/c", "stir/d"]):
        encode(put(tmp_path / f"{name}.mp4", b""), moving_square(12 + index), "mpeg4")
    put(tmp_path / "cut" / "a.prompts.csv", "frame,name,x,y\n1,Gripper,3,4\n1,handle,9,9\n")
    put(tmp_path / "typo.prompts.csv", TEXT)
    put(tmp_path / "dataset.toml", 'hands = ["gripper"]\nfirst_frame = 1')
    dataset = bench.open_dataset(tmp_path)
    assert len(dataset.recordings) == 4
    assert [(p.frame, p.is_hand) for p in dataset.recordings["cut/a"].prompts] == [(0, True), (0, False)]
    assert "typo.prompts.csv looks like prompts, but is not read" in dataset.notes[0]


def test_only_a_method_that_asks_sees_prompts_and_extracts_again(tmp_path):
    plain = open_recording(path := video(tmp_path / "take.mp4"))
    put(tmp_path / "take.prompts.csv", TEXT)
    both = plain, open_recording(path)
    assert len(set(map(recording_digest, both))) == 2
    assert [bench.features_of(Prompted(), each).arrays["n"][0] for each in both] == [0, 2]
    assert bench.features_of(Counting(), both[1]).arrays["n"][0] == 0
    assert len({Extractor(Counting()).key(narrowed(each, ["colour"])).digest for each in both}) == 1
    assert narrowed(both[1], [], prompts=True).prompts == ()


def test_a_run_with_prompts_is_marked(tmp_path):
    for index, name in enumerate("ab"):
        encode(put(tmp_path / "data" / f"{name}.mp4", b""), moving_square(12 + index), "mpeg4")
    put(tmp_path / "data" / "annotations.csv", "recording,label,split\na,cut,train\nb,cut,test\n")
    put(tmp_path / "data" / "a.prompts.csv", TEXT)
    options = {"jobs": 1, "results": tmp_path / "results", "figures": False, "mlflow": False}
    runs = bench.run_grid([Counting, Prompted], [tmp_path / "data"], **options)
    assert [(run.method.given_tracks, run.method.given_hands) for run in runs] == [(False,) * 2, (True,) * 2]


def test_prompts_follow_resampling():
    last = Prompt(11, "cup", point=(8, 8))
    recording = bench.Recording("take", 12, prompts=(*PROMPTS, Prompt(10, "cup", point=(2, 2)), last))
    assert Resampled(recording, Fraction(2), 0.5).recording.prompts == (
        Prompt(0, "cup", box=(2, 3, 6.25, 8)),
        Prompt(3, "left hand", point=(15, 10)),
        Prompt(5, "cup", point=(4, 4)),
    )
