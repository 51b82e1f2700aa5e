"""Frame-wise segmentation accuracy (Aksoy et al., section 4.1): where the boundaries fall, not the labels."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from bench.core.segment import Span
from bench.metrics.run_lengths import Ints


def manipulation_blocks(actions: Iterable[Span]) -> list[Span]:
    """Disjoint blocks, one for each action or group of parallel actions.

    Spans that share at least half of the shorter one fuse. A lesser overlap is split in its middle.
    """
    fused: list[Span] = []
    for span in sorted(actions, key=lambda action: (action.start, -action.stop)):
        if fused and 2 * span.overlap(fused[-1]) >= min(span.length, fused[-1].length):
            fused[-1] = Span(fused[-1].start, max(fused[-1].stop, span.stop))
        else:
            fused.append(span)
    for index in range(1, len(fused)):
        before, after = fused[index - 1], fused[index]
        if after.start < before.stop:
            middle = (after.start + before.stop) // 2
            fused[index - 1], fused[index] = Span(before.start, middle), Span(middle, after.stop)
    return fused


def segmentation_accuracy(truth: Iterable[Span], predicted: Iterable[Span], n_frames: int) -> float:
    """The percentage of frames that lie in a true piece and in the predicted piece paired with it.

    The actions cut each timeline into pieces: manipulation blocks and the idle stretches between them.
    Pieces of the same kind are paired one to one, so as to share the most frames.
    """
    (true_starts, true_busy), (starts, busy) = _pieces(truth, n_frames), _pieces(predicted, n_frames)
    edges = np.union1d(true_starts, starts)
    true, guess = (np.searchsorted(side, edges, "right") - 1 for side in (true_starts, starts))
    shared = np.diff(edges, append=n_frames) * (true_busy[true] == busy[guess])
    # Pairing two pieces at a stretch rules out the stretches back to where the earlier of them began.
    free_until = np.searchsorted(edges, np.minimum(true_starts[true], starts[guess]))
    best = [0]
    for frames, free in zip(shared.tolist(), free_until.tolist(), strict=True):
        best.append(max(best[-1], best[free] + frames))
    return 100 * best[-1] / n_frames


def _pieces(actions: Iterable[Span], n_frames: int) -> tuple[Ints, NDArray[np.bool_]]:
    """The first frame of each piece, and whether it is a manipulation."""
    blocks = np.array(manipulation_blocks(actions), np.int64).reshape(-1, 2)
    starts = np.union1d([0], blocks[blocks < n_frames])
    return starts, np.isin(starts, blocks[:, 0])
