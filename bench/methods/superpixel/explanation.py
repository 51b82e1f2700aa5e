"""Why the method decides as it does: the mined groups, and the groups that matched them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bench.core.segment import Segment, Span
from bench.io.tables import write_csv
from bench.methods.heads.svm import Svm
from bench.methods.method import Features, Floats, Shown
from bench.methods.superpixel.encoder import MaxN
from bench.methods.superpixel.figures import Sheet, Sighting, Tile, save_sheets
from bench.methods.superpixel.pooling import Timeline, Vocabulary
from bench.methods.windows import WindowMethod
from bench.methods.windows.spans import centred_window

_EXPLAINED_WINDOWS = 16
_BEST_GROUPS = 4
_DECIDING_GROUPS = 3
_DRAWN_CLASSES = 24
_DRAWN_SPANS = 8
_LISTED_SPANS = 2000


class Match(NamedTuple):
    """A group of a test recording, and the mined group that it matched."""

    sighting: Sighting
    mined: int
    similarity: float
    evidence: float


class Decision(NamedTuple):
    segment: Segment
    matches: list[Match]


def write_explanations(
    folder: Path, method: WindowMethod, encoder: MaxN, train: Sequence[Shown], test: Sequence[Shown]
) -> None:
    """Write `mined-groups` and `decisions`, each as a picture and a table, `weights` and `foreground`.

    There are `decisions` only with the SVMs as head, whose margin is a sum over the mined groups.
    """
    vocabulary, mined = encoder.vocabulary, encoder.vocabulary.mined
    names, ranks = _names_and_ranks(method, encoder)
    origins = origins_of(vocabulary, train)
    _write(folder / "weights.csv", [dict(zip(vocabulary.bins, vocabulary.weights, strict=True))])
    _write(folder / "foreground.csv", map(_foreground, (*train, *test)))
    table = [
        {"class": names[index], "rank": ranks[index], "discriminability": mined.discriminability[index]}
        | {"representativeness": mined.representativeness[index]}
        | (_whereabouts(origins[index]) if origins else {})
        for index in range(len(names))
    ]
    _write(folder / "mined-groups.csv", table)
    best: dict[str, list[Tile]] = {}
    for index in np.flatnonzero(ranks <= _BEST_GROUPS) if origins else ():
        scores = f"discr. {mined.discriminability[index]:.2f}, repr. {mined.representativeness[index]:.2f}"
        best.setdefault(names[index], []).append(Tile(origins[index], scores))
    sheets: dict[Path, Sheet] = {folder / "mined-groups.png": list(best.items())[:_DRAWN_CLASSES]}
    if isinstance(method.head, Svm):
        sheets[folder / "decisions.png"] = _write_decisions(folder, method, encoder, test, origins)
    save_sheets(sheets)


def _write_decisions(
    folder: Path, method: WindowMethod, encoder: MaxN, test: Sequence[Shown], origins: Sequence[Sighting]
) -> Sheet:
    """Write the table, and give the tiles of the picture."""
    names, ranks = _names_and_ranks(method, encoder)
    decisions = [decision for shown in test for decision in _decisions(method, encoder, shown, len(test))]
    table = [
        {
            "recording": match.sighting.shown.recording.id,
            "span_start": segment.start,
            "span_stop": segment.stop,
        }
        | {"label": segment.label, "mined_class": names[match.mined], "mined_rank": ranks[match.mined]}
        | {"similarity": match.similarity, "evidence": match.evidence, **_whereabouts(match.sighting)}
        for segment, matches in decisions
        for match in matches
    ]
    _write(folder / "decisions.csv", table)
    return [
        (
            f"{segment.label}\n{segment.start} to {segment.stop}",
            match_tiles(method, encoder, matches, origins),
        )
        for segment, matches in _one_per_label(decisions)
    ]


def match_tiles(
    method: WindowMethod, encoder: MaxN, matches: Sequence[Match], origins: Sequence[Sighting]
) -> list[Tile]:
    """Each matching group, followed by the mined group that it matched if the `origins` are known."""
    names, ranks = _names_and_ranks(method, encoder)
    tiles = []
    for match in matches:
        tiles.append(Tile(match.sighting, f"adds {match.evidence:.3f}, similarity {match.similarity:.2f}"))
        if origins:
            caption = f"to {names[match.mined]} {ranks[match.mined]}"
            tiles.append(Tile(origins[match.mined], caption, for_comparison=True))
    return tiles


def _names_and_ranks(method: WindowMethod, encoder: MaxN) -> tuple[list[str], NDArray[np.intp]]:
    """Each mined group's class, and its rank within the class, from 1."""
    classes = encoder.vocabulary.mined.classes
    ranks = np.arange(len(classes)) - classes.searchsorted(classes) + 1
    return [method.classes[index] for index in classes], ranks


