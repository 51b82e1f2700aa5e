"""Drawing each class's candidate groups from the training windows."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from bench.methods.heads.head import fold_indices, inner_folds
from bench.methods.superpixel.mining import Pool
from bench.methods.superpixel.pooling import Timeline
from bench.methods.windows import LabelledSpans

_COMPLETE_SHARE = 0.75
_MOST_SUBJECTS = 50


def sample_pool(labelled: Sequence[LabelledSpans], per_class: int, random: np.random.Generator) -> Pool:
    """At most `per_class` groups of each class's spans, shuffled.

    Windows of several classes may hold one group. It is a candidate for the class that holds it most often.
    """
    found = []
    for recording, (example, spans, members) in enumerate(labelled):
        timeline = Timeline(example.features)
        steps = np.zeros((len(timeline.rows) + 1, members.shape[1]), np.int32)
        low, high = np.array([timeline.places(span) for span in spans]).T
        np.add.at(steps, low, members)
        np.subtract.at(steps, high, members)
        held = steps.cumsum(axis=0)[:-1]
        places, classes = np.nonzero(held == np.maximum(held.max(axis=1, keepdims=True), 1))
        found.append(np.stack([np.full(len(places), recording), timeline.rows[places], classes]))
    recordings, rows, classes = np.concatenate(found, axis=1)
    drawn = [
        random.permutation(np.flatnonzero(classes == index))[:per_class] for index in range(members.shape[1])
    ]
    chosen = np.sort(np.concatenate(drawn))
    recordings, rows, classes = recordings[chosen], rows[chosen], classes[chosen]
    parts = np.split(rows, recordings.searchsorted(np.arange(1, len(labelled))))
    descriptors = [
        own.example.features.arrays["descriptors"][part] for own, part in zip(labelled, parts, strict=True)
    ]
    pool = Pool(
        np.concatenate(descriptors), classes, _shared_out(mining_subjects(labelled)[recordings], classes)
    )
    return pool.rows(random.permutation(len(rows)))


def _shared_out(subjects: NDArray[np.intp], classes: NDArray[np.intp]) -> NDArray[np.intp]:
    """Where one subject alone has a class, the later half of its groups counts as the next subject's.

    Otherwise they would be compared with nobody, and mined at random.
    """
    shared = subjects.copy()
    for index in np.unique(classes):
        rows = np.flatnonzero(classes == index)
        if np.ptp(subjects[rows]) == 0:
            shared[rows[len(rows) // 2 :]] = (subjects[rows[0]] + 1) % max(subjects.max() + 1, 2)
    return shared


def mining_subjects(labelled: Sequence[LabelledSpans]) -> NDArray[np.intp]:
    """For each recording, the subject that it counts as in mining.

    The scores assume that a subject performs most actions: among the groups of someone who performs just
    one, any group would seem discriminative. Such subjects are joined into as many panels as a typical
    class has subjects. The recordings of a lone subject count as subjects of their own.
    """
    names = [own.example.subject for own in labelled]
    if len(set(names)) == 1:
        names = [str(index) for index in range(len(names))]
    members = np.array([own.members.any(axis=0) for own in labelled])
    distinct, subject_of = np.unique(names, return_inverse=True)
    performs = np.zeros((len(distinct), members.shape[1]), bool)
    np.logical_or.at(performs, subject_of, members)
    typical = int(np.median(performs.sum(axis=0)))
    if typical >= _COMPLETE_SHARE * len(distinct) and len(distinct) <= _MOST_SUBJECTS:
        return subject_of
    panels = inner_folds(distinct.tolist(), performs, min(max(typical, 2), _MOST_SUBJECTS))
    return fold_indices(panels, names)
