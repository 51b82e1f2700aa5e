"""Writing a Matplotlib figure whose labels may be in any script."""

import unicodedata
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO

from matplotlib import font_manager, rc_context
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import FuncFormatter

_SYLLABLES = ("HIRAGANA LETTER", "KATAKANA LETTER", "HANGUL SYLLABLE")
_CREATOR = {"Creator": "bench figure"}
_METADATA: dict[str, Mapping[str, str | None]] = {
    "png": _CREATOR,
    "pdf": {**_CREATOR, "CreationDate": None},
    "svg": {**_CREATOR, "Date": None},
}
"""By which a later command knows its own picture. Without a date, one picture is always the same file."""


def save_figure(figure: Figure, target: Path | BinaryIO, form: str = "png") -> None:
    """Write a "png", or a "pdf" or "svg" whose text stays text.

    A character that the usual font lacks comes from another installed font, or is spelled.
    """
    for axis in figure.findobj(Axis):
        if not all(label.get_text().isascii() or _is_drawable(label) for label in axis.get_ticklabels()):
            axis.set_major_formatter(_legible_ticks(axis.get_major_formatter()))
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            families = {_family_with(character) for character in text.get_text()} - {None, ""}
            text.set(
                text=legible(text.get_text()), family=[*text.get_fontfamily(), *sorted(map(str, families))]
            )
    # Publishers refuse Type 3 fonts, which are Matplotlib's default, and 42 is TrueType.
    with rc_context({"pdf.fonttype": 42, "svg.fonttype": "none", "svg.hashsalt": "bench"}):
        figure.savefig(target, format=form, metadata=dict(_METADATA[form]))


def legible(text: str) -> str:
    """`text`, with what no installed font has in brackets: a syllable by its sound, all else by its code."""
    return "".join(
        character if _family_with(character) is not None else _spelled(character) for character in text
    )


def _is_drawable(text: Text) -> bool:
    return legible(text.get_text()) == text.get_text()


def _legible_ticks(formatter: Callable[[float, int], str]) -> FuncFormatter:
    """Ticks take their text anew at each drawing."""
    return FuncFormatter(lambda value, place: legible(formatter(value, place)))


def _spelled(character: str) -> str:
    name = unicodedata.name(character, "")
    if not name.startswith(_SYLLABLES):
        return f"[U+{ord(character):04X}]"
    sound = name.split(maxsplit=2)[2]
    return f"[{sound if name.startswith('KATAKANA') else sound.lower()}]"


@cache
def _family_with(character: str) -> str | None:
    """The font family to add for a character: `""` if the usual font has it, and None if no font does."""
    if character.isascii() or _has(font_manager.findfont(font_manager.FontProperties()), character):
        return ""
    for font in sorted(
        font_manager.fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name)
    ):
        # The Last Resort font draws one sign for a whole script.
        is_plain = (
            font.style == "normal" and font.weight in (400, "normal") and "Last Resort" not in font.name
        )
        if is_plain and _has(font.fname, character):
            return font.name
    return None


def _has(file: str, character: str) -> bool:
    with suppress(
        OSError, RuntimeError
    ):  # The font was removed after Matplotlib listed it, or is no outline.
        return bool(font_manager.get_font(file).get_char_index(ord(character)))
    return False
