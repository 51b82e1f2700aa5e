"""A homography from point matches, by RANSAC with the original's limits, scored as in MSAC."""

import numpy as np
from numpy.typing import NDArray

from bench.core.jit import kernel
from bench.vision.trajectories.planes import Floats, Integers, pixel_kernel

Doubles = NDArray[np.float64]

LEAST_MATCHES, LEAST_INLIERS, INLIER_PX = 50, 25, 1.0
_MOST_TRIALS, _CONFIDENCE = 2000, 0.995
_DRAWS = np.random.default_rng(0).random((_MOST_TRIALS, 4))
"""Every fit draws its samples alike, so equal points give equal results."""
_FITS = 2
_UNKNOWNS = 8
_LEAST_PIVOT = 1e-10


@pixel_kernel
def _least_squares(matches: Floats, chosen: Integers, system: Doubles) -> bool:
    """Leave the best homography's first 8 entries in the last column of `system`, unless there are many.

    The ninth is 1. `matches` is (4, n): x and y before and after. The last row of `system` is scratch.
    """
    system[:] = 0
    equation = system[_UNKNOWNS]
    for match in chosen:
        x, y = np.float64(matches[0, match]), np.float64(matches[1, match])
        for axis in range(2):
            first, target = 3 * axis, np.float64(matches[2 + axis, match])
            equation[:6] = 0
            equation[first], equation[first + 1], equation[first + 2] = x, y, 1
            equation[6], equation[7], equation[8] = -target * x, -target * y, target
            for row in (first, first + 1, first + 2, 6, 7):
                weight = equation[row]
                for column in range(_UNKNOWNS + 1):
                    system[row, column] += weight * equation[column]
    # Gauss-Jordan elimination. Normal equations need no exchange of rows.
    for row in range(_UNKNOWNS):
        pivot = system[row, row]
        if not pivot > _LEAST_PIVOT * len(chosen):
            return False
        for column in range(_UNKNOWNS + 1):
            system[row, column] /= pivot
        for other in range(_UNKNOWNS):
            factor = 0.0 if other == row else system[other, row]
            for column in range(_UNKNOWNS + 1):
                system[other, column] -= factor * system[row, column]
    return True


@kernel(fastmath={"reassoc", "contract"})
def _support(matches: Floats, system: Doubles, tolerance: float, is_inlier: NDArray[np.bool_]) -> float:
    """Mark the matches that agree with the homography in a solved `system`, and sum their closeness.

    A plain count would favour a shear that loosely fits both the background and something slow before it.
    """
    a, b, c, d, e, f, g, h = system[:_UNKNOWNS, _UNKNOWNS]
    support = 0.0
    for match in range(len(is_inlier)):
        x, y = matches[0, match], matches[1, match]
        depth = g * x + h * y + 1
        off_x = a * x + b * y + c - matches[2, match] * depth
        off_y = d * x + e * y + f - matches[3, match] * depth
        closeness = 1 - (off_x * off_x + off_y * off_y) / (tolerance * depth) ** 2
        is_inlier[match] = closeness > 0
        support += closeness if closeness > 0 else 0.0
    return support


@kernel()
def _ransac(matches: Floats, tolerance: float, draws: Doubles, homography: Doubles) -> bool:
    """Fit `homography` to the matches that agree best with some four, if those are enough."""
    size, system = matches.shape[1], np.empty((_UNKNOWNS + 1, _UNKNOWNS + 1))
    is_inlier, best = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    sample, most = np.empty(4, np.int64), 0.0
    for trial in range(len(draws)):
        if (1 - (most / size) ** 4) ** trial < 1 - _CONFIDENCE:
            break
        for index in range(4):
            sample[index] = int(draws[trial, index] * size)
        if _least_squares(matches, sample, system):
            support = _support(matches, system, tolerance, is_inlier)
            if support > most:
                is_inlier, best, most = best, is_inlier, support
    # Four matches are noisy, so the inliers are chosen again after a fit to all of them.
    for _ in range(_FITS):
        inliers = np.nonzero(best)[0]
        if len(inliers) <= LEAST_INLIERS or not _least_squares(matches, inliers, system):
            return False
        _support(matches, system, tolerance, best)
    for index in range(_UNKNOWNS):
        homography[index // 3, index % 3] = system[index, _UNKNOWNS]
    return True


def fit_homography(earlier: Floats, later: Floats) -> Doubles:
    """From `earlier` points (n, 2) to `later` ones, or the identity if too few agree."""
    homography = np.eye(3)
    if len(earlier) <= LEAST_MATCHES:
        return homography
    # Centred and scaled to about 1, the equations are well conditioned and their errors are nearly distances.
    matches = np.array([*earlier.T, *later.T])
    x, y = matches[:2].mean(axis=1).tolist()
    matches -= np.array([[x], [y], [x], [y]], np.float32)
    reach = max(float(matches.max()), 1)
    if not _ransac(matches / reach, INLIER_PX / reach, _DRAWS, homography):
        return homography
    to_pixels = np.array([[reach, 0, x], [0, reach, y], [0, 0, 1]])
    from_pixels = np.array([[1, 0, -x], [0, 1, -y], [0, 0, reach]]) / reach
    return np.asarray(to_pixels @ homography @ from_pixels)
