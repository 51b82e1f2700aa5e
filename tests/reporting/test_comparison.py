import csv
import io
import shutil
import subprocess
from dataclasses import replace

import pytest

from bench.cli.printing import run_text
from bench.core.errors import BenchError
from bench.protocols.protocol import Fold
from bench.reporting.comparison.comparison import compare
from bench.reporting.formats.tables import markdown_text
from tests.reporting import made

GOOD, POOR = [10, 9, 8, 9, 10, 9, 8, 9], [5, 6, 4, 5, 3, 6, 5, 6]
CAPTION = r"Top 10% of R&D } \input{x} é 切"


def rows(comparison, metric="accuracy"):
    table = csv.DictReader(io.StringIO(comparison.render("csv")))
    return {row["method"]: row for row in table if row["metric"] == metric and row["kind"] == "measured"}


def test_spread_interval_and_cost(tmp_path):
    made.run(tmp_path, "a", [10, 8, 6])
    made.run(tmp_path, "a", [8, 6, 4], seed=1)
    row = rows(compare(results=tmp_path))["a"]
    names = "score", "sd_folds", "sd_seeds", "ci_low", "ci_high", "n_units", "cpu_s", "peak_memory_mb"
    expected = [70, 20, 200**0.5, 70 - 4.30265 * 20 / 3**0.5, 100, 3, 14, 301]
    assert [float(row[name]) for name in names] == pytest.approx(expected, abs=1e-3)
    assert row["added_memory_mb"] == "40"


def test_a_perfect_score_on_single_clips_still_has_an_interval(tmp_path):
    data = made.dataset(n_subjects=10, named=False)
    data = replace(data, truth={name: truth[:1] for name, truth in data.truth.items()})
    comparison = compare([made.run(tmp_path, "a", [1] * 10, data)])
    row = rows(comparison)["a"]
    assert (row["unit"], float(row["ci_low"]), row["ci_high"]) == (
        "recording",
        pytest.approx(72.25, abs=0.01),
        "100",
    )
    assert rows(comparison, "class_mean_f")["a"]["unit"] == "fold"


def test_paired_tests_are_corrected_for_the_family(tmp_path):
    for name, right in {"good": GOOD, "poor": POOR, "like": GOOD[::-1]}.items():
        made.run(tmp_path, name, right)
    found = rows(compare(results=tmp_path))
    assert [found["poor"][name] for name in ("against", "difference", "verdict")] == ["good", "-40", "worse"]
    assert float(found["poor"]["p_holm"]) > 2 * float(found["poor"]["p"])
    assert found["like"]["verdict"] == "unclear"
    found = rows(compare(results=tmp_path, against="poor"))
    smallest = min((found["good"], found["like"]), key=lambda row: float(row["p"]))
    assert float(smallest["p_holm"]) == pytest.approx(2 * float(smallest["p"]), rel=1e-4)
    assert (found["good"]["verdict"], found["good"]["test"]) == ("better", "corrected-t")


def test_seeds_add_no_observations(tmp_path):
    p_values = set()
    for seed in range(3):
        made.run(tmp_path, "good", GOOD[:5], seed=seed)
        made.run(tmp_path, "poor", POOR[:5], seed=seed)
        p_values.add(rows(compare(results=tmp_path))["poor"]["p"])
    assert len(p_values) == 1


def test_no_p_value_is_printed_without_a_test(tmp_path):
    data = made.dataset(n_subjects=1)
    comparison = compare([made.run(tmp_path, name, [right], data) for name, right in (("a", 10), ("b", 1))])
    assert [rows(comparison)["b"][name] for name in ("p", "p_holm", "verdict")] == ["", "", "too few"]
    assert "| -90.0 | - | too few |" in comparison.render("markdown")
    assert "↓" not in comparison.render()


def test_the_scores_say_when_a_verdict_rests_on_one_training(tmp_path):
    data = made.dataset(n_subjects=9)
    first, *others = data.recordings
    split = replace(data.protocols["classify"], folds=(Fold("1", (first,), tuple(others)),))
    data, note = replace(data, protocols={"classify": split}), "a verdict is about the trained models"
    for name, right, seed in (("good", GOOD, 0), ("good", GOOD, 1), ("poor", POOR, 0)):
        made.run(tmp_path, name, [0, *right], data, seed)
    assert note in compare(results=tmp_path).render("latex", brief=True)
    made.run(tmp_path, "poor", [0, *POOR], data, seed=1)
    assert note not in compare(results=tmp_path).render("latex")


def test_marks_are_corrected_for_the_columns_of_their_table(tmp_path):
    runs = [made.run(tmp_path, "good", [10, 9, 8, 9, 10]), made.run(tmp_path, "poor", [5, 7, 5, 6, 5])]
    assert 0.05 / 3 < float(rows(compare(runs))["poor"]["p_holm"]) < 0.05
    assert compare(runs).overview()[0].rows[1] == ["poor", "56.0 ± 8.9↓"]
    assert r"poor & 56.0 $\pm$ 8.9\rlap{$\downarrow$}" in compare(runs).render("latex")
    assert compare(runs, against="poor").overview()[0].rows[0] == ["good", "92.0 ± 8.4↑"]
    [table] = compare(runs, metrics=["accuracy", "class_mean_accuracy", "class_mean_f"]).overview()
    assert table.rows[1][1] == "56.0 ± 8.9"


@pytest.mark.parametrize(
    ("form", "mark"),
    [
        ("text", "F-score◊"),
        ("markdown", "F-score◊"),
        ("latex", r"F-score$^\diamondsuit$"),
        ("csv", ",cut and stir"),
    ],
)
def test_scores_that_merge_classes_are_marked(tmp_path, form, mark):
    run = made.run(tmp_path, "a", GOOD, made.merging(made.dataset()))
    text = compare([run], metrics=["f_score"]).render(form)
    assert (mark in text, "cut and stir" in text) == (True, True)
    assert "cut and stir" not in compare([run], metrics=["accuracy"]).render(form)
    assert "Counted as one class in accuracy_merged, true_positive_rate" in run_text(run)


