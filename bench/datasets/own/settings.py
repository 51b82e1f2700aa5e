"""The settings of an own-data folder: `dataset.toml`, then `--set data.KEY=VALUE`."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from bench.core.errors import BenchError
from bench.core.recording import StreamName
from bench.core.settings import NonNegativeInt, Positive, PositiveInt
from bench.datasets.own.mstcn import is_mstcn
from bench.datasets.sensors.settings import TrackerSettings
from bench.datasets.settings import updated
from bench.io.annotations.formats import SUFFIXES
from bench.io.annotations.settings import Names, TableFormat
from bench.io.annotations.timing import TimeUnit, few_frames
from bench.io.files import is_clutter, read_start, read_toml
from bench.io.media.video import FrameNumbers, Pixels
from bench.io.tracks.box_rows import BoxFormat
from bench.protocols.protocol import Convention

ANNOTATIONS = "annotations.csv"
SETTINGS = "dataset.toml"
_ALIASES = {"rate": "fps", "frame_rate": "fps", "depth_unit": "depth_unit_m"}
_OF_WHOLE_DATASETS = (
    "annotations",
    "columns",
    "tier",
    "sheet",
    "points",
    "time_unit",
    "stop_inclusive",
    "background",
    "unknown",
    "convention",
    "n_folds",
    "may_repeat",
    "fold_seed",
)
_MISNAMED = re.compile(
    r".*\.to?ml(\..*)?|(data.?sets?|settings|config)[^.]*(\.(txt|ya?ml|json|ini|cfg|conf))?"
)
_KEY = re.compile(r'(?m)^[\s{"]*(?:\[(columns)\]|(\w+)["\w.]*\s*[=:])')


@dataclass(frozen=True)
class OwnSettings(TableFormat, TrackerSettings):
    """docs/own-data.md explains each. None leaves the choice to the files."""

    annotations: Names = ()
    fps: Positive | None = None
    force_fps: bool = False
    depth_unit_m: Positive | None = None
    box_unit_m: Positive | None = None
    cloud_unit_m: Positive | None = None
    box_format: BoxFormat | None = None
    box_scale: tuple[Positive, Positive] | None = None
    intrinsics_size: tuple[PositiveInt, PositiveInt] | None = None
    intrinsics_camera: Annotated[str, Field(coerce_numbers_to_str=True)] | None = None
    align: Literal["exact", "trim"] = "exact"
    trim_frames: NonNegativeInt = 0
    feature_stride: Positive = 1
    features_transposed: bool | None = None
    track_time_unit: TimeUnit | None = None
    track_first_frame: NonNegativeInt | None = None
    frame_numbers: FrameNumbers | None = None
    pixels: Pixels | None = None
    pair_by: Literal["names", "order"] = "names"
    ignore_files: tuple[str, ...] = ()
    numbering_gaps: bool = False
    spread_key_frames: bool | None = None
    # Empty where it is not stated. If None were allowed, the common label "null" would be read as None.
    background: Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)] = ""
    unknown: Literal["class", "untrained"] | None = None
    convention: Convention = "pooled"
    n_folds: Annotated[int, Field(ge=2)] = 5
    fold_seed: int = 0
    may_repeat: tuple[StreamName, ...] = ()
    hands: tuple[Annotated[str, Field(min_length=1, coerce_numbers_to_str=True)], ...] = ()
    still_camera: bool = False
    names: dict[PositiveInt, Annotated[str, Field(min_length=1)]] = field(default_factory=dict, hash=False)

    def cut_at_most(self, n_frames: int) -> int:
        """How many frames may be cut from the end of a stream or of annotations."""
        return max(self.trim_frames, few_frames(n_frames) if self.align == "trim" else 0)


class SettingsFiles:
    """Reads each folder's `dataset.toml` once, and puts the user's `options` on top."""

    def __init__(self, options: Mapping[str, str]) -> None:
        self._options = _by_proper_name(options)
        self._files: dict[Path, Path | None] = {}
        self._settings: dict[tuple[Path, ...], OwnSettings] = {}

    def of(self, *folders: Path) -> OwnSettings:
        """The settings in each of the folders in turn."""
        files = tuple(filter(None, map(self._file_in, folders)))
        if files not in self._settings:
            settings = OwnSettings()
            for file in files:
                settings = updated(settings, _by_proper_name(read_toml(file)), file)
            self._settings[files] = updated(settings, self._options)
        return self._settings[files]

    def of_dataset(self, folder: Path) -> OwnSettings:
        """The settings beside a dataset's annotations. A file in the folder above is not passed over.

        In MS-TCN's layout, that is where the settings of the labels are.
        """
        above = folder.resolve().parent
        misplaced = named_in(above, SETTINGS)
        if misplaced and is_mstcn(above) and not self._file_in(folder) and not tables_in(folder):
            return self.of(above)
        if misplaced and not self._file_in(folder) and not tables_in(above):
            raise BenchError(f"{misplaced} does not apply to the dataset below it. {_belongs_in(folder)}")
        return self.of(folder)

    def below(self, dataset: Path, folder: Path) -> OwnSettings:
        """The settings of a recording in `folder`: those of each folder from the dataset's down to it."""
        between = [path for path in (*reversed(folder.parents), folder) if dataset in path.parents]
        for lower in between:
            for key in _OF_WHOLE_DATASETS:
                if getattr(self.of(dataset, lower), key) != getattr(self.of(dataset), key):
                    raise BenchError(
                        f"{self._file_in(lower)} sets {key}, which holds for a whole dataset. "
                        f"Move it to {dataset / SETTINGS}."
                    )
        return self.of(dataset, *between)

    def _file_in(self, folder: Path) -> Path | None:
        if folder not in self._files:
            if not (file := named_in(folder, SETTINGS)):
                _refuse_misnamed(folder)
            self._files[folder] = file
        return self._files[folder]


