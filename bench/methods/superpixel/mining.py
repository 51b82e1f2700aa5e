"""Mining: which training groups appear in one action only, and with every subject who performs it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.jit import kernel
from bench.methods.superpixel.similarity import LANES, Gallery, Weights, weighted
from bench.vision.groups.histograms import UNIT

_BLOCK_PAIRS = 400_000
_CANDIDATES = 512


@dataclass(frozen=True)
class MiningSettings:
    """
    score               `both` is discriminability plus representativeness; `discriminability` is that alone
    neighbours          M, the most similar groups taken from each other subject
    groups_per_class    how many groups are mined
    sampled_groups      how many candidates a class has at most
    sampled_windows     from how many windows a class they are drawn, when segmenting
    """

    score: Literal["both", "discriminability"] = "both"
    neighbours: int = 10
    groups_per_class: int = 100
    sampled_groups: int = 10_000
    sampled_windows: int = 4000

    def __post_init__(self) -> None:
        for name in ("neighbours", "groups_per_class", "sampled_groups", "sampled_windows"):
            if getattr(self, name) < 1:
                raise BenchError(f"mining.{name} must be at least 1, not {getattr(self, name)}")


class Pool(NamedTuple):
    """Candidate groups: their descriptors, and the index of each one's class and subject."""

    descriptors: NDArray[np.uint16]
    classes: NDArray[np.intp]
    subjects: NDArray[np.intp]

    def rows(self, chosen: NDArray[np.intp] | NDArray[np.bool_]) -> "Pool":
        return Pool(self.descriptors[chosen], self.classes[chosen], self.subjects[chosen])


class Scores(NamedTuple):
    """For each group. `closest` is its highest similarity to a group of another subject, times UNIT, or 0."""

    discriminability: NDArray[np.float64]
    representativeness: NDArray[np.float64]
    closest: NDArray[np.uint16]


class Mined(NamedTuple):
    """The mined groups, by class and within a class from the best down.

    `ceiling` is each one's highest similarity to a group of another subject, or 1 if there was none.
    """

    descriptors: NDArray[np.uint16]
    classes: NDArray[np.intp]
    discriminability: NDArray[np.float64]
    representativeness: NDArray[np.float64]
    ceiling: NDArray[np.float32]


def mine(pool: Pool, weights: Weights, settings: MiningSettings) -> Mined:
    """Each class's best groups. Equal scores keep the pool's order."""
    groups = weighted(pool.descriptors, weights)
    scores = mining_scores(groups, pool.classes, pool.subjects, settings.neighbours)
    total = scores.discriminability + (scores.representativeness if settings.score == "both" else 0)
    ranked = np.argsort(-total, kind="stable")
    by_class = [ranked[pool.classes[ranked] == index] for index in np.unique(pool.classes)]
    rows = np.concatenate(
        [_distinct(groups, own, scores.closest, settings.groups_per_class) for own in by_class]
    )
    discriminability, representativeness, closest = (values[rows] for values in scores)
    ceiling = np.where(closest > 0, closest / UNIT, 1).astype(np.float32)
    return Mined(pool.descriptors[rows], pool.classes[rows], discriminability, representativeness, ceiling)


def mining_scores(
    groups: NDArray[np.uint16], classes: NDArray[np.intp], subjects: NDArray[np.intp], neighbours: int
) -> Scores:
    """Select each group's `neighbours` most similar groups from every other subject who performed its action.

    Discriminability is the share of the selected groups that have its class, and representativeness the
    share of those subjects with at least one such. Both are 0 if nobody else performed the action.
    """
    selected, agreeing, asked, represented = np.zeros((4, len(groups)))
    closest = np.zeros(len(groups), np.uint16)
    for subject in np.unique(subjects):
        theirs = np.flatnonzero(subjects == subject)
        gallery, their_classes, count = Gallery(groups[theirs]), classes[theirs], min(neighbours, len(theirs))
        askers = np.flatnonzero((subjects != subject) & np.isin(classes, their_classes))
        step = max(_BLOCK_PAIRS // len(theirs), 96)
        for first in range(0, len(askers), step):
            rows = askers[first : first + step]
            nearest, values = _highest(gallery.padded_similarity(groups[rows]), len(theirs), count)
            alike = ((their_classes[nearest] == classes[rows, None]) & (values > 0)).sum(axis=1)
            agreeing[rows] += alike
            represented[rows] += alike > 0
            closest[rows] = np.maximum(closest[rows], values[:, 0])
        selected[askers] += count
        asked[askers] += 1
    return Scores(agreeing / np.maximum(selected, 1), represented / np.maximum(asked, 1), closest)


def _distinct(
    groups: NDArray[np.uint16], ranked: NDArray[np.intp], closest: NDArray[np.uint16], count: int
) -> NDArray[np.intp]:
    """The first `count` of `ranked` that are no near-copy of an earlier choice.

    A near-copy resembles that choice more than it resembles anything of any other subject.
    """
    chosen: list[int] = []
    for first in range(0, len(ranked), _CANDIDATES):
        rows = ranked[first : first + _CANDIDATES]
        gallery, limit = Gallery(groups[rows]), closest[rows]
        copies = gallery.similarity(groups[chosen]).max(axis=0, initial=0) > limit
        among = gallery.similarity(groups[rows]) > limit
        for place, row in enumerate(rows.tolist()):
            if not copies[place]:
                chosen.append(row)
                copies |= among[place]
                if len(chosen) == count:
                    return np.array(chosen)
    return np.array(chosen)


@kernel()
def _highest(
    padded: NDArray[np.uint16], size: int, count: int
) -> tuple[NDArray[np.int64], NDArray[np.uint16]]:
    """The columns below `size` and the values of each row's `count` highest entries. Overwrites `padded`.

    A row is read as lines of LANES entries. The lanes' maxima are cheap, and name the lane to search.
    """
    columns, values = np.empty((len(padded), count), np.int64), np.empty((len(padded), count), np.uint16)
    tops = np.empty(LANES, np.uint16)
    for index in range(len(padded)):
        row = padded[index]
        tops[:] = 0
        for first in range(0, len(row), LANES):
            line = row[first : first + LANES]
            for lane in range(len(line)):
                tops[lane] = max(tops[lane], line[lane])
        for rank in range(count):
            lane = int(np.argmax(tops))
            found, runner_up = lane, np.uint16(0)
            for column in range(lane + LANES, size, LANES):
                runner_up = max(runner_up, min(row[column], row[found]))
                found = column if row[column] > row[found] else found
            columns[index, rank], values[index, rank] = found, row[found]
            row[found], tops[lane] = 0, runner_up
    return columns, values
