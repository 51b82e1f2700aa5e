"""The parameters of STIP, with the defaults of the original program."""

import math
from dataclasses import dataclass

from bench.core.errors import BenchError

_LEAST_SPATIAL_VARIANCE = 4.0


@dataclass(frozen=True)
class StipSettings:
    """Harris3D at every pair of variances on every level of a pyramid that halves the image.

    spatial_variances, temporal_variances   sigma squared in pixels of the level, tau squared in frames
    k, threshold    a point is a local maximum of det - k trace^3 above the threshold
    border          pixels of each level's edge without points
    patch_sigmas, patch_taus   the size of the described patch
    still_flow      pixels a frame below which flow counts as no motion
    """

    levels: int = 3
    first_level: int = 0
    spatial_variances: tuple[float, ...] = (4.0, 8.0)
    temporal_variances: tuple[float, ...] = (2.0, 4.0)
    k: float = 0.0005
    threshold: float = 1e-9
    border: int = 5
    patch_sigmas: float = 18.0
    patch_taus: float = 8.0
    still_flow: float = 0.5

    def __post_init__(self) -> None:
        limits = {
            "levels": (1, 8),
            "first_level": (0, 8),
            # Smaller scales would alias on the half-resolution grid that the tensor is kept on.
            "spatial_variances": (_LEAST_SPATIAL_VARIANCE, 64),
            "temporal_variances": (0.5, 64),
            "k": (0, 1 / 27),
            "threshold": (0, math.inf),
            "border": (1, math.inf),
            "patch_sigmas": (3, 64),
            "patch_taus": (2, 32),
            "still_flow": (0, math.inf),
        }
        for name, (least, most) in limits.items():
            value = getattr(self, name)
            values = value if isinstance(value, tuple | list) else (value,)
            if not values or not all(least <= each <= most for each in values):
                raise BenchError(f"STIP's {name} must lie between {least:g} and {most:g}, not {value}")
