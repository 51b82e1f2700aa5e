"""A small sound dataset, and the ways in which real tools and users write the same data otherwise.

The data is made so that a right reading loses nothing. Actions begin on whole seconds, pictures change
once a second, features change every second frame, and boxes move slowly in straight lines.
"""

import csv
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from PIL import Image
from scipy.ndimage import binary_dilation, uniform_filter

from tests.io.samples import encode, put

FPS = 10
CLASSES = ("cut", "stir", "pour")
HEIGHT, WIDTH = 48, 64
FILMED = "take0"
"""The one recording that has pictures, since they are slow to write and read."""


@dataclass
class Draft:
    """A dataset before it is written. Folders of pictures map their files' names to the pictures."""

    rows: list[dict]
    features: dict[str, np.ndarray]
    boxes: dict[str, list[dict]]
    folders: dict[str, dict[str, np.ndarray]] = field(default_factory=dict)
    video: dict[int, np.ndarray] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=lambda: {"dataset.toml": f"fps = {FPS}\n"})
    headers: dict[str, str] = field(default_factory=dict)

    def write(self, folder):
        _write_table(folder / "annotations.csv", self.rows, self.headers)
        for name, rows in self.features.items():
            _write_table(folder / name / "boxes.csv", self.boxes[name], {})
            np.save(folder / name / "features.npy", rows)
        for part, pictures in self.folders.items():
            (folder / FILMED / part).mkdir()
            for name, picture in pictures.items():
                Image.fromarray(picture).save(folder / FILMED / part / f"{name}.png", compress_level=1)
        if self.video:
            encode(folder / FILMED / "rgb.mp4", list(self.video.values()), ticks=list(self.video), fps=FPS)
        for name, text in self.files.items():
            put(folder / name, text)
        return folder


def _write_table(path, rows, headers):
    with put(path, "").open("w", newline="") as file:
        header = [headers.get(column, column) for column in rows[0]]
        csv.writer(file).writerows([header, *(row.values() for row in rows)])


