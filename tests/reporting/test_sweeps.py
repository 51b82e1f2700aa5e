"""A sweep's row names and plot, names of the user's choice, and figures for a paper."""

import shutil
import subprocess
from xml.etree import ElementTree

import pytest
from typer.testing import CliRunner

from bench.cli.main import app
from bench.core.errors import BenchError
from bench.reporting.comparison.comparison import compare
from bench.reporting.figures.sweep import draw_sweep
from tests.reporting import made


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """The preset of dt has C=2."""
    folder, data = tmp_path_factory.mktemp("results"), made.dataset(n_subjects=3, task="segment")
    for cost, right in ((0.1, 3), (2, 5), (10, 9)):
        settings = {"words": 400} | ({} if cost == 2 else {"C": cost})
        made.run(folder, "dt", [right, right + 1, right], data, settings=settings, parameters={"C": cost})
    made.run(folder, "$x$ & y", [1, 2, 1], data)
    return folder


def names(comparison):
    return [row[0] for row in comparison.overview()[0].rows]


def bench(results, *arguments):
    command = ["compare", "--results", *map(str, (results, *arguments))]
    return CliRunner().invoke(app, command, catch_exceptions=False).stdout


def test_a_sweeps_rows_are_named_by_what_differs(results):
    alone, beside = compare(results=results, methods=["dt"], against="C=2"), compare(results=results)
    assert names(alone) == ["C=0.1", "C=2", "C=10"]
    assert "Every row is dt with words=400." in alone.overview()[0].notes
    assert names(beside) == ["$x$ & y", "dt", "dt C=0.1", "dt C=10"]
    assert "Every row of dt has words=400." in beside.overview()[0].notes
    assert alone.against == "dt words=400"
    assert ",dt words=400 C=10,accuracy," in alone.render("csv")


def test_rows_take_the_users_names(results):
    renames = ["--rename", "dt words=400 C=10=Ours (C=10)", "--rename", "dt=DT"]
    text = bench(results, "--format", "markdown", "--against", "dt C=10", *renames)
    assert all(part in text for part in ("| Ours (C=10) |", "| DT |", "better than Ours (C=10)"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--rename", "dt"], "gives no new name"),
        (["--rename", "dt= "], "is empty"),
        (["--rename", "sec=SEC"], "no method 'sec'"),
        (["--rename", "dt=dt C=10"], "Two rows"),
        (["--rename", "dt=a", "--rename", "dt=b"], "twice"),
        (["--caption", "Mine"], "are for LaTeX"),
        (["--format", "latex", "--label", r"a}\input{x"], "not safe"),
        (["--out", "plot.pdf"], "Say which one"),
        (["--figure", "cost", "--out", "plot.tex"], "must end in .pdf"),
        (["--figure", "cost", "--brief"], "are for tables"),
        (["--figure", "sweep", "--method", "$*"], "several settings"),
    ],
)
def test_mistakes(results, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BenchError, match=message):
        bench(results, *arguments)
    assert not list(tmp_path.iterdir())


def test_the_plot_has_the_scores_in_the_order_of_the_parameter(results):
    [column] = compare(results=results).columns
    [axes] = draw_sweep(column, column.metrics[0]).axes
    assert (axes.get_xlabel(), axes.get_xscale()) == ("C", "log")
    assert list(axes.lines[0].get_xdata()) == [0.1, 2, 10]
    assert list(axes.lines[0].get_ydata()) == pytest.approx([100 / 3, 160 / 3, 280 / 3])


@pytest.mark.parametrize(
    ("kind", "text"), [("confusion", "stir"), ("timelines", "take0"), ("cost", "$x$ & y"), ("sweep", "0.1")]
)
def test_text_stays_text_in_svg(results, tmp_path, kind, text):
    comparison = compare(results=results, methods=["dt" if kind == "sweep" else "$*"])
    assert comparison.save_figures(kind, tmp_path / "a.svg") == [tmp_path / "a.svg"]
    texts = ElementTree.parse(tmp_path / "a.svg").iter("{http://www.w3.org/2000/svg}text")
    assert text in [element.text for element in texts]


def test_each_row_gets_a_pdf_with_its_name(results, tmp_path):
    chosen = "--method", "dt*C=*", "--rename", "C=10=Ours"
    printed = bench(results, *chosen, "--figure", "confusion", "--out", tmp_path / "m.pdf")
    assert sorted(printed.splitlines()) == [str(tmp_path / name) for name in ("m-C=0.1.pdf", "m-Ours.pdf")]
    assert b"/Type3" not in (tmp_path / "m-Ours.pdf").read_bytes()
    if shutil.which("pdftotext"):
        assert subprocess.check_output(["pdftotext", tmp_path / "m-Ours.pdf", "-"], text=True).startswith(
            "Ours"
        )


@pytest.mark.parametrize("name", ["a.pdf", "a.svg", "a.PNG"])
def test_only_an_earlier_figure_is_replaced(results, tmp_path, name):
    comparison, path = compare(results=results), tmp_path / name
    for _ in range(2):
        comparison.save_figures("sweep", path)
    path.write_text("my paper")
    with pytest.raises(BenchError, match="would be overwritten"):
        comparison.save_figures("sweep", path)
    assert path.read_text() == "my paper"
