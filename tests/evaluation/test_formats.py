"""Annotations and predictions in every format, through datasets, `predict`, `score` and `convert`."""

import csv
import json
import re
import shutil
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import av
import numpy as np
import pympi
import pytest
from typer.testing import CliRunner

import bench
from bench import BenchError, Segment
from bench.cli.main import app
from bench.datasets.own import annotated_spans
from bench.io.annotations import segments
from bench.methods.majority import Majority
from tests.io.annotations.test_formats import spans
from tests.io.samples import brightening, encode, put
from tests.io.workbooks import write_workbook

FPS, LENGTH = 25, 100
TRUTH = {f"t{n}": [(5 + n, 40, "cut"), (50, 90 + n, "stir")] for n in range(3)}
ROWS = [(name, *span) for name, found in TRUTH.items() for span in found]
SUFFIXES = [".csv", ".json", ".vtt", ".srt", ".eaf"]
TEXTS = [
    *("<b>bold</b>", "salt & pepper", "&amp; &lt;", "a --> b", "two\nlines", "gap\n\n3\n", "=1+1", "'=2"),
    *("切菜", "7", "{\\an8}a\\N", "NOTE x", 'say "hi", go', "00:00:01,000 --> 00:00:02,000", "a\r\nb"),
]


@pytest.fixture(autouse=True)
def in_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put(Path("d/dataset.toml"), f"fps = {FPS}\n")
    for number, (name, found) in enumerate(TRUTH.items()):
        features = np.random.default_rng(number).normal(size=(LENGTH, 3)).astype(np.float32)
        for column, (start, stop, _) in enumerate(found):
            features[start:stop, column] += 2
        np.save(f"d/{name}.npy", features)
    put(Path("truth.csv"), table("recording,start,stop,label", ROWS))


def table(header, rows, separator=","):
    lines = [separator.join(map(str, row)) for row in rows]
    return "\n".join([header, *lines] if header else lines) + "\n"


def in_seconds(rows):
    return [(name, f"{a / FPS:.6f}", f"{b / FPS:.6f}", label) for name, a, b, label in rows]


def write_as(layout):
    if layout == ".csv":
        for name, found in TRUTH.items():
            put(Path(f"d/{name}.csv"), table("start,stop,label", found))
    elif layout in SUFFIXES:
        bench.convert("truth.csv", f"d/{{recording}}{layout}", settings={"fps": FPS})
    elif layout == "audacity":
        for name in TRUTH:
            put(Path(f"d/{name}.txt"), table("", [r[1:] for r in in_seconds(ROWS) if r[0] == name], "\t"))
    elif layout == "elan in folders":
        for name, found in TRUTH.items():
            document = pympi.Eaf()
            for start, stop, label in found:
                document.add_annotation("default", start * 40, stop * 40, label)
            Path(f"d/{name}").mkdir()
            document.to_file(f"d/{name}/annotations.eaf")
            shutil.move(f"d/{name}.npy", f"d/{name}/features.npy")
    elif layout == "boris":
        rows = [(f"obs {name}", f"/films/{name}.mp4", *rest) for name, *rest in in_seconds(ROWS)]
        put(
            Path("d/events.tsv"),
            table("Observation id\tMedia file\tStart (s)\tStop (s)\tBehavior", rows, "\t"),
        )
    elif layout == "smpte":
        rows = [(n, *(f"00:00:{f // FPS:02}:{f % FPS:02}" for f in (a, b)), label) for n, a, b, label in ROWS]
        put(Path("d/annotations.csv"), table("recording,start,stop,label", rows))
    else:
        rows = [[n, timedelta(seconds=a / FPS), timedelta(seconds=b / FPS), label] for n, a, b, label in ROWS]
        write_workbook("d/annotations.xlsx", {"Sheet1": [["recording", "start", "stop", "label"], *rows]})


def run_scores():
    return bench.run("majority", "d", jobs=1, figures=False, mlflow=False).metrics


@pytest.mark.parametrize("layout", [*SUFFIXES, "audacity", "elan in folders", "boris", "smpte", "workbook"])
def test_a_dataset_in_each_format_gives_the_same_scores(layout):
    late = [(name, start + 7, stop, label) for name, start, stop, label in ROWS]
    put(Path("found.csv"), table("recording,start,stop,label", late))
    shutil.copy("truth.csv", "d/annotations.csv")
    expected = bench.open_dataset("d").truth, run_scores(), bench.score("d", "found.csv").metrics
    assert 50 < expected[2]["accuracy"] < 100
    Path("d/annotations.csv").unlink()
    write_as(layout)
    assert (bench.open_dataset("d").truth, run_scores(), bench.score("d", "found.csv").metrics) == expected
    file = min(p for p in Path("d").rglob("*.*") if p.suffix not in (".npy", ".toml"))
    recording = next(filter(Path.exists, map(Path, ("d/t0.npy", "d/t0"))))
    assert annotated_spans(file, [recording], {})[0] == [span[:2] for span in TRUTH["t0"]]


