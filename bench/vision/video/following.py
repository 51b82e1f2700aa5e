"""From one key frame to the next. The network follows only what has changed; the rest stays where it was."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bench.vision.regions import Mask, area, grown, is_bridged, opened, pieces, share, without_specks
from bench.vision.video.change import changed, replaced
from bench.vision.video.followed import GROWTH, STIRRED, Followed
from bench.vision.video.views import View

if TYPE_CHECKING:
    from bench.vision.video.sam import Found

_REACH, _STRIDE = 0.025, 0.12
"""How near a hand must come to move a thing, and how far a thing goes between key frames, in diagonals."""

_GLIMPSE = 0.1
"""An object of which less than this share shows is out of sight."""


class Step:
    """Fills `view.masks`. Hands go first, then the objects from the front to the back."""

    def __init__(
        self, first: View, earlier: View, view: View, tracked: Sequence[Followed], searches_from: int
    ) -> None:
        """A lost object is looked for at the hands if it was last seen at `searches_from` or later."""
        self._earlier, self._view, self._searches_from = earlier, view, searches_from
        self._unlike_first = changed(first.smooth, view.smooth)
        self._hands = [one for one in tracked if one.is_hand]
        things = (one for one in tracked if not one.is_hand)
        self._things = sorted(things, key=lambda thing: (thing.is_lost, -thing.moved_at, area(thing.extent)))
        self._motion = opened(changed(earlier.smooth, view.smooth))
        self._diagonal = float(np.hypot(*view.shape))
        self._certainty = np.zeros(view.shape, np.float32)
        self._still = {thing.id: self._unchanged(thing) for thing in self._things}
        self._found: list[tuple[Followed, Found]] = []
        movers = [one.id for one in tracked if one.is_hand or one.moved_at == earlier.frame]
        self.swept = earlier.taken(movers)
        """Where hands and moving objects were or are."""

    def run(self) -> None:
        view = self._view
        for hand in self._hands:
            self._follow_hand(hand)
        for thing in self._things:
            self._follow_thing(thing)
        for one, found in self._found:
            if one.id in view.masks:
                one.learn(view, view.masks[one.id], found.pointer)
                one.moved_at = view.frame
                one.unknown = grown(one.extent, self._pixels(2 * _REACH)) & view.taken() & ~one.extent
            else:
                one.is_lost = True
        for thing in self._things:
            if thing.id in view.masks:
                thing.seen_at = view.frame

    def _follow_hand(self, hand: Followed) -> None:
        if hand.is_lost:
            return
        if share(grown(hand.extent, 2), changed(hand.template, self._view.smooth)) < STIRRED:
            self._place(hand, hand.extent, certainty=5)
        else:
            found = hand.look_for(self._view, self._search_area(hand.extent))
            hand.is_lost = not (found and self._claim(hand, self._without_other_hands(hand, found)))

    def _without_other_hands(self, hand: Followed, found: "Found") -> "Found":
        """A person's hands look alike to SAM. What lies where only the other one was is the other."""
        others = self._earlier.taken([other.id for other in self._hands if other is not hand])
        foreign = others & ~grown(self._motion, 1)
        for piece in pieces(found.mask & ~opened(foreign, 2)):
            if area(piece & others) > area(piece & grown(hand.extent, 4)):
                foreign |= piece
        own = found.mask & ~opened(foreign)
        return found.within(self._own_part(hand, own) if own.any() else own)

    def _follow_thing(self, thing: Followed) -> None:
        view = self._view
        if thing.is_lost and share(thing.extent, changed(thing.template, view.smooth) | view.taken()) < 0.15:
            thing.is_lost = False  # Something that is not tracked had covered it.
        if thing.is_lost:
            hands = view.taken([hand.id for hand in self._hands])
            if thing.seen_at >= self._searches_from and (hands & self._motion).any():
                found = thing.look_for(view, hands)
                if found and share(found.mask, view.taken() & ~hands) < 0.5:
                    self._take_if_sound(thing, found)
        elif not self._is_stirred(thing):
            self._rest(thing)
        elif (found := thing.look_for(view, self._search_area(thing.extent))) and self._stays(thing, found):
            self._look_again(thing, found)
        elif not self._take_if_sound(thing, found):
            shown = thing.extent & ~grown(view.taken(), 2)
            is_gone = share(shown, changed(thing.template, view.smooth)) > 0.3
            thing.is_lost = is_gone and area(shown) > 0.3 * area(thing.extent)
            if not is_gone:
                self._rest(thing)

    def _is_stirred(self, thing: Followed) -> bool:
        """Whether the thing has changed where nothing covers it, within reach of what could move it."""
        if thing.moved_at == self._earlier.frame:
            return share(thing.extent, self._motion) > STIRRED or not self._is_as_it_was(thing)
        is_in_reach = area(grown(thing.extent, self._pixels(_REACH)) & self.swept) > 0
        return is_in_reach and not self._is_as_it_was(thing)

    def _is_as_it_was(self, thing: Followed) -> bool:
        view = self._view
        clear = ~grown(view.taken(), 2)
        shown = thing.extent & clear
        least = STIRRED * max(area(shown), area(thing.extent) / 2)
        return (
            area(replaced(thing.template, view.smooth, grown(shown, 3) & clear)) < least
            and area(shown & changed(thing.template, view.smooth)) < 2 * least
            and area(thing.unknown & clear & grown(shown, 6)) < 2 * least
        )

    def _stays(self, thing: Followed, found: "Found") -> bool:
        """Whether SAM finds the thing where it was. Its outline has moved only where the picture agrees."""
        clear, mask = ~self._view.taken(), found.mask
        gained, vacated = mask & ~grown(thing.extent | thing.unknown, 1), thing.extent & ~grown(mask, 1)
        moved = (gained | vacated) & clear & changed(thing.template, self._view.smooth)
        common = thing.extent & mask & clear
        turned = share(common, replaced(thing.template, self._view.smooth, common))
        return area(moved) < STIRRED * area(thing.extent & clear) and turned < 0.3

    def _look_again(self, thing: Followed, found: "Found") -> None:
        """Add what has come into sight of a thing at rest, and take on the light, but not what lies on it."""
        view = self._view
        covered = grown(view.taken(), 1)
        revealed = found.mask & grown(thing.unknown, 2) & ~covered
        if share(thing.home, thing.extent | covered) < 0.5:
            revealed &= ~thing.home  # What shows where it came from is something that it had covered.
        thing.extent = without_specks(thing.extent | revealed)
        foreign = opened(replaced(thing.template, view.smooth, thing.extent & ~thing.unknown), 2)
        thing.adopt(view, ~covered & ~foreign)
        thing.unknown = thing.unknown & covered
        self._rest(thing)

    def _rest(self, thing: Followed) -> None:
        """Show the thing where it was, but for where something else is."""
        view = self._view
        shown = thing.extent & ~view.taken()
        shown &= ~opened(replaced(thing.template, view.smooth, shown))
        if area(opened(shown)) >= _GLIMPSE * area(opened(thing.extent)):
            self._place(thing, shown, certainty=1)

    def _take_if_sound(self, thing: Followed, found: "Found | None") -> bool:
        """Move the thing to what SAM found, unless that is too large, or is background that lay still."""
        if not found:
            return False
        mask = self._own_part(thing, found.mask)
        gained = mask & ~grown(thing.extent, 2)
        lay_still = area(gained) > 0.3 * area(mask) and (
            share(gained, self._motion) < 0.25
            or share(gained, self._unlike_first | grown(thing.home, 4)) < 0.3
        )
        if lay_still or area(mask) > GROWTH * max(area(thing.extent), thing.size):
            return False
        # SAM easily takes a sleeve or a shadow for an object that they hide, so a departure is checked.
        if thing.moved_at != self._earlier.frame and area(gained) > 0.3 * area(mask):
            is_unlike = not thing.looks_like(self._view, mask)
            if is_unlike or self._view.limbs.shows_sleeve(mask):
                return False
        return self._claim(thing, found.within(mask))

    def _own_part(self, thing: Followed, mask: Mask) -> Mask:
        """SAM may add what looks alike. The thing is the likeliest piece, and those cut off from it."""
        parts = pieces(without_specks(mask))
        if len(parts) == 1:
            return parts[0]
        near = grown(thing.extent, self._pixels(2 * _REACH))
        main = max(
            parts, key=lambda part: area(part & near) * (0.2 + share(part, self._motion)) + area(part) / 100
        )
        cover = grown(
            self._earlier.taken([one.id for one in self._things]) if thing.is_hand else self._view.taken(), 2
        )
        widest = 1.5 * thing.size**0.5
        joined = (part for part in parts if is_bridged(main, part, cover, widest))
        return np.asarray(np.logical_or.reduce([main, *joined]))

    def _claim(self, one: Followed, found: "Found") -> bool:
        """Give it the pixels of which SAM is surest for it, unless they still show another thing at rest."""
        mask = found.logits > self._certainty
        for node, still in self._still.items():
            if node != one.id:
                mask &= ~still
        if area(mask) <= 0.3 * area(found.mask):
            return False
        mask = without_specks(mask)
        self._view.give(one.id, mask)
        self._certainty[mask] = found.logits[mask]
        self.swept = self.swept | mask
        self._found.append((one, found))
        return True

    def _place(self, one: Followed, mask: Mask, certainty: float) -> None:
        mask = mask & ~self._view.taken()
        self._view.give(one.id, mask)
        self._certainty[mask] = certainty

    def _unchanged(self, thing: Followed) -> Mask:
        """The pixels at which a thing at rest still shows."""
        if thing.is_lost or thing.moved_at == self._earlier.frame:
            return np.zeros_like(thing.extent)
        return opened(thing.extent & ~changed(thing.template, self._view.smooth), 2)

    def _search_area(self, extent: Mask) -> Mask:
        """Where it was, and the motion near that."""
        return extent | (self._motion & grown(extent, self._pixels(_STRIDE)))

    def _pixels(self, diagonals: float) -> int:
        return round(diagonals * self._diagonal)
