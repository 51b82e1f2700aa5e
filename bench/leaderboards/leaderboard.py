"""Every method on every dataset that is here, as `leaderboard.md` and `leaderboard.csv`."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.recording import STREAM_NAMES
from bench.evaluation.candidates import Candidates
from bench.evaluation.experiment import Execution, Experiment, Target
from bench.evaluation.runner import is_suited, prepare_for, run_all
from bench.features.extractor import Extractor
from bench.features.inputs import are_unchanged
from bench.features.keys import method_digest
from bench.features.streams import pretrained_digests
from bench.features.workers import Workers
from bench.io.atomic import replacing
from bench.io.tables import Row
from bench.leaderboards.opening import opening
from bench.leaderboards.page import detail_tables, main_scores, published_tables, score_tables
from bench.leaderboards.plan import MethodPlan, Plan, read_plan
from bench.leaderboards.rows import merged, parse_rows, read_rows, rows_text
from bench.leaderboards.targets import column_target, leaves_tracker_open
from bench.methods.loading.registry import Preset
from bench.records.provenance import provenance
from bench.records.run import DEFAULT_RESULTS, Run, read_runs
from bench.reporting.comparison.comparison import compare
from bench.reporting.formats.tables import Table, as_markdown

_CSV = "leaderboard.csv"
_CELL_FIELDS = ("method", "trained_on", "dataset", "protocol")
_ABOUT = """## How to read the rest

Made by `bench leaderboard`, with seed 0. `leaderboard.csv` holds every metric. A score on simulated data is
no evidence of accuracy on real video.

A row stays until it is computed again, and *Code* is the digest of the code that made it. Each method is
tested against the best of those that were computed with it. A row has no verdict if it was computed alone,
or by a version with another test. CPU time covers all folds. Peak memory is that of a process which makes
many runs, so it is an upper bound.
"""


@dataclass(frozen=True, eq=False)
class Cell:
    """A method, and the title and data of a column. `lack` says why this machine cannot make the run."""

    method: MethodPlan
    title: str
    target: Target
    lack: str = ""

    @property
    def names(self) -> tuple[str, ...]:
        """What the cell's rows have in `_CELL_FIELDS`."""
        source = self.target.source.dataset.name if self.target.source else ""
        return self.method.label, source, self.target.dataset.name, self.target.protocol.name


