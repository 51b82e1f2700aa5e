import cv2
import numpy as np
import pytest

from bench.vision.trajectories import TrackSettings
from bench.vision.trajectories.backlog import Backlog
from bench.vision.trajectories.pyramid import Level
from bench.vision.trajectories.settings import descriptor_columns, row_width
from tests.vision.trajectories.clips import padded, texture


def plain_votes(dx, dy, still_px=None):
    length, angle = np.hypot(dx, dy), cv2.phase(dx.copy(), dy.copy(), angleInDegrees=True) / 45
    votes = length[..., None] * np.maximum(1 - np.abs((angle[..., None] - np.arange(8) + 4) % 8 - 4), 0)
    if still_px is None:
        return votes
    return np.dstack([votes * (length > still_px)[..., None], length <= still_px])


def plain_descriptors(grey, flow, points, settings):
    """HOG, HOF, MBHx and MBHy of one frame, each (points, bins of all cells)."""

    def gradient(image):
        return [
            cv2.Sobel(image.astype(np.float32), cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1))
        ]

    u, v = np.moveaxis(flow, 2, 0)
    fields = gradient(grey), (u, v, settings.still_flow_px), gradient(u), gradient(v)
    cells, side = settings.spatial_cells, settings.patch // settings.spatial_cells
    corners = (np.rint(points) - settings.patch // 2).clip(0, np.array(grey.shape[::-1]) - settings.patch)
    for field in fields:
        votes = plain_votes(*field)
        patches = np.array([votes[y:, x:][: cells * side, : cells * side] for x, y in corners.astype(int)])
        sums = patches.reshape(len(points), cells, side, cells, side, -1).sum(axis=(2, 4)).swapaxes(1, 2)
        sums = sums.reshape(len(points), -1) + settings.histogram_offset
        yield np.sqrt(sums / sums.sum(axis=1, keepdims=True))


@pytest.mark.parametrize(
    "settings",
    [
        TrackSettings(length=4, temporal_cells=2),
        TrackSettings(
            length=5, temporal_cells=2, patch=17, spatial_cells=3, still_flow_px=1, histogram_offset=2
        ),
    ],
)
def test_overlapping_tracks_get_the_plain_histograms(settings):
    height, width, length = 70, 150, settings.length
    n_leading = descriptor_columns(settings)["hog"].start
    random = np.random.default_rng(0)
    greys = [texture(height, width, seed) for seed in range(12)]
    flows = [(np.dstack([greys[time - 1], greys[time - 2]]) - np.float32(128)) / 60 for time in range(12)]
    # Few tracks leave most of the frame untouched; many fill it and make the ring grow.
    counts = {0: 2, 1: 1, 4: 60, 6: 3}
    cohorts = {
        start: random.uniform(0, [width, height], (length, n, 2)).astype("f4") for start, n in counts.items()
    }
    cohorts[0][:, 0] = 32, 32
    backlog, completed = Backlog(Level(1, height, width), settings), {}
    for time in range(12):
        if time in cohorts:
            leading = np.full((counts[time], n_leading), time, np.float32)
            backlog.add(time, cohorts[time].swapaxes(0, 1).copy(), leading)
        if count := backlog.describe(time, padded(greys[time], np.uint8), padded(flows[time])):
            rows = completed[time - length + 1] = np.empty((count, row_width(settings)), "f4")
            assert backlog.take_complete(rows[:1]) + backlog.take_complete(rows[1:]) == count
    assert completed.keys() == cohorts.keys()
    for start, points in cohorts.items():
        steps = [plain_descriptors(greys[start + k], flows[start + k], points[k], settings) for k in range(4)]
        expected = [np.hstack([(a + b) / 2, (c + d) / 2]) for a, b, c, d in zip(*steps, strict=True)]
        assert (completed[start][:, 0] == start).all()
        np.testing.assert_allclose(completed[start][:, n_leading:], np.hstack(expected), atol=2e-4)
