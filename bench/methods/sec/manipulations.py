"""All hands' manipulations in a scene, with a steadying hand folded into the action that it serves."""

from bisect import bisect_left

from bench.core.segment import Span
from bench.methods.sec.decomposition import Grasp, decompose, grasp_in
from bench.methods.sec.roles import Manipulation, assign_roles
from bench.methods.sec.runs import clip, hull, total, unite
from bench.methods.sec.scene import Scene


def all_manipulations(scene: Scene) -> list[Manipulation]:
    """In time order. A contact cut off by an end of the recording counts only if something happens in it."""
    extent = scene.tracks.extent
    found = [assign_roles(scene, grasp) for hand in scene.hands for grasp in decompose(scene, hand)]
    found = [
        m
        for m in found
        if m.secondaries or extent.start < m.grasp.span.start < m.grasp.span.stop < extent.stop
    ]
    return _actors(sorted(found, key=lambda m: (m.grasp.span, scene.hands[m.grasp.hand])))


def manipulation_in(scene: Scene, span: Span) -> Manipulation | None:
    """The one manipulation that a given span is about, or None if no hand touches anything in it."""
    grasps = []
    for hand in scene.hands:
        if grasp := grasp_in(scene, hand, span):
            # The span's ends are the labeller's: the contact is followed a little way past them.
            near = Span(span.start - scene.settle_frames, span.stop + scene.settle_frames)
            runs = unite(clip(scene.tracks.partners[hand][grasp.primary], near), scene.flicker_frames)
            whole = hull([run for run in runs if run.overlap(span)])
            grasps.append(Grasp(whole, hand, grasp.primary))

    def fit(manipulation: Manipulation) -> tuple[bool, float]:
        grasp = manipulation.grasp
        touching = total(clip(scene.tracks.partners[grasp.hand][grasp.primary], span))
        outside = grasp.span.length - grasp.span.overlap(span)
        inside = scene.tracks.extent.start < grasp.span.start or bool(manipulation.secondaries)
        return inside, touching - outside

    found = sorted((assign_roles(scene, grasp) for grasp in grasps), key=lambda m: m.grasp.span)
    return max(_actors(found), key=fit, default=None)


def _actors(manipulations: list[Manipulation]) -> list[Manipulation]:
    """Drop the grasps that only steady an object. Of two hands that look alike, the earlier one steadies."""
    starts = [m.grasp.span.start for m in manipulations]
    by_hand: dict[int, list[int]] = {}
    for index, manipulation in enumerate(manipulations):
        by_hand.setdefault(manipulation.grasp.hand, []).append(index)
    dropped: set[int] = set()
    for index in reversed(range(len(manipulations))):
        for secondary in manipulations[index].secondaries if index not in dropped else ():
            others = by_hand.get(secondary.steadier, []) if secondary.steadier is not None else []
            before = bisect_left(others, secondary.contact.stop, key=starts.__getitem__)
            for other in others[:before][-1:]:
                grasp = manipulations[other].grasp
                serves = grasp.span.overlap(secondary.contact) >= 0.8 * secondary.contact.length
                if other != index and grasp.primary == secondary.node and serves:
                    dropped.add(other)
    return [m for index, m in enumerate(manipulations) if index not in dropped]
