"""The parameters of STIP, with the defaults of the original program."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from bench.core.settings import Checked, PositiveInt

# Smaller scales would alias on the half-resolution grid that the tensor is kept on.
_SpatialVariance = Annotated[float, Field(ge=4, le=64)]
_TemporalVariance = Annotated[float, Field(ge=0.5, le=64)]


@dataclass(frozen=True)
class StipSettings(Checked):
    """Harris3D at every pair of variances on every level of a pyramid that halves the image.

    spatial_variances, temporal_variances   sigma squared in pixels of the level, tau squared in frames
    k, threshold    a point is a local maximum of det - k trace^3 above the threshold
    border          pixels of each level's edge without points
    patch_sigmas, patch_taus   the size of the described patch
    still_flow      pixels a frame below which flow counts as no motion
    """

    levels: Annotated[int, Field(ge=1, le=8)] = 3
    first_level: Annotated[int, Field(ge=0, le=8)] = 0
    spatial_variances: Annotated[tuple[_SpatialVariance, ...], Field(min_length=1)] = (4.0, 8.0)
    temporal_variances: Annotated[tuple[_TemporalVariance, ...], Field(min_length=1)] = (2.0, 4.0)
    k: Annotated[float, Field(ge=0, le=1 / 27)] = 0.0005
    threshold: Annotated[float, Field(ge=0)] = 1e-9
    border: PositiveInt = 5
    patch_sigmas: Annotated[float, Field(ge=3, le=64)] = 18.0
    patch_taus: Annotated[float, Field(ge=2, le=32)] = 8.0
    still_flow: Annotated[float, Field(ge=0)] = 0.5
