"""`bench track`: the masks that the video tracker finds, as a recording that can be corrected and reused."""

import logging
import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.core.errors import BenchError, blamed
from bench.core.recording import Recording
from bench.core.segment import Span
from bench.datasets.own import recording_opener
from bench.datasets.own.writing import write_masks, write_pictures, write_settings
from bench.evaluation.export import check_preview, write_preview
from bench.evaluation.outputs.folders import guard_folder, replacing_folder
from bench.evaluation.outputs.guard import Input
from bench.evaluation.saved_models.predicting import RecordingSpec, require_one_for, told_apart
from bench.evaluation.selection import split_settings
from bench.features.extraction import features_of
from bench.features.progress import counted, showing
from bench.features.streams import prepare
from bench.features.workers import one_thread
from bench.methods.loading.registry import make_method
from bench.methods.method import Shown
from bench.methods.sec.sources import ReadsContacts
from bench.vision.drawing import label_palette
from bench.vision.video.key_masks import KeyMasks

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrackedObject:
    """An id of the masks. `span` lasts from the first frame that shows it to the last; `n_frames` show it."""

    id: int
    name: str
    is_hand: bool
    span: Span
    n_frames: int


@dataclass(frozen=True)
class TrackedFolder:
    """The `folder` that was written for a `recording`, and the `objects` in its masks."""

    recording: Recording
    folder: Path
    objects: tuple[TrackedObject, ...]


def track(
    recordings: RecordingSpec | Sequence[RecordingSpec],
    out: Path | str,
    *,
    preview: Path | str | None = None,
    settings: Mapping[str, object] | None = None,
) -> list[TrackedFolder]:
    """Find the hands and objects in colour video, and write them as a recording with masks.

    Parameters
    ----------
    recordings : A video, a folder of frames, an RGB-D recording, or a list of them.
    out : The folder to write. For a list, it gets a folder for each recording. An earlier output is
        replaced only if nothing in it was changed.
    preview : A video to write of the masks and their contacts.
    settings : `video.KEY` for the tracker, `source="video-2d"` to leave out the depth, and `data.KEY`.

    Returns
    -------
    For each recording, its `folder` and its `objects`.
    """
    is_one = isinstance(recordings, Recording | os.PathLike | str)
    sources = [recordings] if isinstance(recordings, Recording | os.PathLike | str) else list(recordings)
    require_one_for(preview, sources)
    parameters, options = split_settings(settings)
    method, opened = _tracker(parameters), recording_opener(options)
    videos = told_apart(sources, [each if isinstance(each, Recording) else opened(each) for each in sources])
    folders = [Path(out) if is_one else Path(out, video.id) for video in videos]
    inputs = [*sources, *videos]
    for folder in folders:
        guard_folder(folder, inputs)
        if preview and Path(preview).resolve().is_relative_to(folder.resolve()):
            raise BenchError(f"{preview} would lie in the recording {folder}. Write the preview beside it.")
    check_preview(method, preview, inputs)
    for video in videos:
        with blamed(video.id):
            prepare(method, [video])
    return [
        _tracked(method, video, folder, preview, inputs)
        for video, folder in zip(videos, folders, strict=True)
    ]


def _tracker(parameters: Mapping[str, object]) -> ReadsContacts:
    """`sec`, whose features hold the masks. So the SEC presets and `track` share them in the cache."""
    if idle := [key for key in parameters if key.partition(".")[0] not in ("source", "video", "contact")]:
        raise BenchError(f"{idle[0]} is no setting of bench track. It takes source, video.KEY and data.KEY.")
    if (source := parameters.get("source", "video")) not in ("video", "video-2d"):
        raise BenchError(f"bench track takes source=video or source=video-2d, not {source}.")
    method = make_method("sec", {**parameters, "source": source})
    assert isinstance(method, ReadsContacts)
    return method


def _tracked(
    method: ReadsContacts, video: Recording, out: Path, preview: Path | str | None, inputs: Sequence[Input]
) -> TrackedFolder:
    with one_thread(), blamed(video.id):
        features = features_of(method, video)
        masks = KeyMasks.of(features.arrays)
        tracked = method.tracked(video, features)
        assert tracked.masks
        palette, census = label_palette(), _Census()
        fits_palette = all(labels.max() < len(palette) for labels in masks.labels())
        with replacing_folder(out, inputs) as folder, showing("writing", video.n_frames):
            write_masks(folder, census.counting(counted(tracked.masks())), palette if fits_palette else None)
            write_pictures(folder, tracked)
            write_settings(folder, tracked)
    if cause := method.featureless(features, [Span(0, video.n_frames)])[0]:
        _log.warning("In %s, %s.", video.id, cause)
    if preview:
        write_preview(method, Shown(video, features, ()), Path(preview))
    return TrackedFolder(video, out, census.objects(tracked))


class _Census:
    """Notes when each id is seen."""

    def __init__(self) -> None:
        self._spans: dict[int, Span] = {}
        self._n_frames = Counter[int]()

    def counting(self, masks: Iterable[NDArray[np.int32]]) -> Iterator[NDArray[np.int32]]:
        for frame, labels in enumerate(masks):
            for node in np.unique(labels[labels > 0]).tolist():
                self._spans[node] = Span(self._spans[node].start if node in self._spans else frame, frame + 1)
                self._n_frames[node] += 1
            yield labels

    def objects(self, tracked: Recording) -> tuple[TrackedObject, ...]:
        names = tracked.mask_names
        return tuple(
            TrackedObject(node, names.get(node, ""), node in tracked.hands, span, self._n_frames[node])
            for node, span in sorted(self._spans.items())
        )
