"""One column of scores in detail, for comparisons and the leaderboard alike."""

from collections.abc import Iterable, Iterator

from bench.reporting.comparison.entries import Entry, ScoreColumn
from bench.reporting.comparison.marks import input_marks, legend, marked_metric, marked_title, one_model_note
from bench.reporting.formats.tables import Table
from bench.reporting.wording import NOTHING, amount, counted, p_value, percent


def detail_table(column: ScoreColumn, notes: Iterable[str], with_code: bool = False) -> Table:
    """The methods from the best down, with spread, interval, paired test and cost.

    `notes` describe the folds. `with_code` adds the digest of the code that made each row.
    """
    entries = column.entries
    references = {entry.against for entry in entries if entry.against}
    left_out = set() if with_code else {"Code"}
    if all(entry.n_seeds == 1 for entry in entries):
        left_out |= {"SD seeds", "Seeds"}
    if len(references) < 2:
        left_out |= {"Against"} if references else {"Against", "Diff.", "p", "Verdict"}
    rows = [
        {name: cell for name, cell in _cells(entry, references).items() if name not in left_out}
        for entry in entries
    ]
    return Table(
        f"{marked_title(column)}: {marked_metric(column)}",
        [marked_metric(column) if name == "Score" else name for name in rows[0]],
        [list(row.values()) for row in rows],
        notes=[
            f"Intervals are over {counted(column.example.n_units, column.example.unit)}.",
            *_test_notes(column, references),
            *notes,
            "Peak MB is the whole process's; Added MB is the most that one step added to it.",
            *legend([column]),
        ],
    )


def _cells(entry: Entry, references: set[str]) -> dict[str, str]:
    return {
        "Method": entry.name + input_marks(entry),
        "Score": percent(entry.score),
        "95% CI": NOTHING if entry.ci_low is None else f"{percent(entry.ci_low)} to {percent(entry.ci_high)}",
        "SD folds": percent(entry.sd_folds),
        "SD seeds": percent(entry.sd_seeds),
        "Seeds": str(entry.n_seeds),
        "Against": entry.against or NOTHING,
        "Diff.": NOTHING if entry.difference is None else f"{entry.difference:+.1f}",
        "p": p_value(entry.p_holm),
        "Verdict": entry.verdict or ("reference" if entry.method in references else NOTHING),
        "CPU s": amount(entry.cpu_s),
        "Peak MB": amount(entry.peak_memory_mb),
        "Added MB": amount(entry.added_memory_mb),
        "Code": entry.code_hash[:6] or NOTHING,
    }


def _test_notes(column: ScoreColumn, references: set[str]) -> Iterator[str]:
    if not references:
        return
    unit, n_tests = column.example.unit, sum(bool(entry.against) for entry in column.entries)
    reference = column.of(min(references)) if len(references) == 1 else None
    yield f"Diff. is the mean difference from {reference.name if reference else 'the reference'} by {unit}."
    if any(entry.p is not None for entry in column.entries):
        family = counted(n_tests, "comparison") if reference else "the rows that were computed together"
        picked = "" if column.against else " and for picking the best"
        yield f"p is that of a corrected paired t-test, with Holm's correction for {family}{picked}."
        if column.has_one_model:
            yield one_model_note([column])
    if any(entry.verdict == "too few" for entry in column.entries):
        yield f"Too few: a test needs at least 2 {unit}s that all methods have a score for, and some spread."
