import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from bench.cli.main import app
from bench.io.media.video import write_video
from tests.reporting import made

ROOT = Path(__file__).parents[2]


def bench(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.mark.parametrize(
    ("name", "start"),
    [("t.tex", "% Needs"), ("t.md", "## Real data"), ("t.csv", "kind,"), ("t", "Real data")],
)
def test_the_suffix_chooses_the_format(tmp_path, name, start):
    for _ in range(2):
        made.run(tmp_path, "a", [9, 7])
    result = bench("compare", "--results", tmp_path, "--out", tmp_path / name)
    assert (tmp_path / name).read_text("utf-8").startswith(start)
    assert (result.stdout, "left out for a newer one" in result.stderr) == ("", True)


def test_the_docs_hold_the_example_and_it_is_short():
    example = (ROOT / "examples" / "mine.py").read_text()
    assert f"```python\n{example}```" in (ROOT / "docs" / "own-method.md").read_text("utf-8")
    assert len(example.splitlines()) < 40


def test_the_tutorial(tmp_path, monkeypatch):
    """On clips in which a square moves at the top or at the bottom."""
    rows = ["recording,label,subject"]
    for subject, (label, top) in [(s, kind) for s in range(3) for kind in (("cut", 8), ("stir", 40))]:
        frames = np.zeros((30, 64, 64, 3), np.uint8)
        for number, frame in enumerate(frames):
            left = 8 + subject + 4 * abs(number % 12 - 6)
            frame[top : top + 14, left : left + 14] = 255
        write_video(tmp_path / "clips" / f"{label}-{subject}.mp4", iter(frames), 30)
        rows.append(f"{label}-{subject}.mp4,{label},s{subject}")
    (tmp_path / "clips" / "annotations.csv").write_text("\n".join(rows))
    shutil.copy(ROOT / "examples" / "mine.py", tmp_path)
    monkeypatch.chdir(tmp_path)
    quicker = {"run": " --jobs 1 --no-figures --no-mlflow", "report": " --method Mine --no-mlflow"}
    for command in re.findall(r"^    bench (.*)", (ROOT / "docs" / "tutorial.md").read_text("utf-8"), re.M):
        bench(*shlex.split(command + quicker.get(command.split()[0], "")))
    table = (tmp_path / "table.tex").read_text()
    assert r"Mine & \textbf{100.0 $\pm$ 0.0}" in table
    assert re.findall(r"^(\w+) & [\d\\]", table, re.M) == ["majority", "Mine", "shortcut", "stip"]
    assert "No errors." in (tmp_path / "results" / "report.html").read_text("utf-8")
