"""The tables of measured scores: methods against datasets, and each column in detail."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from bench.metrics.metric import Metric
from bench.reporting.comparison.columns import Column, PairedTests
from bench.reporting.comparison.results import MethodResult
from bench.reporting.comparison.statistics import units_needed
from bench.reporting.fields import fold_notes
from bench.reporting.formats.tables import Table
from bench.reporting.wording import NOTHING, amount, counted, p_value, percent

ColumnMetrics = tuple[Column, Sequence[Metric]]
"""A column and the metrics to show of it."""

_MOST_SCORES_ACROSS = 6
_BOUNDARIES = "‡"
MARKS = {
    "given_tracks": ("†", "given tracks: the objects had already been found"),
    "given_hands": ("‖", "given hands: the data said which tracks are hands"),
    "without_depth": ("§", "ran without the depth that it would use"),
    "outside": ("¶", "predicted elsewhere"),
}


def overview_tables(shown: Iterable[ColumnMetrics]) -> list[Table]:
    """Real data, simulated data and transfers never share a table, and a wide one is cut between datasets."""
    tables = []
    for kind, alike in groupby((item for item in shown if item[1]), lambda item: _kind(item[0])):
        parts = list(_narrow(alike))
        for number, part in enumerate(parts, 1):
            tables.append(_overview(f"{kind} ({number} of {len(parts)})" if len(parts) > 1 else kind, part))
    return tables


def _kind(column: Column) -> str:
    if column.example.transfer:
        return "Transfer with simulated data" if column.example.simulated else "Transfer on real data"
    return "Simulated data" if column.example.simulated else "Real data"


def _narrow(shown: Iterable[ColumnMetrics]) -> Iterator[list[ColumnMetrics]]:
    part: list[ColumnMetrics] = []
    for item in shown:
        if part and sum(len(metrics) for _, metrics in (*part, item)) > _MOST_SCORES_ACROSS:
            yield part
            part = []
        part.append(item)
    yield part


def _overview(title: str, shown: Sequence[ColumnMetrics]) -> Table:
    columns = [column for column, _ in shown]
    cells = [(column, metric) for column, metrics in shown for metric in metrics]
    methods = sorted({method for column in columns for method in column.results}, key=str.casefold)
    best = set()
    for place, (column, metric) in enumerate(cells, 1):
        # Predicting nothing has the fewest false positives, which is no merit.
        if metric.higher_is_better and len(ranked := column.ranked(metric)) > 1:
            best |= {
                (methods.index(r.method), place) for r, s in ranked if percent(s) == percent(ranked[0][1])
            }
    rows = [
        [method, *(_cell(column.results.get(method), metric) for column, metric in cells)]
        for method in methods
    ]
    spread = any("±" in cell for row in rows for cell in row[1:])
    return Table(
        title,
        ["Method", *(metric.title for _, metric in cells)],
        rows,
        groups=[("", 1), *((_marked_title(column), len(metrics)) for column, metrics in shown)],
        best=best,
        notes=list(_overview_notes(columns, [metric for _, metric in cells], spread)),
    )


def _overview_notes(columns: Sequence[Column], metrics: Sequence[Metric], spread: bool) -> Iterator[str]:
    units = {metric.title: metric.measured_in for metric in metrics}
    scale = "Percent"
    if set(units.values()) != {"percent"}:
        scale = ", ".join(f"{title} in {unit}" for title, unit in units.items())
    yield f"{scale}, ± the standard deviation over folds." if spread else f"{scale}."
    seeds = [len(result.runs) for column in columns for result in column.results.values()]
    if (most := max(seeds)) > 1:
        yield f"Means over {most if min(seeds) == most else f'{min(seeds)} to {most}'} seeds."
    for title in dict.fromkeys(metric.title for metric in metrics if not metric.higher_is_better):
        yield f"Lower is better for {title}."
    yield from _legend(columns)
    for column in columns:
        if column.example.transfer:
            yield f"Chance accuracy on {column.title}: {column.example.transfer.chance:.1f}."
        if column.example.protocol.untrained:
            yield f"On {column.title}, classes that a fold never trains on count as errors."


def _cell(result: MethodResult | None, metric: Metric) -> str:
    if result is None or (score := result.score(metric)) is None:
        return NOTHING
    spread = result.fold_deviation(metric)
    return percent(score) + ("" if spread is None else f" ± {percent(spread)}") + _marks(result)


def _marks(result: MethodResult) -> str:
    return "".join(sign for name, (sign, _) in MARKS.items() if getattr(result.runs[0].method, name))


def _marked_title(column: Column) -> str:
    return column.title + _BOUNDARIES if column.example.protocol.task == "classify" else column.title


def _legend(columns: Sequence[Column]) -> list[str]:
    used = "".join(_marks(result) for column in columns for result in column.results.values())
    legend = [f"{sign} {meaning}." for sign, meaning in MARKS.values() if sign in used]
    if any(column.example.protocol.task == "classify" for column in columns):
        legend.insert(0, f"{_BOUNDARIES} given boundaries: the true spans were classified.")
    return legend


def detail_table(column: Column, metric: Metric, against: str | None) -> Table:
    """The methods from the best down, with spread, interval, paired test and cost."""
    ranked, tests = column.ranked(metric), column.tests(metric, against)
    rows = [
        {
            "Method": result.method + _marks(result),
            "Score": percent(score),
            "95% CI": " to ".join(map(percent, result.interval(metric) or [None])),
            "SD folds": percent(result.fold_deviation(metric)),
            "SD seeds": percent(result.seed_deviation(metric)),
            "Seeds": str(len(result.runs)),
            **(_test_cells(tests, result.method) if tests else {}),
            "CPU s": amount(result.cost.get("cpu_s")),
            "Peak MB": amount(result.cost.get("peak_memory_mb")),
            "Added MB": amount(result.cost.get("added_memory_mb")),
        }
        for result, score in ranked
    ]
    if all(len(result.runs) == 1 for result, _ in ranked):
        rows = [{name: cell for name, cell in row.items() if "seeds" not in name.lower()} for row in rows]
    first = ranked[0][0]
    unit = first.unit(metric)
    notes = [f"Intervals are over {counted(len(first.by_unit(metric)), unit)}.", *_test_notes(tests, unit)]
    notes += fold_notes(column.example)
    notes.append("Peak MB is the whole process's; Added MB is the most that one step added to it.")
    if transfer := column.example.transfer:
        notes.append(
            f"Trained on {counted(transfer.n_trained, 'recording')} and tested on "
            f"{counted(sum(transfer.support.values()), 'action')}. "
            f"Chance accuracy is {transfer.chance:.1f}. "
            f"Unmapped classes: {', '.join(transfer.unmapped) or 'none'}."
        )
    return Table(
        f"{_marked_title(column)}: {metric.title}",
        [metric.title if name == "Score" else name for name in rows[0]],
        [list(row.values()) for row in rows],
        notes=[*notes, *_legend([column])],
    )


def _test_cells(tests: PairedTests, method: str) -> dict[str, str]:
    if not (found := tests.differences.get(method)):
        return {"Diff.": NOTHING, "p": NOTHING, "Verdict": "reference"}
    return {"Diff.": f"{found.mean:+.1f}", "p": p_value(found.adjusted_p), "Verdict": found.verdict}


def _test_notes(tests: PairedTests | None, unit: str) -> Iterator[str]:
    if tests:
        yield (
            f"Diff. is the mean difference from {tests.reference} by {unit}; p is that of Wilcoxon's "
            f"signed-rank test, with Holm's correction for {counted(tests.n_tests, 'comparison')}."
        )
        if tests.too_few:
            yield (
                f"Too few {unit}s to conclude anything: there are {tests.n_units}, and even a "
                f"method that won on every one would need {units_needed(tests.n_tests)}."
            )
