"""What may be set about contacts between labelled points or pixels."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from bench.core.settings import Checked

_Gap = Annotated[float, Field(gt=0, le=1)]


@dataclass(frozen=True)
class Contact(Checked):
    """Objects touch once their visible surfaces are within a gap, and until they are `release` gaps apart.

    gap         with depth: across the line of sight, as a share of the distance, so in any unit
    gap_behind  and along it, where the nearer object's own far side is hidden
    gap_m       for point clouds, which have no camera
    gap_2d      for label maps without depth, as a share of the diagonal: 4 pixels at 640 x 480
    """

    gap: _Gap = 0.015
    gap_behind: _Gap = 0.03
    gap_m: _Gap = 0.015
    gap_2d: _Gap = 0.005
    release: Annotated[float, Field(ge=1, le=10)] = 1.5
