"""The figures of docs/methods/sec.md, sec-long.md and sec-layered.md that are no leaderboard's.

uv run python -m tests.benchmarks.sec_accuracy [departures|layers|chains|hands|flat_boxes]
"""

import json
import sys
import tarfile
import tempfile
from collections import Counter
from functools import cache

import numpy as np
import pandas as pd

from bench.core.paths import data_root
from bench.core.recording import Recording, Stream
from bench.core.scene import BoxTracks
from bench.core.segment import UNKNOWN, Span
from bench.core.settings import parameters_of
from bench.datasets.registry import open_dataset
from bench.evaluation.scoring import mean_over_folds, score_fold
from bench.methods.loading.registry import make_method
from bench.methods.method import Example, Features, Training
from bench.methods.sec.parser import all_manipulations, manipulation_in
from bench.methods.sec.tracks import encode
from bench.protocols.protocol import relabelled
from tests.benchmarks.joined_demos import chains_of, join, recovered

UNSEEN_SEEDS = range(10, 20)
"""The parser's rules were developed on simulator seeds 1 to 9."""

DEPARTURES = {
    "none": {},
    "weigh_manipulator": {"parsing.weigh_manipulator": False},
    "bind_fragments": {"parsing.bind_fragments": False},
    "recognise_returns": {"parsing.recognise_returns": False},
    "rejoin_grasps": {"parsing.rejoin_grasps": False},
    "settle_rows": {"parsing.settle_rows": False},
    "close_dropouts": {"parsing.close_dropouts": False},
    "open_blocks": {"parsing.open_blocks": False},
    "count_frames": {"parsing.count_frames": False},
    "merge_streams": {"parsing.merge_streams": False},
    "salient_samples": {"parsing.salient_samples": False},
    "brush_share=0": {"parsing.brush_share": 0},
    "context_rows": {"parsing.context_rows": False},
    "unseen_contacts": {"parsing.unseen_contacts": False},
    "variant_share=1": {"variant_share": 1},
    "threshold=0.72": {"threshold": 0.72},
    "learning=online": {"learning": "online"},
    "secondary_objects": {"parsing.secondary_objects": False},
}
DEPARTURES["all: sec-paper"] = parameters_of(make_method("sec-paper"))
DEPARTURES["all but weigh_manipulator"] = DEPARTURES["all: sec-paper"] | {"parsing.weigh_manipulator": True}


@cache
def loaded(spec, **options):
    dataset = open_dataset(spec, {key: str(value) for key, value in options.items()})
    extract = make_method("sec-layered").extract
    return dataset, {key: Features(extract(r), r.n_frames, r.fps) for key, r in dataset.recordings.items()}


def fitted(preset, settings, data, protocol, ids):
    dataset, features = data
    examples = [
        Example(
            features[key],
            tuple(s for s in relabelled(protocol, dataset.truth[key]) if s.label != UNKNOWN),
            key,
        )
        for key in ids
    ]
    method = make_method(preset, settings)
    method.fit(Training(examples, protocol.task))
    return method


def scores(preset, settings, data, name, source=None):
    """A protocol's scores; with a `source` (data, protocol name), those of a method fitted there."""
    dataset, features = data
    protocol = dataset.protocols[name]
    truth, predicted = [], []
    for fold in protocol.folds:
        if source:
            other = source[0][0].protocols[source[1]]
            method = fitted(preset, settings, source[0], other, [key for f in other.folds for key in f.test])
        else:
            method = fitted(preset, settings, data, protocol, fold.train)
        truth.append({key: relabelled(protocol, dataset.truth[key]) for key in fold.test})
        spans = {key: [s.span for s in truth[-1][key]] for key in fold.test if protocol.task == "classify"}
        predicted.append({key: method.predict(features[key], spans.get(key)) for key in fold.test})
    n_frames = {key: f.n_frames for key, f in features.items()}
    return mean_over_folds(
        [score_fold(protocol, *pair, n_frames) for pair in zip(truth, predicted, strict=True)]
    )


