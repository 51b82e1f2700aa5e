import cv2
import numba
import numpy as np
import pytest
from scipy import ndimage

from bench.vision.trajectories.constraints import _sample_scattered
from bench.vision.trajectories.expansion import TERMS
from bench.vision.trajectories.flow import Farneback
from bench.vision.trajectories.iteration import new_equations
from bench.vision.trajectories.median import median_band
from bench.vision.trajectories.planes import MARGIN, planes
from bench.vision.trajectories.pyramid import Shrinker, pyramid_levels
from bench.vision.trajectories.resizing import GreyResizer
from bench.vision.trajectories.tiles import BAND
from tests.vision.trajectories.clips import moved, padded, plain, texture


def plain_shrink(grey, level):
    sigma = (level.scale - 1) / 2
    size = max(round(5 * sigma) | 1, 3)
    return cv2.resize(
        cv2.GaussianBlur(grey.astype(np.float32), (size, size), sigma), (level.width, level.height)
    )


def plain_expansion(image):
    """The coefficients of x, y, xx, yy and xy, by weighted least squares."""
    y, x = np.mgrid[-7:8, -7:8].reshape(2, -1)
    basis, weights = np.array([x, y, x * x, y * y, x * y, x**0]), np.exp(-(x * x + y * y) / 4.5)
    duals = np.linalg.solve(basis * weights @ basis.T, basis * weights)[:5]
    return np.dstack(
        [ndimage.correlate(image.astype(float), d.reshape(15, 15), mode="nearest") for d in duals]
    )


def plain_iteration(earlier, later, flow):
    height, width = flow.shape[:2]
    y, x = np.indices((height, width), np.float32)
    dx, dy = np.moveaxis(flow, 2, 0)
    inside = (x + dx >= 0) & (x + dx < width - 1) & (y + dy >= 0) & (y + dy < height - 1)
    own = np.moveaxis(earlier, 2, 0)
    other = np.array([ndimage.map_coordinates(later[..., k], [y + dy, x + dx], order=1) for k in range(5)])
    bx, by = (own[:2] - other[:2] * inside) / 2
    xx, yy, xy = (own[2:] + np.where(inside, other[2:], own[2:])) / np.array([2, 2, 4])[:, None, None]
    bx, by = bx + xx * dx + xy * dy, by + xy * dx + yy * dy
    edge = np.r_[0.14, 0.14, 0.4472, 0.4472, 0.4472, np.ones(max(height, width))]
    trust = np.outer(edge[:height] * edge[:height][::-1], edge[:width] * edge[:width][::-1])
    gxx, gxy, gyy, hx, hy = (
        cv2.GaussianBlur(product * trust**2, (11, 11), 1.5, borderType=cv2.BORDER_REPLICATE)
        for product in (
            xx * xx + xy * xy,
            (xx + yy) * xy,
            yy * yy + xy * xy,
            xx * bx + xy * by,
            xy * bx + yy * by,
        )
    )
    solved = np.dstack([gyy * hx - gxy * hy, gxx * hy - gxy * hx]) / (gxx * gyy - gxy * gxy + 1e-3)[..., None]
    return solved.astype(np.float32)


def both_flows(first, second, levels, farneback=None):
    farneback = farneback or Farneback(levels)
    earlier, later, flows = farneback.new_terms(), farneback.new_terms(), farneback.new_flows()
    farneback.expand(padded(first, np.uint8), earlier)
    farneback.expand(padded(second, np.uint8), later)
    farneback.flow(earlier, later, flows)
    return [plain(flow, level.height, level.width) for flow, level in zip(flows, levels, strict=True)]


def test_levels_are_those_of_the_original():
    assert [(level.width, level.height) for level in pyramid_levels(120, 160, 32, 8)] == [
        (160, 120),
        (113, 85),
        (80, 60),
        (57, 42),
    ]
    assert len(pyramid_levels(480, 640, 32, 20)) == 8
    assert len(pyramid_levels(480, 640, 32, 3)) == 3
    assert pyramid_levels(31, 640, 32, 8) == []


def test_shrinking_is_a_blur_and_a_resize():
    grey = texture(201, 333, sigma=0.7)
    levels = pyramid_levels(*grey.shape, patch=8, most=20)
    assert levels[-1].scale > 20
    for level in levels:
        image = plain(Shrinker(levels[0], level)(padded(grey, np.uint8)), level.height, level.width)
        np.testing.assert_allclose(image[..., 0], plain_shrink(grey, level), atol=5e-3)


