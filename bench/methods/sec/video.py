"""A colour video as a recording with masks. The tracker's result is kept among the video's features."""

from bench.core.recording import Recording, Stream
from bench.vision.rgbd.registration import registered
from bench.vision.video import pipeline
from bench.vision.video.key_masks import KeyMasks
from bench.vision.video.settings import VideoTracking


def key_masks(video: Recording, settings: VideoTracking) -> KeyMasks:
    """Run the networks on the recording's colour."""
    assert video.colour
    return pipeline.track_video(video.colour, video.n_frames, video.fps, settings, video.prompts)


def with_masks(video: Recording, masks: KeyMasks, with_depth: bool, register: bool) -> Recording:
    """The video with the masks and hands that were found in it, all in the view of its first frame.

    With `register`, depth that clearly does not fit the colour image is zoomed and shifted onto it.
    """
    colour, depth = video.colour, video.depth if with_depth else None
    assert colour
    steadied = masks.motions.steadied
    return Recording(
        video.id,
        video.n_frames,
        video.fps,
        colour=Stream(lambda: steadied(colour())) if len(masks.motions.matrices) else colour,
        depth=Stream(lambda: steadied(registered(colour(), depth()) if register else depth()))
        if depth
        else None,
        intrinsics=video.intrinsics if depth else None,
        masks=Stream(lambda: masks.every_frame(colour())),
        hands=masks.hands,
        hand_names=tuple(masks.names.get(hand, str(hand)) for hand in masks.hands),
        frame_times_s=video.frame_times_s,
        still_camera=True,
        mask_names=dict(sorted(masks.names.items())),
    )
