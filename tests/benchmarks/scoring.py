"""CPU time to score 578,000 simulated frames, the size of 50 Salads, and ten times as many.

uv run python -m tests.benchmarks.scoring
"""

import tempfile
from functools import partial
from pathlib import Path
from time import process_time

import numpy as np

from bench.evaluation.external import score
from bench.evaluation.scoring import score_fold
from bench.io.annotations.frame_labels import segments_of
from bench.io.annotations.writing import write_segments
from bench.protocols.protocol import Protocol

CLASSES = np.array([f"place_ingredient_{number}" for number in range(19)])
N_VIDEOS = 50


def frame_labels(rng, n_frames, n_segments):
    edges = np.sort(rng.choice(n_frames - 1, n_segments - 1, replace=False) + 1)
    return rng.choice(CLASSES, n_segments).repeat(np.diff(edges, prepend=0, append=n_frames)).tolist()


def least_seconds(call, repeats=3):
    times = []
    for _ in range(repeats):
        start = process_time()
        call()
        times.append(process_time() - start)
    return min(times)


def measure(folder, n_frames, n_true, n_predicted):
    """Seconds for segments in memory, for them with the overlapping metrics, for tables, and for folders."""
    rng, sides = np.random.default_rng(0), {}
    for side, n_segments, separator in (("truth", n_true, "\n"), ("predicted", n_predicted, " ")):
        labels = {f"video-{number}": frame_labels(rng, n_frames, n_segments) for number in range(N_VIDEOS)}
        sides[side] = {name: segments_of(frames) for name, frames in labels.items()}
        write_segments(folder / f"{side}.csv", sides[side])
        (folder / side).mkdir(exist_ok=True)
        for name, frames in labels.items():
            (folder / side / f"{name}.txt").write_text(separator.join(frames))
    lengths = dict.fromkeys(sides["truth"], n_frames)
    calls = [
        partial(score_fold, Protocol("", "segment", (), overlapping=overlapping), *sides.values(), lengths)
        for overlapping in (False, True)
    ] + [
        partial(score, folder / f"truth{suffix}", folder / f"predicted{suffix}", convention="pooled")
        for suffix in (".csv", "")
    ]
    return [least_seconds(call) for call in calls]


def main():
    print("frames     predicted segments  in memory  overlapping  from tables  from MS-TCN folders")
    for n_frames, n_true, n_predicted in ((11_560, 20, 40), (11_560, 20, 1_000), (115_600, 200, 400)):
        with tempfile.TemporaryDirectory() as folder:
            seconds = measure(Path(folder), n_frames, n_true, n_predicted)
        cells = "".join(f"{value:11.3f} s" for value in seconds)
        print(f"{N_VIDEOS * n_frames:<10,} {N_VIDEOS * n_predicted:<16,}{cells}")


if __name__ == "__main__":
    main()
