"""A column of the report, worked out from its runs' folders: the panels, and the data of its lists."""

from collections import ChainMap
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from bench.evaluation.replay.data import DataFinder
from bench.io.annotations.timing import Clock
from bench.metrics.evaluation_set import Labelling, joined
from bench.metrics.metric import Metric
from bench.records.run import Run
from bench.reporting.comparison.columns import Column
from bench.reporting.comparison.results import MethodResult
from bench.reporting.explanations.evidence import Evidence, clocks_of
from bench.reporting.formats.tables import Table
from bench.reporting.html.listing import column_data, run_data
from bench.reporting.mistakes import evenly_spaced, ranked_recordings, worst_errors, wrong_segments

_MOST_PANELS = 20
_MOST_TIMELINES = 5


class Panel(NamedTuple):
    """A method, shown by the `run` of its lowest seed. `errors` are its tables of the worst ones."""

    name: str
    score: float | None
    run: Run
    errors: Sequence[Table]


class Candidate(NamedTuple):
    """A mistake that may get pictures: the `place`-th in the list of a method of this `rank`, both from 0."""

    rank: int
    place: int
    evidence: Evidence

    @property
    def turn(self) -> int:
        """The best method gets four times the pictures of the second, and nine times those of the third."""
        return (self.place + 1) * (self.rank + 1) ** 2


@dataclass
class Section:
    """`data` is for the page's script, and `pictured` are those `candidates` that were chosen."""

    column: Column
    metric: Metric
    panels: list[Panel] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    pictured: list[Candidate] = field(default_factory=list)
    data: dict[str, Any] = field(default_factory=dict)


class _Truths:
    """The truth and the clocks of a column's runs, read once for all that have the same data.

    Runs of one column can differ in them: one was scored on labels alone, or calls its folds otherwise.
    """

    def __init__(self, finder: DataFinder | None) -> None:
        self._finder = finder
        self._read: dict[Hashable, tuple[Labelling, Mapping[str, Clock]]] = {}

    def of(self, run: Run) -> tuple[Labelling, Mapping[str, Clock]]:
        key = run.dataset.hash, tuple((name, item.fps) for name, item in run.recordings.items())
        if key not in self._read:
            self._read[key] = run.truth(), clocks_of(run, self._finder)
        return self._read[key]

    def together(self) -> tuple[Labelling, Mapping[str, Clock]]:
        """Those of every recording, from the first run that has it."""
        truths, clocks = zip(*self._read.values(), strict=True)
        return ChainMap(*truths), ChainMap(*clocks)


def section_of(column: Column, metric: Metric, finder: DataFinder | None, most_pictures: int) -> Section:
    """Read each run once, the best method first, and keep only what the page needs of it."""
    section, listed, sample, labels = Section(column, metric), [], [], set[str]()
    truths = _Truths(finder)
    for rank, result in enumerate(_best_first(column, metric)):
        for run in result.runs:
            truth, clocks = truths.of(run)
            predicted, is_first = run.predictions(), run is result.runs[0]
            wrong = wrong_segments(run, truth, predicted)
            name = f"{result.name}, seed {run.seed}" if len(result.runs) > 1 else result.name
            listed.append(run_data(run, name, wrong, predicted, clocks) | {"firstSeed": is_first})
            labels |= {segment.label for segment in joined(predicted)}
            if is_first and rank < _MOST_PANELS:
                errors = worst_errors(run, truth, predicted)
                section.panels.append(Panel(result.name, result.score(metric), run, errors))
                section.candidates += (
                    Candidate(rank, place, Evidence(run, judgement))
                    for place, judgement in enumerate(wrong[:most_pictures])
                )
            if is_first and not rank and run.protocol.task == "segment":
                sample = evenly_spaced(list(ranked_recordings(run, truth, predicted)), _MOST_TIMELINES)
    truth, clocks = truths.together()
    labels |= {segment.label for segment in joined(truth)}
    section.data = column_data(column.example, truth, clocks, labels, listed) | {"sample": sample}
    return section


def _best_first(column: Column, metric: Metric) -> Iterator[MethodResult]:
    yield from (result for result, _ in column.ranked(metric))
    yield from (result for result in column.results.values() if result.score(metric) is None)


def choose_pictured(sections: Sequence[Section], most: int) -> list[Evidence]:
    """Share out `most` pictures among the columns, and give the chosen mistakes, the first in turn first."""
    every = [(candidate, section) for section in sections for candidate in section.candidates]
    chosen = sorted(every, key=lambda pair: pair[0].turn)[:most]
    for candidate, section in chosen:
        section.pictured.append(candidate)
    return [candidate.evidence for candidate, _ in chosen]
