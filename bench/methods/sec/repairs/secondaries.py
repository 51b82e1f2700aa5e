"""What a primary object meets or leaves: the secondary objects of a grasp, de-noised (section 3.6)."""

from dataclasses import replace
from itertools import pairwise

from bench.core.segment import Span
from bench.methods.sec.decomposition import Grasp
from bench.methods.sec.intervals import clip, hull, intersect, share, total, unite
from bench.methods.sec.roles import EVER, Manipulation, Secondary, Timeline, block
from bench.methods.sec.scene import Scene

_SALIENCE = {"NA": 0.8, "AN": 0.8, "NT": 0.7, "TN": 0.7}
"""By the relations before and after. A passing contact (NN) scores twice its share of the manipulation,
and a further row adds 1."""


def assign_roles(scene: Scene, grasp: Grasp) -> Manipulation:
    """The grasp with its secondary objects, less those that only repeat a more salient one."""

    def repeats(new: Secondary, old: Secondary) -> bool:
        if new.before == new.after == "N":
            # A tool works on one thing at a time, and pouring may knock against the bowl.
            return bool(new.contact.overlap(old.contact)) and (old.before == old.after or len(old.rows) > 1)
        if new.before == "A" and old.before == old.after and len(old.rows) > 1:
            # What appears under a working tool is a piece, however late it is seen.
            return new.contact.start >= old.contact.start
        alike = (new.before, new.after) == (old.before, old.after)
        return alike and scene.beside(new.node, old.node, grasp.span)

    kept: list[Secondary] = []
    for new in sorted(
        _Watch(scene, grasp).secondaries(), key=lambda s: (-s.salience, -s.contact.length, s.node)
    ):
        if not any(repeats(new, old) for old in kept):
            kept.append(new)
    return Manipulation(grasp, tuple(kept))