@dataclass
class Scripted(Majority):
    """Finds a segment for each label in turn, and one that overlaps them."""

    def extract(self, recording):
        return {"values": np.zeros((1, 1), np.float32)}

    def segment(self, features):
        labels = sorted(self.labels)
        step = (features.n_frames - 2) // len(labels)
        found = [Segment(n * step + 1, (n + 1) * step + n % 2, label) for n, label in enumerate(labels)]
        return [*found, Segment(0, features.n_frames, labels[0])]

    def fit(self, training):
        super().fit(training)
        self.labels = {segment.label for example in training.examples for segment in example.segments}


def scripted(labels=("cut", "stir")):
    features = bench.Stream(lambda: np.zeros((len(labels), 1), np.float32))
    recording = bench.Recording("r", len(labels), features=features)
    truth = {"r": [Segment(n, n + 1, label) for n, label in enumerate(labels)]}
    protocol = bench.Protocol("p", "segment", (), background=bench.IDLE)
    return bench.fit(Scripted, bench.Dataset("toy", {"r": recording}, truth, {"p": protocol}), jobs=1)


@pytest.mark.parametrize("fps", [30000 / 1001, 240])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_predictions_come_back_to_the_frame_and_text_stays_text(suffix, fps):
    texts = [text.strip() for text in TEXTS]
    recording = bench.Recording("take", 999_983, fps, features=bench.Stream(lambda: np.zeros((999_983, 1))))
    found = bench.predict(scripted(texts), recording, out=f"take{suffix}")
    assert {segment.label for segment in found} == set(texts)
    assert sorted(spans(Path(f"take{suffix}"), fps)["take"]) == sorted((*s.span, s.label) for s in found)


def test_other_programs_read_what_is_written():
    model, recording = scripted(["<b>&", "=1+1"]), bench.open_recording("d/t0.npy")
    for suffix in SUFFIXES:
        found = bench.predict(model, recording, out=f"found{suffix}")
    expected = sorted((40 * s.start, 40 * s.stop) for s in found)
    for name in ("found.srt", "found.vtt"):
        with av.open(name) as container:
            packets = [packet for packet in container.demux() if packet.size]
        assert sorted((p.pts, p.pts + p.duration) for p in packets) == expected
        assert not any(b"<b>" in bytes(packet) for packet in packets)
    document = pympi.Eaf("found.eaf")
    tiers = [document.get_annotation_data_for_tier(name) for name in document.get_tier_names()]
    assert len(tiers) == 2
    assert sorted(row[:2] for rows in tiers for row in rows) == expected
    listed = json.loads(Path("found.json").read_text())["recordings"][0]["segments"]
    assert [(s["start"], s["start_s"]) for s in listed] == [(s.start, s.start / FPS) for s in found]
    assert {row["label"] for row in csv.DictReader(Path("found.csv").read_text().split())} == {
        "<b>&",
        "'=1+1",
    }


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_seconds_follow_a_variable_rate(suffix):
    Path("v").mkdir()
    encode(Path("v/take.mp4"), brightening(30), ticks=[*range(10), *range(30, 50)])
    found = bench.predict(scripted(), "v/take.mp4", out=f"v/found{suffix}")
    assert 15 in [segment.start for segment in found]
    assert re.search(r"1[.,]?4(00)?\b", Path(f"v/found{suffix}").read_text())  # It was shown at 1.4 s.
    Path(f"v/found{suffix}").rename(f"take{suffix}")
    bench.convert(shutil.copy(f"take{suffix}", f"v/take{suffix}"), "back.json")
    assert sorted(spans(Path("back.json"), None)["take"]) == sorted((*s.span, s.label) for s in found)
    bench.convert("back.json", "away.csv")  # No video is beside these.
    assert "00:00:01,400 -->" in bench.convert("away.csv", "away.srt")[0].read_text()


@pytest.mark.parametrize("out", ["all.csv", "all.json", *(f"all/{{recording}}{s}" for s in SUFFIXES)])
def test_many_recordings_score_alike_in_every_format(out):
    shutil.copy("truth.csv", "d/annotations.csv")
    model, recordings = scripted(), [f"d/{name}.npy" for name in TRUTH]
    assert list(bench.predict(model, recordings, out="plain.csv")) == list(TRUTH)
    for _ in range(2):
        bench.predict(model, recordings, out=out)
    assert bench.score("d", out.split("/")[0]).metrics == bench.score("d", "plain.csv").metrics


