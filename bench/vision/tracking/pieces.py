"""Superpixels cut along the table, steps in depth and edges in colour, so that each shows one thing."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from bench.core.jit import kernel
from bench.vision.rgbd.plane import back_project
from bench.vision.tracking.view import View

Floats = NDArray[np.float32]
Indices = NDArray[np.int32]
Flags = NDArray[np.bool_]

_DEPTH_STEP = 6.0
"""Neighbouring pixels lie on one surface if their depths differ by less than this many pixel widths."""
_LEAST_PIXELS = 4
_BLACK = 12.0
_BRIGHTNESS_WEIGHT = 0.1
_BEND_PIXELS = 3
_RIM_PIXELS = 2
_STILL = 0.7


@dataclass(frozen=True, eq=False)
class Links:
    """Pieces that meet on one surface, the `length` of that border in pixels, and how it bends.

    `bend` is in radians: 0 where the surface is flat, negative in a crease. `measured` pixels gave it.
    """

    first: Indices
    second: Indices
    length: Floats
    bend: Floats
    measured: Floats


@dataclass(frozen=True, eq=False)
class Pieces:
    """`index` is an image of piece numbers, -1 off the pieces. The other arrays have a row per piece.

    tone       (n, 4) the colour's direction in RGB, and a tenth of its log brightness, which shading alters
    earlier_m  (n, 3) where the flow says that the centre was a frame ago
    steady     the share of pixels whose depth is as it was a frame ago
    arrived    the share that is nearer than it was
    at_rim     whether the piece lies on the border of the image or of the workspace
    """

    index: Indices
    area: Floats
    tone: Floats
    centre_m: Floats
    earlier_m: Floats
    steady: Floats
    arrived: Floats
    at_rim: Flags
    links: Links

    def border(self, these: Flags, those: Flags) -> float:
        """The length along which two sets of pieces meet on one surface."""
        first, second = self.links.first, self.links.second
        return float(self.links.length[(these[first] & those[second]) | (these[second] & those[first])].sum())

    def lie_still(self, these: Flags) -> bool:
        return bool(self.steady[these] @ self.area[these] > _STILL * self.area[these].sum())

    def pixels_among(self, pixels: NDArray[np.intp]) -> NDArray[np.intp]:
        """How many of `pixels`, flat indices into the image, each piece has."""
        return np.bincount(self.index.take(pixels) + 1, minlength=len(self.area) + 1)[1:]

    def components(self, joined: Flags) -> Indices:
        """A number for each piece, shared by those that the `joined` links connect."""
        ends = self.links.first[joined], self.links.second[joined]
        graph = coo_array((np.ones(len(ends[0]), np.int8), ends), shape=(len(self.area),) * 2)
        return np.asarray(connected_components(graph, directed=False)[1], np.int32)


def cut_pieces(view: View, earlier_depth_m: Floats, colour_sigma: float) -> Pieces:
    """The pieces that stand on the table, within the workspace."""
    pixels = np.flatnonzero(view.raised).astype(np.int32)
    tones = tone_of(view.colour.reshape(-1, 3).take(pixels, axis=0))
    step = max(_DEPTH_STEP / view.camera.fx, 2 * view.clearance)
    index = label_pieces(pixels, tones, view.depth_m, view.superpixels, step, 1.2 * colour_sigma)
    sums = piece_sums(pixels, tones, index, view.depth_m, earlier_depth_m, view.flow, view.clearance)
    area, means = sums[:, 0], sums[:, 1:] / sums[:, :1]
    x, y, z, across, down, steady, arrived, rim = means[:, 4:].T
    centre_m = back_project(x, y, z, view.camera).astype(np.float32)
    earlier_m = back_project(x - across, y - down, z, view.camera).astype(np.float32)

    borders = border_pixels(pixels, index, view.depth_m, step, view.camera.fx)
    keys, rows = np.unique(borders[:, :2].astype(np.int64) @ [len(area), 1], return_inverse=True)
    first, second = np.divmod(keys, max(len(area), 1))
    length, bend, measured = (np.bincount(rows, weights, len(keys)) for weights in (None, *borders[:, 2:].T))

    kept = view.surface.encloses(centre_m) & (area >= _LEAST_PIXELS)
    at_rim, outside = rim > 0, ~kept & (area >= _LEAST_PIXELS)
    at_rim[first[outside[second]]] = at_rim[second[outside[first]]] = True
    number = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1).astype(np.int32)
    index.ravel()[pixels] = number[index.take(pixels)]
    inner = kept[first] & kept[second]
    measures = (
        values[inner].astype(np.float32) for values in (length, bend / np.maximum(measured, 1), measured)
    )
    links = Links(number[first[inner]], number[second[inner]], *measures)
    rows_of = (area, means[:, :4], centre_m, earlier_m, steady, arrived)
    area, tone, centre_m, earlier_m, steady, arrived = (values[kept] for values in rows_of)
    return Pieces(index, area, tone, centre_m, earlier_m, steady, arrived, at_rim[kept], links)


def tone_of(colours: NDArray[np.uint8]) -> Floats:
    """Rows of RGB as `Pieces.tone` has them. An offset keeps dark colours' noise from looking like hue."""
    lifted = colours + np.float32(_BLACK)
    brightness = np.sqrt(np.einsum("ij,ij->i", lifted, lifted))[:, None]
    return np.hstack([lifted / brightness, _BRIGHTNESS_WEIGHT * np.log(brightness)])


