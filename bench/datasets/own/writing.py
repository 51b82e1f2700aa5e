"""Writing a recording with masks as a folder in the own-data format."""

import json
import logging
import shutil
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bench.core.recording import AssumedRate, Recording
from bench.datasets.own.settings import SETTINGS
from bench.io import media
from bench.io.media.video import VIDEO_SUFFIXES

_log = logging.getLogger(__name__)


def write_pictures(folder: Path, recording: Recording) -> None:
    """Write the colour, and any depth and camera. Depth reads back exactly, and so does a copied video."""
    assert recording.colour
    if video := _plain_video(recording):
        shutil.copyfile(video, folder / f"rgb{video.suffix}")
    else:
        _write_frames(folder / "rgb", ".jpg", map(Image.fromarray, recording.colour()), quality=95)
        if recording.frame_times_s is not None:
            _log.warning(
                "The frames of %s come at uneven times, which a folder of pictures does not keep. "
                "There, seconds are counted at %.4g frames a second.",
                *(recording.id, recording.fps),
            )
    if recording.depth:
        depths = (Image.fromarray(depth_m.astype(np.float32)) for depth_m in recording.depth())
        _write_frames(folder / "depth", ".tif", depths, compression="tiff_adobe_deflate")
    if recording.depth and recording.intrinsics:
        height, width = next(recording.depth()).shape
        camera = {**asdict(recording.intrinsics), "width": width, "height": height}
        lines = [f"{name} = {value}\n" for name, value in camera.items()]
        (folder / "intrinsics.txt").write_text("".join(lines), "utf-8")


def write_masks(folder: Path, masks: Iterable[NDArray[np.int32]], palette: NDArray[np.uint8] | None) -> None:
    """Write indexed pictures with a `palette` of shape (256, 3), and without one grey ones of 16 bits."""

    def picture(labels: NDArray[np.int32]) -> Image.Image:
        image = Image.fromarray(labels.astype(np.uint16 if palette is None else np.uint8))
        if palette is not None:
            image.putpalette(palette.tobytes())
        return image

    _write_frames(folder / "masks", ".png", map(picture, masks))


def write_settings(folder: Path, recording: Recording) -> None:
    """Write the settings under which the files are read as they were written."""
    stated: dict[str, object] = {} if isinstance(recording.fps, AssumedRate) else {"fps": recording.fps}
    stated |= {
        "hands": list(dict.fromkeys(recording.hand_names)),
        "still_camera": recording.still_camera,
        "background_ids": [0],
        "trust_ids": True,
        "pixels": "shown",
    }
    if recording.depth:
        stated["depth_unit_m"] = 1.0
    names = {str(node): name for node, name in recording.mask_names.items()}
    lines = ["# Written by bench track. docs/own-data.md explains these settings.", *_assignments(stated)]
    lines += ["", '# What the ids in masks/ are called, as in 2 = "cup".', "[names]", *_assignments(names)]
    (folder / SETTINGS).write_text("\n".join(lines) + "\n", "utf-8")


def _assignments(values: dict[str, Any]) -> list[str]:
    """Texts, numbers, truth values and lists of them are the same in TOML as in JSON."""
    return [f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in values.items()]


def _plain_video(recording: Recording) -> Path | None:
    """The file of the recording's colour, if it gives the same frames and rate without any setting."""
    assert recording.colour
    if len(sources := recording.colour.sources) != 1 or sources[0].suffix.lower() not in VIDEO_SUFFIXES:
        return None
    found = media.probe(video := sources[0])
    has_same_clock = (found.n_frames, found.fps) == (recording.n_frames, recording.fps)
    has_same_view = np.array_equal(next(media.read_frames(video)), next(recording.colour()))
    return video if has_same_clock and has_same_view else None


def _write_frames(folder: Path, suffix: str, images: Iterable[Image.Image], **options: Any) -> None:
    folder.mkdir()
    for frame, image in enumerate(images):
        image.save(folder / f"{frame:06d}{suffix}", **options)
