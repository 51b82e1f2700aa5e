"""Where a picture shows arms, hands and objects: three linear probes on the patch features of DINOv2.

The probes in arm_probes.json were fitted on simulated scenes alone, by tests/benchmarks/arm_probes.py.
"""

import json
from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from transformers import Dinov2Model

from bench.core.errors import BenchError
from bench.core.learned import Device
from bench.vision.video.limbs import Limbs
from bench.vision.video.networks import as_input, loaded

PROBES = Path(__file__).with_name("arm_probes.json")

_NAMES = ("arm", "hand", "thing")
_PATCHES = 24 * 18


class PatchFeatures:
    """DINOv2's features of a picture's patches, each of length 1."""

    def __init__(self, folder: Path, device: Device) -> None:
        self._model = loaded(Dinov2Model, folder, device, "DINOv2")

    @property
    def signature(self) -> list[float]:
        """A few of the weights, by which the model is known in any precision."""
        return list(self._model.layernorm.weight[:8].tolist())

    @torch.inference_mode()
    def __call__(self, picture: NDArray[np.uint8]) -> NDArray[np.float32]:
        """(rows, columns, channels)."""
        height, width = picture.shape[:2]
        rows = max(round((_PATCHES * height / width) ** 0.5), 1)
        columns, side = _PATCHES // rows, self._model.config.patch_size
        resized = cv2.resize(picture, (columns * side, rows * side), interpolation=cv2.INTER_AREA)
        tokens = self._model(as_input(np.asarray(resized), self._model)).last_hidden_state[0, 1:]
        return torch.nn.functional.normalize(tokens.float(), dim=1).view(rows, columns, -1).cpu().numpy()


class LimbFinder:
    """Scores the pixels of a picture."""

    def __init__(self, folder: Path, device: Device) -> None:
        self._features = PatchFeatures(folder, device)
        probes = json.loads(PROBES.read_text("utf-8"))
        if not np.allclose(self._features.signature, probes["signature"], rtol=0.01):
            raise BenchError(
                f"The model in {folder} is not {probes['model']}, for whose features the hand "
                "recogniser was fitted. Set video.hand_model to that model or to a copy of it."
            )
        self._weights = np.array([probes[name]["weights"] for name in _NAMES], np.float32).T
        self._offsets = np.array([probes[name]["offset"] for name in _NAMES], np.float32)

    def __call__(self, picture: NDArray[np.uint8]) -> Limbs:
        scores = self._features(picture) @ self._weights + self._offsets
        maps = cv2.split(cv2.resize(scores, picture.shape[1::-1], interpolation=cv2.INTER_CUBIC))
        return Limbs(*(np.asarray(scored, np.float32) for scored in maps))
