"""Hands and objects in the key frames of a video from a still camera."""

from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from bench.core.scene import Prompt
from bench.vision.regions import Mask, area, grown, opened, overlap, pieces, share, without_specks
from bench.vision.video.change import changed, replaced
from bench.vision.video.discovery import (
    LEAST_SHARE,
    Candidate,
    candidates_in,
    first_objects,
    prompted,
    wholes,
)
from bench.vision.video.followed import NEVER, Followed
from bench.vision.video.following import Step
from bench.vision.video.hands import distance, hand_pixels, is_limb, sleeve_of, untracked_hands
from bench.vision.video.survey import Survey
from bench.vision.video.views import View

_LOOK_S = 0.6
"""How often hands and new objects are looked for while the picture changes."""

_HINDSIGHT_S = 8.0
"""How far back something new is followed, and how long a lost object is looked for in the hands."""

_FIRST_PROMPTS, _LATER_PROMPTS = 48, 6
_SAME_HAND = 0.3
"""Within this share of the diagonal, a hand that turns up is one that was lost."""


class Tracker:
    """Takes the key frames in order, and gives each back once nothing can change it any more."""

    def __init__(self, fps: float, overview: Survey, discovers: bool) -> None:
        self.tracked: list[Followed] = []
        self._fps, self._overview, self._discovers = fps, overview, discovers
        self._views: deque[View] = deque()
        self._ids = count(1)
        self._looked_at = 0
        self._trail = np.zeros_like(overview.active)
        """Where something has moved since the place was last examined."""

    def add(self, view: View, prompts: Sequence[Prompt], is_last: bool) -> list[View]:
        """Track the objects into a new view, with its prompts. Returns the views that are finished."""
        self._views.append(view)
        if len(self._views) > 1:
            searches_from = view.frame - round(_HINDSIGHT_S * self._fps / 2)
            step = Step(self.first, self._views[-2], view, self.tracked, searches_from)
            step.run()
            self._trail |= step.swept
        for prompt in prompts:
            self._obey(view, prompt)
        is_due = is_last or view.frame - self._looked_at >= _LOOK_S * self._fps - 0.5
        if len(self._views) == 1:
            self._begin(view)
        elif is_due and self._discovers:
            self._look_around(view, is_last)
        finished = []
        while self._views and (is_last or self._views[0].frame < view.frame - _HINDSIGHT_S * self._fps):
            finished.append(self._views.popleft())
        return finished

    def _obey(self, view: View, prompt: Prompt) -> None:
        """Track what a prompt shows: anew if its name is known, and else in place of what was found there."""
        seen = prompted(view, prompt)
        known = next((one for one in self.tracked if one.name == prompt.name), None)
        for one in self.tracked:
            if not one.name and one.id in view.masks and overlap(view.masks[one.id], seen.mask) > 0.5:
                if known:
                    self._rename(one, known.id)
                    self.tracked.remove(one)
                else:
                    known = one
                break
        one = self._start(view, seen, prompt.is_hand, known)
        one.name = prompt.name
        self._trace_back(one)

    def _begin(self, view: View) -> None:
        self.first = view
        self._examined, self._last_look = view.smooth.copy(), view.smooth
        if self._discovers:
            self._find_hands(view)
            where = grown(self._overview.active, 10)
            for candidate in first_objects(view, where, self._overview.samples, _FIRST_PROMPTS):
                self._start(view, candidate, is_hand=False)
        self._unseen = view.taken()
        for thing in self.tracked:
            thing.unknown = grown(thing.extent, 24) & self._unseen & ~thing.extent

    def _look_around(self, view: View, is_last: bool) -> None:
        if area(opened(changed(self._last_look, view.smooth))) < LEAST_SHARE * self._trail.size:
            return
        self._looked_at, self._last_look = view.frame, view.smooth
        self._find_hands(view)
        self._find_new_objects(view, is_last)

    def _find_hands(self, view: View) -> None:
        hands = [one for one in self.tracked if one.is_hand]
        for hand in hands:
            if hand.id in view.masks and not hand.name and not is_limb(view, view.masks[hand.id]):
                del view.masks[hand.id]
                hand.is_lost = True
        ids = [hand.id for hand in hands]
        for candidate in untracked_hands(view, ids):
            hand = self._start(view, candidate, True, self._missing_hand(view, candidate.mask))
            ids.append(hand.id)
            self._trace_back(hand)
        for hand in hands:
            mask = view.masks.get(hand.id)
            if (
                mask is not None
                and (sleeve := sleeve_of(view, mask, replaced(self._examined, view.smooth))) is not None
            ):
                known = next(one for one in self.tracked if one.id == hand.id)
                self._start(view, Candidate(mask | sleeve, known.anchor.pointer, 1.0), True, known)

    def _missing_hand(self, view: View, mask: Mask) -> Followed | None:
        """The tracked hand that a new one is: one of which only the arm is left, or the nearest lost one."""
        hands = [one for one in self.tracked if one.is_hand]
        fingers = hand_pixels(view)
        for hand in hands:
            shown = view.taken([hand.id])
            has_other_fingers = area(shown & fingers & ~grown(mask, 6)) > 0.3 * area(mask & fingers)
            if (grown(mask, 3) & shown).any() and not has_other_fingers:
                return hand
        lost = min((h for h in hands if h.is_lost), key=lambda h: distance(h.extent, mask), default=None)
        return lost if lost and (len(hands) > 1 or distance(lost.extent, mask) < _SAME_HAND) else None

    def _find_new_objects(self, view: View, is_last: bool) -> None:
        """Examine the places that something has passed, and that have come to rest looking different."""
        busy = changed(self._views[-2].smooth, view.smooth) | (view.limbs.arm > 0.6)
        quiet = ~grown(opened(busy), 2 if is_last else 6)
        known = self._claimed(view, 0)
        different = replaced(self._examined, view.smooth) | (self._unseen & ~view.taken())
        new = different & quiet & grown(self._trail, 12) & ~grown(known, 3) & (view.limbs.thing > 0.3)
        places = pieces(opened(new), 1.5 * LEAST_SHARE * new.size)
        if places := [place for place in places if view.limbs.thing[place].max() > 0.6]:
            where = np.logical_or.reduce(places)
            candidates = [
                candidate
                for candidate in candidates_in(view, where, known, _LATER_PROMPTS)
                if share(candidate.mask, different) > 0.5 and share(candidate.mask, known) < 0.25
            ]
            for candidate in wholes(view, candidates, known):
                self._trace_back(self._start(view, candidate, is_hand=False))
            where = grown(where, 6)
            self._examined[where], self._unseen[where] = view.smooth[where], False
            for thing in self.tracked:
                thing.adopt(view, where & ~view.taken(view.masks.keys() - {thing.id}))

    def _start(self, view: View, seen: Candidate, is_hand: bool, known: Followed | None = None) -> Followed:
        """Track something from now on, in place of `known` if that is given."""
        node = known.id if known else next(self._ids)
        one = Followed.seen_in(view, node, is_hand, seen.mask, seen.pointer)
        if known:
            one.name = known.name
            self.tracked.remove(known)
        self.tracked.append(one)
        view.give(node, seen.mask)
        return one

    def _trace_back(self, one: Followed) -> None:
        """Follow something new into the past, until it is out of sight or turns out to be a lost object."""
        past = replace(one, recent=deque(maxlen=one.recent.maxlen))
        for view in reversed(list(self._views)[:-1]):
            if one.id in view.masks:
                return
            mask = past.extent
            if share(mask, changed(past.template, view.smooth)) > 0.1:
                found = past.look_for(view, grown(mask, 24))
                if not found or area(found.mask) > 4 * one.size:
                    return
                mask = without_specks(found.mask)
                if not (one.is_hand or one.looks_like(view, mask)):
                    return
                if not one.is_hand and overlap(mask, past.extent) < 0.5:
                    one.moved_at = max(one.moved_at, view.frame)
                past.learn(view, mask, found.pointer)
            for other in self.tracked:
                is_alike = other is not one and other.is_lost and other.is_hand == one.is_hand
                if is_alike and other.id in view.masks and overlap(view.masks[other.id], mask) > 0.4:
                    self._rename(one, other.id)
                    one.name = one.name or other.name
                    self.tracked.remove(other)
                    return
            taken = self._claimed(view, 3 * one.size)
            if share(mask, taken) > 0.6:
                return
            view.give(one.id, mask if one.is_hand else mask & ~taken)

    def _claimed(self, view: View, size: int) -> Mask:
        """The tracked pixels, less those of larger objects that never moved, on which another may lie."""
        grounds = {
            one.id for one in self.tracked if not one.is_hand and one.moved_at == NEVER and one.size > size
        }
        return view.taken(view.masks.keys() - grounds)

    def _rename(self, one: Followed, node: int) -> None:
        for view in self._views:
            if one.id in view.masks:
                view.masks[node] = view.masks.pop(one.id)
        one.id = node
