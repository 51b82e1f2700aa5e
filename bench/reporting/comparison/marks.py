"""The signs that say what a score rests on, and their legend."""

from collections.abc import Iterator, Sequence

from bench.reporting.comparison.entries import Entry, ScoreColumn
from bench.reporting.wording import listed

_BOUNDARIES = "‡"
MERGED = "◊"
_INPUTS = {
    "given_tracks": ("†", "given tracks: the objects had already been found"),
    "given_hands": ("‖", "given hands: the data said which tracks are hands"),
    "pretrained": ("°", "used pretrained networks, which learned from other data"),
    "without_depth": ("§", "ran without the depth that it would use"),
    "outside": ("¶", "predicted elsewhere"),
}


def input_marks(entry: Entry) -> str:
    """What the method was given, or lacked."""
    return "".join(sign for name, (sign, _) in _INPUTS.items() if getattr(entry, name))


def marked_title(column: ScoreColumn) -> str:
    return column.title + (_BOUNDARIES if column.example.given_boundaries else "")


def marked_metric(column: ScoreColumn) -> str:
    return column.metric.title + (MERGED if column.example.merged else "")


def legend(columns: Sequence[ScoreColumn]) -> Iterator[str]:
    """A sentence for each sign that the columns use, and for the settings that short names leave out."""
    entries = [entry for column in columns for entry in column.entries]
    yield from dict.fromkeys(entry.omitted for entry in entries if entry.omitted)
    if any(entry.given_boundaries for entry in entries):
        yield f"{_BOUNDARIES} given boundaries: the true spans were classified."
    for classes in dict.fromkeys(entry.merged for entry in entries if entry.merged):
        yield f"{MERGED} counted as one class: {classes}."
    for name, (sign, meaning) in _INPUTS.items():
        if any(getattr(entry, name) for entry in entries):
            yield f"{sign} {meaning}."


def one_model_note(columns: Sequence[ScoreColumn]) -> str:
    """The limit of the verdicts in columns of which `has_one_model` holds."""
    titles = listed(list(dict.fromkeys(column.title for column in columns)))
    return (
        f"With one split and one seed, as on {titles}, a verdict is about the trained models. "
        "Training them again may change it."
    )
