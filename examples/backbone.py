from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from bench import FrameMethod


def make_network():
    """Your model: from (pictures, 3, height, width) to (pictures, dimensions)."""
    return nn.Sequential(nn.Conv2d(3, 16, 5, stride=4), nn.ReLU(), nn.AdaptiveAvgPool2d(2), nn.Flatten())


@dataclass
class Backbone(FrameMethod):
    """Describes each frame with a trained network."""

    weights: Path = Path("backbone.pt")
    needs = (("colour",),)

    @torch.no_grad()
    def extract(self, recording):
        network = make_network().eval()
        network.load_state_dict(torch.load(self.weights, map_location="cpu", weights_only=True))
        for rgb in recording.colour():
            yield {"values": network(torch.tensor(rgb).permute(2, 0, 1)[None] / 255).numpy()}
