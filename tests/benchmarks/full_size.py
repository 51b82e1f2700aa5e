"""One fold of 50 Salads or MPII Cooking at full size: their real labels, with generated features.

uv run python -m tests.benchmarks.full_size [DATASET:PROTOCOL:METHOD[:KEY=VALUE ...] ...]

It needs the labels under BENCH_DATA. Only the extractor is replaced: the cache, the encoder, the head, the
scores, the figures and MLflow are those of `bench run`. The vectors have their true sizes, and there are
as many superpixel groups as in a busy kitchen. There are far fewer tracks and interest points than in a
video, so their encoding costs more than is measured here. Each case runs in a process of its own.
The default cases take about 20 minutes of CPU time, and one of them writes 11 GB to the temporary folder.
"""

import multiprocessing
import os
import resource
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, fields, replace
from functools import partial
from itertools import islice
from time import process_time

import numpy as np

import bench
from bench.core.paths import data_root
from bench.methods.bof.stip import Stip
from bench.methods.bof.trajectories import Trajectories
from bench.methods.superpixel.enriched.method import EnrichedSuperpixelMining
from bench.methods.superpixel.method import SuperpixelMining
from bench.vision.groups.histograms import UNIT
from tests.benchmarks.whole_runs import show

CASES = (
    "mpii:classification:idt-fv:sample=10000",
    "mpii:detection:dt:sample=20000:svm.costs=[1]",
    "mpii:detection:superpixel-enriched:svm.costs=[1]",
    "50salads:eval:stip:sample=20000",
    "mpii:detection:dt-tcn:sample=10000:tcn.updates=30:decoder=viterbi",
)
CHUNK_FRAMES, FRAMES_PER_ROW, GROUPS_PER_FRAME = 2048, 4, 4
N_KINDS, KINDS_PER_CLASS, OWN_SHARE = 1000, 10, 0.2


def coded_frames(classes, number):
    """Pictures of one pixel, which holds the frame's class and the recording's number."""
    return iter(np.stack([classes, np.full_like(classes, number), classes], axis=1)[:, None, None])


def generated(frames, per_frame, width):
    """Chunks of frame numbers and of noisy descriptors. A fifth are of a kind that tells the class."""
    kinds = np.random.default_rng(0).random((N_KINDS, width), np.float32) ** 2
    noise, first = np.random.default_rng(1).random((4099, width), np.float32), 0
    while len(chunk := np.array(list(islice(frames, CHUNK_FRAMES)), int).reshape(-1, 3)):
        random = np.random.default_rng([chunk[0, 1], first])
        places = np.arange(0, len(chunk), 1 / per_frame).astype(int)
        own = chunk[places, 0] * KINDS_PER_CLASS + random.integers(KINDS_PER_CLASS, size=len(places))
        kind = np.where(random.random(len(own)) < OWN_SHARE, own, random.integers(N_KINDS, size=len(own)))
        yield first + places, kinds[kind] * noise[random.integers(len(noise), size=len(own))]
        first += len(chunk)


def generated_rows(method, frames, frame_column):
    for numbers, rows in generated(
        frames, 1 / FRAMES_PER_ROW, max(c.stop for c in method.columns().values())
    ):
        rows[:, frame_column] = numbers
        yield rows


def generated_groups(method, recording):
    sizes = list(method.bins.values())
    yield {"on_surface": np.ones(recording.n_frames, bool)}
    for numbers, values in generated(recording.colour(), GROUPS_PER_FRAME, sum(sizes)):
        totals = np.add.reduceat(values, np.cumsum(sizes) - sizes, axis=1)
        yield {
            "descriptors": (values * np.repeat((UNIT - 1) / totals, sizes, axis=1)).astype(np.uint16),
            "frames": np.column_stack([numbers, numbers + 1]).astype(np.int32),
            "branchings": np.zeros((len(numbers), 2), np.int32),
            "pose_frame": numbers.astype(np.int32),
            "pose_box": np.tile(np.float32([0, 0, 1, 1]), (len(numbers), 1)),
            "pose_bits": np.full((len(numbers), 128), 255, np.uint8),
        }


@dataclass(kw_only=True)
class GeneratedTracks(Trajectories):
    def detect(self, frames, n_frames):
        return generated_rows(self, frames, frame_column=0)


@dataclass(kw_only=True)
class GeneratedPoints(Stip):
    def detect(self, frames, n_frames):
        return generated_rows(self, frames, frame_column=6)


@dataclass(kw_only=True)
class GeneratedGroups(SuperpixelMining):
    extract = generated_groups


@dataclass(kw_only=True)
class GeneratedEnrichedGroups(EnrichedSuperpixelMining):
    extract = generated_groups


STAND_INS = {
    kind.__base__: kind
    for kind in (GeneratedTracks, GeneratedPoints, GeneratedGroups, GeneratedEnrichedGroups)
}


def with_generated_features(method):
    return STAND_INS[type(method)](**{field.name: getattr(method, field.name) for field in fields(method)})


def first_fold(name, protocol_name):
    """The dataset's real labels, with `coded_frames` as colour."""
    dataset = bench.open_dataset(f"{name}={data_root() / name}")
    labels = sorted({segment.label for segments in dataset.truth.values() for segment in segments})
    recordings = {}
    for number, (key, recording) in enumerate(dataset.recordings.items()):
        classes = np.zeros(recording.n_frames, np.uint8)
        for segment in dataset.truth[key]:
            classes[segment.start : segment.stop] = 1 + labels.index(segment.label)
        colour = bench.Stream(partial(coded_frames, classes, number), recipe=f"{name} {key}")
        recordings[key] = replace(recording, colour=colour)
    protocol = dataset.protocols[protocol_name]
    protocols = {protocol_name: replace(protocol, folds=protocol.folds[:1])}
    return replace(dataset, recordings=recordings, protocols=protocols, simulated=True, opening=None)


def measure(case):
    name, protocol, preset, *assignments = case.split(":")
    settings = dict(assignment.split("=") for assignment in assignments)
    method = with_generated_features(bench.make_method(preset, settings))
    dataset, started = first_fold(name, protocol), process_time()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["BENCH_CACHE"] = folder
        run = bench.run(method, dataset, jobs=1, results=f"{folder}/results")
        n_segments = sum(map(len, run.predictions().values()))
    cost = run.cost
    rest_s = process_time() - started - cost.extract_s - cost.fit_s - cost.predict_s
    return (
        f"{name} `{protocol}`",
        " ".join([f"`{preset}`", *assignments]),
        *(f"{seconds:.0f}" for seconds in (cost.fit_s, cost.predict_s, rest_s)),
        f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9:.1f}",
        f"{n_segments:,}",
        f"{run.metrics['accuracy']:.0f}",
    )


def main(cases):
    costs = ("Fitting, s", "Predicting, s", "The rest, s", "Peak, GB")
    show(("Labels", "Method", *costs, "Predicted segments", "Accuracy"))
    print("|---|---|" + "--:|" * 6, flush=True)
    for case in cases:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            show(process.submit(measure, case).result())


if __name__ == "__main__":
    main(sys.argv[1:] or CASES)
