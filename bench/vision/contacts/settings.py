"""What may be set about contacts between labelled points or pixels."""

from dataclasses import dataclass

from bench.core.errors import BenchError


@dataclass(frozen=True)
class Contact:
    """Objects touch once their visible surfaces are within a gap, and until they are `release` gaps apart.

    gap         with depth: across the line of sight, as a share of the distance, so in any unit
    gap_behind  and along it, where the nearer object's own far side is hidden
    gap_m       for point clouds, which have no camera
    gap_2d      for label maps without depth, as a share of the diagonal: 4 pixels at 640 x 480
    """

    gap: float = 0.015
    gap_behind: float = 0.03
    gap_m: float = 0.015
    gap_2d: float = 0.005
    release: float = 1.5

    def __post_init__(self) -> None:
        for name in ("gap", "gap_behind", "gap_m", "gap_2d"):
            if not 0 < getattr(self, name) <= 1:
                raise BenchError(f"contact.{name} must be above 0 and at most 1, not {getattr(self, name)}")
        if not 1 <= self.release <= 10:
            raise BenchError(f"contact.release must be from 1 to 10, not {self.release}")
