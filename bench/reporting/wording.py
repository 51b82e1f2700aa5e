"""How numbers and names are written in tables and pictures."""

import re
from collections.abc import Sequence

NOTHING = "-"
_NUMBER = re.compile(r"((?:(?<==)-)?\d+(?:\.\d+)?(?:e[-+]\d+)?)")


def percent(value: float | None) -> str:
    return NOTHING if value is None else f"{value:.1f}"


def amount(value: float | None) -> str:
    """A time or size, to about two digits."""
    if value is None:
        return NOTHING
    return "<0.01" if value < 0.005 else f"{value:.{0 if value >= 10 else 1 if value >= 1 else 2}f}"


def p_value(p: float | None) -> str:
    if p is None:
        return NOTHING
    return "<0.001" if p < 0.001 else f"{p:.3f}"


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}" if number == 1 else f"{number} {noun}s"


def listed(words: Sequence[str]) -> str:
    """As in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def natural_order(name: str) -> list[str | float]:
    """A key that sorts `C=2` before `C=10`, whatever the case."""
    return [float(part) if place % 2 else part for place, part in enumerate(_NUMBER.split(name.casefold()))]


def shortened(text: str, characters: int = 36) -> str:
    """Text for a picture. The middle goes, since names often differ at their ends."""
    if len(text) <= characters:
        return text
    return f"{text[: characters // 2]}…{text[1 - (characters + 1) // 2 :]}"
