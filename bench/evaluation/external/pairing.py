"""Setting predictions made elsewhere against the truth, and refusing what would be scored wrongly."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from bench.core.errors import BenchError
from bench.core.segment import Segment
from bench.datasets.problems import Problems
from bench.evaluation.external.label_files import LabelFiles
from bench.io.annotations.spelling import plain_spelling
from bench.metrics.evaluation_set import Labelling
from bench.protocols.protocol import Protocol, some_of


def labels_in(labelling: Labelling) -> set[str]:
    """Every label that occurs."""
    return {segment.label for segments in labelling.values() for segment in segments}


def last_stop(segments: Sequence[Segment]) -> int:
    """The frame after the last that any segment covers."""
    return max((segment.stop for segment in segments), default=0)


def has_no_gap(segments: Sequence[Segment]) -> bool:
    """Whether there are segments, and they cover every frame up to their last."""
    reached = 0
    for segment in sorted(segments, key=lambda s: s.start):
        if segment.start > reached:
            return False
        reached = max(reached, segment.stop)
    return bool(segments)


def check_spelling(files: LabelFiles, classes: Collection[str]) -> None:
    """Refuse labels that are none of `classes` only by their spelling, or by being class ids."""

    def plain(label: str) -> str:
        return plain_spelling(re.sub(r"(?<=\d)\.0$", "", label).replace("_", " "))

    by_spelling = {plain(label): label for label in classes}
    strange = sorted(labels_in(files.segments) - set(classes))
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


def paired(
    protocol: Protocol, truth: Labelling, files: LabelFiles, n_frames: Mapping[str, int]
) -> dict[str, list[Segment]]:
    """The predictions for the recordings of `truth`, on its frames."""
    problems, predicted = Problems(), {}
    for name, true in truth.items():
        segments, length = files.segments[name], n_frames[name]
        if name in files.whole:
            given = protocol.task == "classify" and len({s.span for s in true}) == 1
            start, stop = true[0].span if given else (0, length)
            segments = [replace(segment, start=start, stop=stop) for segment in segments]
        if files.per_frame and last_stop(segments) != length:
            problems.add(
                f"{files.path}: {name} has {last_stop(segments)} predicted frames and {length} true ones. "
                "Predict every frame; with a stride, repeat each label and cut to the true length."
            )
        elif last_stop(segments) > length:
            problems.add(
                f"{files.path}: the predictions for {name} stop at {last_stop(segments)}, but its truth has "
                f"{length} frames. Count frames from 0 at the truth's rate, with stop the frame after the "
                "last. If the truth leaves its end unlabelled, give it a row of background there."
            )
        predicted[name] = segments
    problems.raise_any()
    if protocol.task == "segment" and not files.per_frame:
        _check_rate(protocol, truth, predicted, files)
    return predicted


def _check_rate(protocol: Protocol, truth: Labelling, predicted: Labelling, files: LabelFiles) -> None:
    """Predictions at a lower frame rate leave no gap and end early, in every recording alike."""
    background = protocol.background_label
    ends = {name: last_stop([s for s in truth[name] if s.label != background]) for name in truth}
    if sum(map(len, predicted.values())) > len(predicted) and all(
        has_no_gap(predicted[name]) and last_stop(predicted[name]) < end for name, end in ends.items()
    ):
        name = next(iter(truth))
        raise BenchError(
            f"{files.path}: the predictions have no gap but end early in every recording, as if made at "
            f"a lower frame rate ({name}: {last_stop(predicted[name])} frames, with true actions up to "
            f"{ends[name]}). Scale them to the truth's frames, or add a row of {background!r} for the rest."
        )
