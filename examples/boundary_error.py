import math
from statistics import fmean

import bench


def mean_distance(data: bench.EvaluationSet) -> float | None:
    """How far each true action's start is from the nearest predicted start, in frames."""
    distances = []
    for recording, actions in data.actions.truth.items():
        starts = [segment.start for segment in data.actions.predicted[recording]]
        longest = data.n_frames[recording]  # The distance if nothing was predicted.
        for action in actions:
            distances.append(min((abs(action.start - start) for start in starts), default=longest))
    return fmean(distances) if distances else None


BOUNDARY_ERROR = bench.Metric(
    "boundary_error",
    "Boundary error",
    mean_distance,
    applies=lambda protocol: protocol.task == "segment",
    higher_is_better=False,
    measured_in="frames",
    limits=(0, math.inf),
)
