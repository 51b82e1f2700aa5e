"""The edit score and segmental F1 of Lea et al."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bench.metrics.run_lengths import Ints, RunLengths, meetings


def levenshtein(first: Ints, second: Ints) -> int:
    """The fewest insertions, deletions and substitutions that turn one sequence into the other.

    This is Myers's bit-vector algorithm (1999). A whole column of the usual table is held in two integers,
    whose bits say where it `rises` and where it `falls` by one from the cell above.
    """
    shorter, longer = sorted((first, second), key=len)
    places_of = {item: _as_bits(longer == item) for item in set(shorter.tolist())}
    every = (1 << len(longer)) - 1
    rises, falls = every, 0
    for item in shorter.tolist():
        equal = places_of[item]
        like_diagonal = (((equal & rises) + rises) ^ rises) | equal | falls
        above_left = (falls | ~(like_diagonal | rises)) << 1 | 1
        below_left = (like_diagonal & rises) << 1
        rises = (below_left | ~(like_diagonal | above_left)) & every
        falls = like_diagonal & above_left & every
    return len(shorter) + rises.bit_count() - falls.bit_count()


def _as_bits(flags: NDArray[np.bool_]) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def edit_score(truth: RunLengths, predicted: RunLengths) -> float:
    """100 (1 - Levenshtein distance / longer length), over the runs' classes in order of time."""
    true, guessed = (runs.code[np.lexsort((runs.code, runs.start))] for runs in (truth, predicted))
    return 100 * (1 - levenshtein(true, guessed) / max(len(true), len(guessed), 1))


def count_hits(truth: RunLengths, predicted: RunLengths, overlaps_percent: Sequence[int]) -> tuple[int, ...]:
    """For each least IoU, how many true runs are the best match of a predicted run of their class."""
    true, guess, start, stop = meetings(truth, predicted)
    shared = stop - start
    union = (truth.stop - truth.start)[true] + (predicted.stop - predicted.start)[guess] - shared
    order = np.lexsort((-shared / union, guess))  # stable: of equal matches the earliest comes first
    best = order[np.unique(guess[order], return_index=True)[1]]
    true, shared, union = true[best], shared[best], union[best]
    return tuple(len(np.unique(true[100 * shared >= least * union])) for least in overlaps_percent)


def f1_score(hits: int, n_true: int, n_predicted: int) -> float:
    """F1 in percent. Predicting nothing where there is nothing is perfect."""
    return 200 * hits / (n_true + n_predicted) if n_true + n_predicted else 100.0
