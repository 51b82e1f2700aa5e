"""A recording and its lazy streams."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from bench.core.scene import BoxTracks, Intrinsics, LabelledCloud, SceneGraph

_Content = TypeVar("_Content", covariant=True)

StreamName = Literal["colour", "depth", "masks", "clouds", "boxes", "graphs", "features"]
STREAM_NAMES: tuple[StreamName, ...] = get_args(StreamName)


@dataclass(frozen=True)
class Stream(Generic[_Content]):
    """Something that is read only when called, from the start each time.

    The bytes of `sources` (files, or folders of files) and `recipe` together determine the content:
    they are its key in the feature cache. `recipe` therefore holds whatever else shapes the content,
    such as a depth unit or a simulator's seed, and no path.
    """

    read: Callable[[], _Content]
    sources: tuple[Path, ...] = ()
    recipe: str = ""

    def __call__(self) -> _Content:
        return self.read()


@dataclass(frozen=True)
class Recording:
    """One take, without its labels. Image streams and clouds yield exactly `n_frames` items.

    colour    (height, width, 3) RGB
    depth     (height, width) metres, 0 where missing, registered to the colour image
    masks     (height, width) object ids, 0 for the background and the table
    graphs    in frame order
    features  (n_frames, dimensions)
    """

    id: str
    n_frames: int
    fps: float = 30.0
    subject: str | None = None
    colour: Stream[Iterator[NDArray[np.uint8]]] | None = None
    depth: Stream[Iterator[NDArray[np.float32]]] | None = None
    intrinsics: Intrinsics | None = None
    masks: Stream[Iterator[NDArray[np.int32]]] | None = None
    clouds: Stream[Iterator[LabelledCloud]] | None = None
    boxes: Stream[BoxTracks] | None = None
    graphs: Stream[Iterator[SceneGraph]] | None = None
    features: Stream[NDArray[np.float32]] | None = None

    @property
    def streams(self) -> dict[StreamName, Stream[Any]]:
        """The streams that this recording has."""
        return {name: stream for name in STREAM_NAMES if (stream := getattr(self, name)) is not None}
