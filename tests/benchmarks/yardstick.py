"""The unit of the speed figures: what OpenCV's Farneback flow costs on the same frames, in the same run.

uv run python -m tests.benchmarks.yardstick VIDEO
"""

import sys
from itertools import islice
from pathlib import Path
from time import process_time

import cv2
import numpy as np

FARNEBACK = {
    "pyr_scale": 0.5**0.5,
    "levels": 7,
    "winsize": 10,
    "iterations": 2,
    "poly_n": 7,
    "poly_sigma": 1.5,
    "flags": cv2.OPTFLOW_FARNEBACK_GAUSSIAN,
}


def yardstick_ms(clip, pairs=20):
    """Median CPU milliseconds for the flow of one pair, over the first `pairs` of a path or of RGB frames.

    OpenCV is left on one thread, which is how everything measured against this unit runs.
    """
    cv2.setNumThreads(1)
    if isinstance(clip, str | Path):
        from bench.io.media import read_frames

        clip = read_frames(Path(clip))
    greys = [cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in islice(clip, pairs + 1)]
    clock = [process_time()]
    for index in range(1, len(greys)):
        cv2.calcOpticalFlowFarneback(greys[index - 1], greys[index], None, **FARNEBACK)
        clock.append(process_time())
    return float(np.median(np.diff(clock))) * 1000


if __name__ == "__main__":
    print(f"{yardstick_ms(sys.argv[1]):.2f} ms")
