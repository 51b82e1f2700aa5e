"""Small made-up scenes for the superpixel tests."""

import numpy as np

from bench.core.scene import Intrinsics

WIDTH, HEIGHT = 160, 120
CAMERA = Intrinsics(130, 130, 79.5, 59.5)
RED, GREEN, BLUE = (210, 30, 30), (30, 200, 30), (30, 30, 220)


def room_depth(pitch_degrees, table_near, table_far, table_side, wall):
    """A camera 0.5 m above a table that stands 0.8 m above the floor, before a wall. Also returns up."""
    pitch = np.radians(pitch_degrees)
    up = np.array([0, -np.cos(pitch), -np.sin(pitch)])
    ahead = np.array([0, -np.sin(pitch), np.cos(pitch)])
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    rays = np.stack([(x - CAMERA.cx) / CAMERA.fx, (y - CAMERA.cy) / CAMERA.fy, np.ones(x.shape)], axis=-1)
    sinking, advancing = np.maximum(-rays @ up, 1e-9), np.maximum(rays @ ahead, 1e-9)
    table = 0.5 / sinking
    reach = table * (rays @ ahead)
    on_table = (table_near < reach) & (reach < table_far) & (np.abs(table * rays[..., 0]) < table_side)
    depth = np.where(on_table, table, np.minimum(1.3 / sinking, wall / advancing))
    return (depth * np.random.default_rng(0).normal(1, 0.002, depth.shape)).astype(np.float32), up, on_table


def from_above(*blocks):
    """Colour and depth of blocks (left, top, right, bottom, colour), 10 cm tall on a table 1 m away."""
    grain = np.random.default_rng(0).integers(-12, 12, (HEIGHT // 2, WIDTH // 2, 1)).repeat(2, 0).repeat(2, 1)
    colour, depth = np.full((HEIGHT, WIDTH, 3), 128) + grain, np.ones((HEIGHT, WIDTH), np.float32)
    for left, top, right, bottom, paint in blocks:
        colour[top:bottom, left:right] = paint + grain[: bottom - top, : right - left]
        depth[top:bottom, left:right] = 0.9
    return colour.astype(np.uint8), depth
