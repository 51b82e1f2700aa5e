"""What is to be run, and how. A transfer is an experiment whose folds train on another dataset."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from pathlib import Path

from bench.core.errors import BenchError
from bench.core.recording import Recording
from bench.core.segment import UNKNOWN, Segment
from bench.datasets.dataset import Dataset
from bench.evaluation.candidates import Candidates
from bench.evaluation.resampling import Resampled
from bench.evaluation.selection import recordings_in
from bench.features.keys import data_hash
from bench.features.workers import Workers
from bench.protocols.protocol import Protocol, protocol_hash, relabelled
from bench.records.run import TransferRecord


@dataclass(frozen=True)
class Subset:
    """Some recordings of a dataset, with their truth at a protocol's label level."""

    dataset: Dataset
    protocol: Protocol
    names: tuple[str, ...]
    resampled: Mapping[str, Resampled] = field(default_factory=dict)

    @property
    def recordings(self) -> list[Recording]:
        return [self.dataset.recordings[name] for name in self.names]

    def seen(self, name: str) -> Resampled:
        """The recording as the method is given it."""
        return self.resampled.get(name) or Resampled(self.dataset.recordings[name])

    def truth(self, name: str) -> tuple[Segment, ...]:
        return relabelled(self.protocol, self.dataset.truth[name])

    @property
    def classes(self) -> set[str]:
        """The labels that can be learned from these recordings."""
        return {segment.label for name in self.names for segment in self.truth(name)} - {UNKNOWN}

    @property
    def answers(self) -> set[str]:
        """The labels that a method may give after it has learned from these recordings."""
        return {*self.classes, UNKNOWN, self.protocol.background_label}

    @cached_property
    def hashes(self) -> tuple[str, str]:
        """The digests of the data and of the protocol."""
        return data_hash(self.dataset, self.names), protocol_hash(self.protocol)


@dataclass(frozen=True)
class Target:
    """A dataset under a protocol. Its folds train on their own training side, or else on `source`."""

    dataset: Dataset
    protocol: Protocol
    source: Subset | None = None
    transfer: TransferRecord | None = None

    @cached_property
    def own(self) -> Subset:
        """The recordings on any side of any fold."""
        return Subset(self.dataset, self.protocol, tuple(recordings_in(self.protocol)))

    @property
    def sides(self) -> list[Subset]:
        """All the data that the target needs. The first item is what is trained on."""
        return [self.source, self.own] if self.source else [self.own]


@dataclass(frozen=True)
class Experiment:
    """A method and a seed, which give a run for each target. Several targets share a source, and one fit."""

    candidates: Candidates
    targets: tuple[Target, ...]
    seed: int = 0

    def __post_init__(self) -> None:
        object.__setattr__(self, "seed", check_seed(self.seed))

    @property
    def title(self) -> str:
        first, data = self.targets[0], ", ".join(target.dataset.name for target in self.targets)
        data = f"{first.source.dataset.name} to {data}" if first.source else data
        protocol = "transfer" if first.source else first.protocol.name
        seed = f", seed {self.seed}" if self.seed else ""
        return f"{self.candidates.title} on {data} ({protocol}{seed})"


@dataclass(frozen=True)
class Execution:
    """How experiments are carried out. None of it changes a prediction."""

    workers: Workers
    results: Path
    figures: bool = True


def check_seed(seed: int) -> int:
    """The seed as Python's own int, since `random.seed` refuses NumPy's."""
    if not isinstance(seed, Integral) or not 0 <= int(seed) < 2**32:
        raise BenchError(f"A seed is a whole number from 0 to {2**32 - 1}, not {seed!r}.")
    return int(seed)