def read_settings(options: Mapping[str, str], *folders: Path) -> OwnSettings:
    """The settings in each folder's `dataset.toml` in turn, with the user's `options` on top."""
    return SettingsFiles(options).of(*folders)


def annotation_settings(path: Path, options: Mapping[str, str]) -> OwnSettings:
    """The settings for annotations given alone. An own-data folder's are read as its `dataset.toml` says."""
    folder = path.parent if is_annotations(path) else path
    return SettingsFiles(options).of_dataset(folder) if folder.is_dir() else read_settings(options)


def is_annotations(path: Path) -> bool:
    """Whether a file is called `annotations`, with the suffix of a format that is read."""
    return path.stem.lower() == "annotations" and path.suffix.lower() in SUFFIXES


def tables_in(folder: Path) -> list[Path]:
    """The folder's `annotations.csv`; or else its files of that name in other formats."""
    if table := named_in(folder, ANNOTATIONS):
        return [table]
    return list(filter(is_annotations, (folder / name for name in sorted(_names_in(folder)))))


def named_in(folder: Path, name: str) -> Path | None:
    """The folder's file of that name, in any case."""
    found = sorted(other for other in _names_in(folder) if other.lower() == name)
    if len(found) > 1:
        raise BenchError(f"{folder} holds both {found[0]} and {found[1]}. Keep one of them.")
    return folder / found[0] if found else None


def _names_in(folder: Path) -> list[str]:
    with suppress(OSError):  # A folder above the data need not be readable.
        return [path.name for path in folder.iterdir() if not is_clutter(path.name)]
    return []


def _refuse_misnamed(folder: Path) -> None:
    """Refuse a file such as `dataset.toml.txt` that holds settings.

    One such as `config.yaml` may be another program's, so it must begin with a setting.
    """
    keys = {*_ALIASES, *(each.name for each in fields(OwnSettings))}
    for name in sorted(_names_in(folder)):
        path, mistyped = folder / name, get_close_matches(name.lower(), [SETTINGS], cutoff=0.85)
        if (mistyped or _MISNAMED.fullmatch(name.lower())) and path.is_file():
            found = [(table or key).lower() for table, key in _KEY.findall(read_start(path))]
            if keys.intersection(found if mistyped else found[:1]):
                raise BenchError(
                    f"{path} holds settings, but is not read under that name. {_belongs_in(folder)}"
                )


def _belongs_in(folder: Path) -> str:
    return f"Put them in {folder / SETTINGS}. An empty file of that name says that there are none."


def _by_proper_name(values: Mapping[str, object]) -> dict[str, object]:
    return {_ALIASES.get(key.lower(), key.lower()): value for key, value in values.items()}
