"""The semantic similarity of two event chains (section 3.4), from 0 to 1."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, islice, permutations
from math import perm

import numpy as np
from numpy.typing import NDArray

from bench.methods.sec.chain import Rows

MAX_TRIALS = 32
"""The most row correspondences whose columns are aligned, however many tie."""

_SLACK = 1e-9
_Pairs = tuple[tuple[int, int], ...]


@dataclass(frozen=True)
class Match:
    """The similarity, and the rows and the derivative chains' columns that correspond."""

    score: float
    rows: _Pairs = ()
    columns: _Pairs = ()


def derivative(rows: Rows) -> NDArray[np.int64]:
    """Each symbol paired with the next, as a code, of shape (rows, columns - 1)."""
    symbols = np.array([list(row.encode()) for row in rows], np.int64)
    return symbols[:, :-1] * 256 + symbols[:, 1:]


def row_scores(first: NDArray[np.int64], second: NDArray[np.int64]) -> NDArray[np.float64]:
    """For all pairs of derivative rows: the best gap-free sliding match of their changes, over the longer."""
    changes = [[row[row // 256 != row % 256] for row in chain] for chain in (first, second)]
    scores = np.zeros((len(first), len(second)))
    for i, one in enumerate(changes[0]):
        for j, other in enumerate(changes[1]):
            short, long = sorted((one, other), key=len)
            if len(short):
                offsets = np.arange(len(long) - len(short) + 1)[:, None] + np.arange(len(short))
                scores[i, j] = (long[offsets] == short).sum(axis=1).max() / len(long)
            else:
                scores[i, j] = len(long) == 0
    return scores


def align_columns(scores: NDArray[np.float64]) -> tuple[float, _Pairs]:
    """The order-preserving alignment with the highest total of `scores`, and that total."""
    best = np.zeros((scores.shape[0] + 1, scores.shape[1] + 1))
    for i, row in enumerate(scores):
        np.maximum.accumulate(np.maximum(best[i, 1:], best[i, :-1] + row), out=best[i + 1, 1:])
    pairs = []
    i, j = scores.shape
    while i and j:
        if best[i, j] <= best[i, j - 1] + _SLACK:
            j -= 1
        elif best[i, j] <= best[i - 1, j] + _SLACK:
            i -= 1
        else:
            i, j = i - 1, j - 1
            pairs.append((i, j))
    return float(best[-1, -1]), tuple(reversed(pairs))


@lru_cache(maxsize=1 << 14)
def match(first: Rows, second: Rows) -> Match:
    """Compare two chains, whatever the order of their rows and of the two arguments.

    Row scores give the correspondence of rows. Columns then score their share of equal cells, a missing
    row counting as unequal, and are aligned in order over the longer chain's length.
    """
    if not first or not second or min(len(first[0]), len(second[0])) < 2:
        return Match(float(sorted(first) == sorted(second)))
    if (len(first), sorted(first)) > (len(second), sorted(second)):
        mirrored = match(second, first)
        return Match(mirrored.score, _swapped(mirrored.rows), _swapped(mirrored.columns))
    orders = [sorted(range(len(rows)), key=rows.__getitem__) for rows in (first, second)]
    found = _best_of_ties(derivative(first)[orders[0]], derivative(second)[orders[1]])
    return Match(found.score, tuple((orders[0][i], orders[1][j]) for i, j in found.rows), found.columns)


def similarity(first: Rows, second: Rows) -> float:
    return match(first, second).score


def _swapped(pairs: _Pairs) -> _Pairs:
    return tuple((j, i) for i, j in pairs)


def _best_partners(scores: NDArray[np.float64]) -> tuple[int, ...]:
    """A column for each row, with the highest total. Loading SciPy takes longer than most runs need."""
    from scipy.optimize import linear_sum_assignment

    return tuple(linear_sum_assignment(scores, maximize=True)[1].tolist())


def _best_of_ties(few: NDArray[np.int64], many: NDArray[np.int64]) -> Match:
    """Align columns under the best row correspondences.

    Small chains try every tie. Large ones alternate: the columns aligned so far break the tie between
    rows, and then exchanges of two tied rows are tried, within `MAX_TRIALS` in all.
    """
    scores = row_scores(few, many)
    index = np.arange(len(few))
    is_small = perm(len(many), len(few)) <= MAX_TRIALS
    candidates = list(permutations(range(len(many)), len(few))) if is_small else [_best_partners(scores)]
    top = max(scores[index, partners].sum() for partners in candidates)
    size = len(many) * max(few.shape[1], many.shape[1])

    def tied(partners: tuple[int, ...]) -> bool:
        return bool(scores[index, partners].sum() >= top - _SLACK)

    def aligned(partners: tuple[int, ...]) -> Match:
        equal = (few[:, :, None] == many[partners, None, :]).sum(axis=0)
        total, columns = align_columns(equal)
        return Match(total / size, tuple(enumerate(partners)), columns)

    def preferred(columns: _Pairs) -> tuple[int, ...]:
        left, right = np.reshape(columns, (-1, 2)).astype(int).T
        agreement = (few[:, None, left] == many[None, :, right]).sum(axis=2) / size
        return _best_partners(scores + 1e-6 * agreement)

    if is_small:
        return max(map(aligned, filter(tied, candidates)), key=lambda found: found.score)

    steps = np.linspace(0, 1, min(few.shape[1], many.shape[1]))
    evenly = zip(np.rint(steps * (few.shape[1] - 1)), np.rint(steps * (many.shape[1] - 1)), strict=True)
    best = aligned(preferred(tuple(evenly)))
    for _ in range(MAX_TRIALS // 4):
        if (again := aligned(preferred(best.columns))).score <= best.score:
            break
        best = again
    partners = [j for _, j in best.rows]
    partners += sorted(set(range(len(many))) - set(partners))
    exchanges = (
        tuple({i: partners[j], j: partners[i]}.get(k, partners[k]) for k in range(len(few)))
        for i, j in combinations(range(len(many)), 2)
        if i < len(few)
    )
    trials = map(aligned, islice(filter(tied, exchanges), MAX_TRIALS * 3 // 4 - 1))
    return max([best, *trials], key=lambda found: found.score)
