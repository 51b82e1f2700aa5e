"""The truth that `bench score` is given, with all that its source says of lengths and rules."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from bench.core.errors import BenchError
from bench.datasets.card import Card
from bench.datasets.dataset import Dataset
from bench.datasets.locating import loader_in, locate
from bench.datasets.own import listed_truth, load_labels
from bench.datasets.own.settings import OwnSettings, annotation_settings
from bench.datasets.problems import DatasetError
from bench.evaluation.external.label_files import Clocks, LabelFiles, name_finder, read_label_files
from bench.evaluation.external.timing import last_stop
from bench.evaluation.selection import DatasetSpec, opened
from bench.io.annotations.timing import Clock, has_no_gap, units_per_second
from bench.protocols.protocol import Protocol

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Truth:
    """True segments. `protocols` are those of a dataset, the default first; files alone have none."""

    files: LabelFiles
    clocks: Clocks
    settings: OwnSettings
    protocols: Mapping[str, Protocol] = field(default_factory=dict)


def read_truth(path: Path, options: Mapping[str, str]) -> Truth:
    """A dataset's folder as `run` opens it, if its recordings are there; or else a run, or files alone."""
    settings = annotation_settings(path, options)
    if dataset := listed_truth(path, options):
        n_frames = {name: recording.n_frames for name, recording in dataset.recordings.items()}
        clocks = clocks_of(dataset, is_own=True)
        return Truth(LabelFiles(path, dataset.truth, n_frames=n_frames), clocks, settings, dataset.protocols)
    files = read_label_files(path, "truth", settings, lambda _: Clock(0, settings.fps))
    if units_per_second(settings.time_unit) and (files.run or files.per_frame):
        raise BenchError(f"{path} counts frames, so data.time_unit cannot apply. Leave it out.")
    ends = {name: last_stop(found) for name, found in files.segments.items() if name not in files.whole}
    # Truth that labels every frame ends with its recording. Truth with gaps may leave the end unlabelled.
    if not files.n_frames and all(has_no_gap(files.segments[name]) for name in ends):
        files = replace(files, n_frames=ends)
    lengths, name_for = {**ends, **files.n_frames}, name_finder(files.segments)
    return Truth(
        files, lambda name: Clock(lengths.get(_only(lengths) or name_for(name), 0), settings.fps), settings
    )


def _only(lengths: Mapping[str, int]) -> str | None:
    """Two single files pair whatever their names."""
    return next(iter(lengths)) if len(lengths) == 1 else None


def dataset_to_score_on(spec: DatasetSpec, options: Mapping[str, str]) -> Dataset:
    """The dataset as `run` opens it; or else, if its folder holds none of its recordings, its labels."""
    try:
        return opened(spec, options)
    except DatasetError:
        found = own_folder(spec)
        if found and found[0].loader.endswith(":load") and (labels := load_labels(*found, options)):
            return labels
        raise


def own_folder(spec: DatasetSpec) -> tuple[Card, Path] | None:
    """The card and the folder of a dataset in the own-data format."""
    if isinstance(spec, Dataset) or loader_in(str(spec)):
        return None
    card, folder = locate(str(spec.absolute()) if isinstance(spec, Path) else spec)
    return (card, folder.absolute()) if folder and card.loader.startswith("bench.datasets.own:") else None


def warn_of_unknown_ends(dataset: Dataset) -> None:
    """Labels that leave gaps may also leave the end of a recording out, and without it nothing tells."""
    has_streams = any(recording.streams for recording in dataset.recordings.values())
    if not has_streams and not all(map(has_no_gap, dataset.truth.values())):
        _log.warning(
            "The recordings of %s are not there, so each is taken to end with its last label. "
            "If one is longer, end it with a row of background.",
            dataset.name,
        )


def clocks_of(dataset: Dataset, is_own: bool) -> Clocks:
    """A dataset's clocks. Only in the own-data format can a rate that was never given be asked for."""
    name_for = name_finder(dataset.recordings)

    def clock(name: str) -> Clock:
        if (recording := dataset.recordings.get(name_for(name))) is None:
            return Clock(0, 1)  # It is refused by name later.
        return Clock.of(recording) if is_own else replace(Clock.of(recording), fps=recording.fps)

    return clock
