"""What may be set about tracking."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from bench.core.settings import Checked, Share


@dataclass(frozen=True)
class Tracking(Checked):
    """Lengths are shares of the distance from the camera, so that the depth's unit is of no account.

    max_pixels    larger frames are reduced to this size first
    clearance     how far above the table a pixel must be; 0 takes five times the depth's noise
    least_size    the side of a square with the visible area of the smallest object: 2 cm at 1 m
    colour_sigma  how far a surface's colour strays, as an angle between RGB vectors in radians
    register      whether depth that clearly does not fit the colour image is zoomed and shifted onto it
    """

    max_pixels: Annotated[int, Field(ge=64 * 64, le=1920 * 1080)] = 320 * 240
    clearance: Share = 0.0
    least_size: Annotated[float, Field(ge=0.001, le=1)] = 0.02
    colour_sigma: Annotated[float, Field(ge=0.005, le=1)] = 0.05
    register: bool = True
