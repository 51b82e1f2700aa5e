"""The tracker's result: label maps of the key frames, from which those of all frames are made."""

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from bench.vision.video.carrying import Carrier, KeyFrame, Labels
from bench.vision.video.change import Picture
from bench.vision.video.steadying import Motions
from bench.vision.video.views import Shape, resized


def packed(labels: Labels) -> bytes:
    return zlib.compress(labels.astype("<u2").tobytes())


def unpacked(data: bytes, shape: Shape) -> Labels:
    return np.frombuffer(zlib.decompress(data), "<u2").reshape(shape)


@dataclass(frozen=True, eq=False)
class KeyMasks:
    """Objects in the view of a video's first frame.

    shape    of the label maps, which are smaller than the video
    frames   the key frames, among them the first frame and the last
    maps     their label maps, `packed`
    hands    the ids that are hands
    names    of the hands and objects that prompts name
    motions  of the camera
    """

    shape: Shape
    frames: Sequence[int]
    maps: Sequence[bytes]
    hands: tuple[int, ...]
    names: Mapping[int, str]
    motions: Motions

    def labels(self) -> Iterator[Labels]:
        """The label map of each key frame."""
        return (unpacked(data, self.shape) for data in self.maps)

    def every_frame(self, colour: Iterable[Picture]) -> Iterator[NDArray[np.int32]]:
        """A label map at the video's size for each of its frames, as `motions` steadies them."""
        keys, waiting = zip(self.frames, self.labels(), strict=True), list[Picture]()
        before, (coming, labels) = None, next(keys)
        for frame, full in enumerate(self.motions.steadied(colour)):
            picture = resized(full, self.shape)
            if frame < coming:
                waiting.append(picture)
                continue
            after = KeyFrame(frame, picture, labels)
            between = map(Carrier(before, after), range(before.frame + 1, frame), waiting) if before else ()
            for small in (*between, labels):
                large = cv2.resize(small, full.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)
                yield large.astype(np.int32)
            before, waiting, (coming, labels) = after, [], next(keys, (coming, labels))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {
            "video.shape": np.array(self.shape),
            "video.frames": np.array(self.frames),
            "video.maps": np.frombuffer(b"".join(self.maps), np.uint8),
            "video.ends": np.cumsum([len(data) for data in self.maps]),
            "video.hands": np.array(self.hands, np.int64),
            "video.named": np.array(list(self.names), np.int64),
            "video.names": np.array(list(self.names.values()), str),
            "video.motions": self.motions.matrices,
        }

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]]) -> "KeyMasks":
        """The masks that gave these `arrays`."""
        height, width = arrays["video.shape"].tolist()
        return cls(
            (height, width),
            arrays["video.frames"].tolist(),
            [part.tobytes() for part in np.split(arrays["video.maps"], arrays["video.ends"][:-1])],
            tuple(arrays["video.hands"].tolist()),
            dict(zip(arrays["video.named"].tolist(), arrays["video.names"].tolist(), strict=True)),
            Motions(np.asarray(arrays["video.motions"])),
        )
