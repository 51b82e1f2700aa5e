"""SAM 2 (Ravi et al., 2024), step by step, and within a window around each object.

Transformers' video session keeps every frame, takes square pictures, and attends to the whole picture for
each object. Here the model's layers are called on a window of its feature maps, which is several times
cheaper, and the caller decides what is remembered.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional
from transformers import Sam2VideoModel

from bench.core.learned import Device
from bench.vision.regions import Box, Mask
from bench.vision.video.networks import as_input, loaded

ABSENT = -20.0
"""The logit of pixels outside the window."""

_ROTARY_BASE = 10_000


@dataclass(frozen=True, eq=False)
class Encoded:
    """A picture's feature maps (1, channels, rows, columns) at 1/4, 1/8 and 1/16 of its size.

    Points, boxes and masks are given in the pixels of a picture of `shape` (height, width).
    """

    maps: tuple[Tensor, ...]
    positions: Tensor
    shape: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Found:
    """One mask as logits (height, width), with the overlap that the model expects it to have with the truth.

    `pointer` is the model's summary of the object.
    """

    logits: NDArray[np.float32]
    quality: float
    pointer: Tensor

    @property
    def mask(self) -> Mask:
        return self.logits > 0

    def within(self, allowed: Mask) -> "Found":
        return replace(self, logits=np.where(allowed, self.logits, np.float32(ABSENT)))


@dataclass(frozen=True, eq=False)
class Memory:
    """How an object looked in one frame. Each row of `features`, `positions` and `cells` is one cell."""

    features: Tensor
    positions: Tensor
    cells: Tensor
    pointer: Tensor


class Sam:
    """The steps of SAM 2 on pictures whose sides are multiples of 32."""

    def __init__(self, folder: Path, device: Device) -> None:
        places = "prompt_encoder", "shared_image_embedding"  # In bfloat16, a place is good to only 2 pixels.
        self._model = loaded(Sam2VideoModel, folder, device, "a SAM 2 video model", exact=places)

    @torch.inference_mode()
    def encode(self, picture: NDArray[np.uint8], shape: tuple[int, int]) -> Encoded:
        """The costly step, which all objects share. `remember` needs `shape` to be the picture's own."""
        model = self._model
        output = model.vision_encoder(as_input(picture, model), return_dict=True)
        fine, middle, coarse = output.fpn_hidden_states
        maps = model.mask_decoder.conv_s0(fine), model.mask_decoder.conv_s1(middle), coarse
        return Encoded(maps, output.fpn_position_encoding[-1], shape)

    @torch.inference_mode()
    def at_points(self, image: Encoded, points: Sequence[tuple[float, float]]) -> list[Found]:
        """Three readings of points (x, y) on one object, from a part of it to what it is a part of."""
        return self._prompted(image, points, [1] * len(points), several=True)

    @torch.inference_mode()
    def in_box(self, image: Encoded, box: Box) -> Found:
        """The object that fills a box."""
        return self._prompted(image, [box[:2], box[2:]], [2, 3], several=False)[0]

    @torch.inference_mode()
    def follow(self, image: Encoded, memories: Sequence[Memory], box: Box) -> Found | None:
        """The remembered object, looked for in a box. None if it is not to be seen there.

        The first of `memories` is the one that defines the object. The others are recent, the latest last.
        """
        window = _Window(box, image)
        conditioned = self._attend(window, memories)
        readings, is_there = self._decode(window, conditioned, self._tokens(window, [(0, 0)], [-1]), True)
        return max(readings, key=lambda found: found.quality) if is_there else None

    @torch.inference_mode()
    def remember(self, image: Encoded, mask: Mask, pointer: Tensor, box: Box) -> Memory:
        """A memory of the mask and of its surroundings in the box."""
        model, window = self._model, _Window(box, image)
        shown = torch.from_numpy(mask[window.pixels])[None, None].to(model.device, model.dtype)
        shown = shown * model.config.sigmoid_scale_for_mem_enc + model.config.sigmoid_bias_for_mem_enc
        features, positions = model.memory_encoder(window.of(image.maps[-1]), shown)
        return Memory(_rows(features), _rows(positions).to(model.dtype), window.cells, pointer)

    def _prompted(
        self, image: Encoded, points: Sequence[Sequence[float]], kinds: list[int], several: bool
    ) -> list[Found]:
        window = _Window((0, 0, *image.shape[::-1]), image)
        features = image.maps[-1] + self._model.no_memory_embedding.view(1, -1, 1, 1)
        return self._decode(window, features, self._tokens(window, points, kinds), several)[0]

    def _tokens(self, window: "_Window", points: Sequence[Sequence[float]], kinds: list[int]) -> Tensor:
        """A prompt's tokens. Kind 1 is a point, 2 and 3 are a box's corners, and -1 is no point."""
        encoder, device = self._model.prompt_encoder, self._model.device
        height, width = window.image.shape
        places = torch.tensor(points, dtype=torch.float32) / torch.tensor([width, height])
        places = places * self._model.config.prompt_encoder_config.image_size
        tokens, _ = encoder(places[None, None].to(device), torch.tensor([[kinds]], device=device), None, None)
        return torch.as_tensor(tokens, dtype=self._model.dtype)

    def _decode(
        self, window: "_Window", features: Tensor, tokens: Tensor, several: bool
    ) -> tuple[list[Found], bool]:
        model, image = self._model, window.image
        rows, columns = image.positions.shape[2:]
        places = (window.cells + 0.5) / torch.tensor([columns, rows], device=model.device)
        positions = model.shared_image_embedding(places).T.reshape(features.shape)
        masks, qualities, summaries, presence = model.mask_decoder(
            image_embeddings=features,
            image_positional_embeddings=positions.to(model.dtype),
            sparse_prompt_embeddings=tokens,
            dense_prompt_embeddings=model.prompt_encoder.no_mask_embed.weight.view(1, -1, 1, 1).to(
                model.dtype
            ),
            multimask_output=several,
            high_resolution_features=[window.of(level) for level in image.maps[:2]],
        )[:4]
        logits = np.full((masks.shape[2], *image.shape), ABSENT, np.float32)
        inside = logits[:, *window.pixels]
        inside[:] = functional.interpolate(masks[0].float(), inside.shape[1:], mode="bilinear")[0].cpu()
        pointers = model.object_pointer_proj(summaries[0, 0])
        return list(map(Found, logits, qualities[0, 0].tolist(), pointers)), bool(presence > 0)

    def _attend(self, window: "_Window", memories: Sequence[Memory]) -> Tensor:
        """The window's features after memory attention."""
        model = self._model
        ages = [0, *range(len(memories) - 1, 0, -1)]  # The model's last slot is for the defining memory.
        slots = model.memory_temporal_positional_encoding[:, 0]
        pointers, pointer_positions = self._pointers(memories)
        values = torch.cat([*(memory.features for memory in memories), pointers])
        positions = [memory.positions + slots[age - 1] for memory, age in zip(memories, ages, strict=True)]
        keys = values + torch.cat([*positions, pointer_positions])

        coarse = window.of(window.image.maps[-1])
        state = _rows(coarse + 0.1 * window.of(window.image.positions).to(model.dtype))
        here = _turns(window.cells, state.shape[1])
        unplaced = torch.zeros((len(pointers), 2), device=model.device)
        there = _turns(torch.cat([*(memory.cells for memory in memories), unplaced]), state.shape[1])
        for layer in model.memory_attention.layers:
            own = layer.layer_norm1(state)
            state = state + _attention(layer.self_attn, own, here, own, here, own)
            asking = layer.layer_norm2(state)
            state = state + _attention(layer.cross_attn_image, asking, here, keys, there, values)
            state = state + layer.linear2(layer.activation(layer.linear1(layer.layer_norm3(state))))
        return torch.as_tensor(model.memory_attention.layer_norm(state).T.reshape(coarse.shape))

    def _pointers(self, memories: Sequence[Memory]) -> tuple[Tensor, Tensor]:
        """The memories' pointers, cut to the width of their features, and the encoding of their ages."""
        model = self._model
        pointers = torch.stack([memory.pointer for memory in memories])
        half, width = pointers.shape[1] // 2, memories[0].features.shape[1]
        ages = torch.arange(len(memories), 0, -1) / (model.config.max_object_pointers_in_encoder - 1)
        angles = ages[:, None] / _ROTARY_BASE ** (torch.arange(half) // 2 * 2 / half)
        waves = torch.cat([angles.sin(), angles.cos()], dim=1).to(model.device, model.dtype)
        positions = model.temporal_positional_encoding_projection_layer(waves)
        return pointers.reshape(-1, width), positions.repeat_interleave(pointers.shape[1] // width, dim=0)


class _Window:
    """The whole cells that cover a box."""

    def __init__(self, box: Box, image: Encoded) -> None:
        (height, width), (rows, columns) = image.shape, image.positions.shape[2:]
        self.image = image
        self._spans = _covering(box[1], box[3], height, rows), _covering(box[0], box[2], width, columns)
        self.pixels = self._slices(image.shape)
        cells = torch.cartesian_prod(*(torch.arange(*span) for span in self._spans))
        self.cells = cells.flip(1).to(image.positions.device, torch.float32)

    def of(self, level: Tensor) -> Tensor:
        return level[:, :, *self._slices(level.shape[2:])]

    def _slices(self, shape: Sequence[int]) -> tuple[slice, ...]:
        """The window in an array that covers the picture."""
        return tuple(
            slice(start * side // cells, stop * side // cells)
            for (start, stop), side, cells in zip(
                self._spans, shape, self.image.positions.shape[2:], strict=True
            )
        )


def _covering(low: float, high: float, pixels: int, cells: int) -> tuple[int, int]:
    return max(math.floor(low * cells / pixels), 0), min(math.ceil(high * cells / pixels), cells)


def _rows(feature_map: Tensor) -> Tensor:
    """(1, channels, rows, columns) as (cells, channels)."""
    return feature_map[0].flatten(1).T.contiguous()


def _turns(cells: Tensor, channels: int) -> Tensor:
    """The rotary encoding of cells (x, y): a unit complex number for each pair of channels."""
    rates = _ROTARY_BASE ** -(torch.arange(0, channels, 4, device=cells.device) / channels)
    angles = (cells[:, :, None] * rates).flatten(1)
    return torch.complex(angles.cos(), angles.sin())


def _attention(
    layer: Any, queries: Tensor, query_turns: Tensor, keys: Tensor, key_turns: Tensor, values: Tensor
) -> Tensor:
    """One head of attention with the layer's weights, as in every SAM 2 model."""

    def turned(rows: Tensor, turns: Tensor) -> Tensor:
        pairs = torch.view_as_complex(rows.float().view(len(rows), -1, 2))
        return torch.view_as_real(pairs * turns).flatten(1).to(rows.dtype)

    queries, keys = turned(layer.q_proj(queries), query_turns), turned(layer.k_proj(keys), key_turns)
    weights = torch.softmax((queries @ keys.T).float() * queries.shape[1] ** -0.5, dim=1).to(values.dtype)
    # The weights sum to 1, so the narrow values may be averaged before they are projected.
    return torch.as_tensor(layer.o_proj(layer.v_proj(weights @ values)))