def test_the_commands():
    write_as(".eaf")
    for line in (
        "fit --method majority --dataset d --out m.model --jobs 1",
        "predict m.model d/t0.npy d/t1.npy --out d/{recording}.srt",
        "convert d --out all.json",
        "convert d/t0.eaf --out t0.vtt --set tier=actions",
    ):
        assert CliRunner().invoke(app, line.split(), catch_exceptions=False).exit_code == 0
    assert spans(Path("all.json")) == TRUTH  # The predictions beside the recordings are not their truth.
    printed = (
        CliRunner()
        .invoke(app, "predict m.model d/t0.npy d/t1.npy --spans all.json --json", catch_exceptions=False)
        .stdout
    )
    read = spans(put(Path("printed.json"), printed))
    assert {name: [s[:2] for s in found] for name, found in read.items()} == {
        name: [s[:2] for s in TRUTH[name]] for name in ("t0", "t1")
    }


@pytest.mark.parametrize("table", ["truth.csv", "d/annotations.csv", "d"])
def test_spans_are_read_once_for_many_recordings(table, monkeypatch):
    shutil.copy("truth.csv", "d/annotations.csv")
    read, reader = [], segments.read_tables
    monkeypatch.setattr(segments, "read_tables", lambda path, *rest: read.append(path) or reader(path, *rest))
    found = annotated_spans(Path(table), [f"d/{name}.npy" for name in TRUTH], {})
    assert found == [[span[:2] for span in own] for own in TRUTH.values()]
    assert len(read) == len(set(read)) > 0


def test_one_recordings_spans_are_not_given_to_others():
    put(Path("t0.txt"), "0.5\t1.5\tcut\n")
    with pytest.raises(BenchError, match="no row for the recording 't1'"):
        annotated_spans(Path("t0.txt"), ["d/t0.npy", "d/t1.npy"], {})


def test_single_files_pair_whatever_they_are_called():
    write_as(".eaf")
    bench.convert("d/t0.eaf", "mine.srt")
    assert (
        bench.score("d/t0.eaf", "mine.srt", convention="pooled", settings={"data.fps": 25}).metrics[
            "accuracy"
        ]
        == 100
    )


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_output_is_replaced_only_until_it_is_changed(suffix):
    model, out = scripted(), Path(f"found{suffix}")
    for _ in range(2):
        bench.predict(model, "d/t0.npy", out=out)
    out.write_bytes(corrected := out.read_bytes().replace(b"cut", b"chop"))
    with pytest.raises(BenchError, match="would be overwritten"):
        bench.predict(model, "d/t0.npy", out=out)
    with pytest.raises(BenchError, match="would be overwritten"):
        bench.convert(put(Path("a.txt"), "0.5\t1.5\tcut\n"), out, settings={"fps": FPS})
    assert out.read_bytes() == corrected


def test_a_converted_table_is_replaced_only_until_it_is_changed():
    for _ in range(2):
        (out,) = bench.convert("truth.csv", "mine.csv")
    out.write_bytes(out.read_bytes() + b"t0,95,99,cut\r\n")
    with pytest.raises(BenchError, match="changed since"):
        bench.convert("truth.csv", out)
    assert spans(out)["t0"][-1] == (95, 99, "cut")
    assert bench.convert(out, "again.csv")[0].read_text().count("checksum") == 1


def test_outputs_neither_replace_nor_join_a_dataset():
    write_as(".eaf")
    model = scripted()
    for out, message in (
        ("d/t0.eaf", "overwritten"),
        ("d/t0.csv", "would become part"),
        ("truth.csv", "overwritten"),
        ("d/annotations.csv", "would become the truth"),
    ):
        with pytest.raises(BenchError, match=message):
            bench.predict(model, "d/t0.npy", out=out)
    with pytest.raises(BenchError, match="this command's input"):
        bench.convert("d/t0.eaf", "d/t0.eaf")


def test_what_cannot_be_written_is_refused_with_the_remedy():
    model = scripted()
    with pytest.raises(BenchError, match=r"\{recording\}.srt"):
        bench.predict(model, ["d/t0.npy", "d/t1.npy"], out="all.srt")
    with pytest.raises(BenchError, match=r"nothing gives the frame rate of t0.*data.fps"):
        bench.predict(model, shutil.copy("d/t0.npy", "t0.npy"), out="a.srt")
    with pytest.raises(BenchError, match="--set fps=30"):
        bench.convert("truth.csv", "out/{recording}.eaf")
    with pytest.raises(BenchError, match="Two of the recordings are called t0"):
        bench.predict(model, ["d/t0.npy", "d/t0.npy"])


def test_a_column_that_could_be_the_subject_survives_conversion():
    rows = [(*row, "ben" if row[0] == "t2" else "ana") for row in ROWS]
    put(Path("mine.csv"), table("recording,start,stop,label,user", rows))
    bench.convert("mine.csv", "d/annotations.json")
    with pytest.raises(BenchError, match=r'columns\.subject = "user"'):
        bench.open_dataset("d")


