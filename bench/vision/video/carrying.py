"""Label maps for the frames between two key frames, carried there by optical flow."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.vision.regions import area
from bench.vision.video.change import Picture, changed, smoothed

Labels = NDArray[np.uint16]


@dataclass(frozen=True, eq=False)
class KeyFrame:
    frame: int
    picture: Picture
    labels: Labels

    @cached_property
    def smooth(self) -> Picture:
        return smoothed(self.picture)


class Carrier:
    """Carries labels into the frames between two key frames."""

    def __init__(self, before: KeyFrame, after: KeyFrame) -> None:
        self._keys = before, after
        self._is_frozen = np.array_equal(before.labels, after.labels)
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        differing = before.labels != after.labels
        bare = differing & ((before.labels == 0) | (after.labels == 0))
        self._moves = np.zeros(max(before.labels.max(), after.labels.max()) + 1, np.bool_)
        """For each id, whether it takes or leaves bare ground. If not, it is only covered or uncovered."""
        for node in np.unique(np.maximum(before.labels, after.labels)[bare]).tolist():
            own = (before.labels == node) | (after.labels == node)
            self._moves[node] = area(own & bare) > 0.1 * area(own)
        self._ground = np.maximum(
            *(np.where(self._moves.take(key.labels), 0, key.labels) for key in self._keys)
        )

    def __call__(self, frame: int, picture: Picture) -> Labels:
        near, far = sorted(self._keys, key=lambda key: abs(key.frame - frame))
        if self._is_frozen:
            return near.labels
        greys = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (picture, near.picture))
        flow = self._flow.calc(*greys, None)  # type: ignore[call-overload]
        flags = cv2.INTER_NEAREST | cv2.WARP_RELATIVE_MAP
        carried = np.asarray(
            cv2.remap(near.labels, flow, None, flags, borderMode=cv2.BORDER_REPLICATE), np.uint16
        )
        # Flow drags a still object along with what passes it, so only the moving ones are carried.
        labels = np.where(self._moves.take(carried), carried, self._ground)
        # A pixel that looks as it does in a key frame, and only in that one, has its label there.
        smooth = smoothed(picture)
        left, reached = changed(near.smooth, smooth), changed(far.smooth, smooth)
        labels = np.where(left & ~reached, far.labels, np.where(reached & ~left, near.labels, labels))
        return np.asarray(cv2.medianBlur(labels, 3), np.uint16)
