"""Why a span was named as it was: its groups, beside the mined groups that they matched."""

from collections.abc import Iterator, Sequence

import numpy as np

from bench.core.segment import Segment
from bench.methods.exhibits import Exhibit, Picture
from bench.methods.heads.svm import Svm
from bench.methods.method import Question, Shown
from bench.methods.superpixel.encoder import MaxN
from bench.methods.superpixel.explanation import deciding_matches, match_tiles, origins_of
from bench.methods.superpixel.figures import Sighting, Tile, tile_pictures
from bench.methods.superpixel.pooling import Timeline
from bench.methods.windows.composed import ComposedMethod

_MATCHES, _PLAIN_GROUPS = 2, 4
_MATCH_NOTE = (
    "Red is a group of this recording, with what it adds to the class's score. "
    "Blue is the mined training group that it matched."
)

_Row = tuple[str, list[Tile], str]
"""An exhibit's title, tiles and note."""


def group_exhibits(
    method: ComposedMethod, train: Sequence[Shown], questions: Sequence[Question]
) -> list[list[Exhibit]]:
    """For each question, the groups that spoke for the predicted class and for the true one.

    That takes Max-N pooling and SVMs. With other parts, some of the span's groups are shown.
    """
    if isinstance(method.encoding, MaxN) and isinstance(method.head, Svm):
        origins = origins_of(method.encoding.vocabulary, train)
        rows = [list(_matched(method, method.encoding, origins, question)) for question in questions]
    else:
        rows = [[_some_groups(question)] for question in questions]
    pictures = dict(tile_pictures(tile for own in rows for _, tiles, _ in own for tile in tiles))

    def picture(tile: Tile) -> Picture:
        return Picture(f"{tile.caption} ({tile.sighting.place})", pictures[tile])

    return [[Exhibit(title, list(map(picture, tiles)), note) for title, tiles, note in own] for own in rows]


def _matched(
    method: ComposedMethod, encoder: MaxN, origins: Sequence[Sighting], question: Question
) -> Iterator[_Row]:
    timeline = Timeline(question.shown.features)
    for label, role in question.labels.items():
        if label in method.classes:
            matches = deciding_matches(
                method, encoder, question.shown, timeline, Segment(*question.span, label)
            )
            tiles = match_tiles(method, encoder, matches[:_MATCHES], origins)
            note = _MATCH_NOTE if tiles else "No group matched better than usual."
            yield f"Groups that spoke for {label} ({role})", tiles, note


def _some_groups(question: Question) -> _Row:
    rows = Timeline(question.shown.features).rows_in(question.span)
    places = np.linspace(0, len(rows) - 1, min(len(rows), _PLAIN_GROUPS)).astype(int)
    tiles = [Tile(Sighting(question.shown, int(rows[place])), "A group") for place in places]
    return "Superpixel groups", tiles, f"There are {len(rows)} groups in this span."