class _Watch:
    """One grasp and the quiet time around it."""

    def __init__(self, scene: Scene, grasp: Grasp) -> None:
        self.scene, self.tracks, self.primary, self.span = scene, scene.tracks, grasp.primary, grasp.span
        # Changes are moved inside the grasp: it is the hand that causes them, however late they are seen.
        self.inner = Span(self.span.start + 1, self.span.stop - 1)
        self.window = self._window()
        self.parts = [self.primary, *filter(self._is_part, self.tracks.touching(self.primary, self.window))]

    def secondaries(self) -> list[Secondary]:
        if self.inner.length < 2:
            return []
        touched: dict[int, list[Span]] = {}
        for part in self.parts:
            for other, times in self.tracks.touching(part, self.window).items():
                if other not in self.parts and other not in self.scene.hands:
                    touched[other] = unite([*touched.get(other, ()), *times])
        describe = self._settled if self.scene.parsing.settle_rows else self._literal
        found = [secondary for node, times in touched.items() if (secondary := describe(node, times))]
        adopted = {node for secondary in found for node in secondary.offspring}
        found = [self._demoted(secondary, found) for secondary in found if secondary.node not in adopted]
        if not found and self.scene.parsing.unseen_contacts:
            return self._unseen()
        return [secondary for secondary in found if secondary.salience] or found

    def _window(self, *nodes: int) -> Span:
        """The grasp with the quiet time, which ends when a hand takes its object or one of `nodes`."""
        span, extent, settle = self.span, self.tracks.extent, self.scene.settle_frames
        start, stop = max(extent.start, span.start - settle), min(extent.stop, span.stop + settle)
        for node in (self.primary, *nodes):
            for period in clip(self.scene.handled[node], Span(start, stop)):
                if period.stop < span.start - 1:
                    start = max(start, period.stop)
                if period.start > span.stop + 1:
                    stop = min(stop, period.start)
        return Span(start, stop)

    def _quiet(self, *nodes: int) -> tuple[Span, Span]:
        """The times before and after the grasp, each of one frame at least."""
        window = self._window(*nodes)
        return (
            Span(window.start, max(self.span.start, window.start + 1)),
            Span(min(self.span.stop, window.stop - 1), window.stop),
        )

    def _is_part(self, node: int) -> bool:
        """Whether `node` is never seen apart from the primary object: its other segment, or its load."""
        times = clip(self.tracks.partners[self.primary][node], self.window)
        seen = [clip(self.tracks.presence[each], self.window) for each in (self.primary, node)]
        return (
            node not in self.scene.hands
            and times[0].start <= self.span.start
            and total(unite(times, self.scene.flicker_frames)) >= total(intersect(*seen)) - 2
        )

    def _state(self, node: int, window: Span) -> str:
        """The node's relation to the primary object. Only the node's own absence counts as A."""
        if share(self.tracks.presence[node], window) <= 1 / 4:
            return "A"
        return "T" if any(self.scene.state(part, node, window) == "T" for part in self.parts) else "N"

    def _settled(self, node: int, times: list[Span]) -> Secondary | None:
        """The row low-pass filtered to its state before, its contact, and its state after."""
        before, after = (self._state(node, quiet) for quiet in self._quiet(node))
        inside = clip(times, self.inner)
        if not inside and {before, after} != {"N", "T"}:
            return None
        contact = hull(inside or [self.inner])
        if before == after == "N":
            # A contact that ends in absence goes on until the object shows again: the tool is covering it.
            shown = clip(self.tracks.presence[node], Span(contact.stop, self.inner.stop))
            return self._passing(node, times, Span(contact.start, shown[0].start) if shown else contact)
        if before == after == "T":
            return self._lifted(node, times, contact)
        if before + after not in _SALIENCE:
            return None
        rows = (block(contact, before, after), *self._transfer(node, contact, before + after))
        return Secondary(node, before, after, contact, _SALIENCE[before + after] + len(rows) - 1, rows)

    def _passing(self, node: int, times: list[Span], contact: Span) -> Secondary | None:
        """Work on an object, with a row for the hand that steadies it or else for the pieces that it yields.

        A brief contact with neither is an accident. A long one yields only what appears right against it.
        """
        scene = self.scene
        steadier = scene.steadier(node, contact, self.parts, self.span.start)
        busy = share(self.tracks.unbroken(self.primary, node, times, scene.settle_frames), self.span)
        brief = busy < scene.parsing.brush_share
        offspring = self._offspring(contact)
        yields = bool(offspring) and busy >= scene.parsing.brush_share / 2
        if not brief:
            births = (self.tracks.touching(new, self._first_frames(new)) for new in offspring)
            yields = any(company.keys() & {node, *self.parts} for company in births)
        if busy < scene.parsing.brush_share / 8 or (brief and steadier is None and not yields):
            return None
        rows = [block(contact)]
        if scene.parsing.context_rows and steadier is not None:
            rows.append(block(self.span))
        elif scene.parsing.context_rows and yields:
            rows.append(block(contact, "A"))
        return Secondary(node, "N", "N", contact, 2 * busy + len(rows) - 1, tuple(rows), steadier, offspring)

    def _first_frames(self, node: int) -> Span:
        born = self.tracks.life(node).start
        return Span(born, born + 2)

    def _offspring(self, work: Span) -> tuple[int, ...]:
        """What first appears during `work` or just after, and then lies apart from the tool."""
        during = Span(work.start + 1, min(self.span.stop, work.stop + self.scene.settle_frames // 2))
        return tuple(
            other
            for other in self.tracks.coming_or_going(during)
            if other not in self.scene.hands
            and during.start <= self.tracks.life(other).start
            and self._state(other, self._quiet()[1]) == "N"
        )

    def _lifted(self, node: int, times: list[Span], contact: Span) -> Secondary | None:
        """An object that is left for most of the grasp and then rejoined. It counts if nothing else does."""
        apart = clip([Span(a.stop, b.start) for a, b in pairwise(times)], self.inner)
        lifted = max(apart, key=lambda gap: gap.length, default=Span(0, 0))
        if lifted.length < self.span.length / 2 or self._state(node, lifted) != "N":
            return None
        return Secondary(
            node, "T", "T", contact, 0, (((EVER, "T"), (lifted.start, "N"), (lifted.stop, "T")),)
        )

    def _transfer(self, node: int, contact: Span, change: str) -> list[Timeline]:
        """The row of a third object that `node` joins as it leaves the primary one, or leaves as it joins.

        This tells pouring and scooping, in which the secondary object changes its place, from taking down
        and putting on top, in which it stays where it is.
        """
        scene, quiet = self.scene, self._quiet(node)
        if change not in ("TN", "NT") or not scene.parsing.context_rows:
            return []
        for other in self.tracks.touching(node, hull(quiet)):
            if other in self.parts or other in scene.hands or clip(scene.handled[other], self.span):
                continue
            shares = [share(self.tracks.partners[node][other], window) for window in quiet]
            states = "".join(scene.state(node, other, window) for window in quiet)
            if states == change[::-1] and min(shares) == 0:
                moment = contact.stop if change == "TN" else contact.start
                return [((EVER, states[0]), (moment, states[1]))]
        return []

    def _literal(self, node: int, times: list[Span]) -> Secondary | None:
        """The row as the tracker gave it, if it holds both N and T."""
        window = Span(self.span.start - 1, self.span.stop + 1)
        edges = {
            e for period in [*clip(times, window), *clip(self.tracks.presence[node], window)] for e in period
        }
        row: list[tuple[int, str]] = []
        for frame in sorted((edges | {window.start}) - {window.stop}):
            symbol = self.tracks.relation(self.primary, node, frame)
            if not row or symbol != row[-1][1]:
                row.append((frame if row else EVER, symbol))
        if not {"N", "T"} <= {symbol for _, symbol in row}:
            return None
        return Secondary(node, row[0][1], row[-1][1], hull(times), share(times, window), (tuple(row),))

    def _demoted(self, secondary: Secondary, found: list[Secondary]) -> Secondary:
        """What comes into or goes out of view on another secondary object may be just a face of that one."""
        bases = (other.node for other in found if {other.before, other.after} == {"N", "T"})
        if "A" in (secondary.before, secondary.after) and any(
            self.scene.beside(secondary.node, base, self.span) for base in bases
        ):
            return replace(secondary, salience=_SALIENCE["NT"] * secondary.salience)
        return secondary

    def _unseen(self) -> list[Secondary]:
        """The one untouched object that vanishes or appears during a grasp in which nothing else happens.

        A cover touches what it hides for a few frames only, which a tracker can miss.
        """
        found = []
        during = Span(self.inner.start + 1, self.inner.stop - 1)
        for node in self.tracks.coming_or_going(during):
            if node in self.scene.hands or self.tracks.touching(node, self.window):
                continue
            seen = clip(self.tracks.presence[node], self.window)
            shares = [share(seen, quiet) for quiet in self._quiet()]
            if shares == [1, 0] and seen[-1].stop < during.stop and len(seen) <= 2:
                before, after, contact = "N", "A", Span(seen[-1].stop - 1, seen[-1].stop)
            elif shares == [0, 1] and during.start <= seen[0].start and len(seen) <= 2:
                before, after, contact = "A", "N", Span(seen[0].start, seen[0].start + 1)
            else:
                continue
            row = block(contact, before, after)
            found.append(Secondary(node, before, after, contact, _SALIENCE[before + after] / 2, (row,)))
        return found if len(found) == 1 else []
