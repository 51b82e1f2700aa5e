"""The secondary objects of a manipulation, and its chain written by role (section 3.6)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bench.core.segment import Span
from bench.methods.sec.chain import Rows
from bench.methods.sec.decomposition import Grasp
from bench.methods.sec.runs import clip, hull, intersect, share, total, unite
from bench.methods.sec.scene import Scene

Timeline = tuple[tuple[int, str], ...]
"""One row of a chain: each relation with the frame at which it begins. The first frame is nominal."""

_EVER = -1
_SALIENCE = {"NA": 0.8, "AN": 0.8, "NT": 0.7, "TN": 0.7, "TT": 0.0}
"""By the relations before and after. A passing contact (NN) scores twice its share of the manipulation."""


@dataclass(frozen=True)
class Secondary:
    """An object whose contact with the primary object changes during a manipulation.

    `before` and `after` are its settled relations to the primary object, and `contact` the time from the
    first touch to the last. `steadier` holds it meanwhile. `offspring` appear during the contact, as
    slices do. `salience` ranks secondary objects where only one action may be named.
    """

    node: int
    before: str
    after: str
    contact: Span
    salience: float
    rows: tuple[Timeline, ...]
    steadier: int | None = None
    offspring: tuple[int, ...] = ()

    @property
    def passing(self) -> bool:
        return self.before == self.after == "N"


@dataclass(frozen=True)
class Manipulation:
    """A grasp with its secondary objects, the most salient first."""

    grasp: Grasp
    secondaries: tuple[Secondary, ...]

    def timelines(self, secondaries: Sequence[Secondary]) -> list[Timeline]:
        return [_block(self.grasp.span), *(row for secondary in secondaries for row in secondary.rows)]

    def key_frames(self, secondaries: Sequence[Secondary]) -> tuple[int, ...]:
        """Where the primitives of the stream with these secondary objects begin, and where the last ends."""
        return tuple(sorted({frame for row in self.timelines(secondaries) for frame, _ in row} - {_EVER}))

    def chain(self, secondaries: Sequence[Secondary]) -> Rows:
        """The hand against the primary object, then the rows of each of `secondaries`."""
        frames = (_EVER, *self.key_frames(secondaries))
        return tuple(
            "".join(next(symbol for start, symbol in reversed(row) if start <= frame) for frame in frames)
            for row in self.timelines(secondaries)
        )


def assign_roles(scene: Scene, grasp: Grasp) -> Manipulation:
    """Find what the primary object meets or leaves, and drop the contacts that are noise."""
    parts = _parts(scene, grasp)
    touched: dict[int, list[Span]] = {}
    for part in parts:
        for other, runs in scene.tracks.touching(part, _watched(scene, grasp, part)).items():
            if other not in parts and other not in scene.hands:
                touched[other] = unite([*touched.get(other, ()), *runs])
    describe = _settled if scene.parsing.settle_rows else _literal
    found = [
        secondary
        for node, runs in touched.items()
        if (secondary := describe(scene, grasp, parts, node, runs))
    ]
    found = [_demote_part(scene, grasp, secondary, found) for secondary in _adopt_offspring(scene, found)]
    if not found and scene.parsing.unseen_contacts:
        found = _unseen(scene, grasp)
    if any(secondary.salience for secondary in found):
        found = [secondary for secondary in found if secondary.salience]
    return Manipulation(grasp, tuple(sorted(found, key=lambda s: (-s.salience, -s.contact.length, s.node))))


def _block(span: Span) -> Timeline:
    return ((_EVER, "N"), (span.start, "T"), (span.stop, "N"))


def _watched(scene: Scene, grasp: Grasp, *nodes: int) -> Span:
    """The grasp with the quiet time around it, which ends when a hand takes one of `nodes`."""
    span, extent = grasp.span, scene.tracks.extent
    start = max(extent.start, span.start - scene.settle_frames)
    stop = min(extent.stop, span.stop + scene.settle_frames)
    for node in nodes:
        for run in clip(scene.handled[node], Span(start, stop)):
            if run.stop < span.start - 1:
                start = max(start, run.stop)
            if run.start > span.stop + 1:
                stop = min(stop, run.start)
    return Span(start, stop)


def _parts(scene: Scene, grasp: Grasp) -> list[int]:
    """The primary object and what never parts from it in view: its other segments, or its load."""
    tracks = scene.tracks
    window = _watched(scene, grasp, grasp.primary)
    seen = clip(tracks.presence[grasp.primary], window)
    return [grasp.primary] + [
        other
        for other, runs in tracks.touching(grasp.primary, window).items()
        if other not in scene.hands
        and runs[0].start <= grasp.span.start
        and total(unite(runs, scene.flicker_frames))
        >= total(intersect(seen, clip(tracks.presence[other], window))) - 2
    ]


def _settled(scene: Scene, grasp: Grasp, parts: list[int], node: int, runs: list[Span]) -> Secondary | None:
    """The row low-pass filtered to its state before, its contact, and its state after."""
    span, window = grasp.span, _watched(scene, grasp, grasp.primary, node)
    earlier = Span(window.start, max(span.start, window.start + 1))
    later = Span(min(span.stop, window.stop - 1), window.stop)
    before, after = (_state(scene, parts, node, quiet) for quiet in (earlier, later))
    # Changes are moved inside the grasp: it is the hand that causes them, however late it is seen.
    inner = Span(span.start + 1, span.stop - 1)
    inside = clip(runs, inner)
    if inner.length < 2 or not (inside or before + after in ("NT", "TN")):
        return None
    contact = hull(inside) if inside else Span(inner.start, inner.stop)
    row = [(_EVER, before)]
    row += [(contact.start, "T")] if before != "T" else []
    row += [(contact.stop, after)] if after != "T" else []
    if before + after == "NN":
        steadier = (
            scene.steadier(node, contact, grasp.primary, span.start) if scene.parsing.steadying_row else None
        )
        busy = share(scene.tracks.unbroken(grasp.primary, node, runs, scene.settle_frames), span)
        if steadier is None and busy < scene.parsing.brush_share:
            return None
        rows = (tuple(row),) if steadier is None else (tuple(row), _block(span))
        return Secondary(node, before, after, contact, 2 * busy + (steadier is not None), rows, steadier)
    if before + after == "TT":
        apart = [Span(a.stop, b.start) for a, b in zip(runs, runs[1:], strict=False)]
        lifted = max(clip(apart, inner), key=lambda gap: gap.length, default=Span(0, 0))
        if lifted.length < span.length / 2 or _state(scene, parts, node, lifted) != "N":
            return None
        row += [(lifted.start, "N"), (lifted.stop, "T")]
    if before + after not in _SALIENCE:
        return None
    return Secondary(node, before, after, contact, _SALIENCE[before + after], (tuple(row),))


def _state(scene: Scene, parts: list[int], node: int, window: Span) -> str:
    """The node's relation to the primary object. Only the node's own absence counts as A."""
    if share(scene.tracks.presence[node], window) <= 1 / 4:
        return "A"
    return "T" if any(scene.state(part, node, window) == "T" for part in parts) else "N"


def _literal(scene: Scene, grasp: Grasp, parts: list[int], node: int, runs: list[Span]) -> Secondary | None:
    """The row as the tracker gave it, if it holds both N and T."""
    tracks, window = scene.tracks, Span(grasp.span.start - 1, grasp.span.stop + 1)
    edges = {edge for run in [*clip(runs, window), *clip(tracks.presence[node], window)] for edge in run}
    row: list[tuple[int, str]] = []
    for frame in sorted((edges | {window.start}) - {window.stop}):
        symbol = tracks.relation(grasp.primary, node, frame)
        if not row or symbol != row[-1][1]:
            row.append((frame if row else _EVER, symbol))
    if not {"N", "T"} <= {symbol for _, symbol in row}:
        return None
    return Secondary(node, row[0][1], row[-1][1], hull(runs), share(runs, window), (tuple(row),))


def _adopt_offspring(scene: Scene, found: list[Secondary]) -> list[Secondary]:
    """What appears while the primary object works on something belongs to that work, as a slice does."""
    adopted: set[int] = set()
    result = []
    for secondary in found:
        if secondary.passing:
            during = range(secondary.contact.start, secondary.contact.stop + scene.settle_frames)
            offspring = [s.node for s in found if s.before == "A" and s.contact.start in during]
            adopted.update(offspring)
            secondary = replace(secondary, offspring=tuple(offspring))
        result.append(secondary)
    return [secondary for secondary in result if secondary.node not in adopted]


def _demote_part(scene: Scene, grasp: Grasp, secondary: Secondary, found: list[Secondary]) -> Secondary:
    """What comes into or goes out of view on another secondary object may be just a face of that object."""
    if "A" not in (secondary.before, secondary.after):
        return secondary
    bases = (s.node for s in found if {s.before, s.after} == {"N", "T"})
    if any(scene.beside(secondary.node, base, grasp.span) for base in bases):
        return replace(secondary, salience=_SALIENCE["NT"] * secondary.salience)
    return secondary


def _unseen(scene: Scene, grasp: Grasp) -> list[Secondary]:
    """The one untouched object that vanishes or appears during a grasp in which nothing else happens.

    A cover touches what it hides for a few frames only, which a tracker can miss.
    """
    tracks, span = scene.tracks, grasp.span
    window = _watched(scene, grasp, grasp.primary)
    found = []
    for node in tracks.coming_or_going(Span(span.start + 2, span.stop - 2)):
        seen = clip(tracks.presence[node], window)
        if node in scene.hands or node == grasp.primary or len(seen) > 1 or tracks.touching(node, window):
            continue
        start, stop = seen[0]
        if start == window.start and stop < span.stop - 1:
            states, contact = "NA", Span(stop - 1, stop)
        elif stop == window.stop and start > span.start:
            states, contact = "AN", Span(start, start + 1)
        else:
            continue
        row = ((_EVER, states[0]), (contact.start, "T"), (contact.stop, states[1]))
        found.append(Secondary(node, states[0], states[1], contact, _SALIENCE[states] / 2, (row,)))
    return found if len(found) == 1 else []
