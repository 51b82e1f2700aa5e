"""What may be set about reading actions out of tracks."""

from dataclasses import dataclass

from bench.core.settings import Checked, NonNegative, NonNegativeInt, Share


@dataclass(frozen=True)
class Parsing(Checked):
    """Times are in seconds, so that they hold at any frame rate.

    hands        the number of manipulators in view at once; 0 estimates it
    flicker_s    a contact that breaks for no longer than this has not broken
    min_grasp_s  a shorter touch of the hand is no manipulation
    settle_s     how long before and after a manipulation the scene is watched
    confidence, merge   the paper's tau_conf and tau_merge
    brush_share  a passing contact shorter than this share of the manipulation is an accident

    `secondary_objects` is the paper's own ablation (Table 2). Every other switch is one of our repairs,
    which docs/methods/sec.md describes and measures.
    """

    hands: NonNegativeInt = 0
    flicker_s: NonNegative = 0.3
    min_grasp_s: NonNegative = 0.35
    settle_s: NonNegative = 1.5
    confidence: Share = 0.6
    merge: Share = 0.6
    brush_share: Share = 0.3
    secondary_objects: bool = True
    bind_fragments: bool = True
    recognise_returns: bool = True
    weigh_manipulator: bool = True
    rejoin_grasps: bool = True
    settle_rows: bool = True
    context_rows: bool = True
    unseen_contacts: bool = True
    close_dropouts: bool = True
    open_blocks: bool = True
    count_frames: bool = True
    merge_streams: bool = True
    salient_samples: bool = True
