"""One simulated recording, and its lazy streams.

The modules with kernels are imported only when a stream is read. A run on cached features needs no numba.
"""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

import numpy as np
from numpy.typing import NDArray

from bench.core.recording import Recording, Stream
from bench.core.scene import BoxTracks, SceneGraph
from bench.core.settings import parameter_names
from bench.datasets.tabletop.simulation.actions import perform
from bench.datasets.tabletop.simulation.options import Options, TrackerFaults
from bench.datasets.tabletop.simulation.person import Person
from bench.datasets.tabletop.simulation.script import FPS, Script, generator
from bench.datasets.tabletop.simulation.stage import Stage
from bench.datasets.tabletop.simulation.studio import Studio, intrinsics_for
from bench.datasets.tabletop.simulation.world import World, assemble

if TYPE_CHECKING:
    from bench.datasets.tabletop.simulation.noise import Tracker
    from bench.datasets.tabletop.simulation.render import Image, Indices, Renderer, View

_EDITION = 3
"""Part of the data hash, which says which runs are comparable. The feature cache goes by the source."""

_Content = TypeVar("_Content")


@dataclass(frozen=True)
class Take:
    """All that determines a recording. It is small, so streams travel to other processes cheaply."""

    id: str
    subject: int
    shifted: bool
    script: Script
    options: Options

    def rng(self, *purpose: int | str) -> np.random.Generator:
        return generator(self.options.seed, self.shifted, self.id, *purpose)

    def colour(self) -> Iterator["Image"]:
        from bench.datasets.tabletop.simulation.sensor import sense_colour

        renderer, rng = _renderer(self), self.rng("colour")
        for frame in range(self.script.n_frames):
            yield sense_colour(renderer.colour(frame, _view(renderer, frame)), rng, self.options.sensor_noise)

    def depth(self) -> Iterator[NDArray[np.float32]]:
        from bench.datasets.tabletop.simulation.sensor import sense_depth

        renderer, rng, focal = _renderer(self), self.rng("depth"), intrinsics_for(self.options.width).fx
        for frame in range(self.script.n_frames):
            yield sense_depth(_view(renderer, frame).depth_m, rng, focal, self.options.sensor_noise)

    def masks(self) -> Iterator["Indices"]:
        renderer = _renderer(self)
        for frame in range(self.script.n_frames):
            yield renderer.mask(frame, _view(renderer, frame))

    def boxes(self) -> BoxTracks:
        from bench.datasets.tabletop.simulation.contacts import boxes_of, observe

        world, studio = scene_of(self)
        return boxes_of(world, observe(world, studio))

    def graphs(self) -> Iterator[SceneGraph]:
        return _tracker(self).graphs()

    def node_names(self) -> Mapping[int, str]:
        return dict(_tracker(self).names)

    def recording(self) -> Recording:
        def stream(read: Callable[[], _Content], *shaped_by: str) -> Stream[_Content]:
            options = {key: getattr(self.options, key) for key in ("seed", "clutter", "tempo", *shaped_by)}
            recipe = {
                "simulator": _EDITION,
                "stream": read.__name__,
                "take": self.id,
                "shifted": self.shifted,
            }
            return Stream(read, recipe=json.dumps(recipe | options, sort_keys=True))

        return Recording(
            self.id,
            self.script.n_frames,
            FPS,
            subject=f"s{self.subject}",
            colour=stream(self.colour, "width", "sensor_noise"),
            depth=stream(self.depth, "width", "sensor_noise"),
            intrinsics=intrinsics_for(self.options.width),
            masks=stream(self.masks, "width"),
            boxes=stream(self.boxes),
            graphs=stream(self.graphs, *parameter_names(TrackerFaults)),
        )


@lru_cache(maxsize=2)
def scene_of(take: Take) -> tuple[World, Studio]:
    """Act out the take's script."""
    person = Person(take.options.seed, take.shifted, take.subject)
    stage = Stage(take.script, person, take.rng("stage"), take.shifted)
    perform(stage)
    return assemble(stage), Studio(take.rng("studio"), take.shifted)


@lru_cache(maxsize=2)
def _tracker(take: Take) -> "Tracker":
    from bench.datasets.tabletop.simulation.contacts import observe
    from bench.datasets.tabletop.simulation.noise import Tracker

    world, studio = scene_of(take)
    return Tracker(world, observe(world, studio), take.options, take.options.tempo, take.rng("tracker"))


@lru_cache(maxsize=2)
def _renderer(take: Take) -> "Renderer":
    from bench.datasets.tabletop.simulation.render import Renderer

    return Renderer(*scene_of(take), take.options.width)


@lru_cache(maxsize=4)
def _view(renderer: "Renderer", frame: int) -> "View":
    """Streams that are read side by side share each frame's rays."""
    return renderer.view(frame)
