"""What the loaders of other people's layouts share: finding files, headerless rows and cut streams."""

import filecmp
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.recording import Recording, Stream
from bench.core.segment import Segment
from bench.datasets.card import Card
from bench.datasets.dataset import Dataset
from bench.datasets.problems import Problems
from bench.datasets.settings import changes
from bench.io.annotations.timing import few_frames
from bench.io.files import read_text
from bench.io.media import read_frames
from bench.io.media.video import FrameNumbers, MediaInfo
from bench.io.tables import Row
from bench.protocols.folds import restricted
from bench.protocols.protocol import Protocol

Depths = Iterator[NDArray[np.float32]]


@dataclass(frozen=True)
class DownloadSettings:
    """With `partial`, the folds keep only the recordings that are there. docs/datasets explains the rest."""

    partial: bool = False


def find_files(paths: Iterable[Path], pattern: str, problems: Problems) -> dict[str, Path]:
    """The paths whose names match `pattern`, by its first group."""
    matches = re.compile(pattern, re.IGNORECASE).fullmatch
    return one_path_each(((match[1], path) for path in paths if (match := matches(path.name))), problems)


def one_path_each(named: Iterable[tuple[str, Path]], problems: Problems) -> dict[str, Path]:
    """The path for each name. An identical copy of a file is passed over, and any other is a problem."""
    found: dict[str, Path] = {}
    for name, path in named:
        first = found.setdefault(name, path)
        if first in path.parents:  # An archive unpacked into a folder of its own name.
            found[name] = path
        elif first != path and not (first.is_file() and path.is_file() and filecmp.cmp(first, path, False)):
            problems.add(
                f"{first} and {path} are both for {name}. Remove one, or name a folder that holds one."
            )
    return found


def spaced_rows(path: Path, columns: Sequence[str]) -> Iterator[Row]:
    """The rows of a file without a header, split at white space. The last column takes the rest."""
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if cells := line.strip().split(maxsplit=len(columns) - 1):
            yield Row(path, number, dict(zip(columns, cells, strict=False)))


def colour_stream(
    source: Path, start: int, stop: int, frame_numbers: FrameNumbers | None = None
) -> Stream[Iterator[NDArray[np.uint8]]]:
    """Frames `start` to `stop - 1` of a video or an image folder."""
    recipe = f"frames {start}:{stop}" + (f" {frame_numbers}" if frame_numbers else "")
    return Stream(partial(_read_colour, source, start, stop, frame_numbers), (source,), recipe)


def _read_colour(
    source: Path, start: int, stop: int, frame_numbers: FrameNumbers | None
) -> Iterator[NDArray[np.uint8]]:
    return islice(read_frames(source, frame_numbers), start, stop)


def cutting_remedy(key: str, surplus: int, n_frames: int) -> str:
    """What to do about streams of unequal length. Cutting is advised only for a few frames."""
    if surplus > few_frames(n_frames):
        return "Both must be whole and at the original frame rate."
    return f"If both are whole and begin together, --set data.{key}={surplus} cuts the rest."


def depth_stream(
    read: Callable[[], Depths],
    sources: tuple[Path, ...],
    frames: str,
    unit_m: float,
    colour: MediaInfo | None,
) -> Stream[Depths]:
    """The depth that `read` gives from the first of `sources`. `frames` and `unit_m` make its recipe."""
    size = (colour.width, colour.height) if colour else None
    if colour:
        read = partial(_at_colour_size, read, colour, sources[0])
    return Stream(read, sources, f"frames {frames}, unit {unit_m} m, size {size}")


def _at_colour_size(read: Callable[[], Depths], colour: MediaInfo, source: Path) -> Depths:
    """Registered depth on the colour image's pixels, by the nearest sample so that holes stay holes."""
    rows, columns = np.arange(colour.height), np.arange(colour.width)
    for frame, depth in enumerate(read()):
        height, width = depth.shape
        if height * colour.width != width * colour.height:
            raise BenchError(
                f"Frame {frame} of {source} is {width} x {height} and the colour {colour.width} x "
                f"{colour.height}, so they cannot be registered. "
                "Use --set data.depth_registered=false to work without depth."
            )
        nearest = np.ix_(rows * height // colour.height, columns * width // colour.width)
        yield depth if height == colour.height else depth[nearest]


def assembled(
    card: Card,
    settings: DownloadSettings,
    takes: Sequence[tuple[Recording, Sequence[Segment]]],
    protocols: Iterable[Protocol],
) -> Dataset:
    """The dataset of these takes. With the setting `partial`, folds keep only the recordings among them."""
    recordings = {recording.id: recording for recording, _ in takes}
    if settings.partial:
        protocols = (
            replace(protocol, folds=restricted(protocol.folds, recordings)) for protocol in protocols
        )
    return Dataset(
        card.name,
        recordings,
        {recording.id: tuple(segments) for recording, segments in takes},
        {protocol.name: protocol for protocol in protocols},
        options=changes(settings),
    )
