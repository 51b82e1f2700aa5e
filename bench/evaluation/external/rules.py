"""The protocol under which files are scored: that of a run or a dataset, or else made from the options."""

from collections.abc import Sequence
from dataclasses import replace

from bench.core.errors import BenchError
from bench.core.segment import IDLE, Task
from bench.datasets.own.hands import labelled_hands
from bench.datasets.own.labels import unknown_relabelled, with_background
from bench.datasets.own.settings import ANNOTATIONS
from bench.evaluation.external.label_files import LabelFiles
from bench.evaluation.external.pairing import labels_in
from bench.evaluation.external.truth import Truth
from bench.io.annotations.checks import check_distinct
from bench.io.annotations.timing import has_no_gap
from bench.protocols.protocol import Convention, Protocol, some_of


def rules_for(
    truth: Truth,
    files: LabelFiles,
    task: Task | None,
    convention: Convention | None,
    backgrounds: Sequence[str],
) -> Protocol:
    """The rules of a run on either side, or else of the truth's dataset, changed by what the user gives."""
    if run := truth.files.run or files.run:
        protocol = run.full_protocol()
        if run.transfer and truth.files.run:  # Its map is from the target's labels, which neither side has.
            protocol = replace(protocol, relabel={})
    elif truth.protocols:
        protocol = truth.protocols[task] if task else next(iter(truth.protocols.values()))
    else:
        protocol = _of_files_alone(truth, task, convention)
    protocol = replace(protocol, task=task or protocol.task, convention=convention or protocol.convention)
    if not backgrounds or (
        run and list(backgrounds) == [protocol.background_label] and protocol.drop_background
    ):
        return protocol
    classes = {protocol.relabel.get(label, label) for label in labels_in(truth.files.segments)}
    backgrounds = [protocol.relabel.get(label, label) for label in backgrounds]
    check_distinct(classes | set(backgrounds), "labels", truth.files.path)
    has_gaps = not all(map(has_no_gap, truth.files.segments.values()))
    for label in backgrounds[1:] if has_gaps else backgrounds:
        if label not in {*classes, *labels_in(files.segments), IDLE}:
            raise BenchError(
                f"the background is {label!r}, but no frame has that label. Leave it out, "
                f"or choose from {some_of(classes, 20)}."
            )
    return replace(
        protocol, background=backgrounds[0], drop_background=True, also_dropped=tuple(backgrounds[1:])
    )


def _of_files_alone(truth: Truth, task: Task | None, convention: Convention | None) -> Protocol:
    files, settings = truth.files, truth.settings
    task = task or ("classify" if files.whole else "segment")
    if task == "segment" and convention is None:
        raise BenchError(
            "give --convention per-video (Lea et al.) or pooled (MS-TCN): "
            "the same predictions score differently under the two."
        )
    labels = labels_in(files.segments)
    check_distinct(labels | {settings.background}, "labels", files.path)
    # MS-TCN's convention drops nothing from truth that labels every frame, whatever the labels are.
    like_mstcn = convention == "pooled" and files.n_frames and files.path.name.lower() != ANNOTATIONS
    try:
        if task == "segment" and not like_mstcn:
            settings = with_background(settings, labels, files.path)
        relabel = unknown_relabelled(settings, labels, files.path)
    except BenchError as error:
        raise BenchError(f"{error} Here, give --background LABEL or --set data.unknown=VALUE.") from None
    background = settings.background or None
    return Protocol(
        "files",
        task,
        folds=(),
        relabel=relabel,
        background=relabel.get(settings.background, background),
        drop_background=background is not None,
        hands=labelled_hands(files.segments, settings.hands) if task == "segment" else (),
    )
