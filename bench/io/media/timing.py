"""A video's clock: from the times of its stored frames to its rate, and to a frame for each tick."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.float64]

_JITTER_FRAMES = 0.25
# How many frames a cut may strand at the end, and how far ahead of the others they can lie.
_STRANDED_FRAMES, _STRANDED_BY_FRAMES = 3, 16


def rate_and_times(
    times_s: Times, stated_fps: Sequence[float], reordered: bool
) -> tuple[float, Times | None]:
    """The mean rate of frames that start at these times, and the times unless the rate is constant.

    Parameters
    ----------
    times_s : Rising from 0. At least two must differ.
    stated_fps : What the file's header says. The first that fits the times is taken.
    reordered : Whether frames are stored out of order. A lossless cut of such a video can end with frames
        whose neighbours were stored after the cut, and that does not make its rate variable.
    """
    for fps in (*stated_fps, (len(times_s) - 1) / times_s[-1]):
        lag = np.abs(times_s * fps - np.arange(len(times_s)))
        settled = lag[:-_STRANDED_FRAMES] if reordered and len(lag) > 3 * _STRANDED_FRAMES else lag
        if settled.max() < _JITTER_FRAMES and lag.max() < _STRANDED_BY_FRAMES:
            return float(fps), None
    duration_s = times_s[-1] + 1 / nominal_rate(times_s, stated_fps)
    mean_fps = float(f"{len(times_s) / duration_s:.4g}")
    return next((fps for fps in stated_fps if abs(fps - mean_fps) * duration_s < 1), mean_fps), times_s


def nominal_rate(times_s: Times, stated_fps: Sequence[float]) -> float:
    """The rate at which a video with uneven frame times runs while it drops nothing."""
    steps_s = np.diff(np.unique(times_s))
    short_s = np.quantile(steps_s, 0.1, method="lower")
    measured = float(1 / steps_s[np.abs(steps_s / short_s - 1) < _JITTER_FRAMES].mean())
    nearest = min(stated_fps, key=lambda fps: abs(fps - measured), default=measured)
    return nearest if abs(nearest / measured - 1) < 0.1 else measured


def ticks_of(times_s: Times, fps: float) -> NDArray[np.int64]:
    """The tick of a clock at this rate that is nearest to each time."""
    return np.floor(times_s * fps + 0.5).astype(np.int64)
