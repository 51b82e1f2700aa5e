"""The settings of an own-data folder: its card's, then `dataset.toml`, then `--set data.KEY=VALUE`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bench.core.errors import BenchError
from bench.io.files import read_toml

SETTINGS_FILE = "dataset.toml"
_ALIASES = {"rate": "fps", "frame_rate": "fps", "depth_unit": "depth_unit_m"}
_Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class OwnSettings(BaseModel):
    """docs/own-data.md explains each. None leaves the choice to the files."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    fps: _Positive | None = None
    depth_unit_m: _Positive | None = None
    box_unit_m: _Positive | None = None
    cloud_unit_m: _Positive | None = None
    first_frame: Annotated[int, Field(ge=0)] = 0
    stop_inclusive: bool | None = None
    align: Literal["exact", "trim"] = "exact"
    numbering_gaps: bool = False
    spread_key_frames: bool | None = None
    background: Annotated[str, Field(min_length=1)] | None = None
    convention: Literal["per-video", "pooled"] = "pooled"
    n_folds: Annotated[int, Field(ge=2)] = 5
    fold_seed: int = 0

    def updated(self, values: Mapping[str, object], origin: object) -> "OwnSettings":
        """These settings with `values` on top. `origin` is named if one of them is wrong."""
        values = {_ALIASES.get(key.lower(), key.lower()): value for key, value in values.items()}
        try:
            return OwnSettings.model_validate(self.model_dump() | values)
        except ValidationError as error:
            fault = error.errors()[0]
            key, reason = fault["loc"][0], fault["msg"]
            if fault["type"] == "extra_forbidden":
                reason = f"There is no such setting; choose from {', '.join(OwnSettings.model_fields)}"
            raise BenchError(f"{origin}: {key} is {fault['input']!r}. {reason}.") from None

    def in_folder(self, folder: Path) -> "OwnSettings":
        """These settings with the folder's `dataset.toml` on top, if it has one."""
        path = folder / SETTINGS_FILE
        return self.updated(read_toml(path), path) if path.is_file() else self

    def with_options(self, options: Mapping[str, str] | None) -> "OwnSettings":
        """These settings with the user's options on top."""
        return self.updated(options or {}, "--set data.KEY=VALUE")
