"""Hands and objects in the key frames of a video from a still camera."""

from collections.abc import Sequence

from bench.core.errors import BenchError
from bench.core.scene import Prompt
from bench.vision.regions import area, grown, opened, overlap
from bench.vision.video.change import changed
from bench.vision.video.discovery import LEAST_SHARE, first_objects, prompted
from bench.vision.video.followed import Followed
from bench.vision.video.following import Step
from bench.vision.video.hands import renew_hands
from bench.vision.video.novelty import Novelty
from bench.vision.video.roster import Roster
from bench.vision.video.survey import Survey
from bench.vision.video.views import View

_LOOK_S = 0.6
"""How often hands and new objects are looked for while the picture changes."""

_SEARCH_S, _HINDSIGHT_S, _FORGET_S = 4.0, 8.0, 60.0
"""How long a lost object is looked for in the hands, how far back a new one is followed, and how long a lost
one may still show again in its place."""

_FIRST_PROMPTS = 48


class Tracker:
    """Takes the key frames in order, and keeps what it finds in `roster`."""

    def __init__(
        self, first: View, prompts: Sequence[Prompt], fps: float, overview: Survey, discovers: bool
    ) -> None:
        """Begin with the first frame and its prompts. Only if it `discovers` does it look for more."""
        self.roster = Roster()
        self._first, self._looked_at, self._fps, self._discovers = first, first, fps, discovers
        self._prompted_in: dict[str, View] = {}
        """For each name, the view of its latest prompt."""
        self.roster.views.append(first)
        for prompt in prompts:
            self._obey(prompt)
        if discovers:
            renew_hands(self.roster, first.smooth)
            where = grown(overview.active, 10)
            for candidate in first_objects(first, where, overview.samples, _FIRST_PROMPTS):
                self.roster.start(candidate, is_hand=False)
        taken = first.taken()
        for one in self.roster.tracked:
            one.unknown = grown(one.extent, 24) & taken & ~one.extent
        self._novelty = Novelty(first)

    def add(self, view: View, prompts: Sequence[Prompt], is_last: bool) -> None:
        """Track the objects into a later view, with its prompts."""
        roster, views = self.roster, self.roster.views

        def ago(seconds: float) -> int:
            return view.frame - round(seconds * self._fps)

        step = Step(self._first, views[-1], view, roster.tracked, ago(_SEARCH_S))
        views.append(view)
        step.run()
        self._novelty.note(step.swept)
        for prompt in prompts:
            self._obey(prompt)
        is_due = self._discovers and (is_last or self._looked_at.frame <= ago(_LOOK_S))
        if (
            is_due
            and area(opened(changed(self._looked_at.smooth, view.smooth))) >= LEAST_SHARE * step.swept.size
        ):
            self._looked_at = view
            renew_hands(roster, self._novelty.background)
            self._novelty.add_objects(roster, is_last)
        roster.tracked = [
            one
            for one in roster.tracked
            if one.is_hand or one.name or not one.is_lost or one.seen_at > ago(_FORGET_S)
        ]
        roster.finish_before(ago(_HINDSIGHT_S))

    def _obey(self, prompt: Prompt) -> None:
        """Track what a prompt shows, in place of what has its name and of what was found there."""
        roster, view = self.roster, self.roster.views[-1]
        seen = prompted(view, prompt)
        named = next((one for one in roster.tracked if one.name == prompt.name), None)
        others = (one for one in roster.tracked if one is not named)
        found = next((one for one in others if overlap(view.taken([one.id]), seen.mask) > 0.5), None)
        if found and self._is_another(found, prompt):
            del view.masks[found.id]  # It had strayed onto this object.
            found.is_lost, found = True, None
        if found and named:
            roster.identify_throughout(found, named)
        one = roster.start(seen, prompt.is_hand, found or named)
        one.name, self._prompted_in[prompt.name] = prompt.name, view
        roster.trace_back(one)

    def _is_another(self, found: Followed, prompt: Prompt) -> bool:
        """Whether earlier prompts show that what is tracked at a prompt is not the prompt's object."""
        if found.name and self._prompted_in[found.name].frame == prompt.frame:
            raise BenchError(
                f"The prompts for '{found.name}' and '{prompt.name}' in frame {prompt.frame}, counted from "
                "0, show the same object. Give a close box around each, in a frame where they are apart."
            )
        before = self._prompted_in.get(prompt.name)
        return bool(found.name) or (before is not None and found.id in before.masks)
