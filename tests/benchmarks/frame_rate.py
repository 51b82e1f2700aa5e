"""`dt` on real clips of another frame rate or size than it was trained on. It takes about 7 CPU-minutes.

BENCH_DATA=DIR uv run python -m tests.benchmarks.frame_rate
"""

import logging
import os
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np

import bench
from bench.evaluation.frame_format import FrameFormat
from bench.evaluation.resampling import Resampled

TRAINED, TESTED = ("001", "002", "003", "004", "005"), ("007", "008")
"""By the number in a clip's name."""

FPS, SIDE = 24, 240
CASES = {
    (24, 240): [(24, 240), (12, 240), (Fraction("19.2"), 240), (24, 120), (24, 60)],
    (12, 240): [(12, 240), (24, 240), (8, 240)],
    (8, 240): [(8, 240), (12, 240)],
    (24, 120): [(24, 120), (24, 240)],
}
"""For a model's rate and shorter side, those of the clips that it is tested on."""


def clips(dataset, numbers, fps, side):
    """As if they had been filmed in this format. At 12 and 8 frames a second, every frame is a real one."""
    return {
        name: replace(Resampled(recording, FPS / Fraction(fps), side / SIDE).recording, id=name)
        for name, recording in dataset.recordings.items()
        if name.split("_")[1] in numbers
    }


def fitted(dataset, recordings):
    truth = {name: (replace(dataset.truth[name][0], stop=r.n_frames),) for name, r in recordings.items()}
    protocols = {"all": bench.Protocol("all", "classify", ())}
    return bench.fit("dt", replace(dataset, recordings=recordings, truth=truth, protocols=protocols), jobs=1)


def scored(model, dataset, recordings):
    """The clips that are right, and the mean lead of the true class's score over the best other."""
    margins = []
    for name, recording in recordings.items():
        scores = dict(bench.predict(model, recording, whole=True)[0].class_scores)
        margins.append(scores.pop(dataset.truth[name][0].label) - max(scores.values()))
    return f"{np.sum(np.greater(margins, 0))} of {len(margins)}, margin {np.mean(margins):.2f}"


def main():
    logging.disable(logging.WARNING)
    dataset = bench.open_dataset(Path(os.environ["BENCH_DATA"]) / "handwash")
    for trained, tests in CASES.items():
        model = fitted(dataset, clips(dataset, TRAINED, *trained))
        unchanging = replace(model, record=model.record.model_copy(update={"frames": FrameFormat()}))
        for fps, side in tests:
            recordings = clips(dataset, TESTED, fps, side)
            plain, resampled = (scored(each, dataset, recordings) for each in (unchanging, model))
            case = f"model {trained}, clips ({float(fps):g}, {side})"
            print(f"{case}: as they are {plain}; resampled {resampled} (real)", flush=True)


if __name__ == "__main__":
    main()
