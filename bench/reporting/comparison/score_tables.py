"""The table of methods against datasets, for comparisons and the leaderboard alike."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from bench.reporting.comparison.entries import Entry, ScoreColumn
from bench.reporting.comparison.marks import input_marks, legend, marked_metric, marked_title, one_model_note
from bench.reporting.comparison.significance import holds_among
from bench.reporting.comparison.statistics import LEVEL
from bench.reporting.formats.tables import Table
from bench.reporting.wording import NOTHING, counted, listed, natural_order, percent

_MOST_SCORES_ACROSS = 6
_VERDICT_SIGNS = {"worse": "↓", "better": "↑"}


def overview_tables(columns: Iterable[ScoreColumn]) -> list[Table]:
    """Real data, simulated data and transfers never share a table, and a wide one is cut between datasets."""
    tables = []
    for kind, alike in groupby(columns, _kind):
        parts = list(_narrow(alike))
        for number, part in enumerate(parts, 1):
            tables.append(_overview(f"{kind} ({number} of {len(parts)})" if len(parts) > 1 else kind, part))
    return tables


def _kind(column: ScoreColumn) -> str:
    simulated = column.example.data == "simulated"
    if column.example.trained_on:
        return "Transfer with simulated data" if simulated else "Transfer on real data"
    return "Simulated data" if simulated else "Real data"


def _narrow(columns: Iterable[ScoreColumn]) -> Iterator[list[ScoreColumn]]:
    part: list[ScoreColumn] = []
    for same_data in _by_title(columns):
        if part and len(part) + len(same_data) > _MOST_SCORES_ACROSS:
            yield part
            part = []
        part += same_data
    yield part


def _by_title(columns: Iterable[ScoreColumn]) -> list[list[ScoreColumn]]:
    return [list(same) for _, same in groupby(columns, lambda column: column.title)]


def _overview(title: str, columns: Sequence[ScoreColumn]) -> Table:
    names = {entry.method: entry.name for column in columns for entry in column.entries}
    n_tested = sum(map(_has_tests, columns))
    rows, best = [], set()
    for line, method in enumerate(sorted(names, key=lambda method: natural_order(names[method]))):
        entries = [column.of(method) for column in columns]
        marks = {input_marks(entry) for entry in entries if entry}
        of_row = marks.pop() if len(marks) == 1 else ""
        cells = [names[method] + of_row]
        for place, (column, entry) in enumerate(zip(columns, entries, strict=True), 1):
            if entry is None:
                cells.append(NOTHING)
                continue
            of_cell = "" if of_row else input_marks(entry)
            cells.append(_score(entry) + of_cell + _verdict_sign(column, entry, n_tested))
            if _is_best(column, entry):
                best.add((line, place))
        rows.append(cells)
    return Table(
        title,
        ["Method", *map(marked_metric, columns)],
        rows,
        groups=[("", 1), *((marked_title(same[0]), len(same)) for same in _by_title(columns))],
        best=best,
        notes=[*_scale_notes(columns), *_test_notes(columns, n_tested), *_data_notes(columns)],
    )


def _has_tests(column: ScoreColumn) -> bool:
    return column.is_tested and any(entry.p_holm is not None for entry in column.entries)


def _score(entry: Entry) -> str:
    if entry.sd_folds is None:
        return percent(entry.score)
    return f"{percent(entry.score)} ± {percent(entry.sd_folds)}"


def _is_best(column: ScoreColumn, entry: Entry) -> bool:
    """Predicting nothing has the fewest false positives, which is no merit."""
    is_top = percent(entry.score) == percent(column.entries[0].score)
    return is_top and column.metric.higher_is_better and len(column.entries) > 1


def _verdict_sign(column: ScoreColumn, entry: Entry, n_tested: int) -> str:
    """A leaderboard's row may have been tested against a method that is no longer the best."""
    if not column.is_tested or entry.p_holm is None or not holds_among(entry.p_holm, n_tested):
        return ""
    reference = column.of(entry.against)
    if not column.against and (reference is None or reference.score != column.entries[0].score):
        return ""
    return _VERDICT_SIGNS.get(entry.verdict or "", "")


def _scale_notes(columns: Sequence[ScoreColumn]) -> Iterator[str]:
    entries = [entry for column in columns for entry in column.entries]
    units = {column.metric.title: column.metric.measured_in for column in columns}
    scale = "Percent"
    if set(units.values()) != {"percent"}:
        scale = ", ".join(f"{title} in {unit}" for title, unit in units.items())
    has_spread = any(entry.sd_folds is not None for entry in entries)
    yield f"{scale}, ± the standard deviation over folds." if has_spread else f"{scale}."
    seeds = [entry.n_seeds for entry in entries]
    if (most := max(seeds)) > 1:
        yield f"Means over {most if min(seeds) == most else f'{min(seeds)} to {most}'} seeds."
    for title in dict.fromkeys(c.metric.title for c in columns if not c.metric.higher_is_better):
        yield f"Lower is better for {title}."


def _test_notes(columns: Sequence[ScoreColumn], n_tested: int) -> Iterator[str]:
    if not n_tested:
        return
    named = next(filter(None, (column.of(column.against) for column in columns)), None)
    worse, better = _VERDICT_SIGNS.values()
    signs = (
        f"{worse} worse and {better} better than {named.name}" if named else f"{worse} worse than the best"
    )
    metrics = listed(list(dict.fromkeys(column.metric.title for column in columns if _has_tests(column))))
    family = "the rows" if n_tested == 1 else f"the rows and {counted(n_tested, 'column')}"
    yield f"{signs} in {metrics} (corrected paired t-test, p at most {LEVEL} after correction for {family})."
    if trained_once := [column for column in columns if _has_tests(column) and column.has_one_model]:
        yield one_model_note(trained_once)
    for same in _by_title(columns):
        if len(same[0].entries) > 1 and not any(map(_has_tests, same)):
            yield f"No test was made on {same[0].title}."


def _data_notes(columns: Sequence[ScoreColumn]) -> Iterator[str]:
    yield from legend(columns)
    for column, *_ in _by_title(columns):
        if column.example.chance is not None:
            yield f"Chance accuracy on {column.title}: {percent(column.example.chance)}."
        if any(entry.untrained for entry in column.entries):
            yield f"On {column.title}, classes that a fold never trains on count as errors."
