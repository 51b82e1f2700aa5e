"""A folder in the own-data format. Every verb opens its recordings here, and so reads them alike."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from pathlib import Path, PurePosixPath

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.datasets.own.annotation_files import annotation_files, read_rows
from bench.datasets.own.features import are_transposed, check_widths, stored_rows
from bench.datasets.own.frames import frames_of
from bench.datasets.own.layout import Finder, Layout, camera_files, unread_below, unread_files, whole_layout
from bench.datasets.own.mstcn import is_mstcn
from bench.datasets.own.recording import Built, build_recording
from bench.datasets.own.settings import OwnSettings, SettingsFiles
from bench.datasets.own.tracked import TRACKED_PARTS
from bench.datasets.problems import Problems
from bench.io.annotations.checks import check_unit, in_frames, within_recording
from bench.io.annotations.segments import Annotation, as_counted
from bench.io.annotations.spelling import tidied
from bench.io.annotations.timing import Clock, other_unit, units_per_second
from bench.io.reads import stamp

N_SAMPLED = 8
_KEPT_BYTES = 32 << 20
"""So much of a dataset's boxes and graphs is parsed only once. It takes up to three times that in memory."""


class OwnFolder:
    """A dataset's folder. Faults that leave the rest readable go to `problems`.

    `table` is its one file of annotations, or the folder itself if it has none or several.
    """

    def __init__(self, folder: Path, options: Mapping[str, str]) -> None:
        self.folder, self.problems = folder, Problems()
        self._files = SettingsFiles(options)
        self.settings = self._files.of_dataset(folder)
        self.annotation_files = annotation_files(folder, self.settings)
        self.table = self.annotation_files[0] if len(self.annotation_files) == 1 else folder
        self.rows = read_rows(folder, self.annotation_files, self.settings, self.problems.add)
        self._finder = Finder(folder)
        self._cameras = camera_files(folder)
        self._not_streams = frozenset(self.annotation_files)
        self._used = set(self.annotation_files)
        self._tracked_bytes = 0

    @cached_property
    def is_mstcn(self) -> bool:
        """Whether the labels are those of MS-TCN's layout."""
        return not self.annotation_files and is_mstcn(self.folder, self.settings.ignore_files)

    def name_of(self, path: Path) -> str | None:
        """The table's name for the recording that a file or folder is, or is a part of."""
        folder = path.parent.parent if path.parent.name == "gt" else path.parent
        for candidate in (path, path.parent, folder):
            for name in self.rows:
                last = PurePosixPath(name.replace("\\", "/")).name
                if last in (tidied(candidate.name), tidied(candidate.stem)) and candidate in self._found(
                    name
                ):
                    return name
        return None

    def read(self, names: Iterable[str]) -> tuple[dict[str, Built], dict[str, tuple[Segment, ...]]]:
        """Those of the recordings that open, and their true segments."""
        built, truth, widths = {}, {}, {}
        owners: dict[Path, str] = {}
        for name in sorted(names):
            with self.problems.noting():
                for path in self._paths(name):
                    if (other := owners.setdefault(path.resolve(), name)) != name:
                        self.problems.add(
                            f"{self._where(name)}: {name} and {other} are both {path}. Use one name."
                        )
                found = built[name] = self.build(name)
                truth[name] = true_segments(self.rows[name], found, self.problems)
                for path in found.recording.features.sources if found.recording.features else ():
                    widths[path] = stored_rows(path, found.settings.features_transposed).shape[1]
        with self.problems.noting():
            check_widths(widths)
        check_units(self.table, built, truth, self.problems)
        return built, truth

    def build(self, name: str, instead: Layout | None = None, keep_parsed: bool = False) -> Built:
        """One recording, with the files in `instead` for those parts. `keep_parsed` holds at any size."""
        layout, settings = self.parts(name)
        settings = self.oriented(settings) if "features" in layout else settings
        labelled = labelled_frames(self.rows[name], settings)
        if self.is_mstcn:
            layout["frame_labels"] = self.rows[name][0].row.path
        self._used.update(layout.values())
        files = [file for part in TRACKED_PARTS if part in layout for file in stamp(str(layout[part]))]
        self._tracked_bytes += sum(size for _, size, _ in files)
        keep_parsed = keep_parsed or self._tracked_bytes <= _KEPT_BYTES
        built = build_recording(name, layout | (instead or {}), settings, labelled, keep_parsed)
        unread = unread_files(self._paths(name), layout, settings.ignore_files)
        return replace(built, notes=(*built.notes, *unread))

    def unread(self) -> list[str]:
        """Notes on the files beside the annotations that look like tracks, and that no `build` has used."""
        return list(unread_below(self.folder, self.rows, self._used, self.settings.ignore_files))

    def oriented(self, settings: OwnSettings) -> OwnSettings:
        """The settings, saying which way round features are."""
        stated = settings.features_transposed is not None
        return settings if stated else replace(settings, features_transposed=self._transposed)

    def present(self, count: int) -> list[str]:
        """The first few recordings whose files are there."""
        return list(islice(filter(self._found, sorted(self.rows)), count))

    def _found(self, name: str) -> list[Path]:
        with suppress(BenchError):
            return self._paths(name)
        return []

    def _where(self, name: str) -> str:
        return self.rows[name][0].row.where

    def _paths(self, name: str) -> list[Path]:
        try:
            paths = [path for path in self._finder.find(name) if path not in self._not_streams]
        except BenchError as error:
            raise BenchError(f"{self._where(name)}: {error}") from None
        if not paths:
            raise BenchError(
                f"{self._where(name)}: there is no video or folder {name!r} in {self.folder}. Call the "
                'file like its recording, or name the column for it, as in columns.recording = "video".'
            )
        return paths

    def parts(self, name: str) -> tuple[Layout, OwnSettings]:
        """A recording's files and its settings."""
        paths = self._paths(name)
        settings = self._files.below(self.folder, next(filter(Path.is_dir, paths), paths[0].parent))
        return whole_layout(paths, settings.ignore_files, self._cameras), as_counted(
            settings, self.rows[name]
        )

    @cached_property
    def _transposed(self) -> bool:
        """Which way round the features are, judged once, from the first few recordings."""
        expected_frames = {}
        for name in self.present(N_SAMPLED):
            with suppress(BenchError):  # It is reported when that recording is built.
                layout, settings = self.parts(name)
                if (path := layout.pop("features", None)) and settings.features_transposed is None:
                    stored_rows(path)
                    n_frames = frames_of(name, layout, settings).clock.n_frames
                    n_frames = n_frames or labelled_frames(self.rows[name], settings)
                    expected_frames[path] = round(n_frames / settings.feature_stride)
        fits = [stored_rows(path).shape[1] == n_frames for path, n_frames in expected_frames.items()]
        is_as_laid_out = self.is_mstcn and len(set(expected_frames.values())) > 1 and all(fits)
        return is_as_laid_out or are_transposed(expected_frames)


