"""Model chains, learned in batch from labelled samples or on-line without labels (section 3.4)."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from bench.methods.sec.chain import Rows
from bench.methods.sec.similarity import match, similarity

PAPER_THRESHOLD = 0.72
"""The paper's similarity threshold, which stands in where there is nothing to estimate one from."""

FREQUENT = 0.5
"""The weight from which a row or a column belongs to the model."""


@dataclass(frozen=True)
class ModelChain:
    """A class's chain. A weight is the share of the `samples` that had the row or the column."""

    label: str
    rows: Rows
    row_weights: tuple[float, ...]
    column_weights: tuple[float, ...]
    samples: int

    @property
    def support(self) -> float:
        """About how many samples were wholly this chain: it decides between equally similar models."""
        return self.samples * min(self.row_weights, default=0) * min(self.column_weights, default=0)


class Learner:
    """A growing model: every row and column seen so far, and the samples' votes for each cell."""

    def __init__(self) -> None:
        self.samples = 0
        self._columns: list[list[Counter[str]]] = []
        self._row_counts: list[int] = []
        self._column_counts: list[int] = []

    def add(self, sample: Rows, times: int = 1) -> None:
        """Count the rows and columns that `sample` shares with the model, and add the others."""
        found = match(self._chain(), sample)
        model_row = {j: i for i, j in found.rows if _changes(sample[j]) & _changes(self._row(i))}
        for j in range(len(sample)):
            if j not in model_row:
                model_row[j] = len(self._row_counts)
                self._row_counts.append(0)
                for column in self._columns:
                    column.append(Counter())
            self._row_counts[model_row[j]] += times

        # A derivative column stands for the column that it leads to, and first columns always correspond.
        matched = {0: 0} | {j + 1: i + 1 for i, j in found.columns} if self._columns else {}
        at, inserted = -1, 0
        for j, symbols in enumerate(zip(*sample, strict=True)):
            if j in matched:
                at = matched[j] + inserted
            else:
                at, inserted = at + 1, inserted + 1
                self._columns.insert(at, [Counter() for _ in self._row_counts])
                self._column_counts.insert(at, 0)
            self._column_counts[at] += times
            for row, symbol in enumerate(symbols):
                self._columns[at][model_row[row]][symbol] += times
        self.samples += times

    def model(self, label: str) -> ModelChain:
        """The frequent rows and columns."""
        rows = [i for i, count in enumerate(self._row_counts) if count >= FREQUENT * self.samples]
        columns = zip(zip(*map(self._row, rows), strict=True), self._column_counts, strict=False)
        frequent = [(symbols, count) for symbols, count in columns if count >= FREQUENT * self.samples]
        kept = [max(same, key=lambda c: c[1]) for _, same in groupby(frequent, key=lambda c: c[0])]
        return ModelChain(
            label,
            tuple("".join(symbols[i] for symbols, _ in kept) for i in range(len(rows))),
            tuple(self._row_counts[i] / self.samples for i in rows),
            tuple(count / self.samples for _, count in kept),
            self.samples,
        )

    def _row(self, index: int) -> str:
        """The most voted symbols. A cell without votes continues the one before it."""
        votes = [max(sorted(c[index]), key=c[index].__getitem__, default="") for c in self._columns]
        row = ""
        for vote in votes:
            row += vote or row[-1:] or "".join(votes)[0]
        return row

    def _chain(self) -> Rows:
        return tuple(map(self._row, range(len(self._row_counts))))


def learn_batch(label: str, chains: Mapping[Rows, int]) -> ModelChain:
    """One class's model, from its samples' chains and how often each occurs. The commonest comes first."""
    learner = Learner()
    for chain in sorted(chains, key=lambda chain: (-chains[chain], chain)):
        learner.add(chain, chains[chain])
    return learner.model(label)


def learn_online(
    samples: Iterable[Rows], threshold: float | None = None
) -> tuple[list[ModelChain], list[int]]:
    """Models found without labels (Fig. 4), and the index of the one that took each sample.

    A sample updates its most similar model, or starts a new one if that is below the threshold. Unless
    it is given, the threshold is estimated anew at each step from all the similarities seen so far.
    """
    learners: list[Learner] = []
    models: list[ModelChain] = []
    taken: list[int] = []
    seen: Counter[float] = Counter()
    for sample in samples:
        scores = [similarity(model.rows, sample) for model in models]
        seen.update(scores)
        limit = _split_without_labels(seen) if threshold is None else threshold
        best = int(np.argmax(scores)) if scores and max(scores) >= limit else len(models)
        if best == len(models):
            learners.append(Learner())
        learners[best].add(sample)
        models[best : best + 1] = [learners[best].model(f"Model {best + 1}")]
        taken.append(best)
    return models, taken


def _split_without_labels(seen: Counter[float]) -> float:
    """Otsu's threshold on the similarities, and never below the paper's, since early ones may all be low."""
    from skimage.filters import threshold_otsu

    if len(seen) < 2:
        return PAPER_THRESHOLD
    levels = np.array(sorted(seen))
    below = threshold_otsu(hist=(np.array([seen[level] for level in levels]), levels))
    return max(PAPER_THRESHOLD, float(below + levels[levels > below][0]) / 2)


def _changes(row: str) -> set[tuple[str, str]]:
    return {(before, after) for before, after in pairwise(row) if before != after}
