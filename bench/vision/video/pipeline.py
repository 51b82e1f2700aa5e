"""From a colour video to the masks of its hands and objects."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain
from pathlib import Path

import numpy as np

from bench.core.learned import Device
from bench.core.scene import Prompt
from bench.io.pretrained import model_folder, weights_digest
from bench.vision.video.change import Picture, exposed_like
from bench.vision.video.key_masks import KeyMasks
from bench.vision.video.settings import VideoTracking
from bench.vision.video.steadying import Motions, Steadier
from bench.vision.video.survey import survey
from bench.vision.video.tidying import tidied
from bench.vision.video.tracker import Tracker
from bench.vision.video.views import Networks, Shape, View, resized, working_shape


def track_video(
    read: Callable[[], Iterator[Picture]],
    n_frames: int,
    fps: float,
    settings: VideoTracking,
    prompts: Sequence[Prompt] = (),
) -> KeyMasks:
    """Find and follow the hands and objects of a video from a camera that stands or is held still.

    Parameters
    ----------
    read : Gives the RGB frames from the start. It is called twice.
    n_frames, fps : The video's length, and its frames a second.
    settings : The networks, and how closely they look.
    prompts : Where the user says that objects are, in the video's pixels.
    """
    step = max(int(fps / settings.key_rate), 1)
    keys = {*range(0, n_frames, step), n_frames - 1, *(prompt.frame for prompt in prompts)}
    frames = read()
    first = next(frames)
    shape = working_shape(first.shape[:2], settings.pixels)
    steadier = Steadier(small := resized(first, shape))
    pictures = (steadier(resized(colour, shape)) for colour in chain([first], frames))
    overview = survey(exposed_like(picture, small) for frame, picture in enumerate(pictures) if frame in keys)
    motions = steadier.motions

    networks = networks_for(settings)
    views = (
        View.of(frame, exposed_like(colour, first), shape, networks)
        for frame, colour in enumerate(motions.steadied(read()))
        if frame in keys
    )

    def prompts_in(view: View) -> list[Prompt]:
        return [_in_view(p, first.shape[:2], shape, motions) for p in prompts if p.frame == view.frame]

    opening = next(views)
    tracker = Tracker(opening, prompts_in(opening), fps, overview, settings.discover)
    for view in views:
        tracker.add(view, prompts_in(view), is_last=view.frame == n_frames - 1)
    roster = tracker.roster
    closing = roster.views[-1]
    roster.finish_before(n_frames)
    names = {one.id: one.name for one in roster.tracked if one.name}
    masks = KeyMasks(shape, sorted(keys), roster.maps, tuple(sorted(roster.hand_ids)), names, motions)
    return tidied(masks, fps / step, opening, closing)


def networks_for(settings: VideoTracking) -> Networks:
    """The networks, which a process loads once."""
    names = settings.model, settings.hand_model
    return _loaded(*map(model_folder, names), settings.device, tuple(map(weights_digest, names)))


@lru_cache(maxsize=1)
def _loaded(model: Path, hand_model: Path, device: Device, digests: tuple[str, ...]) -> Networks:
    """The `digests` of the weights only keep apart the models that one folder has held."""
    from bench.vision.video.arms import LimbFinder
    from bench.vision.video.sam import Sam

    return Networks(Sam(model, device), LimbFinder(hand_model, device))


def _in_view(prompt: Prompt, video: Shape, shape: Shape, motions: Motions) -> Prompt:
    """The prompt in the pixels of the small, steadied picture."""
    points = np.reshape(prompt.box or prompt.point or (), (-1, 2)) / video[::-1]
    inside = np.clip(motions.in_first_view(prompt.frame, points), 0, 1) * shape[::-1]
    values = tuple(inside.ravel().tolist())
    return replace(prompt, box=values) if prompt.box else replace(prompt, point=values)
