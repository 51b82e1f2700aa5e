"""Mining: which training groups appear in one action only, and with every subject who performs it."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.jit import kernel
from bench.core.settings import Checked, PositiveInt
from bench.methods.superpixel.similarity import LANES, Bins, Gallery, Weights, group_similarity, weighted
from bench.vision.groups.histograms import HISTOGRAM_BINS, UNIT

_BLOCK_PAIRS = 400_000
_CANDIDATES = 512


@dataclass(frozen=True)
class MiningSettings(Checked):
    """
    score               `both` is discriminability plus representativeness; `discriminability` is that alone
    neighbours          M, the most similar groups taken from each other subject
    groups_per_class    how many groups are mined
    sampled_groups      how many candidates a class has at most
    sampled_windows     from how many windows a class they are drawn, when segmenting
    """

    score: Literal["both", "discriminability"] = "both"
    neighbours: PositiveInt = 10
    groups_per_class: PositiveInt = 100
    sampled_groups: PositiveInt = 10_000
    sampled_windows: PositiveInt = 4000


class Pool(NamedTuple):
    """Candidate groups: their descriptors, and the index of each one's class and subject."""

    descriptors: NDArray[np.uint16]
    classes: NDArray[np.intp]
    subjects: NDArray[np.intp]

    def rows(self, chosen: NDArray[np.intp] | NDArray[np.bool_]) -> "Pool":
        return Pool(self.descriptors[chosen], self.classes[chosen], self.subjects[chosen])


class GroupScores(NamedTuple):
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


def mine(pool: Pool, weights: Weights, settings: MiningSettings, bins: Bins = HISTOGRAM_BINS) -> Mined:
    """Each class's best groups. Equal scores keep the pool's order."""
    groups = weighted(pool.descriptors, weights, bins)
    scores = score_groups(groups, pool.classes, pool.subjects, settings.neighbours)
    total = mining_score(scores) if settings.score == "both" else scores.discriminability
    ranked = np.argsort(-total, kind="stable")
    by_class = [ranked[pool.classes[ranked] == index] for index in np.unique(pool.classes)]
    rows = np.concatenate(
        [_distinct(groups, own, scores.closest, settings.groups_per_class) for own in by_class]
    )
    ceiling = np.where(scores.closest > 0, scores.closest / UNIT, 1).astype(np.float32)
    columns = pool.descriptors, pool.classes, scores.discriminability, scores.representativeness, ceiling
    return Mined(*(column[rows] for column in columns))


def mining_score(scores: GroupScores) -> NDArray[np.float64]:
    """Section 2.3: the sum of each group's discriminability and representativeness."""
    return scores.discriminability + scores.representativeness


def discriminability(agreeing: NDArray[np.float64], selected: NDArray[np.float64]) -> NDArray[np.float64]:
    """Section 2.3: of the K groups `selected` for each group, the share `agreeing` with its label."""
    return agreeing / np.maximum(selected, 1)


def representativeness(represented: NDArray[np.float64], asked: NDArray[np.float64]) -> NDArray[np.float64]:
    """Section 2.3: of the subjects `asked`, the share with at least one selected group of the same label."""
    return represented / np.maximum(asked, 1)


def score_groups(
    groups: NDArray[np.uint16], classes: NDArray[np.intp], subjects: NDArray[np.intp], neighbours: int
) -> GroupScores:
    """Select each group's `neighbours` most similar groups from every other subject who performed its action.

    A group's scores are 0 if nobody else performed the action.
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
            nearest, values = _highest(group_similarity(groups[rows], gallery), len(theirs), count)
            alike = ((their_classes[nearest] == classes[rows, None]) & (values > 0)).sum(axis=1)
            agreeing[rows] += alike
            represented[rows] += alike > 0
            closest[rows] = np.maximum(closest[rows], values[:, 0])
        selected[askers] += count
        asked[askers] += 1
    return GroupScores(discriminability(agreeing, selected), representativeness(represented, asked), closest)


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
