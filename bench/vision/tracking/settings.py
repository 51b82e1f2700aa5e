"""What may be set about tracking."""

from dataclasses import dataclass

from bench.core.errors import BenchError


@dataclass(frozen=True)
class Tracking:
    """Lengths are shares of the distance from the camera, so that the depth's unit is of no account.

    max_pixels    larger frames are reduced to this size first
    clearance     how far above the table a pixel must be; 0 takes five times the depth's noise
    least_size    the side of a square with the visible area of the smallest object: 2 cm at 1 m
    colour_sigma  how far a surface's colour strays, as an angle between RGB vectors in radians
    register      whether depth that clearly does not fit the colour image is zoomed and shifted onto it
    """

    max_pixels: int = 320 * 240
    clearance: float = 0.0
    least_size: float = 0.02
    colour_sigma: float = 0.05
    register: bool = True

    def __post_init__(self) -> None:
        limits = {
            "max_pixels": (64 * 64, 1920 * 1080),
            "clearance": (0, 1),
            "least_size": (0.001, 1),
            "colour_sigma": (0.005, 1),
        }
        for name, (least, most) in limits.items():
            if not least <= getattr(self, name) <= most:
                raise BenchError(f"tracking.{name} must be from {least} to {most}, not {getattr(self, name)}")
