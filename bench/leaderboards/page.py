"""The tables of `leaderboard.md`, made from the rows of `leaderboard.csv` alone."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from bench.core.segment import Task
from bench.datasets.card import Published
from bench.io.tables import Row
from bench.metrics.metric import Benchmark, Metric
from bench.metrics.registry import metric_named
from bench.reporting.comparison.published import tables_of_published
from bench.reporting.comparison.score_tables import MARKS
from bench.reporting.formats.tables import Table
from bench.reporting.wording import NOTHING, amount, counted, p_value, percent

_Results = Mapping[str, Mapping[str, Row]]
"""One column's rows, by method and metric."""


def measured_tables(rows: Sequence[Row]) -> tuple[list[Table], list[Table]]:
    """For each column, a table of scores and one of intervals, tests and cost."""
    columns: dict[tuple[str, ...], dict[str, dict[str, Row]]] = defaultdict(lambda: defaultdict(dict))
    for row in rows:
        if row.text("kind") == "measured":
            key = row.text("column"), row.text("data_hash"), row.text("protocol_hash")
            columns[key][row.text("method")][row.text("metric")] = row
    titles = [title for title, _, _ in columns]
    scores, details = [], []
    for (title, data_hash, protocol_hash), results in columns.items():
        if titles.count(title) > 1:  # The data or the protocol has changed since some rows were made.
            title = f"{title} (data {data_hash[:6]}, protocol {protocol_hash[:6]})"
        metrics = _main_metrics(results)
        scores.append(_scores(title, results, metrics))
        details.append(_details(title, results, metrics[0]))
    return scores, details


def published_tables(rows: Sequence[Row]) -> list[Table]:
    figures = defaultdict(list)
    for row in rows:
        if row.text("kind") == "published":
            method, protocol, metric = (row.text(name) for name in ("method", "protocol", "metric"))
            figure = Published(method, protocol, metric, row.number("published"), row.text("source"))
            figures[row.text("dataset")].append(figure)
    return tables_of_published(figures)


def _any_row(own: Mapping[str, Row]) -> Row:
    return next(iter(own.values()))


def _main_metrics(results: _Results) -> list[Metric]:
    row = _any_row(next(iter(results.values())))
    names = list(dict.fromkeys(name for own in results.values() for name in own))
    task: Task = "classify" if row.text("given_boundaries") == "true" else "segment"
    return Benchmark(row.text("dataset"), task, bool(row.text("trained_on")), names).main(
        map(metric_named, names)
    )


def _scores(title: str, results: _Results, metrics: Sequence[Metric]) -> Table:
    cells, best = [], set()
    for method, own in results.items():
        cells.append([_marked(method, own), *(_with_spread(own.get(metric.name)) for metric in metrics)])
    for place, metric in enumerate(metrics, 1):
        values = [_number(own.get(metric.name), "score") for own in results.values()]
        if metric.higher_is_better and len(values) > 1:
            top = percent(max(value for value in values if value is not None))
            best |= {(line, place) for line, value in enumerate(values) if percent(value) == top}
    first = _any_row(next(iter(results.values())))
    header = ["Method", *(metric.title for metric in metrics)]
    heading = f"{first.text('data').capitalize()} data: {title}"
    return Table(heading, header, cells, best=best, notes=list(_notes(results, metrics)))


def _notes(results: _Results, metrics: Sequence[Metric]) -> Iterator[str]:
    rows = [_any_row(own) for own in results.values()]
    yield "Percent, ± the standard deviation over folds." if rows[0].text("sd_folds") else "Percent."
    yield "The true spans were classified." if rows[0].text("given_boundaries") == "true" else "Untrimmed."
    for kept_apart in {row.text("kept_apart") for row in rows} - {""}:
        yield f"Training and test share no {kept_apart}."
    for untrained in {row.text("untrained") for row in rows} - {""}:
        yield f"A fold tests these classes and never trains on them, so they count as errors: {untrained}."
    if chance := next(filter(None, (_number(row, "chance") for row in rows)), None):
        yield f"Chance accuracy is {percent(chance)}."
    yield from (f"Lower is better for {metric.title}." for metric in metrics if not metric.higher_is_better)
    for name, (sign, meaning) in MARKS.items():
        if any(row.text(name) == "true" for row in rows):
            yield f"{sign} {meaning}."


def _details(title: str, results: _Results, metric: Metric) -> Table:
    rows = [own[metric.name] for own in results.values() if metric.name in own]
    rows.sort(key=lambda row: row.number("score"), reverse=metric.higher_is_better)
    cells = [
        [
            row.text("method"),
            percent(row.number("score")),
            f"{percent(_number(row, 'ci_low'))} to {percent(_number(row, 'ci_high'))}",
            *_test(row),
            *(amount(_number(row, name)) for name in ("cpu_s", "peak_memory_mb", "added_memory_mb")),
            row.text("code_hash")[:6] or NOTHING,
        ]
        for row in rows
    ]
    header = ["Method", metric.title, "95% CI", "Against", "Diff.", "p", "Verdict"]
    note = f"Intervals and tests are over {counted(int(rows[0].number('n_units')), rows[0].text('unit'))}."
    return Table(title, [*header, "CPU s", "Peak MB", "Added MB", "Code"], cells, notes=[note])


def _test(row: Row) -> list[str]:
    if not row.text("against"):
        return [NOTHING] * 4
    difference, p = f"{row.number('difference'):+.1f}", p_value(row.number("p_holm"))
    return [row.text("against"), difference, p, row.text("verdict")]


def _marked(method: str, own: Mapping[str, Row]) -> str:
    return method + "".join(sign for name, (sign, _) in MARKS.items() if _any_row(own).text(name) == "true")


def _with_spread(row: Row | None) -> str:
    score, spread = percent(_number(row, "score")), _number(row, "sd_folds")
    return score if spread is None else f"{score} ± {percent(spread)}"


def _number(row: Row | None, name: str) -> float | None:
    return row.number(name) if row and row.text(name) else None
