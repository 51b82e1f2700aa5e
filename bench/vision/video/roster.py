"""What is being tracked, and the recent key frames, whose masks hindsight may still change."""

from collections import deque
from dataclasses import replace
from itertools import count

from bench.vision.regions import Mask, area, grown, overlap, share, without_specks
from bench.vision.video.change import changed
from bench.vision.video.discovery import Candidate
from bench.vision.video.followed import GROWTH, NEVER, STIRRED, Followed
from bench.vision.video.key_masks import packed, unpacked
from bench.vision.video.views import View


class Roster:
    """`views` are the recent key frames, the present one last. `maps` are the labels of those before."""

    def __init__(self) -> None:
        self.tracked: list[Followed] = []
        self.views: deque[View] = deque()
        self.maps: list[bytes] = []
        self.hand_ids: set[int] = set()
        """Also those that are no longer tracked, since `maps` may still have them."""
        self._ids = count(1)

    @property
    def hands(self) -> list[Followed]:
        return [one for one in self.tracked if one.is_hand]

    def start(self, seen: Candidate, is_hand: bool, known: Followed | None = None) -> Followed:
        """Track something from the present view on, in place of `known` if that is given."""
        view, node = self.views[-1], known.id if known else next(self._ids)
        one = Followed.seen_in(view, node, is_hand, seen.mask, seen.pointer)
        if known:
            one.name = known.name
            self.tracked.remove(known)
        self.tracked.append(one)
        self.hand_ids = self.hand_ids | {node} if is_hand else self.hand_ids - {node}
        view.give(node, seen.mask)
        return one

    def finish_before(self, frame: int) -> None:
        """Keep only the labels of the earlier views."""
        while self.views and self.views[0].frame < frame:
            self.maps.append(packed(self.views.popleft().labels()))

    def identify_throughout(self, one: Followed, earlier: Followed) -> None:
        """`identify` the two in the finished maps as well. This reads them all."""
        for index, data in enumerate(self.maps):
            labels = unpacked(data, self.views[-1].shape)
            if (own := labels == one.id).any():
                labels = labels.copy()
                labels[labels == earlier.id] = 0
                labels[own] = earlier.id
                self.maps[index] = packed(labels)
        self.identify(one, earlier)

    def identify(self, one: Followed, earlier: Followed) -> None:
        """`one` turns out to be `earlier`, and takes over its id and name in the recent views."""
        for view in self.views:
            if one.id in view.masks:
                view.masks[earlier.id] = view.masks.pop(one.id)
        one.id, one.name = earlier.id, one.name or earlier.name
        self.tracked.remove(earlier)

    def trace_back(self, one: Followed) -> None:
        """Follow something new into the past, until it is out of sight or turns out to be a lost one."""
        past = replace(one, recent=deque(maxlen=one.recent.maxlen))
        for view in reversed(list(self.views)[:-1]):
            later = past.extent
            if one.id in view.masks or not _steps_back(past, view):
                return
            mask = past.extent
            if not one.is_hand and overlap(mask, later) < 0.5:
                one.moved_at = max(one.moved_at, view.frame)
            alike = (other for other in self.tracked if other.is_lost and one.may_be(other))
            if lost := next((other for other in alike if overlap(view.taken([other.id]), mask) > 0.4), None):
                self.identify(one, lost)
                return
            taken = self.claimed(view, 3 * one.size)
            if share(mask, taken) > 0.6:
                return
            view.give(one.id, mask if one.is_hand else mask & ~taken)

    def claimed(self, view: View, size: int = 0) -> Mask:
        """The tracked pixels, less those of larger objects that never moved, on which another may lie."""
        things = (one for one in self.tracked if not one.is_hand)
        grounds = {thing.id for thing in things if thing.moved_at == NEVER and thing.size > size}
        return view.taken(view.masks.keys() - grounds)


def _steps_back(past: Followed, view: View) -> bool:
    """Move it to where it was in an earlier view, if it is to be seen there."""
    if share(past.extent, changed(past.template, view.smooth)) <= STIRRED:
        return True
    found = past.look_for(view, grown(past.extent, 24))
    if not found or area(found.mask) > GROWTH * past.size:
        return False
    mask = without_specks(found.mask)
    if is_it := past.is_hand or past.looks_like(view, mask):
        past.learn(view, mask, found.pointer)
    return is_it
