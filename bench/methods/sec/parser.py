"""From tracks to manipulations: the paper's steps in order, with each repair behind its switch."""

from collections.abc import Collection
from dataclasses import replace

from bench.core.intervals import clip, hull, total, unite
from bench.core.segment import Span
from bench.methods.sec.decomposition import Grasp, candidates, confidence, grasp_in, merge_overlapping
from bench.methods.sec.manipulator import manipulators
from bench.methods.sec.repairs.grasps import rejoined, without_grazes, without_steadying
from bench.methods.sec.repairs.hands import weighed_hands
from bench.methods.sec.repairs.permanence import (
    bind_fragments,
    bind_limbs,
    close_dropouts,
    join_given_hands,
    recognise_returns,
)
from bench.methods.sec.repairs.secondaries import Surroundings
from bench.methods.sec.roles import Manipulation, secondary_objects
from bench.methods.sec.scene import Scene
from bench.methods.sec.settings import Parsing
from bench.methods.sec.tracks import Tracks


def read_scene(tracks: Tracks, fps: float, parsing: Parsing, hand_ids: Collection[int] = ()) -> Scene:
    """Mend the tracks, and estimate the hands unless the tracks or `hand_ids` (the tracker's) give them."""

    def hands_in(tracks: Tracks) -> list[int]:
        if tracks.given_hands:
            return sorted(filter(tracks.hand_name, tracks.presence))
        if parsing.weigh_manipulator:
            return weighed_hands(tracks, fps, parsing)
        return manipulators(tracks, max(parsing.hands, 1))

    if hand_ids:
        tracks = replace(tracks, given_hands={hand: str(hand) for hand in hand_ids})
    tracks = join_given_hands(tracks)
    if parsing.recognise_returns:
        tracks = recognise_returns(tracks, parsing.flicker_s * fps)
    if parsing.close_dropouts:
        tracks = close_dropouts(tracks, parsing.flicker_s * fps)
    if parsing.bind_fragments:
        tracks = bind_limbs(bind_fragments(tracks), parsing.settle_s * fps)
        tracks = bind_fragments(tracks, hands_in(tracks))
    return Scene(tracks, {hand: rank for rank, hand in enumerate(hands_in(tracks))}, fps, parsing)


def decompose(scene: Scene, hand: int) -> list[Grasp]:
    """The hand's grasps in time order (section 3.5.2)."""
    parsing, kept = scene.parsing, list[Span]()
    for thing in scene.tracks.partners[hand].keys() - scene.hands:
        spans = (
            scene.smoothed.partners[hand][thing] if parsing.open_blocks else candidates(scene, hand, thing)
        )
        spans = [span for span in spans if confidence(scene, hand, thing, span) >= parsing.confidence]
        if parsing.rejoin_grasps:
            spans = rejoined(scene, hand, thing, spans)
        kept += filter(scene.is_long_enough, spans)
    grasps = (grasp_in(scene, hand, span) for span in merge_overlapping(kept, parsing.merge, scene.duration))
    return [grasp for grasp in grasps if grasp]


def assign_roles(scene: Scene, grasp: Grasp) -> Manipulation:
    """The grasp with its secondary objects (section 3.6)."""
    settle = scene.parsing.settle_rows
    found = Surroundings(scene, grasp).secondaries() if settle else secondary_objects(scene, grasp)
    if not found and scene.parsing.unseen_contacts:
        found = Surroundings(scene, grasp).unseen()
    return Manipulation(grasp, tuple(found))


def all_manipulations(scene: Scene) -> list[Manipulation]:
    """All hands' manipulations, in time order."""
    found = [assign_roles(scene, grasp) for hand in scene.hands for grasp in decompose(scene, hand)]
    found.sort(key=lambda m: (m.grasp.span, scene.hands[m.grasp.hand]))
    return without_steadying(scene, without_grazes(scene, found))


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
    return max(without_steadying(scene, found), key=fit, default=None)
