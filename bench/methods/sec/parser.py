"""All hands' manipulations in a scene, with a steadying hand folded into the action that it serves."""

from bisect import bisect_left
from collections import defaultdict
from statistics import median

from bench.core.segment import Span
from bench.methods.sec.decomposition import Grasp, decompose, grasp_in
from bench.methods.sec.intervals import clip, hull, total, unite
from bench.methods.sec.repairs.secondaries import assign_roles
from bench.methods.sec.roles import Manipulation
from bench.methods.sec.scene import Scene
from bench.methods.sec.tracks import reach


def all_manipulations(scene: Scene) -> list[Manipulation]:
    """In time order.

    A contact in which nothing else happens counts only if the recording holds both its ends, and if it
    is not a mere graze: one that is brief both in itself and beside the other manipulations.
    """
    extent = scene.tracks.extent
    found = [assign_roles(scene, grasp) for hand in scene.hands for grasp in decompose(scene, hand)]
    usual = median([m.grasp.span.length for m in found] or [0])
    shortest = min(scene.settle_frames, scene.parsing.brush_share * usual)

    def counts(span: Span) -> bool:
        return extent.start < span.start and span.stop < extent.stop and span.length >= shortest

    found = [m for m in found if m.secondaries or counts(m.grasp.span)]
    return _actors(scene, sorted(found, key=lambda m: (m.grasp.span, scene.hands[m.grasp.hand])))


def manipulation_in(scene: Scene, span: Span) -> Manipulation | None:
    """The one manipulation that a given span is about, or None if no hand touches anything in it."""
    grasps = []
    for hand in scene.hands:
        if grasp := grasp_in(scene, hand, span):
            # The span's ends are the labeller's: the contact is followed a little way past them.
            near = Span(span.start - scene.settle_frames, span.stop + scene.settle_frames)
            times = unite(clip(scene.tracks.partners[hand][grasp.primary], near), scene.flicker_frames)
            whole = hull([period for period in times if period.overlap(span)])
            grasps.append(Grasp(whole, hand, grasp.primary))

    def fit(manipulation: Manipulation) -> tuple[bool, float]:
        grasp = manipulation.grasp
        touching = total(clip(scene.tracks.partners[grasp.hand][grasp.primary], span))
        outside = grasp.span.length - grasp.span.overlap(span)
        inside = scene.tracks.extent.start < grasp.span.start or bool(manipulation.secondaries)
        return inside, touching - outside

    found = sorted((assign_roles(scene, grasp) for grasp in grasps), key=lambda m: m.grasp.span)
    return max(_actors(scene, found), key=fit, default=None)


def _actors(scene: Scene, manipulations: list[Manipulation]) -> list[Manipulation]:
    """Drop the grasps that only steady an object.

    By their contacts, the hand on the knife and the hand on the bread look alike. The likelier hand is
    taken to act, or, where positions are known, the one whose object gets farther.
    """
    by_hand: dict[int | None, list[Manipulation]] = defaultdict(list)
    for manipulation in manipulations:
        by_hand[manipulation.grasp.hand].append(manipulation)
    dropped: set[Grasp] = set()

    def precedence(manipulation: Manipulation) -> tuple[float, int]:
        grasp = manipulation.grasp
        return -reach(scene.tracks.path(grasp.primary, grasp.span)), scene.hands[grasp.hand]

    for actor in sorted((m for m in manipulations if m.secondaries), key=precedence):
        work = actor.secondaries[0]
        others = by_hand[work.steadier]
        index = bisect_left(others, work.contact.stop, key=lambda m: m.grasp.span.start) - 1
        if actor.grasp in dropped or index < 0 or others[index] is actor:
            continue
        helper = others[index]
        idle = all(
            own.node in work.offspring
            or (
                own.contact.length <= 2 * work.contact.length
                and (
                    own.steadier == actor.grasp.hand
                    or scene.beside(own.node, actor.grasp.primary, work.contact)
                )
            )
            for own in helper.secondaries[:1]
        )
        if idle and helper.grasp.span.overlap(work.contact) >= work.contact.length / 2:
            dropped.add(helper.grasp)
    return [m for m in manipulations if m.grasp not in dropped]