def joined(preset, settings, one_hand=False):
    """The percentages of actions recovered, and of spare ones, in chains of demos not trained on."""
    data = loaded("maniac")
    protocol, counts = data[0].protocols["dev"], Counter()
    for fold in protocol.folds:
        method = fitted(preset, settings, data, protocol, fold.train)
        for ids in chains_of(list(fold.test), seed=0):
            graphs, truth = join(data[0], ids, one_hand)
            n_frames = graphs[-1].frame + 1
            actions = method.segment(Features(encode(graphs, n_frames), n_frames))
            hits, spare = recovered(truth, actions, protocol.merged)
            counts.update(actions=len(truth), hits=hits, spare=spare)
    return 100 * counts["hits"] / counts["actions"], 100 * counts["spare"] / counts["actions"]


def hand_share(settings, dataset, features):
    """How many recordings have a segment named Hand or Arm as their first manipulator, of those with one."""
    method, found = make_method("sec", settings), []
    for key, extracted in features.items():
        limbs = {n for n, name in dataset.object_names[key].items() if name.startswith(("Hand", "Arm"))}
        scene = method.scene(extracted)
        first = [scene.tracks.tracker_id(hand, scene.tracks.extent) for hand in scene.hands][:1]
        found += [bool(limbs.intersection(first))] if limbs else []
    return f"{sum(found)}/{len(found)}"


def row(*cells):
    print("|", " | ".join(f"{c:.1f}" if isinstance(c, float) else str(c) for c in cells), "|", flush=True)


def rates(result):
    return [result[name] for name in ("segmentation_accuracy", "true_positive_rate", "false_positive_rate")]


def departures():
    real, simulated = loaded("maniac"), loaded("tabletop")
    row("off", "hand found (real)", "dev merged (real)", "joined (real)", "TP (simulated)", "FP (simulated)")
    for name, settings in DEPARTURES.items():
        merged = scores("sec", settings, real, "dev")["accuracy_merged"]
        long = rates(scores("sec", settings, simulated, "chained"))[1:]
        row(name, hand_share(settings, *real), merged, joined("sec", settings)[0], *long)


def layers():
    real, simulated = loaded("maniac"), loaded("tabletop")
    groups = ["duration", "rhythm", "support", "motion"]
    variants = {"sec": ("sec", {}), "sec-layered": ("sec-layered", {})}
    variants |= {f"only {group}": ("sec-layered", {"cues": [group]}) for group in groups}
    variants |= {
        f"no {group}": ("sec-layered", {"cues": [g for g in groups if g != group]}) for group in groups
    }
    row(
        "8 classes / merged",
        "dev (real)",
        "single (simulated)",
        "real to simulated",
        "simulated to real",
        "joined (real)",
    )
    for name, (preset, settings) in variants.items():
        results = [
            scores(preset, settings, real, "dev"),
            scores(preset, settings, simulated, "single"),
            scores(preset, settings, simulated, "single", source=(real, "dev")),
            scores(preset, settings, real, "dev", source=(simulated, "single")),
        ]
        row(
            name,
            *(f"{r['accuracy']:.1f} / {r['accuracy_merged']:.1f}" for r in results),
            joined(preset, settings)[0],
        )


def chains():
    for preset in ("sec", "sec-layered"):
        row(preset, "joined (real): recovered, spare", *joined(preset, {}))
        row(preset, "the same, steadying hand under the same id", *joined(preset, {}, one_hand=True))
        for options in ({}, {"new_ids": 0.1}):
            row(
                preset,
                f"chained (simulated) {options}",
                *rates(scores(preset, {}, loaded("tabletop", **options), "chained")),
            )
        unseen = np.array(
            [rates(scores(preset, {}, loaded("tabletop", seed=s), "chained")) for s in UNSEEN_SEEDS]
        )
        row(preset, "ten other seeds: mean, deviation", *unseen.mean(axis=0), *unseen.std(axis=0, ddof=1))
    for options in [{}, *({"seed": seed} for seed in UNSEEN_SEEDS)]:
        dataset, features = loaded("tabletop", **options)
        long = {key: features[key] for fold in dataset.protocols["chained"].folds for key in fold.test}
        row(f"hand found (simulated) {options}", hand_share({}, dataset, long))
    dataset, features = data = loaded("tabletop")
    protocol, names = dataset.protocols["chained"], Counter()
    for fold in protocol.folds:
        method = fitted("sec", {}, data, protocol, fold.train)
        for key in fold.test:
            actions = method.segment(features[key])
            for true in (s for s in dataset.truth[key] if s.label == "Pouring"):
                names[max(actions, key=lambda action, true=true: action.span.overlap(true.span)).label] += 1
    row("Pouring (simulated) is named", dict(names))


