"""How large the network is and how long it trains. Both follow the training data, counted in actions."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bench.methods.heads.tcn.sequences import Steps

_ACTIONS_IN_REACH = 12
_LEAST_CHANNELS, _CHANNELS_PER_CLASS, _CHANNEL_BLOCK = 32, 1.5, 16
_ACTIONS_PER_CROP, _ACTIONS_PER_BATCH, _MOST_CROPS = 20, 80, 24
_LEAST_UPDATES, _USUAL_UPDATES = 100, 600
_LEAST_PASSES, _MOST_PASSES = 30, 200


class Architecture(NamedTuple):
    """A network from `dimensions` to `classes`, whose `stages` each have `layers` layers of `channels`."""

    dimensions: int
    classes: int
    stages: int
    layers: int
    channels: int

    @property
    def reach(self) -> int:
        """How many steps before and after it can affect a step's scores."""
        return self.stages * ((1 << self.layers) - 1)


class Schedule(NamedTuple):
    """A network gets at most `updates` batches, each of `crops` crops that have at most `crop_steps`."""

    crop_steps: int
    crops: int
    updates: int


def architecture_for(sequences: Sequence[Steps], stages: int, layers: int, channels: int) -> Architecture:
    """A stage sees about 12 actions to either side, but no further than the longest sequence."""
    reach = min(_ACTIONS_IN_REACH * _action_steps(sequences), max(len(steps.vectors) for steps in sequences))
    classes = sequences[0].members.shape[1]
    enough = _CHANNEL_BLOCK * math.ceil(_CHANNELS_PER_CLASS * classes / _CHANNEL_BLOCK)
    return Architecture(
        sequences[0].vectors.shape[1],
        classes,
        stages,
        layers or max(round(math.log2(reach)), 1),
        channels or max(enough, _LEAST_CHANNELS),
    )


def schedule_for(sequences: Sequence[Steps], updates: int) -> Schedule:
    """Small and middling sets get a like number of updates. Only a large one is counted in passes."""
    action, lengths = _action_steps(sequences), [len(steps.vectors) for steps in sequences]
    crop_steps = _ACTIONS_PER_CROP * action
    mean_crop = float(np.minimum(lengths, crop_steps).mean())
    crops = min(round(_ACTIONS_PER_BATCH * action / mean_crop), _MOST_CROPS)
    updates_per_pass = sum(lengths) / (crops * mean_crop)
    usual = np.clip(_USUAL_UPDATES, _LEAST_PASSES * updates_per_pass, _MOST_PASSES * updates_per_pass)
    return Schedule(crop_steps, crops, updates or max(round(usual), _LEAST_UPDATES))


def _action_steps(sequences: Sequence[Steps]) -> int:
    """The mean length of a labelled run, but at most twice the median: background can be very long."""
    lengths = [run.length for steps in sequences for run in steps.labelled_runs()]
    return round(min(float(np.mean(lengths)), 2 * float(np.median(lengths))))
