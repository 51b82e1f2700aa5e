"""The figures of docs/methods/sec-enriched.md, and its picture.

uv run python -m tests.benchmarks.sec_enriched [PART ...] [DATASET ...]

The parts are targets, tabletop, sensors, novelty, push, slips, speed and picture.
Datasets narrow targets and novelty.
"""

import os
import subprocess
import sys
import tarfile
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from functools import cache
from pathlib import Path
from statistics import fmean

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.transform import Rotation
from sklearn.metrics import roc_auc_score

import bench
from bench.core.paths import data_root
from bench.core.recording import Stream
from bench.core.scene import BoxTracks
from bench.core.segment import UNKNOWN
from bench.evaluation.scoring import mean_over_folds, score_fold
from bench.methods.method import Example, Features, Shown, Training
from bench.methods.sec.enriched.explanation import draw_relations
from bench.protocols.protocol import relabelled
from tests.benchmarks.sec_accuracy import row

ENRICHED, LAYERED = "sec-enriched", "sec-layered"
SEEDS = (0, 1, 2)
PROTOCOLS = {"maniac": "dev", "tabletop": "single"}
_unpacked = tempfile.TemporaryDirectory()


@cache
def dataset(name):
    if name == "two-hands":
        with tarfile.open(data_root() / "two-hands/zed.tar.xz") as archive:
            archive.extractall(_unpacked.name, filter="data")
        return bench.open_dataset(f"bimanual={_unpacked.name}")
    return bench.open_dataset(name if name in PROTOCOLS else str(data_root() / name))


def protocol_of(name, protocol=None):
    protocols = dataset(name).protocols
    return protocols[protocol or PROTOCOLS.get(name) or next(iter(protocols))]


def extracted(recording):
    return Features(bench.make_method(ENRICHED).extract(recording), recording.n_frames, recording.fps)


@cache
def features(name, key):
    return extracted(dataset(name).recordings[key])


def fitted(preset, name, keys, seed=0, protocol=None, without=None):
    """`preset` trained on the recordings `keys`, less those of the class `without`."""
    return _fitted(preset, name, keys, seed, protocol, without)


@cache
def _fitted(preset, name, keys, seed, protocol, without):
    data, rules = dataset(name), protocol_of(name, protocol)
    examples = [
        Example(features(name, key), segments, data.recordings[key].subject or key)
        for key in sorted(keys)
        if (
            segments := tuple(
                s for s in relabelled(rules, data.truth[key]) if s.label not in (UNKNOWN, without)
            )
        )
    ]
    method = bench.make_method(preset)
    method.fit(Training(examples, rules.task, rules.background_label, seed))
    return method


def everything(name):
    return tuple(key for fold in protocol_of(name).folds for key in fold.test)


def scores(name, method_of, protocol=None, features_of=features):
    """The protocol's metrics, with `method_of(fold)` tested on `features_of(name, key)`."""
    data, rules = dataset(name), protocol_of(name, protocol)
    truth, predicted = [], []
    for fold in rules.folds:
        truth.append({key: relabelled(rules, data.truth[key]) for key in fold.test})
        spans = {key: [s.span for s in truth[-1][key]] for key in fold.test if rules.task == "classify"}
        method = method_of(fold)
        predicted.append({key: method.predict(features_of(name, key), spans.get(key)) for key in fold.test})
    n_frames = {key: recording.n_frames for key, recording in data.recordings.items()}
    return mean_over_folds(
        [score_fold(rules, *pair, n_frames) for pair in zip(truth, predicted, strict=True)]
    )


def own_folds(preset, name, seed=0, protocol=None, features_of=features):
    return scores(name, lambda fold: fitted(preset, name, fold.train, seed, protocol), protocol, features_of)


def headline(result):
    return result.get("accuracy_per_hand", result["accuracy"])


def chosen(*names):
    return [name for name in names if name in sys.argv] or names


def targets():
    row("real data", "sec", LAYERED, f"{ENRICHED}: mean", *(f"seed {seed}" for seed in SEEDS))
    for name in chosen("cad120", "box-clips", "two-hands", "maniac"):
        by_seed = [headline(own_folds(ENRICHED, name, seed)) for seed in SEEDS]
        others = (headline(own_folds(preset, name)) for preset in ("sec", LAYERED))
        row(name, *others, fmean(by_seed), *by_seed)


