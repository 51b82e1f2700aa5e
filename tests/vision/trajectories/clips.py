"""Simulated clips with known motion, and conversions to and from the kernels' padded planes."""

import cv2
import numpy as np

from bench.vision.trajectories import dense_trajectories
from bench.vision.trajectories.planes import mirror_border, pixels, planes
from bench.vision.trajectories.settings import DEFAULTS, row_width


def texture(height, width, seed=0, sigma=2.0):
    noise = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=(height, width)), (0, 0), sigma)
    return (128 + 45 * noise / max(noise.std(), 1e-3)).clip(0, 255).astype(np.uint8)


def moved(image, dx, dy):
    shift = np.array([[1, 0, dx], [0, 1, dy]], float)
    return cv2.warpAffine(image, shift, image.shape[::-1], flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_WRAP)


def panning(height, width, count, dx=1.0, dy=0.5):
    image = texture(height, width)
    return [moved(image, dx * time, dy * time) for time in range(count)]


def extracted(frames, settings=DEFAULTS, extract=dense_trajectories, **options):
    chunks = list(extract(iter(frames), len(frames), settings, **options))
    assert all(len(chunk) and chunk.dtype == np.float32 for chunk in chunks)
    return np.concatenate([np.zeros((0, row_width(settings)), np.float32), *chunks])


def padded(image, dtype=np.float32):
    """(height, width) or (height, width, channels) as planes with mirrored margins."""
    height, width, channels = np.atleast_3d(image).shape
    result = planes(height, channels, width=width, dtype=dtype)
    pixels(result, width)[:] = np.atleast_3d(image).transpose(0, 2, 1)
    mirror_border(result, 0, height, width)
    return result


def plain(image, height, width):
    """Planes as (height, width, channels)."""
    return pixels(image[:height], width).transpose(0, 2, 1).copy()
