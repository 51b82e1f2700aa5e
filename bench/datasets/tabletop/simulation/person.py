"""A subject: habits of movement, and a hand on an arm."""

import numpy as np

from bench.datasets.tabletop.simulation.props import BANDS, Paint, any_colour
from bench.datasets.tabletop.simulation.script import generator
from bench.datasets.tabletop.simulation.solids import Floats, capsules_between, turned

FINGER_M = 0.008
FINGERTIPS_AHEAD_M = 0.026 + FINGER_M

# A right hand in an overhand pinch, about the point between its fingertips: x ahead, y to the thumb, z up.
# Each joint is at (x, y + share * opening, z).
_JOINTS = np.array(
    [
        (-0.105, 0.000, 0.075, 0.0),  # wrist
        (-0.018, 0.010, 0.066, 0.0),  # knuckles, index finger first
        (-0.024, -0.008, 0.065, -0.1),
        (-0.034, -0.022, 0.060, -0.2),
        (-0.048, -0.032, 0.052, -0.3),
        (0.018, -0.010, 0.042, -0.7),  # middle joints
        (0.006, -0.022, 0.040, -0.8),
        (-0.010, -0.028, 0.036, -0.8),
        (-0.029, -0.030, 0.030, -0.8),
        (0.026, -0.008, 0.002, -1.0),  # fingertips
        (0.009, -0.008, 0.000, -1.0),
        (-0.008, -0.008, 0.000, -1.0),
        (-0.025, -0.008, 0.002, -1.0),
        (-0.060, 0.026, 0.052, 0.3),  # thumb
        (-0.024, 0.022, 0.028, 0.8),
        (0.000, 0.009, 0.001, 1.0),
    ]
)
_FROM = [0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 13, 14]
_RADII = np.array([0.015] * 4 + [0.0095] * 4 + [FINGER_M] * 4 + [0.017, 0.011, 0.009])
N_HAND_SOLIDS = len(_FROM)


class Person:
    """`side` is -1 for the right-handed and 1 for the left-handed; `pace` stretches every action.

    Things are carried `lift_m` above what is in the way, on a path that bows sideways by `bow`
    of its length. `rhythm` is the number of rounds or strokes in stirring and sawing.
    """

    def __init__(self, seed: int, shifted: bool, subject: int) -> None:
        rng = generator(seed, shifted, "person", subject)
        tone = rng.random()
        self.side = 1 if subject % 5 == 3 else -1  # Every fifth subject is left-handed.
        self.pace = rng.uniform(0.88, 1.1)
        self.lift_m = rng.uniform(0.025, 0.06)
        self.bow = rng.uniform(-0.15, 0.15)
        self.rhythm = rng.uniform(2.2, 3.4)
        self.build = rng.uniform(0.9, 1.12)
        self.bare_arm_m = rng.uniform(0.07, 0.26)
        skin = Paint((0.55 + 0.42 * tone, 0.36 + 0.42 * tone, 0.25 + 0.41 * tone), grain=0.16)
        sleeve = Paint(
            any_colour(rng), any_colour(rng), int(rng.integers(BANDS + 1)), rng.uniform(0.03, 0.06), 0.3
        )
        self.paints = [skin] * (N_HAND_SOLIDS + 1) + [sleeve]

    def limb(self, track: Floats, shoulder: Floats, side: int) -> Floats:
        """The solids (frames, n, 16) of a hand, then forearm and sleeve, from rows of pose and opening."""
        rotation = turned(track[:, 3:6])
        joints = np.tile(_JOINTS[:, :3], (len(track), 1, 1))
        joints[..., 1] = -side * (joints[..., 1] + _JOINTS[:, 3] * track[:, 6:7])
        joints = joints @ rotation.transpose(0, 2, 1) + track[:, None, :3]
        wrist = joints[:, :1]
        upwards = (shoulder - wrist) / np.linalg.norm(shoulder - wrist, axis=-1, keepdims=True)
        cuff = wrist + upwards * self.bare_arm_m
        starts = np.concatenate([joints[:, _FROM], wrist, cuff], axis=1)
        ends = np.concatenate([joints[:, 1:], cuff, wrist + 0.75 * upwards], axis=1)
        radii = np.concatenate([_RADII, self.build * np.array([0.025, 0.035])])
        across = rotation @ np.array([0.6, -0.6 * side, 0.5])
        return capsules_between(starts, ends, radii, across[:, None])
