"""The network. Importing this module imports PyTorch."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor, nn

from bench.methods.heads.tcn.sizes import Architecture
from bench.methods.method import Floats

_CHUNK_STEPS = 16_384


class Layer(nn.Module):
    """A residual layer that looks `dilation` steps to either side. It maps (crops, steps, channels)."""

    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        # As a picture one pixel high, steps can keep their channels together, which is faster on a CPU.
        self.dilated = nn.Conv2d(channels, channels, (1, 3), padding=(0, dilation), dilation=(1, dilation))
        self.mixing = nn.Linear(channels, channels)

    def forward(self, hidden: Tensor, present: Tensor) -> Tensor:
        normalised = nn.functional.layer_norm(hidden, hidden.shape[-1:]) * present
        context = self.dilated(normalised[:, None].permute(0, 3, 1, 2)).permute(0, 2, 3, 1).squeeze(1)
        change: Tensor = self.mixing(context.relu())
        return hidden + change


class Stage(nn.Module):
    """Layers whose dilation doubles, from (crops, steps, `inputs`) to (crops, steps, classes)."""

    def __init__(self, inputs: int, architecture: Architecture) -> None:
        super().__init__()
        channels = architecture.channels
        self.reading = nn.Linear(inputs, channels)
        self.layers = nn.ModuleList(Layer(channels, 2**depth) for depth in range(architecture.layers))
        self.scoring = nn.Linear(channels, architecture.classes)

    def forward(self, inputs: Tensor, present: Tensor) -> Tensor:
        hidden = self.reading(inputs)
        for layer in self.layers:
            hidden = layer(hidden, present)
        logits: Tensor = self.scoring(hidden)
        return logits.log_softmax(dim=-1)


class Network(nn.Module):
    """Stages, of which the later ones see only the probabilities that the one before them gives."""

    def __init__(self, architecture: Architecture, seed: int = 0) -> None:
        super().__init__()
        self.architecture = architecture
        inputs = [architecture.dimensions] + [architecture.classes] * (architecture.stages - 1)
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            self.stages = nn.ModuleList(Stage(width, architecture) for width in inputs)

    def forward(self, vectors: Tensor, present: Tensor) -> Tensor:
        """Each stage's log probabilities, as (stages, crops, steps, classes).

        `vectors` is (crops, steps, dimensions). `present` (crops, steps) is 0 for padding, which then
        has no effect on the other steps.
        """
        outputs: list[Tensor] = []
        for stage in self.stages:
            outputs.append(stage(outputs[-1].exp() if outputs else vectors, present[..., None]))
        return torch.stack(outputs)


def restored_network(
    architecture: Architecture, weights: Mapping[str, Floats], device: torch.device
) -> Network:
    """The network whose state dict holds `weights`."""
    network = Network(architecture)
    network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
    return network.to(device)


def log_probabilities(networks: Sequence[Network], vectors: Floats) -> Floats:
    """(steps, classes): the log of the networks' mean probabilities for `vectors` (steps, dimensions).

    A long sequence is scored in chunks, each with all the context that can reach it.
    """
    architecture, device = networks[0].architecture, next(networks[0].parameters()).device
    scores = np.empty((len(vectors), architecture.classes), np.float32)
    with one_torch_thread(), torch.inference_mode():
        for start in range(0, len(vectors), _CHUNK_STEPS):
            stop, before = start + _CHUNK_STEPS, min(architecture.reach, start)
            chunk = torch.tensor(vectors[None, start - before : stop + architecture.reach], device=device)
            present = torch.ones(chunk.shape[:2], device=device)
            each = torch.stack([network(chunk, present)[-1, 0] for network in networks])
            mean = each.logsumexp(dim=0) - math.log(len(networks))
            scores[start:stop] = mean[before : before + _CHUNK_STEPS].cpu().numpy()
    return scores


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Sums then add up in one order on any number of cores. So small a network gains little from more."""
    n_threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(n_threads)