@pytest.mark.parametrize("size", [(480, 640), (1080, 1920), (1224, 1624), (201, 333), (97, 12)])
def test_grey_levels_are_opencvs_to_the_byte(size):
    expected = np.random.default_rng(0).integers(256, size=size, dtype=np.uint8)
    grey = padded(expected, np.uint8)
    for level in pyramid_levels(*size, patch=8, most=20)[1:]:
        finer, grey = grey, planes(level.height, 1, width=level.width, dtype=np.uint8)
        GreyResizer(expected.shape, (level.height, level.width))(finer, grey)
        expected = cv2.resize(expected, (level.width, level.height))
        mirrored = np.pad(expected, ((0, 0), (1, 1)), mode="reflect")
        np.testing.assert_array_equal(grey[:, 0, MARGIN - 1 : MARGIN + level.width + 1], mirrored)


def test_expansion_is_the_weighted_least_squares_fit():
    grey, levels = texture(33, 50), pyramid_levels(33, 50, 32, 1)
    farneback = Farneback(levels)
    terms = farneback.new_terms()
    farneback.expand(padded(grey, np.uint8), terms)
    expected = plain_expansion(plain_shrink(grey, levels[0]))
    np.testing.assert_allclose(plain(terms[0], 33, 50) * [2, 2, 2, 2, 4], expected, atol=1e-4)


@pytest.mark.parametrize("values", [2, 1000])
def test_median_is_opencvs(values):
    image = np.random.default_rng(0).integers(values, size=(61, 77)).astype(np.float32)
    source, filtered = planes(64, 1, width=77), planes(64, 1, width=77)
    source[:61, 0, MARGIN - 2 : MARGIN + 79] = np.pad(image, ((0, 0), (2, 2)), mode="edge")
    for top in range(0, 61, BAND):
        median_band(source, top, 61, 77, filtered)
    np.testing.assert_array_equal(plain(filtered, 61, 77)[..., 0], cv2.medianBlur(image, 5))


@pytest.mark.parametrize("size", [(64, 96), (51, 81), (9, 15), (83, 12)])
@pytest.mark.parametrize("motion", ["slow", "fast", "cut"])
def test_flow_is_its_definition_at_every_level(size, motion):
    """A cut gives wild flow, which takes the kernels' other ways of sampling."""
    first = texture(*size)
    second = {"slow": moved(first, 0.4, -0.3), "fast": moved(first, -5.3, 3.4), "cut": texture(*size, 1)}[
        motion
    ]
    levels = pyramid_levels(*size, patch=8, most=4)
    coarse = np.zeros((2, 2, 2), np.float32)
    for level, flow in reversed(list(zip(levels, both_flows(first, second, levels), strict=True))):
        earlier, later = (plain_expansion(plain_shrink(grey, level)) for grey in (first, second))
        expected = cv2.resize(coarse, (level.width, level.height)) * np.float32(2**0.5)
        for _ in range(2):
            expected = plain_iteration(earlier, later, expected)
        np.testing.assert_allclose(
            flow, ndimage.median_filter(expected, (5, 5, 1), mode="nearest"), atol=5e-3
        )
        coarse = flow


def test_flow_finds_a_translation():
    first = texture(96, 128)
    flow = both_flows(first, moved(first, 3.5, -2), pyramid_levels(96, 128, 32, 8))[0]
    assert np.abs(flow[16:-16, 16:-16] - [3.5, -2]).mean() < 0.05


@pytest.mark.parametrize("size", [(51, 81), (42, 97)])
def test_flow_does_not_depend_on_the_frames_before(size):
    """Threads share out the frames, and each has its own scratch."""
    levels, first = pyramid_levels(*size, patch=8, most=4), texture(*size)
    used, second = Farneback(levels), moved(first, 1.1, -0.9)
    both_flows(texture(*size, 1), texture(*size, 2), levels, used)
    for fresh, again in zip(
        both_flows(first, second, levels), both_flows(first, second, levels, used), strict=True
    ):
        np.testing.assert_array_equal(fresh, again)


def test_sampling_the_last_row_of_the_ring_reads_none_below_it():
    @numba.njit(boundscheck=True)
    def sample(frames, equations):
        _sample_scattered(frames, (BAND - 1, MARGIN, 16), equations, 0)

    terms = planes(BAND, TERMS, width=16)
    sample((terms, terms, planes(BAND, 2, width=16)), new_equations(BAND, 16))
