import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from bench.cli.main import app
from bench.core.errors import BenchError


@pytest.mark.parametrize(
    "line",
    [
        "fit --method sec --method=dt --dataset d --out m",
        "run --method sec --dataset d --jobs 1 --jobs 2",
        "score p --dataset d --name one --method two",
        "cache prune --days 1 --days 2",
    ],
)
def test_an_option_that_takes_one_value_refuses_two(line):
    with pytest.raises(BenchError, match="takes one value, but is given"):
        CliRunner().invoke(app, line.split(), catch_exceptions=False)


def test_the_same_value_may_be_repeated():
    result = CliRunner().invoke(
        app, ["cache", "prune", "--extractor", "none", "--extractor", "none", "--help"]
    )
    assert result.exit_code == 0


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(("redirection", "message"), [(">/dev/full", "No space left"), (">&-", "is closed")])
def test_an_output_that_takes_nothing_gives_one_message(redirection, message):
    line = f"'{sys.executable}' -c 'from bench.cli.main import main; main()' --help {redirection}"
    done = subprocess.run(["sh", "-c", line], capture_output=True, text=True, check=False)
    assert (done.returncode, len(done.stderr.splitlines())) == (2, 1)
    assert message in done.stderr