def test_names_cannot_lead_out_of_the_folder():
    put(Path("odd.csv"), "recording,start,stop,label\n../up,0,5,cut\n/root,0,5,cut\n")
    files = bench.convert("odd.csv", "out/{recording}.srt", settings={"fps": FPS})
    assert list(map(str, files)) == ["out/_/up.srt", "out/_/root.srt"]


def test_no_file_of_annotations_is_passed_over_or_counted_twice():
    write_as("audacity")
    bench.convert("d/t0.txt", "d/t0.vtt")
    assert list(bench.open_dataset("d").truth) == list(TRUTH)
    put(Path("d/t0.srt"), "1\n00:00:01,000 --> 00:00:02,000\nHello\n")
    with pytest.raises(BenchError, match=r"both have rows for t0.*annotations = "):
        bench.open_dataset("d")
    assert len(bench.open_dataset("d", {"annotations": "*.txt"}).truth["t0"]) == 2
    Path("d/t0.srt").unlink()
    put(Path("d/t1.txt"), Path("d/t1.txt").read_text().encode("utf-16"))
    with pytest.raises(BenchError, match=r"t1\.txt is not UTF-8"):
        bench.open_dataset("d")


def test_subjects_come_from_a_table_of_recordings():
    write_as(".srt")
    put(Path("d/recordings.csv"), "recording,subject\nt0,ana\nt1.npy,ana\n")
    with pytest.raises(BenchError, match="no row for t2"):
        bench.open_dataset("d")
    put(Path("d/recordings.csv"), "recording,subject\nt0,ana\nt1.npy,ana\nt2,ben\n")
    folds = bench.open_dataset("d").protocols["segment"].folds
    assert sorted(fold.test for fold in folds) == [("t0", "t1"), ("t2",)]


def test_a_media_file_that_boris_does_not_name_is_noticed():
    def truth(extra, *rows):
        header = "Observation id,Media file,Total length,Behavior,Start (s),Stop (s)" + extra
        put(Path("d/events.csv"), table(header, [("o", "t0.mp4", *row) for row in rows]))
        return bench.open_dataset("d").truth["t0"][0].span

    assert truth("", (4.0, "cut", 2.4, 3.2)) == (60, 80)
    assert truth("", (6.0, "cut", 0.4, 3.2)) == (10, 80)  # The other file can only have come later.
    with pytest.raises(BenchError, match=r"played 2\.000 s more than t0.*Time offset"):
        truth("", (6.0, "cut", 2.4, 3.2))
    assert truth(",Time offset (s)", (6.0, "cut", 2.4, 3.2, 2)) == (10, 30)


def clips(*names):
    for number, name in enumerate(names):
        Path("c", name).parent.mkdir(parents=True, exist_ok=True)
        np.save(f"c/{name}.npy", np.full((6, 2), number, np.float32))


def test_a_folder_for_each_class_needs_no_table():
    names = ["cut/1", "cut/2", "stir/1", "stir/2"]
    clips(*names)
    dataset = bench.open_dataset("c")
    assert dataset.truth == {name: (Segment(0, 6, name[:-2]),) for name in names}
    model = bench.fit("majority", "c", jobs=1)
    bench.predict(model, [f"c/{name}.npy" for name in names], whole=True, out="c/found.csv")
    assert bench.score("c", "c/found.csv").metrics["accuracy"] == 50
    Path("c/found.csv").write_text(Path("c/found.csv").read_text())  # Only the line ends change.
    with pytest.raises(BenchError, match=r"predictions that were changed.*ignore_files"):
        bench.open_dataset("c")
    assert bench.open_dataset("c", {"ignore_files": '["found.csv"]'}).truth == dataset.truth


def test_folders_train_and_test_are_the_split():
    clips("train/cut/1", "train/stir/1", "test/cut/2")
    (fold,) = bench.open_dataset("c").protocols["classify"].folds
    assert fold.test == ("test/cut/2",)
    clips("val/cut/3")
    (fold,) = bench.open_dataset("c").protocols["classify"].folds
    assert (fold.test, fold.val) == (("test/cut/2",), ("val/cut/3",))
    clips("dev/cut/4")
    with pytest.raises(BenchError, match=r'ignore_files = \["val"\]'):
        bench.open_dataset("c")


@pytest.mark.parametrize(
    "names", [["s1/a", "s1/b", "s2/a"], ["a/features", "b/features"], ["cut/1", "cut/2", "stir/1", "loose"]]
)
def test_other_folders_are_not_taken_for_classes(names):
    clips(*names)
    with pytest.raises(BenchError, match="has no annotations"):
        bench.open_dataset("c")
