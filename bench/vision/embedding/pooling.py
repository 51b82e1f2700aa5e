"""One vector for each frame: an encoder's patch tokens, weighted by where the picture changes."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.vision.embedding.network import PatchEncoder

_BATCH = 8
_LEAST_WEIGHT = 0.01
"""In grey levels. Every patch gets this much, so a still picture gives the plain mean of its tokens."""


class Step(NamedTuple):
    """Some consecutive frames: the middle `picture`, each patch's mean `change` a frame, and their number."""

    picture: NDArray[np.uint8]
    change: NDArray[np.float32]
    n_frames: int


def frame_embeddings(
    frames: Iterable[NDArray[np.uint8]], encoder: PatchEncoder, n_patches: int, step_frames: int
) -> Iterator[NDArray[np.float32]]:
    """Describe each frame by the tokens of the patches that change.

    Parameters
    ----------
    frames : iterable of (height, width, 3) arrays
        RGB pictures. Only a few are held at a time.
    encoder : PatchEncoder
    n_patches : int
        Pictures are resized to about this many patches. They keep their shape, and are not cropped.
    step_frames : int
        One picture is encoded for this many frames, which all get its vector.

    Yields
    ------
    (frames, encoder.width) arrays, which together have a row for each frame.
    """
    steps = steps_of(frames, n_patches, encoder.patch_pixels, step_frames)
    while batch := list(islice(steps, _BATCH)):
        tokens = encoder.tokens(np.stack([step.picture for step in batch]))
        weights = np.stack([patch_weights(step.change) for step in batch])
        yield np.repeat(np.einsum("np,npd->nd", weights, tokens), [step.n_frames for step in batch], axis=0)


def patch_grid(height: int, width: int, n_patches: int) -> tuple[int, int]:
    """The rows and columns of about `n_patches` square patches that fill a picture of this shape."""
    rows = min(max(round(math.sqrt(n_patches * height / width)), 1), n_patches)
    return rows, round(n_patches / rows)


def patch_weights(change: NDArray[np.float32]) -> NDArray[np.float32]:
    """Each patch's share, by how far its change exceeds the median patch's, which is taken to be noise."""
    weights = np.maximum(change - np.median(change), 0).ravel() + _LEAST_WEIGHT
    return np.asarray(weights / weights.sum(), np.float32)


def steps_of(
    frames: Iterable[NDArray[np.uint8]], n_patches: int, patch_pixels: int, step_frames: int
) -> Iterator[Step]:
    """The resized frames in steps of `step_frames`. The last step may be shorter."""
    frames = iter(frames)
    if (first := next(frames, None)) is None:
        return
    rows, columns = patch_grid(first.shape[0], first.shape[1], n_patches)
    size = columns * patch_pixels, rows * patch_pixels
    resampling = cv2.INTER_AREA if size[1] < len(first) else cv2.INTER_LINEAR
    pictures = (cv2.resize(rgb, size, interpolation=resampling) for rgb in chain([first], frames))
    previous = None
    for shown in pictures:
        change, n_frames = np.zeros(shown.shape, np.float32), 0
        for picture in chain([shown], islice(pictures, step_frames - 1)):
            if previous is not None:
                change += cv2.absdiff(picture, previous)
            if n_frames <= step_frames // 2:
                shown = picture
            previous, n_frames = picture, n_frames + 1
        by_patch = change.reshape(rows, patch_pixels, columns, -1).mean(axis=(1, 3))
        yield Step(np.asarray(shown, np.uint8), by_patch / n_frames, n_frames)
