"""What a bag of words and a Fisher vector have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bench.methods.encoders.encoder import Floats

BATCH_ROWS = 512
"""Descriptors scored at once, so that their scores stay in the processor's cache."""


@dataclass(frozen=True, eq=False)
class Vocabulary(ABC):
    """Turns a set of descriptors into a vector, through sums that add up over any split of the set."""

    @property
    @abstractmethod
    def size(self) -> int:
        """The length of the sums and of the vector."""

    @abstractmethod
    def add(self, descriptors: Floats, sums: Floats) -> None:
        """Add (n, d) descriptors to `sums`."""

    @abstractmethod
    def normalise(self, sums: NDArray[np.float64], out: Floats) -> None:
        """Write the vector for `sums`, which is zero for an empty set."""
