"""The one clock of a recording's streams that have an item for each frame."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError
from bench.datasets.own.colour import ColourReading, colour_reading
from bench.datasets.own.features import features_length, stored_rows
from bench.datasets.own.layout import Layout
from bench.datasets.own.mask_frames import mask_numbers
from bench.datasets.own.settings import OwnSettings
from bench.datasets.own.stamps import Stamps, paired, read_stamps
from bench.io import media
from bench.io.annotations.timing import Clock, few_frames
from bench.io.media.images import IMAGE_SUFFIXES, MATRIX_SUFFIXES, read_matrix
from bench.io.media.object_masks import ObjectMasks, list_object_masks, read_binary_mask
from bench.io.tracks.clouds import CLOUD_SUFFIXES
from bench.io.tracks.mot import read_sequence_info

PER_FRAME = {
    "colour": IMAGE_SUFFIXES,
    "depth": MATRIX_SUFFIXES,
    "masks": MATRIX_SUFFIXES,
    "clouds": CLOUD_SUFFIXES,
}
_RATE_TOLERANCE = 0.02


@dataclass(frozen=True)
class Frames:
    """What those streams agree on. Without any, the clock has 0 frames.

    Parameters
    ----------
    picks : For a folder that is not read in plain order, the index of each frame's file.
    time_unit : The unit of the recording's annotations, as stated or as the files' names prove it.
    size : The width and height of its pictures.
    pictures : The files of its colour or else its depth, if that is a folder.
    object_masks, mask_numbers : Masks with a file for each object, and the files' number for each frame.
    """

    clock: Clock
    time_unit: str | None
    picks: Mapping[str, NDArray[np.intp]] = field(default_factory=dict)
    colour: ColourReading = ()
    size: tuple[int, int] | None = None
    pictures: Sequence[Path] = ()
    object_masks: ObjectMasks | None = None
    mask_numbers: Sequence[int] = ()


def frames_of(name: str, layout: Layout, settings: OwnSettings, labelled_frames: int = 0) -> Frames:
    """Count and pair the frames. `labelled_frames` is where the recording's annotations end, if they say."""
    colour: ColourReading = ()
    if "colour" in layout:
        colour = colour_reading(layout, settings, _lengths_beside_video(layout), labelled_frames)
    masks = list_object_masks(layout["object_masks"]) if "object_masks" in layout else None
    clocks, stamps, size = _scan(layout, settings, colour, masks)
    kind = next((found.kind for found in stamps.values()), None)
    stamps = {part: found for part, found in stamps.items() if found.kind == kind}
    picks = paired(stamps) if stamps and settings.pair_by == "names" else {}
    lengths = {layout[part]: len(picks[part]) if part in picks else c.n_frames for part, c in clocks.items()}
    if path := layout.get("features"):
        lengths[path] = features_length(path, settings, min(lengths.values(), default=labelled_frames))
        if "frame_labels" in layout and not settings.time_unit:
            lengths[layout["frame_labels"]] = labelled_frames
    _check_lengths(name, lengths, layout.get("features"), settings)
    timed = next((part for part, clock in clocks.items() if clock.fps), None)
    clock = _at_stated_rate(clocks[timed], layout[timed], settings) if timed else Clock(0, settings.fps)
    time_unit = settings.time_unit
    if settings.frame_numbers and colour and not layout["colour"].is_dir():  # It says that they are frames.
        time_unit = time_unit or "frames"
    if timed in stamps and labelled_frames and not (time_unit or settings.numbering_gaps):
        time_unit = _unit_across_gaps(stamps[timed], labelled_frames)
    clock = replace(clock, n_frames=min(lengths.values(), default=0))
    pictures = _pictures(layout, picks) if layout.keys() & {"boxes", "object_masks"} else []
    numbers = mask_numbers(layout["object_masks"], masks, pictures, clock, settings) if masks else ()
    clock = replace(clock, n_frames=clock.n_frames or len(numbers))
    return Frames(clock, time_unit, picks, colour, size, pictures, masks, numbers[: clock.n_frames])


def _pictures(layout: Layout, picks: Mapping[str, NDArray[np.intp]]) -> list[Path]:
    """The file that each frame shows, after which a tracker may have named its own."""
    for part in ("colour", "depth"):
        if part in layout and layout[part].is_dir():
            files = media.frame_files(layout[part], PER_FRAME[part])
            return [files[index] for index in picks[part]] if part in picks else files
    return []