def tabletop():
    for preset in (LAYERED, ENRICHED):
        single, chained = own_folds(preset, "tabletop"), own_folds(preset, "tabletop", protocol="chained")
        row(preset, "single (simulated): 8 classes, merged", single["accuracy"], single["accuracy_merged"])
        rates = (chained[name] for name in ("accuracy", "true_positive_rate", "false_positive_rate"))
        row(preset, "chained (simulated): accuracy, true and false positives", *rates)
        for source, target in (("maniac", "tabletop"), ("tabletop", "maniac")):
            method = fitted(preset, source, everything(source))
            result = scores(target, lambda _, method=method: method)
            twins = [(key, dataset(target).truth[key][0]) for key in everything(target)]
            right = [
                method.classify(features(target, key), [true.span])[0].label == true.label
                for key, true in twins
                if true.label in ("Cutting", "Chopping")
            ]
            named = f"{sum(right)} of {len(right)} cuts and chops"
            row(preset, f"{source} to {target}", result["accuracy"], result["accuracy_merged"], named)


def moved(boxes, rng, turn=False, scale=1.0, sides=1.0):
    """The boxes in other axes or units, or with other sizes. A turned box is the upright one around it."""
    matrix = scale * (Rotation.random(random_state=rng).as_matrix() if turn else np.eye(3))
    centres, halves = (
        (boxes.low + boxes.high) / 2 @ matrix.T,
        sides * (boxes.high - boxes.low) / 2 @ abs(matrix.T),
    )
    return replace(boxes, low=centres - halves, high=centres + halves)


def renumbered(boxes, rng):
    """The objects under other ids. The hands stay tracks 1 and 2, as the loader gives them."""
    return replace(boxes, track=np.r_[0:3, 3 + rng.permutation(50)][boxes.track])


def worse_sensor(boxes, rng):
    """Half the frames, 2.5 cm of offset and wander, wild points, losses, new ids, duplicates and clutter."""
    table, parts = np.column_stack([boxes.frame, boxes.track, boxes.low, boxes.high]), []
    for track in np.unique(boxes.track):
        rows = table[boxes.track == track]
        shape, is_object = (len(rows), 3), track > 2
        error = rng.normal(0, 0.025, 3) + gaussian_filter1d(rng.normal(0, 0.025, shape), 4, axis=0)
        error += rng.normal(0, 0.006, shape) + rng.normal(0, 0.3, shape) * (rng.random((len(rows), 1)) < 0.02)
        rows[:, 2:] += np.tile(error, 2)
        kept = rng.random(len(rows)) > 0.1
        for start in rng.integers(len(rows), size=3):
            kept[start : start + rng.integers(5, 80 if is_object else 30)] = False
        if is_object:
            for start in rng.integers(len(rows), size=2):
                rows[start:, 1] += 100
            parts.append(
                rows[rng.integers(len(rows)) :][:40] + np.r_[0, 1000, np.tile(rng.normal(0, 0.02, 3), 2)]
            )
        parts.append(rows[kept])
    frames, middle = np.unique(boxes.frame), np.median(boxes.low, axis=0)
    for track, seen in enumerate((frames, frames[rng.integers(len(frames)) :][:20]), 2000):
        corner = middle + rng.normal(0, 0.2, 3)
        parts.append(np.column_stack([seen, np.tile(np.r_[track, corner, corner + 0.08], (len(seen), 1))]))
    table = np.concatenate(parts)
    table = table[table[:, 0] % 2 == 0]
    table = table[np.lexsort((table[:, 1], table[:, 0]))]
    worse = BoxTracks(table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2:5], table[:, 5:])
    return moved(worse, rng, turn=True, scale=1000)


def sensors():
    changes = {
        "as recorded": lambda boxes, _: boxes,
        "rotated": lambda boxes, rng: moved(boxes, rng, turn=True),
        "in millimetres": lambda boxes, rng: moved(boxes, rng, scale=1000),
        "renumbered": renumbered,
        "boxes half as large": lambda boxes, rng: moved(boxes, rng, sides=0.5),
        "boxes half larger": lambda boxes, rng: moved(boxes, rng, sides=1.5),
        "a worse sensor (simulated faults)": worse_sensor,
    }
    for title, change in changes.items():

        def changed(name, key, change=change):
            recording = dataset(name).recordings[key]
            boxes = change(recording.boxes(), np.random.default_rng(recording.n_frames))
            return extracted(replace(recording, boxes=Stream(lambda: boxes)))

        row(f"two-hands, test takes {title}", headline(own_folds(ENRICHED, "two-hands", features_of=changed)))


def novelty():
    """Each class in turn is left out of the first fold's training, except the twins Cutting and Chopping."""
    row(
        "real data", "preset", "known: mean score, Unknown", "left out: mean score, Unknown", "area under ROC"
    )
    for name in chosen("maniac", "cad120", "box-clips"):
        fold, truth = protocol_of(name).folds[0], dataset(name).truth
        for preset in (LAYERED, ENRICHED) if name == "maniac" else (ENRICHED,):
            found = defaultdict(list)
            for left_out in sorted({truth[key][0].label for key in fold.test} - {"Cutting", "Chopping"}):
                method = fitted(preset, name, fold.train, without=left_out)
                for key in everything(name):
                    if (is_new := truth[key][0].label == left_out) or key in fold.test:
                        (action,) = method.classify(features(name, key), [truth[key][0].span])
                        found[is_new].append((action.score, action.label == UNKNOWN))
            known, new = np.array(found[False]), np.array(found[True])
            area = roc_auc_score([1] * len(known) + [0] * len(new), np.r_[known[:, 0], new[:, 0]])
            row(
                name,
                preset,
                *(f"{own[:, 0].mean():.2f}, {own[:, 1].mean():.0%}" for own in (known, new)),
                f"{area:.2f}",
            )


