"""Runs with known scores, written by the real recorder."""

from dataclasses import replace

from bench.core.recording import Recording
from bench.core.segment import Segment
from bench.datasets.dataset import Dataset
from bench.evaluation.recorder import Outcome, write_run
from bench.protocols.protocol import Fold, Protocol
from bench.records.run import Cost, MethodRecord

SPANS = 10
AWKWARD = [
    r"take \& put in cupboard",
    "<script>document.title='run'</script>",
    r"$5 or $\frac 100% #1 ~^ {a_b",
    "=1+1",
    "[x] | *y* `z`",
    "_crème brûlée 切る",
]


def dataset(
    name="kitchen", n_subjects=8, task="classify", labels=("cut", "stir"), simulated=False, named=True
):
    """One recording and fold for each subject, with ten spans of ten frames."""
    ids = [f"take{number}" for number in range(n_subjects)]
    recordings = {id_: Recording(id_, 10 * SPANS, subject=f"p-{id_}" if named else None) for id_ in ids}
    truth = tuple(Segment(10 * k, 10 * k + 10, labels[k % len(labels)]) for k in range(SPANS))
    folds = tuple(Fold(id_, tuple(other for other in ids if other != id_), (id_,)) for id_ in ids)
    return Dataset(
        name, recordings, dict.fromkeys(ids, truth), {task: Protocol(task, task, folds)}, simulated
    )


def merging(data):
    """The dataset, with cut and stir as one class in the scores that merge classes."""
    merged = {"merged": {"cut": "stir"}, "overlapping": True}
    return replace(data, protocols={name: replace(own, **merged) for name, own in data.protocols.items()})


def run(results, name, right, data=None, seed=0, **method):
    """Subject i has its first `right[i]` spans right; each other gets its neighbour's label."""
    data = data or dataset(n_subjects=len(right))
    [protocol] = data.protocols.values()
    predicted = {
        id_: [
            Segment(s.start, s.stop, truth[k if k < n_right else k - 1 if k else 1].label, score=k)
            for k, s in enumerate(truth)
        ]
        for (id_, truth), n_right in zip(data.truth.items(), right, strict=True)
    }
    cost = Cost(
        extract_s=10,
        fit_s=2 + 2 * seed,
        predict_s=1,
        wall_s=9,
        peak_memory_mb=300 + seed,
        added_memory_mb=40 - seed,
        n_frames=1,
        n_extracted=0,
    )
    record = MethodRecord(name=name, **method)
    by_fold = [predicted] * len(protocol.folds)
    outcome = Outcome(record, data, protocol, by_fold, seed, None if record.outside else cost)
    return write_run(outcome, results)
