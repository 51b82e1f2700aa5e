"""Depth that can be a scene's, and a camera that can be the image's."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.scene import Intrinsics
from bench.io.media import frame_files
from bench.io.media.camera_json import Camera
from bench.io.media.images import MATRIX_SUFFIXES, read_matrix
from bench.io.media.intrinsics import read_camera

Size = tuple[int, int]
"""Width and height in pixels."""

_LIKELY_DISTANCE_M = (0.1, 10.0)
_POSSIBLE_DISTANCE_M = (0.01, 100.0)
_ODD_FIRST_FRAMES = 5
_OFF_CENTRE = 0.08
"""How far the principal point may lie from the centre, as a share of the side. Real ones lie within 0.05."""
_FOCAL_WIDTHS = (0.15, 20.0)


def checked_depth(
    read: Callable[[], Iterator[NDArray[np.float32]]], where: str, unit_guessed: bool
) -> Iterator[NDArray[np.float32]]:
    """The frames, if the scene in one of the first is at a distance at which a camera can see it."""
    nearest_m, farthest_m = _LIKELY_DISTANCE_M if unit_guessed else _POSSIBLE_DISTANCE_M
    frames = iter(read())
    odd: list[NDArray[np.float32]] = []
    distance_m = 0.0
    for depth_m in frames:
        if not odd and not depth_m.any():
            yield depth_m
            continue
        odd.append(depth_m)
        if (measured := depth_m[np.isfinite(depth_m) & (depth_m > 0)]).size:
            distance_m = float(np.median(measured))
        if nearest_m <= distance_m <= farthest_m or len(odd) == _ODD_FIRST_FRAMES:
            break
    if not distance_m:
        raise BenchError(f"{where} holds no depth: every pixel is missing. Export it again, or remove it.")
    if not nearest_m <= distance_m <= farthest_m:
        raise BenchError(
            f"{where} puts the scene {distance_m:.3g} m away, so its unit seems wrong. Set depth_unit_m in "
            "dataset.toml to the metres in one stored unit: 0.001 for millimetres. A loader must give metres."
        )
    yield from odd
    yield from frames


def camera_for(path: Path, depth: Path, calibrated: Size | None, chosen: str | None) -> Camera:
    """The camera in a file, for the images in the folder `depth`. `calibrated` is the stated size.

    The file's unit of depth is kept only for a sensor's whole numbers, and where it is not millimetres.
    """
    first = read_matrix(frame_files(depth, MATRIX_SUFFIXES)[0])
    image = first.shape[1], first.shape[0]
    camera = read_camera(path, calibrated or image, chosen)
    is_news = camera.depth_unit_m and first.dtype.kind != "f" and abs(camera.depth_unit_m - 0.001) > 1e-6
    fitted = _fitted(path, camera.intrinsics, camera.size, image, calibrated)
    return Camera(fitted, image, camera.depth_unit_m if is_news else None)


def _fitted(
    path: Path, camera: Intrinsics, in_file: Size | None, image: Size, calibrated: Size | None
) -> Intrinsics:
    if not calibrated and in_file and in_file[0] * image[1] == in_file[1] * image[0]:
        calibrated = in_file
    if calibrated:
        return camera.resized(image[0] / calibrated[0], image[1] / calibrated[1])
    if in_file:
        fault = f"is for images of {in_file[0]} x {in_file[1]}"
    elif max(abs(camera.cx / image[0] - 0.5), abs(camera.cy / image[1] - 0.5)) > _OFF_CENTRE:
        fault = (
            f"has its principal point at ({camera.cx:g}, {camera.cy:g}), as for images of about "
            f"{2 * camera.cx:.0f} x {2 * camera.cy:.0f}"
        )
    elif not _FOCAL_WIDTHS[0] <= camera.fx / image[0] <= _FOCAL_WIDTHS[1]:
        fault = f"has a focal length of {camera.fx:g}, which cannot be in pixels"
    else:
        return camera
    raise BenchError(
        f"{path} {fault}, but the depth is {image[0]} x {image[1]}. Give the intrinsics of that size. "
        "If the whole image was resized, set intrinsics_size = [WIDTH, HEIGHT] in dataset.toml to its size "
        f"before. If the intrinsics are right, as after a crop, set intrinsics_size = {list(image)}."
    )