def sound(seed, parts=()):
    """Six recordings of three subjects. With an odd seed, there are pauses around the actions.

    `parts` are the pictures that `FILMED` gets: any of video, rgb, depth and masks.
    """
    rng, draft = np.random.default_rng(seed), Draft([], {}, {})
    pause = FPS * (seed % 2)
    means = 3 * rng.normal(size=16) + rng.normal(size=(len(CLASSES) + 1, 16))
    for index in range(6):
        name, labels = f"take{index}", [-1] * pause
        for label in rng.permutation(len(CLASSES)):
            start = len(labels)
            labels += [label] * FPS * (1 + index + (index > 2) * rng.integers(2))
            draft.rows.append(
                {"recording": name, "start": start, "stop": len(labels), "label": CLASSES[label]}
                | {"subject": f"s{index // 2}", "split": "test" if index >= 4 else "train"}
            )
            labels += [-1] * pause
        noise = rng.normal(0, 0.1, (len(labels) // 2, 16)).repeat(2, axis=0)
        draft.features[name] = (means[labels] + noise).astype(np.float32)
        draft.boxes[name] = _moving_boxes(len(labels), rng)
    seconds = np.arange(len(draft.features[FILMED])) // FPS
    for part in set(parts) & _PICTURES.keys():
        draft.folders[part] = {str(frame): _PICTURES[part](second) for frame, second in enumerate(seconds)}
    if "video" in parts and "rgb" not in parts:
        draft.video = {frame: _colour(second) for frame, second in enumerate(seconds)}
    if "depth" in parts:
        draft.files[f"{FILMED}/intrinsics.txt"] = "60 60 31.5 23.5"
    return draft


def _moving_boxes(n_frames, rng):
    rows, starts = [], rng.integers(20, 60, 3) + np.array([0, 200, 400])
    for frame in range(n_frames):
        for track, start in enumerate(starts, 1):
            x, y = start + frame / 2, 90 * track
            rows.append({"frame": frame, "track": track, "x0": x, "y0": y, "x1": x + 50, "y1": y + 40})
    return rows


def _colour(second):
    return np.full((HEIGHT, WIDTH, 3), 20 + 30 * second, np.uint8)


def _depth(second):
    depth_mm = np.full((HEIGHT, WIDTH), 800 + 50 * second, np.uint16)
    depth_mm[:6] = 0
    return depth_mm


def _masks(second):
    labels = np.zeros((HEIGHT, WIDTH), np.uint8)
    for place, label in enumerate((40, 120, 200)):
        labels[10 + second : 26 + second, 4 + 20 * place : 18 + 20 * place] = label
    return labels


_PICTURES = {"rgb": _colour, "depth": _depth, "masks": _masks}


@dataclass(frozen=True)
class Distortion:
    """One way of writing the data otherwise. With neither `settings` nor a `cause`, it must be read rightly.

    Parameters
    ----------
    changes : What it rewrites. Two distortions of one thing are not combined.
    settings : What a user would state, if she were asked.
    cause : Words of the refusal, where the data is spoilt beyond what a setting can mend.
    parts : The pictures that it needs.
    """

    changes: str
    apply: Callable[[Draft], None]
    settings: Mapping[str, str] = field(default_factory=dict)
    cause: str = ""
    parts: tuple[str, ...] = ()


def _times(draft, factor=1, first=0, last=0):
    for row in draft.rows:
        row["start"], row["stop"] = round(row["start"] * factor + first), round(row["stop"] * factor + last)


def _headers(draft, **headers):
    draft.headers |= headers


def _files(draft, files):
    draft.files |= files


def _relabelled(draft, label):
    for row in draft.rows:
        row["label"] = label if row["label"] == CLASSES[0] else row["label"]


def _harmless_columns(draft):
    for number, row in enumerate(draft.rows):
        row |= {"row": number, "annotator": "ann", "notes": "the knife slips here" if number == 4 else ""}


def _copied(draft):
    draft.features["again"], draft.boxes["again"] = draft.features["take1"], draft.boxes["take1"]
    own = [row for row in draft.rows if row["recording"] == "take1"]
    draft.rows += [row | {"recording": "again", "subject": "s2", "split": "test"} for row in own]


def _misnamed_settings(draft):
    draft.files["dataset.toml.txt"] = draft.files.pop("dataset.toml")


def _features(draft, change):
    draft.features = {name: change(rows) for name, rows in draft.features.items()}


def _boxes(draft, change):
    draft.boxes = {name: change(rows) for name, rows in draft.boxes.items()}


def _boxes_at_half_rate(rows):
    return [row | {"frame": row["frame"] // 2} for row in rows if row["frame"] % 2 == 0]


def _timed_boxes(rows, per_second):
    return [row | {"frame": row["frame"] * per_second / FPS} for row in rows]


def _key_frames(rows):
    return [row for row in rows if row["frame"] % FPS == 0 or row["frame"] == rows[-1]["frame"]]


def _with_untracked(rows):
    return [*rows, *(row | {"track": -1} for row in rows[::3])]


def _with_absent(rows):
    return [
        *(row | {"outside": 0} for row in rows),
        *(row | {"track": 9, "outside": 1} for row in rows[::3]),
    ]


def _with_sizes(rows):
    return [row | {"x1": row["x1"] - row["x0"], "y1": row["y1"] - row["y0"]} for row in rows]


def _new_ids(rows):
    return [row | {"track": number} for number, row in enumerate(rows, 1)]


def _pictures(draft, part, change):
    draft.folders[part] = {name: change(picture) for name, picture in draft.folders[part].items()}


def _void_rim(labels):
    return np.where(binary_dilation(labels) & (labels == 0), 255, labels).astype(np.uint8)


def _masks_of_key_frames(draft):
    masks = draft.folders["masks"]
    draft.folders["masks"] = {name: labels * (int(name) % 5 == 0) for name, labels in masks.items()}


def _timestamps(draft):
    """Depth comes 20 ms late. It loses three frames, and runs on for as many, so that the counts agree."""
    for part, pictures in draft.folders.items():
        frames = dict(enumerate(pictures.values()))
        if part == "depth":
            frames |= dict.fromkeys(range(len(frames), len(frames) + 3), frames[len(frames) - 1])
            frames = {frame: picture for frame, picture in frames.items() if frame not in (13, 14, 15)}
        start_s = 1_700_000_000.02 if part == "depth" else 1_700_000_000
        draft.folders[part] = {f"{start_s + frame / FPS:.3f}": picture for frame, picture in frames.items()}


def _dropped_frames(draft):
    draft.video = {tick: picture for tick, picture in draft.video.items() if not 12 <= tick < 18}


def _in_unit(factor, unit, **settings):
    return Distortion("times", partial(_times, factor=factor), {"time_unit": unit} | settings)


def _renamed(**headers):
    settings = {f"columns.{column}": header for column, header in headers.items()}
    return Distortion(min(headers), partial(_headers, **headers), settings)


def _of_features(change, **settings):
    return Distortion("features", partial(_features, change=change), settings)


def _of_boxes(change, cause="", **settings):
    return Distortion("boxes", partial(_boxes, change=change), settings, cause)


def _of_pictures(part, change, cause="", **settings):
    return Distortion(part, partial(_pictures, part=part, change=change), settings, cause, (part,))


DISTORTIONS = {
    "labels in seconds": _in_unit(1 / FPS, "seconds", stop_inclusive="false"),
    "labels in milliseconds": _in_unit(1000 / FPS, "milliseconds"),
    "labels at half the rate": _in_unit(1 / 2, "5 fps"),
    "labels at a slightly lower rate": _in_unit(4 / 5, "8 fps"),
    "labels at twice the rate": _in_unit(2, "20 fps"),
    "subject renamed": _renamed(subject="user"),
    "split renamed": _renamed(split="set"),
    "timing renamed": _renamed(start="t0", stop="t1"),
    "harmless columns": Distortion("notes", _harmless_columns),
    "a class called Unknown": Distortion(
        "labels", partial(_relabelled, label="Unknown"), {"unknown": "class"}
    ),
    "a class called background": Distortion(
        "labels", partial(_relabelled, label="background"), {"background": "Idle"}
    ),
    "a copy across the split": Distortion("recordings", _copied, cause="both sides"),
    "settings misnamed": Distortion("settings", _misnamed_settings, cause="not read under that name"),
    "notes beside the data": Distortion(
        "files", partial(_files, files={"README.md": "Made in May.", "take1/notes.txt": "light: dim"})
    ),
    "features strided": _of_features(lambda rows: rows[::2], feature_stride="2"),
    "features transposed": _of_features(np.transpose, features_transposed="true"),
    "features strided and transposed": _of_features(
        lambda rows: rows[::2].T, feature_stride="2", features_transposed="true"
    ),
    "boxes at half the rate": _of_boxes(_boxes_at_half_rate, track_time_unit="5 fps"),
    "boxes in seconds": _of_boxes(partial(_timed_boxes, per_second=1), track_time_unit="seconds"),
    "boxes in milliseconds": _of_boxes(
        partial(_timed_boxes, per_second=1000), track_time_unit="milliseconds"
    ),
    "boxes of key frames": _of_boxes(_key_frames, box_gap_s="1"),
    "boxes with sizes": _of_boxes(_with_sizes, box_format="corner-size"),
    "untracked boxes": _of_boxes(_with_untracked),
    "absent boxes": _of_boxes(_with_absent),
    "boxes with new ids": _of_boxes(_new_ids, cause="new id"),
    "a void rim": _of_pictures("masks", _void_rim),
    "a white background": _of_pictures("masks", lambda labels: np.where(labels, labels, 255)),
    "blurred masks": _of_pictures("masks", partial(uniform_filter, size=3), cause="blurred"),
    "masks of key frames": Distortion("masks", _masks_of_key_frames, cause="only one of", parts=("masks",)),
    "depth at its ceiling": _of_pictures("depth", lambda depth_mm: np.where(depth_mm, depth_mm, 4095)),
    "saturated depth": _of_pictures("depth", lambda depth_mm: np.where(depth_mm, depth_mm, 65535)),
    "depth in another unit": _of_pictures("depth", lambda depth_mm: 20 * depth_mm, depth_unit_m="0.00005"),
    "intrinsics of another size": Distortion(
        "intrinsics",
        partial(_files, files={f"{FILMED}/intrinsics.txt": "120 120 63.5 47.5"}),
        {"intrinsics_size": "[128, 96]"},
        parts=("depth",),
    ),
    "timestamps with lost frames": Distortion("clock", _timestamps, parts=("rgb", "depth")),
    "dropped frames": Distortion("clock", _dropped_frames, {"frame_numbers": "clock"}, parts=("video",)),
}


def distorted(seed, names):
    """The sound draft that these distortions need, and the same after them, in the order of `DISTORTIONS`."""
    chosen = [distortion for name, distortion in DISTORTIONS.items() if name in names]
    parts = {part for distortion in chosen for part in distortion.parts}
    draft = sound(seed, parts)
    for distortion in chosen:
        distortion.apply(draft)
    return sound(seed, parts), draft
