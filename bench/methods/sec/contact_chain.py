"""The chain of all the contacts that change during a window, cut down to a size that can be shown."""

from typing import NamedTuple

from bench.core.intervals import clip, total
from bench.core.scene import Pair
from bench.core.segment import Span
from bench.methods.sec.chain import Rows, event_chain, timeline
from bench.methods.sec.scene import Scene

FILLS = {"N": "#f2f2f2", "T": "#7fb6e3", "A": "#f3cf8e"}
"""The colour of each symbol."""


class ContactChain(NamedTuple):
    """`rows` has a row for each of `pairs`, which is called by its item of `names`, and a column for each
    of `frames`. `is_whole` says that nothing was left out."""

    rows: Rows
    pairs: list[Pair]
    names: list[str]
    frames: list[int]
    is_whole: bool


def contact_chain(scene: Scene, window: Span, max_rows: int, max_columns: int) -> ContactChain:
    """The longest contacts, the hands' first, up to their first `max_columns` key frames."""
    tracks = scene.tracks
    contacts = {pair: clip(times, window) for pair, times in tracks.contacts.items()}
    changing = [pair for pair, times in contacts.items() if times and list(times) != [window]]
    pairs = sorted(changing, key=lambda pair: -total(contacts[pair]))[:max_rows]
    pairs.sort(key=lambda pair: (not scene.hands.keys() & pair, contacts[pair][0]))
    changes = {frame for pair in pairs for period in contacts[pair] for frame in period}
    frames = sorted((changes | {window.start}) - {window.stop})
    rows = event_chain((timeline(tracks, *pair, window) for pair in pairs), frames[:max_columns])

    def name(node: int) -> str:
        return ("hand " if node in scene.hands else "") + tracks.name_of(node, window)

    names = [", ".join(map(name, sorted(pair, key=lambda node: node not in scene.hands))) for pair in pairs]
    is_whole = len(changing) <= max_rows and len(frames) <= max_columns
    return ContactChain(rows, pairs, names, frames[:max_columns], is_whole)
