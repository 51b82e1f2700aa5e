"""Training one network, and finding where to stop. Importing this module imports PyTorch."""

import math
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from itertools import count, islice
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import Tensor

from bench.core.errors import BenchError
from bench.core.learned import device_of
from bench.methods.heads.tcn.augmentation import Augmenter, Batch
from bench.methods.heads.tcn.network import Network, one_torch_thread
from bench.methods.heads.tcn.sequences import Steps
from bench.methods.heads.tcn.sizes import Schedule
from bench.methods.method import Floats

if TYPE_CHECKING:
    from bench.methods.heads.tcn import Tcn

_WEIGHT_DECAY, _BETAS, _WARM_UP_UPDATES = 0.05, (0.9, 0.99), 20
_AVERAGING = 8
"""Update n enters the average of the weights with a share of 8 / n, so about the last eighth counts."""
_LABEL_SMOOTHING, _BALANCING, _MOST_SQUARED_JUMP = 0.15, 0.3, 16
_CHECKS, _PATIENCE = 6, 2
_HELD_OUT_BATCHES = 12


@dataclass(frozen=True)
class Trainer:
    """Trains networks with the settings of `head`. All chance comes from `random`."""

    head: "Tcn"
    schedule: Schedule
    random: np.random.Generator

    def trained(self, sequences: Sequence[Steps], updates: int) -> Network:
        """A new network after so many `updates`."""
        with one_torch_thread():
            return next(islice(self._averages(sequences), updates - 1, None))

    def stopped_early(self, sequences: Sequence[Steps], held_out: Sequence[Steps]) -> tuple[Network, int]:
        """A new network at the point where it is best on `held_out`, and the updates that it had by then.

        The held-out crops get noise too. Clean ones would stop the training before it learns to use context.
        """
        augmenter = Augmenter(held_out, self.head.noise, self.head.stretch, self.random)
        crops = augmenter.batch(_HELD_OUT_BATCHES * self.schedule.crops, self.schedule.crop_steps)
        checks = {math.ceil(self.schedule.updates * check / _CHECKS) for check in range(1, _CHECKS + 1)}
        merits, tried = [], []
        with one_torch_thread():
            for update, network in enumerate(islice(self._averages(sequences), max(checks)), 1):
                if update in checks:
                    merits.append(expected_accuracy(network, crops))
                    tried.append((deepcopy(network), update))
                    if np.argmax(merits) < len(merits) - _PATIENCE:
                        break
        return tried[np.argmax(merits)]

    def _averages(self, sequences: Sequence[Steps]) -> Iterator[Network]:
        """After each update, one and the same network, which holds the running average of the weights.

        The learning rate does not decay, so an update means the same wherever training stops.
        """
        head, device = self.head, device_of(self.head.device)
        augmenter = Augmenter(sequences, head.noise, head.stretch, self.random)
        network = Network(head.architecture, int(self.random.integers(2**63))).to(device)
        average = deepcopy(network).requires_grad_(False)
        pairs = list(zip(average.parameters(), network.parameters(), strict=True))
        optimiser = torch.optim.AdamW(
            network.parameters(), betas=_BETAS, weight_decay=_WEIGHT_DECAY, fused=True
        )
        weights = torch.from_numpy(class_weights(sequences)).to(device)
        for update in count(1):
            batch = augmenter.batch(self.schedule.crops, self.schedule.crop_steps)
            vectors, targets, present = _tensors(batch, device)
            loss = stage_loss(network(vectors, present), targets, weights, head.smoothing)
            if not loss.isfinite():
                raise BenchError("the network's training diverged: lower tcn.learning_rate")
            optimiser.param_groups[0]["lr"] = head.learning_rate * min(update / _WARM_UP_UPDATES, 1)
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
            with torch.no_grad():
                for mean, weight in pairs:
                    mean.lerp_(weight, min(_AVERAGING / update, 1))
            yield average


def stage_loss(scores: Tensor, targets: Tensor, weights: Tensor, smoothing: float) -> Tensor:
    """The cross-entropy plus `smoothing` times the truncated squared jump between steps, as in MS-TCN.

    `scores` are log probabilities (stages, crops, steps, classes), and `targets` is as in `Batch`.
    `weights` has a value for each class. The loss is a mean over the stages and the labelled steps.
    """
    labelled = targets.sum(dim=-1)
    softened = targets.lerp(targets.mean(dim=-1, keepdim=True), _LABEL_SMOOTHING)
    surprise = -(scores * (softened * weights)).sum()
    jumps = (scores[:, :, 1:] - scores[:, :, :-1].detach()).square().clamp(max=_MOST_SQUARED_JUMP)
    flicker = (jumps.mean(dim=-1) * (labelled[:, 1:] * labelled[:, :-1])).sum()
    return (surprise + smoothing * flicker) / (len(scores) * labelled.sum().clamp(min=1))


def class_weights(sequences: Sequence[Steps]) -> Floats:
    """Rare classes weigh a little more, and absent ones nothing. The mean over the steps is 1."""
    counts = np.sum([steps.members.sum(axis=0) for steps in sequences], axis=0)
    weights = (counts > 0) / np.maximum(counts, 1) ** _BALANCING
    return np.asarray(weights / np.average(weights, weights=counts), np.float32)


def expected_accuracy(network: Network, batch: Batch) -> float:
    """The mean probability that the last stage gives to the truth, over the labelled steps.

    It is steadier than the accuracy. Unlike the cross-entropy, it is not ruled by a few sure mistakes.
    """
    vectors, targets, present = _tensors(batch, next(network.parameters()).device)
    return float((network(vectors, present)[-1].exp() * targets).sum() / targets.sum().clamp(min=1))


def _tensors(batch: Batch, device: torch.device) -> list[Tensor]:
    return [torch.from_numpy(array).to(device) for array in batch]