def _lengths_beside_video(layout: Layout) -> list[int]:
    """The lengths that a video could be expected to have. Features may be stored either way round."""
    if layout["colour"].is_dir():
        return []
    folders = [part for part in PER_FRAME if part in layout and layout[part].is_dir()]
    lengths = [len(media.frame_files(layout[part], PER_FRAME[part])) for part in folders]
    return [*lengths, *stored_rows(layout["features"]).shape] if "features" in layout else lengths


def _scan(
    layout: Layout, settings: OwnSettings, colour: ColourReading, masks: ObjectMasks | None
) -> tuple[dict[str, Clock], dict[str, Stamps], tuple[int, int] | None]:
    """Each stream's own clock, the numbers in its files' names, and the one size of all pictures."""
    clocks, stamps, sizes = {}, {}, {}
    for part in [part for part in PER_FRAME if part in layout]:
        path = layout[part]
        if part == "colour":
            info = media.probe(path, *colour)
            clocks[part] = Clock(info.n_frames, info.fps, info.times_s)
            sizes[path] = info.height, info.width
        if path.is_dir():
            files = media.frame_files(path, PER_FRAME[part])
            clocks[part] = Clock(len(files), None)
            if found := read_stamps(files):
                stamps[part] = found
                if found.kind == "seconds":
                    clocks[part] = found.clock
                if not settings.numbering_gaps:
                    found.check_numbering()
            if part in ("depth", "masks"):
                sizes[path] = read_matrix(files[0]).shape[:2]
    if masks:
        sizes[layout["object_masks"]] = read_binary_mask(masks.first_file).shape
    if len(set(sizes.values())) > 1:
        listed = ", ".join(f"{width} x {height} in {path}" for path, (height, width) in sizes.items())
        raise BenchError(f"A recording's streams differ in size: {listed}. Register them to one image.")
    size = next(((width, height) for height, width in sizes.values()), None)
    if "sequence" in layout:
        sequence = read_sequence_info(layout["sequence"])
        clocks["sequence"], size = Clock(sequence.n_frames, sequence.fps), size or sequence.size
    return clocks, stamps, size


def _check_lengths(
    name: str, lengths: Mapping[Path, int], features: Path | None, settings: OwnSettings
) -> None:
    shortest, longest = min(lengths.values(), default=0), max(lengths.values(), default=0)
    if longest - shortest <= settings.cut_at_most(shortest):
        return
    if longest - shortest <= few_frames(shortest):
        remedy = 'If they start together, set align = "trim" in dataset.toml to cut all to the shortest.'
    elif features and len({length for path, length in lengths.items() if path != features}) == 1:
        n_frames = next(length for path, length in lengths.items() if path != features)
        stride = settings.feature_stride * n_frames / lengths[features]
        stride = round(stride) if abs(stride - round(stride)) < 0.05 * stride else stride
        remedy = (
            f"If a row of features stands for {stride:.4g} frames, set feature_stride = {stride:.4g} in "
            "dataset.toml. If they are (dimensions, frames), set features_transposed = true."
        )
    else:
        remedy = (
            "Give all streams at one rate, or name their files by timestamps. If one only ends early, "
            f"set trim_frames = {longest - shortest} in dataset.toml."
        )
    counts = ", ".join(f"{length} in {path}" for path, length in lengths.items())
    raise BenchError(f"The streams of {name} differ in their number of frames: {counts}. {remedy}")


def _at_stated_rate(clock: Clock, path: Path, settings: OwnSettings) -> Clock:
    if not (settings.fps and clock.fps):
        return clock
    if abs(settings.fps / clock.fps - 1) <= _RATE_TOLERANCE:
        return replace(clock, fps=settings.fps)
    if settings.force_fps:
        return Clock(clock.n_frames, settings.fps)
    raise BenchError(
        f"fps is {settings.fps:g}, but {path} has {clock.fps:.4g} frames a second. If the annotations were "
        f'counted at that rate, set time_unit = "{settings.fps:g} fps" in place of fps. If the files\' own '
        "rate is wrong, set force_fps = true."
    )


def _unit_across_gaps(stamps: Stamps, labelled_frames: int) -> str | None:
    """Annotations may count the files, or the frames that were lost as well. Only their end can tell."""
    with_lost = f"{stamps.clock.fps:g} fps"
    if not stamps.n_lost or labelled_frames == len(stamps.files):
        return None
    if labelled_frames == len(stamps.files) + stamps.n_lost:
        return with_lost
    raise BenchError(
        f'{stamps.gap()}, and has lost {stamps.n_lost} in all. Set time_unit = "frames" in dataset.toml '
        f'if the annotations count the files there, or "{with_lost}" if they count the lost frames too.'
    )
