"""What a loader returns."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from bench.core.recording import Recording, StreamName
from bench.core.segment import Segment
from bench.protocols.protocol import Protocol


@dataclass(frozen=True)
class Opening:
    """What `open_dataset` was given, with absolute paths. It opens the dataset again from any folder."""

    spec: str
    options: dict[str, str]


@dataclass(frozen=True)
class Dataset:
    """Recordings, their truth and the protocols over them. docs/own-dataset.md shows how to make one.

    Parameters
    ----------
    recordings, truth : Each recording and its true segments, by the recording's id.
    protocols : By name; the first is the default. One that names absent recordings is refused only when used.
    object_names : Each recording's node ids with their names. They are truth for scoring roles, never input.
    options : The loader's settings that differ from its defaults.
    may_repeat : The streams that different takes can have in common. Copies of any other are refused.
    tracks_checked : Whether its depth and tracks are already checked, as `open_dataset` leaves them.
    notes : Remarks for `bench data check`, such as files that were not read.
    opening : How `open_dataset` opened it. A loader leaves this out.
    """

    name: str
    recordings: Mapping[str, Recording]
    truth: Mapping[str, Sequence[Segment]]
    protocols: Mapping[str, Protocol]
    simulated: bool = False
    object_names: Mapping[str, Mapping[int, str]] = field(default_factory=dict)
    options: Mapping[str, str] = field(default_factory=dict)
    may_repeat: Sequence[StreamName] = ()
    tracks_checked: bool = False
    notes: Sequence[str] = ()
    opening: Opening | None = field(default=None, compare=False)


class LazyNames(Mapping[str, Mapping[int, str]]):
    """`Dataset.object_names` that are slow to work out. A recording's are read when first asked for."""

    def __init__(self, readers: Mapping[str, Callable[[], Mapping[int, str]]]) -> None:
        self._readers = readers
        self._read: dict[str, Mapping[int, str]] = {}

    def __getitem__(self, recording: str) -> Mapping[int, str]:
        if recording not in self._read:
            self._read[recording] = self._readers[recording]()
        return self._read[recording]

    def __iter__(self) -> Iterator[str]:
        return iter(self._readers)

    def __len__(self) -> int:
        return len(self._readers)
