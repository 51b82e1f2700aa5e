"""The settings of an own-data folder: `dataset.toml`, then `--set data.KEY=VALUE`."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from bench.core.recording import StreamName
from bench.core.settings import Positive
from bench.datasets.settings import updated
from bench.io.annotations.segments import TableFormat
from bench.io.files import read_toml
from bench.protocols.protocol import Convention

ANNOTATIONS = "annotations.csv"
SETTINGS = "dataset.toml"
_ALIASES = {"rate": "fps", "frame_rate": "fps", "depth_unit": "depth_unit_m"}


@dataclass(frozen=True)
class OwnSettings(TableFormat):
    """docs/own-data.md explains each. None leaves the choice to the files."""

    fps: Positive | None = None
    depth_unit_m: Positive | None = None
    box_unit_m: Positive | None = None
    cloud_unit_m: Positive | None = None
    align: Literal["exact", "trim"] = "exact"
    numbering_gaps: bool = False
    spread_key_frames: bool | None = None
    # Empty where it is not stated. If None were allowed, the common label "null" would be read as None.
    background: Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)] = ""
    convention: Convention = "pooled"
    n_folds: Annotated[int, Field(ge=2)] = 5
    fold_seed: int = 0
    may_repeat: tuple[StreamName, ...] = ()
    hands: tuple[Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)], ...] = ()


def read_settings(options: Mapping[str, str], *folders: Path | None) -> OwnSettings:
    """The settings in each folder's `dataset.toml` in turn, with the user's `options` on top."""
    settings = OwnSettings()
    for file in (folder / SETTINGS for folder in folders if folder):
        if file.is_file():
            settings = updated(settings, _by_proper_name(read_toml(file)), file)
    return updated(settings, _by_proper_name(options))


def annotation_settings(path: Path, options: Mapping[str, str]) -> OwnSettings:
    """The settings for annotations given alone. An own-data folder's are read as its `dataset.toml` says."""
    return read_settings(options, path.parent if path.name.lower() == ANNOTATIONS else path)


def _by_proper_name(values: Mapping[str, object]) -> dict[str, object]:
    return {_ALIASES.get(key.lower(), key.lower()): value for key, value in values.items()}
