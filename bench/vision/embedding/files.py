"""What the files of a pretrained image encoder say about it. Reading them needs no PyTorch."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bench.core.errors import BenchError
from bench.io.files import reading
from bench.io.pretrained import model_folder

ENCODER_CLASSES = {
    "dinov2": "Dinov2Model",
    "dinov2_with_registers": "Dinov2WithRegistersModel",
    "dinov3_vit": "DINOv3ViTModel",
    "vit": "ViTModel",
    "deit": "DeiTModel",
    "ijepa": "IJepaModel",
    "clip": "CLIPVisionModel",
    "clip_vision_model": "CLIPVisionModel",
    "siglip": "SiglipVisionModel",
    "siglip_vision_model": "SiglipVisionModel",
}
"""Transformers' class for each `model_type` whose output ends with one token a patch, row by row.

Others shuffle, merge or append tokens, which would be pooled by the wrong weights without any error.
"""


class _Config(BaseModel):
    model_type: str


class _Preprocessing(BaseModel):
    image_mean: tuple[float, float, float]
    image_std: tuple[float, float, float]


@dataclass(frozen=True)
class EncoderFiles:
    """An encoder's folder and class, and the `mean` and `deviation` of its RGB input on a scale of 0 to 1."""

    folder: Path
    class_name: str
    mean: tuple[float, float, float]
    deviation: tuple[float, float, float]


def encoder_files(name_or_folder: str) -> EncoderFiles:
    """Find an image encoder, and refuse a model whose patches cannot be pooled."""
    folder = model_folder(name_or_folder)
    try:
        with reading(path := folder / "config.json"):
            kind = _Config.model_validate_json(path.read_bytes()).model_type
        if kind not in ENCODER_CLASSES:
            raise BenchError(
                f"The model {name_or_folder} is of the type '{kind}', which is not known to give one token "
                f"for each patch. Choose a model of one of these types: {', '.join(ENCODER_CLASSES)}."
            )
        if not (path := folder / "preprocessor_config.json").is_file():
            raise BenchError(
                f"The model {name_or_folder} has no {path.name}, which says how its pictures are normalised. "
                "Call save_pretrained() on its image processor too."
            )
        with reading(path):
            preprocessing = _Preprocessing.model_validate_json(path.read_bytes())
    except ValidationError as error:
        first = error.errors()[0]
        cause = ": ".join([*map(str, first["loc"][:1]), first["msg"]])
        raise BenchError(f"{path} cannot be used ({cause}). Save the model again.") from error
    return EncoderFiles(folder, ENCODER_CLASSES[kind], preprocessing.image_mean, preprocessing.image_std)
