"""MPII Cooking Activities: the detection ground truth, with any videos and VATIC box tracks."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from bench.core.errors import BenchError
from bench.core.recording import Recording, Stream
from bench.core.scene import BoxTracks
from bench.core.segment import Segment
from bench.core.settings import NonNegativeInt, Positive
from bench.datasets.card import Card
from bench.datasets.dataset import Dataset
from bench.datasets.loaders.native import (
    DownloadSettings,
    assembled,
    colour_stream,
    cutting_remedy,
    find_files,
    spaced_rows,
)
from bench.datasets.own.colour import frame_numbers_of
from bench.datasets.problems import Problems
from bench.datasets.settings import updated
from bench.io.files import read_text, walk
from bench.io.limits import MAX_FRAME
from bench.io.media import probe
from bench.io.media.images import parse_numbers
from bench.io.media.video import FrameNumbers
from bench.io.tables import Lines, TableFile
from bench.protocols.folds import fixed_folds, held_out
from bench.protocols.protocol import Protocol

BACKGROUND = "Background activity"
_COLUMNS = ("subject", "video", "start", "end", "id", "name")
_TRACK_COLUMNS = "track id, xmin, ymin, xmax, ymax, frame, lost, occluded, generated"
_VIDEO = r"(s\d\d-d\d\d)(?:-cam-002)?"


@dataclass(frozen=True)
class MpiiSettings(DownloadSettings):
    label_overhang_frames: NonNegativeInt = 0
    first_track_frame: NonNegativeInt = 0
    labelled_share: Positive = 0.65
    frame_numbers: FrameNumbers | None = None


def load(card: Card, folder: Path, options: Mapping[str, str]) -> Dataset:
    """One recording per video in the ground truth. Without its video, it ends with its last label."""
    settings, problems, paths = updated(MpiiSettings(), options), Problems(), list(walk(folder))
    if not (tables := find_files(paths, r"(detectionGroundtruth)-1-0\.csv", problems)):
        raise card.not_found(folder)
    subjects, truth = _read_truth(next(iter(tables.values())), card, problems)
    videos = find_files(paths, rf"{_VIDEO}\.(?:avi|mp4|mkv|mov)", problems)
    boxes = find_files(paths, rf"output-{_VIDEO}\.txt", problems)
    names = find_files(paths, rf"track_label_{_VIDEO}\.txt", problems)

    takes = []
    for name, segments in sorted(truth.items()):
        key = name.removesuffix("-cam-002")
        if settings.partial and videos and key not in videos:
            continue
        with problems.noting():
            recording = Recording(name, max(s.stop for s in segments), subject=subjects[name])
            if key in videos:
                recording = _with_video(recording, videos[key], settings)
            if key in boxes:
                if key not in names:
                    raise BenchError(f"{boxes[key]} needs track_label_{name}.txt, which names its tracks.")
                first, length = settings.first_track_frame, recording.n_frames
                read = partial(_read_tracks, boxes[key], names[key], first, length, has_video=key in videos)
                tracks = Stream(read, (boxes[key], names[key]), f"frames {first}:{length}")
                recording = replace(recording, boxes=tracks)
            end = recording.n_frames
            takes.append((recording, [replace(s, stop=min(s.stop, end)) for s in segments if s.start < end]))
    problems.raise_any()
    tracked = [recording.id for recording, _ in takes if recording.boxes]
    return assembled(card, settings, takes, _protocols(subjects, tracked))


def _protocols(subjects: Mapping[str, str], tracked: Sequence[str]) -> Iterator[Protocol]:
    folds = fixed_folds("mpii", subjects)
    description = "classify the annotated intervals into 65 classes; seven folds of one subject"
    yield Protocol("classification", "classify", folds, description, average_precision=True)
    description = "detect 64 activities under the midpoint rule; seven folds of one subject"
    yield Protocol("detection", "segment", folds, description, background=BACKGROUND, average_precision=True)
    if tracked:
        subjects = {name: subjects[name] for name in tracked}
        folds = tuple(held_out(who, subjects, {who}) for who in sorted(set(subjects.values()), key=int))
        description = "segment the videos that have box tracks, leaving out one subject at a time"
        yield Protocol("tracked", "segment", folds, description, background=BACKGROUND, overlapping=True)


def _read_truth(
    path: Path, card: Card, problems: Problems
) -> tuple[dict[str, str], dict[str, list[Segment]]]:
    """Each video's subject, and its rows in order of time."""
    subjects: dict[str, str] = {}
    truth = defaultdict(list)
    separator = max(",;\t", key=read_text(path).count)
    for row in TableFile(Lines(path), _COLUMNS, separator, header_line=0).rows(problems.add):
        with problems.noting():
            video, label = row.text("video"), row.text("name")
            if not (row.text("subject")[:1].isdecimal() and video):
                raise BenchError(f"{row.where}: rows hold {', '.join(_COLUMNS)}, and there is no header.")
            subject, first, last = str(row.frame("subject")), row.frame("start"), row.frame("end")
            if not 1 <= first <= last:
                raise BenchError(f"{row.where}: {first} to {last} is no interval of frames counted from 1.")
            if label not in card.classes:
                raise BenchError(f"{row.where}: {label!r} is none of the 65 classes. Check its spelling.")
            if subjects.setdefault(video, subject) != subject:
                raise BenchError(f"{row.where}: {video} had subject {subjects[video]} before.")
            truth[video].append(Segment(first - 1, last, label))
    if not truth:
        problems.add(f"{path} holds no interval. Download it again.")
    return subjects, {video: sorted(rows, key=lambda s: s.span) for video, rows in truth.items()}