def origins_of(vocabulary: Vocabulary, train: Sequence[Shown]) -> list[Sighting]:
    """The training group that each mined one is, found by its descriptor; none unless all are found."""
    wanted = [descriptor.tobytes() for descriptor in vocabulary.mined.descriptors]
    found: dict[bytes, Sighting | None] = dict.fromkeys(wanted)
    for shown in train:
        for row, descriptor in enumerate(np.asarray(shown.features.arrays["descriptors"])):
            if (key := descriptor.tobytes()) in found:
                found[key] = found[key] or Sighting(shown, row)
    origins = [sighting for key in wanted if (sighting := found[key])]
    return origins if len(origins) == len(wanted) else []


def _decisions(method: WindowMethod, encoder: MaxN, shown: Shown, n_shown: int) -> Iterator[Decision]:
    """The `deciding_matches` of the recording's longest spans."""
    timeline = Timeline(shown.features)
    longest = sorted(shown.segments, key=lambda segment: -segment.span.length)[: _LISTED_SPANS // n_shown + 1]
    for segment in sorted(longest, key=lambda segment: segment.span):
        if matches := deciding_matches(method, encoder, shown, timeline, segment):
            yield Decision(segment, matches)


def deciding_matches(
    method: WindowMethod, encoder: MaxN, shown: Shown, timeline: Timeline, segment: Segment
) -> list[Match]:
    """The groups of `timeline` whose matches added most to the label of `segment`, each group once."""
    added, seen = _evidence(method, encoder, shown.features, segment)
    rows = timeline.rows_in(seen)
    strongest = np.argsort(-added, kind="stable")[: min(np.count_nonzero(added > 0), 32)]
    if not len(rows) or not len(strongest):
        return []
    best = rows[encoder.vocabulary.best_matches(timeline.descriptors[rows], strongest)]
    similarities = encoder.vocabulary.similarity(timeline.descriptors[best], strongest).diagonal()
    matches: dict[int, Match] = {}
    for row, index, similarity in zip(best.tolist(), strongest.tolist(), similarities, strict=True):
        matches.setdefault(row, Match(Sighting(shown, row), index, similarity, float(added[index])))
    return list(matches.values())[:_DECIDING_GROUPS]


def _evidence(
    method: WindowMethod, encoder: MaxN, features: Features, segment: Segment
) -> tuple[Floats, Span]:
    """What each mined group adds to the margin of `segment`'s label, and the frames that had a say.

    It is counted from the usual training span, and is 0 for a group that matches no better than usual.
    """
    svm, spans = method.head, [segment.span]
    assert isinstance(svm, Svm)
    if encoder.segmenting:
        centres = np.linspace(segment.start, segment.stop - 1, _EXPLAINED_WINDOWS).astype(int).tolist()
        spans = [centred_window(centre, method.window, features.n_frames) for centre in centres]
    vectors = np.array(list(encoder.vocabulary.pooled(features, spans)))
    excess = svm.mapped(vectors).mean(axis=0) - svm.mapped(encoder.usual)
    shares = svm.planes.weights[method.classes.index(segment.label)] * excess
    n_mined = len(encoder.vocabulary.mined.classes)
    best, usual = (each.reshape(-1, n_mined).max(axis=0) for each in (vectors.mean(axis=0), encoder.usual))
    return shares.reshape(-1, n_mined).sum(axis=0) * (best > usual), Span(spans[0].start, spans[-1].stop)


def _one_per_label(decisions: Sequence[Decision]) -> list[Decision]:
    """The surest span of each label, for the labels with the surest."""
    surest: dict[str, Decision] = {}
    for decision in sorted(decisions, key=lambda decision: -(decision.segment.score or 0)):
        surest.setdefault(decision.segment.label, decision)
    return list(surest.values())[:_DRAWN_SPANS]


def _foreground(shown: Shown) -> dict[str, Any]:
    on_surface = np.count_nonzero(shown.features.arrays["on_surface"])
    return {
        "recording": shown.recording.id,
        "frames_above_work_surface": on_surface,
        "frames_on_moving_regions": shown.features.n_frames - on_surface,
        "groups": len(shown.features.arrays["frames"]),
    }


def _whereabouts(sighting: Sighting) -> dict[str, Any]:
    arrays = sighting.shown.features.arrays
    values = *arrays["frames"][sighting.row].tolist(), *arrays["branchings"][sighting.row].tolist()
    columns = dict(zip(("group_start", "group_stop", "bifurcations", "loops"), values, strict=True))
    return {"recording": sighting.shown.recording.id, **columns}


def _write(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    if table := list(rows):
        write_csv(path, list(table[0]), table, ".4f")
