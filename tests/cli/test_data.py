import json

import numpy as np
from typer.testing import CliRunner

from bench.cli.verbs.data import command
from tests.io.samples import moving_square, put, save_frames


def rgbd(folder, rows="a,cut,ann\nb,cut,bo\nc,stir,bo\n"):
    for index, name in enumerate("abc"):
        save_frames(folder / name / "rgb", moving_square(3 + index)[index:])
        save_frames(folder / name / "depth", np.full((3, 32, 48), 4000 + index, np.uint16))
    put(folder / "annotations.csv", "recording,label,subject\n" + rows)
    return str(folder)


def check(*arguments):
    return CliRunner().invoke(command, ["check", *arguments])


def test_the_summary(tmp_path):
    result = check(rgbd(tmp_path))
    assert result.exit_code == 0
    for expected in (
        "3 recordings, 9 frames",
        "subjects: ann (1), bo (2)",
        "streams: colour (3), depth (3)",
        "protocol classify (classes: 2, folds: 2): ready",
        "4.00 m away",
        "without intrinsics",
        "never trained on: stir",
    ):
        assert expected in result.output


def test_json_and_settings(tmp_path):
    report = json.loads(check(rgbd(tmp_path), "--json", "--set", "data.depth_unit_m=0.00025").stdout)
    assert report["classes"]["cut"] == {"segments": 2, "recordings": 2, "frames": 6}
    assert not [note for note in report["notes"] if "away" in note]


def test_faults_in_rows_and_deep_in_streams_are_listed_together(tmp_path):
    folder = rgbd(tmp_path, "a,cut,ann\nb,cut,bo\nc,,bo\n" + "".join(f"lost{n},cut,bo\n" for n in range(25)))
    put(tmp_path / "a" / "rgb" / "2.png", b"")
    save_frames(tmp_path / "b" / "depth", np.full((3, 16, 24), 900, np.uint16))
    message = str(check(folder).exception)
    assert message.startswith("28 problems")
    for expected in ("line 4: the label is blank", "lost24", "2.png is damaged", "differ in size"):
        assert expected in message
    assert "2.png" not in str(check(folder, "--quick").exception)
