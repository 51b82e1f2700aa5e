"""Draws the pictures of docs/datasets/tabletop.md.

uv run python -m tests.benchmarks.tabletop_sheet [FOLDER]
"""

import itertools
import sys
from pathlib import Path

import matplotlib as mpl
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from bench.datasets.registry import open_dataset
from bench.datasets.tabletop.simulation.options import Options
from bench.datasets.tabletop.simulation.script import NOVEL, TRAINED, generator, write_single
from bench.datasets.tabletop.simulation.take import Take

SEEDS = dict(zip((*TRAINED, NOVEL), (1, 0, 2, 3, 4, 6, 1, 2, 0), strict=True))
TILE = (208, 156)
SHARES = (-0.15, 0.05, 0.38, 0.52, 0.66, 1.18)
"""The moments shown, as shares of the action."""


def tile(pixels, caption=""):
    image = Image.fromarray(pixels).resize(TILE, Image.Resampling.LANCZOS)
    font = ImageFont.load_default(15)
    ImageDraw.Draw(image).text((5, 3), caption, "white", font, stroke_width=2, stroke_fill="black")
    return np.pad(image, ((1, 1), (1, 1), (0, 0)), constant_values=255)


def window_on(take, frames):
    """The rows and columns of a 4:3 crop around the props at these frames."""
    masks = itertools.compress(take.masks(), (frame in frames for frame in itertools.count()))
    rows, columns = np.nonzero(np.any([~np.isin(mask, (0, *take.script.hands)) for mask in masks], axis=0))
    height = min(int(max(np.ptp(rows) + 130, 0.75 * np.ptp(columns) + 70)), 720)
    width = height * 4 // 3
    top = np.clip((rows.min() + rows.max() - height) // 2 - 35, 0, 720 - height)
    left = np.clip((columns.min() + columns.max() - width) // 2, 0, 960 - width)
    return np.s_[top : top + height, left : left + width]


def action_row(label, seed):
    """One take without clutter, cropped to the action."""
    script = write_single(generator(seed, label), (label,), tempo=1, pace=1, clutter=0)
    take = Take(label, 1 + seed % 5, False, script, Options(seed=seed, width=960))
    step = script.steps[0]
    frames = [round(step.start + share * (step.stop - step.start)) for share in SHARES]
    window = window_on(take, frames)
    shown = [pixels[window] for frame, pixels in enumerate(take.colour()) if frame in frames]
    return [tile(pixels, "" if index else label) for index, pixels in enumerate(shown)]


def stream_row(name):
    recording = open_dataset(name).recordings["Chain_s2_03"]
    streams = zip(recording.colour(), recording.depth(), recording.masks(), strict=True)
    colour, depth, mask = next(itertools.islice(streams, 90, None))
    depth = mpl.colormaps["turbo"]((depth - 0.45) / 1.0, bytes=True)[..., :3] * (depth > 0)[..., None]
    mask = mpl.colormaps["tab20"](mask % 20, bytes=True)[..., :3] * (mask > 0)[..., None]
    return [tile(colour, name), tile(depth, "depth"), tile(mask, "masks")]


def save(rows, path):
    sheet = Image.fromarray(np.vstack([np.hstack(row) for row in rows]))
    sheet.quantize(256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE).save(path, optimize=True)


def main(folder="docs/images"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    save([action_row(label, seed) for label, seed in SEEDS.items()], Path(folder) / "tabletop-actions.png")
    streams = [stream_row(name) for name in ("tabletop", "tabletop-shifted")]
    save(streams, Path(folder) / "tabletop-streams.png")


if __name__ == "__main__":
    main(*sys.argv[1:])
