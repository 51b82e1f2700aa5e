import json
from operator import length_hint
from pathlib import Path

import numpy as np
import pytest

from bench import BenchError
from bench.vision.embedding.files import ENCODER_CLASSES, encoder_files
from bench.vision.embedding.network import patch_encoder
from bench.vision.embedding.pooling import frame_embeddings, patch_grid, patch_weights, steps_of
from tests.io.samples import put
from tests.vision.embedding.encoders import blinking, write_encoder


@pytest.mark.parametrize(
    ("shape", "grid"), [((480, 640), (12, 16)), ((1920, 1080), (18, 11)), ((2, 9000), (1, 192))]
)
def test_the_grid_keeps_the_pictures_shape(shape, grid):
    assert patch_grid(*shape, 192) == grid


def test_the_patch_that_changes_gets_the_weight_and_noise_gets_none():
    frames = blinking(7)
    frames[::2] += 3
    steps = list(steps_of(frames, 24, 8, 3))
    assert [step.n_frames for step in steps] == [3, 3, 1]
    assert all(np.array_equal(step.picture, frames[i]) for step, i in zip(steps, [1, 4, 6], strict=True))
    assert all(patch_weights(step.change)[1 * 6 + 4] > 0.99 for step in steps)


def test_a_still_picture_gives_the_plain_mean():
    (step,) = steps_of(blinking(1), 24, 8, 3)
    assert np.allclose(patch_weights(step.change), 1 / 24)
    assert not list(steps_of([], 24, 8, 3))


@pytest.mark.parametrize(
    ("config", "preprocessing", "message"),
    [
        ('{"model_type": "vit_mae"}', "{}", "type 'vit_mae', .* one of these types: dinov2"),
        ('{"model_type": "vit"}', None, "no preprocessor_config.json"),
        ('{"model_type": "vit"}', "{}", r"preprocessor_config.json cannot be used \(image_mean"),
        ("{", "{}", "config.json cannot be used"),
    ],
)
def test_a_model_that_cannot_be_pooled_is_refused(tmp_path, config, preprocessing, message):
    put(tmp_path / "config.json", config)
    put(tmp_path / "model.safetensors", "")
    if preprocessing:
        put(tmp_path / "preprocessor_config.json", preprocessing)
    with pytest.raises(BenchError, match=message):
        encoder_files(str(tmp_path))


@pytest.mark.learned
@pytest.mark.parametrize("kind", ENCODER_CLASSES)
def test_each_type_of_encoder_gives_its_patches_row_by_row(tmp_path, kind):
    encoder = patch_encoder(write_encoder(tmp_path, kind), "cpu")
    still, changed = encoder.tokens(blinking(2))
    assert still.shape == (24, 16)
    assert np.abs(changed - still).sum(axis=1).argmax() == 1 * 6 + 4


@pytest.mark.learned
def test_every_frame_gets_a_row_and_frames_are_read_only_as_needed(tmp_path):
    encoder, frames = patch_encoder(write_encoder(tmp_path), "cpu"), iter(list(blinking(101)))
    chunks = frame_embeddings(frames, encoder, 24, 2)
    first = next(chunks)
    assert length_hint(frames) == 101 - len(first) > 50
    assert sum(map(len, [first, *chunks])) == 101


@pytest.mark.learned
def test_missing_or_damaged_weights_are_refused(tmp_path):
    config = Path(write_encoder(tmp_path)) / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"num_hidden_layers": 2}))
    with pytest.raises(BenchError, match="They would be random"):
        patch_encoder(str(tmp_path), "cpu")
    (tmp_path / "model.safetensors").write_bytes(b"cut off")
    with pytest.raises(BenchError, match="cannot be loaded"):
        patch_encoder(str(tmp_path), "cpu")