def push():
    clip = extracted(bench.open_recording(data_root() / "rgbd-push"))
    for source in ("maniac", "tabletop"):
        for preset in (LAYERED, ENRICHED):
            actions = fitted(preset, source, everything(source)).segment(clip)
            row(
                f"rgbd-push (real), trained on {source}",
                preset,
                [f"{a.label} {a.score:.2f}" for a in actions],
            )


def slips():
    """The parser errs on new demos. Its errors are imitated by turning off one repair for the test demos."""
    repairs = (
        "bind_fragments",
        "recognise_returns",
        "rejoin_grasps",
        "settle_rows",
        "context_rows",
        "unseen_contacts",
    )
    for preset in (LAYERED, ENRICHED):

        def without(repair, fold, preset=preset):
            method = bench.make_method(preset, {f"parsing.{repair}": False})
            method.restore(fitted(preset, "maniac", fold.train).state())
            return method

        results = [scores("maniac", lambda fold, repair=repair: without(repair, fold)) for repair in repairs]
        row(preset, "maniac (real), mean over six repairs turned off", fmean(r["accuracy"] for r in results))


def speed():
    """One real take, repeated for an hour. The first times leave out start-up and reading the boxes."""
    fold = protocol_of("two-hands").folds[0]
    method, take = fitted(ENRICHED, "two-hands", fold.train), dataset("two-hands").recordings[fold.train[0]]
    boxes, repeats = take.boxes(), round(3600 * take.fps / take.n_frames)
    frames = np.concatenate([boxes.frame + index * take.n_frames for index in range(repeats)])
    tiled = (np.concatenate([column] * repeats) for column in (boxes.track, boxes.low, boxes.high))
    long = BoxTracks(frames, *tiled)
    method.segment(features("two-hands", take.id))
    began = time.process_time()
    hour = extracted(replace(take, n_frames=repeats * take.n_frames, boxes=Stream(lambda: long)))
    read = time.process_time()
    actions = method.segment(hour)
    counts = f"{len(np.unique(long.track))} tracks, {len(actions)} actions"
    row(
        f"an hour of 3D boxes, {counts}: CPU seconds to extract and to label",
        read - began,
        time.process_time() - read,
    )
    row(
        f"the whole bench predict on {len(frames):,} rows: CPU seconds, five runs", *command_times(long, fold)
    )


def command_times(boxes, fold):
    """The CPU time of `bench predict` on `boxes` as a boxes.csv, each time with no features in the cache."""
    with tempfile.TemporaryDirectory() as name:
        model, hour = Path(name, "model.bench"), Path(name, "boxes.csv")
        table = np.column_stack([boxes.frame, boxes.track, boxes.low, boxes.high])
        header = "frame,track,x0,y0,z0,x1,y1,z1"
        np.savetxt(hour, table, ["%d"] * 2 + ["%.4f"] * 6, ",", header=header, comments="")
        training = ["--method", ENRICHED, "--dataset", f"bimanual={_unpacked.name}", "--fold", fold.name]
        subprocess.run(
            ["bench", "fit", *training, "--jobs", "1", "--out", model], check=True, capture_output=True
        )
        for run in range(5):
            began = os.times()
            subprocess.run(
                ["bench", "predict", model, hour, "--set", "data.fps=30", "--set", "data.hands=[1,2]"],
                env=os.environ | {"BENCH_CACHE": f"{name}/cache-{run}"},
                check=True,
                capture_output=True,
            )
            ended = os.times()
            yield ended.children_user + ended.children_system - began.children_user - began.children_system


def picture():
    fold = protocol_of("tabletop").folds[0]
    method, data = fitted(ENRICHED, "tabletop", fold.train), dataset("tabletop")
    keys = [protocol_of("tabletop", "chained").folds[0].test[0], *fold.test]
    shown = [
        Shown(
            data.recordings[key], features("tabletop", key), tuple(method.segment(features("tabletop", key)))
        )
        for key in keys
    ]
    draw_relations(method, shown).savefig(Path(__file__).parents[2] / "docs/images/sec-relations.png")


if __name__ == "__main__":
    for part in (targets, tabletop, sensors, novelty, push, slips, speed, picture):
        if part.__name__ in sys.argv[1:] or (len(sys.argv) == 1 and part is not picture):
            part()
