"""What a primary object meets or leaves: the secondary objects of a grasp, de-noised (section 3.6)."""

from dataclasses import replace

from bench.core.intervals import clip, hull, intersect, share, total, unite
from bench.core.segment import Span
from bench.methods.sec.chain import EVER, Timeline
from bench.methods.sec.decomposition import Grasp
from bench.methods.sec.repairs.relations import GLIMPSE, beside, prevailing, steadier_of
from bench.methods.sec.roles import Secondary, contact_row
from bench.methods.sec.scene import Scene

_SALIENCE = {"NA": 0.8, "AN": 0.8, "NT": 0.7, "TN": 0.7, "NN": 2}
"""By the relations before and after. NN is multiplied by its share of the grasp, and a further row adds 1."""

_KNOCK, _SCRAPE = 1 / 8, 1 / 2
"""Below these parts of `brush_share`, a contact is an accident even on a held object, or if pieces appear."""

_BIRTH_FRAMES, _LATE_SETTLES = 2, 0.5
"""A piece's first frames show what it came off, and it may show up this share of `settle_s` late."""


class Surroundings:
    """One grasp and the quiet time around it."""

    def __init__(self, scene: Scene, grasp: Grasp) -> None:
        self.scene, self.tracks, self.primary, self.span = scene, scene.tracks, grasp.primary, grasp.span
        # Changes are moved inside the grasp: it is the hand that causes them, however late they are seen.
        self.inner = Span(self.span.start + 1, self.span.stop - 1)
        self.window = self._window()
        self.parts = [self.primary, *filter(self._is_part, self.tracks.touching(self.primary, self.window))]

    def secondaries(self) -> list[Secondary]:
        """The most salient first, less those that only repeat a more salient one."""
        if self.inner.length <= 1:
            return []
        touched: dict[int, list[Span]] = {}
        for part in self.parts:
            for other, times in self.tracks.touching(part, self.window).items():
                if other not in self.parts and other not in self.scene.hands:
                    touched[other] = unite([*touched.get(other, ()), *times])
        found = [secondary for node, times in touched.items() if (secondary := self._settled(node, times))]
        adopted = {node for secondary in found for node in secondary.offspring}
        found = [self._demoted(secondary, found) for secondary in found if secondary.node not in adopted]
        kept: list[Secondary] = []
        for new in sorted(found, key=lambda s: (-s.salience, -s.contact.length, s.node)):
            if not any(self._repeats(new, old) for old in kept):
                kept.append(new)
        return kept

    def _repeats(self, new: Secondary, old: Secondary) -> bool:
        if new.before == new.after == "N":
            # A tool works on one thing at a time, and pouring may knock against the bowl.
            return bool(new.contact.overlap(old.contact)) and (old.before == old.after or len(old.rows) > 1)
        alike = (new.before, new.after) == (old.before, old.after)
        return alike and beside(self.scene, new.node, old.node, self.span)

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
            and total(unite(times, self.scene.flicker_frames)) >= total(intersect(*seen))
        )

    def _state(self, node: int, window: Span) -> str:
        """The node's relation to the primary object. Only the node's own absence counts as A."""
        if share(self.tracks.presence[node], window) <= GLIMPSE:
            return "A"
        return "T" if any(prevailing(self.scene, part, node, window) == "T" for part in self.parts) else "N"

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
        if before + after not in _SALIENCE:
            return None
        rows = (contact_row(contact, before, after), *self._transfer(node, contact, before + after))
        return Secondary(node, before, after, contact, _SALIENCE[before + after] + len(rows) - 1, rows)

    def _passing(self, node: int, times: list[Span], contact: Span) -> Secondary | None:
        """Work on an object, with a row for the hand that steadies it or else for the pieces that it yields.

        A brief contact with neither is an accident. A long one yields only what appears right against it.
        """
        scene = self.scene
        steadier = steadier_of(scene, node, contact, self.parts, self.span.start)
        busy = share(self.tracks.unbroken(self.primary, node, times, scene.settle_frames), self.span)
        brief = busy < scene.parsing.brush_share
        offspring = self._offspring(contact)
        if brief:
            yields = bool(offspring) and busy >= _SCRAPE * scene.parsing.brush_share
        else:
            yields = any(self._first_touches(new) & {node, *self.parts} for new in offspring)
        if busy < _KNOCK * scene.parsing.brush_share or (brief and steadier is None and not yields):
            return None
        rows = [contact_row(contact)]
        if scene.parsing.context_rows and steadier is not None:
            rows.append(contact_row(self.span))
        elif scene.parsing.context_rows and yields:
            rows.append(contact_row(contact, "A"))
        salience = _SALIENCE["NN"] * busy + len(rows) - 1
        return Secondary(node, "N", "N", contact, salience, tuple(rows), steadier, offspring)

    def _first_touches(self, node: int) -> set[int]:
        born = self.tracks.life(node).start
        return set(self.tracks.touching(node, Span(born, born + _BIRTH_FRAMES)))

    def _offspring(self, work: Span) -> tuple[int, ...]:
        """What first appears during `work` or just after, and then lies apart from the tool."""
        late = int(_LATE_SETTLES * self.scene.settle_frames)
        during = Span(work.start + 1, min(self.span.stop, work.stop + late))
        return tuple(
            other
            for other in self.tracks.coming_or_going(during)
            if other not in self.scene.hands
            and during.start <= self.tracks.life(other).start
            and self._state(other, self._quiet()[1]) == "N"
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
            states = "".join(prevailing(scene, node, other, window) for window in quiet)
            if states == change[::-1] and min(shares) == 0:
                moment = contact.stop if change == "TN" else contact.start
                return [((EVER, states[0]), (moment, states[1]))]
        return []

    def _demoted(self, secondary: Secondary, found: list[Secondary]) -> Secondary:
        """What comes into or goes out of view on another secondary object may be just a face of that one."""
        bases = (other.node for other in found if {other.before, other.after} == {"N", "T"})
        if "A" in (secondary.before, secondary.after) and any(
            beside(self.scene, secondary.node, base, self.span) for base in bases
        ):
            return replace(secondary, salience=_SALIENCE["NT"] * secondary.salience)
        return secondary

    def unseen(self) -> list[Secondary]:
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
            if shares == [1, 0] and seen[-1].stop < during.stop:
                before, after, contact = "N", "A", Span(seen[-1].stop - 1, seen[-1].stop)
            elif shares == [0, 1] and during.start <= seen[0].start:
                before, after, contact = "A", "N", Span(seen[0].start, seen[0].start + 1)
            else:
                continue
            row = contact_row(contact, before, after)
            found.append(Secondary(node, before, after, contact, _SALIENCE[before + after], (row,)))
        return found if len(found) == 1 else []
