"""Miniature downloads of 50 Salads, MPII Cooking and ACE, generated in their native layouts.

Frame k of every video has the grey level 10 k, and depth file k holds 1000 + k, so tests can see alignment.
"""

import io
import shutil
import zipfile

import numpy as np
from PIL import Image

from bench.datasets.loaders.ace import SUBJECTS
from bench.io.media.video import write_video

TAKES = [f"{subject:02}-{take}" for subject in range(1, 28) if subject not in (8, 12) for take in (1, 2)]
FIRST_US, STEP_US = 33_000_000, 33_333
ACTIVITIES = [  # unsorted, with a gap, an overlap, a row of no length and high-level rows
    (2, 8, "cut_and_mix_ingredients"),
    (4, 6, "cut_tomato_core"),
    (2, 4, "cut_tomato_prep"),
    (7, 10, "add_salt_core"),
    (9, 11, "serve_salad_onto_plate_post"),
    (3, 3, "add_pepper_post"),
    (9, 12, "serve_salad"),
]
FRAME_LABELS = ["action_start"] * 2 + ["cut_tomato"] * 5 + ["add_salt"] * 2 + ["serve_salad_onto_plate"] * 2
FRAME_LABELS += ["action_end"]
MPII_VIDEOS = {subject: f"s{subject:02}-d02-cam-002" for subject in (8, 10, 11, 16, 17, 18, 19, 20)}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def grey(frame, mark=0):
    """`mark` picks a white patch, since the same footage is refused on both sides of a fold."""
    pixels = np.full((24, 32, 3), 10 * frame, np.uint8)
    pixels[16 + mark // 16 * 2 :, mark % 16 * 2 :][:2, :2] = 255
    return pixels


def video(path, n_frames, mark=0):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_video(path, (grey(frame, mark) for frame in range(n_frames)), 30)
    return path


def frame_numbers(frames):
    return [round(frame[:8].mean() / 10) for frame in frames]


def pgm(value, mark=0):
    depth = np.full((12, 16), value, ">u2")
    depth[-1, -1] += mark
    return b"P5\n16 12\n65535\n" + depth.tobytes()


def original_salads(folder, takes=TAKES):
    """Videos of 12 frames and 13 timestamps. Frames 0, 3 and 5 have no depth file of their own."""
    names = ["", *(f"d{frame}.pgm" for frame in range(1, 13))]
    names[3] = ""
    stamps = "".join(f"{FIRST_US + frame * STEP_US} {name}\r\n" for frame, name in enumerate(names))
    rows = "".join(
        f"{FIRST_US + a * STEP_US} {FIRST_US + b * STEP_US} {name}\r\n" for a, b, name in ACTIVITIES
    )
    for mark, take in enumerate(takes):
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for frame in set(range(1, 13)) - {3, 5}:
                archive.writestr(f"depth/d{frame}.pgm", pgm(1000 + frame, mark))
        video(folder / "rgb" / f"rgb-{take}.avi", 12, mark)
        write(folder / "depth" / f"depth-{take}.zip", packed.getvalue())
        write(folder / "timestamps" / f"timestamps-{take}.txt", stamps)
        write(folder / "activityAnnotations" / f"{take}-activityAnnotation.txt", rows)
    write(folder / "activityAnnotations" / "08-1-activityAnnotation.txt", rows)
    return folder


def mstcn_salads(folder, takes=TAKES):
    """Features of shape (3, 12) that hold their frame's number. The bundles deal subjects out in turn."""
    for mark, take in enumerate(takes):
        stored = io.BytesIO()
        np.save(stored, np.arange(12.0) + np.array([[0], [0], [mark]]))
        write(folder / "groundTruth" / f"rgb-{take}.txt", "\n".join(FRAME_LABELS) + "\n")
        write(folder / "features" / f"rgb-{take}.npy", stored.getvalue())
    for fold in range(5):
        test = [take for index, take in enumerate(TAKES) if index // 2 % 5 == fold]
        for side, listed in (("test", test), ("train", sorted(set(TAKES) - set(test)))):
            write(
                folder / "splits" / f"{side}.split{fold + 1}.bundle",
                "".join(f"rgb-{t}.txt\n" for t in listed),
            )
    write(
        folder / "mapping.txt", "".join(f"{n} {name}\n" for n, name in enumerate(sorted(set(FRAME_LABELS))))
    )
    return folder


def mpii(folder):
    """Videos of 12 frames with labels up to frame 10, and box tracks for two of them."""
    rows = ["6,10,48,take \\& put in cupboard", "1,3,1, Background activity", "4,6,21,open/close fridge"]
    table = "".join(f"{subject},{name},{row}\n" for subject, name in MPII_VIDEOS.items() for row in rows)
    write(folder / "detectionGroundtruth-1-0.csv", table)
    for subject, name in MPII_VIDEOS.items():
        video(folder / "videos" / f"{name}.avi", 12, subject)
    for mark, name in enumerate((MPII_VIDEOS[8], MPII_VIDEOS[11])):
        boxes = "".join(
            f'{track} {frame} 2 {frame + 5} {8 + mark} {frame} {int((track, frame) == (1, 1))} 0 1 "object"\n'
            for track in (0, 1)
            for frame in range(12)
        )
        write(folder / "tracks" / f"output-{name}.txt", boxes)
        write(folder / "tracks" / f"track_label_{name}.txt", "0 l_hand\n1 cutting board\n")
    return folder


def _ace_place(name):
    if name.startswith("test_data_10"):
        return f"Test/data10/test_data_{name[-2:]}"
    return {"-2": f"data2/{name[:-2]}", "-3": f"Train/data3/{name}"}.get(name[-2:], name)


def ace(folder, names=tuple(SUBJECTS)):
    """12 images with 8-bit depth, and labels for 11. Some cooks' videos are in the other layouts."""
    places = [folder / _ace_place(name) for name in names]
    codes = [-1000] * 3 + [1] * 6 + [8] * 2
    write(places[0] / "labels.txt", "".join(f"{frame}\t{code}\n" for frame, code in enumerate(codes)))
    for kind, suffix in (("image_jpg", "jpg"), ("depth_8bit", "png")):
        (places[0] / kind).mkdir()
        for frame in range(12):
            pixels = grey(frame) if suffix == "jpg" else grey(frame)[::2, ::2, 0]
            Image.fromarray(pixels).save(places[0] / kind / f"{frame}.{suffix}")
    for mark, place in enumerate(places[1:], 1):
        shutil.copytree(places[0], place, copy_function=shutil.copyfile)
        Image.fromarray(grey(0, mark)).save(place / "image_jpg/0.jpg")
    return folder
