"""Objects that turn up later: brought in, uncovered, cut off, or missed in the first frame."""

import numpy as np

from bench.vision.regions import Mask, grown, opened, pieces, share
from bench.vision.video.change import changed, replaced
from bench.vision.video.discovery import LEAST_SHARE, THIN, candidates_in, wholes
from bench.vision.video.roster import Roster
from bench.vision.video.views import View

_PROMPTS = 6
_WORTH_A_LOOK = 0.6
"""The object score that some pixel of a new place must reach."""


class Novelty:
    """Watches for places that something has passed, and that have come to rest looking different."""

    def __init__(self, first: View) -> None:
        self.background = first.smooth.copy()
        """Each place as it was when it was last examined."""
        self._unseen = first.taken()
        self._trail = np.zeros_like(self._unseen)

    def note(self, swept: Mask) -> None:
        """Something has moved over these pixels."""
        self._trail |= swept

    def add_objects(self, roster: Roster, is_last: bool) -> None:
        """Track the new objects of the present view. In the last view, a hand may be close by."""
        view, limbs = roster.views[-1], roster.views[-1].limbs
        busy = opened(changed(roster.views[-2].smooth, view.smooth) | (limbs.arm > 0.6))
        quiet = ~grown(busy, 2 if is_last else 6)
        known = roster.claimed(view)
        different = replaced(self.background, view.smooth) | (self._unseen & ~view.taken())
        new = different & quiet & grown(self._trail, 12) & ~grown(known, 3) & (limbs.thing > THIN)
        places = pieces(opened(new), 1.5 * LEAST_SHARE * new.size)
        if not (places := [place for place in places if limbs.thing[place].max() > _WORTH_A_LOOK]):
            return
        where = np.logical_or.reduce(places)
        candidates = [
            candidate
            for candidate in candidates_in(view, where, known, _PROMPTS)
            if share(candidate.mask, different) > 0.5 and share(candidate.mask, known) < 0.25
        ]
        for candidate in wholes(view, candidates, known):
            roster.trace_back(roster.start(candidate, is_hand=False))
        examined = grown(where, 6)
        self.background[examined], self._unseen[examined] = view.smooth[examined], False
        for one in roster.tracked:
            one.adopt(view, examined & ~view.taken(view.masks.keys() - {one.id}))
