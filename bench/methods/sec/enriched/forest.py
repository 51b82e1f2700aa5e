"""Extremely randomised trees, grown by scikit-learn and kept as plain arrays, so that no pickle is needed."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bench.core.jit import kernel

Rows = NDArray[np.floating]

_BLOCK_ROWS = 64
"""So many rows go through one tree before the next, which keeps both in the processor's cache."""
_LEAST_VOTE = 0.01
"""Added to each vote, since a class that no tree names is unlikely but not impossible."""


@dataclass(frozen=True, eq=False)
class Forest:
    """The nodes of all trees, one after another.

    roots       (trees,) the first node of each tree
    cues        (nodes,) the column that a node asks about; at a leaf, -1 less its row in `leaves`
    thresholds  (nodes,) values up to this go to the first child
    children    (nodes, 2)
    leaves      (leaves, classes) the classes' shares of the training rows that ended there
    """

    roots: NDArray[np.int32]
    cues: NDArray[np.int32]
    thresholds: NDArray[np.float32]
    children: NDArray[np.int32]
    leaves: NDArray[np.float32]

    @classmethod
    def grown(
        cls, rows: Rows, labels: NDArray[np.intp], n_classes: int, n_trees: int, leaf_rows: int, seed: int
    ) -> Self:
        """Grow `n_trees` on `rows` (n, cues), with `leaf_rows` rows or more in each leaf."""
        from sklearn.ensemble import ExtraTreesClassifier

        fitted = ExtraTreesClassifier(n_trees, min_samples_leaf=leaf_rows, random_state=seed)
        fitted.fit(_complete(rows), labels)
        trees = [estimator.tree_ for estimator in fitted.estimators_]
        counts = np.array([tree.node_count for tree in trees])
        roots = np.cumsum(counts) - counts
        children = np.concatenate([np.column_stack([t.children_left, t.children_right]) for t in trees])
        is_leaf = children[:, 0] < 0
        leaves = np.zeros((is_leaf.sum(), n_classes), np.float32)
        leaves[:, fitted.classes_] = np.concatenate([tree.value[tree.children_left < 0, 0] for tree in trees])
        return cls(
            roots.astype(np.int32),
            np.where(
                is_leaf, -np.cumsum(is_leaf.astype(int)), np.concatenate([t.feature for t in trees])
            ).astype(np.int32),
            np.concatenate([tree.threshold for tree in trees]).astype(np.float32),
            (children + np.repeat(roots, counts)[:, None]).astype(np.int32),
            leaves,
        )

    def margins(self, rows: Rows) -> NDArray[np.float64]:
        """The logarithm of the trees' mean vote for each of `rows`, as (n, classes). NaN counts as 0."""
        votes = _votes(_complete(rows), self.roots, self.cues, self.thresholds, self.children, self.leaves)
        return np.log(votes + _LEAST_VOTE)


def _complete(rows: Rows) -> Rows:
    complete = np.array(rows, np.float32, order="C")
    complete[np.isnan(complete)] = 0
    return complete


@kernel(boundscheck=True)
def _votes(
    rows: Rows,
    roots: NDArray[np.int32],
    cues: NDArray[np.int32],
    thresholds: NDArray[np.float32],
    children: NDArray[np.int32],
    leaves: NDArray[np.float32],
) -> NDArray[np.float64]:
    """A block's rows descend a tree side by side, so that the processor need not wait for each node."""
    votes = np.zeros((len(rows), leaves.shape[1]))
    nodes, descending = np.empty(len(rows), np.int32), np.empty(_BLOCK_ROWS, np.intp)
    for first in range(0, len(rows), _BLOCK_ROWS):
        block = range(first, min(first + _BLOCK_ROWS, len(rows)))
        for root in roots:
            for row in block:
                nodes[row], descending[row - first] = root, row
            n_descending = len(block) if cues[root] >= 0 else 0
            while n_descending:
                n_before, n_descending = n_descending, 0
                for place in range(n_before):
                    row = descending[place]
                    node = nodes[row]
                    node = children[node, int(rows[row, cues[node]] > thresholds[node])]
                    nodes[row], descending[n_descending] = node, row
                    n_descending += cues[node] >= 0
            for row in block:
                leaf = -1 - cues[nodes[row]]
                for label in range(leaves.shape[1]):
                    votes[row, label] += leaves[leaf, label]
    return votes / len(roots)
