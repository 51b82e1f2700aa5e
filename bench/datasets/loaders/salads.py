"""50 Salads, from the original download, the MS-TCN layout or frame segments."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.core.recording import Recording, Stream
from bench.core.segment import Segment
from bench.core.settings import NonNegative, NonNegativeInt
from bench.datasets.card import Card
from bench.datasets.dataset import Dataset
from bench.datasets.loaders import salads_labels as labels
from bench.datasets.loaders.native import (
    DownloadSettings,
    assembled,
    colour_stream,
    cutting_remedy,
    depth_stream,
    find_files,
)
from bench.datasets.own.colour import frame_numbers_of
from bench.datasets.own.mstcn import read_bundle
from bench.datasets.problems import Problems
from bench.datasets.settings import updated
from bench.io.annotations.frame_labels import read_frame_labels
from bench.io.files import read_text, walk
from bench.io.limits import MAX_FRAME
from bench.io.media import probe
from bench.io.media.archives import read_named_depth
from bench.io.media.images import checked_features, read_array
from bench.io.media.video import FrameNumbers
from bench.protocols.folds import fixed_folds, tested_subjects
from bench.protocols.protocol import Fold, Protocol, some_of

_TAKE = r"(\d\d-\d)"


class _Download:
    """The files found, by take (`01-1`); bundles by side and fold (`test.split1`)."""

    def __init__(self, folder: Path, problems: Problems) -> None:
        unpacked = [f"depth-{subject:02}-{number}" for subject in range(1, 28) for number in (1, 2)]
        paths = list(walk(folder, leaves=unpacked))

        def find(pattern: str, among: Sequence[Path] = paths) -> dict[str, Path]:
            return find_files(among, pattern, problems)

        def inside(name: str) -> list[Path]:
            return [path for path in paths if path.parent.name.lower() == name]

        # Predictions are named like label files, so these are known by their folder or by their rows.
        texts = [path for path in paths if re.fullmatch(rf"rgb-{_TAKE}\.txt", path.name)]
        label_files = inside("groundtruth") or [path for path in texts if _has_segment_rows(path)]
        self.annotations = find(rf"{_TAKE}-activityAnnotation\.txt")
        self.timestamps = find(rf"timestamps-{_TAKE}\.txt")
        self.frame_labels = find(rf"rgb-{_TAKE}\.txt", label_files)
        self.videos = find(rf"rgb-{_TAKE}\.(?:avi|mp4|mkv|mov)")
        self.depths = find(rf"depth-{_TAKE}") | find(rf"depth-{_TAKE}\.zip")
        self.features = find(rf"rgb-{_TAKE}\.npy", inside("features") or paths)
        self.bundles = find(r"((?:train|test)\.split\d+)\.bundle")


@dataclass(frozen=True)
class SaladsSettings(DownloadSettings):
    labels: Literal["auto", "annotations", "frames"] = "auto"
    video_past_labels_frames: NonNegativeInt = 8
    video_past_timestamps_frames: NonNegativeInt = 0
    timestamps_past_video_frames: NonNegativeInt = 300
    frame_numbers: FrameNumbers | None = None
    depth_unit_m: NonNegative = 0.001
    depth_registered: bool = True


def load(card: Card, folder: Path, options: Mapping[str, str]) -> Dataset:
    """The 50 takes that are in the folds, with ids such as `rgb-01-1`."""
    settings, problems = updated(SaladsSettings(), options), Problems()
    files = _Download(folder, problems)
    if not (files.annotations or files.frame_labels or files.timestamps):
        raise card.not_found(folder)
    timed = _use_annotations(files, settings.labels, folder)
    everyone = sorted(subject for fold in tested_subjects("50salads-lea").values() for subject in fold)
    subjects = {f"rgb-{subject}-{number}": subject for subject in everyone for number in (1, 2)}

    takes = []
    for name, subject in subjects.items():
        take = name.removeprefix("rgb-")
        if take in (files.annotations.keys() | files.timestamps.keys() if timed else files.frame_labels):
            with problems.noting():
                recording, segments = _read_take(take, files, timed, card, settings)
                takes.append((replace(recording, id=name, subject=subject), segments))
    bundled: tuple[Fold, ...] = ()
    with problems.noting():
        bundled = tuple(_bundled_folds(files.bundles))
    problems.raise_any()
    lea, mstcn = fixed_folds("50salads-lea", subjects), bundled or fixed_folds("50salads-mstcn", subjects)
    return assembled(card, settings, takes, _protocols(lea, mstcn, timed))


def _protocols(lea: tuple[Fold, ...], mstcn: tuple[Fold, ...], timed: bool) -> Iterator[Protocol]:
    """In frame labels a pause belongs to the action before it, so the two sources never share a hash."""
    source = "the annotations" if timed else "frame labels, in which a pause belongs to the action before it"
    like_lea = Protocol("", "segment", lea, "folds and scoring of Lea et al.", convention="per-video")
    like_mstcn = Protocol("mstcn", "segment", mstcn, "folds and scoring of MS-TCN", drop_background=False)
    levels = (("eval", 10, labels.EVAL_LEVEL, labels.NULL), ("mid", 18, labels.MID_LEVEL, labels.BACKGROUND))
    for suffix, base in (("", like_lea), ("-mstcn", like_mstcn)):
        for name, n_classes, relabel, background in levels:
            yield replace(
                base,
                name=name + suffix,
                description=f"{n_classes} classes from {source}; {base.description}",
                relabel=relabel,
                background=background,
                fill_gaps=not timed,
            )
    rebuilt = " rebuilt from the annotations" if timed else ""
    yield replace(like_mstcn, description=f"19 classes{rebuilt}; {like_mstcn.description}", fill_gaps=timed)


def _has_segment_rows(path: Path) -> bool:
    return re.match(r"\s*\d+\s*,\s*\d+\s*,", read_text(path)) is not None


def _use_annotations(files: _Download, choice: str, folder: Path) -> bool:
    if choice == "auto":
        timed = bool(files.annotations and files.timestamps) or not files.frame_labels
    else:
        timed = choice == "annotations"
    if timed and not files.timestamps:
        raise BenchError(
            f"{folder} has no timestamps-*.txt, without which the annotations cannot be set against frames: "
            "the first frame is not at time 0. Add the timestamps, or MS-TCN's groundTruth folder."
        )
    if timed and not files.annotations:
        raise BenchError(
            f"{folder} has no *-activityAnnotation.txt. Add them, or MS-TCN's groundTruth folder."
        )
    if not timed and not files.frame_labels:
        raise BenchError(f"{folder} has no frame labels. Add MS-TCN's groundTruth folder, or frame segments.")
    return timed


def _read_take(
    take: str, files: _Download, timed: bool, card: Card, settings: SaladsSettings
) -> tuple[Recording, list[Segment]]:
    video, timestamps = files.videos.get(take), files.timestamps.get(take)
    times_us, depth_names = labels.read_timestamps(timestamps) if timestamps else (None, [])
    n_timed, frame_numbers = len(depth_names), settings.frame_numbers
    if video and not frame_numbers:
        frame_numbers = frame_numbers_of(video, [n_timed], MAX_FRAME)
    colour = probe(video, frame_numbers) if video else None
    if colour and timestamps:
        _check_surplus(timestamps, n_timed, video, colour.n_frames, "timestamps_past_video_frames", settings)

    if timed:
        if times_us is None or take not in files.annotations:
            absent = f"timestamps-{take}.txt" if times_us is None else f"{take}-activityAnnotation.txt"
            raise BenchError(f"{files.annotations.get(take, timestamps)} needs {absent}, which is not there.")
        if colour:
            _check_surplus(
                video, colour.n_frames, timestamps, n_timed, "video_past_timestamps_frames", settings
            )
        n_frames = min(n_timed, colour.n_frames) if colour else n_timed
        activities = labels.read_activities(files.annotations[take], card.classes)
        if not (segments := labels.label_frames(activities, times_us[:n_frames])):
            raise BenchError(
                f"no time in {timestamps} lies in an action of {files.annotations[take]}. "
                "Both must be in microseconds, and of the same take."
            )
    else:
        segments = _read_frame_labels(source := files.frame_labels[take], card)
        n_frames = segments[-1].stop
        if colour:
            _check_surplus(source, n_frames, video, colour.n_frames, None, settings)
            _check_surplus(video, colour.n_frames, source, n_frames, "video_past_labels_frames", settings)

    recording = Recording(take, n_frames, colour.fps if colour and colour.fps else 30.0)
    if video:
        recording = replace(recording, colour=colour_stream(video, 0, n_frames, frame_numbers))
    if take in files.features and not timed:
        recording = replace(recording, features=_features_stream(files.features[take], n_frames))
    if take in files.depths and settings.depth_registered:
        if timestamps is None or n_timed < n_frames:
            raise BenchError(
                f"{files.depths[take]} needs timestamps-{take}.txt with a row for each of {n_frames} frames. "
                "Add it, or work without depth: --set data.depth_registered=false."
            )
        source, unit_m = files.depths[take], settings.depth_unit_m
        read = partial(read_named_depth, source, depth_names[:n_frames], timestamps, unit_m or None)
        depth = depth_stream(read, (source, timestamps), str(n_frames), unit_m, colour)
        recording = replace(recording, depth=depth)
    return recording, segments


def _read_frame_labels(path: Path, card: Card) -> list[Segment]:
    segments = labels.read_frame_segments(path) if _has_segment_rows(path) else read_frame_labels(path)
    if strange := {repr(segment.label) for segment in segments if segment.label not in card.classes}:
        raise BenchError(f"{path} has labels that are none of MS-TCN's 19 class names: {some_of(strange)}.")
    return segments


def _features_stream(path: Path, n_frames: int) -> Stream[NDArray[np.float32]]:
    """Features stored as (dimensions, frames), as MS-TCN does, or the other way round."""
    shape = read_array(path).shape
    if len(shape) != 2 or n_frames not in shape:
        raise BenchError(
            f"{path} has shape {shape}, but the labels have {n_frames} frames. "
            f"Give features of shape (dimensions, {n_frames})."
        )
    by_column = shape[1] == n_frames
    return Stream(
        partial(_read_features, path, by_column, n_frames), (path,), "columns" if by_column else "rows"
    )


def _read_features(path: Path, by_column: bool, n_frames: int) -> NDArray[np.float32]:
    stored = read_array(path)
    return checked_features(stored.T if by_column else stored, n_frames, path)


def _check_surplus(
    longer: Path | None,
    length: int,
    other: Path | None,
    other_length: int,
    key: str | None,
    settings: SaladsSettings,
) -> None:
    allowed = getattr(settings, key) if key else 0
    if length - other_length > allowed:
        remedy = cutting_remedy(key, length - other_length, length) if key else "Check that both are whole."
        raise BenchError(
            f"{longer} has {length} frames and {other} has {other_length}, which is past the surplus of "
            f"{allowed} that is allowed. {remedy}"
        )


def _bundled_folds(bundles: Mapping[str, Path]) -> Iterator[Fold]:
    if not bundles:
        return
    for number in tested_subjects("50salads-mstcn"):
        names = [f"{side}.split{number}" for side in ("train", "test")]
        if absent := [f"{name}.bundle" for name in names if name not in bundles]:
            raise BenchError(
                f"{next(iter(bundles.values())).parent} lacks {' and '.join(absent)}. "
                "Give all ten bundles, or none to use the folds that come with bench."
            )
        yield Fold(number, read_bundle(bundles[names[0]]), read_bundle(bundles[names[1]]))