def two_hands(preset, dataset):
    """Takes in which exactly the two hands are found, and each hand's share of frames rightly busy or not."""
    method, found, right = make_method(preset), 0, {"left": [], "right": []}
    for key, recording in dataset.recordings.items():
        scene = method.scene(Features(method.extract(recording), recording.n_frames, recording.fps))
        names = dataset.object_names[key]
        name = {hand: names[scene.tracks.tracker_id(hand, scene.tracks.extent)] for hand in scene.hands}
        found += sorted(name.values()) == ["left hand", "right hand"]
        grasps = [manipulation.grasp for manipulation in all_manipulations(scene)]
        for side, shares in right.items():
            true, predicted = np.zeros((2, recording.n_frames), bool)
            for segment in dataset.truth[key]:
                true[slice(*segment.span)] |= segment.hand == side and segment.label not in (
                    "idle",
                    "approach",
                    "retreat",
                )
            for grasp in grasps:
                predicted[slice(*grasp.span)] |= name[grasp.hand] == f"{side} hand"
            shares.append(100 * np.mean(true == predicted))
    return found, float(np.mean(right["left"])), float(np.mean(right["right"]))


def hands():
    with (
        tempfile.TemporaryDirectory() as folder,
        tarfile.open(data_root() / "two-hands/zed.tar.xz") as archive,
    ):
        archive.extractall(folder, filter="data")
        row("real takes", "both hands found", "left", "right")
        for preset in ("sec", "sec-layered"):
            row(preset, *two_hands(preset, open_dataset(f"bimanual={folder}", {"hands": "[]"})))


def flat_boxes():
    """Real 2D boxes of one hand and its objects (12 frames a second), against each clip's action phase."""
    folder, method, shares, plain = data_root() / "box-tracks", make_method("sec-layered"), [], []
    clips = json.loads((folder / "something_else_annots.json").read_text())
    for clip, phase in pd.read_csv(folder / "phase_annots.csv", dtype=str)[["video_id", "action"]].to_numpy():
        table = [
            (frame, *(box["box2d"][key] for key in ("x1", "y1", "x2", "y2")), box["standard_category"])
            for frame, entry in enumerate(clips.get(clip, []))
            for box in entry["labels"]
        ]
        if "hand" not in [entry[-1] for entry in table]:
            continue
        rows, n_frames = pd.DataFrame(table).drop_duplicates([0, 5]), len(clips[clip])
        track, names = pd.factorize(rows[5])
        boxes = BoxTracks(
            rows[0].to_numpy(), track, rows[[1, 2]].to_numpy(float), rows[[3, 4]].to_numpy(float)
        )
        recording = Recording("", n_frames, 12, boxes=Stream(lambda boxes=boxes: boxes))
        scene = method.scene(Features(method.extract(recording), n_frames, 12), [list(names).index("hand")])
        true, predicted = np.zeros((2, n_frames), bool)
        first, last = map(int, phase.split("-"))
        true[first - 1 : last] = True
        if found := manipulation_in(scene, Span(0, n_frames)):
            predicted[slice(*found.grasp.span)] = True
        shares.append(100 * np.mean(true == predicted))
        plain.append(100 * true.mean())
    row(
        f"{len(shares)} real clips, hand given: frames right, and if always busy",
        np.mean(shares),
        np.mean(plain),
    )


if __name__ == "__main__":
    for part in (departures, layers, chains, hands, flat_boxes):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
