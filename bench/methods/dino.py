"""A frozen, pretrained image encoder as a per-frame extractor."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from bench.core import learned
from bench.core.errors import BenchError
from bench.core.recording import Recording, StreamName
from bench.core.settings import check_limits
from bench.io.pretrained import weights_digest
from bench.methods.method import Arrays, Training
from bench.methods.windows.composed import FrameMethod
from bench.vision.embedding.files import encoder_files
from bench.vision.embedding.network import patch_encoder
from bench.vision.embedding.pooling import frame_embeddings


@dataclass(kw_only=True)
class Dino(FrameMethod):
    """Describes a frame by a vision transformer's patch tokens, weighted by where the picture changes.

    Parameters
    ----------
    model : str
        The encoder's name on the Hugging Face hub, or its folder.
    patches : int
        Pictures are resized to about this many patches.
    step_s : float
        The seconds between the frames that are encoded. 0 encodes every frame.
    device : {"auto", "cpu", "cuda", "mps"}
        Where the encoder runs.
    """

    needs: ClassVar[tuple[tuple[StreamName, ...], ...]] = (("colour",),)

    model: str = "facebook/dinov2-small"
    patches: Annotated[int, Field(ge=4, le=4096)] = 192
    step_s: Annotated[float, Field(ge=0, le=60)] = 0.2
    device: learned.Device = "auto"

    def __post_init__(self) -> None:
        super().__post_init__()
        check_limits(self, Dino)

    def prepare(self, streams: Collection[StreamName]) -> None:
        learned.require("The method dino")
        super().prepare(streams)
        learned.device_of(self.device)
        encoder_files(self.model)

    def pretrained(self, streams: Collection[StreamName]) -> tuple[str, ...]:
        return (self.model,)

    def extraction_key(self) -> Mapping[str, Any]:
        """The device is left out, so that features from a GPU serve runs on any machine."""
        return {"extractor": "dino", "patches": self.patches, "step_s": self.step_s}

    def extract(self, recording: Recording) -> Iterator[Arrays]:
        assert recording.colour is not None
        encoder = patch_encoder(self.model, self.device)
        step_frames = max(round(self.step_s * recording.fps), 1)
        yield {"values": np.empty((0, encoder.width), np.float32)}  # For a recording without frames.
        for values in frame_embeddings(recording.colour(), encoder, self.patches, step_frames):
            yield {"values": values}

    def fit_encoder(self, training: Training) -> None:
        super().fit_encoder(training)
        self._trained_with = weights_digest(self.model)

    def encoder_state(self) -> Arrays:
        return {**super().encoder_state(), "model_digest": np.array(self._trained_with)}

    def restore_encoder(self, state: Arrays) -> None:
        super().restore_encoder(state)
        self._trained_with = str(state["model_digest"])
        if weights_digest(self.model) != self._trained_with:
            raise BenchError(
                f"it was trained on features from other weights or settings than {self.model} has now. "
                "Give the encoder that it was trained with, as in --set model=FOLDER, or train it again."
            )
