"""What the chain drops: the timing, rhythm and motion of a stream, as numbers free of the position unit."""

import numpy as np
from numpy.typing import NDArray

from bench.core.intervals import clip, intersect, share, total
from bench.core.segment import Span
from bench.methods.sec.roles import Manipulation, Secondary
from bench.methods.sec.scene import Scene
from bench.methods.sec.tracks import reach

CUES = {
    "duration": ("contact_time", "contact_share", "touching_share", "lead_share"),
    "rhythm": ("breaks", "grip_breaks", "hidden_share"),
    "support": ("supported", "others_touched", "offspring"),
    "motion": ("travel", "work_travel", "work_straightness", "displacement"),
}
"""The cues by group. One that cannot be measured, such as motion without positions, is NaN."""

_LEAST_POINTS = 8

NAMES = tuple(name for names in CUES.values() for name in names)


def measure(scene: Scene, manipulation: Manipulation, secondary: Secondary | None) -> NDArray[np.float64]:
    """The cues of the stream in which the primary object meets `secondary`, in the order of `NAMES`."""
    tracks, grasp = scene.tracks, manipulation.grasp
    span, work = grasp.span, secondary.contact if secondary else grasp.span
    cues = _motion(scene, grasp.primary, span, work)
    cues["grip_breaks"] = np.log(max(1, len(clip(tracks.partners[grasp.hand][grasp.primary], span))))
    if secondary:
        touches = clip(tracks.partners[grasp.primary].get(secondary.node, ()), work)
        seen = intersect(clip(tracks.presence[grasp.primary], work), tracks.presence[secondary.node])
        holders = {grasp.primary, secondary.steadier, *scene.hands}
        beneath = tracks.touching(secondary.node, work).keys() - holders
        cues |= {
            "contact_time": np.log(work.length / scene.fps),
            "contact_share": work.length / span.length,
            "touching_share": total(touches) / max(total(seen), 1),
            "lead_share": (work.start - span.start) / span.length,
            "breaks": np.log(max(1, len(touches))),
            "hidden_share": np.sqrt(1 - total(seen) / work.length),
            "supported": max(
                (share(tracks.partners[secondary.node][node], work) for node in beneath), default=0
            ),
            "others_touched": np.log(len(manipulation.secondaries)),
            "offspring": np.log1p(len(secondary.offspring)),
        }
    return np.array([cues.get(name, np.nan) for name in NAMES], float)


def _motion(scene: Scene, node: int, span: Span, work: Span) -> dict[str, float]:
    """The node's path. Lengths are in units of its own reach during `span`."""

    def length(points: NDArray[np.float64]) -> float:
        return float(np.linalg.norm(np.diff(points, axis=0), axis=1).sum())

    whole, part = scene.tracks.path(node, span), scene.tracks.path(node, work)
    if not (unit := reach(whole)):
        return {}
    cues = {"travel": np.log(length(whole) / unit), "displacement": length(whole[[0, -1]]) / unit}
    if len(part) >= _LEAST_POINTS:
        spreads = np.linalg.svd(part - part.mean(axis=0), compute_uv=False) + 1e-9 * unit
        cues |= {
            "work_travel": np.log1p(length(part) / unit),
            "work_straightness": 1 - spreads[1] / spreads[0],
        }
    return cues
