"""Tiny image encoders with random weights, in folders as Transformers writes them."""

import json

import numpy as np

SIZES = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
SIZES |= {"image_size": 32, "patch_size": 8}


def write_encoder(folder, kind="dinov2", seed=0):
    import torch
    from transformers import AutoConfig, AutoModel

    torch.manual_seed(seed)
    text = {name: SIZES[name] for name in list(SIZES)[:4]}
    sizes = {"vision_config": SIZES, "text_config": text} if kind in ("clip", "siglip") else SIZES
    AutoModel.from_config(AutoConfig.for_model(kind, **sizes)).save_pretrained(folder)
    preprocessing = {"image_mean": [0.5] * 3, "image_std": [0.25] * 3}
    (folder / "preprocessor_config.json").write_text(json.dumps(preprocessing))
    return str(folder)


def blinking(n_frames, colour=(255, 0, 0), row=1, column=4):
    """Grey pictures of 4 x 6 patches, of which one blinks."""
    frames = np.full((n_frames, 32, 48, 3), 100, np.uint8)
    frames[1::2, 8 * row : 8 * row + 8, 8 * column : 8 * column + 8] = colour
    return frames
