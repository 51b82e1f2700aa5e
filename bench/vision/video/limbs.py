"""How much each pixel looks like an arm, a hand or an object."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from bench.vision.regions import Mask, opened

ARM, HAND = 0.65, 0.6
"""The scores that the pixels of an arm and of a hand reach."""


@dataclass(frozen=True, eq=False)
class Limbs:
    """Scores (height, width) of about 1 for what they name, and about 0 for the opposite.

    arm    an arm with its hand, against all else. Clothes and bodies score about a half
    hand   a hand, against the rest of its arm
    thing  an object, against all else
    """

    arm: NDArray[np.float32]
    hand: NDArray[np.float32]
    thing: NDArray[np.float32]

    @cached_property
    def hands(self) -> Mask:
        return np.asarray((self.arm > ARM) & (self.hand > HAND) & (self.arm > self.thing))

    @cached_property
    def forearms(self) -> Mask:
        return opened((self.arm > ARM) & (self.thing < self.arm / 3) & ~self.hands, 2)

    def shows_limb(self, mask: Mask) -> bool:
        """Whether a mask that should be a hand's shows an arm or a hand."""
        return bool(self.arm[mask].mean() > 0.4)

    def shows_sleeve(self, mask: Mask) -> bool:
        """Whether a mask that should be an object's shows an arm."""
        return bool((self.arm[mask] - self.thing[mask]).mean() > 0.45)
