"""When two typed names are the same, and when they are suspiciously alike."""

import re
import unicodedata

_INVISIBLE = str.maketrans("\u00a0\u2007\u2009\u202f", "    ", "\u200b\ufeff")


def tidied(text: str) -> str:
    """Text without the differences that cannot be seen: accents composed, and every space a plain one."""
    if text.isascii():
        return text.strip()
    return unicodedata.normalize("NFC", text.translate(_INVISIBLE)).strip()


def plain_spelling(name: str) -> str:
    """A name without its case, its spacing, a final full stop and a number's leading zeros."""
    plain = " ".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")
    return re.sub(r"^0+(?=\d)", "", plain) if plain.isdecimal() else plain
