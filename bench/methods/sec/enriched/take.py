"""A recording's features, read as a scene or as a layout when first needed."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bench.core.segment import Span
from bench.methods.method import Features
from bench.methods.sec.enriched.layout import Layout
from bench.methods.sec.enriched.reading import Clock, layout_of_boxes, layout_of_scene
from bench.methods.sec.scene import Scene
from bench.methods.sec.tracks import given_hands


@dataclass(frozen=True, eq=False)
class Take:
    """`hand_ids` stand in for the hands that the recording gives. With neither, the scene's estimate does."""

    features: Features
    read_scene: Callable[[Features, Collection[int]], Scene]
    hand_ids: Collection[int] = ()

    @cached_property
    def scene(self) -> Scene:
        return self.read_scene(self.features, self.hand_ids)

    @property
    def given(self) -> dict[int, str]:
        """The name of each track that is known to be a hand."""
        return {hand: str(hand) for hand in self.hand_ids} or given_hands(self.features.arrays)

    @property
    def whole(self) -> Span:
        return Span(0, self.features.n_frames)

    @property
    def has_positions(self) -> bool:
        return len(self.features.arrays["positions"]) > 0

    @property
    def has_boxes(self) -> bool:
        return "boxes" in self.features.arrays

    def clock(self, window: Span) -> Clock:
        return Clock(window, self.features.fps)

    def layout(self, window: Span) -> Layout:
        """The hands and objects during `window`."""
        if not self.has_boxes:
            return layout_of_scene(self.scene, window, list(self.scene.hands), len(self.scene.hands))
        tracks: dict[str, list[int]] = defaultdict(list)
        for track, name in self.given.items():
            tracks[name].append(track)
        for hand in () if self.given else self.scene.hands:
            tracks[self.scene.tracks.name_of(hand, window)] += self.scene.tracks.members[hand]
        return layout_of_boxes(np.asarray(self.features.arrays["boxes"]), tracks, self.clock(window))