def labelled_frames(rows: Sequence[Annotation], settings: OwnSettings) -> int:
    """Where a recording's rows end, before its own clock is known; 0 if they cover it whatever its length."""
    settings = as_counted(settings, rows)
    last = max((row.times[1] for row in rows if row.segment and row.times), default=0)
    last = max(0, last - settings.first_number)
    per_second = units_per_second(settings.time_unit)
    return int(Clock(0, settings.fps).frames_at(last / per_second) if per_second else last)


def true_segments(rows: Sequence[Annotation], built: Built, problems: Problems) -> tuple[Segment, ...]:
    """A recording's rows on its clock, in order."""
    n_frames = built.clock.n_frames
    placed = in_frames(rows, built.settings, built.clock, problems.add)
    segments = within_recording(placed, n_frames, built.settings.cut_at_most(n_frames), problems.add)
    return in_order(segments)


def in_order(segments: Iterable[Segment]) -> tuple[Segment, ...]:
    """The segments in an order that does not depend on that of their rows."""
    return tuple(sorted(segments, key=lambda s: (s.span, s.label, s.hand or "")))


def check_units(
    table: Path, built: Mapping[str, Built], truth: Mapping[str, Sequence[Segment]], problems: Problems
) -> None:
    """Note annotations and tracks whose unit is not stated, and seems not to be frames."""
    unstated = {name: truth[name] for name, found in built.items() if found.settings.time_unit is None}
    check_unit(table, unstated, {name: found.clock for name, found in built.items()}, problems.add)
    with problems.noting():
        check_track_units(built.values())


def check_track_units(built: Iterable[Built]) -> None:
    """Refuse boxes or graphs that end as early as if they were not numbered by frames."""
    extents = [found.track_extents for found in built if found.settings.track_time_unit is None]
    for part in ("boxes", "graphs"):
        if reason := other_unit([extent[part] for extent in extents if part in extent]):
            raise BenchError(
                f'The {part} {reason}. State their unit: track_time_unit = "seconds" or a rate '
                'such as "15 fps", or "frames" if they do end there. It goes in dataset.toml. '
                "If it is the annotations that are in another unit, set time_unit."
            )
