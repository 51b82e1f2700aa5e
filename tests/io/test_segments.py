import csv

import pytest

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.io.annotations.checks import read_checked, within_recording
from bench.io.annotations.segments import read_annotations, read_segments
from bench.io.annotations.settings import TableFormat
from bench.io.annotations.writing import write_segments
from bench.io.atomic import replacing
from tests.io.samples import put

CLEAN = "recording,start,stop,label\ntake 1,0,40,null\ntake 1,40,1200,NA\ncafé,5,90,007\n"
EXPECTED = {"take 1": [Segment(0, 40, "null"), Segment(40, 1200, "NA")], "café": [Segment(5, 90, "007")]}
SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "header case": CLEAN.replace("recording,start,stop", '"Recording", START ,Stop Frame'),
    "title": 'Kitchen study; "May, 2nd\n\nsep=,\n' + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n,,,\n\n"),
    "spaces": CLEAN.replace(",", " , "),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "index column": "".join(f"{i or ''},{line}\n" for i, line in enumerate(CLEAN.splitlines())),
    "floats": CLEAN.replace(",40,", ",40.0,").replace("1200", "1.200000000000000000e+03"),
    "unseen differences": CLEAN.replace("é", "e\u0301").replace("take 1,0", "take\u00a01,0"),
    "joined files": CLEAN.replace("café", "recording,start,stop,label\ncafé"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, way):
    assert read_segments(put(tmp_path / "a.csv", SAVED[way])) == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("", "no column recording, label"),
        (CLEAN.replace("label", "action"), "no column label"),
        (CLEAN.replace("start,stop", "begin,end"), 'columns.start = "begin" and columns.stop = "end"'),
        (CLEAN.replace("stop", "length"), 'columns.stop = "length"'),
        ("recording,start,label\na,0,cut\n", "both of the columns"),
        (CLEAN.replace("label", "label,Label"), "two columns"),
        (CLEAN.replace("1200", "1.000"), "line 3: stop is '1.000'"),
        (CLEAN.replace("1200", "1.2E+03"), "line 3: stop is"),
        (CLEAN.replace("1200", "00:40"), "line 2: .* in one way"),
        (CLEAN.replace("1200", "1700000000000"), "line 3: .* past the limit"),
        (CLEAN.replace("1200", "40"), "line 3: .* hold no frame"),
        (CLEAN.replace("NA", ""), "line 3: the label is blank"),
        (CLEAN.replace("NA", "stir, fast"), "line 3: 5 cells under 4"),
        (CLEAN.replace("NA", '"stir'), "line 3: .* quotation marks"),
    ],
    ids=range(16),
)
def test_a_fault_is_named(tmp_path, content, message):
    with pytest.raises(BenchError, match=rf"a\.csv.*{message}"):
        read_segments(put(tmp_path / "a.csv", content))


def test_reading_can_go_on_after_a_fault(tmp_path):
    faults = []
    rows = read_annotations(put(tmp_path / "a.csv", CLEAN.replace(",40,", ",x,")), faults.append)
    assert (len(faults), {name: len(found) for name, found in rows.items()}) == (2, {"café": 1})


def test_rows_without_frames_cover_the_recording(tmp_path):
    rows = read_checked(put(tmp_path / "a.csv", "recording,label\na,cut\n"), TableFormat())
    assert within_recording(rows["a"], 9) == [Segment(0, 9, "cut")]


def test_text_never_becomes_a_formula(tmp_path):
    segments = {"@a": [Segment(0, 1, "=1+1", hand="-2", primary="\t=3", secondary=("=4",))], "none": []}
    write_segments(path := tmp_path / "a.csv", segments)
    cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@\t"))]
    assert read_segments(path) == segments


def test_a_failed_write_keeps_the_old_file(tmp_path):
    def fill_the_disk():
        with replacing(tmp_path / "a.csv") as temporary:
            temporary.write_text("half")
            raise OSError(28, "No space left on device")

    put(tmp_path / "a.csv", "old")
    with pytest.raises(BenchError, match=r"a\.csv could not be written: No space"):
        fill_the_disk()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