def _with_video(recording: Recording, video: Path, settings: MpiiSettings) -> Recording:
    frame_numbers = settings.frame_numbers or frame_numbers_of(video, (), recording.n_frames)
    info = probe(video, frame_numbers)
    if (overhang := recording.n_frames - info.n_frames) > settings.label_overhang_frames:
        raise BenchError(
            f"{video} has {info.n_frames} frames, but its labels reach frame {recording.n_frames}. "
            + cutting_remedy("label_overhang_frames", overhang, info.n_frames)
        )
    if recording.n_frames < settings.labelled_share * info.n_frames:
        raise BenchError(
            f"{video} has {info.n_frames} frames, but its labels end at frame "
            f"{recording.n_frames}. Use the video at its original rate, or lower data.labelled_share."
        )
    colour = colour_stream(video, 0, info.n_frames, frame_numbers)
    return replace(recording, n_frames=info.n_frames, fps=info.fps or recording.fps, colour=colour)


def _read_tracks(path: Path, names_path: Path, first_frame: int, n_frames: int, has_video: bool) -> BoxTracks:
    """The boxes that are not lost. Without a video, the recording and its tracks end with the labels."""
    rows = parse_numbers(re.sub(r'".*', "", read_text(path)), path)  # VATIC may end a row with quoted words.
    if rows.shape[1] < 7 or not np.isfinite(rows).all():
        raise BenchError(f"{path} does not hold rows of {_TRACK_COLUMNS}.")
    rows = rows[rows[:, 6] == 0]
    counted = rows[:, [0, 5]]
    miscounted = (counted % 1 != 0) | (counted < 0) | (counted > MAX_FRAME)
    faulty = (miscounted | (rows[:, 1:3] > rows[:, 3:5])).any(axis=1)
    if faulty.any():
        shown = " ".join(f"{number:g}" for number in rows[faulty][0])
        raise BenchError(f"{path} has the row '{shown}', which does not read as {_TRACK_COLUMNS}.")
    rows[:, 5] += first_frame
    if has_video and (rows[:, 5] >= n_frames).any():
        raise BenchError(
            f"{path} has a box in frame {rows[:, 5].max():.0f}, but the video's last is {n_frames - 1}. "
            "Check that both are of the same take, and data.first_track_frame."
        )
    rows = rows[rows[:, 5] < n_frames]
    rows = rows[np.lexsort((rows[:, 0], rows[:, 5]))]
    frame, track, names = rows[:, 5].astype(np.int64), rows[:, 0].astype(np.int64), _read_names(names_path)
    if unnamed := set(track.tolist()) - names.keys():
        raise BenchError(f"{names_path} does not name track {min(unnamed)} of {path}. Add a row for it.")
    return BoxTracks(frame, track, rows[:, 1:3], rows[:, 3:5], names)


def _read_names(path: Path) -> dict[int, str]:
    names = {}
    for row in spaced_rows(path, ("pair",)):
        pair = row.text("pair")
        match = re.fullmatch(r"(?P<id>\d{1,9})[\s,:]+(?P<name>.+)", pair)
        if not (match := match or re.fullmatch(r"(?P<name>.*[^\s,:])[\s,:]+(?P<id>\d{1,9})", pair)):
            raise BenchError(f"{row.where}: {pair!r} is not a track id and a name, such as 0 l_hand.")
        names[int(match["id"])] = match["name"].strip('"')
    return names
