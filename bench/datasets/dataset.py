"""What a loader returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from bench.core.recording import Recording
from bench.core.segment import Segment
from bench.protocols.protocol import Protocol


@dataclass(frozen=True)
class Dataset:
    """Recordings, their truth and the protocols over them. The first protocol is the default.

    A protocol may name recordings that are not present; it is refused only when it is asked for.
    `object_names` maps a recording's node ids to names. They are truth for scoring roles, never input.
    `options` are the loader's settings that differ from its defaults.
    """

    name: str
    recordings: Mapping[str, Recording]
    truth: Mapping[str, tuple[Segment, ...]]
    protocols: Mapping[str, Protocol]
    simulated: bool = False
    object_names: Mapping[str, Mapping[int, str]] = field(default_factory=dict)
    options: Mapping[str, str] = field(default_factory=dict)
