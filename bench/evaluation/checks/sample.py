"""A few recordings on which to try a method."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from bench.core.recording import Recording, Stream
from bench.core.segment import UNKNOWN
from bench.datasets.dataset import Dataset
from bench.datasets.registry import open_dataset
from bench.evaluation.selection import runnable_protocol
from bench.protocols.protocol import Fold, Protocol, relabelled

_CLASSES = 4


def tiny_tabletop(width: int = 128) -> Dataset:
    """Four simulated subjects with every stream; `features` are each frame's numbers of nodes and edges."""
    dataset = open_dataset("tabletop", {"subjects": "4", "repeats": "1", "chains": "0", "width": str(width)})
    recordings = {
        name: replace(recording, features=Stream(partial(_counts, recording), recipe=f"counts of {name}"))
        for name, recording in dataset.recordings.items()
    }
    return replace(dataset, recordings=recordings)


def _counts(recording: Recording) -> NDArray[np.float32]:
    assert recording.graphs
    return np.array([(len(graph.nodes), len(graph.edges)) for graph in recording.graphs()], dtype=np.float32)


def small_protocol(dataset: Dataset) -> Protocol:
    """The first protocol that can run, cut to three training recordings and a test one of a few classes."""
    served = [name for name, own in dataset.protocols.items() if _is_served(dataset, own)]
    protocol = runnable_protocol(dataset, served[0] if served else None)
    fold = protocol.folds[0]
    labels = {
        name: sorted({segment.label for segment in relabelled(protocol, dataset.truth[name])} - {UNKNOWN})
        for name in sorted((*fold.train, *fold.test))
    }
    classes = Counter(label for name in sorted(fold.train) for label in labels[name]).most_common(_CLASSES)

    def some(names: tuple[str, ...], number: int) -> tuple[str, ...]:
        by_class = [[name for name in sorted(names) if label in labels[name]] for label, _ in classes]
        spaced = {name for own in by_class for name in own[:: max(len(own) // number, 1)][:number]}
        return tuple(sorted(spaced)) or names[:number]

    return replace(protocol, folds=(Fold("check", some(fold.train, 3), some(fold.test, 1)),))


def _is_served(dataset: Dataset, protocol: Protocol) -> bool:
    return all(name in dataset.recordings for fold in protocol.folds for name in fold.recordings)
