"""A frozen vision transformer, which gives a token for each patch of a picture."""

from functools import lru_cache
from inspect import signature
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError, described
from bench.core.learned import Device, device_of, inference_dtype
from bench.io.pretrained import quiet_loading, weights_digest
from bench.vision.embedding.files import EncoderFiles, encoder_files

_UNUSED_WEIGHTS = ("pooler.", "embeddings.mask_token")


class PatchEncoder:
    """A loaded encoder. A patch has a side of `patch_pixels`, and its token has `width` values."""

    def __init__(self, files: EncoderFiles, device: Device) -> None:
        self._files, self._device = files, device_of(device)
        self._model = _loaded(files).to(self._device, inference_dtype(self._device)).eval()
        self.patch_pixels: int = self._model.config.patch_size
        self.width: int = self._model.config.hidden_size
        # The DINO models adapt their position embeddings to any size unasked. The others must be told to.
        option = "interpolate_pos_encoding"
        self._options = {option: True} if option in signature(self._model.forward).parameters else {}

    def tokens(self, pictures: NDArray[np.uint8]) -> NDArray[np.float32]:
        """(n, patches, width), row by row, from (n, height, width, 3) RGB pictures of whole patches."""
        import torch

        n_patches = pictures.shape[1] * pictures.shape[2] // self.patch_pixels**2
        normalised = (pictures / 255 - self._files.mean) / self._files.deviation
        pixels = torch.from_numpy(normalised).permute(0, 3, 1, 2).to(self._model.dtype).to(self._device)
        with torch.inference_mode():
            tokens = self._model(pixel_values=pixels, **self._options).last_hidden_state
            return np.asarray(tokens[:, -n_patches:].float().cpu())


def patch_encoder(name_or_folder: str, device: Device) -> PatchEncoder:
    """The encoder of this name. It stays loaded for the next recording, unless its files change."""
    return _kept(encoder_files(name_or_folder), weights_digest(name_or_folder), device)


@lru_cache(maxsize=1)
def _kept(files: EncoderFiles, _digest: str, device: Device) -> PatchEncoder:
    return PatchEncoder(files, device)


def _loaded(files: EncoderFiles) -> Any:
    import transformers

    with quiet_loading():
        try:
            model, report = getattr(transformers, files.class_name).from_pretrained(
                files.folder, use_safetensors=True, output_loading_info=True
            )
        except Exception as error:  # Transformers and safetensors raise errors of many classes.
            raise BenchError(
                f"The model in {files.folder} cannot be loaded: {described(error)}. Get its files again."
            ) from error
    if missing := sorted(name for name in report["missing_keys"] if not name.startswith(_UNUSED_WEIGHTS)):
        raise BenchError(
            f"The model in {files.folder} lacks {len(missing)} weights that its config.json calls for, "
            f"such as {missing[0]}. They would be random. Get its files again."
        )
    return model
