"""The top of `leaderboard.md`: one table of the results on real data, and sentences derived from it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bench.leaderboards.page import MainScores
from bench.reporting.comparison.entries import Entry, ScoreColumn
from bench.reporting.comparison.marks import input_marks, legend, marked_metric, marked_title
from bench.reporting.formats.tables import Table, as_markdown, markdown_text
from bench.reporting.wording import NOTHING, counted, listed, percent

_BASELINES = ("shortcut", "majority")
"""The methods that do not look at the action."""


def opening(scores: Sequence[MainScores]) -> str:
    """Markdown with a row for each real dataset, in its leading metric. No text if there is none."""
    columns = [leading for leading, *_ in scores]
    columns = [
        column for column in columns if column.example.data == "real" and not column.example.trained_on
    ]
    if not columns:
        return ""
    findings = "".join(f"- {markdown_text(sentence)}\n" for sentence in _findings(columns))
    return f"{as_markdown([_table(columns)])}\n{findings}"


def _methods(column: ScoreColumn) -> list[Entry]:
    return [entry for entry in column.entries if entry.method not in _BASELINES]


def _baselines(column: ScoreColumn) -> list[Entry]:
    return [entry for entry in column.entries if entry.method in _BASELINES]


def _table(columns: Sequence[ScoreColumn]) -> Table:
    rows, shown = [], []
    for column in columns:
        best, following = [*_methods(column), None, None][:2]
        entries = [best, following, *map(column.of, _BASELINES)]
        tested = counted(column.example.n_units, column.example.unit)
        cells = [marked_title(column), tested, marked_metric(column), _named(best), _named(following)]
        rows.append(cells + [percent(e.score) + input_marks(e) if e else NOTHING for e in entries[2:]])
        shown.append(replace(column, entries=[entry for entry in entries if entry]))
    header = ["Data", "Tested on", "Metric", "Best method", "Next method", *_BASELINES]
    notes = ["Percent.", f"The baselines {listed(_BASELINES)} do not look at the action.", *legend(shown)]
    return Table("Results on real data", header, rows, n_text=5, notes=notes)


def _named(entry: Entry | None) -> str:
    return f"{entry.method}{input_marks(entry)} ({percent(entry.score)})" if entry else NOTHING


def _findings(columns: Sequence[ScoreColumn]) -> Iterator[str]:
    contested = [column for column in columns if _methods(column)]
    leaders = defaultdict(list)
    for column in contested:
        top = percent(column.entries[0].score)
        leaders[tuple(e.method for e in column.entries if percent(e.score) == top)].append(column)
    for methods, led in sorted(leaders.items(), key=lambda item: -len(item[1])):
        verb = "has" if len(methods) == 1 else "share"
        yield f"{listed(methods)} {verb} the highest score on {_names(led, columns)}."
    for column in contested:
        unaided = [entry for entry in _methods(column) if not (entry.given_tracks or entry.outside)]
        if unaided and _methods(column)[0].given_tracks:
            yield f"Without given tracks, the best on {_names([column], columns)} is {_named(unaided[0])}."
    yield from _against_baselines([column for column in contested if _baselines(column)], columns)
    if only_baselines := [column for column in columns if not _methods(column)]:
        yield f"Only the baselines have a result on {_names(only_baselines, columns)}."


def _against_baselines(columns: Sequence[ScoreColumn], every: Sequence[ScoreColumn]) -> Iterator[str]:
    outcomes, beaten = defaultdict(list), defaultdict(list)
    for column in columns:
        best, baseline = _methods(column)[0], _baselines(column)[0]
        verb = "leads" if best.score >= baseline.score else "trails"
        outcomes[verb, _outcome(column, best, baseline)].append(column)
        if behind := tuple(sorted(e.method for e in _methods(column) if e.score <= baseline.score)):
            beaten[behind].append(column)
    for (verb, outcome), own in outcomes.items():
        gaps = [abs(_methods(column)[0].score - _baselines(column)[0].score) for column in own]
        points = " to ".join(dict.fromkeys(map(percent, (min(gaps), max(gaps)))))
        gap = f"the best method {verb} the better baseline by {points} points"
        yield f"On {_names(own, every)}, {gap}, {outcome}."
    if beaten:
        places = "; ".join(f"{listed(methods)} on {_names(own, every)}" for methods, own in beaten.items())
        yield f"These methods score no higher than a baseline: {places}."


def _outcome(column: ScoreColumn, best: Entry, baseline: Entry) -> str:
    """Only a test of these very two methods says anything of their difference."""
    for entry, other in ((baseline, best), (best, baseline)):
        if entry.against == other.method and entry.p is not None:
            if entry.verdict != "worse":
                return "which the test cannot tell from chance"
            return "which is significant" + (" for these trained models" if column.has_one_model else "")
    return "a gap that has not been tested"


def _names(columns: Sequence[ScoreColumn], every: Sequence[ScoreColumn]) -> str:
    """A dataset's name is enough where it has one row."""
    datasets = [column.example.dataset for column in every]
    return listed([c.example.dataset if datasets.count(c.example.dataset) == 1 else c.title for c in columns])
