"""Every method on every dataset that is here, as `leaderboard.md` and `leaderboard.csv`."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from bench.core.errors import BenchError
from bench.features.workers import Workers
from bench.io.atomic import replacing
from bench.leaderboards.plan import MethodPlan, Plan, Venue, read_plan
from bench.records.provenance import provenance
from bench.records.run import DEFAULT_RESULTS, Run, read_runs
from bench.reporting.comparison.comparison import Comparison, compare
from bench.reporting.comparison.published import published_tables
from bench.reporting.formats.tables import Table, as_markdown, markdown_text


@dataclass
class Leaderboard:
    """The runs that count, those still `due`, and by column and reason the methods that are left out."""

    runs: list[Run] = field(default_factory=list)
    due: list[tuple[MethodPlan, Venue]] = field(default_factory=list)
    left_out: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))

    @classmethod
    def of(cls, plan: Plan, finished: list[Run]) -> "Leaderboard":
        board, venues = cls(), []
        for column in plan.columns:
            if absent := column.absent():
                board.left_out[column.title, f"$BENCH_DATA holds no {' and no '.join(absent)}"].append("all")
            else:
                venues.append(column.opened())
        for method in plan.methods:
            for venue in venues:
                if method.task not in (None, venue.protocol.task):
                    continue
                if not venue.serves(method.preset):
                    board.left_out[venue.plan.title, venue.holdings].append(method.label)
                elif run := venue.finished(method.preset, finished):
                    board.runs.append(run)
                else:
                    board.due.append((method, venue))
        return board

    def markdown(self) -> str:
        comparison, now = compare(self.runs), provenance()
        transfers = [column for column in comparison.columns if column.example.transfer]
        apart = [*([column] for column in comparison.columns if not column.example.transfer), transfers]
        parts = {
            "Scores": [table for part in apart for table in Comparison(part).overview()],
            "Intervals, tests and cost": [
                t for column in comparison.columns for t in comparison.details(column)
            ],
            "Published figures": published_tables(comparison.columns),
            "Left out": [table for table in self._absences() if table.rows],
        }
        about = (
            f"{len(self.runs)} runs with seed 0, made by `bench leaderboard` with code {now.code_hash} on "
            f"{markdown_text(now.machine)}. A score on simulated data is no evidence of "
            "accuracy on real video. "
            "CPU time covers all folds. Peak memory is that of a process which makes many runs, "
            "so it is an upper bound. `leaderboard.csv` holds every metric."
        )
        sections = [f"## {title}\n\n{as_markdown(tables, 3)}" for title, tables in parts.items() if tables]
        return "\n".join([f"# Leaderboard\n\n{about}\n", *sections])

    def write(self, results: Path) -> None:
        texts = {"leaderboard.md": self.markdown(), "leaderboard.csv": compare(self.runs).render("csv")}
        for name, text in texts.items():
            with replacing(results / name) as temporary:
                temporary.write_text(text, "utf-8")

    def _absences(self) -> Iterator[Table]:
        due = defaultdict(list)
        for method, venue in self.due:
            due[venue.plan.title].append(method.label)
        rows = [[column, ", ".join(methods)] for column, methods in due.items()]
        yield Table("No finished run with this code", ["Data", "Methods"], rows, 2)
        rows = [[column, ", ".join(methods), why] for (column, why), methods in sorted(self.left_out.items())]
        yield Table("The data cannot serve the method", ["Data", "Methods", "Why"], rows, 3)


def leaderboard(
    plan: Path | str | None = None,
    *,
    only: Sequence[str] = (),
    minutes: float = math.inf,
    jobs: int | None = None,
    scheduler: str | None = None,
    results: Path | str = DEFAULT_RESULTS,
    figures: bool = False,
    progress: Callable[[str], object] = lambda _: None,
) -> Leaderboard:
    """Make the runs that `results` lacks, and write the leaderboard there, even if some fail.

    With `only`, just those methods are run now; with `minutes`, no run begins after that long.
    """
    deadline, results, workers = time.monotonic() + 60 * minutes, Path(results), Workers(jobs, scheduler)
    wanted = read_plan(Path(plan) if plan else None)
    labels = [method.label for method in wanted.methods]
    chosen = {pattern: [label for label in labels if fnmatchcase(label, pattern)] for pattern in only or "*"}
    if unknown := [pattern for pattern, found in chosen.items() if not found]:
        raise BenchError(f"The leaderboard has no method {unknown[0]!r}. Choose from: {', '.join(labels)}.")
    board = Leaderboard.of(wanted, read_runs(results=results))
    steps = [step for step in board.due if any(step[0].label in found for found in chosen.values())]
    progress(f"{len(board.runs)} runs are finished and {len(steps)} are to be made.")
    errors = []
    try:
        for number, (method, venue) in enumerate(steps, 1):
            if time.monotonic() >= deadline:
                break
            progress(f"{number}/{len(steps)}: {method.label} on {venue.plan.title}")
            try:
                board.runs += venue.run(method, results, workers, figures)
                board.due = [step for step in board.due if step[0] is not method or step[1] is not venue]
            except BenchError as error:
                errors.append(str(error))
    finally:
        if board.runs:
            board.write(results)
    if errors or not board.runs:
        raise BenchError("\n".join(errors) or "No run is finished, so no leaderboard was written.")
    return board
