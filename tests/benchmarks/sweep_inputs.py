"""The simulated inputs of `sweep`, in the working directory. Each is made when it is first asked for.

The size `n` is 1 or 10. Each function gives its input's name, which holds no space.
"""

from dataclasses import replace
from functools import wraps
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import bench
from bench.io.annotations.writing import write_segments
from bench.io.media.video import write_video
from tests.io.graph_files import write_graphs

QUIET = {"jobs": 1, "mlflow": False, "figures": False}
_FEW_TAKES = {"data.subjects": 2, "data.repeats": 1, "data.chains": 0, "data.seed": 77, "data.width": 128}
_DIMENSIONS = 256


def made_once(suffix=""):
    """Turns `write(path, *arguments)` into a function of the arguments that gives the path."""

    def decorate(write):
        @wraps(write)
        def name_of(*arguments):
            path = Path("-".join(map(str, (write.__name__, *arguments))) + suffix)
            if not path.exists():
                write(path, *arguments)
            return str(path)

        return name_of

    return decorate


def _tabletop(name, **options):
    return bench.open_dataset(name, {key: str(value) for key, value in options.items()})


def _write_boxes(path, boxes):
    corners = [f"{axis}{end}" for end in "01" for axis in "xyz"[: boxes.low.shape[1]]]
    table = pd.DataFrame(np.hstack([boxes.low, boxes.high]), columns=corners)
    names = [boxes.names[track] for track in boxes.track]
    table.assign(frame=boxes.frame, track=boxes.track, name=names).to_csv(path, index=False)


def _features(labels, seed):
    """For each frame's class number, a noisy vector."""
    centres = np.random.default_rng(0).normal(size=(labels.max() + 1, _DIMENSIONS))
    return np.random.default_rng(seed).normal(centres[labels], 8).astype(np.float32)


@made_once()
def dataset(folder, stream, n, seed=79):
    """24 n single actions by 3 subjects, as "graphs", "boxes" or "features"."""
    takes, rows = _tabletop("tabletop", subjects=3, repeats=n, chains=0, seed=seed), []
    classes = sorted({truth[0].label for truth in takes.truth.values()})
    for key, recording in takes.recordings.items():
        (folder / key).mkdir(parents=True)
        rows.append((key, label := takes.truth[key][0].label, recording.subject))
        if stream == "graphs":
            write_graphs(folder / key / "GraphML.xml", list(recording.graphs()))
        elif stream == "boxes":
            _write_boxes(folder / key / "boxes.csv", recording.boxes())
        else:
            labels = np.full(recording.n_frames, classes.index(label))
            np.save(folder / key / "features.npy", _features(labels, len(rows)))
    table = pd.DataFrame(rows, columns=["recording", "label", "subject"])
    table.to_csv(folder / "annotations.csv", index=False)


@made_once()
def take(folder, stream, n_frames):
    """An action of 320x240, played forwards and backwards. "rgbd" holds a video and depth."""
    recording = _tabletop("tabletop-shifted", seed=80).recordings["Cutting_s1_01"]
    order = list(islice(cycle([*range(recording.n_frames), *reversed(range(recording.n_frames))]), n_frames))
    folder.mkdir()
    if stream in ("video", "rgbd"):
        colour = list(recording.colour())
        write_video(folder / "video.mp4", (colour[index] for index in order), recording.fps)
    if stream == "rgbd":
        (folder / "depth").mkdir()
        pictures = [cv2.imencode(".png", (1000 * depth).astype(np.uint16))[1] for depth in recording.depth()]
        for frame, index in enumerate(order):
            pictures[index].tofile(folder / f"depth/{frame}.png")
    elif stream == "graphs":
        graphs = list(recording.graphs())
        shown = np.searchsorted([graph.frame for graph in graphs], order, side="right") - 1
        write_graphs(
            folder / "GraphML.xml", [replace(graphs[index], frame=frame) for frame, index in enumerate(shown)]
        )
    elif stream == "boxes":
        boxes = recording.boxes()
        by_frame = [np.flatnonzero(boxes.frame == index) for index in order]
        rows, frame = np.concatenate(by_frame), np.repeat(range(n_frames), list(map(len, by_frame)))
        shown = replace(
            boxes, frame=frame, track=boxes.track[rows], low=boxes.low[rows], high=boxes.high[rows]
        )
        _write_boxes(folder / "boxes.csv", shown)
    elif stream == "features":
        np.save(folder / "features.npy", _features(np.arange(n_frames) // 100 % 8, seed=0))


@made_once(".model")
def model(path, method, stream):
    """A method that has learned from a few small recordings, and that reads others at their own size."""
    settings = {"tcn.updates": 20} if method.endswith(("tcn", "dino")) else {}
    if stream == "video":
        bench.fit(method, "tabletop", out=path, settings=_FEW_TAKES | settings | {"model_side": 0}, jobs=1)
    else:
        bench.fit(method, dataset(stream, 1), out=path, settings=settings, jobs=1)


@made_once(".csv")
def table(path, n):
    """20 n videos of 40 segments."""
    segments = [bench.Segment(50 * index, 50 * index + 50, "abc"[index % 3]) for index in range(40)]
    write_segments(path, dict.fromkeys(map(str, range(20 * n)), segments))


@made_once()
def runs(folder, n):
    """A results folder with 2 n runs."""
    bench.run_grid(["majority"], [dataset("graphs", 1)], seeds=range(2 * n), results=folder, **QUIET)


@made_once()
def sec_run(folder, n):
    """A results folder with a run of `sec` on 24 n recordings."""
    bench.run("sec", dataset("graphs", n), results=folder, **QUIET)


@made_once(".toml")
def plan(path, n):
    """A leaderboard of two methods on 24 n recordings."""
    path.write_text(
        'methods = [{ name = "majority" }, { name = "sec" }]\n'
        f'columns = [{{ dataset = "{dataset("graphs", n)}", protocol = "classify" }}]'
    )
