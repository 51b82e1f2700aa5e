"""What may be set about tracking in colour video."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from bench.core.learned import Device
from bench.core.settings import Checked


@dataclass(frozen=True)
class VideoTracking(Checked):
    """The networks, and how closely they look.

    model       a SAM 2 model: its name on the Hugging Face hub, or a folder
    hand_model  DINOv2 small, which recognises hands: its name, or a folder with a copy
    device      where the networks run
    pixels      the area to which the pictures are resized: 384 x 288
    key_rate    the least key frames a second. The networks see only these, and optical flow fills in the rest
    discover    whether objects are looked for. Without it, only those of prompts.csv are tracked
    """

    model: str = "facebook/sam2.1-hiera-tiny"
    hand_model: str = "facebook/dinov2-small"
    device: Device = "auto"
    pixels: Annotated[int, Field(ge=128 * 128, le=1024 * 1024)] = 384 * 288
    key_rate: Annotated[float, Field(ge=1, le=120)] = 4.0
    discover: bool = True
