"""Any footage of two actions, written as a download of 50 Salads, ACE or MPII Cooking.

A download holds four videos, so it is opened with `data.partial=true`. ACE and MPII then have one fold,
which tests the last video. 50 Salads has two, since each of its subjects is tested in some fold.
"""

import io
import zipfile
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from bench.io.media.video import write_video
from tests.datasets.miniatures import FIRST_US, STEP_US, write

N_VIDEOS = 4


class Footage(NamedTuple):
    """RGB frames, 16-bit depth in millimetres, and the (start, stop, 0 or 1) of each action in order."""

    colour: list
    depth_mm: list
    actions: list


def _video(path, footage, size):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, (cv2.resize(frame, size) for frame in footage.colour), 30)


def _depths(footage, size):
    return (cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT) for depth in footage.depth_mm)


def _picture(pixels, kind):
    stored = io.BytesIO()
    Image.fromarray(pixels).save(stored, kind)
    return stored.getvalue()


def _zip_depths(path, times_us, depths):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for time_us, depth in zip(times_us, depths, strict=True):
            pgm = b"P5\n%d %d\n65535\n" % depth.shape[::-1] + depth.astype(">u2").tobytes()
            archive.writestr(f"{time_us}.pgm", pgm, compresslevel=1)


def salads(folder, films, size=(640, 480)):
    """AVI videos, and zip files of 16-bit PGM depth if the footage has any."""
    names = ("place_tomato_into_bowl_core", "mix_ingredients_core")
    for take, footage in zip(("03-1", "06-1", "07-1", "11-1"), films, strict=True):
        _video(folder / "rgb" / f"rgb-{take}.avi", footage, size)
        times_us = FIRST_US + STEP_US * np.arange(len(footage.colour))
        if footage.depth_mm:
            _zip_depths(write(folder / f"depth-{take}.zip", b""), times_us, _depths(footage, size))
        write(folder / f"timestamps-{take}.txt", "".join(f"{us} {us}.pgm\r\n" for us in times_us))
        rows = [f"{times_us[a]} {times_us[b]} {names[kind]}\r\n" for a, b, kind in footage.actions]
        write(folder / f"{take}-activityAnnotation.txt", "".join(rows))
    return folder


def ace(folder, films, size=(640, 480)):
    """JPEG images, and 16-bit PNG depth of half their size."""
    for name, footage in zip(("ham-egg-1", "ham-egg-2", "ham-egg-3", "test_data_10_01"), films, strict=True):
        depths = _depths(footage, (size[0] // 2, size[1] // 2))
        for frame, (colour, depth) in enumerate(zip(footage.colour, depths, strict=True)):
            write(folder / name / "image_jpg" / f"{frame}.jpg", _picture(cv2.resize(colour, size), "JPEG"))
            write(folder / name / "depth" / f"{frame}.png", _picture(depth, "PNG"))
        codes = np.full(len(footage.colour), -1000)
        for start, stop, kind in footage.actions:
            codes[start:stop] = 1 + kind
        write(folder / name / "labels.txt", "".join(f"{frame}\t{code}\n" for frame, code in enumerate(codes)))
    return folder


def mpii(folder, films, size=(1624, 1224)):
    """AVI videos without depth. The time before each action is an interval of the background."""
    names, rows = ("16,move from X to Y", "46,stir"), []
    for subject, footage in zip((11, 12, 13, 8), films, strict=True):
        video, done = f"s{subject:02}-d02-cam-002", 0
        _video(folder / "videos" / f"{video}.avi", footage, size)
        for start, stop, kind in footage.actions:
            rows.append(f"{subject},{video},{done + 1},{start},1, Background activity\n")
            rows.append(f"{subject},{video},{start + 1},{stop},{names[kind]}\n")
            done = stop
    write(folder / "detectionGroundtruth-1-0.csv", "".join(rows))
    return folder


WRITERS = {"50salads": salads, "ace": ace, "mpii": mpii}
