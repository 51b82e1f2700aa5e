"""Naming actions in noisy chains: several models for a class, a learned threshold, and merged streams."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from bench.core.segment import UNKNOWN, Segment
from bench.methods.sec.chain import Rows
from bench.methods.sec.learning import PAPER_THRESHOLD, ModelChain, learn_batch


def with_variants(label: str, counts: Mapping[str, Counter[Rows]], min_share: float) -> list[ModelChain]:
    """The class's model, and one for each other chain that has `min_share` of it and no more of another."""
    main, variants = dict(counts[label]), []
    for chain in sorted(main, key=lambda chain: (-main[chain], chain))[1:]:
        shares = {name: chains[chain] / chains.total() for name, chains in counts.items()}
        if shares[label] >= max(min_share, *shares.values()):
            variants.append(learn_batch(label, {chain: main.pop(chain)}))
    return [learn_batch(label, main), *variants]


def estimate_threshold(within: Sequence[float], between: Sequence[float]) -> float:
    """The similarity that best tells samples of a model's own class from samples of other classes.

    Both kinds of error count by their rate. Among equally good cuts, the lowest is taken.
    """
    levels = np.unique([*within, *between])
    if not within or not between or len(levels) < 2:
        return PAPER_THRESHOLD
    cuts = (levels[:-1] + levels[1:]) / 2
    missed = np.searchsorted(np.sort(within), cuts) / len(within)
    rejected = np.searchsorted(np.sort(between), cuts) / len(between)
    return float(cuts[np.argmax(rejected - missed)])


def merged(streams: Iterable[Segment]) -> list[Segment]:
    """Streams of one class are one action, such as stirring that touches both milk and bowl.

    Beside a recognised stream, one that resembles nothing is taken for noise, unless it is the more salient.
    """
    actions: dict[str, Segment] = {}
    for action in streams:
        if same := actions.get(action.label):
            actions[action.label] = replace(same, secondary=same.secondary + action.secondary)
        elif action.label != UNKNOWN or not actions:
            actions[action.label] = action
    return list(actions.values())
