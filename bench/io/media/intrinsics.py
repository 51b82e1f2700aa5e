"""A pinhole camera, from `intrinsics.txt` or from JSON."""

import math
import re
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.scene import Intrinsics
from bench.io.files import read_text
from bench.io.media.camera_json import Camera, read_cameras

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_NAMES = ("fx", "fy", "cx", "cy")


def read_camera(path: Path, image_size: tuple[int, int] | None, chosen: str | None = None) -> Camera:
    """The camera in a file. Of several, it is the one `chosen` by name, or the only one of `image_size`."""
    if path.suffix.lower() != ".json":
        return Camera(read_intrinsics(path), _image_size(path))
    cameras = read_cameras(path)
    if chosen in cameras:
        return cameras[chosen]
    fitting = [
        camera for camera in cameras.values() if len(cameras) == 1 or camera.size in (image_size, None)
    ]
    if len(fitting) != 1 or (chosen and len(cameras) > 1):
        raise BenchError(
            f"{path} holds several cameras: {', '.join(cameras)[:200]}. In dataset.toml, set "
            "intrinsics_camera to that of the depth image. If the depth was aligned to the colour, it is "
            "the colour camera."
        )
    return fitting[0]


def read_intrinsics(path: Path) -> Intrinsics:
    """Read a 3 x 3 or 4 x 4 camera matrix, the numbers `fx fy cx cy`, or lines such as `fx = 525`."""
    text = _text(path)
    named = dict(re.findall(rf"\b(fx|fy|cx|cy)[\"']?[ \t:=]+({_NUMBER})(?![\d.]|,\d)", text))
    numbers = [float(number) for number in re.findall(_NUMBER, text)]
    values: list[float] = []
    if named:
        values = [float(named[name]) for name in _NAMES if name in named]
    elif len(numbers) == 4 and re.findall(r"\b[fc][xy]\b", text) in ([], list(_NAMES)):
        values = numbers
    elif len(numbers) in (9, 16):
        side = math.isqrt(len(numbers))
        if numbers[2 * side : 2 * side + 3] == [0, 0, 1]:
            values = [numbers[0], numbers[side + 1], numbers[2], numbers[side + 2]]
    if len(values) != 4 or min(values[:2]) <= 0 or not math.isfinite(sum(values)):
        raise BenchError(
            f"{path} is no camera. Give the matrix (fx 0 cx, 0 fy cy, 0 0 1) or the four numbers "
            "fx fy cx cy, in pixels and with decimal points."
        )
    return Intrinsics(*values)


def _image_size(path: Path) -> tuple[int, int] | None:
    """The width and height that the file states in lines such as `width = 640`, if it does."""
    sides = dict(re.findall(r"(width|height)[\"']?[ \t:=]+([1-9]\d*)", _text(path)))
    return (int(sides["width"]), int(sides["height"])) if len(sides) == 2 else None


def _text(path: Path) -> str:
    return re.sub(r"#.*", "", read_text(path, 2**14)).lower()
