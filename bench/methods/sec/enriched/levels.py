"""What the training labels are about, judged by how they lie to the manipulations that the parser finds."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

import numpy as np

from bench.core.intervals import MOST
from bench.core.segment import Segment, Span
from bench.methods.method import Training
from bench.methods.sec.enriched.layout import Indices
from bench.methods.sec.enriched.take import Take
from bench.methods.sec.parser import all_manipulations

Level = Literal["primitives", "manipulations", "activities"]


def apparent_level(training: Training, takes: Sequence[Take]) -> Level:
    """The level that the labels' extent suggests.

    Labels that mostly coincide with a grasp are manipulations. Any others must be learned step by step if
    they are to be found, or if they name hands. Given spans are manipulations if most hold at most one.
    """
    overlaps: list[float] = []
    counts: list[int] = []
    by_hand = True
    for example, take in zip(training.examples, takes, strict=True):
        grasps = np.array([found.grasp.span for found in all_manipulations(take.scene)]).reshape(-1, 2)
        for segment in example.segments:
            if segment.label != training.background:
                overlaps.append(best_overlap(grasps, segment.span))
                counts.append(_count_inside(grasps, segment))
                by_hand &= segment.hand is not None
    if not overlaps or fmean(overlap > MOST for overlap in overlaps) > MOST:
        return "manipulations"
    if training.task == "segment" or by_hand:
        return "primitives"
    return "manipulations" if fmean(count == 1 for count in counts) > MOST else "activities"


def best_overlap(spans: Indices, span: Span) -> float:
    """The greatest intersection over union of `span` with any of `spans` (n, 2), or 0."""
    shared = np.minimum(spans[:, 1], span.stop) - np.maximum(spans[:, 0], span.start)
    either = np.maximum(spans[:, 1], span.stop) - np.minimum(spans[:, 0], span.start)
    return float((shared / either).max(initial=0))


def _count_inside(grasps: Indices, segment: Segment) -> int:
    middles = grasps.mean(axis=1)
    return int(((segment.start <= middles) & (middles < segment.stop)).sum())
