"""A multi-stage temporal convolutional network as a head. PyTorch is imported only when it is used."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar, Self

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from bench.core import learned
from bench.core.settings import Checked, NonNegative, NonNegativeInt, Positive, PositiveInt
from bench.methods.heads.head import Head, HeadTraining, inner_folds
from bench.methods.heads.tcn.inputs import Normalisation, principal_axes
from bench.methods.heads.tcn.sequences import Steps, labelled_steps
from bench.methods.heads.tcn.sizes import Architecture, Schedule, architecture_for, schedule_for
from bench.methods.method import Arrays, Floats

_INNER_FOLDS = 4
_SHORT_PERCENTILE, _STEPS_PER_SHORT_ACTION = 10, 3


@dataclass
class Tcn(Head, Checked):
    """Scores each step of a sequence in its context. A score is the log of the class's probability.

    Parameters
    ----------
    stages : int
        The first stage reads the features. Each later one corrects the probabilities of the one before.
    layers, channels : int
        The size of a stage. With 0, they follow the actions' length and the number of classes.
    networks : int
        How many networks are averaged. With more than one, the first is kept without the held-out subjects.
    updates : int
        The most optimiser steps for a network. With 0, they follow the amount of training data.
    learning_rate : float
        That of AdamW.
    noise, stretch, smoothing : float
        The strength of the noise on training features, the greatest change of pace as a log of the
        factor, and the weight of the loss on flicker. 0 turns each off.
    steps_per_action : int
        Frames are pooled into steps, so that the median training action has about this many.
    max_dimensions : int
        Longer vectors are projected onto this many principal axes.
    square_root : bool
        Whether to take the square root of each value first, which suits histograms.
    centre : bool
        Whether to remove each recording's own mean, within a limit, when training to segment.
    device : {"auto", "cpu", "cuda", "mps"}

    References
    ----------
    Abu Farha and Gall, MS-TCN: Multi-Stage Temporal Convolutional Network for Action Segmentation, CVPR 2019.
    """

    sequential: ClassVar[bool] = True

    stages: Annotated[int, Field(ge=1, le=16)] = 3
    layers: Annotated[int, Field(ge=0, le=16)] = 0
    channels: Annotated[int, Field(ge=0, le=2048)] = 0
    networks: PositiveInt = 3
    updates: NonNegativeInt = 0
    learning_rate: Annotated[Positive, Field(le=1)] = 0.003
    noise: Annotated[NonNegative, Field(le=100)] = 1.0
    stretch: Annotated[NonNegative, Field(le=1)] = 0.3
    smoothing: NonNegative = 0.15
    steps_per_action: PositiveInt = 12
    max_dimensions: PositiveInt = 256
    square_root: bool = False
    centre: bool = True
    device: learned.Device = "auto"

    def check_machine(self) -> None:
        learned.require("The head tcn")
        if self.device != "auto":
            learned.device_of(self.device)

    def wanted_step_frames(self, action_frames: Sequence[int]) -> int:
        """As `steps_per_action` asks, unless the short actions would then be left with too few steps."""
        median, short = np.percentile(action_frames, [50, _SHORT_PERCENTILE])
        return max(min(round(median / self.steps_per_action), math.floor(short / _STEPS_PER_SHORT_ACTION)), 1)

    def mapped(self, vectors: Floats) -> Floats:
        if self.square_root:
            vectors = np.copysign(np.sqrt(np.abs(vectors)), vectors)
        return vectors @ self._axes if self._axes.size else vectors

    def fit(self, training: HeadTraining) -> None:
        self.check_machine()
        with threadpool_limits(1):
            self._axes = np.empty((0, 0), np.float32)  # The sample that they are found on is not projected.
            self._axes = principal_axes(training.windows().vectors, self.max_dimensions)
            sequences = labelled_steps(training.sequences(), training.task)
            self._normalisation = Normalisation.of(sequences, self.centre and training.task == "segment")
            for steps in sequences:
                steps.vectors[:] = self._normalisation.applied(steps.vectors)
            self.architecture = architecture_for(sequences, self.stages, self.layers, self.channels)
            self._train(sequences, schedule_for(sequences, self.updates), training.seed)

    def _train(self, sequences: Sequence[Steps], schedule: Schedule, seed: int) -> None:
        """A first network finds the stopping point on held-out subjects. The others train on all."""
        from bench.methods.heads.tcn.training import Trainer

        trainer = Trainer(self, schedule, np.random.default_rng(seed))
        self._networks, self.stopping_point = [], schedule.updates
        classes = np.array([steps.members.any(axis=0) for steps in sequences])
        if folds := inner_folds([steps.subject for steps in sequences], classes, _INNER_FOLDS):
            held_out = [steps for steps in sequences if steps.subject in folds[-1]]
            others = [steps for steps in sequences if steps.subject not in folds[-1]]
            first, self.stopping_point = trainer.stopped_early(others, held_out)
            if self.networks > 1:
                self._networks.append(first)
        while len(self._networks) < self.networks:
            self._networks.append(trainer.trained(sequences, self.stopping_point))

    def scores(self, vectors: Floats) -> Floats:
        from bench.methods.heads.tcn.network import log_probabilities

        return log_probabilities(self._networks, self._normalisation.applied(vectors))

    def tuned(self) -> Self:
        """A decoder's inner folds train only one network each, and no longer than this head did."""
        return replace(self, networks=1, updates=self.stopping_point)

    def state(self) -> Arrays:
        weights = {
            f"networks.{index}.{name}": tensor.cpu().numpy()
            for index, network in enumerate(self._networks)
            for name, tensor in network.state_dict().items()
        }
        return {
            **weights,
            **{name: np.asarray(value) for name, value in self._normalisation._asdict().items()},
            "axes": self._axes,
            "architecture": np.array(self.architecture),
            "stopping_point": np.array(self.stopping_point),
        }

    def restore(self, state: Arrays) -> None:
        self.check_machine()
        from bench.methods.heads.tcn.network import restored_network

        self._axes, self.stopping_point = state["axes"], int(state["stopping_point"])
        self._normalisation = Normalisation(state["mean"], float(state["scale"]), float(state["max_offset"]))
        self.architecture = Architecture(*state["architecture"].tolist())
        weights: dict[str, dict[str, Floats]] = {}
        for name, array in state.items():
            if name.startswith("networks."):
                _, index, parameter = name.split(".", 2)
                weights.setdefault(index, {})[parameter] = array
        device = learned.device_of(self.device)
        self._networks = [restored_network(self.architecture, own, device) for own in weights.values()]