def test_segmentation_shows_f1_at_three_overlaps(tmp_path):
    [table] = compare([made.run(tmp_path, "a", GOOD, made.dataset(task="segment"))]).overview()
    assert table.header == ["Method", "Accuracy", "Edit", "F1@10", "F1@25", "F1@50"]


def test_unlike_data_protocols_and_settings_are_never_mixed(tmp_path):
    data = made.dataset()
    merged = {"classify": replace(data.protocols["classify"], merged={"cut": "stir"})}
    for other in (data, made.dataset(labels=("cut", "pour")), replace(data, protocols=merged)):
        made.run(tmp_path, "a", GOOD, other)
    made.run(tmp_path, "a", POOR, data, seed=1, settings={"k": 2})
    columns = compare(results=tmp_path).columns
    assert len({column.title for column in columns}) == 3
    scores = [(name, r.score(column.metrics[0])) for column in columns for name, r in column.results.items()]
    assert sorted(scores) == [("a", 90)] * 3 + [("a k=2", 50)]


def test_only_the_newest_code_and_run_of_a_seed_count(tmp_path):
    old = [
        made.run(tmp_path, "a", POOR, seed=seed, source=source) for seed, source in ((1, "old"), (0, "new"))
    ]
    made.run(tmp_path, "a", GOOD, source="new")
    (tmp_path / "runs" / "unfinished").mkdir()
    comparison = compare(results=tmp_path)
    assert (rows(comparison)["a"]["score"], comparison.superseded) == ("90", old)
    assert sorted(row["score"] for row in rows(compare(results=tmp_path, all_versions=True)).values()) == [
        "50",
        "90",
    ]


def test_marks_and_simulated_data(tmp_path):
    made.run(tmp_path, "tracks", GOOD, given_tracks=True)
    made.run(tmp_path, "theirs", POOR, outside=True)
    made.run(tmp_path, "pixels", POOR, made.dataset("toy", task="segment", simulated=True))
    real, simulated = compare(results=tmp_path).overview()
    assert real.rows == [["theirs¶", "50.0 ± 10.7↓"], ["tracks†", "90.0 ± 7.6"]]
    assert (real.groups[1][0], real.best) == ("kitchen, classify‡", {(1, 1)})
    assert (simulated.title, simulated.groups[1][0]) == ("Simulated data", "toy (simulated), segment")


def test_published_figures_stand_apart(tmp_path):
    comparison = compare([made.run(tmp_path, "sec", GOOD, made.dataset("maniac"))])
    *measured, published = comparison.tables()
    assert published.title == "Published, not measured here: maniac, paper"
    assert ["sec", "Aksoy et al., section 4.4", "92.5"] in published.rows
    assert not any("92.5" in cell for table in measured for row in table.rows for cell in row)
    for row in csv.DictReader(io.StringIO(comparison.render("csv"))):
        assert (bool(row["score"]), bool(row["published"])) == (
            row["kind"] == "measured",
            row["kind"] == "published",
        )


def test_filters_and_their_mistakes(tmp_path):
    with pytest.raises(BenchError, match="no finished run"):
        compare(results=tmp_path)
    for name in ("sec", "sec-scan", "dt"):
        made.run(tmp_path, name, GOOD[:2])
    assert list(rows(compare(results=tmp_path, methods=["sec*"]))) == ["sec", "sec-scan"]
    for wrong in ({"methods": ["x"]}, {"datasets": ["x"]}, {"metrics": ["x"]}, {"against": "x"}):
        with pytest.raises(BenchError, match=r"no \w+ 'x'. Choose from"):
            compare(results=tmp_path, **wrong)


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    results, data = tmp_path_factory.mktemp("results"), made.dataset("50% of R&D_$", n_subjects=2)
    names = [*made.AWKWARD, *(f"method {number}" for number in range(40))]
    return compare([made.run(results, name, [number % 10, 5], data) for number, name in enumerate(names)])


def test_names_stay_text_in_spreadsheets_and_markdown(awkward):
    assert set(rows(awkward)) >= {"'=1+1", made.AWKWARD[0]}
    assert r"| \[x\] \| \*y\* \`z\` |" in awkward.render("markdown")
    assert markdown_text(r"_a Put_on_Top \& <b>") == r"\_a Put_on_Top \\\& \<b\>"


@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_the_latex_compiles_and_prints_every_name(awkward, tmp_path, packages):
    if not (shutil.which("pdflatex") and shutil.which("pdftotext")):
        pytest.skip("needs pdflatex and pdftotext")
    (tmp_path / "table.tex").write_text(
        awkward.renamed({"method 7": "Ours \N{EN DASH} 5% & $x_1"}).render(
            "latex", caption=CAPTION, label="tab:a_b"
        ),
        "utf-8",
    )
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{{packages}}}\begin{{document}}\input{{table}}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-no-shell-escape", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Float too large" not in done.stdout
    assert "graphicx" not in packages or "Overfull" not in done.stdout
    text = subprocess.check_output(["pdftotext", tmp_path / "paper.pdf", "-"], text=True)
    for printed in (made.AWKWARD[0], "<script>", "100% #1", "[x] | *y*", "(U+5207)", "method 39", "5% & $x"):
        assert printed in text
    assert r"Table 1: Top 10% of R&D } \input{x}" in text
    assert r"\newlabel{tab:a_b}{{1}" in (tmp_path / "paper.aux").read_text()
