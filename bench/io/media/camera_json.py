"""Cameras in JSON, as Open3D and programs for the RealSense write them."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.core.errors import BenchError
from bench.core.scene import Intrinsics
from bench.io.files import read_start, read_text

_LIMIT_BYTES = 2**24
_MATRICES = ("intrinsic_matrix", "camera_matrix", "cam_k", "k")
_SIGNS = re.compile(rf'"(({"|".join(_MATRICES)})"\s*:\s*\[|([\w.]+\.)?(fx|ppx)"\s*:)', re.IGNORECASE)


@dataclass(frozen=True)
class Camera:
    """A camera, with the width and height of its images and the unit of its depth, if its file has them."""

    intrinsics: Intrinsics
    size: tuple[int, int] | None = None
    depth_unit_m: float | None = None


def is_camera_json(path: Path) -> bool:
    """Whether a file seems to be JSON with a camera in it."""
    return path.suffix.lower() == ".json" and path.is_file() and bool(_SIGNS.search(read_start(path)))


def read_cameras(path: Path) -> dict[str, Camera]:
    """The different cameras in a file, each by the keys that lead to it, such as `color` or `rectified.2`."""
    groups: dict[str, dict[str, Any]] = defaultdict(dict)
    try:
        for key, value in _leaves(json.loads(read_text(path, _LIMIT_BYTES)), ""):
            group, _, name = key.rpartition(".")
            groups[group][name.lower()] = value
        shared = {name: value for group in groups.values() for name, value in group.items()}
        shared = {"depth_scale": shared.get("depth_scale")} | groups.get("", {})
        found = {name: _camera(group, shared | group) for name, group in groups.items()}
    except (ValueError, TypeError, KeyError, RecursionError, OverflowError) as error:
        raise BenchError(f"{path} is no camera, or is not valid JSON ({error}). Export it again.") from error
    names = {camera: name for name, camera in reversed(found.items()) if camera}
    if not names:
        raise BenchError(f"{path} is no camera. It needs intrinsic_matrix, or fx, fy, ppx and ppy.")
    return {name: camera for camera, name in reversed(names.items())}


def _leaves(value: Any, key: str) -> Iterator[tuple[str, Any]]:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value = dict(enumerate(value))
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(inner, f"{key}.{name}".removeprefix("."))
    else:
        yield key, value


def _camera(own: Mapping[str, Any], fields: Mapping[str, Any]) -> Camera | None:
    """The camera in an object's `own` keys. Its other `fields` may also stand at the top of the file."""
    if name := next((name for name in _MATRICES if np.size(own.get(name, ())) == 9), None):
        matrix = np.array(own[name], np.float64).reshape(3, 3)
        matrix = matrix.T if matrix[2, :2].any() else matrix  # Open3D writes it column by column.
        if matrix[2].tolist() != [0, 0, 1]:
            raise ValueError(f"{name} must be fx 0 cx, 0 fy cy, 0 0 1, by rows or by columns")
        values = matrix[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()
    elif "fx" in own:
        centre = ("ppx", "ppy") if "ppx" in own else ("cx", "cy")
        values = [float(own[name]) for name in ("fx", "fy", *centre)]
    else:
        return None
    if not any(values):  # A RealSense's table of calibrations has unused rows.
        return None
    if min(values[:2]) <= 0 or not math.isfinite(sum(values)):
        raise ValueError("the focal lengths must be positive numbers")
    width, height = (int(float(fields.get(side, 0))) for side in ("width", "height"))
    # Open3D's depth_scale is the units in a metre, and a RealSense's the metres in a unit.
    scale = float(fields["depth_scale"] or 0)
    unit_m = min(scale, 1 / scale) if 0 < scale < math.inf else None
    return Camera(Intrinsics(*values), (width, height) if width > 0 < height else None, unit_m)
