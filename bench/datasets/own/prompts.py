"""A recording's prompts, on its clock and with the setting `hands` applied."""

from dataclasses import replace

from bench.core.scene import Prompt
from bench.datasets.own.colour import frame_numbers_of
from bench.datasets.own.frames import Frames
from bench.datasets.own.layout import Layout
from bench.datasets.own.settings import OwnSettings
from bench.io.annotations.spelling import plain_spelling
from bench.io.tracks.prompts import read_prompts


def prompts_of(layout: Layout, settings: OwnSettings, frames: Frames) -> tuple[Prompt, ...]:
    """The prompts for the recording's colour, if it has both."""
    if not {"prompts", "colour"} <= layout.keys():
        return ()
    assert frames.size
    prompts = read_prompts(
        layout["prompts"], frames.clock.n_frames, frames.size, settings.first_frame, settings.box_format
    )
    is_numbering_settled = frames.colour and frames.colour[0]
    if prompts and not is_numbering_settled:  # A video with dropped frames is refused where that matters.
        frame_numbers_of(layout["colour"], (), prompts[-1].frame + 1)
    hands = set(map(plain_spelling, settings.hands))
    return tuple(replace(prompt, listed_as_hand=plain_spelling(prompt.name) in hands) for prompt in prompts)
