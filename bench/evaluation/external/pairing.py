"""Setting predictions made elsewhere against the truth, and refusing what would be scored wrongly."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from bench.core.errors import BenchError
from bench.core.segment import UNKNOWN, Segment
from bench.datasets.problems import Problems
from bench.evaluation.external.label_files import LabelFiles
from bench.evaluation.external.timing import STATE_THE_UNIT, last_stop
from bench.io.annotations.spelling import plain_spelling
from bench.metrics.evaluation_set import Labelling
from bench.protocols.protocol import Protocol, renamed, some_of


def labels_in(labelling: Labelling) -> set[str]:
    """Every label that occurs."""
    return {segment.label for segments in labelling.values() for segment in segments}


def check_spelling(files: LabelFiles, classes: Collection[str]) -> None:
    """Refuse labels that are none of `classes` only by their spelling, or by being class ids."""

    def plain(label: str) -> str:
        return plain_spelling(re.sub(r"(?<=\d)\.0$", "", label).replace("_", " "))

    by_spelling = {plain(label): label for label in classes}
    strange = sorted(labels_in(files.segments) - {*classes, UNKNOWN})
    for label in strange:
        if plain(label) in by_spelling:
            raise BenchError(
                f"{files.path}: the label {label!r} differs from {by_spelling[plain(label)]!r} only in case, "
                "spacing or zeros. Spell them alike if they are one class, and further apart if not."
            )
    numbers = [label for label in strange if plain(label).isdecimal()]
    if numbers and not any(spelling.isdecimal() for spelling in by_spelling):
        raise BenchError(
            f"{files.path} has numbers for labels ({some_of(numbers)}), but the classes have names. "
            "Write the name in place of each class id."
        )


def at_level(files: LabelFiles, protocol: Protocol) -> LabelFiles:
    """The predictions with the dataset's labels mapped to the protocol's. A run's are there already."""
    names = {} if files.run else dict(protocol.relabel)
    if names.get(UNKNOWN) in labels_in(files.segments):  # Then Unknown is no class here, but an abstention.
        del names[UNKNOWN]
    return replace(files, segments={name: renamed(found, names) for name, found in files.segments.items()})


def paired(
    protocol: Protocol, truth: Labelling, files: LabelFiles, n_frames: Mapping[str, int]
) -> dict[str, Sequence[Segment]]:
    """The predictions for the recordings of `truth`, on its frames."""
    problems, predicted = Problems(), {}
    for name, true in truth.items():
        segments, length = files.segments[name], n_frames[name]
        if name in files.whole:
            given = protocol.task == "classify" and len({s.span for s in true}) == 1
            start, stop = true[0].span if given else (0, length)
            segments = [replace(segment, start=start, stop=stop) for segment in segments]
        n_predicted = files.n_frames.get(name, length)
        if files.per_frame and length % 2 and n_predicted == length + 1:
            # MS-TCN predicts every second frame and writes each label twice.
            segments = [replace(s, stop=min(s.stop, length)) for s in segments if s.start < length]
        elif n_predicted != length:
            problems.add(
                f"{files.path}: {name} has {n_predicted} predicted frames and {length} true ones. "
                f"Predict every frame. Or are they not frames? {STATE_THE_UNIT}."
            )
        elif last_stop(segments) > length:
            problems.add(
                f"{files.path}: the predictions for {name} stop at {last_stop(segments)}, but its truth has "
                f"{length} frames. Count frames from 0, with stop the frame after the last. If the truth "
                "leaves its end unlabelled, give it a row of background there. Or are they not frames? "
                f"{STATE_THE_UNIT}."
            )
        predicted[name] = segments
    problems.raise_any()
    return predicted