@dataclass
class Leaderboard:
    """The runs that count, those still `due`, and by column and reason the methods that are left out."""

    runs: list[Run] = field(default_factory=list)
    due: list[Cell] = field(default_factory=list)
    left_out: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))

    @classmethod
    def of(cls, plan: Plan, finished: list[Run]) -> "Leaderboard":
        board, columns = cls(), []
        for column in plan.columns:
            if absent := column.absent():
                board.left_out[column.title, f"$BENCH_DATA holds no {' and no '.join(absent)}"].append("all")
            else:
                columns.append((column.title, column_target(column)))
        for method in plan.methods:
            for title, target in columns:
                if not method.is_for(title, target.protocol.task):
                    continue
                if not is_suited(method.preset.build(), target):
                    board.left_out[title, _shared_streams(target)].append(method.label)
                elif leaves_tracker_open(method.preset.build(), target):
                    why = f"{_shared_streams(target)}, and the plan names no tracker"
                    board.left_out[title, why].append(method.label)
                elif lack := _lack(method.preset, target):
                    board.due.append(Cell(method, title, target, lack))
                elif run := _finished(method.preset, target, finished):
                    board.runs.append(run)
                else:
                    board.due.append(Cell(method, title, target))
        return board

    def write(self, results: Path, earlier: Sequence[Row]) -> None:
        """Write both files. The `earlier` rows stay, where no run of this board replaces them."""
        table = results / _CSV
        rows = merged(earlier, parse_rows(compare(self.runs).render("csv"), table) if self.runs else [])
        scores = main_scores(rows)
        parts = {
            "Scores": score_tables(scores),
            "Intervals, tests and cost": detail_tables(scores),
            "Published figures": published_tables(rows),
            "Left out": [absent for absent in self._absences(rows) if absent.rows],
        }
        sections = [f"## {title}\n\n{as_markdown(tables, 3)}" for title, tables in parts.items() if tables]
        page = "\n".join(filter(None, ["# Leaderboard\n", opening(scores), _ABOUT, *sections]))
        texts = {table: rows_text(rows), table.with_suffix(".md"): page}
        for path, text in texts.items():
            with replacing(path) as temporary:
                temporary.write_text(text, "utf-8")

    def _absences(self, shown: Sequence[Row]) -> Iterator[Table]:
        due = defaultdict(list)
        have = {tuple(row.text(name) for name in _CELL_FIELDS) for row in shown}
        for cell in self.due:
            if cell.names not in have:
                due[cell.title].append(cell.method.label)
        rows = [[column, ", ".join(methods)] for column, methods in due.items()]
        yield Table("No finished run", ["Data", "Methods"], rows, 2)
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

    Rows that are not computed again stay as they are.

    Parameters
    ----------
    plan : path, optional
        Your own list of methods and datasets.
    only : sequence of str
        Run just these methods now. A name may hold `*`.
    minutes : float
        No run begins after this long.
    progress : callable
        Called with a line of text before each run. The other parameters are those of `bench.run`.
    """
    deadline = time.monotonic() + 60 * minutes
    execution = Execution(Workers(jobs, scheduler), Path(results), figures)
    wanted = read_plan(Path(plan) if plan else None)
    chosen = wanted.labels_matching(only)
    earlier = read_rows(execution.results / _CSV)
    board = Leaderboard.of(wanted, read_runs(results=results))
    asked = [cell for cell in board.due if cell.method.label in chosen]
    for text in _skipped(asked):
        progress(text)
    steps = [cell for cell in asked if not cell.lack]
    progress(f"{len(board.runs)} runs are finished and {len(steps)} are to be made.")
    errors = []
    try:
        for number, cell in enumerate(steps, 1):
            if time.monotonic() >= deadline:
                break
            progress(f"{number}/{len(steps)}: {cell.method.label} on {cell.title}")
            try:
                board.runs += run_all(
                    [Experiment(Candidates((cell.method.preset,)), (cell.target,))], execution
                )
                board.due.remove(cell)
            except BenchError as error:
                errors.append(str(error))
    finally:
        if board.runs or earlier:
            board.write(execution.results, earlier)
    if errors or not (board.runs or earlier):
        raise BenchError("\n".join(errors) or "No run is finished, so no leaderboard was written.")
    return board


def _lack(preset: Preset, target: Target) -> str:
    """Why the method cannot be prepared on this machine; empty if it can."""
    try:
        prepare_for(preset.build(), target)
    except BenchError as error:
        return str(error)
    return ""


def _skipped(cells: Sequence[Cell]) -> Iterator[str]:
    """The cells that this machine cannot make, in one text for each reason."""
    for lack in dict.fromkeys(cell.lack for cell in cells if cell.lack):
        names = [f"{cell.method.label} on {cell.title}" for cell in cells if cell.lack == lack]
        yield f"Skipped {'; '.join(names)}. {lack}"


def _shared_streams(target: Target) -> str:
    """The streams that all the recordings of each side have, in words."""
    shared = {
        side.dataset.name: [name for name in STREAM_NAMES if all(name in r.streams for r in side.recordings)]
        for side in target.sides
    }
    return "; ".join(f"{name} has only {', '.join(own) or 'labels'}" for name, own in shared.items())


def _finished(preset: Preset, target: Target, runs: Sequence[Run]) -> Run | None:
    """The newest of `runs` that this code, with these libraries, would only repeat."""
    source = target.transfer and (target.transfer.source.hash, target.transfer.source_protocol)
    built = preset.build()
    method = preset.name, preset.origin(), method_digest(built)[:12], Extractor(built).digest[:12]
    for run in reversed(runs):
        now = provenance(bool(run.method.pretrained))
        streams = [name for name in STREAM_NAMES if name in run.method.streams]
        if (
            (run.method.name, run.method.origin, run.method.source, run.method.extractor, run.seed)
            == (*method, 0)
            and (run.provenance.code_hash, run.provenance.versions) == (now.code_hash, now.versions)
            and (run.dataset.hash, run.protocol.hash) == target.own.hashes
            and (run.transfer and (run.transfer.source.hash, run.transfer.source_protocol)) == source
            and run.method.pretrained == pretrained_digests(built, streams)
            and are_unchanged(run.method.inputs)
        ):
            return run
    return None
