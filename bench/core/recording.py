"""A recording and its lazy streams."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray

from bench.core.scene import BoxTracks, Intrinsics, LabelledCloud, Prompt, SceneGraph

_Content = TypeVar("_Content", covariant=True)

StreamName = Literal["colour", "depth", "masks", "clouds", "boxes", "graphs", "features"]
STREAM_NAMES: tuple[StreamName, ...] = get_args(StreamName)
PER_FRAME_STREAMS: tuple[StreamName, ...] = ("colour", "depth", "masks", "clouds")


class AssumedRate(float):
    """A frame rate that nothing in the data states. No recording is resampled on the strength of it."""


ASSUMED_FPS = AssumedRate(30)


@dataclass(frozen=True)
class Stream(Generic[_Content]):
    """Something that is read only when called, from the start each time.

    Parameters
    ----------
    read : A function without arguments that gives the content.
    sources : The files and folders that it reads. Their bytes and `recipe` are the key in the feature cache.
    recipe : Whatever else shapes the content, such as a depth unit or a simulator's seed. It holds no path.
    """

    read: Callable[[], _Content]
    sources: tuple[Path, ...] = ()
    recipe: str = ""

    def __call__(self) -> _Content:
        return self.read()


@dataclass(frozen=True)
class Recording:
    """One take, without its labels. Image streams and clouds yield exactly `n_frames` items.

    Parameters
    ----------
    subject : Who performs. Folds never split a subject.
    colour : RGB images of shape (height, width, 3).
    depth : Images of shape (height, width) in metres, 0 where missing, registered to the colour image.
    masks : Object ids of shape (height, width), 0 for the background and the table.
    clouds, boxes, graphs : A tracker's output, in frame order.
    features : One array of shape (n_frames, dimensions).
    hands : The ids of the tracks that are hands, if the data says so.
    hand_names : What the truth calls each of `hands`; by default its id.
    frame_times_s : When each frame begins, in seconds from the first. None at a constant rate.
    prompts : Where the user says that objects are in the colour pictures, in frame order.
    still_camera : Whether the masks are from a camera that does not move, so that motion can tell contacts.
    mask_names : What ids of the masks are called, in previews and in the roles of predictions.

    Examples
    --------
    >>> Recording("take", 50, fps=25, features=Stream(lambda: np.zeros((50, 8)))).features().shape
    (50, 8)
    """

    id: str
    n_frames: int
    fps: float = ASSUMED_FPS
    subject: str | None = None
    colour: Stream[Iterator[NDArray[np.uint8]]] | None = None
    depth: Stream[Iterator[NDArray[np.float32]]] | None = None
    intrinsics: Intrinsics | None = None
    masks: Stream[Iterator[NDArray[np.int32]]] | None = None
    clouds: Stream[Iterator[LabelledCloud]] | None = None
    boxes: Stream[BoxTracks] | None = None
    graphs: Stream[Iterator[SceneGraph]] | None = None
    features: Stream[NDArray[np.float32]] | None = None
    hands: tuple[int, ...] = ()
    hand_names: tuple[str, ...] = ()
    frame_times_s: NDArray[np.float64] | None = field(default=None, compare=False, repr=False)
    prompts: tuple[Prompt, ...] = ()
    still_camera: bool = False
    mask_names: Mapping[int, str] = field(default_factory=dict, hash=False)

    @property
    def streams(self) -> dict[StreamName, Stream[Any]]:
        """The streams that this recording has."""
        return {name: stream for name in STREAM_NAMES if (stream := getattr(self, name)) is not None}
