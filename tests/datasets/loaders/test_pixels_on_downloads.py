"""The whole way from a download's colour and depth files to the scores of a pixel method."""

import numpy as np
import pytest

import bench
from tests.datasets.filmed import N_VIDEOS, WRITERS, Footage
from tests.vision.table_scene import BLUE, RED, from_above


def footage(number):
    """A bare table, on which a red block and a blue one appear in turn. Each video has them elsewhere."""
    kinds = (0, 1) if number % 2 else (1, 0)
    box = 20 + 8 * number, 20, 60 + 8 * number, 60
    bare, first, second = from_above(), *(from_above((*box, (RED, BLUE)[kind])) for kind in kinds)
    colour, depth_m = zip(
        *[bare] * 4, *[first] * 4, *[bare] * 2, *[second] * 4, *[bare] * (1 + number), strict=True
    )
    depth_mm = [(1000 * depth).astype(np.uint16) for depth in depth_m]
    return Footage(colour, depth_mm, [(4, 8, kinds[0]), (10, 14, kinds[1])])


@pytest.mark.parametrize("name", WRITERS)
def test_superpixel_learns_from_each_layout(tmp_path, name):
    folder = WRITERS[name](tmp_path / name, map(footage, range(N_VIDEOS)), size=(96, 72))
    settings = {"data.partial": True, "window_frames": 3, "weights": [1, 0, 0], "front_end.register": False}
    run = bench.run(
        "superpixel",
        f"{name}={folder}",
        settings=settings,
        jobs=1,
        results=tmp_path,
        figures=False,
        mlflow=False,
    )
    assert run.method.streams == (("colour",) if name == "mpii" else ("colour", "depth"))
    assert run.metrics["accuracy"] > 70
