"""The setting `hands`: which tracks are hands, and whether the truth is labelled for each of them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from bench.core.errors import BenchError
from bench.core.recording import Recording
from bench.core.scene import OBJECT_ZERO
from bench.core.segment import Segment
from bench.io.annotations.spelling import plain_spelling
from bench.protocols.protocol import some_of

_HANDS_OF_A_PERSON = 2


def with_hands(
    recording: Recording, stated: Sequence[str], spellings: Sequence[tuple[int, str]]
) -> Recording:
    """The recording with those of its tracks that `stated` gives by id or by name.

    `spellings` are each track's id and name as its files write them. Label maps and clouds are not read
    for this, so where there are no spellings every number is taken for an id. The names of masks count too.
    """
    if not stated:
        return recording
    if not spellings:
        numbers = [hand for hand in stated if hand.isdecimal() and hand not in recording.mask_names.values()]
        spellings = [(int(hand) or OBJECT_ZERO, hand) for hand in numbers]
    hands = {
        track: hand
        for hand in stated
        for track, spelling in (*spellings, *recording.mask_names.items())
        if plain_spelling(spelling) == plain_spelling(hand)
    }
    return replace(recording, hands=tuple(hands), hand_names=tuple(hands.values()))


def require_found(stated: Collection[str], recordings: Collection[Recording]) -> None:
    """Refuse a hand that no recording has. In some of them, a hand need not come into view."""
    tracked = {name for recording in recordings for name in recording.hand_names}
    prompted = {plain_spelling(prompt.name) for recording in recordings for prompt in recording.prompts}
    if strays := {hand for hand in stated if hand not in tracked and plain_spelling(hand) not in prompted}:
        raise BenchError(
            f"The setting hands has {some_of(strays)}, but no track has that id or name. "
            "Write each hand as the boxes, graphs, masks or prompts do."
        )


def labelled_hands(truth: Mapping[str, Sequence[Segment]], stated: Collection[str]) -> tuple[str, ...]:
    """The hands by name, if every segment says which of two hands it is for."""
    named = {segment.hand or "" for segments in truth.values() for segment in segments}
    if stated and (strays := named - {"", *stated}):
        raise BenchError(
            f"The column hand has {some_of(strays)}, and the setting hands has {some_of(stated)}. "
            "Call each hand the same in both."
        )
    hands = named | set(stated)
    return tuple(sorted(hands)) if "" not in hands and len(hands) == _HANDS_OF_A_PERSON else ()
