import csv
import shutil
from dataclasses import replace

import pytest

from bench.core.errors import BenchError
from bench.datasets.registry import open_dataset
from bench.evaluation.experiment import Target
from bench.features.streams import narrowed
from bench.leaderboards.leaderboard import leaderboard
from bench.leaderboards.opening import opening
from bench.leaderboards.page import main_scores
from bench.leaderboards.plan import MethodPlan, read_plan
from bench.leaderboards.rows import parse_rows
from bench.leaderboards.targets import leaves_tracker_open
from bench.methods.loading.names import preset_names
from bench.reporting.comparison.comparison import compare
from tests.evaluation import toys
from tests.reporting import made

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
    assert "### Transfer on real data: home to away, classify" in text
    assert str(tmp_path) not in text + (tmp_path / "results" / "leaderboard.csv").read_text("utf-8")


def test_a_method_that_cannot_be_prepared_is_named_and_skipped(make, tmp_path):
    (tmp_path / "mine.py").write_text(toys.PLUGIN + toys.UNPREPARED)
    said = []
    assert {run.method.name for run in make(progress=said.append).runs} == {"majority"}
    assert said[0].startswith("Skipped Nearest jitter=0.02 on home, classify; Nearest jitter=0.02 on home to")
    assert "no weights for features" in said[0]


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


def test_the_opening_follows_the_figures(tmp_path):
    def text():
        return opening(main_scores(parse_rows(compare(results=tmp_path).render("csv"), tmp_path)))

    made.run(tmp_path, "toy", [10, 10], made.dataset("toy", 2, simulated=True))
    assert text() == ""
    made.run(tmp_path, "shortcut", [5, 4, 5, 4, 5])
    assert "Only the baselines have a result on kitchen." in text()
    made.run(tmp_path, "old", [3, 6, 4, 5, 4])
    assert "shortcut has the highest score on kitchen." in text()
    assert "trails the better baseline by 2.0 points, which the test cannot tell from chance" in text()
    made.run(tmp_path, "new", [10, 9, 10, 10, 9], given_tracks=True)
    assert "| kitchen, classify‡ | 5 subjects | Accuracy | new† (96.0) | old (44.0) | 46.0 | - |" in text()
    assert "new has the highest score on kitchen." in text()
    assert "leads the better baseline by 50.0 points, which is significant" in text()
    assert "Without given tracks, the best on kitchen is old (44.0)." in text()
    assert "no higher than a baseline: old on kitchen." in text()


def test_an_older_file_loses_its_verdicts_and_marks_its_merged_scores(make, tmp_path):
    data = made.merging(made.dataset())
    runs = [made.run(tmp_path, name, [right] * 8, data) for name, right in (("good", 9), ("poor", 1))]
    rows = list(csv.reader(compare(runs).render("csv").splitlines()))
    assert rows[0][-2:] == ["test", "merged"]
    table, page = (tmp_path / "results" / f"leaderboard.{suffix}" for suffix in ("csv", "md"))
    table.parent.mkdir()
    for n_fields, has_verdicts in ((None, True), (-2, False)):
        with table.open("w", newline="") as file:
            csv.writer(file).writerows(row[:n_fields] for row in rows)
        make(minutes=0)
        assert ["worse" in path.read_text("utf-8") for path in (table, page)] == [has_verdicts] * 2
        assert "Merged acc.◊" in page.read_text("utf-8")
    table.write_text(table.read_text("utf-8").replace(",90,", ",ninety,"), "utf-8")
    with pytest.raises(BenchError, match=r"line 2, score: .*Restore the file"):
        make()


def test_sec_tracks_pixels_only_where_the_plan_says_so():
    plan = read_plan()
    tracking = [method for method in plan.methods if method.settings.get("source") == "video-2d"]
    columns = [[c.title for c in plan.columns if method.is_for(c.title, "classify")] for method in tracking]
    assert columns == [["tabletop, single"]] * 2

    data = open_dataset("tabletop", {"subjects": "2", "repeats": "1", "chains": "0"})
    videos = replace(data, recordings={name: narrowed(r, ["colour"]) for name, r in data.recordings.items()})
    targets = [Target(each, data.protocols["single"]) for each in (data, videos)]
    auto = MethodPlan(name="sec-enriched").preset.build()
    assert [leaves_tracker_open(auto, each) for each in targets] == [False, True]
    assert not leaves_tracker_open(tracking[0].preset.build(), targets[1])
