import cv2
import numpy as np
import pytest
from scipy import ndimage

from bench.vision.stip.descriptors import cell_edges, describe, flow_bins
from bench.vision.stip.gradients import folded, gaussian, sample_gradients, sobel_taps
from bench.vision.stip.harris import harris_response, integrate_in_time, local_maxima, phase_taps

PAIRS = [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)]


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def sampled(frames, corner, rows, columns):
    out = np.empty((rows, 3, len(frames), columns), np.float32)
    sample_gradients(frames, corner, sobel_taps(4, 1), 0, out)
    return out


@pytest.mark.parametrize(
    ("top", "left", "rows", "columns"), [(-2, -3, 25, 32), (6, 7, 5, 8), (12, 15, 9, 16)]
)
def test_gradients_are_sobel_at_the_even_pixels_with_a_repeated_edge(top, left, rows, columns):
    image = noise(37, 50)
    smooth = cv2.sepFilter2D(
        np.pad(image, 1, "edge"), -1, gaussian(4), gaussian(4), borderType=cv2.BORDER_REPLICATE
    )
    planes = np.stack([cv2.Sobel(smooth, -1, 1, 0) / 8, cv2.Sobel(smooth, -1, 0, 1) / 8, smooth], axis=1)
    expected = np.pad(planes[1:-1:2, :, 1:-1:2], ((9, 9), (0, 0), (9, 9)), "edge")[top + 9 :, :, left + 9 :]
    out = sampled(image[None], (top, left), rows, columns)
    np.testing.assert_allclose(out[:, :, 0], expected[:rows, :, :columns], atol=1e-6)


def test_a_flat_image_has_no_gradient_at_all():
    assert not sampled(np.full((1, 30, 30), 201, np.uint8), (0, 0), 15, 15)[:, :2].any()


def test_tensors_are_outer_products_integrated_in_time():
    gradients, out = noise(2, 3, 19, 37), np.empty((5, 2, 6, 37), np.float32)
    integrate_in_time(gradients, 1, folded(gaussian(4)), out)
    products = np.stack([gradients[:, a] * gradients[:, b] for a, b in PAIRS], axis=1).transpose(2, 0, 1, 3)
    np.testing.assert_allclose(out, ndimage.correlate1d(products, gaussian(4), 0)[7:12], atol=1e-5)


@pytest.mark.parametrize("variance", [4, 8])
def test_the_response_from_even_pixels_is_that_of_all_pixels(variance):
    gradients = ndimage.gaussian_filter(noise(3, 64, 80), (0, variance**0.5, variance**0.5)) * 10
    tensor = gradients[:, None] * gradients
    smooth = tensor.astype(float)
    for axis in (2, 3):
        smooth = ndimage.correlate1d(smooth, gaussian(2 * variance), axis)
    expected = np.linalg.det(smooth.transpose(2, 3, 0, 1)) - 0.0005 * np.trace(smooth) ** 3
    even, odd = phase_taps(variance)
    out, spare = np.empty((1, 40, 56), np.float32), 6 - len(even) // 2
    halved = np.ascontiguousarray(np.stack([tensor[pair][::2, ::2] for pair in PAIRS], axis=1))
    harris_response(halved[None, spare:], spare, even, odd, np.float32(0.0005), out)
    np.testing.assert_allclose(out[0], expected[12:-12, 12:-12], atol=0.005 * expected.max())


def test_local_maxima_top_their_26_neighbours_inside_the_border():
    volume = noise(4, 30, 45)
    peaks = (volume == ndimage.maximum_filter(volume, 3)) & (volume > 2)
    expected = np.argwhere(peaks[1:-1, 1:-1, 1:-1]) + 1
    assert len(expected) > 5
    np.testing.assert_array_equal(local_maxima(volume, np.float32(2)), expected)


@pytest.mark.parametrize(
    ("shift", "expected"),
    [((0.1, 0.1), 0), ((0.6, 0.6), 1), ((-0.6, 0.6), 2), ((-0.6, -0.6), 3), ((0.6, -0.6), 4)],
)
def test_flow_falls_in_its_quadrant(shift, expected):
    image, bins = noise(60, 60), np.zeros((20, 2, 20), np.uint8)
    frames = np.array([image, ndimage.shift(image, shift[::-1], mode="nearest")])
    flow_bins(sampled(frames, (5, 5), 20, 20), 1, np.float32(1), np.float32(0.5), bins)
    assert (bins[1:-1, 1, 1:-1] == expected).mean() > 0.95


def test_cells_have_the_originals_sizes():
    assert (np.diff(cell_edges(18 * 8**0.5, 3)) + 1).tolist() == [18, 18, 18]
    assert (np.diff(cell_edges(8 * 2**0.5, 2)) + 1).tolist() == [7, 6]


def test_descriptors_are_cell_histograms_of_the_interpolated_samples():
    gradients, flow = (
        noise(20, 3, 7, 24),
        np.random.default_rng(1).integers(5, size=(7, 20, 24), dtype=np.uint8),
    )
    frames, rows, columns = np.array([1, 4, 6]), np.array([3, 10, 17, 24]), np.array([0, 9, 18, 27])
    out, later_flow = np.empty((1, 162), np.float32), np.pad(flow.swapaxes(0, 1), ((0, 0), (3, 0), (0, 0)))
    describe(gradients, later_flow.copy(), 3, frames[None], np.array([[rows, columns]]) + 4, out)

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
    np.testing.assert_allclose(out[0], expected, atol=1e-5)
