"""What the two networks share: loading, and turning a picture into their input."""

from collections.abc import Collection
from copy import deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.learned import Device, device_of, inference_dtype
from bench.io.pretrained import quiet_loading

_MEAN, _SPREAD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)
"""ImageNet's, with which both networks were trained."""


def loaded(kind: Any, folder: Path, device: Device, what: str, exact: Collection[str] = ()) -> Any:
    """The model of Transformers' class `kind` from a folder. Its parts named in `exact` stay in float32."""
    place = device_of(device)
    try:
        with quiet_loading():
            model, report = kind.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    except Exception as error:
        raise BenchError(f"The model in {folder} cannot be loaded as {what}: {error}") from error
    if report["missing_keys"]:
        raise BenchError(f"The model in {folder} is not {what}: it lacks {min(report['missing_keys'])}.")
    kept = {name: deepcopy(getattr(model, name)) for name in exact}
    model.to(inference_dtype(place))
    for name, part in kept.items():
        setattr(model, name, part)
    return model.to(place).eval()


def as_input(picture: NDArray[np.uint8], model: Any) -> torch.Tensor:
    """An RGB picture as a batch of one."""
    values = (picture / np.float32(255) - _MEAN) / _SPREAD
    return torch.from_numpy(values).permute(2, 0, 1)[None].to(model.device, model.dtype)