@kernel()
def _root(parent: Indices, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel()
def label_pieces(
    pixels: Indices, tones: Floats, depth: Floats, superpixels: Indices, step: float, edge: float
) -> Indices:
    """Number the connected runs of `pixels` that share a superpixel, a surface and a tone.

    A second sweep joins each run of a few pixels, such as a blurred edge leaves, to one on its surface.
    """
    width = depth.shape[1]
    index = np.full(depth.shape, -1, np.int32)
    parent, size = np.arange(len(pixels), dtype=np.int32), np.ones(len(pixels), np.int32)
    for sweep in range(2):
        for here in range(len(pixels)):
            y, x = divmod(pixels[here], width)
            index[y, x] = here
            for v, u in ((y, max(x - 1, 0)), (max(y - 1, 0), x)):
                there = index[v, u]
                if there < 0 or abs(depth[y, x] - depth[v, u]) > step * depth[y, x]:
                    continue
                a, b = _root(parent, here), _root(parent, there)
                difference = 0.0
                for channel in range(4):
                    difference += (tones[here, channel] - tones[there, channel]) ** 2
                alike = superpixels[y, x] == superpixels[v, u] and difference < edge * edge
                if a != b and (min(size[a], size[b]) < _LEAST_PIXELS if sweep else alike):
                    parent[max(a, b)] = min(a, b)
                    size[min(a, b)] = size[a] + size[b]
    count = 0
    for here in range(len(pixels)):
        root = _root(parent, here)
        size[here] = count if root == here else size[root]
        count += root == here
        index[pixels[here] // width, pixels[here] % width] = size[here]
    return index


@kernel()
def piece_sums(
    pixels: Indices, tones: Floats, index: Indices, depth: Floats, earlier: Floats, flow: Floats, noise: float
) -> Floats:
    """Each piece's area; sums of tone (4), x, y, depth and flow (2); its steady, nearer and rim pixels."""
    height, width = depth.shape
    sums = np.zeros((index.max() + 1, 13), np.float32)
    for here in range(len(pixels)):
        y, x = divmod(pixels[here], width)
        row, z = sums[index[y, x]], depth[y, x]
        row[0] += 1
        for channel in range(4):
            row[1 + channel] += tones[here, channel]
        row[5] += x
        row[6] += y
        row[7] += z
        row[8] += flow[y, x, 0]
        row[9] += flow[y, x, 1]
        row[10] += abs(earlier[y, x] - z) <= noise * z
        row[11] += earlier[y, x] - z > noise * z
        row[12] += min(x, y, width - 1 - x, height - 1 - y) < _RIM_PIXELS
    return sums


@kernel()
def border_pixels(pixels: Indices, index: Indices, depth: Floats, step: float, focal: float) -> Floats:
    """For neighbouring pixels of two pieces on one surface: both pieces, the bend, and 1 if measured."""
    height, width = depth.shape
    rows, count = np.zeros((2 * len(pixels), 4), np.float32), 0
    for pixel in pixels:
        y, x = divmod(pixel, width)
        for down, across in ((0, 1), (1, 0)):
            v, u, z = min(y + down, height - 1), min(x + across, width - 1), depth[y, x]
            if index[v, u] < 0 or index[v, u] == index[y, x] or abs(depth[v, u] - z) > step * z:
                continue
            rows[count, 0], rows[count, 1] = min(index[y, x], index[v, u]), max(index[y, x], index[v, u])
            top, left = y - _BEND_PIXELS * down, x - _BEND_PIXELS * across
            bottom, right = v + _BEND_PIXELS * down, u + _BEND_PIXELS * across
            inside = min(top, left) >= 0 and bottom < height and right < width
            if inside and min(index[top, left], index[bottom, right]) >= 0:
                before, after = z - depth[top, left], depth[bottom, right] - depth[v, u]
                if max(abs(before), abs(after)) < 2 * step * z:
                    run = _BEND_PIXELS * z / focal
                    rows[count, 2], rows[count, 3] = math.atan(after / run) - math.atan(before / run), 1
            count += 1
    return rows[:count]
