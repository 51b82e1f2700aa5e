import shutil

import pytest

from bench.core.errors import BenchError
from bench.leaderboards.leaderboard import leaderboard
from bench.leaderboards.plan import read_plan
from bench.methods.loading.registry import preset_names
from tests.evaluation import toys

PLAN = """
methods = [
    {{ name = "majority" }},
    {{ name = '{plugin}', settings = {{ jitter = 0.02 }} }},
    {{ name = "shortcut", task = "segment" }},
    {{ name = "dt" }},
]
columns = [
    {{ dataset = "home", protocol = "classify" }},
    {{ dataset = "away", protocol = "classify", archive = "away.tar.xz", train = "home" }},
    {{ dataset = "maniac", protocol = "dev" }},
]
"""


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.setenv("BENCH_DATA", str(tmp_path / "data"))
    toys.write_dataset(tmp_path / "data" / "home")
    shutil.make_archive(tmp_path / "data" / "away", "xztar", toys.write_dataset(tmp_path / "packed", seed=1))
    (tmp_path / "plan.toml").write_text(PLAN.format(plugin=toys.write_plugin(tmp_path)))
    return lambda **options: leaderboard(
        tmp_path / "plan.toml", jobs=1, results=tmp_path / "results", **options
    )


def test_runs_are_made_once_for_each_version_of_the_code(make, tmp_path):
    assert len(make(only=["majority"]).due) == 2
    assert "| home, classify | Nearest jitter=0.02 |" in (tmp_path / "results" / "leaderboard.md").read_text(
        "utf-8"
    )
    assert len(make(minutes=0).due) == 2
    first = {run.id for run in make().runs}
    assert len(first) == 4
    assert {run.id for run in make().runs} == first
    (tmp_path / "mine.py").write_text(toys.PLUGIN + "\n# changed")
    assert {run.method.name for run in make().runs if run.id not in first} == {"Nearest"}


def test_what_is_left_out_is_said(make, tmp_path):
    make()
    text = (tmp_path / "results" / "leaderboard.md").read_text("utf-8")
    assert "| home, classify | dt | home has only features |" in text
    assert r"| maniac, dev | all | \$BENCH_DATA holds no maniac |" in text
    assert "### Real data: home to away, classify" in text
    assert str(tmp_path) not in text + (tmp_path / "results" / "leaderboard.csv").read_text("utf-8")


def test_a_failure_does_not_lose_the_rest(make, tmp_path):
    (tmp_path / "fail-fit-1").touch()
    with pytest.raises(BenchError, match="as asked"):
        make()
    assert "No finished run" in (tmp_path / "results" / "leaderboard.md").read_text("utf-8")


def test_the_shipped_plan_holds_every_preset_and_valid_settings():
    methods = read_plan().methods
    assert {method.name for method in methods if not method.settings} == set(preset_names())
    assert all(method.preset.changes() == method.settings for method in methods)


def test_mistakes_in_a_plan(make, tmp_path):
    with pytest.raises(BenchError, match="no method 'x'"):
        make(only=["x"])
    (tmp_path / "plan.toml").write_text('methods = []\ncolumns = [{ dataset = "home" }]')
    with pytest.raises(BenchError, match="columns 1 protocol: Field required"):
        make()


def test_rows_that_are_not_computed_again_stay(make, tmp_path):
    make()
    table, page = (tmp_path / "results" / f"leaderboard.{suffix}" for suffix in ("csv", "md"))
    before, shown = table.read_text("utf-8"), page.read_text("utf-8")
    shutil.rmtree(tmp_path / "results" / "runs")
    make(minutes=0)
    assert (table.read_text("utf-8"), page.read_text("utf-8")) == (before, shown)
    make(only=["majority"])
    lines = table.read_text("utf-8").splitlines()
    assert len(lines) == len(before.splitlines())
    assert {line for line in before.splitlines() if ",majority," not in line} <= set(lines)
    assert "No finished run" not in page.read_text("utf-8")


def test_rows_of_other_data_stand_apart(make, tmp_path):
    make()
    shutil.rmtree(tmp_path / "data" / "home")
    toys.write_dataset(tmp_path / "data" / "home", seed=2)
    make(only=["majority"])
    assert (tmp_path / "results" / "leaderboard.md").read_text("utf-8").count(
        "data: home, classify (data "
    ) == 2


def test_another_table_of_that_name_is_not_replaced(make, tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "results" / "leaderboard.csv").write_text("team,points")
    with pytest.raises(BenchError, match="not as bench leaderboard writes it"):
        make()
    assert (tmp_path / "results" / "leaderboard.csv").read_text() == "team,points"
