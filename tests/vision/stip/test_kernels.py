import cv2
import numpy as np
import pytest
from scipy import ndimage

from bench.vision.stip.descriptors import cell_edges, describe, flow_bins
from bench.vision.stip.harris import (
    gaussian,
    harris_response,
    local_maxima,
    outer_products,
    phase_taps,
    sample_gradients,
)

PAIRS = [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)]


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def sampled(image, gain=1 / 8):
    out = np.empty(((image.shape[0] - 1) // 2, 3, (image.shape[1] - 1) // 2), np.float32)
    sample_gradients(np.ascontiguousarray(image, np.float32), np.float32(gain), 0, out)
    return out


def test_gradients_are_sobel_at_the_even_pixels_with_a_repeated_edge():
    image, out = noise(13, 16), np.empty((10, 3, 16), np.float32)
    sample_gradients(image, np.float32(0.5), 2, out)
    planes = np.stack([cv2.Sobel(image, -1, 1, 0) / 2, cv2.Sobel(image, -1, 0, 1) / 2, image], axis=1)
    expected = np.pad(planes[1:-1:2, :, 1:-1:2], ((2, 2), (0, 0), (2, 7)), "edge")
    np.testing.assert_allclose(out, expected, atol=1e-5)


def test_outer_products():
    gradients, out = noise(3, 37), np.empty((6, 37), np.float32)
    outer_products(gradients, out)
    np.testing.assert_allclose(out, [gradients[a] * gradients[b] for a, b in PAIRS])


@pytest.mark.parametrize("variance", [4, 8])
def test_the_response_from_even_pixels_is_that_of_all_pixels(variance):
    gradients = ndimage.gaussian_filter(noise(3, 64, 80), (0, variance**0.5, variance**0.5)) * 10
    tensor = gradients[:, None] * gradients
    smooth = tensor.astype(float)
    for axis in (2, 3):
        smooth = ndimage.correlate1d(smooth, gaussian(2 * variance), axis)
    expected = np.linalg.det(smooth.transpose(2, 3, 0, 1)) - 0.0005 * np.trace(smooth) ** 3
    even, odd = phase_taps(variance)
    out = np.empty((40, 56), np.float32)
    halved = np.ascontiguousarray(np.stack([tensor[pair][::2, ::2] for pair in PAIRS], axis=1))
    harris_response(halved, 6 - len(even) // 2, even, odd, np.float32(0.0005), out)
    np.testing.assert_allclose(out, expected[12:-12, 12:-12], atol=0.005 * expected.max())


def test_local_maxima_top_their_26_neighbours_inside_the_border():
    volume = noise(3, 30, 45)
    peaks = (volume == ndimage.maximum_filter(volume, 3))[1] & (volume[1] > 2)
    expected = np.argwhere(peaks[2:27, 2:43]) + 2
    assert len(expected) > 5
    np.testing.assert_array_equal(local_maxima(*volume, np.float32(2), 2, 29, 45), expected)


@pytest.mark.parametrize(
    ("shift", "expected"),
    [((0.1, 0.1), 0), ((0.6, 0.6), 1), ((-0.6, 0.6), 2), ((-0.6, -0.6), 3), ((0.6, -0.6), 4)],
)
def test_flow_falls_in_its_quadrant(shift, expected):
    image = ndimage.gaussian_filter(noise(42, 42), 2)
    bins = flow_bins(sampled(image), sampled(ndimage.shift(image, shift[::-1], mode="nearest")), 1.0, 0.5)
    assert (bins[2:-2, 2:-2] == expected).mean() > 0.95


def test_cells_have_the_originals_sizes():
    assert (np.diff(cell_edges(18 * 8**0.5, 3)) + 1).tolist() == [18, 18, 18]
    assert (np.diff(cell_edges(8 * 2**0.5, 2)) + 1).tolist() == [7, 6]


def test_descriptors_are_cell_histograms_of_the_interpolated_samples():
    gradients, flow = (
        noise(20, 3, 7, 24),
        np.random.default_rng(1).integers(5, size=(7, 20, 24), dtype=np.uint8),
    )
    frames, rows, columns = np.array([1, 4, 6]), np.array([3, 10, 17, 24]), np.array([0, 9, 18, 27])
    out = np.empty(162, np.float32)
    describe(gradients, flow, 2, frames, rows, columns, out)

    gx, gy = gradients.transpose(1, 2, 0, 3)[:2]
    orientation = np.round(np.arctan2(gy, gx) / (np.pi / 4)).astype(int) % 4
    expected = []
    for votes in (np.eye(4)[orientation] * np.hypot(gx, gy)[..., None], np.eye(5)[flow]):
        pixels = np.zeros((7, 36, 44, votes.shape[-1]))
        pixels[:, ::2, ::2] = votes[:, 2:, 2:]
        for axis in (1, 2):
            pixels = ndimage.correlate1d(pixels, [0.5, 1, 0.5], axis, mode="constant")
        for x, y, t in np.ndindex(3, 3, 2):
            cell = pixels[
                frames[t] : frames[t + 1] + 1, rows[y] : rows[y + 1] + 1, columns[x] : columns[x + 1] + 1
            ]
            expected.extend(cell.sum(axis=(0, 1, 2)) / cell.sum())
    np.testing.assert_allclose(out, expected, atol=1e-5)
