"""What the fixtures hold. A release's code and today's both run this, so it uses only documented names."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import bench

FIXTURES = Path(__file__).with_name("fixtures")
PLUGIN = "tests.compatibility.plugin:Change"
RESULTS_URI = "file:///RESULTS"
"""Stands for the results folder in the dump of the MLflow store."""

OPTIONS = {"subjects": "2", "repeats": "1", "chains": "1", "tempo": "0.75", "width": "96", "clutter": "1"}
DATA_SETTINGS = {f"data.{key}": value for key, value in OPTIONS.items()}


class ModelCase(NamedTuple):
    method: str
    protocol: str
    settings: dict


_FEW_TRACKS = {"sample": 2000, "tracks.scales": 2, "svm.costs": [10.0]}
_FEW_GROUPS = {"mining.groups_per_class": 3, "mining.sampled_groups": 300, "mining.sampled_windows": 100}
_VITERBI = {"decoder": "viterbi", "stride_frames": 4}

MODELS = {
    "dt": ModelCase("dt", "chained", {"words": 6, **_FEW_TRACKS, **_VITERBI}),
    "idt": ModelCase("idt", "single", {"words": 6, **_FEW_TRACKS}),
    "idt-fv": ModelCase("idt-fv", "single", {"words": 2, "pca_share": 0.1, **_FEW_TRACKS}),
    "stip": ModelCase("stip", "single", {"words": 2, "pca_share": 0.1, "points.levels": 1}),
    "superpixel": ModelCase(
        "superpixel", "chained", {**_FEW_GROUPS, "svm.costs": [100.0], "window_frames": 15}
    ),
    "superpixel-discriminative": ModelCase("superpixel-discriminative", "single", _FEW_GROUPS),
    "features-svm": ModelCase("features-svm", "chained", {}),
    "majority": ModelCase("majority", "chained", {}),
    "shortcut": ModelCase("shortcut", "chained", {"trees": 5}),
    "sec": ModelCase("sec", "single", {}),
    "sec-online": ModelCase("sec", "chained", {"learning": "online"}),
    "sec-layered": ModelCase("sec-layered", "chained", {}),
    "sec-scan": ModelCase("sec-scan", "chained", {}),
    "plugin": ModelCase(PLUGIN, "chained", _VITERBI),
}
"""By the name of the model's file. The protocol `single` trains to classify, and `chained` to segment."""


@cache
def tabletop():
    """Tiny simulated data, with the change of a few pixels as its per-frame features."""
    dataset = bench.open_dataset("tabletop", OPTIONS)
    recordings = {name: _with_features(recording) for name, recording in dataset.recordings.items()}
    return replace(dataset, recordings=recordings)


def _with_features(recording):
    def read():
        pixels = np.float32([rgb[12::24, 12::24, 0].ravel() for rgb in recording.colour()])
        return abs(np.diff(pixels, axis=0, prepend=pixels[:1]))

    return replace(recording, features=bench.Stream(read, recipe=f"pixels of {recording.id}"))


def answers(model):
    """What a model finds in a chain, and what it makes of that chain's true spans."""
    name = "Chain_s2_01"
    recording, spans = tabletop().recordings[name], sorted({s.span for s in tabletop().truth[name]})
    return {
        "segment": bench.predict(model, recording),
        "classify": bench.predict(model, recording, spans=spans),
    }


def make_runs(results, method="sec", **options):
    """A classification, a segmentation, a transfer, and the segmentation scored as outside predictions."""
    options |= {"results": results, "jobs": 1}
    classified = bench.run(method, "tabletop", "single", settings=DATA_SETTINGS, **options)
    segmented = bench.run(method, "tabletop", "chained", settings=DATA_SETTINGS, **options)
    both_sides = DATA_SETTINGS | {f"data.train.{key}": value for key, value in OPTIONS.items()}
    (transferred,) = bench.transfer(method, "tabletop", "tabletop-shifted", settings=both_sides, **options)
    outside = bench.score_on_dataset(
        segmented.folder / "predictions.csv",
        "tabletop",
        "chained",
        name=f"outside-{method}",
        settings=DATA_SETTINGS,
        results=results,
    )
    return [classified, segmented, transferred, outside]
